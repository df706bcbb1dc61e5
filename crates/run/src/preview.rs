//! What a run would do first.

use unstall_events::{Event, Judged, Kind, Land, Outcome, Record, Start, Time};
use unstall_process::Interrupt;
use unstall_projector::OpenWork;
use unstall_resizer::{Plan, Step, next};
use unstall_store::Store;

use crate::backlog::Backlog;
use crate::error::Result;
use crate::options::{Options, QueueSource};
use crate::orders::renewed;
use crate::prompt::{Briefing, Restored};
use crate::protect::Protected;
use crate::setup::{home, shell};

/// What a run would do first.
#[derive(Debug)]
pub struct Preview {
    /// Claims that an earlier run left open. They are judged first, and the rest supposes that they land.
    pub claims: Vec<Record>,
    /// The first batch, or why there is none.
    pub plan: Plan,
    /// The worker's program and arguments.
    pub command: Vec<String>,
    /// `None` if there is no work.
    pub prompt: Option<String>,
}

/// Returns the first batch and its prompt. It appends nothing, and runs nothing but a queue command.
pub fn preview(store: &Store, source: QueueSource, options: &Options) -> Result<Preview> {
    let backlog = Backlog::open(
        store,
        source,
        &shell(store, options, "preview".into(), Interrupt::never()),
        &home(store, options),
    )?;
    options.validate(&backlog.queue, backlog.has_ticks())?;
    let mut rules = options.rules(&backlog.name, backlog.has_ticks());
    rules.run.iter_mut().for_each(|run| run.has_checks = false);
    let by_run = |kind: Kind| Event::now(kind).by(options.worker.clone());
    let preview = store.projector().rehearse(|draft| {
        let is_new_night = backlog.is_new_night(draft.projection(), &rules)?;
        draft.push(by_run(Kind::stop(Outcome::Interrupted)))?;
        draft.push(by_run(
            Start { queue: backlog.name.clone(), jobs: options.jobs, is_new_night, ..Start::default() }
                .into(),
        ))?;
        for event in renewed(draft.projection(), &backlog)? {
            draft.push(event)?;
        }
        let mut claims = Vec::new();
        loop {
            let turn =
                Store::turn(draft, |projection| next(projection, &backlog.entries(), &rules, Time::now()))?;
            let (projection, mut command, mut prompt) =
                (draft.projection(), options.workers[0].line(None, None), None);
            if let Step::Verify(_) = turn.step {
                let job = projection.job_of(&options.worker)?;
                let records: Vec<_> = job.iter().flat_map(|job| job.open.claims().cloned()).collect();
                claims.extend(records.iter().cloned());
                draft.push(by_run(Land { records, ..Land::default() }.into()))?;
                draft.push(by_run(Judged::default().into()))?;
                continue;
            }
            if let Step::Work(work) = &turn.step {
                let resume = work.resume.as_ref().and_then(|usage| usage.conversation.as_deref());
                command = options.workers[usize::from(work.fallback)].line(resume, work.allowance.cost_usd);
                let file = backlog.queue.path().filter(|_| backlog.has_boxes());
                prompt = Some(Briefing::of(projection, options, work, &OpenWork::default())?.prompt(
                    options,
                    &Protected::of(options),
                    &backlog,
                    work,
                    file,
                    &Restored { is_in_tree: work.restore.is_some(), conflicts: None },
                ));
            }
            return Ok(Preview { claims, plan: turn.plan(projection, &rules)?, command, prompt });
        }
    });
    Ok(preview.map_err(unstall_store::Error::from)?)
}
