//! The queue's file as one worker has it, and the mending of what that worker should not have done to it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use unstall_events::{Record, Time, count};
use unstall_queue::{Cut, Editor, Edits, Queue, QueueError};
use unstall_tree::Mark;

use crate::context::Context;
use crate::error::{Result, RunError};
use crate::queue_copy::carry_over;
use crate::reverted;
use crate::site::Site;
use crate::sites::write_file;

/// A queue that has been moved is looked for this deep.
const SEARCH_DEPTH: usize = 6;

/// The file that a worker can edit during one attempt.
pub struct QueueFile<'a> {
    context: &'a Context<'a>,
    site: Option<&'a Site>,
    /// The queue when the attempt began.
    before: Queue,
    /// The file of a worker that has a tree of its own.
    copy: Option<Queue>,
    /// A second of the epoch that no file system or commit would date the attempt's work before.
    began: i64,
}

impl<'a> QueueFile<'a> {
    /// Gives `job`'s worker the file, with ticks on what is `claimed`. There is none if its edits cannot count.
    pub fn open(
        context: &'a Context<'a>,
        site: Option<&'a Site>,
        job: usize,
        claimed: &[Record],
    ) -> Result<Option<Self>> {
        let (backlog, folder) = (context.backlog(), context.folder.path.join(format!("queue-{job}")));
        let (Some(file), mut copy) = (backlog.file(), None) else { return Ok(None) };
        if let Some((site, sites)) = site.filter(|site| !site.is_checkout).zip(context.sites.as_ref()) {
            let elsewhere = || folder.join(file.file_name().unwrap_or_default());
            let path = site.counterpart(&sites.checkout, &file).unwrap_or_else(elsewhere);
            // It may be a link that leads back to the user's file.
            let _ = std::fs::remove_file(&path);
            write_file(&path, backlog.queue.bytes())?;
            if !backlog.has_boxes() {
                return Ok(None);
            }
            let queue = copy.insert(backlog.queue.copy_to(&path).map_err(|cause| backlog.error(cause))?);
            let ticks: Vec<_> = claimed.iter().map(|record| (record.clone(), true)).collect();
            queue.set_ticks(&ticks).map_err(|cause| backlog.error(cause))?;
        }
        let began = (Time::now() - Duration::from_secs(2)).as_micros() / 1_000_000;
        Ok(Some(Self { context, site, before: backlog.queue.clone(), copy, began }))
    }

    /// Returns the file that the worker is to tick, as it should name it from `directory`.
    pub fn path(&self, directory: &Path) -> Option<PathBuf> {
        let path = self.copy.as_ref().unwrap_or(&self.before).path().filter(|_| self.before.has_ticks())?;
        Some(path.strip_prefix(directory).unwrap_or(path).into())
    }

    /// Works on the queue that the worker has, and on the one from before the attempt.
    fn with_queue<T>(&mut self, work: impl FnOnce(&mut Queue, &Queue) -> T) -> T {
        match &mut self.copy {
            Some(queue) => work(queue, &self.before),
            None => work(&mut self.context.backlog().queue, &self.before),
        }
    }

    fn error(&self, cause: QueueError) -> RunError {
        self.context.backlog().error(cause)
    }

    /// Returns what the worker has changed since the last call.
    pub fn edits(&mut self) -> Edits {
        self.with_queue(|queue, before| {
            // A file that cannot be read is being written, or will be put back at the end.
            let mut edits = queue.reread(Editor::Worker).unwrap_or_default();
            // An item that goes and comes back ticked, as when a file is written in two steps, is ticked too.
            let tick_in = |queue: &Queue, record: &Record| queue.get(record).map(|item| item.entry.ticked);
            let is_back = |record: &mut Record| {
                tick_in(before, record).zip(tick_in(queue, record)) == Some((false, true))
            };
            edits.ticked.extend(edits.added.extract_if(.., is_back));
            edits
        })
    }

    /// Says whether the worker has a stash, which may hold its ticks.
    pub fn is_stashed(&self) -> Result<bool> {
        self.site.map_or(Ok(false), |site| Ok(site.lock().tree.has_stash_since(self.began.unsigned_abs())?))
    }

    /// Says whether git has checked the file out since `mark`, as `pre-commit` does while its hooks run.
    pub fn was_checked_out(&self, mark: &Mark) -> Result<bool> {
        let file = self.copy.as_ref().unwrap_or(&self.before).path().and_then(|it| it.canonicalize().ok());
        let Some((site, file)) = self.site.zip(file) else { return Ok(false) };
        let (Ok(path), tree) = (file.strip_prefix(&site.root), &site.lock().tree) else { return Ok(false) };
        Ok(!tree.has_jumped(mark) && tree.has_checked_out(mark, path)?)
    }

