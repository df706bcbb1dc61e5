//! Compares two reports by effective seconds per finished record, and refuses to flatter.

use unstall_events::HiddenWaits;

use crate::words::{counted, tenths};
use crate::{Comparison, Report, SpeedVerdict};

/// A change of less than this share is no change.
const NOISE: f64 = 0.02;
/// Attempts that one timeout cut off differ in length by less than this share.
const TIMEOUT_SLACK: f64 = 0.05;

impl Report {
    /// Compares this report with `baseline`, and keeps the result in `comparison`.
    pub fn compare_with(&mut self, baseline: &Report) {
        let (verdict, speedup, reason) = match rates(baseline, self) {
            Err(obstacle) => {
                (SpeedVerdict::NotComparable, None, format!("The two cannot be compared: {obstacle}."))
            }
            Ok((before, now)) => {
                let (verdict, words) = match now / before {
                    ratio if ratio < 1.0 - NOISE => {
                        (SpeedVerdict::Faster, format!("{:.2} times as fast", 1.0 / ratio))
                    }
                    ratio if ratio > 1.0 + NOISE => {
                        (SpeedVerdict::Slower, format!("{ratio:.2} times as slow"))
                    }
                    _ => (SpeedVerdict::Same, "No change".into()),
                };
                let reason = format!(
                    "{words}: {} effective seconds per finished record, over {}, against {} over {}.",
                    tenths(now),
                    counted(self.finished_records, "record"),
                    tenths(before),
                    baseline.finished_records,
                );
                (verdict, Some((before / now * 1e3).round() / 1e3), reason)
            }
        };
        self.comparison = Some(Comparison {
            verdict,
            speedup,
            baseline_seconds_per_finished_record: baseline.effective_seconds_per_finished_record,
            current_seconds_per_finished_record: self.effective_seconds_per_finished_record,
            reason,
        });
    }
}

/// Returns the seconds per finished record of each, or why they say nothing about speed.
fn rates(baseline: &Report, current: &Report) -> Result<(f64, f64), String> {
    if baseline.window.last != current.window.last && baseline.attempts != current.attempts {
        return Err(format!(
            "the windows differ, at {} against the baseline's {}; give both the same --last",
            counted(current.attempts, "attempt"),
            baseline.attempts,
        ));
    }
    let rate = |report: &Report, name| match report.effective_seconds_per_finished_record {
        None => Err(format!("{name} finished no record")),
        Some(rate) if rate <= 0.0 => Err(format!("{name} logged no work")),
        Some(rate) => Ok(rate),
    };
    let (before, now) = (rate(baseline, "the baseline")?, rate(current, "this report")?);
    let hides_waits =
        |report: &Report| report.hidden_waits.iter().any(|hidden| hidden.which == HiddenWaits::All);
    if hides_waits(baseline) != hides_waits(current) {
        return Err("only one of them can tell provider waits from work".into());
    }
    match shorter_timeout(baseline, current) {
        Some(change) if now < before * (1.0 - NOISE) => {
            Err(format!("{change}, and a shorter timeout saves seconds without making anything faster"))
        }
        _ => Ok((before, now)),
    }
}

fn shorter_timeout(baseline: &Report, current: &Report) -> Option<String> {
    let (before, now) = (baseline.cutoffs, current.cutoffs);
    // A baseline that nothing cut off still shows how long its attempts were allowed to run.
    let budget_before = before.budget_seconds.or(Some(before.longest_attempt_seconds));
    let timeouts =
        [("work", budget_before, now.budget_seconds), ("silence", before.idle_seconds, now.idle_seconds)];
    timeouts.into_iter().find_map(|(what, before, now)| {
        let (before, now) = before.zip(now).filter(|(before, now)| *now < before * (1.0 - TIMEOUT_SLACK))?;
        Some(format!(
            "attempts were cut off after {} s of {what} where the baseline allowed {} s",
            tenths(now),
            tenths(before),
        ))
    })
}
