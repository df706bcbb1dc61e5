//! The checks of a tree that holds no open work: before any work, and at the end.

use std::path::PathBuf;

use unstall_events::{Check, Diff, Event, Land, Occasion, Park, ParkCause, Record, count};
use unstall_tree::{Change, Snapshot};

use crate::checks::Scope;
use crate::error::{Result, RunError};
use crate::failure::{Command, Fault};
use crate::installs::lock_edits;
use crate::site::{CHECKS_EDITS, Site, change, change_of, listed};
use crate::strays::strays;
use crate::trial::{Trees, Trial};

/// The lock files that a test command or an install may be the first to write.
#[rustfmt::skip]
const LOCKS: [&str; 18] = [
    "Cargo.lock", "uv.lock", "poetry.lock", "Gemfile.lock", "pubspec.lock", "deno.lock", "bun.lock", "yarn.lock",
    "package-lock.json", "pnpm-lock.yaml", "go.sum", "composer.lock", "Pipfile.lock", "pdm.lock", "pixi.lock",
    "mix.lock", "flake.lock", "Podfile.lock",
];

/// Returns the lock files and the snapshots of tests that `change` adds. Any other new file may be a by-product.
fn meant_for_commits(site: &Site, change: &Change) -> Result<Vec<PathBuf>> {
    let mut files = site.repo.added(change)?;
    files.retain(|file| {
        LOCKS.iter().any(|it| file.ends_with(it)) || file.extension().is_some_and(|ending| ending == "snap")
    });
    Ok(files)
}

