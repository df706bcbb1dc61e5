//! Turns a job's open changes into the pieces that land or are parked, each as a whole.

use std::collections::{HashMap, HashSet};

use unstall_events::{Outcome, Purpose, Record, Time, Worker};
use unstall_projector::{OpenChange, OpenWork, Projection, Stale, Tries};
use unstall_tree::{Change, Repo};

use crate::attempt::Attempted;
use crate::context::Context;
use crate::error::Result;
use crate::link::Link;
use crate::naming::blocked;
use crate::shares::with_new_file;
use crate::site::{change, change_of};
use crate::topics::Topics;
use crate::worker::clipped;

/// One job's work for the lander.
pub struct Submission {
    pub job: usize,
    pub link: Link,
    /// The attempt that has just ended. Work that an earlier one left has none.
    pub attempt: Option<Attempted>,
    pub known: Known,
}

/// What the log says of a job's work.
#[derive(Default)]
pub struct Known {
    pub open: OpenWork,
    /// The records of its last attempt that are neither finished nor set aside, in order.
    pub batch: Vec<Record>,
    /// For it and each job that it has adopted, the first record that was not claimed, whatever a person has said since.
    pub in_progress: HashMap<Option<Worker>, Record>,
    /// Those of these records and of its claims that a person has accepted meanwhile.
    pub accepted: HashSet<Record>,
    /// Those for which the worker logged progress.
    pub advanced: Vec<Record>,
    /// Those that have waited for an earlier record before.
    pub waited: Vec<Record>,
    /// What has come of the earlier attempts at its claims.
    pub tries: HashMap<Record, Tries>,
    /// The checks were failing with no change to blame.
    pub was_red: bool,
    /// Its attempt had no new task to mend them with.
    pub is_mend: bool,
    /// That, or an earlier one has left them as they were.
    pub is_still_red: bool,
    /// The attempt before it had no new task either, so its claims have been searched for some that pass.
    pub was_searched: bool,
}

impl Known {
    pub fn of(projection: &Projection, run: &Worker, worker: &Worker) -> Result<Self, Stale> {
        let night = projection.night_of(run)?;
        let mut known =
            Self { was_red: night.is_some_and(|night| night.checks.failure.is_some()), ..Self::default() };
        let Some(state) = projection.worker_named(worker)? else { return Ok(known) };
        let Some(job) = &state.job else { return Ok(known) };
        known.is_mend = job.assignment.purpose == Purpose::Mend;
        known.is_still_red = known.is_mend || night.is_some_and(|it| it.checks.same_failures > 1);
        known.was_searched = night.is_some_and(|it| it.checks.mending > 1);
        let start = state.latest.as_ref().map_or(Time::MAX, |latest| latest.attempt.start);
        for record in job.open.claims() {
            known.tries.extend(
                projection.record_named(record)?.map(|state| (record.clone(), state.task().tries.clone())),
            );
        }
        for record in &job.assignment.records {
            let Some(state) = projection.record_named(record)? else { continue };
            if known.tries.contains_key(record) || !state.is_finished && state.task().tries.aside.is_none() {
                known.batch.push(record.clone());
                known.waited.extend(state.task().tries.needs.as_ref().map(|_| record.clone()));
                known.advanced.extend((state.reset >= start).then(|| record.clone()));
            }
        }
        known.open = job.open.clone();
        for changes in job.open.changes.chunk_by(|a, b| a.made_by == b.made_by) {
            known.note_job(projection, changes, changes[0].made_by.as_ref().unwrap_or(worker))?;
        }
        Ok(known)
    }

    /// Notes how far `maker` had come with its `changes`.
    fn note_job(
        &mut self,
        projection: &Projection,
        changes: &[OpenChange],
        maker: &Worker,
    ) -> Result<(), Stale> {
        let Some(maker) = projection.worker_named(maker)? else { return Ok(()) };
        let begun_by = maker.latest.as_ref().map_or(0, |latest| latest.begun_by);
        let batch = maker.job.iter().flat_map(|job| &job.assignment.records);
        for record in batch.chain(changes.iter().flat_map(|it| &it.records)) {
            let Some(state) = projection.record_named(record)? else { continue };
            let is_accepted = state.is_finished && state.task().accepted_by > begun_by;
            self.accepted.extend(is_accepted.then(|| record.clone()));
            if !self.tries.contains_key(record) && (!state.is_finished || is_accepted) {
                self.in_progress.entry(changes[0].made_by.clone()).or_insert_with(|| record.clone());
            }
        }
        Ok(())
    }

