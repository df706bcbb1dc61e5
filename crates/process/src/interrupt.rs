//! The signals that ask this process to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem, ptr};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::children::adopt_orphans;

/// Says whether this process has been asked to stop.
#[derive(Clone, Debug)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Catches SIGINT, SIGTERM and SIGQUIT, and SIGHUP unless it is ignored.
    ///
    /// It also makes this process adopt the orphans of its commands, so call it while no child is running.
    pub fn install() -> io::Result<Self> {
        let interrupt = Self::never();
        let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hangup) {
            signal_hook::flag::register(signal, interrupt.flag())?;
        }
        adopt_orphans();
        Ok(interrupt)
    }

    /// Returns one that no signal raises.
    pub fn never() -> Self {
        Self(Arc::default())
    }

    /// Says whether a signal has come.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Returns the flag that a signal sets.
    pub fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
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
