//! The waits in the middle of an attempt or a landing, which `next` cannot decide on.

use std::thread;
use std::time::{Duration, Instant};

use unstall_events::{Ending, Halt, Kind, Time, Wait};

use crate::context::Context;
use crate::error::{Result, RunError};
use crate::link::Link;

const POLL: Duration = Duration::from_millis(250);

impl Context<'_> {
    /// Waits for a reviewer's provider, unless the review's waits in `all` reach a cap.
    pub fn wait_for_provider(&self, link: &Link, wait: Duration, all: Duration) -> Result<()> {
        self.may_wait(all)?;
        let (until, reason) = (Time::now() + wait, Some("the reviewer's provider failed".into()));
        link.note_in_attempt([link.event(Kind::ProviderWait { wait: Wait::For(wait), reason })]);
        while Time::now() < until {
            thread::sleep(POLL);
            self.may_wait(all)?;
        }
        Ok(())
    }

    /// Waits while the user merges, rebases, commits or visits another branch in a checkout that is theirs.
    ///
    /// A commit of ours would conclude their merge, and aborting their rebase would wipe out what had landed.
    pub fn wait_for_user(&self, link: &Link) -> Result<()> {
        let sites = self.sites.as_ref().filter(|_| self.options.uses_worktrees());
        let awaited = || sites.map_or(Ok(None), |sites| sites.checkout.lock().tree.awaited());
        let (Some(what), began) = (awaited()?, Instant::now()) else { return Ok(()) };
        self.note(format!("waiting until {what}"));
        while awaited()?.is_some() {
            self.may_wait(Duration::ZERO)?;
            thread::sleep(POLL);
        }
        link.note_pause(began.elapsed(), Some(format!("until {what}")));
        Ok(())
    }

    /// Fails if a person has stopped the run, or it has reached a cap after it `waited` for a provider.
    fn may_wait(&self, waited: Duration) -> Result<()> {
        let halt = self.ask(|projection| {
            let Some(lead) = projection.worker_named(&self.options.worker)? else { return Ok(None) };
            let is_stopped = lead.night.as_ref().is_some_and(|night| night.is_told_to_stop);
            let cap = self.options.limits.reached(&lead.spent.going_on(), waited);
            Ok(is_stopped.then(|| Halt::from(Ending::Stopped)).or(cap.map(Halt::from)))
        })?;
        match halt {
            _ if self.shell.interrupt.is_raised() => Err(RunError::Interrupted),
            Some(halt) => Err(RunError::Ended(halt.into())),
            None => Ok(()),
        }
    }
}
