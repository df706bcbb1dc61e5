//! A part of the check that tasks may add to: a script of `package.json`, a makefile's target, or a file of tests.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use serde_json::Value;

/// How the names begin of prerequisites that are part of a check. How the others build is the work's business.
const CHECKS: [&str; 7] = ["test", "check", "lint", "unit", "integration", "e2e", "typecheck"];
const COMPILERS: [&str; 8] = ["cc", "gcc", "clang", "c++", "g++", "clang++", "$(CC)", "$(CXX)"];
const EXITS: [&str; 3] = ["exit 0", "exit(0)", "exit()"];

pub struct Recipe {
    pub file: PathBuf,
    part: Part,
}

enum Part {
    Script(String),
    /// With no name, it is the file's first.
    Target(Option<String>),
    Tests,
}

/// A target of a makefile.
struct Rule<'a> {
    names: Vec<&'a str>,
    needs: Vec<&'a str>,
    lines: Vec<&'a str>,
}

impl Recipe {
    /// Returns the one that `program` runs in `folder` when it is given `name`. Its file may be yet to come.
    pub fn find(program: &str, name: Option<&str>, folder: &Path) -> Option<Self> {
        let name = name.map(String::from);
        let (files, part): (&[&str], _) = match program {
            "npm" | "yarn" | "pnpm" | "bun" => (&["package.json"], Part::Script(name?)),
            "make" => (&["Makefile", "makefile", "GNUmakefile"], Part::Target(name)),
            "just" => (&["justfile", "Justfile"], Part::Target(name)),
            _ => return None,
        };
        let file = files.iter().find(|file| folder.join(file).is_file()).unwrap_or(&files[0]);
        Some(Self { file: folder.join(file), part })
    }

    pub fn of_tests(file: PathBuf) -> Self {
        Self { file, part: Part::Tests }
    }

    /// Says whether a new version of its file drops a line of it, or ends it early. A task may add lines and files.
    pub fn is_rewritten(&self, before: &[u8], after: &[u8]) -> bool {
        // A file that cannot be read fails the check by itself.
        let lines = self.lines(before).zip(self.lines(after));
        lines.is_some_and(|(before, after)| {
            let exits = |lines: &[String]| {
                lines.iter().filter(|line| EXITS.iter().any(|it| line.contains(it))).count()
            };
            let (ends_early, after) = (exits(&after) > exits(&before), HashSet::<_>::from_iter(after));
            ends_early
                || before.iter().any(|old| !after.contains(old) && !after.iter().any(|new| extends(new, old)))
        })
    }

    fn lines(&self, file: &[u8]) -> Option<Vec<String>> {
        let mut text = String::new();
        DecodeReaderBytes::new(file).read_to_string(&mut text).ok()?;
        Some(match &self.part {
            Part::Script(name) => {
                let package: Value = serde_json::from_str(&text).ok()?;
                let script = package["scripts"][name].as_str().filter(|it| !is_placeholder(it));
                match script {
                    // With any of these, a step that is added could hide the failure of another.
                    Some(script) if script.contains(['|', ';', '#']) => vec![script.into()],
                    _ => script.iter().flat_map(|it| it.split("&&")).map(|it| it.trim().into()).collect(),
                }
            }
            Part::Target(name) => target_lines(&text, name.as_deref()),
            Part::Tests => {
                let is_import = |line: &&str| ["import ", "require"].iter().any(|word| line.contains(word));
                code(&text).filter(|line| !is_import(line)).map(Into::into).collect()
            }
        })
    }
}

/// Says whether a script tests nothing, as the one of `npm init` does. That is for a task to replace.
fn is_placeholder(script: &str) -> bool {
    script
        .split(['&', '|', ';'])
        .all(|step| matches!(step.split_whitespace().next(), None | Some("echo" | "exit" | "true")))
}

/// Returns the lines of a makefile's target, and of its prerequisites that are part of the check.
fn target_lines(text: &str, name: Option<&str>) -> Vec<String> {
    let (mut rules, mut lines) = (rules(text), Vec::new());
    let first = rules.iter().flat_map(|rule| &rule.names).find(|name| !name.starts_with('.')).copied();
    let is_check =
        |need: &&str| CHECKS.iter().any(|word| need.starts_with(word)) && !need.contains(['.', '/']);
    let mut wanted = Vec::from_iter(name.or(first));
    while let Some(name) = wanted.pop() {
        for rule in rules.extract_if(.., |rule| rule.names.contains(&name)) {
            lines.extend(rule.lines.into_iter().map(Into::into));
            wanted.extend(rule.needs.into_iter().filter(is_check));
        }
    }
    lines
}

