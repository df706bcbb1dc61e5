//! A queue that a command prints, and that another command ticks.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::time::{Duration, Instant};

use serde_json::Value;
use unstall_events::Record;
use unstall_queue::{Item, Queue};
use unstall_resizer::QueueEntry;

use crate::error::{Result, RunError};
use crate::news::{Observer, Update};
use crate::protect::RECORD_VARIABLE;
use crate::shell::{Call, Shell};

const TIMEOUT: Duration = Duration::from_mins(2);
/// A tracker is asked after each batch, and this often while nothing happens.
const POLL: Duration = Duration::from_mins(1);
/// A tick that failed is tried again after this long.
const TICK_RETRY: Duration = Duration::from_secs(1);
/// The fields in which an issue says what it asks for. Workers write their notes and comments to others.
const ASKING: [&str; 3] = ["body", "description", "acceptance_criteria"];

pub struct Tracker {
    command: String,
    /// The next reread must ask it.
    pub is_stale: bool,
    read_at: Instant,
    /// What this run has ticked. A tracker may list a closed item for a while, or never again.
    ticked: Vec<QueueEntry>,
    /// What it said of each record when that was handed over. A worker may add notes, or take it off the list.
    pub handed_over: HashMap<Record, QueueEntry>,
    /// The records that came to ask for something else while they were worked on.
    rewritten: HashSet<Record>,
    /// The ticks that failed, with when and why.
    pub failed_ticks: HashMap<Record, (Instant, String)>,
}

impl Tracker {
    pub fn new(command: String) -> Self {
        Self {
            command,
            is_stale: true,
            read_at: Instant::now(),
            ticked: Vec::new(),
            handed_over: HashMap::new(),
            rewritten: HashSet::new(),
            failed_ticks: HashMap::new(),
        }
    }

    pub fn is_due(&self) -> bool {
        self.is_stale || self.read_at.elapsed() > POLL
    }

    /// Runs its command, and reads what that prints.
    pub fn ask(&mut self, shell: &Shell) -> Result<Queue> {
        (self.is_stale, self.read_at) = (false, Instant::now());
        let mut stdout = Vec::new();
        let call =
            Call { script: &self.command, time_limit: TIMEOUT, stdout: Some(&mut stdout), ..Call::default() };
        if let Some(trouble) = shell.trouble_with(call)? {
            let hint = "it must print the queue and exit with 0; an empty queue is `[]`";
            return Err(RunError::refused(format!("the queue command failed: {trouble}"), hint));
        }
        Queue::from_tracker(&stdout)
            .map_err(|cause| RunError::Queue { name: "the queue command".into(), cause })
    }

    /// Lets a record start afresh that asks for something else `now`, so that it is not closed on its old text.
    ///
    /// Words that are only added may be a worker's note. Once is enough, since a worker that rewrites its own issue
    /// could do so all night.
    pub fn note_rewrites(&mut self, before: &Queue, now: &Queue) {
        self.handed_over.retain(|record, _| {
            let requests = before.get(record).map(request).zip(now.get(record).map(request));
            !(requests.is_some_and(|(before, now)| !before.is_subset(&now))
                && self.rewritten.insert(record.clone()))
        });
    }

    /// Returns what this run has ticked, and then the others that are `listed`.
    pub fn entries(&self, listed: &Queue) -> Vec<QueueEntry> {
        let ticked = HashSet::<_>::from_iter(self.ticked.iter().map(|entry| &entry.id));
        let is_open = |entry: &&QueueEntry| !ticked.contains(&entry.id);
        self.ticked.iter().chain(listed.entries().iter().filter(is_open)).cloned().collect()
    }

    /// Gives `entry` the tick that it has, through the script `on_finish`. Says whether the tracker now shows that.
    pub fn tick(
        &mut self,
        entry: QueueEntry,
        on_finish: Option<&str>,
        shell: &Shell,
        observer: &dyn Observer,
    ) -> Result<bool> {
        let record = &entry.id;
        if self.failed_ticks.get(record).is_some_and(|(at, _)| at.elapsed() < TICK_RETRY) {
            return Ok(false);
        }
        if entry.ticked {
            // With no way to tick, the log alone remembers that it is finished.
            let Some(script) = on_finish else { return Ok(false) };
            let variables = &[(RECORD_VARIABLE, OsStr::new(&**record))];
            if let Some(trouble) =
                shell.trouble_with(Call { script, variables, time_limit: TIMEOUT, ..Call::default() })?
            {
                let trouble = format!("`--on-finish` failed for `{record}`: {trouble}");
                if self.failed_ticks.insert(record.clone(), (Instant::now(), trouble.clone())).is_none() {
                    observer.update(Update::Warning(format!("{trouble}; it will be tried again")));
                }
                return Ok(false);
            }
        }
        self.failed_ticks.remove(record);
        self.handed_over.remove(record);
        self.ticked.retain(|earlier| earlier.id != *record);
        self.is_stale |= entry.ticked;
        self.ticked.extend(entry.ticked.then_some(entry));
        Ok(true)
    }
}

/// Returns the words of what an issue asks for, but for the marks of its boxes.
fn request(item: Item<'_>) -> HashSet<String> {
    let fields: Value = item.json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let texts = ASKING.iter().filter_map(|name| fields[name].as_str()).chain([item.title]);
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !["", "x", "X"].contains(word)).map(Into::into).collect()
}
