//! Follows what a worker claims during one attempt, and keeps its queue whole.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use unstall_agents::Statement;
use unstall_events::{Event, Kind, Record, Time, count, distinct};
use unstall_queue::{Editor, Edits, Queue};
use unstall_resizer::{Rules, held_by_others};
use unstall_tree::Mark;

use crate::context::Context;
use crate::error::{Result, RunError};
use crate::link::Link;
use crate::naming::named_first;
use crate::reverted;
use crate::site::Site;
use crate::sites::write_file;

/// A queue that has been moved is looked for this deep.
const SEARCH_DEPTH: usize = 6;

/// The claims of one attempt.
pub struct Claims<'a> {
    context: &'a Context<'a>,
    link: &'a Link,
    batch: &'a [Record],
    site: Option<&'a Site>,
    /// The queue when the attempt began, if the worker can edit it.
    before: Option<Queue>,
    /// The file of a worker that has a tree of its own, and its bytes at the start.
    copy: Option<(Queue, Vec<u8>)>,
    began: Time,
    job: usize,
    /// Those that stand, earlier attempts' open ones included.
    pub claimed: Vec<Record>,
    /// Those that were taken back since the last change.
    pub withdrawn: Vec<Record>,
    /// Those that went with a stash, which may bring them back.
    stashed: Vec<Record>,
    /// Ticks from before the attempt that have gone.
    cleared: Vec<Record>,
    /// Ticks on records that are set aside.
    refused: Vec<Record>,
    reworded: Vec<Record>,
}

impl<'a> Claims<'a> {
    pub fn begin(
        context: &'a Context<'a>,
        link: &'a Link,
        batch: &'a [Record],
        claimed: Vec<Record>,
        site: Option<&'a Site>,
        job: usize,
    ) -> Result<Self> {
        let backlog = context.backlog();
        let is_at_hand =
            backlog.has_boxes() || backlog.file().is_some() && site.is_none_or(|site| site.is_checkout);
        let (before, mut copy) = (is_at_hand.then(|| backlog.queue.clone()), None);
        if let Some(((site, sites), file)) =
            site.filter(|site| !site.is_checkout).zip(context.sites.as_ref()).zip(backlog.file())
        {
            let elsewhere = || {
                context.folder.path.join(format!("queue-{job}")).join(file.file_name().unwrap_or_default())
            };
            let path = site.counterpart(&sites.checkout, &file).unwrap_or_else(elsewhere);
            // It may be a link that leads back to the user's file.
            let _ = std::fs::remove_file(&path);
            write_file(&path, backlog.queue.bytes())?;
            if backlog.has_boxes() {
                let mut queue = backlog.queue.copy_to(&path).map_err(|cause| backlog.error(cause))?;
                let ticks: Vec<_> = claimed.iter().map(|record| (record.clone(), true)).collect();
                queue.set_ticks(&ticks).map_err(|cause| backlog.error(cause))?;
                copy = Some((queue, backlog.queue.bytes().into()));
            }
        }
        let (withdrawn, stashed, cleared, refused, reworded) = Default::default();
        Ok(Self {
            context,
            link,
            batch,
            site,
            before,
            copy,
            began: Time::now(),
            job,
            claimed,
            withdrawn,
            stashed,
            cleared,
            refused,
            reworded,
        })
    }

    /// Returns the file that the worker is to tick, as it should name it from `directory`.
    pub fn file(&self, directory: &Path) -> Option<PathBuf> {
        let path = self
            .copy
            .as_ref()
            .map(|(queue, _)| queue)
            .or(self.before.as_ref())
            .filter(|queue| queue.has_ticks())?
            .path()?;
        Some(path.strip_prefix(directory).unwrap_or(path).into())
    }

    fn with_queue<T>(&mut self, work: impl FnOnce(&mut Queue) -> T) -> T {
        match &mut self.copy {
            Some((queue, _)) => work(queue),
            None => work(&mut self.context.backlog().queue),
        }
    }

    /// Returns the claims that are new since the last call.
    pub fn poll(&mut self, stated: &[Statement]) -> Result<Vec<Record>> {
        if self.before.is_some() {
            // A file that cannot be read is being written, or will be put back at the end.
            let edits = self.with_queue(|queue| queue.reread(Editor::Worker)).unwrap_or_default();
            return self.take(edits);
        }
        let said = stated.iter().filter(|_| self.context.has_ticks).filter_map(|statement| match statement {
            Statement::Done(words) => named_first(words, self.batch, &self.context.backlog().queue)
                .map(|(record, _)| record.clone()),
            _ => None,
        });
        Ok(self.add(said.collect()))
    }

