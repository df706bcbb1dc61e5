//! Puts trees to the checks, in the checkout or in a worktree.

use unstall_events::Record;
use unstall_tree::{Change, Snapshot};

use crate::checks::{Checks, Place, Scope};
use crate::context::Context;
use crate::error::Result;
use crate::failure::{Command, Fault};
use crate::folder::batch_file;
use crate::installs::{Installer, edits_manifest};
use crate::link::Link;
use crate::output::Output;
use crate::site::{Site, change};

/// Where a landing's checks run.
pub struct Trial<'a> {
    pub context: &'a Context<'a>,
    pub checks: &'a mut Checks,
    pub link: &'a Link,
    pub output: &'a mut Output,
    pub job: usize,
    /// With none, the checks run on the working directory as it is.
    pub trees: Option<Trees<'a>>,
    /// Stands for the working directory as it is, where there are no snapshots.
    pub unnamed: String,
    /// The changes that a record's own check is shown.
    pub changes: Vec<(Record, Change)>,
    /// Which of those the next tree lacks, for a person who reads the output.
    pub lacking: String,
    /// A build may not notice by itself that a file is gone.
    pub outdates_builds: bool,
}

/// A site during a landing.
pub struct Trees<'a> {
    pub site: &'a Site,
    /// The tree without any change that is still to be judged.
    pub base: Snapshot,
    /// What the site holds, but for what a check has written.
    pub shown: Snapshot,
}

/// Returns the name of a record that is in no queue, and so is never done.
pub fn no_task() -> Record {
    "no task".parse().expect("it is a name")
}