    /// Says whether the first of several claims came before any work, and work came after the last.
    pub fn ticks_early(&self) -> bool {
        let has_edits = |open: &OpenChange| open.diff.as_ref().is_some_and(|diff| diff.before != diff.after);
        matches!(&self.open.changes[..], [first, _, .., rest] if !has_edits(first) && has_edits(rest) && rest.records.is_empty() && first.made_by == rest.made_by)
    }

    /// Returns the records of the batch that nothing claims.
    pub fn unclaimed(&self) -> impl Iterator<Item = &Record> {
        self.batch.iter().filter(|record| !self.tries.contains_key(*record))
    }
}

/// Work that lands or is parked as a whole.
#[derive(Clone)]
pub struct Piece {
    /// The place of its submission.
    pub owner: usize,
    pub records: Vec<Record>,
    /// Its records are claimed. If not, it has at most one: a claim that was taken back, or the first unclaimed.
    pub is_claimed: bool,
    /// It was made for several records, failed, and has been given back to be mended.
    pub is_reworked: bool,
    /// There is none without snapshots.
    pub change: Option<Change>,
    /// Work that it undid, and that could not be put back beside it.
    pub undoes: Option<String>,
    /// Why its claim is for a person to confirm, even if it passes.
    pub doubt: Option<String>,
}

impl Submission {
    /// Says whether the worker had a fair chance, so that what it did counts against its records.
    pub fn is_fair(&self) -> bool {
        self.attempt.as_ref().is_some_and(|it| {
            it.report.outcome.is_fair() && !(it.report.is_capped && it.report.outcome != Outcome::Done)
        })
    }

    /// Returns its pieces in order. With no `repo` they have no changes.
    pub fn pieces(&self, context: &Context<'_>, owner: usize, repo: Option<&Repo>) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for changes in self.known.open.changes.chunk_by(|a, b| a.made_by == b.made_by) {
            pieces.extend(self.pieces_of_job(changes, context, owner, repo)?);
        }
        let pieces = pieces.into_iter().flat_map(|piece| piece.divide(&self.known.batch, context.has_ticks));
        Ok(pieces
            .map(|piece| Piece { doubt: self.obstacle(context, &piece).or(piece.doubt), ..piece })
            .collect())
    }

    /// Joins the `changes` that one job has made, one after the other. Another job's have another base.
    fn pieces_of_job(
        &self,
        changes: &[OpenChange],
        context: &Context<'_>,
        owner: usize,
        repo: Option<&Repo>,
    ) -> Result<Vec<Piece>> {
        let (has_ticks, mut pieces) = (context.has_ticks, Vec::<Piece>::new());
        for open in changes {
            let mut piece = Piece {
                owner,
                records: open.records.iter().chain(&open.withdrawn).cloned().collect(),
                is_claimed: !open.records.is_empty(),
                change: open.diff.as_ref().filter(|_| repo.is_some()).map(change_of).transpose()?,
                is_reworked: open.is_reworked,
                undoes: open.undoes.clone(),
                doubt: open.doubt.clone(),
            };
            let was_parked = |record| self.known.tries.get(record).is_some_and(|it| it.verdict.is_some());
            if let Some((change, repo)) = piece.change.as_ref().zip(repo)
                && open.records.iter().any(was_parked)
                && !repo.has(change)
            {
                (piece.change, piece.is_claimed) = (None, false);
            }
            // Work with no claim yet belongs to the next one. Without ticks, an attempt is one change.
            if let Some(mut last) = pieces.pop_if(|it| it.records.is_empty() || it.is_reworked || !has_ticks)
            {
                last.join(piece, repo)?;
                piece = last;
            }
            // A worker may do several tasks, and then tick them one by one.
            if let Some(repo) = repo.filter(|_| {
                piece.is_claimed && piece.edits().is_none() && piece.undoes.is_none() && piece.doubt.is_none()
            }) && let Some(earlier) = pieces.iter_mut().rfind(|it| it.is_claimed && it.edits().is_some())
            {
                let topics = self.topics(context);
                let sharers = with_new_file(repo, earlier.edits().expect("it has some"), &topics)?;
                earlier.records.extend(piece.records.extract_if(.., |record| sharers.contains(record)));
                if piece.records.is_empty() {
                    continue;
                }
            }
            piece.add_to(&mut pieces, repo)?;
        }
        if let Some(mut rest) = pieces.pop_if(|last| last.records.is_empty()) {
            rest.records.extend(self.known.in_progress.get(&changes[0].made_by).cloned());
            match pieces.last_mut().filter(|_| rest.records.is_empty()) {
                Some(last) => {
                    if self.known.is_mend && last.edits().is_none() && rest.edits().is_some() {
                        last.doubt = Some("its only change is what was written to mend the check".into());
                    }
                    last.join(rest, repo)?
                }
                None => rest.add_to(&mut pieces, repo)?,
            }
        }
        Ok(pieces)
    }

    /// Tells of the `BLOCKED:` line that is about a claim of `piece`, if there is one.
    fn obstacle(&self, context: &Context<'_>, piece: &Piece) -> Option<String> {
        let mut said = self.attempt.as_ref().filter(|_| context.has_ticks && piece.is_claimed)?.report.asks();
        let (open, backlog) = (Vec::from_iter(self.known.unclaimed().cloned()), context.backlog());
        let words = said.find(|words| {
            blocked(words, &open, &self.known.batch, &backlog.queue)
                .is_some_and(|it| piece.records.contains(it))
        })?;
        Some(format!("it was ticked, but its worker is blocked: \"{}\"", clipped(words)))
    }

    /// Tells of the landed work that was taken out by hand for `piece`, and has been put back.
    pub fn overruling(&self, piece: &Piece) -> Option<&String> {
        let overruled = &self.attempt.as_ref()?.traces.as_ref()?.overruled;
        piece.records.iter().find_map(|record| overruled.get(record))
    }

    /// Returns the words of its tasks.
    pub fn topics(&self, context: &Context<'_>) -> Topics {
        let backlog = context.backlog();
        let records = self.known.batch.iter().chain(self.known.open.claims());
        Topics::of(records.map(|record| (record, backlog.title(record))))
    }
}