    /// Takes more claims, and returns those that are new.
    pub fn add(&mut self, records: Vec<Record>) -> Vec<Record> {
        let mut new = distinct(&records).into_owned();
        new.retain(|record| !self.claimed.contains(record));
        self.claimed.extend(new.iter().cloned());
        new
    }

    fn take(&mut self, edits: Edits) -> Result<Vec<Record>> {
        self.reworded.extend(edits.reworded);
        if let Some(site) = self.site.filter(|_| !edits.unticked.is_empty()) {
            let is_stash = site.lock().tree.has_stash_since(self.second_before().unsigned_abs())?;
            self.stashed = edits.unticked.iter().filter(|_| is_stash).cloned().collect();
        }
        for record in edits.unticked {
            let was_claimed = self.claimed.contains(&record);
            self.claimed.retain(|claimed| *claimed != record);
            if was_claimed { &mut self.withdrawn } else { &mut self.cleared }.push(record);
        }
        let before = self.before.as_ref().expect("there is a file");
        let (mut ticked, back): (Vec<_>, Vec<_>) =
            edits.ticked.into_iter().partition(|it| !self.cleared.contains(it));
        self.cleared.retain(|record| !back.contains(record));
        // No snapshot has seen the stash, so these still have the changes that they had.
        let popped = |record: &mut Record| self.stashed.contains(record) && self.withdrawn.contains(record);
        self.claimed.extend(ticked.extract_if(.., popped));
        self.withdrawn.retain(|record| !(self.stashed.contains(record) && self.claimed.contains(record)));
        // An item that goes and comes back ticked, as when a file is written in two steps, is claimed too.
        let was_pending = |record: &Record| before.get(record).is_some_and(|item| !item.entry.ticked);
        let returned: Vec<_> = edits.added.into_iter().filter(was_pending).collect();
        ticked.extend(self.with_queue(|queue| {
            returned
                .into_iter()
                .filter(|it| queue.get(it).is_some_and(|item| item.entry.ticked))
                .collect::<Vec<_>>()
        }));
        if ticked.iter().any(|record| !self.batch.contains(record)) {
            // Another run may be ticking the same file, or a person accepting a record.
            let rules = Rules { worker: self.link.worker.clone(), ..self.context.rules.clone() };
            let known = self.refused.len();
            ticked = self.context.ask(|projection| {
                let (held, mut ours) = (held_by_others(projection, &rules, Time::now())?, Vec::new());
                for record in &ticked {
                    let state = projection.record_named(record)?;
                    if self.batch.contains(record)
                        || !state.is_some_and(|it| it.is_finished) && !held.contains(record)
                    {
                        // What waits for a person is not the worker's to finish.
                        let is_aside = state.is_some_and(|state| state.task().tries.aside.is_some());
                        if is_aside { &mut self.refused } else { &mut ours }.push(record.clone());
                    }
                }
                Ok(ours)
            })?;
            // If the run is killed before it clears them, these ticks still prove nothing.
            let doubted = self.refused.get(known..).filter(|records| !records.is_empty());
            self.link.note(
                doubted.map(|records| self.link.event(Kind::Receipt { records: records.into(), ok: false })),
            );
        }
        Ok(self.add(ticked))
    }

    /// Returns a second of the epoch that no file system or commit would date the attempt's work before.
    fn second_before(&self) -> i64 {
        (self.began - Duration::from_secs(2)).as_micros() / 1_000_000
    }

    /// Undoes what the worker should not have done to its queue, and returns its last claims.
    pub fn finish(&mut self, stated: &[Statement], mark: Option<&Mark>) -> Result<Vec<Record>> {
        let Some(before) = self.before.clone() else { return self.poll(stated) };
        if self.copy.is_none() {
            self.follow_move()?;
        }
        let mut new = self.poll(stated)?;
        let scratch = self.context.folder.path.join(format!("queue-{}", self.job)).join("scratch");
        if let Some((site, mark)) = self.site.zip(mark) {
            self.with_queue(|queue| reverted::put_back(site, mark, &before, queue, &scratch))?;
            new.extend(self.poll(stated)?);
        }
        // A worker that has cleared a tick and then removed the item has removed a pending one.
        let before = reverted::unticked(&before, &self.cleared, &scratch).unwrap_or(before);
        if !self.with_queue(|queue| queue.has_all_of(&before)) {
            self.put_back(&before)?;
            new.extend(self.poll(stated)?);
        }
        self.leave_out_again(&before)?;

        let cleared = self.context.ask(|projection| {
            let mut ticks: Vec<_> = self.refused.iter().map(|record| (record.clone(), false)).collect();
            for record in &self.cleared {
                // Any other tick was cleared by another run or by `retry`.
                let stood = projection.record_named(record)?.is_none_or(|it| {
                    it.is_finished || it.tried_by == 0 && !it.is_afresh() && it.task().version.is_none()
                });
                ticks.extend(stood.then(|| (record.clone(), true)));
            }
            Ok(ticks)
        })?;
        match self.copy.take() {
            Some((copy, given)) => self.carry_over(copy, &given, cleared)?,
            None if cleared.is_empty() => {}
            None => {
                let mut backlog = self.context.backlog();
                backlog.queue.set_ticks(&cleared).map_err(|cause| backlog.error(cause))?;
            }
        }
        Ok(new)
    }

