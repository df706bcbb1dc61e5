//! The queue as it changes under a run.
//!
//! Workers and people rewrite the file at any time. The last good reading stands until there is another.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use unstall_events::{Record, count};
use unstall_queue::{Queue, QueueError};
use xxhash_rust::xxh3::xxh3_64;

use crate::driver::Run;
use crate::{RunError, Update};

/// A file that looks half-written gets this long to become whole.
const SETTLING: Duration = Duration::from_secs(2);
const SETTLING_POLL: Duration = Duration::from_millis(100);

pub struct Backlog {
    pub queue: Queue,
    /// Why the file could not be read the last time.
    pub trouble: Option<QueueError>,
    /// Digests of the records that were ticked before the run. Those ticks are taken on trust.
    pub ticked_before: HashSet<u32>,
    /// Records whose ticks have had no receipt yet.
    pub new_ticks: Vec<Record>,
    /// Records that left the queue unfinished.
    pub vanished: Vec<Record>,
}

/// A record's stand-in where the log has to list many.
pub fn digest(record: &Record) -> u32 {
    xxh3_64(record.as_bytes()) as u32
}

impl Backlog {
    pub fn new(queue: Queue) -> Self {
        Self {
            queue,
            trouble: None,
            ticked_before: HashSet::new(),
            new_ticks: Vec::new(),
            vanished: Vec::new(),
        }
    }

    pub fn is_ticked(&self, record: &Record) -> bool {
        self.queue.get(record).is_some_and(|item| item.entry.ticked)
    }

    /// Returns the new title of a record whose worker added a remark while ticking it.
    pub fn retitled(&self, record: &Record) -> Option<&Record> {
        let adds_remark = |title: &&Record| {
            title.strip_prefix(record.as_str()).is_some_and(|rest| rest.starts_with([' ', ':', '.']))
        };
        self.new_ticks.iter().find(adds_remark).filter(|_| self.queue.get(record).is_none())
    }

    /// Returns the retitled records of `batch` with their new titles. They count as neither new nor vanished.
    pub fn take_retitled(&mut self, batch: &[Record]) -> Vec<(Record, Record)> {
        let mut retitled = Vec::new();
        for record in batch {
            if let Some(title) = self.retitled(record).cloned() {
                self.new_ticks.retain(|ticked| *ticked != title);
                self.vanished.retain(|vanished| vanished != record);
                retitled.push((record.clone(), title));
            }
        }
        retitled
    }
}

impl Run<'_> {
    /// Rereads the queue, and reports what is newly wrong with it.
    pub(crate) fn reread_queue(&mut self) -> Result<(), RunError> {
        let Some(path) = &self.options.queue_file else { return Ok(()) };
        let (had_trouble, known) = (self.backlog.trouble.is_some(), self.backlog.vanished.clone());
        let began = Instant::now();
        let (trouble, missing) = loop {
            self.read_queue_once()?;
            let trouble = self.backlog.trouble.as_ref().filter(|_| !had_trouble);
            let is_new =
                |record: &&Record| !known.contains(record) && self.backlog.retitled(record).is_none();
            let missing: Vec<_> = self.backlog.vanished.iter().filter(is_new).cloned().collect();
            if (trouble.is_none() && missing.is_empty())
                || began.elapsed() > SETTLING
                || self.is_interrupted()
            {
                break (trouble, missing);
            }
            self.log().signals.pause(SETTLING_POLL).map_err(RunError::Process)?;
        };
        if let Some(trouble) = trouble {
            self.tell(Update::Warning(format!(
                "{}: {trouble}; going on with its last good state",
                path.display()
            )));
        }
        if let Some(first) = missing.first() {
            let records = count(missing.len(), "unfinished record");
            self.tell(Update::Warning(format!(
                "{records} vanished from {}, first `{first}`",
                path.display()
            )));
        }
        Ok(())
    }

    fn read_queue_once(&mut self) -> Result<(), RunError> {
        let (log, backlog) = (self.log(), &mut self.backlog);
        let edits = match backlog.queue.reread(unstall_queue::Editor::Worker) {
            Ok(change) => change,
            Err(trouble) => {
                backlog.trouble = Some(trouble);
                return Ok(());
            }
        };
        backlog.trouble = None;
        let is_new = |record: &Record| !backlog.ticked_before.contains(&digest(record));
        backlog.new_ticks.extend(edits.ticked.into_iter().filter(is_new));

        let unticked = &edits.removed;
        let gone =
            backlog.vanished.iter().chain(unticked).filter(|record| backlog.queue.get(record).is_none());
        let gone: Vec<_> = gone.cloned().collect();
        backlog.vanished = log.unfinished(&gone)?;
        Ok(())
    }
}
