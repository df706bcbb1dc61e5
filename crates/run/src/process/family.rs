//! Finds and ends every process that a command started.
//!
//! Killing a process group is not enough: agents give each tool call a session of its own. On Linux the
//! run adopts orphans, so all that a command leaves behind is its descendant. On macOS, and after the run
//! itself was killed, a mark in the environment gives them away.

use std::collections::HashSet;
use std::io;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, wait};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use unstall_events::Time;

const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");
/// The time between SIGTERM and SIGKILL, and again before giving up on a process that the kernel holds.
const GRACE: Duration = Duration::from_secs(5);
/// Start times are rounded to the second, and so is the time of boot that they count from.
const START_SLACK_SECONDS: u64 = 3;

/// Makes this process the parent of its orphaned descendants, where the system allows it.
pub fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

/// The children that had exited.
pub struct Reaped {
    statuses: Vec<(Pid, WaitStatus)>,
    none_are_left: bool,
}

impl Reaped {
    pub fn exit_code_of(&self, child: u32) -> Option<i32> {
        let (_, status) = self.statuses.iter().find(|(pid, _)| pid.as_raw_pid().cast_unsigned() == child)?;
        status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal))
    }
}

/// Collects every child that has exited, adopted ones too.
pub fn reap() -> Reaped {
    let mut statuses = Vec::new();
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(status)) => statuses.push(status),
            last => return Reaped { statuses, none_are_left: matches!(last, Err(Errno::CHILD)) },
        }
    }
}

/// A command and all that it started.
pub struct Family<'a> {
    /// The command's own process, and when it started.
    leader: Option<(u32, Time)>,
    /// An entry of their environment.
    mark: &'a str,
    /// None of them is older.
    since: Time,
    is_ours: bool,
}

impl<'a> Family<'a> {
    pub fn of_child(pid: u32, mark: &'a str, began: Time) -> Self {
        Self { leader: Some((pid, began)), mark, since: began, is_ours: true }
    }

    /// What a run that is no more has started since `since`.
    pub fn left_over(leader: Option<(u32, Time)>, mark: &'a str, since: Time) -> Self {
        Self { leader, mark, since, is_ours: false }
    }

    /// Asks them all to end, kills those that do not, and returns how many there were.
    pub fn end(&self, mut pause: impl FnMut(Duration)) -> io::Result<usize> {
        let began = Instant::now();
        let mut asked = HashSet::new();
        // A member may lose every tie to the family when its parent ends, but it cannot rejoin a stranger.
        let mut sessions: HashSet<_> = self
            .leader
            .filter(|_| self.is_ours)
            .map(|(pid, _)| sysinfo::Pid::from_u32(pid))
            .into_iter()
            .collect();
        while !(self.is_ours && ADOPTS_ORPHANS && reap().none_are_left) && began.elapsed() < 2 * GRACE {
            let members = self.members(&mut sessions)?;
            if members.is_empty() {
                break;
            }
            for pid in members.into_iter().filter_map(|pid| Pid::from_raw(pid.as_u32().cast_signed())) {
                let signals: &[Signal] = match (began.elapsed() < GRACE, asked.insert(pid)) {
                    (true, true) => &[Signal::TERM, Signal::CONT],
                    (true, false) => &[],
                    (false, _) => &[Signal::KILL],
                };
                for signal in signals {
                    // It may have just ended by itself.
                    let _ = kill_process(pid, *signal);
                }
            }
            pause(began.elapsed().clamp(Duration::from_millis(5), Duration::from_millis(200)));
        }
        reap();
        Ok(asked.len())
    }

    /// Returns the living members, and adds their sessions to `sessions`.
    fn members(&self, sessions: &mut HashSet<sysinfo::Pid>) -> io::Result<Vec<sysinfo::Pid>> {
        let us = sysinfo::Pid::from_u32(std::process::id());
        let mut system = System::new().map_err(io::Error::other)?;
        let outline = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, outline);
        let our_session = system.process(us).and_then(Process::session_id);
        let is_young =
            |process: &&Process| process.start_time() + START_SLACK_SECONDS >= epoch_seconds(self.since);
        let mut others: Vec<_> = (system.processes().values().filter(is_young))
            .filter(|process| !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead))
            .filter_map(|process| Some((process.pid(), process.session_id()?)))
            .filter(|(_, session)| Some(*session) != our_session)
            .collect();
        if !(self.is_ours && ADOPTS_ORPHANS) {
            let pids: Vec<_> = others.iter().map(|(pid, _)| *pid).collect();
            let environments = outline.with_environ(UpdateKind::Always);
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, environments);
        }

        let mut members = HashSet::new();
        loop {
            let before = others.len();
            others.retain(|(pid, session)| {
                let Some(process) = system.process(*pid) else { return false };
                let has_kin = process
                    .parent()
                    .is_some_and(|parent| members.contains(&parent) || (self.is_ours && parent == us));
                let is_member = has_kin
                    || sessions.contains(session)
                    || process.environ().iter().any(|entry| entry == self.mark)
                    || (pid == session && self.is_leader(process));
                if is_member {
                    members.insert(*pid);
                    sessions.insert(*session);
                }
                !is_member
            });
            if others.len() == before {
                return Ok(members.into_iter().collect());
            }
        }
    }

    /// An ID alone proves nothing, as the system reuses them.
    fn is_leader(&self, process: &Process) -> bool {
        self.leader.is_some_and(|(pid, began)| {
            process.pid().as_u32() == pid
                && process.start_time().abs_diff(epoch_seconds(began)) <= START_SLACK_SECONDS
        })
    }
}

fn epoch_seconds(time: Time) -> u64 {
    time.since(Time::default()).as_secs()
}
