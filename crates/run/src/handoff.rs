//! Begins an attempt in the log.

use unstall_events::{Details, Event, HandoffDetails, Kind, Time, Usage};
use unstall_projector::{Draft, Landing, ProjectorError};
use unstall_resizer::Work;

use crate::attempt::Attempt;
use crate::backlog::Backlog;
use crate::context::Context;
use crate::error::Result;
use crate::folder::KEPT_FOR;
use crate::link::Link;
use crate::prompt::Briefing;
use crate::recover::digest;
use crate::site::change_of;

/// More digests than this would not fit in an event.
const MAX_TICKS_LISTED: usize = 500_000;

/// Adds the events that begin an attempt to `draft` and to `logged`, and gathers all that the attempt needs.
///
/// A run's first attempt lists the ticks that no attempt made.
pub fn hand_off(
    context: &Context<'_>,
    draft: &mut Draft<'_>,
    backlog: &Backlog,
    (job, link): (usize, Link),
    is_first: bool,
    work: &Work,
    logged: &mut Vec<Event>,
) -> Result<Attempt, ProjectorError> {
    let (projection, batch) = (draft.projection(), &work.decision.selected);
    let (link, output) = (Link { is_in_attempt: true, ..link }, context.folder.output_file());
    let mut ticked_before = (is_first && backlog.has_boxes()).then(Vec::new);
    if let Some(digests) = &mut ticked_before {
        for entry in backlog.queue.entries().iter().filter(|entry| entry.ticked) {
            digests.extend(
                projection
                    .record_named(&entry.id)?
                    .is_none_or(|it| !it.is_finished)
                    .then(|| digest(&entry.id)),
            );
        }
    }
    let agent = context.options.workers[usize::from(work.fallback)].agent.map(|agent| agent.name().into());
    let details = HandoffDetails {
        purpose: work.purpose,
        fallback: work.fallback,
        host: Some(context.folder.host.clone()),
        output: Some(output.to_string_lossy().into()),
        allowance_usd: work.allowance.cost_usd,
        room: work.room,
        ticked_before: ticked_before.filter(|digests| digests.len() <= MAX_TICKS_LISTED),
        usage: Usage { agent, resumed: work.resume.is_some(), ..Usage::default() },
    };
    let night = projection.night_of(&context.options.worker)?;
    // A parked change can undo what landed beside it, though that was before a restart.
    let is_at_risk = |landing: &Landing| work.restore.is_some() && Time::now().since(landing.at) < KEPT_FOR;
    let tonight = night.iter().flat_map(|night| {
        night.landings.iter().filter(|it| it.landed_by > night.started_by || is_at_risk(it))
    });
    let job_state = projection.job_of(&link.worker)?;
    let open = job_state.map(|it| it.open.clone()).unwrap_or_default();
    let attempt = Attempt {
        job,
        work: work.clone(),
        briefing: Briefing::of(projection, context.options, work, &open)?,
        open,
        landed: tonight.filter_map(|landing| change_of(landing.diff.as_ref()?).ok()).collect(),
        prices: night.map(|night| night.prices.clone()).unwrap_or_default(),
        output,
        link,
    };
    let handoff = attempt.link.event(Kind::handoff(batch.clone())).with(Details::Handoff(details));
    for mut event in [attempt.link.event(backlog.describe(batch, false)), handoff] {
        event.mask(&context.options.secrets);
        logged.push(event.clone());
        draft.push(event)?;
    }
    Ok(attempt)
}
