//! Runs a command in a session of its own, and leaves nothing of it behind.
//!
//! One loop feeds stdin and drains both outputs without blocking, so no size of prompt or output can
//! deadlock it. The command is over when its first process is, whoever still holds the pipes.

mod family;
mod signals;
mod spawn;

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use unstall_events::Time;

pub use family::{Family, adopt_orphans};
pub use signals::Signals;
use spawn::{Child, spawn};

/// How often a watch is asked whether a silent command should end.
const TICK: Duration = Duration::from_millis(100);
/// A child such as `tee` may still be writing when its parent exits.
const LINGER: Duration = Duration::from_millis(250);
const CHUNK_BYTES: usize = 64 << 10;
/// The most that a pipe can hold.
const PIPE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipe {
    Stdout,
    Stderr,
}

/// Follows a running command.
pub trait Watch {
    /// Why the watch may end a command.
    type Reason;

    fn started(&mut self, pid: u32);

    fn output(&mut self, pipe: Pipe, bytes: &[u8]);

    /// Is called at least ten times a second. A reason ends the command.
    fn poll(&mut self) -> Option<Self::Reason>;
}

/// How a command ended.
pub enum End<R> {
    /// By itself. A death by signal gives 128 plus its number.
    Exited(i32),
    Killed(R),
    NotStarted(io::Error),
}

/// Runs `command` with `input` on its stdin until it exits or `watch` ends it, then ends all that it started.
///
/// `mark` is an entry of the command's environment that no stranger has.
pub fn supervise<W: Watch>(
    command: &Command,
    mark: &str,
    input: &[u8],
    signals: &Signals,
    watch: &mut W,
) -> io::Result<End<W::Reason>> {
    let began = Time::now();
    let child = match spawn(command) {
        Ok(child) => child,
        Err(error) => return Ok(End::NotStarted(error)),
    };
    watch.started(child.pid);
    let family = Family::of_child(child.pid, mark, began);
    let mut pipes = Pipes { child, input, signals, buffer: vec![0; CHUNK_BYTES] };

    let end = pipes.follow(watch);
    family.end(|pause| {
        // The command's last words are welcome, but a broken pipe must not stop its killing.
        let until = Instant::now() + pause;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            let _ = pipes.pump(left, watch);
        }
        watch.poll();
    })?;
    for _ in 0..PIPE_BYTES / CHUNK_BYTES {
        if !pipes.is_open() || !pipes.pump(Duration::ZERO, watch)? {
            break;
        }
    }
    end
}

struct Pipes<'a> {
    child: Child,
    /// What is left to write.
    input: &'a [u8],
    signals: &'a Signals,
    buffer: Vec<u8>,
}

impl Pipes<'_> {
    fn follow<W: Watch>(&mut self, watch: &mut W) -> io::Result<End<W::Reason>> {
        self.files().try_for_each(|(file, _)| rustix::io::ioctl_fionbio(file, true))?;
        loop {
            self.pump(TICK, watch)?;
            if let Some(code) = family::reap().exit_code_of(self.child.pid) {
                let exited = Instant::now();
                while self.is_open() && exited.elapsed() < LINGER {
                    self.pump(TICK, watch)?;
                }
                return Ok(End::Exited(code));
            }
            if let Some(reason) = watch.poll() {
                return Ok(End::Killed(reason));
            }
        }
    }

    fn is_open(&self) -> bool {
        self.child.stdout.is_some() || self.child.stderr.is_some()
    }

    fn files(&self) -> impl Iterator<Item = (BorrowedFd<'_>, PollFlags)> {
        let Child { stdin, stdout, stderr, .. } = &self.child;
        let files = [
            stdin.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::OUT)),
            stdout.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
            stderr.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
        ];
        files.into_iter().flatten()
    }

    /// Waits for a pipe, and moves one chunk through each. Says whether there was any output.
    fn pump(&mut self, timeout: Duration, watch: &mut impl Watch) -> io::Result<bool> {
        self.signals.wait(self.files(), timeout)?;
        if let Some(stdin) = &mut self.child.stdin {
            // A command is free to close its stdin unread.
            let written = ready(stdin.write(self.input)).unwrap_or(Some(self.input.len()));
            self.input = &self.input[written.unwrap_or(0)..];
            self.child.stdin.take_if(|_| self.input.is_empty());
        }
        let stdout =
            drain(&mut self.child.stdout, &mut self.buffer, |bytes| watch.output(Pipe::Stdout, bytes))?;
        let stderr =
            drain(&mut self.child.stderr, &mut self.buffer, |bytes| watch.output(Pipe::Stderr, bytes))?;
        Ok(stdout || stderr)
    }
}

/// Passes one chunk to `sink`, if there is one, and closes the pipe at its end.
fn drain(pipe: &mut Option<impl Read>, buffer: &mut [u8], sink: impl FnOnce(&[u8])) -> io::Result<bool> {
    let Some(open) = pipe else { return Ok(false) };
    match ready(open.read(buffer))? {
        None => {}
        Some(0) => *pipe = None,
        Some(length) => {
            sink(&buffer[..length]);
            return Ok(true);
        }
    }
    Ok(false)
}

/// Turns "not now" into `None`.
fn ready(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        result => result.map(Some),
    }
}
