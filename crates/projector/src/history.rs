//! The attempts of one batch, kept so that summing them takes logarithmic time.
//!
//! Every [`FAN_OUT`] entries of one level are moved to a chunk and replaced by their sum. A sum stands in
//! for its attempts unless the candidate's reset falls among them, and only then is its chunk loaded.

use std::mem;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub work_micros: u64,
    pub wait_micros: u64,
    pub empty_handed: u64,
}

impl Tally {
    pub fn of(attempt: &Attempt, reset: Time) -> Self {
        let (work, wait) = attempt.work_and_wait_after(reset);
        let [work_micros, wait_micros] = [work, wait].map(|it| it.as_micros().try_into().unwrap_or(u64::MAX));
        Self { work_micros, wait_micros, empty_handed: attempt.is_empty_handed(reset).into() }
    }

    /// Says whether any of the attempts is empty-handed or has work, and so covers records.
    pub fn covers(&self) -> bool {
        self.empty_handed > 0 || self.work_micros > 0
    }
}

impl AddAssign for Tally {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.work_micros = self.work_micros.saturating_add(other.work_micros);
        self.wait_micros = self.wait_micros.saturating_add(other.wait_micros);
        self.empty_handed += other.empty_handed;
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
    /// The planned candidates that its attempts cover, unless there are too many to keep here.
    plans: Option<Vec<SetId>>,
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

/// Attempts in the order of their pushing, which for ended ones is that of their ending.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History(ThinVec<Entry>);

impl History {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the first start and the last end.
    pub fn span(&self) -> (Time, Time) {
        let spans = self.0.iter().map(Entry::span);
        spans.fold((Time::MAX, Time::MIN), |all, one| (all.0.min(one.0), all.1.max(one.1)))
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
            Some(Entry::Many(sum)) => sum.edit(chunks, |inner, chunks| inner.amend(attempt, chunks))?,
            _ => {}
        }
        Ok(())
    }

    /// Replaces the attempt at `place`, if it is the same worker's, and says whether it was.
    ///
    /// Places count the attempts that were pushed, so none may have been dropped.
    pub fn replace(&mut self, mut place: u64, attempt: &Attempt, chunks: &mut Chunks) -> Result<bool, Stale> {
        for entry in &mut self.0 {
            match (place.checked_sub((FAN_OUT as u64).pow(entry.level().into())), entry) {
                (Some(later), _) => place = later,
                (None, Entry::One(stored)) if stored.worker != attempt.worker => break,
                (None, Entry::One(stored)) => {
                    stored.clone_from(attempt);
                    return Ok(true);
                }
                (None, Entry::Many(sum)) => {
                    return sum.edit(chunks, |inner, chunks| inner.replace(place, attempt, chunks));
                }
            }
        }
        Ok(false)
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

    pub fn tally(&self, reset: Time, chunks: &Chunks) -> Result<Tally, Stale> {
        let mut tally = Tally::default();
        for entry in self.after(reset) {
            tally += match entry {
                Entry::One(attempt) => Tally::of(attempt, reset),
                Entry::Many(sum) if sum.first_start > reset => sum.tally,
                Entry::Many(sum) => chunks.get(sum.chunk)?.tally(reset, chunks)?,
            };
        }
        Ok(tally)
    }

    /// Adds the planned candidates that the attempts cover after `reset`, some perhaps twice.
    pub fn add_plans(&self, plans: &mut Vec<SetId>, reset: Time, chunks: &Chunks) -> Result<(), Stale> {
        for entry in self.after(reset) {
            match entry {
                Entry::One(attempt) => plans.extend(attempt.plans_covered(reset)),
                Entry::Many(sum) => match &sum.plans {
                    Some(kept) if sum.first_start > reset => plans.extend(kept),
                    _ => chunks.get(sum.chunk)?.add_plans(plans, reset, chunks)?,
                },
            }
        }
        Ok(())
    }

    fn after(&self, reset: Time) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.span().1 > reset)
    }

    /// Lists the attempts that end after `reset`.
    pub fn list<'a>(&'a self, reset: Time, chunks: &'a Chunks) -> Result<Vec<&'a Attempt>, Stale> {
        let mut attempts = Vec::new();
        for entry in self.after(reset) {
            match entry {
                Entry::One(attempt) => attempts.push(attempt),
                Entry::Many(sum) => attempts.extend(chunks.get(sum.chunk)?.list(reset, chunks)?),
            }
        }
        Ok(attempts)
    }
}

impl Sum {
    /// Changes the attempts that it stands for, and sums them again.
    fn edit<T>(
        &mut self,
        chunks: &mut Chunks,
        change: impl FnOnce(&mut History, &mut Chunks) -> Result<T, Stale>,
    ) -> Result<T, Stale> {
        let mut inner = mem::take(chunks.get_mut(self.chunk)?);
        let answer = change(&mut inner, chunks)?;
        *chunks.get_mut(self.chunk)? = inner;
        *self = Self::of(self.chunk, chunks)?;
        Ok(answer)
    }

    fn of(chunk: ChunkId, chunks: &Chunks) -> Result<Self, Stale> {
        let history = chunks.get(chunk)?;
        let last = history.0.last().expect("a chunk that a sum names is full");
        let (first_start, last_end) = history.span();
        let mut plans = Vec::new();
        let is_crowded =
            history.0.iter().any(|entry| matches!(entry, Entry::Many(sum) if sum.plans.is_none()));
        if !is_crowded {
            history.add_plans(&mut plans, Time::MIN, chunks)?;
            plans.sort_unstable();
            plans.dedup();
        }
        Ok(Self {
            chunk,
            level: last.level() + 1,
            first_start,
            last_end,
            last_rank: last.last_rank(),
            tally: history.tally(Time::MIN, chunks)?,
            plans: (!is_crowded && plans.len() <= FAN_OUT).then_some(plans),
        })
    }
}
