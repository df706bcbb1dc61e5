//! `--batch auto`: proposes the candidate that should finish most records per effective second.

use hashbrown::HashMap;
use unstall_events::{Json, Record};
use unstall_projector::{PlannedGroups, Stale};

use crate::plan::{Proposal, Situation};
use crate::survey::Survey;

/// Returns the `meta` for a `replan` of `candidate`, if any of its records has a group.
pub(crate) fn groups_to_log(survey: &Survey<'_>, candidate: &[Record]) -> Option<Json> {
    let places: HashMap<&Record, usize> = candidate.iter().zip(0..).collect();
    let mut groups = vec![None; candidate.len()];
    let found = survey.free.iter().filter_map(|free| Some((*places.get(&free.entry.id)?, &free.entry.group)));
    for (place, group) in found.take(places.len()) {
        groups[place].clone_from(group);
    }
    groups
        .iter()
        .any(Option::is_some)
        .then(|| Json::of(&PlannedGroups { groups }).expect("names are valid JSON"))
}

/// Proposes between one and `max` of the free records.
pub(crate) fn propose(situation: &Situation<'_>, max: usize) -> Result<Proposal, Stale> {
    situation.propose_first(max)
}
