//! Learns why attempts fail: a bad record, which can never succeed, or a batch that is too long for the worker.

use hashbrown::HashMap;
use unstall_projector::{Member, RecordId};

use super::lessons::{History, Lesson};

/// Beliefs before any attempt, each with the number of cases that it counts as.
const BAD_SHARE: (f64, f64) = (0.01, 40.0);
const TRUE_BLAME: (f64, f64) = (0.75, 2.0);
const HANGS: (f64, f64) = (0.1, 1.0);
/// The chance that an attempt with no bad record fails or runs out, and that such a failure blames a record.
const LUCK: f64 = 0.06;
const FALSE_BLAME: f64 = 0.35;

pub(super) struct Risks {
    /// The chance that a bad record is blamed.
    pub true_blame: f64,
    /// The chance of being bad: for each record that has a part in a failure, and for any other.
    accused: HashMap<RecordId, f64>,
    bad_share: f64,
}

impl Risks {
    /// Shares each failure among its records by Bayes' rule.
    pub fn fit(History { lessons, keeps, .. }: &History) -> Self {
        let after = |(prior, weight), hits: f64, all: usize| (prior * weight + hits) / (weight + all as f64);
        // Only a record that fails by itself, and has not succeeded since, shows how bad records behave.
        let alone: Vec<_> =
            lessons.iter().filter(|it| it.parts.len() == 1 && it.parts[0].is_in_doubt()).collect();
        let share = |prior, hits: usize| after(prior, hits as f64, alone.len());
        let true_blame = share(TRUE_BLAME, alone.iter().filter(|it| it.parts[0].is_blamed).count()).min(0.9);
        let hangs = share(HANGS, alone.iter().filter(|it| it.ran_out).count());
        let done: usize = lessons.iter().map(|it| it.done).sum();
        // The share is first guessed from the failures alone, of which a bad record has about three.
        let bad_share = after(BAD_SHARE, alone.len() as f64 / 3.0, done + alone.len());
        let (mut risks, mut bad) = (Self { true_blame, accused: HashMap::new(), bad_share }, 0.0);
        // Later attempts are narrower, so they go first and explain the earlier ones away.
        for lesson in lessons.iter().rev() {
            let Lesson { parts, done, ran_out, .. } = lesson;
            let (size, blamed) = (parts.len() as f64, parts.iter().filter(|it| it.is_blamed).count());
            let stop = parts.iter().find(|it| !it.is_done() && !it.is_blamed).map(|it| it.record);
            // How much likelier this end is if the record is bad. Mere luck would have pointed to any of them.
            let evidence = |part: &Member| match blamed {
                _ if part.is_blamed => true_blame / (LUCK * FALSE_BLAME) * size / blamed as f64,
                _ if *ran_out && keeps[1] && Some(part.record) != stop => 1.0,
                _ if *ran_out && keeps[1] && *done == 0 => size / LUCK,
                _ if *ran_out => (if size == 1.0 { 1.0 } else { hangs + LUCK }) / LUCK,
                0 => (1.0 - true_blame) / (LUCK * (1.0 - FALSE_BLAME)) * size / (size - *done as f64),
                _ => 1.0,
            };
            let odds = |part: &Member| evidence(part) / (1.0 / risks.of(Some(part.record)) - 1.0);
            let in_doubt = parts.iter().filter(|it| it.is_in_doubt());
            let cases: Vec<_> = in_doubt.map(|it| (it.record, odds(it))).collect();
            let all: f64 = cases.iter().map(|case| case.1).sum();
            for (id, own) in cases {
                // It is the cause, or else another is and it is as likely to be bad as before.
                let chance = ((own + (all - own) * risks.of(Some(id))) / (1.0 + all)).min(0.999);
                bad += chance - risks.accused.insert(id, chance).unwrap_or(0.0);
            }
        }
        risks.bad_share = after(BAD_SHARE, bad, risks.accused.len() + done);
        risks
    }

    /// Returns the chance that a record is bad.
    pub fn of(&self, id: Option<RecordId>) -> f64 {
        id.and_then(|id| self.accused.get(&id)).copied().unwrap_or(self.bad_share)
    }

    /// Returns, for each size from 1 to `most`, the share of a batch that is lost to its size.
    ///
    /// The hazard goes with the square of the size or, if the worker `keeps` its work, of a record's place.
    pub fn strain(&self, lessons: &[Lesson], most: usize, keeps: bool) -> Vec<f64> {
        let largest = lessons.iter().map(|it| it.parts.len()).fold(12, usize::max);
        // By size or place, the weight of failures and of successes.
        let mut cases = vec![[0.0; 2]; largest];
        for Lesson { parts, ran_out, is_success, weight, .. } in lessons {
            let places = parts.iter().zip(&mut cases).filter(|(it, _)| keeps && !it.is_repeat);
            for (part, case) in places.filter(|(it, _)| it.is_done() || it.is_blamed) {
                case[usize::from(part.is_done())] += weight;
            }
            // A failure counts only as far as no bad record explains it.
            let clean = parts.iter().filter(|it| it.is_in_doubt()).map(|it| 1.0 - self.of(Some(it.record)));
            let weight = if keeps || *ran_out { 0.0 } else { weight * clean.product::<f64>() };
            cases[parts.len() - 1][usize::from(*is_success)] += weight;
        }
        // Each curve has a hazard at the largest size. Whole batches seldom fail often, but single records do.
        let (flat, sloppy) = if keeps { (20.0, 1.0_f64) } else { (9.0, 0.25) };
        let rising = (-5..4).map(|step| (2_f64.powi(step), sloppy.powi(step.max(0))));
        let (mut lost, mut total) = (vec![0.0; most], 0.0);
        for (scale, prior) in [(0.0, flat)].into_iter().chain(rising) {
            let safe = |size: u32| (-scale * (f64::from(size) / largest as f64).powi(2)).exp();
            let fit = |(luck, step): (f64, i32)| {
                let each = cases.iter().zip(1..).map(|(case, size)| (case, (1.0 - luck) * safe(size)));
                let each = each.map(|([bad, good], safe)| safe.powf(*good) * (1.0 - safe).powf(*bad));
                sloppy.powi(step) * each.product::<f64>()
            };
            let weight = prior * [LUCK, 0.15, 0.3, 0.5].into_iter().zip(0..).map(fit).sum::<f64>();
            total += weight;
            let mut sum = 0.0;
            for (lost, size) in lost.iter_mut().zip(1..) {
                sum += 1.0 - safe(size);
                *lost += weight * if keeps { sum / f64::from(size) } else { 1.0 - safe(size) };
            }
        }
        lost.iter().map(|lost| lost / total.max(f64::MIN_POSITIVE)).collect()
    }
}
