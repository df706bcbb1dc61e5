//! Knows which of this process's children are commands, and reaps the orphans that it adopts.
//!
//! A child in our own session was started with `std::process`, and is left alone. A child in another session
//! is either a [`Leader`] or an orphan.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io, process};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};

use crate::spawn::{Streams, spawn};

static ADOPTS_ORPHANS: AtomicBool = AtomicBool::new(false);
/// Every leader, and whether its command is still at work.
static LEADERS: Mutex<Vec<(Pid, bool)>> = Mutex::new(Vec::new());

fn leaders() -> MutexGuard<'static, Vec<(Pid, bool)>> {
    LEADERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes this process the parent of its orphaned descendants, where that is possible and safe.
///
/// It is not safe with children that we inherited, as after `server & exec unstall run`: their orphans could
/// not be told from ours.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    if children().is_some_and(|children| children.is_empty())
        && rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok()
    {
        ADOPTS_ORPHANS.store(true, Ordering::Relaxed);
    }
}

/// Returns the session of a process, or our own. In a container it may have no ID, as its leader is outside.
pub fn session(pid: Option<Pid>) -> Option<Pid> {
    // rustix's `getsid` takes the ID to be above 0.
    let session = nix::unistd::getsid(pid.map(|pid| nix::unistd::Pid::from_raw(pid.as_raw_pid())));
    Pid::from_raw(session.ok()?.as_raw())
}

/// Lists the children of the main thread, to which Linux gives the orphans.
fn children() -> Option<Vec<Pid>> {
    let list = fs::read_to_string(format!("/proc/self/task/{}/children", process::id())).ok()?;
    Some(list.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect())
}

/// The orphans that we have adopted and that are still alive.
pub struct Orphans {
    pub pids: Vec<Pid>,
    /// Whether a command is at work, which any of them may belong to.
    pub may_be_in_use: bool,
}

/// Reaps the orphans that have exited. Returns `None` if orphans do not come to this process.
pub fn reap_orphans() -> Option<Orphans> {
    if !ADOPTS_ORPHANS.load(Ordering::Relaxed) {
        return None;
    }
    let (leaders, our_session) = (leaders(), session(None));
    loop {
        let mut pids = children()?;
        pids.retain(|pid| {
            leaders.iter().all(|(leader, _)| leader != pid) && session(Some(*pid)) != our_session
        });
        let listed = pids.len();
        pids.retain(|pid| !matches!(waitpid(Some(*pid), WaitOptions::NOHANG), Ok(Some(_))));
        // One that exited after the listing may have left us its own children.
        if pids.len() == listed {
            return Some(Orphans { pids, may_be_in_use: leaders.iter().any(|(_, at_work)| *at_work) });
        }
    }
}

/// The first process of a command, which leads its session. Dropping it kills it.
pub struct Leader {
    pid: Pid,
    exit_code: Option<i32>,
}

impl Leader {
    /// Starts `command`. While one that is `at_work` runs, no orphan of unknown origin is ended.
    pub fn start(command: &Command, at_work: bool) -> io::Result<(Self, Streams)> {
        // The lock keeps another thread from taking the new child for an orphan.
        let mut leaders = leaders();
        let (pid, streams) = spawn(command)?;
        leaders.push((pid, at_work));
        Ok((Self { pid, exit_code: None }, streams))
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Reaps it if it has exited. A death by signal gives 128 plus its number.
    pub fn exit_code(&mut self) -> io::Result<Option<i32>> {
        if self.exit_code.is_none()
            && let Some((_, status)) = waitpid(Some(self.pid), WaitOptions::NOHANG)?
        {
            self.exit_code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        }
        Ok(self.exit_code)
    }

    /// Notes that the command needs none of its processes any more.
    pub fn stop_work(&self) {
        leaders().iter_mut().filter(|(pid, _)| *pid == self.pid).for_each(|(_, at_work)| *at_work = false);
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        let pid = self.pid;
        if matches!(self.exit_code(), Ok(None)) {
            let _ = kill_process_group(pid, Signal::KILL);
            // The kernel may hold a killed process for ever, as on a lost network drive.
            let _ = std::thread::Builder::new().spawn(move || waitpid(Some(pid), WaitOptions::empty()));
        }
        leaders().retain(|(leader, _)| *leader != pid);
    }
}
