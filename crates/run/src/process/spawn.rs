//! Starts a command as the leader of a new session.
//!
//! A mere process group would freeze as soon as it touched the run's terminal. The standard library can
//! start a session only by forking, which takes over a millisecond a check once a long queue is in memory.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CString, OsStr};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp};
use nix::sys::signal::Signal;

/// The `libc` crate lacks Apple's value.
#[cfg(target_vendor = "apple")]
const SETSID: i32 = 0x400;
#[cfg(not(target_vendor = "apple"))]
const SETSID: i32 = libc::POSIX_SPAWN_SETSID as _;

/// A running command, and those of its pipes that are still open.
pub struct Child {
    pub pid: u32,
    pub stdin: Option<PipeWriter>,
    pub stdout: Option<PipeReader>,
    pub stderr: Option<PipeReader>,
}

/// Starts `command`'s program with its arguments and variables.
pub fn spawn(command: &Command) -> io::Result<Child> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;

    let mut variables: BTreeMap<_, _> = env::vars_os().map(|(name, value)| (name, Some(value))).collect();
    variables.extend(command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))));
    let entries =
        variables.into_iter().filter_map(|(name, value)| Some([name, value?].join(OsStr::new("="))));
    let entries = entries.map(|entry| CString::new(entry.as_bytes())).collect::<Result<Vec<_>, _>>()?;

    let ((its_stdin, stdin), (stdout, its_stdout), (stderr, its_stderr)) =
        (io::pipe()?, io::pipe()?, io::pipe()?);
    let mut files = PosixSpawnFileActions::init()?;
    files.add_dup2(its_stdin.as_raw_fd(), libc::STDIN_FILENO)?;
    files.add_dup2(its_stdout.as_raw_fd(), libc::STDOUT_FILENO)?;
    files.add_dup2(its_stderr.as_raw_fd(), libc::STDERR_FILENO)?;

    let mut attributes = PosixSpawnAttr::init()?;
    // Rust ignores SIGPIPE, and pipelines depend on it.
    attributes.set_sigdefault(&Signal::SIGPIPE.into())?;
    attributes
        .set_flags(PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::from_bits_retain(SETSID))?;

    let pid = posix_spawnp(&words[0], &files, &attributes, &words, &entries)?.as_raw().cast_unsigned();
    Ok(Child { pid, stdin: Some(stdin), stdout: Some(stdout), stderr: Some(stderr) })
}
