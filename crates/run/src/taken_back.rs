//! Notices that a person has answered a claim that waited for them by taking its change out of the tree.

use unstall_events::{AsideCause, Kind, Time};
use unstall_resizer::Survey;

use crate::context::Context;
use crate::error::Result;
use crate::site::change_of;

/// Returns the event that starts those tasks afresh, since there is nothing left to confirm.
pub fn retry(context: &Context<'_>) -> Result<Option<Kind>> {
    let Some(sites) = &context.sites else { return Ok(None) };
    let backlog = context.backlog();
    let landed = context.ask(|projection| {
        let entries = backlog.entries();
        let Survey { aside, unconfirmed, .. } =
            Survey::of(projection, &entries, &context.rules, Time::now())?;
        let to_confirm = aside.into_iter().filter(|(_, cause)| *cause == AsideCause::ToConfirm);
        let mut landed = Vec::new();
        for record in to_confirm.map(|(record, _)| record).chain(unconfirmed) {
            let Some(task) = projection.record_named(&record)?.map(|it| it.task()) else { continue };
            // Its worker may have taken back the first change with the latest.
            let changes = task.tries.landed.iter().flat_map(|first| [first].into_iter().chain(&task.landed));
            landed.push((record, Vec::from_iter(changes.filter_map(|diff| change_of(diff).ok()))));
        }
        Ok(landed)
    })?;
    let (repo, now, mut records) = (&sites.checkout.repo, &sites.users.after, Vec::new());
    for (record, changes) in landed {
        let mut is_gone = !changes.is_empty();
        for change in &changes {
            is_gone = is_gone && repo.has(change) && repo.lacks(now, change)?;
        }
        records.extend(is_gone.then_some(record));
    }
    Ok((!records.is_empty()).then_some(Kind::Retry { records }))
}
