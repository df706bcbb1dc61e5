//! The files that no change may edit, since they say what counts as done.

use std::path::{Path, PathBuf};
use std::slice;

use unstall_tree::{Change, Repo};

use crate::error::Result;
use crate::options::Options;
use crate::recipe::Recipe;

/// Tells a check which record it is of.
pub const RECORD_VARIABLE: &str = "UNSTALL_RECORD";
/// Programs that run the file which they are given first.
const SHELLS: [&str; 6] = [".", "source", "sh", "bash", "dash", "zsh"];
const INTERPRETERS: [&str; 7] = ["python", "node", "deno", "bun", "ruby", "perl", "php"];
/// With one of these, they only read it, or hand it to a test runner.
const READERS: [&str; 9] = ["-m", "-n", "-l", "--check", "--test", "check", "fmt", "lint", "test"];
/// Words that come before the program that does the work.
const WRAPPERS: [&str; 13] =
    ["if", "then", "do", "{", "env", "exec", "time", "timeout", "nice", "!", "uv", "poetry", "run"];
/// Options that name the folder in which a program runs.
const FOLDER_OPTIONS: [&str; 4] = ["-C", "--prefix", "--cwd", "--dir"];

/// What a change must leave alone.
pub struct Protected {
    /// One of the files mentions the record.
    pub reads_record: bool,
    /// The settings, and the scripts that the check and the build run.
    files: Vec<PathBuf>,
    globs: Vec<String>,
    recipes: Vec<Recipe>,
}

impl Protected {
    /// Finds the scripts that the check and the build run, among the files that exist now.
    pub fn of(options: &Options) -> Self {
        let mut files: Vec<_> = options.settings_file.iter().cloned().collect();
        files.push(options.directory.join("unstall.toml"));
        let mut protected =
            Self { reads_record: false, files, globs: options.protect.clone(), recipes: Vec::new() };
        for script in options.check.iter().chain(&options.build) {
            let mut folder = options.directory.clone();
            for command in script.split([';', '&', '|', '\n', '(', ')']) {
                let command = command.split(['<', '>']).next().unwrap_or_default().replace("$PWD", ".");
                protected.add(&shlex::split(&command).unwrap_or_default(), &mut folder);
            }
        }
        let reads =
            |file: &PathBuf| std::fs::read_to_string(file).is_ok_and(|it| it.contains(RECORD_VARIABLE));
        let reads_record =
            protected.files.iter().chain(protected.recipes.iter().map(|it| &it.file)).any(reads);
        Self { reads_record, ..protected }
    }

    /// Adds what one `command` runs in `folder`, or else follows it to another folder.
    fn add(&mut self, command: &[String], folder: &mut PathBuf) {
        let is_plain = |word: &&String| {
            !word.contains('=')
                && !word.starts_with('-')
                && !is_amount(word)
                && !WRAPPERS.contains(&word.as_str())
        };
        let elsewhere = command.windows(2).find(|pair| FOLDER_OPTIONS.contains(&pair[0].as_str()));
        let elsewhere = elsewhere.map(|pair| &pair[1]);
        let mut words = command
            .iter()
            .filter(is_plain)
            .filter(|word| elsewhere.is_none_or(|it| !std::ptr::eq(it, *word)));
        let Some(program) = words.next() else { return };
        let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or(program);
        let arguments: Vec<_> = words.collect();
        if name == "cd" {
            return folder.extend(arguments.first());
        }
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_shell = SHELLS.contains(&name);
        let script = arguments.iter().copied().find(|it| folder.join(it).is_file()).filter(|script| {
            let mut before = command.iter().skip_while(|it| *it != program).take_while(|it| it != script);
            let only_reads = |word: &String| READERS.contains(&word.as_str()) || word == "-c" && !is_shell;
            (is_shell || INTERPRETERS.contains(&unversioned)) && !before.any(only_reads)
        });
        for file in [program.contains('/').then_some(program), script].into_iter().flatten() {
            let Some(path) = folder.join(file).canonicalize().ok().filter(|it| it.is_file()) else {
                continue;
            };
            match is_test(file) {
                true => self.recipes.push(Recipe::of_tests(path)),
                false => self.files.push(path),
            }
        }
        let home = elsewhere.map_or(folder.clone(), |it| folder.join(it));
        let names = arguments.iter().map(|it| Some(it.as_str())).chain(arguments.is_empty().then_some(None));
        self.recipes.extend(names.filter_map(|recipe| Recipe::find(name, recipe, &home)));
    }

    /// Names what `change` edits that it must not, if anything.
    pub fn edited_by(&self, repo: &Repo, change: &Change) -> Result<Option<String>> {
        if change.is_empty() {
            return Ok(None);
        }
        if let Some(path) = repo.touched(change, &self.globs, &self.files)?.first() {
            return Ok(Some(path.display().to_string()));
        }
        for recipe in &self.recipes {
            let Some(path) = repo.touched(change, &[], slice::from_ref(&recipe.file))?.pop() else {
                continue;
            };
            let versions = repo.file(&change.before, &path).zip(repo.file(&change.after, &path));
            if versions.is_some_and(|(before, after)| recipe.is_rewritten(&before, &after)) {
                return Ok(Some(format!("the check's script in {}", path.display())));
            }
        }
        Ok(None)
    }
}

/// Says whether `file` holds the tests of one subject, to which tasks add.
fn is_test(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    let is_named =
        name.starts_with("test_") || ["_test.", ".test.", ".spec."].iter().any(|it| name.contains(it));
    is_named && name.contains('.') && !name.ends_with("sh")
}

/// Says whether `word` is a number or a time, as `nice` and `timeout` take.
fn is_amount(word: &str) -> bool {
    word.trim_end_matches(['s', 'm', 'h']).parse::<f32>().is_ok()
}