/// Returns the lines that are neither blank nor a comment.
fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| !line.trim().is_empty() && !["#", "//"].iter().any(|it| line.trim().starts_with(it)))
}

fn rules(text: &str) -> Vec<Rule<'_>> {
    let mut rules = Vec::<Rule>::new();
    for line in code(text) {
        if line.starts_with([' ', '\t']) {
            rules.last_mut().into_iter().for_each(|rule| rule.lines.push(line.trim().trim_end_matches('\\')));
        } else {
            let (names, needs) = line.split_once(':').filter(|_| !line.contains('=')).unwrap_or_default();
            let [names, needs] = [names, needs].map(|words| words.split_whitespace().collect());
            rules.push(Rule { names, needs, lines: Vec::new() });
        }
    }
    rules
}

/// Says whether `new` is `old` with at most more libraries, or files of a kind that it lists.
///
/// A first file would narrow a test run.
fn extends(new: &str, old: &str) -> bool {
    fn kind(word: &str) -> Option<&str> {
        let is_path =
            !word.starts_with('-') && word.chars().all(|c| c.is_alphanumeric() || "./_-*".contains(c));
        word.rsplit('/').next()?.split_once('.').map(|(_, ending)| ending).filter(|_| is_path)
    }
    let is_listed =
        |word| kind(word).is_some() && old.split_whitespace().skip(1).any(|it| kind(it) == kind(word));
    let is_compiler = old.split_whitespace().next().is_some_and(|it| COMPILERS.contains(&it));
    let is_library =
        |word: &str| is_compiler && ["-l", "-L", "-I", "-pthread"].iter().any(|it| word.starts_with(it));
    let mut kept = old.split_whitespace().peekable();
    new.split_whitespace().all(|word| kept.next_if_eq(&word).is_some() || is_listed(word) || is_library(word))
        && kept.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_may_gain_steps_that_hide_no_failure() {
        let recipe = Recipe::find("npm", Some("test"), Path::new("/nowhere")).unwrap();
        let package = |script| format!(r#"{{"scripts": {{"test": "{script}"}}}}"#).into_bytes();
        for (script, is_rewritten) in [
            ("npm run lint && jest && tsc", false),
            ("jest && tsc || true", true),
            ("tsc", true),
            ("exit 0 && jest", true),
        ] {
            assert_eq!(recipe.is_rewritten(&package("jest"), &package(script)), is_rewritten, "{script}");
        }
    }

    #[test]
    fn a_script_that_tests_nothing_may_be_replaced() {
        let recipe = Recipe::find("npm", Some("test"), Path::new("/nowhere")).unwrap();
        let package = |script| format!(r#"{{"scripts": {{"test": "{script}"}}}}"#).into_bytes();
        for (script, is_rewritten) in [("echo none yet && exit 1", false), ("echo start && jest", true)] {
            assert_eq!(recipe.is_rewritten(&package(script), &package("mocha")), is_rewritten, "{script}");
        }
    }

    #[test]
    fn a_target_may_gain_lines_and_files_but_lose_none() {
        let before = "X := 1\ntest: t unit\n\t./t\n\n\tcc a.c\nt:\n\tcc t.c\nunit:\n\tpytest\n";
        for (old, new, is_rewritten) in [
            ("cc t.c", "cc -O2 t.c", false),
            ("cc a.c", "cc b.c a.c\n\t./c", false),
            ("cc a.c", "cc a.c -lm", false),
            ("cc a.c", "cc -DNDEBUG a.c", true),
            ("cc a.c", "cc b.c", true),
            ("cc a.c", "cc a.c easy.test.c", true),
            ("./t", "./t || true", true),
            ("./t", "# ./t", true),
            ("./t", "exit 0; \\\n\t./t", true),
            ("pytest", "pytest tests/easy.py", true),
            ("t unit", "t", true),
        ] {
            for name in [Some("test"), None] {
                let recipe = Recipe::find("make", name, Path::new("/nowhere")).unwrap();
                let after = before.replace(old, new);
                assert_eq!(recipe.is_rewritten(before.as_bytes(), after.as_bytes()), is_rewritten, "{after}");
            }
        }
    }
}
