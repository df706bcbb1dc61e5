//! Starts a command as the leader of a new session.
//!
//! A mere process group would freeze as soon as it touched our terminal. The standard library, and so tokio
//! and process-wrap, can start a session only by forking. That copies the page tables, so its cost grows with
//! our memory: `true` takes 2.9 ms that way with 100 MB resident, and 0.7 ms with `posix_spawn`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CString, OsStr, OsString, c_int};
use std::io::{self, ErrorKind, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::Signal;
use rustix::fs::{Access, access};
use rustix::process::Pid;

/// Apple's values are missing from the `libc` crate. Its pipes are not made close-on-exec atomically, so
/// the second flag keeps those of another thread from leaking into the command.
#[cfg(target_vendor = "apple")]
const SESSION_FLAGS: c_int = 0x400 | 0x4000;
#[cfg(not(target_vendor = "apple"))]
const SESSION_FLAGS: c_int = libc::POSIX_SPAWN_SETSID as _;
const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// Our ends of a command's standard streams.
pub struct Streams {
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
}

/// Starts `command`'s program with its arguments, variables and working directory.
pub fn spawn(command: &Command) -> io::Result<(Pid, Streams)> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;

    let mut variables: BTreeMap<_, _> = env::vars_os().map(|(name, value)| (name, Some(value))).collect();
    variables.extend(command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))));
    let program = find_program(command, variables.get(OsStr::new("PATH")).and_then(Option::as_ref))?;
    let entries =
        variables.into_iter().filter_map(|(name, value)| Some([name, value?].join(OsStr::new("="))));
    let entries = entries.map(|entry| CString::new(entry.as_bytes())).collect::<Result<Vec<_>, _>>()?;

    let ((its_stdin, stdin), (stdout, its_stdout), (stderr, its_stderr)) =
        (io::pipe()?, io::pipe()?, io::pipe()?);
    let mut actions = PosixSpawnFileActions::init()?;
    actions.add_dup2(its_stdin.as_raw_fd(), libc::STDIN_FILENO)?;
    actions.add_dup2(its_stdout.as_raw_fd(), libc::STDOUT_FILENO)?;
    actions.add_dup2(its_stderr.as_raw_fd(), libc::STDERR_FILENO)?;
    if let Some(folder) = command.get_current_dir() {
        let folder = CString::new(folder.as_os_str().as_bytes())?;
        // SAFETY: `actions` is a transparent wrapper of the initialised C type, and the call copies `folder`.
        match unsafe {
            libc::posix_spawn_file_actions_addchdir_np((&raw mut actions).cast(), folder.as_ptr())
        } {
            0 => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }

    let mut attributes = PosixSpawnAttr::init()?;
    // Rust ignores SIGPIPE, and pipelines depend on it.
    attributes.set_sigdefault(&Signal::SIGPIPE.into())?;
    attributes.set_flags(
        PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::from_bits_retain(SESSION_FLAGS),
    )?;

    let pid = posix_spawn(&program, &actions, &attributes, &words, &entries)?;
    let pid = Pid::from_raw(pid.as_raw()).expect("a new process has a positive ID");
    Ok((pid, Streams { stdin, stdout, stderr }))
}

/// Looks in the command's own `PATH` and directory. `posix_spawnp` would look in ours.
fn find_program(command: &Command, search_path: Option<&OsString>) -> io::Result<PathBuf> {
    let (program, folder) = (command.get_program(), command.get_current_dir().unwrap_or(Path::new("")));
    if program.as_bytes().contains(&b'/') {
        return path::absolute(folder.join(program));
    }
    let found = env::split_paths(search_path.map_or(OsStr::new(DEFAULT_PATH), OsString::as_os_str))
        .map(|entry| folder.join(entry).join(program))
        .find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok());
    path::absolute(found.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "no such program in PATH"))?)
}
