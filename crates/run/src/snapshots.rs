//! Prepares an attempt's tree, and cuts the worker's edits into one change a claim.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use unstall_events::{self as events, Diff, Record};
use unstall_projector::OpenWork;
use unstall_resizer::Work;
use unstall_tree::{Change, Mark, PutBack, Snapshot};

use crate::context::Context;
use crate::error::Result;
use crate::intent::{Intent, Moment};
use crate::kept::KeptFiles;
use crate::link::Link;
use crate::patches::patch_text;
use crate::prompt::Restored;
use crate::site::{Site, change, change_of, listed, switch_of};
use crate::sites::Sites;

/// Ticks that follow each other within this, with no edit between, have appeared together.
const TOGETHER: Duration = Duration::from_millis(80);
/// Git writes back the files of a stash within this.
const SETTLING: Duration = Duration::from_millis(100);

/// The snapshots of one attempt.
pub struct Snapshots<'a> {
    context: &'a Context<'a>,
    site: &'a Site,
    sites: &'a Sites,
    link: &'a Link,
    landed: &'a [Change],
    /// The branch, index and stash before the attempt.
    pub mark: Mark,
    /// The tree without any change that is still to be judged.
    base: Snapshot,
    /// The tree before the attempt, and before its parked change came back.
    before: Snapshot,
    /// The tree that the worker found.
    found: Snapshot,
    /// What of the parked change could not come back, as a patch.
    conflicts: Option<String>,
    /// The end of the last change.
    last: Snapshot,
    /// The changes so far.
    made: Vec<Change>,
    /// How often the worker had checked out a branch by then.
    checkouts: usize,
    /// The tree as it really is, where `last` has work put back into it.
    unmended: Option<Snapshot>,
    /// The files in which undone work could not be put back, as of the last change.
    tangled: Vec<PathBuf>,
    intent: Intent<'a>,
    /// The last change, while further ticks may still join it.
    latest: Option<(events::Change, Instant)>,
    kept_files: KeptFiles,
}

/// What the snapshots of an attempt show of its worker, beside its changes.
pub struct Traces {
    /// The branch, index and stash before it.
    pub mark: Mark,
    pub has_edits: bool,
    /// The files of earlier claims that it took back with git.
    pub checked_out: Vec<PathBuf>,
    /// The claims that may need what has been put back to go, with the reason.
    pub overruled: HashMap<Record, String>,
}

impl<'a> Snapshots<'a> {
    /// Brings the tree to all that has landed, with this job's open work and the record's parked change.
    pub fn begin(
        context: &'a Context<'a>,
        site: &'a Site,
        link: &'a Link,
        work: &'a Work,
        open: &OpenWork,
        landed: &'a [Change],
    ) -> Result<Self> {
        let (sites, repo) = (context.sites.as_ref().expect("there is a site"), &site.repo);
        if site.is_checkout {
            site.leave_out_busy_files()?;
        }
        let now = sites.checkout.snapshot()?;
        sites.checkout.keep_snapshot(&now)?;
        let (mut base, mut before) = (now.clone(), now.clone());
        // A parked change that a person has pruned is done again.
        let at_hand = |diff: &Diff| change_of(diff).ok().filter(|change| repo.has(change));
        if let Some(logged) = open.checkout.as_ref().filter(|_| site.is_checkout) {
            base = site.base(logged, &now)?.0;
        } else {
            for change in open.changes.iter().filter_map(|open| at_hand(open.diff.as_ref()?)) {
                before = repo.apply(&change, &before)?.unwrap_or(before);
            }
        }
        let intent = Intent::new(context, site, &work.decision.selected, landed);
        let restored = work.restore.as_ref().and_then(at_hand).map(|parked| intent.restore(&parked, &before));
        let (found, conflicts) = restored.transpose()?.unwrap_or_else(|| (before.clone(), None));
        let conflicts = conflicts.map(|it| patch_text(repo, &it, &context.options.secrets)).transpose()?;
        if site.is_checkout && found == now {
            link.note([link.event(switch_of(&base, &now, &now))]);
        } else {
            site.switch(link, &base, &change(&now, &found))?;
        }
        let kept_files = KeptFiles::of(&sites.checkout, context.options)?;
        if !site.is_checkout {
            site.lock().tree.follow()?;
            kept_files.copy_to(site)?;
        }
        let (mark, last) = (site.lock().tree.mark()?, before.clone());
        Ok(Self {
            context,
            site,
            sites,
            link,
            landed,
            mark,
            base,
            before,
            found,
            conflicts,
            last,
            made: Vec::new(),
            checkouts: 0,
            unmended: None,
            tangled: Vec::new(),
            intent,
            latest: None,
            kept_files,
        })
    }

