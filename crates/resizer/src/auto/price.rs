//! Prices each batch that could be cut from the coming records, failures included, to find the best first one.

use unstall_projector::GroupKey;

use super::costs::{Costs, overhead_alone};
use super::lessons::{Lesson, keeps_work};
use super::limits::{Limit, limits};
use super::risks::Risks;
use crate::survey::Free;

/// How many batches are priced at most, whatever the ceiling.
const MAX_OUTLOOKS: usize = 1000;
/// A larger first batch is preferred unless it loses this share of its cost: the queue may yet grow.
const TIE: f64 = 0.01;

/// What an attempt on a batch can be expected to bring.
struct Outlook {
    /// Its records' costs, summed, and the effective seconds that it takes to finish them.
    load: f64,
    price: f64,
    /// The chances that it runs out, fails for its size, and is sunk by a bad record.
    risks: [f64; 3],
}

/// The worker and the coming records, as the latest attempts show them.
pub(super) struct Model<'a> {
    costs: Costs,
    limits: Vec<Limit>,
    risks: &'a Risks,
    strain: Vec<f64>,
    /// Each coming record, with its term in `costs`.
    coming: Vec<(&'a Free<'a>, usize)>,
    /// Whether finished records are kept when an attempt fails, and when it runs out.
    keeps: [bool; 2],
}

impl<'a> Model<'a> {
    /// Fits `lessons`, of which there is at least one, for batches of up to `max` of the `coming` records.
    pub fn fit(lessons: &[Lesson], risks: &'a Risks, coming: &[&'a Free<'a>], max: usize) -> Self {
        let keeps = [false, true].map(|ran_out| keeps_work(lessons, ran_out));
        let mut costs =
            Costs::around(lessons.iter().find(|it| it.ran_out || it.is_success()).unwrap_or(&lessons[0]));
        // An attempt that a bad record ran out says nothing of costs.
        for lesson in lessons.iter().filter(|it| !it.ran_out || risks.clean(it) > 0.4) {
            costs.learn(lesson, keeps[1]);
        }
        let strain = risks.strain(lessons, max.min(coming.len()), keeps[0]);
        let coming =
            coming.iter().map(|it| (*it, costs.term(GroupKey::of(it.entry.group.as_deref())))).collect();
        Self { costs, limits: limits(lessons), risks, strain, coming, keeps }
    }

    /// Returns the outlook of each batch that begins with the coming record at `start`, smallest first.
    fn outlooks(&self, start: usize) -> impl Iterator<Item = Outlook> {
        let (mut sum, mut load, mut load_in_time, mut bad) = (overhead_alone(), 0.0, 0.0, 0.0);
        let Risks { true_blame, hangs, .. } = self.risks;
        self.coming[start..].iter().zip(&self.strain).zip(1..).map(move |(((free, term), strain), size)| {
            sum[*term] += 1.0;
            let (out, seconds) = self.costs.time(&sum).within(&self.limits);
            load += self.costs.means[*term];
            load_in_time += self.costs.means[*term] * (1.0 - out);
            bad += if self.keeps[0] { 0.0 } else { self.risks.of(free.id) };
            let finished = (1.0 - strain) * if self.keeps[1] { load_in_time / load } else { 1.0 - out };
            // A bad record sinks its batch once and, unless it is named, has to be searched for by halving.
            let sunk = seconds + hangs * self.limits.last().map_or(0.0, |it| (it.work - seconds).max(0.0));
            let search = (1.0 - true_blame) * f64::from(size).log2().min(1.0 / true_blame) / 2.0;
            // A record that fails even alone is set aside, and not tried for ever.
            let tries = 1.0 / finished.max(if size == 1 { 0.5 } else { 1e-6 });
            Outlook { load, price: tries * seconds + bad * sunk * (1.0 + search), risks: [out, *strain, bad] }
        })
    }

    /// Returns the size, up to `most`, of the first batch after which the coming records are finished soonest.
    pub fn best_size(&self, most: usize, sees_the_end: bool) -> usize {
        // From the horizon on, records are taken to cost what they do in the best first batch.
        let rate = self.outlooks(0).take(most).map(|it| it.price / it.load).fold(f64::MAX, f64::min);
        let (count, max) = (self.coming.len(), self.strain.len());
        let horizon = (if sees_the_end { count } else { count - max }).min(MAX_OUTLOOKS / max);
        let mut rest = vec![0.0; count + 1];
        for start in (1..count).rev() {
            let totals = self.outlooks(start).zip(&rest[start + 1..]).map(|(it, rest)| it.price + rest);
            let beyond = rest[start + 1] + rate * self.costs.means[self.coming[start].1];
            rest[start] = if start < horizon { totals.fold(f64::MAX, f64::min) } else { beyond };
        }
        let totals =
            self.outlooks(0).zip(1..=most).map(|(it, size)| (it.price - TIE * it.load + rest[size], size));
        totals.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |best| best.1)
    }

    /// Names the risk that grows most in a batch half as large again.
    pub fn why(&self, size: usize) -> String {
        let risks: Vec<_> = self.outlooks(0).take(size * 3 / 2 + 1).map(|outlook| outlook.risks).collect();
        let [out, strain, bad] = [0, 1, 2].map(|risk| risks[risks.len() - 1][risk] - risks[size - 1][risk]);
        match self.limits.iter().max_by(|a, b| a.chance.total_cmp(&b.chance)) {
            Some(Limit { work, .. }) if out >= strain.max(bad) => {
                let (first, term) = self.coming[0];
                let who =
                    first.entry.group.as_ref().map_or("they cost".into(), |group| format!("{group} costs"));
                format!(
                    "{who} about {:.0} s each, and attempts run out at {work:.0} s",
                    self.costs.means[term]
                )
            }
            _ if strain > bad => "larger batches fail more often".into(),
            _ => "a larger batch is likelier to hold a record that fails it".into(),
        }
    }
}
