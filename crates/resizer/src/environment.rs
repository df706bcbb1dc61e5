//! Tells a broken environment from bad records, without running any record out of its order.

use hashbrown::HashSet;
use serde::Deserialize;
use unstall_events::{Ending, Halt, Json, Record};
use unstall_projector::{Headline, Night, Projection, RecordId, Stale};

use crate::survey::Survey;

/// So many records failing in one way point to the environment, and as many more failing at all confirm it.
const SUSPICIOUS_RECORDS: usize = 3;
/// So many attempts in a row that leave a failing check as it was show that no record's work will mend it.
const SAME_FAILURES: u32 = 3;
/// A check whose failure keeps changing gets this many attempts with no new claim.
const MOST_MENDING: u32 = 10;

/// What the failures since the last progress say.
pub(crate) enum Environment {
    Sound,
    /// The next record that is not one of these goes alone, to settle the doubt.
    InDoubt(Vec<RecordId>),
    Broken(Halt),
}

/// Returns the halt for a failure that no record is behind.
pub(crate) fn broken(what: &str, diagnosis: Option<&Json>) -> Halt {
    let Headline { error, output, .. } = diagnosis.map(Headline::of).unwrap_or_default();
    let error = match error {
        Some(error) if what.is_empty() => error,
        Some(error) => format!("{what}: {error}"),
        None if what.is_empty() => "an attempt ended with an environment error".into(),
        None => what.into(),
    };
    Halt { error: Some(error), output, ..Ending::BrokenEnvironment.into() }
}

fn first_failed_test(diagnosis: &Json) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Failed {
        failure_ids: Vec<String>,
    }
    diagnosis.parse::<Failed>().ok()?.failure_ids.into_iter().next()
}

pub(crate) fn judge(
    projection: &Projection,
    night: &Night,
    survey: &Survey<'_>,
) -> Result<Environment, Stale> {
    if let Some(diagnosis) = &night.broken {
        return Ok(Environment::Broken(broken("", diagnosis.as_ref())));
    }
    let checks = &night.checks;
    if checks.failure.is_some() && (checks.same_failures >= SAME_FAILURES || checks.mending >= MOST_MENDING) {
        let test = checks.failure.as_ref().and_then(first_failed_test);
        let test = test.map(|it| format!(", in {it}")).unwrap_or_default();
        let what = match checks.have_passed {
            true => format!(
                "the check passed earlier, so a service may be down, or ignored files may be stale that `--build` \
                 could make anew. It now fails whatever the worker does{test}"
            ),
            false => format!("the check fails whatever the worker does{test}"),
        };
        return Ok(Environment::Broken(broken(&what, checks.failure.as_ref())));
    }
    let alone = projection.failures_of(night).map_or(&[][..], |failures| &failures.alone);
    let alike =
        |end: usize| alone[..=end].iter().filter(move |(_, other)| *other == alone[end].1).map(|it| it.0);
    let Some(end) = (0..alone.len()).find(|end| alike(*end).count() == SUSPICIOUS_RECORDS) else {
        return Ok(Environment::Sound);
    };
    let suspects: Vec<_> = alike(end).collect();
    let mut tested: Vec<_> = alone[end..].iter().map(|it| it.0).filter(|id| !suspects.contains(id)).collect();
    tested.sort_unstable();
    tested.dedup();
    let failed: Vec<_> = alone.iter().map(|it| it.0).collect();
    let mut can_test = survey.held > 0;
    for free in &survey.free {
        can_test |= would_settle_doubt(projection, night, &failed, free.id)?;
    }
    if can_test && tested.len() < SUSPICIOUS_RECORDS {
        return Ok(Environment::InDoubt(failed));
    }
    // Three that are all that is left of a queue that was otherwise finished are taken to be bad.
    if tested.is_empty() && survey.finished > 0 {
        return Ok(Environment::Sound);
    }
    let mut names = Vec::new();
    for id in &suspects {
        let record = projection.record(*id)?;
        names.push(format!("`{}`", record.task().title.as_deref().unwrap_or(&record.name)));
    }
    let (tries, last) =
        (&projection.record(suspects[0])?.task().tries, projection.last_failure([suspects[0]])?);
    let diagnosis = if tries.is_judged { tries.failure.as_ref().or(last) } else { last };
    Ok(Environment::Broken(broken(&format!("{} each failed in the same way", names.join(", ")), diagnosis)))
}

/// Says whether a record's failure would be news about the environment.
pub(crate) fn would_settle_doubt(
    projection: &Projection,
    night: &Night,
    failed: &[RecordId],
    id: Option<RecordId>,
) -> Result<bool, Stale> {
    let Some(id) = id else { return Ok(true) };
    let record = projection.record(id)?;
    let was_untried = record.is_untried() || night.failures.tried.contains(&(id, true));
    Ok(was_untried && !failed.contains(&id))
}

/// Returns the unfinished records that have been tried since the last progress.
pub(crate) fn charged(
    projection: &Projection,
    night: &Night,
    survey: &Survey<'_>,
) -> Result<Vec<Record>, Stale> {
    let free = survey.free.iter().map(|free| &free.entry.id);
    let (open, mut charged) = (HashSet::<_>::from_iter(free.chain(&survey.stuck)), Vec::new());
    for (id, _) in projection.failures_of(night).map_or(&[][..], |failures| &failures.tried) {
        let record = projection.record(*id)?;
        if open.contains(&record.name) {
            charged.push(record.name.clone());
        }
    }
    Ok(charged)
}
