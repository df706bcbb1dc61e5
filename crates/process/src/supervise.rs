//! Follows one command from its start to the end of its last process.
//!
//! One loop feeds stdin and drains both outputs without blocking, so no size of input or output can
//! deadlock it. The command is over when its first process is, whoever still holds the pipes.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};

use crate::children::{Leader, reap_orphans};
use crate::family::{Family, MARK_VARIABLE, command_mark};
use crate::spawn::Streams;

/// The longest wait between two calls of [`Watch::poll`].
const TICK: Duration = Duration::from_millis(8);
/// A command's exit usually follows the end of its output by about this much.
const EXIT_DELAY: Duration = Duration::from_micros(50);
/// A script that stops a daemon may wait for its process ID to go, which takes reaping.
const REAP_INTERVAL: Duration = Duration::from_millis(100);
/// A child such as `tee` may still be writing when its parent exits.
const LINGER: Duration = Duration::from_millis(250);
const CHUNK_BYTES: usize = 64 << 10;
/// The most that a pipe can hold.
const PIPE_BYTES: usize = 1 << 20;

/// One of a command's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipe {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Follows a running command.
pub trait Watch {
    /// Why the watch may end a command.
    type Reason;

    /// Is called once, with the ID of the command's first process.
    fn started(&mut self, _pid: u32) {}

    /// Is called with each piece of output. A piece may end anywhere.
    fn output(&mut self, pipe: Pipe, bytes: &[u8]);

    /// Is called at least every 10 ms until the command exits or a reason ends it. It may block.
    fn poll(&mut self) -> Option<Self::Reason>;
}

/// How a command ended.
#[derive(Debug)]
pub enum End<R> {
    /// By itself. A death by signal gives 128 plus its number.
    Exited(i32),
    /// At the word of its watch.
    Killed(R),
    /// Its program or its directory could not be used.
    NotStarted(io::Error),
}

/// Runs `command` in a session of its own, with `input` on its stdin, until it exits or `watch` ends it.
/// Then ends all that it started.
///
/// Of `command`, the program, arguments, directory and variables count. `env_clear` does not, as a `Command`
/// does not reveal it. [`MARK_VARIABLE`] is set to `mark` and a suffix that is unique to this call.
pub fn supervise<W: Watch>(
    mut command: Command,
    mark: &str,
    input: &[u8],
    watch: &mut W,
) -> io::Result<End<W::Reason>> {
    let mark = command_mark(mark);
    let (mut leader, streams) = match Leader::start(command.env(MARK_VARIABLE, &mark), true) {
        Ok(started) => started,
        Err(error) => return Ok(End::NotStarted(error)),
    };
    watch.started(leader.pid().as_raw_pid().cast_unsigned());
    let mut pipes = Pipes::new(streams, input)?;
    let end = follow(&mut leader, &mut pipes, watch);

    leader.stop_work();
    // Where we adopt orphans, all that an exited command left would be among them. That saves the search.
    let left_nothing =
        matches!(end, Ok(End::Exited(_))) && reap_orphans().is_some_and(|orphans| orphans.pids.is_empty());
    if !left_nothing {
        Family::of_child(leader.pid(), &mark).end(|pause| {
            // The command's last words are welcome, but a broken pipe must not stop its killing.
            let until = Instant::now() + pause;
            let _ = pipes.pump_until(until, watch);
            thread::sleep(until.saturating_duration_since(Instant::now()));
        })?;
    }
    for _ in 0..PIPE_BYTES / CHUNK_BYTES {
        if !pipes.is_open() || !pipes.pump(Duration::ZERO, watch)? {
            break;
        }
    }
    end
}

fn follow<W: Watch>(leader: &mut Leader, pipes: &mut Pipes, watch: &mut W) -> io::Result<End<W::Reason>> {
    let mut reaped = Instant::now();
    let mut exit_delay = EXIT_DELAY;
    loop {
        if pipes.is_open() {
            pipes.pump(TICK, watch)?;
        } else {
            pipes.pump(exit_delay, watch)?;
            exit_delay = TICK.min(2 * exit_delay);
        }
        if let Some(code) = leader.exit_code()? {
            pipes.pump_until(Instant::now() + LINGER, watch)?;
            return Ok(End::Exited(code));
        }
        if let Some(reason) = watch.poll() {
            return Ok(End::Killed(reason));
        }
        if reaped.elapsed() >= REAP_INTERVAL {
            reap_orphans();
            reaped = Instant::now();
        }
    }
}

/// Those of a command's streams that are still open.
struct Pipes<'a> {
    stdin: Option<PipeWriter>,
    outputs: [(Pipe, Option<PipeReader>); 2],
    /// What is left to write.
    input: &'a [u8],
    buffer: Vec<u8>,
}

impl<'a> Pipes<'a> {
    fn new(Streams { stdin, stdout, stderr }: Streams, input: &'a [u8]) -> io::Result<Self> {
        ioctl_fionbio(&stdin, true)?;
        ioctl_fionbio(&stdout, true)?;
        ioctl_fionbio(&stderr, true)?;
        let outputs = [(Pipe::Stdout, Some(stdout)), (Pipe::Stderr, Some(stderr))];
        Ok(Self { stdin: Some(stdin), outputs, input, buffer: vec![0; CHUNK_BYTES] })
    }

    fn is_open(&self) -> bool {
        self.outputs.iter().any(|(_, reader)| reader.is_some())
    }

    /// Pumps until `deadline`, or the end of the output.
    fn pump_until(&mut self, deadline: Instant, watch: &mut impl Watch) -> io::Result<()> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| self.is_open()) {
            self.pump(left, watch)?;
        }
        Ok(())
    }

    /// Waits for a pipe, and moves one chunk through each. Says whether there was any output.
    fn pump(&mut self, timeout: Duration, watch: &mut impl Watch) -> io::Result<bool> {
        self.wait(timeout)?;
        if let Some(stdin) = &mut self.stdin {
            // A command is free to close its stdin unread.
            let written = ready(stdin.write(self.input)).unwrap_or(Some(self.input.len()));
            self.input = &self.input[written.unwrap_or(0)..];
            self.stdin.take_if(|_| self.input.is_empty());
        }
        let mut had_output = false;
        for (pipe, reader) in &mut self.outputs {
            let Some(open) = reader else { continue };
            match ready(open.read(&mut self.buffer))? {
                None => {}
                Some(0) => *reader = None,
                Some(length) => {
                    watch.output(*pipe, &self.buffer[..length]);
                    had_output = true;
                }
            }
        }
        Ok(had_output)
    }

    fn wait(&self, timeout: Duration) -> io::Result<()> {
        let readers = self.outputs.iter().flat_map(|(_, reader)| reader);
        let mut polled: Vec<_> = readers.map(|reader| PollFd::new(reader, PollFlags::IN)).collect();
        polled.extend(self.stdin.iter().map(|stdin| PollFd::new(stdin, PollFlags::OUT)));
        match poll(&mut polled, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Turns "not now" into `None`.
fn ready(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        result => result.map(Some),
    }
}