    /// Says what the worker found of a parked change. A shared one comes back as open work.
    pub fn restored(&self, is_shared: bool) -> Restored {
        let is_in_tree = self.found != *if is_shared { &self.base } else { &self.before };
        Restored { is_in_tree, conflicts: self.conflicts.clone() }
    }

    /// Returns the files that several changes touch, and that git has taken back at some time.
    fn checked_out(&self) -> Result<Vec<PathBuf>> {
        let mut touches = HashMap::<PathBuf, usize>::new();
        for made in self.made.iter().filter(|_| self.made.len() > 1) {
            self.site.repo.files(made)?.into_iter().for_each(|it| *touches.entry(it).or_default() += 1);
        }
        let mut files = Vec::new();
        for (file, _) in touches.into_iter().filter(|(_, count)| *count > 1) {
            if self.site.lock().tree.has_checked_out(&self.mark, &file)? {
                files.push(file);
            }
        }
        Ok(files)
    }

    /// Says whether the worker has checked out a branch since the last change. That leaves behind what it committed.
    fn has_switched(&self) -> bool {
        self.site.lock().tree.checkouts_since(&self.mark) > self.checkouts
    }

    /// Says whether the tree has all that was cut so far, once git has had time to write it.
    ///
    /// Where the worker has edited the same lines since, it goes by whether the work `is_stashed` still.
    pub fn has_work(&self, is_stashed: impl FnOnce() -> Result<bool>) -> Result<bool> {
        std::thread::sleep(SETTLING);
        let now = self.site.snapshot()?;
        let (with_work, conflicts) = self.site.repo.apply_partly(&change(&self.before, &self.last), &now)?;
        Ok(with_work == now && (conflicts.is_none() || !is_stashed()?))
    }

    /// Keeps up with a worker between its claims.
    pub fn watch(&mut self) {
        self.log_latest(TOGETHER);
        // The worker may have the repository in any state for a moment. The next snapshot finds a fault that lasts.
        let _ = self.site.lock().tree.watch_index(&self.mark);
    }

    /// Logs the latest change, if it has waited this long.
    fn log_latest(&mut self, waited: Duration) {
        let due = self.latest.take_if(|(_, at)| at.elapsed() >= waited);
        self.link.note(due.map(|(change, _)| self.link.event(change)));
    }

    /// Snapshots the tree, and logs all since the last snapshot as the change of `claim`.
    pub fn cut(&mut self, mut claim: events::Change, is_last: bool) -> Result<()> {
        if self.site.is_checkout {
            self.follow_branch()?;
        }
        let real = self.site.snapshot()?;
        // What has been put back so far stays back.
        let mending = self.unmended.take().map(|unmended| change(&unmended, &self.last));
        let missing = mending.as_ref().map(|it| self.site.repo.added(it)).transpose()?.unwrap_or_default();
        let mended = mending.map(|mending| self.site.repo.apply(&mending, &real)).transpose()?;
        let half_mended = mended.flatten().unwrap_or_else(|| real.clone());
        let mut now = half_mended.clone();
        match self.put_back(&now, &missing)? {
            PutBack::Intact => {}
            PutBack::Mended(mended) => now = mended,
            PutBack::Tangled(paths) => {
                claim.undoes = Some(listed(&paths));
                self.tangled = paths;
            }
        }
        let (mark, before, claimed) = (&self.mark, &self.before, &claim.records);
        let moment = Moment {
            mark,
            before,
            claimed,
            real: &real,
            half_mended: &half_mended,
            missing: &missing,
            has_edits: half_mended != self.last,
        };
        (now, claim.doubt) = self.intent.judge(&moment, now)?;
        self.unmended = (now != real).then_some(real);
        let made = change(&self.last, &now);
        if !made.is_empty() {
            self.site.keep("snapshots", &made, "A worker's change")?;
            self.made.push(made.clone());
        }
        self.checkouts = self.site.lock().tree.checkouts_since(&self.mark);
        match &mut self.latest {
            Some((latest, at)) if made.is_empty() && claim.withdrawn.is_empty() && claim.doubt.is_none() => {
                latest.records.extend(claim.records);
                *at = Instant::now();
            }
            _ if made.is_empty() && claim == Default::default() => {}
            _ => {
                self.log_latest(Duration::ZERO);
                (claim.before, claim.after) = (Some(made.before.to_string()), Some(made.after.to_string()));
                self.latest = Some((claim, Instant::now()));
            }
        }
        if is_last || self.unmended.is_some() {
            self.log_latest(Duration::ZERO);
        }
        if let Some(unmended) = self.unmended.as_ref().filter(|_| self.site.is_checkout) {
            self.log_checkout(unmended, &now);
        }
        self.last = now;
        Ok(())
    }

