//! The files that no change may edit, since they say what counts as done.

use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use serde_json::Value;
use unstall_tree::{Change, Repo};

use crate::error::Result;
use crate::options::Options;

/// Tells a check which record it is of.
pub const RECORD_VARIABLE: &str = "UNSTALL_RECORD";
/// Programs that run the file which they are given first.
const INTERPRETERS: [&str; 14] = [
    ".", "source", "sh", "bash", "dash", "zsh", "python", "python3", "node", "deno", "bun", "ruby", "perl",
    "php",
];
/// Programs that run a script of `package.json`.
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "yarn", "pnpm", "bun"];

/// What a change must leave alone.
pub struct Protected {
    /// One of the files mentions the record.
    pub reads_record: bool,
    /// The settings, and the scripts that the check and the build run.
    files: Vec<PathBuf>,
    globs: Vec<String>,
    /// The scripts of `package.json` that a check runs.
    package_scripts: Vec<String>,
}

impl Protected {
    /// Finds the scripts that the check and the build run, among the files that exist now.
    pub fn of(options: &Options) -> Self {
        let mut files: Vec<_> = options.settings_file.iter().cloned().collect();
        files.push(options.directory.join("unstall.toml"));
        let mut package_scripts = Vec::new();
        let scripts = options.check.iter().chain(&options.build);
        for command in scripts.flat_map(|script| script.split([';', '&', '|', '\n', '(', ')'])) {
            let words = shlex::split(command).unwrap_or_default();
            let is_prefix =
                |word: &&String| word.contains('=') || ["env", "exec", "time", "!"].contains(&word.as_str());
            let mut words = words.iter().skip_while(is_prefix).filter(|word| !word.starts_with('-'));
            let Some(program) = words.next() else { continue };
            let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or(program);
            let argument = words.find(|word| *word != "run");
            // With an option such as `-m` or `--test`, the file is one that a test runner is to read.
            let runs_argument =
                INTERPRETERS.contains(&name) && !command.contains(" -m ") && !command.contains(" --test");
            let named = [program.contains('/').then_some(program), argument.filter(|_| runs_argument)];
            let paths = named.into_iter().flatten().map(|file| options.directory.join(file));
            files.extend(paths.filter(|path| path.is_file()).filter_map(|path| path.canonicalize().ok()));
            package_scripts.extend(argument.filter(|_| PACKAGE_MANAGERS.contains(&name)).cloned());
        }
        let reads =
            |file: &PathBuf| std::fs::read_to_string(file).is_ok_and(|it| it.contains(RECORD_VARIABLE));
        Self { reads_record: files.iter().any(reads), files, globs: options.protect.clone(), package_scripts }
    }

    /// Names what `change` edits that it must not, if anything.
    pub fn edited_by(&self, repo: &Repo, change: &Change) -> Result<Option<String>> {
        if change.is_empty() {
            return Ok(None);
        }
        if let Some(path) = repo.touched(change, &self.globs, &self.files)?.first() {
            return Ok(Some(path.display().to_string()));
        }
        let packages = Vec::from_iter(self.package_scripts.first().map(|_| "/package.json".into()));
        let Some(package) = repo.touched(change, &packages, &[])?.pop() else { return Ok(None) };
        let read = |tree| {
            let bytes = repo.file(tree, &package)?;
            serde_json::from_reader::<_, Value>(DecodeReaderBytes::new(&bytes[..])).ok()
        };
        // One that cannot be read fails the check by itself.
        let Some((before, after)) = read(&change.before).zip(read(&change.after)) else { return Ok(None) };
        let is_rewritten =
            |name: &String| before["scripts"].get(name).is_some_and(|it| *it != after["scripts"][name]);
        Ok(self.package_scripts.iter().any(is_rewritten).then(|| "the check's script in package.json".into()))
    }
}