    /// Follows a queue whose file is gone to a file that the worker has written or moved, if one holds its tasks.
    pub fn follow_move(&self) -> Result<()> {
        let mut backlog = self.context.backlog();
        let Some(gone) = backlog.file().filter(|file| self.copy.is_none() && !file.exists()) else {
            return Ok(());
        };
        let root = self.site.map_or(&self.context.options.directory, |site| &site.root);
        let mut walk = ignore::WalkBuilder::new(root);
        walk.hidden(false).max_depth(Some(SEARCH_DEPTH)).filter_entry(|entry| entry.file_name() != ".git");
        for entry in walk.build().flatten().filter(|entry| entry.path().extension() == gone.extension()) {
            let is_new = entry.file_name() == gone.file_name().unwrap_or_default()
                || entry.metadata().is_ok_and(|it| it.ctime() >= self.began);
            if is_new && entry.path().is_file() && backlog.queue.moved_to(entry.path()).unwrap_or(false) {
                (backlog.moved_from, backlog.has_moved) = (Some(gone), true);
                self.context.note(format!("the worker moved the queue to {}", entry.path().display()));
                return self.site.map_or(Ok(()), |site| site.leave_out([entry.path()]));
            }
        }
        Ok(())
    }

    /// Puts back the user's uncommitted edits, if the worker has gone back to what was committed at `mark`.
    pub fn put_back_edits(&mut self, mark: Option<&Mark>) -> Result<()> {
        let Some((site, mark)) = self.site.zip(mark) else { return Ok(()) };
        self.with_queue(|queue, before| reverted::put_back(site, mark, before, queue))
    }

    /// Puts back the pending tasks that the worker has removed. Those whose tick it has `cleared` count as pending.
    pub fn put_back_tasks(&mut self, cleared: &[Record]) -> Result<Vec<Record>> {
        let unticked = cleared.iter().map(|record| (record.clone(), false));
        let before = (!cleared.is_empty()).then(|| self.before.with_ticks(unticked).ok()).flatten();
        let before = before.unwrap_or_else(|| self.before.clone());
        if self.with_queue(|queue, _| queue.has_all_of(&before)) {
            return Ok(Vec::new());
        }
        let written = self.with_queue(|queue, _| queue.path().and_then(|path| std::fs::read(path).ok()));
        let put_back =
            self.with_queue(|queue, _| queue.put_back(&before)).map_err(|cause| self.error(cause))?;
        if !put_back.is_empty() {
            written.map_or(Ok(()), |written| self.keep(&written))?;
            self.context.warn(format!(
                "put back {} that left the queue during an attempt; `unstall skip` leaves one out",
                count(put_back.len(), "task")
            ));
        }
        Ok(put_back)
    }

    /// Puts back the text of those of `batch` that the worker has cut short. Returns those that had lost a step.
    pub fn put_back_words(&mut self, batch: &[Record]) -> Result<Vec<Record>> {
        let written = self.with_queue(|queue, _| queue.clone());
        // A reviewer goes by the task's words, so there a worker may not write over them either.
        let is_strict = self.context.options.reviewer.is_some();
        let cuts = self.with_queue(|queue, before| queue.put_back_words(before, batch, is_strict));
        let cuts = cuts.map_err(|cause| self.error(cause))?;
        if !cuts.is_empty() {
            self.keep(written.bytes())?;
            self.context.warn(format!("put back what a worker cut from {}", count(cuts.len(), "task")));
        }
        Ok(cuts.into_iter().filter(|(_, cut)| *cut == Cut::Step).map(|(record, _)| record).collect())
    }

    fn keep(&self, written: &[u8]) -> Result<()> {
        self.site.map_or(Ok(()), |site| site.keep_queue(written))
    }

    /// Sets `ticks`, and takes back the worker's on tasks that were left out, which no check or reviewer has seen.
    pub fn close(mut self, ticks: Vec<(Record, bool)>) -> Result<()> {
        let ticked = self.with_queue(Queue::leave_out_again).map_err(|cause| self.error(cause))?;
        if ticked > 0 {
            self.context.warn(format!("took back a worker's tick on {}", count(ticked, "left-out task")));
        }
        match self.copy.take().zip(self.site) {
            Some((copy, site)) => carry_over(self.context, site, &self.before, copy, ticks),
            None if ticks.is_empty() => Ok(()),
            None => self.with_queue(|queue, _| queue.set_ticks(&ticks)).map_err(|cause| self.error(cause)),
        }
    }
}
