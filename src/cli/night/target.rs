//! Finds the tasks that a command names, and the queue that holds them.

use unstall_events::{Record, distinct};
use unstall_run::{LoggedRun, RunQueue};

use crate::cli::Context;
use crate::cli::failure::{explain, refuse};
use crate::cli::names::{self, Names};
use crate::cli::run_options::configured_queue;
use crate::cli::show::{self, brief};
use crate::{Projection, Unstall};

/// The task that a person means.
pub struct Target {
    pub record: Record,
    pub title: String,
    pub is_finished: bool,
    /// Which of the queues holds it. With none, only the log knows it.
    pub place: Option<usize>,
}

/// The queues in which a name is looked for: those of the runs, and then that of `unstall.toml`.
pub struct Queues<'a> {
    log: &'a Unstall,
    context: &'a Context,
    pub runs: Vec<LoggedRun>,
    /// Each is read when it is first needed.
    pub queues: Vec<Option<RunQueue>>,
    /// Why the first of those that are missing could not be read.
    trouble: Option<anyhow::Error>,
}

impl<'a> Queues<'a> {
    pub fn new(log: &'a Unstall, context: &'a Context) -> anyhow::Result<Self> {
        let runs = LoggedRun::all(&log.store).map_err(explain)?;
        Ok(Self { log, context, runs, queues: Vec::new(), trouble: None })
    }

    /// Returns the task that each of `names` means, once each.
    pub fn find_all(&mut self, names: &[Record]) -> anyhow::Result<Vec<Target>> {
        let mut targets: Vec<Target> = Vec::new();
        for name in distinct(names).iter() {
            let target = self.find(name)?;
            if target.record == *name || targets.iter().all(|known| known.record != target.record) {
                targets.push(target);
            }
        }
        Ok(targets)
    }

    pub fn find(&mut self, name: &Record) -> anyhow::Result<Target> {
        for place in 0..=self.runs.len() {
            if place == self.queues.len() {
                let queue = match self.runs.get(place) {
                    Some(run) => run.queue(&self.log.store, *self.log.policy()).map(Some).map_err(explain),
                    None => configured_queue(self.log, self.context),
                };
                self.queues.push(queue.map_err(|error| self.trouble.get_or_insert(error)).ok().flatten());
            }
            let Some(queue) = self.queues[place].as_ref().map(RunQueue::queue) else { continue };
            let names = Names::of(queue);
            match &self.log.inspect(|projection| names.matches(projection, name, usize::MAX))?[..] {
                [] => {}
                [record] => return self.target(record, queue.get(record).map(|_| place)),
                several => {
                    let titled: Vec<_> = several.iter().map(|record| (record, names.title(record))).collect();
                    return Err(names::ambiguous(name, &titled));
                }
            }
        }
        if self.log.inspect(|projection| projection.find(name))?.is_some() {
            return self.target(name, None);
        }
        // A task that has left its queue, as a closed issue does, is still known by its title.
        let (logged, part) = (self.log.inspect(names::latest_in_log)?, names::plain(name));
        let mut gone = Vec::new();
        for (record, title) in logged.iter().filter(|(_, title)| names::plain(title).contains(&part)) {
            let is_task =
                |it: &Projection| Ok(it.record_named(record)?.is_some_and(|it| it.task().version.is_some()));
            gone.extend(self.log.inspect(is_task)?.then_some((record, &**title)));
        }
        match gone[..] {
            [] => Err(self.trouble.take().unwrap_or_else(|| self.unknown(name, &logged))),
            [(record, _)] => self.target(record, None),
            _ => Err(names::ambiguous(name, &gone)),
        }
    }

    fn target(&self, record: &Record, place: Option<usize>) -> anyhow::Result<Target> {
        let queue = place.and_then(|place| self.queues[place].as_ref());
        Ok(self.log.inspect(|projection| {
            let (title, is_finished) = match queue.and_then(|it| Some((it, it.queue().get(record)?))) {
                Some((queue, item)) => (item.title.into(), queue.is_finished(projection, item.entry)?),
                None => (
                    show::title(projection, record)?,
                    projection.record_named(record)?.is_some_and(|state| state.is_finished),
                ),
            };
            Ok(Target { record: record.clone(), title: brief(&title), is_finished, place })
        })?)
    }

    fn unknown(&self, name: &Record, logged: &[(Record, String)]) -> anyhow::Error {
        let queues: Vec<_> = self.queues.iter().flatten().map(RunQueue::queue).collect();
        let part = name.to_lowercase();
        let mut left_out = queues.iter().flat_map(|queue| queue.left_out());
        if let Some(item) = left_out.find(|it| *it.id == **name || it.title.to_lowercase().contains(&part)) {
            let message = format!("`{}` is left out: {}", brief(&item.title), item.reason);
            return refuse(message, "edit the queue to have it worked on");
        }
        let items = queues.iter().flat_map(|queue| queue.entries().iter().filter_map(|it| queue.get(&it.id)));
        let known = items.flat_map(|item| [item.title, &item.entry.id]);
        names::unknown(name, known.chain(logged.iter().map(|(_, title)| &**title)))
    }
}
