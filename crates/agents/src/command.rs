//! Finds the commands in a shell script, and tells one that builds or tests from one that reads or edits.
//!
//! This only has to find the programs in a script, so it also takes scripts that a shell would refuse.

use crate::Phase;

/// Programs come early. The rest of a long script is mostly data.
const MAX_SCRIPT_BYTES: usize = 4096;
/// How deep `bash -c` may nest.
const MAX_DEPTH: u8 = 3;
const INTERPRETERS: [&str; 9] = ["sh", "bash", "zsh", "eval", "source", "python", "node", "ruby", "perl"];

/// What a command does. A script counts as the greatest of its commands, which is likely the slowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Work {
    Nothing,
    Read,
    Other,
    Edit,
    Build,
}

/// Returns the phase that running `script` belongs to.
pub(crate) fn phase_of(script: &str) -> Phase {
    match work_of_script(&script[..script.floor_char_boundary(MAX_SCRIPT_BYTES)], 0) {
        Work::Read => Phase::SourceRead,
        Work::Edit => Phase::Editing,
        Work::Build => Phase::Build,
        Work::Nothing | Work::Other => Phase::OtherCommand,
    }
}

/// Returns the script in `bash -lc SCRIPT`, or else `command` itself.
pub(crate) fn unwrapped(command: &str) -> String {
    match command.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => inner_script(script),
        _ => command.into(),
    }
}

/// Returns how each command in `script` starts, for a rule that allows it with any further arguments.
pub(crate) fn prefixes(script: &str) -> Vec<String> {
    let mut prefixes = Vec::new();
    each_command(script, |words| {
        let is_keyword = |word: &str| {
            matches!(word, "if" | "then" | "else" | "elif" | "while" | "until" | "do" | "!" | "{")
        };
        let is_literal = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "-_./:=+@".contains(c));
        let literal =
            words.iter().copied().skip_while(|word| is_keyword(word)).take_while(|word| is_literal(word));
        let mut prefix: Vec<&str> = literal.collect();
        while prefix.pop_if(|word| word.starts_with('-')).is_some() {}
        // Each task adds other files.
        prefix.truncate(if prefix.starts_with(&["git", "add"]) { 2 } else { prefix.len() });
        // A rule for an interpreter or a wrapper alone would allow anything.
        let runs_anything = |program: &str| {
            let name = program.rsplit('/').next().unwrap_or_default();
            is_preamble(name)
                || INTERPRETERS.contains(&name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()))
        };
        if !prefix.iter().all(|word| runs_anything(word)) && work_of(&prefix, 0) != Work::Nothing {
            prefixes.push(prefix.join(" "));
        }
    });
    prefixes
}

fn work_of_script(script: &str, depth: u8) -> Work {
    let mut work = Work::Nothing;
    each_command(script, |words| work = work.max(work_of(words, depth)));
    work
}

/// Takes the quotes off a script that was one argument.
fn inner_script(script: &str) -> String {
    let quote = &script[..usize::from(script.starts_with(['\'', '"']))];
    let script = script[quote.len()..].strip_suffix(quote).unwrap_or(&script[quote.len()..]);
    // A wrapper writes the script's own quotes in one of these ways.
    script.replace("'\"'\"'", "'").replace("'\\''", "'").replace("\\\"", "\"")
}

/// Gives `visit` the words of each simple command in `script`.
fn each_command(script: &str, mut visit: impl FnMut(&[&str])) {
    let (mut words, mut rest) = (Vec::new(), script);
    let mut document_end = None;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let Some(first) = rest.bytes().next() else { return visit(&words) };
        if first == b'#' {
            rest = rest.trim_start_matches(|c| c != '\n');
        } else if let Some(continued) = rest.strip_prefix("\\\n") {
            rest = continued;
        } else if b";&|()\n".contains(&first) {
            visit(&words);
            words.clear();
            rest = &rest[1..];
            if let Some(end) = document_end.take_if(|_| first == b'\n') {
                rest = rest.split_once(&format!("\n{end}")).map_or("", |(_, after)| after);
            }
        } else {
            let word;
            (word, rest) = rest.split_at(word_length(rest));
            if let Some(end) = word.strip_prefix("<<").or((words.last() == Some(&"<<")).then_some(word)) {
                document_end = Some(end.trim_matches(['-', '\'', '"'])).filter(|end| !end.starts_with('<'));
            }
            words.push(word);
        }
    }
}

fn word_length(text: &str) -> usize {
    let (mut quote, mut previous) = (None, 0);
    let end = text.bytes().position(|byte| {
        let is_escaped = previous == b'\\' && quote != Some(b'\'');
        let is_redirection = previous == b'>' && byte == b'&';
        previous = if is_escaped { 0 } else { byte };
        match (quote, byte) {
            _ if is_escaped || is_redirection => {}
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, _) => {
                return matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')');
            }
        }
        false
    });
    end.unwrap_or(text.len())
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['\'', '"'])
}

/// Says whether `word` only leads up to the program: a variable, an option, a keyword or a wrapper.
#[rustfmt::skip]
fn is_preamble(word: &str) -> bool {
    word.contains('=')
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        || matches!(
            word,
            "if" | "then" | "else" | "elif" | "while" | "until" | "do" | "!" | "{" | "time" | "timeout" | "env"
                | "sudo" | "nice" | "nohup" | "command" | "exec" | "xargs" | "npx" | "bunx" | "uvx"
        )
}

