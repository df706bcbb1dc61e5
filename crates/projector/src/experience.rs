//! The latest attempts and what came of each of their records: all that the planner learns from.
//!
//! The fold only takes notes here, in two rings of bounded size. Every judgement is left to the planner.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use unstall_events::{Outcome, Time};
use xxhash_rust::xxh3::xxh3_64;

use crate::table::{Id, List, Table, id};
use crate::{Attempt, Projection, RecordId, RecordState, Stale};

const MAX_TRIALS: usize = 128;
/// An attempt on more records than this is not noted.
const MAX_MEMBERS: usize = 4096;

/// Stands for a group's name. The default stands for no group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GroupKey(u32);

impl GroupKey {
    /// Returns the key of a group, or of none.
    pub fn of(name: Option<&str>) -> Self {
        Self(name.map_or(0, |name| xxh3_64(name.as_bytes()) as u32))
    }
}

/// What has come of a record since an attempt took it up, and before the next did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fate {
    /// It has not moved.
    Nothing,
    /// It moved forward, or is ready.
    Advanced,
    /// It is finished.
    Finished,
    /// It has been started afresh.
    Retried,
}

/// One record in one attempt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Which record.
    pub record: RecordId,
    /// Its group.
    pub group: GroupKey,
    /// What came of it.
    pub fate: Fate,
    /// The attempt's failure was put down to it.
    pub is_blamed: bool,
    /// An earlier attempt had done its work, well or badly.
    pub is_repeat: bool,
}

impl Member {
    /// Says whether it is finished.
    pub fn is_done(&self) -> bool {
        self.fate == Fate::Finished
    }

    /// Says whether nothing shows that it can move forward.
    pub fn is_in_doubt(&self) -> bool {
        self.fate == Fate::Nothing
    }
}

/// One attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The number of its `handoff` event.
    begun_by: u64,
    /// The number of its first member, among all that were ever noted.
    first: u64,
    size: usize,
    /// It held ready records, was handed on or went on from another, so its time and room are not its records' alone.
    is_partial: bool,
    /// It has ended after a fair chance.
    pub is_fair: bool,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// Its effective work.
    pub work: Duration,
    /// Its provider's waits.
    pub wait: Duration,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Rings {
    trials: VecDeque<Trial>,
    members: VecDeque<Member>,
    /// How many members have left the ring.
    dropped: u64,
}

id! {
    RingsId, 1
}

/// The rings are a table of one page, so that only those who plan or fold load them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Experience(List<RingsId, Rings>);

impl Experience {
    fn get(&self) -> Result<Option<&Rings>, Stale> {
        self.0.ids().next().map(|id| self.0.get(id)).transpose()
    }

    fn rings(&mut self) -> Result<&mut Rings, Stale> {
        if self.0.len() == 0 {
            self.0.push(Rings::default())?;
        }
        self.0.get_mut(RingsId::at(0))
    }

    /// Notes what came of `record` in the last attempt that held it.
    pub fn note_fate(&mut self, record: &RecordState, fate: Fate) -> Result<(), Stale> {
        if let Some(member) = self.member(record)?
            && (member.fate != Fate::Finished || fate == Fate::Retried)
        {
            member.fate = fate;
        }
        Ok(())
    }

    /// Notes that an attempt blamed `record`, if it held it.
    pub fn note_blame(&mut self, begun_by: u64, record: &RecordState) -> Result<(), Stale> {
        let held =
            self.trial(begun_by)?.map_or(0..0, |trial| trial.first + 1..trial.first + 1 + trial.size as u64);
        if let Some(member) = self.member(record)?.filter(|_| held.contains(&record.last_noted)) {
            member.is_blamed = true;
        }
        Ok(())
    }

    /// Notes how an attempt ended, or what a late wait made of it.
    pub fn note_end(&mut self, begun_by: u64, attempt: &Attempt, is_handed_on: bool) -> Result<(), Stale> {
        if let Some(trial) = self.trial(begun_by)? {
            (trial.work, trial.wait) = attempt.work_and_wait_after(Time::MIN);
            trial.outcome = attempt.outcome;
            trial.is_fair = attempt.is_fair();
            trial.is_partial |= is_handed_on;
        }
        Ok(())
    }

