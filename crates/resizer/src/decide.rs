//! The decision. `decide`, `plan`, `resume` and `replay` all come here.

use unstall_events::{Record, distinct};
use unstall_projector::{Projection, RecordId, Stale};

use crate::reason::Grounds;
use crate::{Action, CandidateId, Decision, Policy, Standing, is_stalled, standing};

/// One of the candidate's records.
struct Member<'a> {
    name: &'a Record,
    id: Option<RecordId>,
    standing: Standing,
    is_selected: bool,
}

/// Returns the decision for `candidate`.
pub fn decide(projection: &Projection, candidate: &[Record], policy: &Policy) -> Result<Decision, Stale> {
    let candidate = distinct(candidate);
    let mut members: Vec<Member<'_>> = Vec::with_capacity(candidate.len());
    for name in candidate.iter() {
        let id = projection.find_after(members.last().and_then(|member| member.id), name)?;
        let standing = id.map_or(Ok(Standing::Ordinary), |id| standing(projection, id, policy))?;
        members.push(Member { name, id, standing, is_selected: false });
    }

    // The batch is a list of places in `members`.
    let places_of =
        |standing| members.iter().zip(0..).filter(move |(m, _)| m.standing == standing).map(|(_, i)| i);
    let mut batch: Vec<usize> = Vec::with_capacity(members.len());
    batch.extend(places_of(Standing::Ready));
    let ready = batch.len();
    batch.extend(places_of(Standing::Ordinary));
    let stuck = members.len() - batch.len();

    let state_of = |batch: &[usize]| projection.candidate(batch.iter().map(|place| members[*place].id));
    let whole = projection.candidate(members.iter().map(|member| member.id))?;
    let without_stuck = (stuck > 0).then(|| state_of(&batch)).transpose()?;
    let uncut = without_stuck.as_ref().unwrap_or(&whole);
    let was_stalled = is_stalled(uncut, policy)?;

    let mut is_still_stalled = was_stalled;
    while is_still_stalled && policy.cut(batch.len()).max(ready) < batch.len() {
        batch.truncate(policy.cut(batch.len()).max(ready));
        is_still_stalled = is_stalled(&state_of(&batch)?, policy)?;
    }

    let action = if batch.is_empty() {
        Action::Hold
    } else if was_stalled && ready > 0 {
        Action::Protect
    } else if batch.len() + stuck < members.len() {
        Action::Shrink
    } else if stuck > 0 {
        Action::Isolate
    } else {
        Action::Normal
    };
    let grounds =
        Grounds { action, size: members.len(), limit: batch.len(), ready, stuck, was_stalled, uncut, policy };
    let reason = grounds.sentence();

    for place in &batch {
        members[*place].is_selected = true;
    }
    let names = |wanted: fn(&Member<'_>) -> bool| -> Vec<Record> {
        members.iter().filter(|member| wanted(member)).map(|member| member.name.clone()).collect()
    };
    let selected = names(|member| member.is_selected);
    let candidate_id = CandidateId::of(&candidate);
    Ok(Decision {
        action,
        limit: selected.len(),
        normal_limit: members.len(),
        candidate_id,
        batch_id: if selected.len() == members.len() { candidate_id } else { CandidateId::of(&selected) },
        selected,
        deferred: names(|member| !member.is_selected),
        ready: names(|member| member.standing == Standing::Ready),
        stuck: names(|member| matches!(member.standing, Standing::Stuck(_))),
        effective_no_progress: whole.fruitless_work(),
        provider_wait: whole.provider_wait(),
        last_failure: projection.last_failure(batch.iter().filter_map(|place| members[*place].id))?.cloned(),
        policy: *policy,
        reason,
    })
}