    fn put_back(&mut self, before: &Queue) -> Result<()> {
        let written = self.with_queue(|queue| queue.path().and_then(|path| std::fs::read(path).ok()));
        let put_back = self.with_queue(|queue| queue.put_back(before));
        let put_back = put_back.map_err(|cause| self.context.backlog().error(cause))?;
        if !put_back.is_empty() {
            if let Some((site, written)) = self.site.zip(written) {
                site.repo.keep_bytes("queues", &written, "A queue as a worker left it")?;
            }
            self.context.warn(format!(
                "put back {} that left the queue during an attempt; `unstall skip` leaves one out",
                count(put_back.len(), "task")
            ));
        }
        Ok(())
    }

    /// Takes back the worker's ticks on tasks that were left out. No check or reviewer has seen those.
    fn leave_out_again(&mut self, before: &Queue) -> Result<()> {
        let ticked = self.with_queue(|queue| queue.leave_out_again(before));
        let ticked = ticked.map_err(|cause| self.context.backlog().error(cause))?;
        if ticked > 0 {
            self.context.warn(format!("took back a worker's tick on {}", count(ticked, "left-out task")));
        }
        Ok(())
    }

    /// Returns the event that keeps a worker's rewording from being taken for a person's.
    pub fn description(&self) -> Option<Event> {
        let outside = self.claimed.iter().filter(|record| !self.batch.contains(record));
        let describe = self.context.backlog().describe(self.reworded.iter().chain(outside), true);
        (!describe.tasks.is_empty()).then(|| self.link.event(describe))
    }

    /// Follows a queue whose file is gone to a file that the worker has written or moved, if one holds its tasks.
    fn follow_move(&self) -> Result<()> {
        let mut backlog = self.context.backlog();
        let Some(gone) = backlog.file().filter(|file| !file.exists()) else { return Ok(()) };
        let root = self.site.map_or(&self.context.options.directory, |site| &site.root);
        let mut walk = ignore::WalkBuilder::new(root);
        walk.hidden(false).max_depth(Some(SEARCH_DEPTH)).filter_entry(|entry| entry.file_name() != ".git");
        for entry in walk.build().flatten().filter(|entry| entry.path().extension() == gone.extension()) {
            let is_new = entry.file_name() == gone.file_name().unwrap_or_default()
                || entry.metadata().is_ok_and(|it| it.ctime() >= self.second_before());
            if is_new && entry.path().is_file() && backlog.queue.moved_to(entry.path()).unwrap_or(false) {
                (backlog.moved_from, backlog.has_moved) = (Some(gone), true);
                self.context.note(format!("the worker moved the queue to {}", entry.path().display()));
                return self.site.map_or(Ok(()), |site| site.leave_out([entry.path()]));
            }
        }
        Ok(())
    }

    /// Merges into the user's file all that the worker did to its copy but ticking, which only a landing does.
    fn carry_over(&self, mut copy: Queue, given: &[u8], mut ticks: Vec<(Record, bool)>) -> Result<()> {
        let (before, site) =
            self.before.as_ref().zip(self.site).expect("a copy is of a file, and in a worktree");
        let pending = before.entries().iter().filter(|entry| !entry.ticked);
        ticks.extend(
            pending
                .filter(|entry| copy.get(&entry.id).is_some_and(|it| it.entry.ticked))
                .map(|entry| (entry.id.clone(), false)),
        );
        let mut backlog = self.context.backlog();
        copy.set_ticks(&ticks).map_err(|cause| backlog.error(cause))?;
        let has_additions = copy
            .entries()
            .iter()
            .any(|entry| before.get(&entry.id).is_none_or(|it| it.entry.digest != entry.digest));
        if !has_additions && copy.bytes() != given {
            site.repo.keep_bytes("queues", copy.bytes(), "A queue as a worker left it")?;
        }
        if let Some(file) = backlog.file().filter(|_| has_additions) {
            backlog.reread(&self.context.shell, self.context.observer);
            let merged = site.repo.union(given, backlog.queue.bytes(), copy.bytes())?;
            let good = backlog.queue.clone();
            std::fs::write(&file, merged).map_err(RunError::writing(&file))?;
            if backlog.queue.reread(Editor::Worker).is_err() {
                write_file(&file, good.bytes())?;
            }
        }
        Ok(())
    }
}
