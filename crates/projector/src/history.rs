//! The ended attempts of one batch, kept so that summing them takes logarithmic time.
//!
//! Every [`FAN_OUT`] entries of one level are moved to a chunk and replaced by their sum. A sum stands in
//! for its attempts unless the candidate's reset falls among them, and only then is its chunk loaded.

use std::mem;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use thin_vec::ThinVec;
use unstall_events::Time;

use crate::set::SetId;
use crate::table::{List, id};
use crate::{Attempt, Stale};

const FAN_OUT: usize = 16;

id! {
    pub(crate) ChunkId, 8
}

pub(crate) type Chunks = List<ChunkId, History>;

/// What some attempts add up to, after a reset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub work: Duration,
    pub wait: Duration,
    pub empty_handed: u64,
    /// The planned candidates covered by the attempts that are empty-handed or have work.
    pub plans: SmallVec<[SetId; 4]>,
}

impl Tally {
    pub fn add_attempt(&mut self, attempt: &Attempt, reset: Time) {
        let (work, wait) = attempt.work_and_wait_after(reset);
        let is_empty_handed = attempt.is_empty_handed(reset);
        self.work += work;
        self.wait += wait;
        self.empty_handed += u64::from(is_empty_handed);
        if is_empty_handed || !work.is_zero() {
            self.cover(&attempt.plans);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.work += other.work;
        self.wait += other.wait;
        self.empty_handed += other.empty_handed;
        self.cover(&other.plans);
    }

    pub fn cover(&mut self, sets: &[SetId]) {
        if !self.plans.ends_with(sets) {
            self.plans.extend_from_slice(sets);
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Entry {
    One(Attempt),
    Many(Box<Sum>),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Sum {
    chunk: ChunkId,
    level: u8,
    first_start: Time,
    last_end: Time,
    last_rank: u64,
    tally: Tally,
}

impl Entry {
    fn level(&self) -> u8 {
        match self {
            Self::One(_) => 0,
            Self::Many(sum) => sum.level,
        }
    }

    fn span(&self) -> (Time, Time) {
        match self {
            Self::One(attempt) => (attempt.start, attempt.end),
            Self::Many(sum) => (sum.first_start, sum.last_end),
        }
    }

    fn last_rank(&self) -> u64 {
        match self {
            Self::One(attempt) => attempt.rank.map_or(0, u64::from),
            Self::Many(sum) => sum.last_rank,
        }
    }
}

/// Ended attempts, in the order of their ending.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History(ThinVec<Entry>);

impl History {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, attempt: Attempt, chunks: &mut Chunks) -> Result<(), Stale> {
        // Most batches never hold a second attempt.
        if self.0.capacity() == 0 {
            self.0.reserve_exact(1);
        }
        self.0.push(Entry::One(attempt));
        while let Some(first) = self.0.len().checked_sub(FAN_OUT)
            && self.0[first].level() == self.0[self.0.len() - 1].level()
        {
            let chunk = chunks.push(Self(self.0.split_off(first)))?;
            self.0.push(Entry::Many(Box::new(Sum::of(chunk, chunks)?)));
        }
        Ok(())
    }

    /// Replaces the stored copy of `attempt`, unless that was dropped.
    pub fn amend(&mut self, attempt: &Attempt, chunks: &mut Chunks) -> Result<(), Stale> {
        let rank = attempt.rank.map_or(0, u64::from);
        match self.0.iter_mut().find(|entry| entry.last_rank() >= rank) {
            Some(Entry::One(stored)) if stored.rank == attempt.rank => stored.clone_from(attempt),
            Some(Entry::Many(sum)) => {
                let mut inner = mem::take(chunks.get_mut(sum.chunk)?);
                inner.amend(attempt, chunks)?;
                *chunks.get_mut(sum.chunk)? = inner;
                **sum = Sum::of(sum.chunk, chunks)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Drops attempts that ended at or before `time`. Some may stay, inside a sum with later ones.
    pub fn drop_until(&mut self, time: Time, chunks: &mut Chunks) -> Result<(), Stale> {
        for entry in &self.0 {
            if let Entry::Many(sum) = entry
                && sum.last_end <= time
            {
                mem::take(chunks.get_mut(sum.chunk)?).drop_until(time, chunks)?;
            }
        }
        self.0.retain(|entry| entry.span().1 > time);
        if self.0.is_empty() {
            self.0 = ThinVec::new();
        }
        Ok(())
    }

    pub fn add_to(&self, tally: &mut Tally, reset: Time, chunks: &Chunks) -> Result<(), Stale> {
        for entry in self.0.iter().filter(|entry| entry.span().1 > reset) {
            match entry {
                Entry::One(attempt) => tally.add_attempt(attempt, reset),
                Entry::Many(sum) if sum.first_start > reset => tally.add(&sum.tally),
                Entry::Many(sum) => chunks.get(sum.chunk)?.add_to(tally, reset, chunks)?,
            }
        }
        Ok(())
    }

    /// Lists the attempts that end after `reset`.
    pub fn list<'a>(&'a self, reset: Time, chunks: &'a Chunks) -> Result<Vec<&'a Attempt>, Stale> {
        let mut attempts = Vec::new();
        for entry in self.0.iter().filter(|entry| entry.span().1 > reset) {
            match entry {
                Entry::One(attempt) => attempts.push(attempt),
                Entry::Many(sum) => attempts.extend(chunks.get(sum.chunk)?.list(reset, chunks)?),
            }
        }
        Ok(attempts)
    }
}

impl Sum {
    fn of(chunk: ChunkId, chunks: &Chunks) -> Result<Self, Stale> {
        let history = chunks.get(chunk)?;
        let last = history.0.last().expect("a chunk that a sum names is full");
        let spans = history.0.iter().map(Entry::span);
        let (first_start, last_end) =
            spans.fold(last.span(), |all, one| (all.0.min(one.0), all.1.max(one.1)));
        let mut tally = Tally::default();
        history.add_to(&mut tally, Time::MIN, chunks)?;
        tally.plans.sort_unstable();
        tally.plans.dedup();
        Ok(Self { chunk, level: last.level() + 1, first_start, last_end, last_rank: last.last_rank(), tally })
    }
}