impl Piece {
    /// Gives each claim a piece of its own if there is no change to share, or only one was asked for.
    fn divide(self, batch: &[Record], has_ticks: bool) -> Vec<Self> {
        let owner = self.records.iter().find(|record| batch == std::slice::from_ref(*record));
        let is_shared = self.edits().is_some() && (owner.is_none() || self.is_reworked);
        if is_shared || !has_ticks || self.records.len() < 2 {
            return vec![self];
        }
        let others = self.records.iter().filter(|record| Some(*record) != owner);
        let others = others.map(|record| Self {
            records: vec![record.clone()],
            change: None,
            undoes: None,
            doubt: None,
            ..self
        });
        owner
            .map(|owner| Self { records: vec![owner.clone()], ..self.clone() })
            .into_iter()
            .chain(others)
            .collect()
    }

    /// Returns its change, unless that is empty.
    pub fn edits(&self) -> Option<&Change> {
        self.change.as_ref().filter(|change| !change.is_empty())
    }

    /// Puts it after `pieces`, or joins it to those whose claims to its records were taken back.
    fn add_to(self, pieces: &mut Vec<Self>, repo: Option<&Repo>) -> Result<()> {
        let is_withdrawn =
            |it: &Self| !it.is_claimed && it.records.iter().any(|it| self.records.contains(it));
        let Some(place) = pieces.iter().position(is_withdrawn) else {
            pieces.push(self);
            return Ok(());
        };
        let others = Vec::from_iter(pieces.extract_if(place + 1.., |it| is_withdrawn(it)));
        others.into_iter().chain([self]).try_for_each(|later| pieces[place].join(later, repo))
    }

    /// Adds the piece that follows it.
    pub fn join(&mut self, later: Self, repo: Option<&Repo>) -> Result<()> {
        // A record that is not claimed must not become so with another.
        match (self.is_claimed, later.is_claimed) {
            (true, true) => self.records.extend(later.records),
            (false, _) if !later.records.is_empty() => self.records = later.records,
            _ => {}
        }
        self.is_claimed |= later.is_claimed;
        self.doubt = later.doubt.or(self.doubt.take());
        self.undoes = later.undoes.or(self.undoes.take());
        self.change = match (self.change.take(), later.change, repo) {
            (Some(first), Some(second), Some(repo)) => Some(joined(repo, &first, &second)?),
            (first, second, _) => first.or(second),
        };
        Ok(())
    }
}

/// Returns one change that does what both do.
fn joined(repo: &Repo, first: &Change, second: &Change) -> Result<Change> {
    if let Some(after) = repo.apply(second, &first.after)? {
        return Ok(change(&first.before, &after));
    }
    // A person may have edited the tree between the two, and then only the second knows of that.
    let has_first = repo.apply(first, &second.before)?.as_ref() == Some(&second.before);
    Ok(match repo.apply(&first.reversed(), &second.before)?.filter(|_| has_first) {
        Some(before) => change(&before, &second.after),
        None => change(&first.before, &repo.overlay(second, &first.after)?),
    })
}