impl Trial<'_> {
    pub fn name_of(&self, tree: Option<&Snapshot>) -> String {
        tree.or(self.trees.as_ref().map(|trees| &trees.shown))
            .map_or_else(|| self.unnamed.clone(), Snapshot::to_string)
    }

    /// Makes the site hold `tree`.
    pub fn show(&mut self, tree: &Snapshot) -> Result<()> {
        let Some(Trees { site, base, shown }) = self.trees.as_mut().filter(|trees| trees.shown != *tree)
        else {
            return Ok(());
        };
        if site.is_checkout {
            site.leave_out_busy_files()?;
        }
        if self.outdates_builds {
            let now = site.snapshot()?;
            site.keep_snapshot(&now)?;
            let added = site.repo.added(&change(shown, &now))?;
            site.lock().tree.outdate_builds(&change(shown, tree), &added)?;
        }
        site.switch(self.link, base, &change(shown, tree))?;
        *shown = tree.clone();
        Ok(())
    }

    /// Returns what a check or a person has written to the tree that is shown.
    pub fn leavings(&self) -> Result<Change> {
        let Trees { site, shown, .. } = self.trees.as_ref().expect("there is a site");
        Ok(change(shown, &site.snapshot()?))
    }

    /// Returns how `tree` fails the checks of `records`, or those of the whole tree. With no tree, it is the one shown.
    ///
    /// An earlier verdict stands unless `again` is set.
    pub fn fault(
        &mut self,
        tree: Option<&Snapshot>,
        records: &[Record],
        again: bool,
    ) -> Result<Option<Fault>> {
        let (name, commands) = (self.name_of(tree), self.checks.commands(self.context, records));
        let verdicts: Vec<_> =
            commands.iter().map(|command| self.checks.verdict(&name, command).cloned()).collect();
        if let Some(fault) = verdicts.iter().flatten().flatten().next().filter(|_| !again) {
            return Ok(Some(fault.clone()));
        }
        // A record's check that has passed on this very tree is not in doubt.
        let is_due = |(command, verdict): &(Command, Option<Option<Fault>>)| {
            !matches!(verdict, Some(None)) || again && command.record().is_none()
        };
        let due: Vec<_> =
            commands.into_iter().zip(verdicts).filter(is_due).map(|(command, _)| command).collect();
        let is_shown = self.trees.as_ref().zip(tree).is_none_or(|(trees, tree)| trees.shown == *tree);
        // What a build made is of the tree that was shown.
        let rebuild = (!is_shown
            && self.context.options.build.is_some()
            && due.first().is_some_and(|it| *it != Command::Build))
        .then_some(Command::Build);
        for command in rebuild.iter().chain(&due) {
            if let Some(fault) = self.run(tree, command)? {
                return Ok(Some(fault));
            }
        }
        Ok(None)
    }

    /// Runs one command on `tree`, whatever it said before.
    pub fn run(&mut self, tree: Option<&Snapshot>, command: &Command) -> Result<Option<Fault>> {
        tree.map_or(Ok(()), |tree| self.show(tree))?;
        if let Some(fault) = self.install()? {
            return Ok(Some(fault));
        }
        let (name, context) = (self.name_of(None), self.context);
        let mut place = Place {
            link: self.link,
            output: self.output,
            directory: self.trees.as_ref().map_or(&context.options.directory, |trees| &trees.site.directory),
            batch_file: context.folder.batches.join(batch_file(self.job)),
            patch_file: "/dev/null".into(),
            lacking: &self.lacking,
            changed: self.changes.iter().map(|(record, _)| record).collect(),
        };
        if let Some(Trees { site, base, shown }) = &self.trees {
            let own = self.changes.iter().find(|(record, _)| command.record() == Some(record));
            let shown = own.map_or_else(|| change(base, shown), |(_, own)| own.clone());
            if !shown.is_empty() {
                place.patch_file = context.folder.write("change.patch", &site.repo.patch(&shown)?)?;
            }
        }
        self.checks.run(context, &mut place, &name, command)
    }

    /// Installs the libraries that the tree that is shown asks for. Returns how that fails, if the base's can be.
    fn install(&mut self) -> Result<Option<Fault>> {
        let Some(Trees { site, base, shown }) = &self.trees else { return Ok(None) };
        let (site, base, shown) = (*site, base.clone(), shown.clone());
        let Some(trouble) = self.set_up(site, &shown)? else { return Ok(None) };
        if !edits_manifest(site, &change(&base, &shown))? {
            return Ok(None);
        }
        // A setup that always fails, or cannot run twice, is no fault of a change.
        self.show(&base)?;
        let is_own = self.set_up(site, &base)?.is_none();
        self.show(&shown)?;
        if is_own {
            return Ok(Some(Fault::stated(Command::Setup, trouble, None)));
        }
        self.checks.setup_error = Some(trouble);
        self.set_up(site, &shown).map(|_| None)
    }

    /// Runs `--setup` in `site`, which holds `tree`, if that is due. Returns how it failed.
    pub fn set_up(&mut self, site: &Site, tree: &Snapshot) -> Result<Option<String>> {
        let Context { options, shell, sites, .. } = self.context;
        let checkout = &sites.as_ref().expect("there is a site").checkout;
        Installer { options, shell, checkout, link: self.link }.update(site, tree, self.output)
    }

    /// Has the libraries installed before the next check. A worker or a `git pull` may have left others.
    pub fn doubt_libraries(&self) {
        self.trees.iter().for_each(|trees| trees.site.lock().set_up_for = None);
    }

    /// Takes out the libraries that a worker or a check may have installed for a change that is `parked`.
    pub fn uninstall(&mut self, parked: &Change) -> Result<()> {
        let Some(Trees { site, .. }) = self.trees.as_ref() else { return Ok(()) };
        if self.context.options.setup.is_some() && edits_manifest(site, parked)? {
            self.doubt_libraries();
            self.install()?;
        }
        Ok(())
    }

    /// Runs each of `record`'s commands on the tree that is shown, to see what they write.
    pub fn run_all(&mut self, record: &Record) -> Result<()> {
        let commands = self.checks.commands(self.context, std::slice::from_ref(record));
        commands.iter().try_for_each(|command| self.run(None, command).map(drop))
    }

    /// Tries the check on a tree in which `record` is not done, which shows what it is a check of.
    pub fn probe(&mut self, tree: Option<&Snapshot>, record: &Record) -> Result<Option<Fault>> {
        let mut fault = None;
        for command in self.checks.commands(self.context, std::slice::from_ref(record)) {
            fault = if fault.is_none() { self.run(tree, &command)? } else { fault };
        }
        if !matches!(self.checks.scope, Scope::Untried | Scope::Unknown) {
            return Ok(fault);
        }
        // A script that reads the record may pass for one that is done already, or fail only for want of the work.
        let finished = self
            .context
            .backlog()
            .queue
            .entries()
            .iter()
            .find(|entry| entry.ticked)
            .map(|entry| entry.id.clone());
        let other = if fault.is_none() {
            Some(no_task())
        } else {
            finished.filter(|_| self.checks.scope == Scope::Untried)
        };
        let second = other
            .filter(|other| self.context.protected.reads_record && other != record)
            .map(|other| self.run(tree, &Command::Check(other)));
        if second.transpose()?.is_some_and(|second| second.is_some() != fault.is_some()) {
            self.checks.scope = Scope::Record;
        } else if fault.is_none() {
            self.checks.share(&self.name_of(tree));
        } else {
            self.checks.scope = Scope::Unknown;
        }
        Ok(fault)
    }
}
