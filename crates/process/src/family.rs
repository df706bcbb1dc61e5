//! Finds and ends every process that a command started.
//!
//! Killing a process group is not enough: agents give each tool call a session of its own. A process belongs
//! to a command if it has the command's mark in its environment, or shares a session with one that belongs,
//! or is the child of one. A daemon can shed all three ties. On Linux it is then an orphan of ours, and is
//! ended as soon as no command is at work that it might belong to.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};
use std::{io, process, thread};

use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::children::{reap_orphans, session};

/// The environment variable by which a command's processes are found.
pub const MARK_VARIABLE: &str = "UNSTALL_RUN";
/// Git sets this for all that it starts, such as a `gc` in the background. Without a mark beside it, it
/// shows an orphan of the program's own calls to git.
const GIT_VARIABLE: &str = "GIT_EXEC_PATH";
/// The time between SIGTERM and SIGKILL, and again before giving up on a process that the kernel holds.
const GRACE: Duration = Duration::from_secs(5);
/// Start times are rounded to the second, and so is the time of boot that they count from.
const START_SLACK_SECONDS: u64 = 3;

/// Ends what a dead run with this `mark` left behind, and returns how many processes that was.
///
/// `leaders` are the process IDs of its commands, each with the time at which it started.
pub fn end_leftovers(mark: &str, leaders: &[(u32, SystemTime)]) -> io::Result<usize> {
    let family = Family { mark, leaders, sessions: HashSet::new(), is_ours: false };
    family.end(thread::sleep)
}

/// Returns a mark for one command of the run that has `mark`.
pub fn command_mark(mark: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{mark}.{}.{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Some commands and all that they started.
pub struct Family<'a> {
    mark: &'a str,
    leaders: &'a [(u32, SystemTime)],
    /// A member may lose every other tie when its parent ends, but it cannot join a stranger's session.
    sessions: HashSet<Pid>,
    is_ours: bool,
}

impl<'a> Family<'a> {
    pub fn of_child(leader: Pid, mark: &'a str) -> Self {
        Self { mark, leaders: &[], sessions: HashSet::from([leader]), is_ours: true }
    }

    /// Asks them all to end, kills those that do not, and returns how many there were.
    pub fn end(mut self, mut pause: impl FnMut(Duration)) -> io::Result<usize> {
        let began = Instant::now();
        let mut asked = HashSet::new();
        while began.elapsed() < 2 * GRACE {
            let members = self.members()?;
            if members.is_empty() {
                break;
            }
            for pid in members {
                let signals: &[Signal] = match (asked.insert(pid), began.elapsed() < GRACE) {
                    (_, false) => &[Signal::KILL],
                    (true, true) => &[Signal::TERM, Signal::CONT],
                    (false, true) => &[],
                };
                for signal in signals {
                    // It may have just ended by itself.
                    let _ = kill_process(pid, *signal);
                }
            }
            pause(began.elapsed().clamp(Duration::from_millis(5), Duration::from_millis(200)));
        }
        reap_orphans();
        Ok(asked.len())
    }

    /// Returns the living members, and notes their sessions.
    fn members(&mut self) -> io::Result<HashSet<Pid>> {
        let mut system = System::new().map_err(io::Error::other)?;
        let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let orphans = reap_orphans().filter(|orphans| self.is_ours && !orphans.may_be_in_use);
        let unused = orphans.map(|orphans| orphans.pids).unwrap_or_default();

        let our_session = session(None);
        let mut others: Vec<_> = (system.processes().values())
            .filter(|process| !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead))
            .filter_map(|process| Some((process, as_pid(process.pid())?, as_pid(process.session_id()?)?)))
            .filter(|(_, _, session)| Some(*session) != our_session)
            .collect();
        let mut members = HashSet::new();
        loop {
            let before = others.len();
            others.retain(|(process, pid, session)| {
                let is_member = self.sessions.contains(session)
                    || process.parent().and_then(as_pid).is_some_and(|parent| members.contains(&parent))
                    || self.is_marked(process)
                    || (pid == session && self.is_leader(process))
                    || (unused.contains(pid) && variable(process, GIT_VARIABLE).is_none());
                if is_member {
                    members.insert(*pid);
                    self.sessions.insert(*session);
                }
                !is_member
            });
            if others.len() == before {
                return Ok(members);
            }
        }
    }

    fn is_marked(&self, process: &Process) -> bool {
        let rest = variable(process, MARK_VARIABLE).and_then(|mark| mark.strip_prefix(self.mark.as_bytes()));
        matches!(rest, Some([] | [b'.', ..]))
    }

    /// An ID alone proves nothing, as the system reuses them.
    fn is_leader(&self, process: &Process) -> bool {
        self.leaders.iter().any(|(pid, began)| {
            let began = began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
            process.pid().as_u32() == *pid && process.start_time().abs_diff(began) <= START_SLACK_SECONDS
        })
    }
}

fn variable<'a>(process: &'a Process, name: &str) -> Option<&'a [u8]> {
    let value = |entry: &'a OsString| entry.as_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=");
    process.environ().iter().find_map(value)
}

fn as_pid(pid: sysinfo::Pid) -> Option<Pid> {
    Pid::from_raw(pid.as_u32().try_into().ok()?)
}
