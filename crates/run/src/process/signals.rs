//! The signals that a run answers.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{mem, ptr};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;
use signal_hook::low_level::pipe;

/// Says when the run is asked to stop, and wakes a wait for that or for a child's exit.
pub struct Signals {
    interrupted: Arc<AtomicBool>,
    alarm: UnixStream,
}

impl Signals {
    pub fn install() -> io::Result<Self> {
        let (alarm, bell) = UnixStream::pair()?;
        alarm.set_nonblocking(true)?;
        let interrupted = Arc::default();
        let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hangup) {
            flag::register(signal, Arc::clone(&interrupted))?;
            pipe::register(signal, bell.try_clone()?)?;
        }
        pipe::register(SIGCHLD, bell)?;
        Ok(Self { interrupted, alarm })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// Waits until one of `files` is ready, a signal comes or `timeout` passes.
    pub fn wait<'a>(
        &'a self,
        files: impl IntoIterator<Item = (BorrowedFd<'a>, PollFlags)>,
        timeout: Duration,
    ) -> io::Result<()> {
        let files = [(self.alarm.as_fd(), PollFlags::IN)].into_iter().chain(files);
        let mut polled: Vec<_> = files.map(|(file, flags)| PollFd::from_borrowed_fd(file, flags)).collect();
        match poll(&mut polled, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        if !polled[0].revents().is_empty() {
            super::ready((&self.alarm).read(&mut [0; 256]))?;
        }
        Ok(())
    }

    /// Sleeps for `duration`, or until the run is interrupted.
    pub fn pause(&self, duration: Duration) -> io::Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()).filter(|_| !self.is_interrupted()) {
            self.wait([], left)?;
        }
        Ok(())
    }
}

/// `nohup` works by ignoring SIGHUP, and a handler would undo that.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only writes to `current`.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