    fn trial(&mut self, begun_by: u64) -> Result<Option<&mut Trial>, Stale> {
        Ok(self.rings()?.trials.iter_mut().rfind(|trial| trial.begun_by == begun_by))
    }

    fn member(&mut self, record: &RecordState) -> Result<Option<&mut Member>, Stale> {
        let Some(number) = record.last_noted.checked_sub(1) else { return Ok(None) };
        let Rings { members, dropped, .. } = self.rings()?;
        Ok(number.checked_sub(*dropped).and_then(|place| members.get_mut(place as usize)))
    }

    pub fn table(&mut self) -> &mut dyn Table {
        self.0.table()
    }

    pub fn same_as(&self, other: &Self) -> Result<bool, Stale> {
        self.0.same_as(&other.0)
    }
}

impl Projection {
    /// Returns the latest attempts that had the whole of their records' work to do, oldest first.
    ///
    /// Each comes with its records, in the order of its `handoff`.
    pub fn trials(&self) -> Result<Vec<(&Trial, Vec<Member>)>, Stale> {
        let Some(Rings { trials, members, dropped, .. }) = self.experience.get()? else {
            return Ok(Vec::new());
        };
        let whole = trials.iter().filter(|trial| !trial.is_partial);
        Ok(whole
            .map(|trial| {
                let first = (trial.first - dropped) as usize;
                (trial, members.range(first..first + trial.size).copied().collect())
            })
            .collect())
    }

    /// Returns a test for the records that [`Self::trials`] may name with no group.
    pub fn ungrouped_trials(&self) -> Result<impl Fn(&RecordState) -> bool, Stale> {
        let dropped = self.experience.get()?.map_or(0, |rings| rings.dropped);
        Ok(move |record: &RecordState| record.last_noted > dropped && record.group == GroupKey::default())
    }

    /// Notes that the `handoff` with the number `begun_by` began an attempt on `batch`.
    pub(crate) fn note_handoff(
        &mut self,
        begun_by: u64,
        batch: &[RecordId],
        is_resumed: bool,
    ) -> Result<(), Stale> {
        if batch.len() > MAX_MEMBERS {
            return batch.iter().try_for_each(|id| self.records.get_mut(*id).map(|it| it.last_noted = 0));
        }
        let Rings { trials, members, dropped } = self.experience.rings()?;
        while (trials.len() == MAX_TRIALS || members.len() + batch.len() > MAX_MEMBERS)
            && let Some(oldest) = trials.pop_front()
        {
            members.drain(..oldest.size);
            *dropped += oldest.size as u64;
        }
        let first = *dropped + members.len() as u64;
        let (mut size, mut is_partial) = (0, is_resumed);
        for id in batch {
            let record = self.records.get_mut(*id)?;
            // A `handoff` may name a record twice.
            if record.last_noted <= first {
                let earlier =
                    record.last_noted.checked_sub(*dropped + 1).map(|place| members[place as usize]);
                let was_worked = |it: Member| it.is_repeat || it.is_blamed || it.fate != Fate::Nothing;
                let is_repeat = earlier.filter(|it| it.fate != Fate::Retried).is_some_and(was_worked)
                    || record.task().tries.shared.is_some();
                size += 1;
                record.last_noted = first + size as u64;
                is_partial |= record.awaits_receipt;
                members.push_back(Member {
                    record: *id,
                    group: record.group,
                    fate: Fate::Nothing,
                    is_blamed: false,
                    is_repeat,
                });
            }
        }
        let (work, wait) = Default::default();
        trials.push_back(Trial {
            begun_by,
            first,
            size,
            is_partial,
            is_fair: false,
            outcome: None,
            work,
            wait,
        });
        Ok(())
    }
}