impl Trial<'_> {
    /// Returns the event for a verdict on the whole tree, if there is one, with its fault, if it has one.
    pub fn verdict(&mut self, occasion: Occasion, verdict: Option<Option<&Fault>>) -> Event {
        let check = self.check_of(occasion, verdict);
        self.link.event(check)
    }

    fn check_of(&mut self, occasion: Occasion, verdict: Option<Option<&Fault>>) -> Check {
        let diagnosis = verdict.flatten().and_then(|fault| fault.stored(self.output.path()));
        let is_flaky = std::mem::take(&mut self.checks.is_flaky);
        Check { occasion, ok: verdict.map(|fault| fault.is_none()), is_flaky, diagnosis }
    }

    /// Keeps what has passed on the last tree, which the checks may have written to.
    pub fn close(self) -> Result<()> {
        let mut now = None;
        if let Some(Trees { site, base, shown }) = self.trees.as_ref().filter(|trees| trees.site.is_checkout)
        {
            let edits = change(shown, now.insert(site.snapshot()?));
            if self.context.options.commit {
                // What the checks wrote for work that waits goes in once that has landed.
                let open = site.lock().tree.since_head(edits.after.clone())?;
                let new = if base == shown { meant_for_commits(site, &open)? } else { Vec::new() };
                site.commit_edits(&edits, &new, CHECKS_EDITS)?;
            }
        }
        let (judged, successor) = (self.name_of(None), self.name_of(now.as_ref()));
        self.checks.keep_only(&judged, &successor);
        Ok(())
    }

    /// Tries the check before any work, so that a typo costs no attempt and a red tree blames no record.
    pub fn before_work(&mut self, batch: &[Record], is_untouched: bool) -> Result<Vec<Event>> {
        let (context, options) = (self.context, self.context.options);
        if options.check.is_none() || options.skip_passing {
            return Ok(vec![self.verdict(Occasion::Start, None)]);
        }
        let first = self.probe(None, &batch[0]);
        if let Err(RunError::Broken { error, .. }) = &first {
            self.blame_worktree(&batch[0], error)?;
        }
        let mut fault = first?;
        // One flake here would keep every bad change in the tree. So would libraries from before a `git pull`.
        if fault.is_some() && self.checks.scope == Scope::Unknown {
            self.doubt_libraries();
            fault = self.probe(None, &batch[0])?;
        }
        if self.checks.scope == Scope::Record {
            if fault.is_none()
                && !context.has_ticks
                && is_untouched
                && self.fault(None, batch, false)?.is_none()
            {
                return Err(RunError::refused(
                    "the check passes on the first batch before any work: \
                     it proves nothing, or the work is done already",
                    "make it fail while UNSTALL_RECORD is unfinished, or give `--skip-passing` to count such records",
                ));
            }
            return Ok(vec![self.verdict(Occasion::Start, None)]);
        }
        if let Some(fault) = &fault {
            self.blame_worktree(&batch[0], fault.error())?;
        }
        Ok(vec![self.verdict(Occasion::Start, Some(fault.as_ref()))])
    }

    /// Ends the run if a check that has failed with `error` in a worktree passes in the checkout.
    fn blame_worktree(&mut self, record: &Record, error: &str) -> Result<()> {
        if !self.context.options.uses_worktrees() {
            return Ok(());
        }
        let worktree = self.trees.take();
        let at_home = self.probe(None, record);
        self.trees = worktree;
        if at_home?.is_some() {
            return Ok(());
        }
        let error = format!(
            "the check passes in the checkout and fails in a worktree, which has no ignored files; \
             `--setup` can bring them: {error}"
        );
        Err(RunError::Broken { error, output: Some(self.output.path().into()) })
    }

    pub fn skip_passing(&mut self, records: Vec<Record>) -> Result<Vec<Event>> {
        let mut passing = Vec::new();
        for record in records {
            passing.extend(self.run(None, &Command::Check(record.clone()))?.is_none().then_some(record));
        }
        if passing.is_empty() {
            return Ok(Vec::new());
        }
        self.context.note(format!("skipped {} whose check passes", count(passing.len(), "record")));
        Ok(vec![self.link.event(Land { records: passing, ..Land::default() })])
    }

    /// Checks all that the run has finished on the final tree, and reopens what fails twice.
    pub fn at_end(&mut self, landed: &[(Record, Option<Diff>)]) -> Result<Vec<Event>> {
        let changes = landed
            .iter()
            .filter_map(|(record, diff)| Some((record.clone(), change_of(diff.as_ref()?).ok()?)));
        self.changes = changes.collect();
        // A run with no work to do has not found out what the check is of.
        let is_shared = self.checks.scope == Scope::Shared
            || self.checks.scope != Scope::Record && !self.context.protected.reads_record;
        let last = landed.last().map(|(record, _)| record.clone()).filter(|_| is_shared);
        let (mut whole, mut events) = (self.fails_twice(last.as_slice())?, Vec::new());
        for (record, _) in landed.iter().filter(|_| whole.is_none() && last.is_none()) {
            let Some(fault) = self.fails_twice(std::slice::from_ref(record))? else { continue };
            let diagnosis = fault.stored(self.output.path());
            events.push(
                self.link.event(Park { diagnosis, ..Park::of(vec![record.clone()], ParkCause::Regressed) }),
            );
        }
        let mut in_checkout = None;
        if let Some((record, _)) = landed.last().filter(|_| whole.is_none() && events.is_empty()) {
            in_checkout = self.fault_in_checkout(record)?;
            if in_checkout.is_some() {
                // A worktree that reads the checkout, as through a link, passed before the last change was there.
                whole = self.fault(None, std::slice::from_ref(record), true)?;
            }
        }
        // A checkout that has never had the `--setup` may never have passed, so its failure is only told.
        let has_setup = self.context.options.setup.is_some();
        let whole = whole.or(in_checkout.take_if(|_| !has_setup));
        let mut check = self.check_of(Occasion::End, events.is_empty().then_some(whole.as_ref()));
        check.diagnosis = check.diagnosis.or(in_checkout.and_then(|fault| fault.stored(self.output.path())));
        events.push(self.link.event(check));
        Ok(events)
    }

    fn fails_twice(&mut self, records: &[Record]) -> Result<Option<Fault>> {
        if self.fault(None, records, false)?.is_none() {
            return Ok(None);
        }
        self.doubt_libraries();
        self.fault(None, records, true)
    }

    /// Gives the checkout the libraries that have landed from worktrees, and returns what it then holds.
    fn set_up_checkout(&mut self, checkout: &Site) -> Result<Snapshot> {
        let was = checkout.snapshot()?;
        if self.context.options.setup.is_none() {
            return Ok(was);
        }
        // The check says what comes of a setup that fails.
        let _trouble = self.set_up(checkout, &was)?;
        let now = checkout.snapshot()?;
        if self.context.options.commit && now != was {
            self.context.wait_for_user(self.link)?;
            checkout.commit_edits(&lock_edits(checkout, &change(&was, &now))?, &[], CHECKS_EDITS)?;
        }
        Ok(now)
    }

    /// Returns how the checkout fails the checks that a worktree has passed. Their ignored files differ.
    fn fault_in_checkout(&mut self, record: &Record) -> Result<Option<Fault>> {
        let context = self.context;
        let Some(sites) = context.sites.as_ref().filter(|_| context.options.uses_worktrees()) else {
            return Ok(None);
        };
        let (mut was, worktree) = (self.set_up_checkout(&sites.checkout)?, self.trees.take());
        let mut fault = self.fault(None, std::slice::from_ref(record), false);
        if matches!(fault, Ok(Some(_))) {
            // An earlier run may have landed a library, and ended before it came here.
            sites.checkout.lock().set_up_for = None;
            was = self.set_up_checkout(&sites.checkout)?;
            fault = self.fault(None, std::slice::from_ref(record), true);
        }
        self.trees = worktree;
        let edits = change(&was, &sites.checkout.snapshot()?);
        if context.options.commit && !edits.is_empty() {
            // The user may be editing the checkout, so only a worktree shows which files the checks change.
            self.run_all(record)?;
            let edits = sites.checkout.repo.split(&edits, &self.leavings()?, true)?;
            context.wait_for_user(self.link)?;
            sites.checkout.commit_edits(
                &edits,
                &meant_for_commits(&sites.checkout, &edits)?,
                CHECKS_EDITS,
            )?;
        }
        let error = match fault {
            Ok(None) => return Ok(None),
            Ok(Some(fault)) => fault.error().to_owned(),
            Err(RunError::Broken { error, .. }) => error,
            Err(error) => return Err(error),
        };

        let mut lacks = "files that git ignores, such as those that were installed".to_owned();
        for site in sites.worktrees() {
            let files = strays(site, &sites.checkout)?;
            if !files.is_empty() {
                lacks = format!("{} from {}, since git ignores that", listed(&files), site.root.display());
            }
        }
        let error = format!("{error} (it passes in a worktree, but the checkout lacks {lacks})");
        Ok(Some(Fault::stated(Command::SharedCheck, error, None)))
    }
}