#[rustfmt::skip]
fn work_of(mut words: &[&str], depth: u8) -> Work {
    // Each pass takes off one wrapper, such as `uv run` or `python -m`.
    loop {
        words = &words[words.iter().take_while(|word| is_preamble(word)).count()..];
        let Some((path, arguments)) = words.split_first() else { return Work::Nothing };
        let program = unquoted(path).rsplit('/').next().unwrap_or_default();
        let mut operands = arguments.iter().filter(|word| !word.starts_with(['-', '+'])).map(|word| unquoted(word));
        return match (program, arguments) {
            ("uv" | "poetry" | "pipenv" | "bundle" | "mise" | "pnpm", ["run" | "exec" | "x", inner @ ..])
            | ("python" | "python3", ["-m", inner @ ..]) => {
                words = inner;
                continue;
            }
            ("bash" | "sh" | "zsh", ["-c" | "-lc", script, ..]) if depth < MAX_DEPTH => {
                work_of_script(&inner_script(script), depth + 1)
            }
            ("apply_patch" | "patch", _) => Work::Edit,
            ("sed" | "perl", _) if arguments.iter().any(|word| word.starts_with("-i") || word.starts_with("-pi")) => {
                Work::Edit
            }
            ("cat" | "echo" | "printf", _) if writes_a_file(arguments) => Work::Edit,
            ("cd" | "pushd" | "popd" | "echo" | "printf" | "export" | "set" | "true" | "test" | "[" | "[[" | "for"
                | "done" | "fi" | "}" | "tee", _) => Work::Nothing,
            ("cat" | "head" | "tail" | "sed" | "awk" | "nl" | "less" | "bat" | "grep" | "egrep" | "rg" | "ag" | "find"
                | "fd" | "ls" | "tree" | "wc" | "stat" | "file" | "pwd" | "diff" | "sort" | "uniq" | "cut" | "tr"
                | "jq" | "which", _) => Work::Read,
            ("git", _) => match operands.nth(usize::from(arguments.first() == Some(&"-C"))) {
                Some("diff" | "show" | "log" | "status" | "grep" | "blame" | "ls-files") => Work::Read,
                Some("apply") => Work::Edit,
                _ => Work::Other,
            },
            ("make" | "cmake" | "ninja" | "meson" | "bazel" | "gradle" | "gradlew" | "mvn" | "mvnw" | "sbt" | "msbuild"
                | "xcodebuild" | "cc" | "gcc" | "g++" | "clang" | "clang++" | "rustc" | "javac" | "tsc" | "webpack"
                | "pytest" | "unittest" | "tox" | "nox" | "jest" | "vitest" | "mocha" | "rspec" | "phpunit" | "ctest"
                | "bats" | "mypy" | "pyright" | "ruff" | "eslint" | "golangci-lint", _) => Work::Build,
            ("cargo" | "go" | "npm" | "pnpm" | "yarn" | "bun" | "deno" | "dotnet" | "swift" | "zig" | "mix" | "rake"
                | "just" | "task" | "stack" | "cabal" | "dune" | "flutter" | "docker" | "vite" | "next" | "playwright"
                | "bash" | "sh" | "python" | "python3" | "node", _) => {
                if operands.find(|word| *word != "run").is_some_and(names_a_build) { Work::Build } else { Work::Other }
            }
            _ if names_a_build(program) => Work::Build,
            _ => Work::Other,
        };
    }
}

/// Says whether a subcommand, task or script has a name like `test`, `build:web` or `run_tests.sh`.
fn names_a_build(name: &str) -> bool {
    const WORDS: [&str; 10] =
        ["build", "compile", "test", "tests", "nextest", "check", "typecheck", "lint", "clippy", "vet"];
    let file = name.rsplit('/').next().unwrap_or_default();
    !name.contains(' ') && file.split([':', '-', '_', '.']).any(|part| WORDS.contains(&part))
}

fn writes_a_file(arguments: &[&str]) -> bool {
    let Some(at) = arguments.iter().position(|word| word.starts_with('>')) else { return false };
    let mut targets = arguments[at..].iter().map(|word| word.trim_start_matches('>'));
    targets
        .find(|target| !target.is_empty())
        .is_some_and(|to| !to.starts_with('&') && !to.starts_with("/dev/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_counts_as_its_slowest_command() {
        use Phase::{Build, Editing, OtherCommand, SourceRead};
        for (script, phase) in [
            (r#"/bin/bash -lc "sed -n '1,200p' src/lib.rs""#, SourceRead),
            (r#"/bin/bash -lc "rg \"a|make\" src""#, SourceRead),
            ("cd x && grep -rn 'cargo test; make' . 2>/dev/null | head", SourceRead),
            ("git -C repo diff --stat && echo --- >&2", SourceRead),
            ("# make it so\ncat Makefile", SourceRead),
            ("/bin/bash -lc 'make build'", Build),
            ("RUST_LOG=1 timeout 60 cargo +nightly test 2>&1|tail", Build),
            ("uv run python -m pytest -q", Build),
            ("npm run test:unit", Build),
            ("./scripts/run_tests.sh", Build),
            ("cat > a.c <<'END'\nx\nEND\ngcc a.c", Build),
            ("cat > notes <<END\nmake it so\nEND", Editing),
            ("sed -i s/a/b/ x", Editing),
            ("git commit -m 'make the test build", OtherCommand),
            ("npm install test", OtherCommand),
            ("", OtherCommand),
        ] {
            assert_eq!(phase_of(script), phase, "{script}");
        }
    }
}
