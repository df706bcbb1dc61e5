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
            let diff = projection.record_named(&record)?.and_then(|it| it.task().tries.landed.as_ref());
            landed.extend(diff.and_then(|diff| change_of(diff).ok()).map(|change| (record, change)));
        }
        Ok(landed)
    })?;
    let (repo, now, mut records) = (&sites.checkout.repo, &sites.users.after, Vec::new());
    for (record, change) in landed {
        records.extend((repo.has(&change) && repo.lacks(now, &change)?).then_some(record));
    }
    Ok((!records.is_empty()).then_some(Kind::Retry { records }))
}
