//! Starts git, and reads and writes its lists.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, setsid};

use crate::error::{At, Result, TreeError};

/// A hook that started us may have set these, and they would point git elsewhere or change its output.
const INHERITED: [&str; 14] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];
const SETTINGS: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.safecrlf=false", "core.ignoreStat=false", "submodule.recurse=false"];
/// Only we read our indexes, so each is one plain file with no checksum to compute.
const INDEX_SETTINGS: [&str; 3] = ["core.splitIndex=false", "index.sparse=false", "index.skipHash=true"];
const GRACE: Duration = Duration::from_secs(5);
const KEPT_OUTPUT_BYTES: u64 = 1 << 20;

/// One git command, being put together.
pub(crate) struct Git {
    command: Command,
    name: String,
    input: Vec<u8>,
}

impl Git {
    /// Git as the user would run it, with their hooks and language.
    pub fn ordinary(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
        for name in INHERITED {
            command.env_remove(name);
        }
        Self { command, name: String::new(), input: Vec::new() }
    }

    /// Git for our own bookkeeping. It has its own process group, so that Ctrl-C does not cut it short.
    pub fn new(folder: &Path) -> Self {
        let mut git = Self::ordinary(folder).env("LC_ALL", "C").env("GIT_LITERAL_PATHSPECS", "1");
        git.command.process_group(0);
        SETTINGS.iter().fold(git.env("GIT_OPTIONAL_LOCKS", "0"), |git, setting| git.set(setting))
    }

    /// Uses an index of ours in place of the user's.
    pub fn index(self, index: &Path) -> Self {
        let git = self.env("GIT_INDEX_FILE", index).env("GIT_OPTIONAL_LOCKS", "1");
        INDEX_SETTINGS.iter().fold(git, |git, setting| git.set(setting))
    }

    /// Overrides a setting. It must come before the subcommand.
    pub fn set(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Adds fixed words, which are split at spaces. The first is the subcommand.
    pub fn words(mut self, words: &'static str) -> Self {
        if self.name.is_empty() {
            self.name = words.split(' ').next().unwrap_or_default().to_owned();
        }
        self.command.args(words.split(' '));
        self
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Gives paths on standard input, each ended by a NUL.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.input(path_list(paths))
    }

    /// Runs it, and returns its output if its exit code is accepted.
    pub fn accepting(mut self, accepted: impl Fn(i32) -> bool) -> Result<Output> {
        self.command.stdin(if self.input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().at("git")?;
        let output = thread::scope(|scope| {
            if let Some(mut stdin) = child.stdin.take() {
                // If git stops reading, its exit code says why.
                let input = &self.input;
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })
        .at("git")?;
        if output.status.code().is_some_and(accepted) {
            return Ok(output);
        }
        let words = Some(text(&output.stderr)).filter(|words| !words.is_empty());
        Err(TreeError::Git { command: self.name, words: words.unwrap_or_else(|| output.status.to_string()) })
    }

    /// Starts a command that answers each line of its input, until that is closed.
    pub fn start(mut self) -> Result<Child> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().at("git")
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.accepting(|code| code == 0)?.stdout)
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn text(self) -> Result<String> {
        Ok(text(&self.bytes()?))
    }

    /// Returns the paths that a command with `-z` lists.
    pub fn listed(self) -> Result<Vec<PathBuf>> {
        Ok(listed_paths(&self.bytes()?))
    }

    /// Runs a command that says "no" by exit code 1.
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.accepting(|code| code <= 1)?;
        Ok(output.status.success().then(|| text(&output.stdout)))
    }

    /// Runs an ordinary command with no terminal to ask on. Returns its output if it fails or passes `limit`.
    pub fn unattended(mut self, limit: Duration) -> Result<Result<(), String>> {
        // Files, because a hook's background process could hold a pipe open for ever.
        let mut run = || -> io::Result<Result<(), String>> {
            let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
            input.write_all(&self.input)?;
            input.rewind()?;
            self.command.stdin(input).stdout(output.try_clone()?).stderr(output.try_clone()?);
            // SAFETY: `setsid` is one system call, which is safe between fork and exec.
            let mut child = unsafe { self.command.pre_exec(|| Ok(setsid().map(drop)?)) }.spawn()?;
            let group = Pid::from_child(&child);
            let (sender, ended) = mpsc::channel();
            thread::spawn(move || sender.send(child.wait()));
            let ending = match ended.recv_timeout(limit).ok().transpose()? {
                Some(status) if status.success() => return Ok(Ok(())),
                Some(_) => String::new(),
                None => {
                    let _ = kill_process_group(group, Signal::TERM);
                    let _ = ended.recv_timeout(GRACE);
                    let _ = kill_process_group(group, Signal::KILL);
                    format!("\n`git {}` was ended after {} seconds", self.name, limit.as_secs())
                }
            };
            let mut said = Vec::new();
            output.seek(io::SeekFrom::Start(output.metadata()?.len().saturating_sub(KEPT_OUTPUT_BYTES)))?;
            output.take(KEPT_OUTPUT_BYTES).read_to_end(&mut said)?;
            said.extend(ending.bytes());
            let said = Some(text(&said)).filter(|said| !said.is_empty());
            Ok(Err(said.unwrap_or_else(|| format!("`git {}` was refused, with no message", self.name))))
        };
        run().at("git")
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Returns git's name for what a tree or a commit has at `path`.
pub(crate) fn object(tree: impl AsRef<OsStr>, path: &Path) -> OsString {
    [tree.as_ref(), path.as_os_str()].join(OsStr::new(":"))
}

/// Reads paths that each end in a zero byte.
pub fn listed_paths(list: &[u8]) -> Vec<PathBuf> {
    fields(list).map(path).collect()
}

/// Writes such a list.
pub fn path_list(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    let mut list = Vec::new();
    for path in paths {
        list.extend(path.as_ref().as_os_str().as_bytes());
        list.push(0);
    }
    list
}

/// Splits the output of a command with `-z`.
pub(crate) fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_hangs_is_ended() {
        let git = Git::ordinary(&std::env::temp_dir()).set("alias.hang=!sleep 600").words("hang");
        let said = git.unattended(Duration::from_millis(50)).unwrap().unwrap_err();
        assert!(said.contains("`git hang` was ended"), "{said}");
    }
}