    /// Finds the work that is undone in `now`.
    ///
    /// A worker may take back its own, but not by a switch of branch, or by a command that undid others' work too.
    fn put_back(&self, now: &Snapshot, missing: &[PathBuf]) -> Result<PutBack> {
        let (has_switched, tree) = (self.has_switched(), &self.site.lock().tree);
        let since =
            |start, changes| tree.put_back(&self.mark, start, &self.sites.users, changes, now, missing);
        let others = since([&self.before, &self.found], self.landed)?;
        // The change that undid it is parked, so a later one answers only for itself.
        let is_known = matches!(&others, PutBack::Tangled(paths) if *paths == self.tangled);
        if is_known && since([&self.last; 2], self.landed)? == PutBack::Intact {
            return Ok(PutBack::Intact);
        }
        if self.last == self.before || !(has_switched || matches!(others, PutBack::Mended(_))) {
            return Ok(others);
        }
        let own = if has_switched { &self.made[..] } else { &[] };
        Ok(match since([&self.last; 2], &[self.landed, own].concat())? {
            PutBack::Mended(all) => PutBack::Mended(all),
            PutBack::Tangled(paths) if others == PutBack::Intact => PutBack::Tangled(paths),
            _ => others,
        })
    }

    /// Puts back what the worker undid, and takes its `--keep` files to the checkout.
    pub fn finish(self) -> Result<Traces> {
        let (has_edits, checked_out) = (self.last != self.found, self.checked_out()?);
        let (context, site, checkout) = (self.context, self.site, &self.sites.checkout);
        if let Some(unmended) = &self.unmended {
            let mending = change(unmended, &self.last);
            let files = listed(&site.repo.files(&mending)?);
            context.warn(format!(
                "the worker undid work that was not its own, and that has been put back: {files}"
            ));
            site.switch(self.link, &self.base, &mending)?;
        }
        if let Some(name) = site.lock().tree.other_branch(&self.mark)?.filter(|_| site.is_checkout) {
            context.warn(format!(
                "the worker switched to the branch {name}; the checkout is back on yours, with its work"
            ));
        }
        // A worktree shares the user's stash.
        site.lock().tree.go_back(&self.mark, true)?;
        match site.is_checkout {
            true => self.kept_files.put_back(context, site, &self.mark)?,
            false => self.kept_files.carry_over(context, site, checkout)?,
        }
        Ok(Traces { mark: self.mark, has_edits, checked_out, overruled: self.intent.overruled })
    }

    /// Lets the checkout stay on a branch that the worker has gone to, if the prompt or the queue names that.
    ///
    /// What the branch had before is no part of the worker's change.
    fn follow_branch(&mut self) -> Result<()> {
        let (context, site) = (self.context, self.site);
        let is_named = |name: &String| {
            context.options.template.as_ref().is_some_and(|text| text.contains(name))
                || String::from_utf8_lossy(context.backlog().queue.bytes()).contains(name)
        };
        let name = site.lock().tree.other_branch(&self.mark)?;
        let Some(name) = name.filter(is_named) else { return Ok(()) };
        let Some((mark, ahead)) = site.lock().tree.mark_on_branch(&self.mark)? else { return Ok(()) };
        let [base, before, found, last] =
            [&self.base, &self.before, &self.found, &self.last].map(|tree| site.repo.apply(&ahead, tree));
        let (Some(base), Some(before), Some(found), Some(last)) = (base?, before?, found?, last?) else {
            return Ok(());
        };
        self.log_latest(Duration::ZERO);
        site.keep("snapshots", &change(&base, &last), "The tree on another branch")?;
        (self.mark, self.base, self.before, self.found, self.last) = (mark, base, before, found, last);
        self.log_checkout(&self.last, &self.last);
        context.note(format!("the checkout is on the branch {name} from now on"));
        Ok(())
    }

    /// Logs that the checkout holds `to`, or else `from`.
    fn log_checkout(&self, from: &Snapshot, to: &Snapshot) {
        self.link.note([self.link.event(switch_of(&self.base, from, to))]);
    }
}
