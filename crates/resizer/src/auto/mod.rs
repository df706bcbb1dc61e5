//! `--batch auto`: proposes the candidate that should finish most records per effective second.
//!
//! Ready records go first, then each suspect where it can do no harm, then the head of the queue. How much of
//! the head is decided by a model that is fitted afresh to the latest attempts: see `docs/planner.md`.

mod costs;
mod lessons;
mod limits;
mod price;
mod risks;

use hashbrown::HashMap;
use unstall_events::count;
use unstall_projector::{Member, Stale};

use self::lessons::{History, Lesson};
use self::price::Model;
use self::risks::Risks;
use crate::Rules;
use crate::situation::{Proposal, Situation};
use crate::survey::Free;

/// How many full batches the planner looks ahead.
const BATCHES_AHEAD: usize = 3;
/// A record that is this likely to be bad goes alone.
const SUSPECT: f64 = 0.5;
/// Each fruitless attempt beyond this many halves the batches that a record may be in.
const FREE_TRIES: u8 = 2;

/// Proposes between one and `max` of the free records.
pub(crate) fn propose(situation: &Situation<'_>, max: usize, rules: &Rules) -> Result<Proposal, Stale> {
    let Situation { projection, survey, .. } = situation;
    let ready: Vec<_> = survey.free.iter().take(max).take_while(|free| free.is_ready).collect();
    if !ready.is_empty() {
        return Ok(proposal(&ready, "written work goes to its build first"));
    }
    let history = History::of(projection, &survey.groups, rules.run.as_ref().is_some_and(|it| it.has_ticks))?;
    let (lessons, risks) = (&history.lessons, Risks::fit(&history));
    // A last candidate that is still due leads, so that a reshuffled queue hides no failure.
    let due = situation.candidate_to_repeat()?.unwrap_or_default();
    let due: HashMap<_, usize> = due.iter().copied().map(Some).zip(0..).collect();
    let leading = survey.free.iter().filter(|it| due.contains_key(&it.id)).take(due.len());
    let others = survey.free.iter().filter(|it| !due.contains_key(&it.id));
    let mut head: Vec<_> = leading.chain(others).take(max.saturating_mul(BATCHES_AHEAD)).collect();
    head.sort_by_key(|free| due.get(&free.id).unwrap_or(&usize::MAX));

    let (mut coming, mut rider, mut most) = (Vec::new(), None, max);
    // The worker has been seen to finish records after one that failed.
    let goes_on = lessons.iter().any(|it| it.parts[it.done..].iter().any(Member::is_done));
    for free in head.iter().copied() {
        let state = free.id.map(|id| projection.record(id)).transpose()?;
        // Where changes are judged one by one, a record sinks no other, and becomes stuck in any batch.
        let state = state.filter(|it| !it.task().tries.is_judged);
        let (tries, blames) = state.map_or((0, 0), |it| (it.times_tried, it.times_blamed));
        let is_suspect = blames > 0 || tries > 0 && risks.of(free.id) > SUSPECT;
        let is_it = |part: &Member| Some(part.record) == free.id;
        let sank = |it: &Lesson| it.done == 0 && it.parts.len() > 1 && it.parts.iter().any(is_it);
        let spare = tries.saturating_sub(FREE_TRIES);
        if !is_suspect {
            // Whatever the model believes, a record that keeps failing ends up alone, where it can become stuck.
            most = most.min(max.checked_shr(spare.into()).unwrap_or(0).max(coming.len()).max(1));
            coming.push(free);
        } else if !history.keeps[0] || u16::from(spare) > blames || lessons.iter().any(sank) {
            let why = if blames > 0 { "an error named it" } else { "it is a likely cause of a failure" };
            return Ok(proposal(&[free], &format!("{} goes alone, since {why}", free.entry.id)));
        } else if goes_on {
            coming.push(free);
        } else {
            rider = rider.or(Some(free));
        }
    }
    // It is in the batch whatever the size, so it is priced first.
    coming.splice(..0, rider);
    let most = most.min(coming.len());
    let model = lessons.iter().any(|it| !it.is_success).then(|| Model::fit(&history, &risks, &coming, max));
    let size = model.as_ref().map_or(most, |it| it.best_size(most, head.len() == survey.free.len()));
    let why = match (rider, model) {
        (Some(rider), _) => format!("{} goes last, since it may fail again", rider.entry.id),
        (_, Some(model)) if size < most => model.why(size),
        _ if size < max.min(coming.len()) => "some of them keep failing, so the batch is halved".into(),
        _ => "nothing so far calls for a smaller batch".into(),
    };
    coming[..size].rotate_left(rider.is_some().into());
    Ok(proposal(&coming[..size], &why))
}

fn proposal(batch: &[&Free<'_>], why: &str) -> Proposal {
    let records = batch.iter().map(|free| free.entry.id.clone()).collect();
    Proposal { records, reason: Some(format!("{}: {why}", count(batch.len(), "record"))) }
}
