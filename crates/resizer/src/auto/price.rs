//! Prices each batch that could be cut from the coming records, failures included, to find the best first one.

use unstall_projector::GroupKey;

use super::costs::{Costs, Sum};
use super::lessons::{History, Lesson};
use super::limits::{Limit, limits};
use super::risks::Risks;
use crate::survey::Free;

/// How many batches are priced at most, whatever the ceiling.
const MAX_OUTLOOKS: usize = 1000;
/// The share of an attempt that is at first taken for overhead: of any, and of a run's conversation.
const OVERHEAD: (f64, f64) = (0.2, 0.1);

/// The worker and the coming records, as the latest attempts show them.
pub(super) struct Model<'a> {
    costs: Costs,
    limits: Vec<Limit>,
    risks: &'a Risks,
    strain: Vec<f64>,
    /// Each coming record, with its term in `costs` and how many records of that term it counts as.
    coming: Vec<(&'a Free<'a>, usize, f64)>,
    history: &'a History,
}

impl<'a> Model<'a> {
    /// Fits `history`, for batches of up to `max` of the `coming` records.
    pub fn fit(history: &'a History, risks: &'a Risks, coming: &[&'a Free<'a>], max: usize) -> Self {
        let History { lessons, lands, is_timed, keeps } = history;
        let strain = risks.strain(lessons, max.min(coming.len()), keeps[0]);
        // A run's retry goes on from earlier work, so it says nothing of costs or limits.
        let is_first_try = |it: &&Lesson| !lands || it.parts.iter().any(|part| !part.is_repeat);
        let first_tries: Vec<_> = lessons.iter().filter(is_first_try).collect();
        let mut limits = limits(&first_tries);
        let timed = Costs::fit(&first_tries, if *lands { OVERHEAD.1 } else { OVERHEAD.0 }, history);
        let mut costs = timed.filter(|_| *is_timed).unwrap_or_else(|| {
            // Each record counts as 1. The fewer of them fill a conversation, the less its start is beside them.
            let overhead = limits.iter().map(|it| OVERHEAD.1 * it.work).fold(0.8, f64::min);
            limits.iter_mut().for_each(|limit| limit.work += overhead);
            Costs::new(overhead, 1.0, GroupKey::default())
        });
        let group = |free: &Free<'_>| GroupKey::of(free.entry.group.as_deref().filter(|_| *is_timed));
        // A batch that ran out with nothing to show probably holds records that are dear for their groups.
        let lost = first_tries.iter().rfind(|it| it.ran_out && it.done == 0 && !lands && !keeps[1]);
        let (dear, excess) = lost.map_or((&[][..], 1.0), |it| (&it.parts, costs.excess(it)));
        let counts = |id| if dear.iter().any(|it| Some(it.record) == id) { excess } else { 1.0 };
        let coming = coming.iter().map(|it| (*it, costs.term(group(it)), counts(it.id))).collect();
        Self { costs, limits, risks, strain, coming, history }
    }

    /// Returns the outlook of each batch that begins with the coming record at `start`, smallest first: its
    /// price, its records' costs, and the chances that it runs out, fails for its size, and holds a bad record.
    fn outlooks(&self, start: usize) -> impl Iterator<Item = (f64, f64, [f64; 3])> {
        let (mut sum, mut load, mut load_in_time, mut bad) = (Sum::default(), 0.0, 0.0, 0.0);
        let Self { coming, risks, history: History { lands, keeps, .. }, .. } = self;
        coming[start..].iter().zip(&self.strain).zip(1..).map(move |(((free, term, n), strain), size)| {
            (sum[0], sum[*term]) = (1.0, sum[*term] + n);
            let (out, seconds) = self.costs.time(&sum).within(&self.limits);
            load += self.costs.means[*term];
            load_in_time += self.costs.means[*term] * (1.0 - out);
            bad += if keeps[0] { 0.0 } else { risks.of(free.id) };
            let finished = (1.0 - strain) * if keeps[1] { load_in_time / load } else { 1.0 - out };
            // A bad record sinks its batch once and, unless it is named, has to be searched for by halving.
            let search = (1.0 - risks.true_blame) * f64::from(size).log2().min(1.0 / risks.true_blame) / 2.0;
            let retries = if *lands { strain * f64::from(size) * self.costs.means[0] } else { 0.0 };
            let price = seconds / finished.max(1e-6) + retries + bad * seconds * (1.0 + search);
            (price, load, [out, *strain, bad])
        })
    }

    /// Returns the size, up to `most`, of the first batch after which the coming records are finished soonest.
    pub fn best_size(&self, most: usize, sees_the_end: bool) -> usize {
        // From the horizon on, records are taken to cost what they do in the best first batch.
        let rate = self.outlooks(0).take(most).map(|(price, load, _)| price / load).fold(f64::MAX, f64::min);
        let (count, max) = (self.coming.len(), self.strain.len());
        let horizon = (if sees_the_end { count } else { count - max }).min(MAX_OUTLOOKS / max);
        let mut rest = vec![0.0; count + 1];
        for start in (1..count).rev() {
            let totals = self.outlooks(start).zip(&rest[start + 1..]).map(|((price, ..), rest)| price + rest);
            let beyond = rest[start + 1] + rate * self.costs.means[self.coming[start].1];
            rest[start] = if start < horizon { totals.fold(f64::MAX, f64::min) } else { beyond };
        }
        let totals = self.outlooks(0).zip(1..=most).map(|((price, ..), size)| (price + rest[size], size));
        totals.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |best| best.1)
    }

    /// Names the risk that grows most in a batch half as large again.
    pub fn why(&self, size: usize) -> String {
        let risks: Vec<_> = self.outlooks(0).take(size * 3 / 2 + 1).map(|(.., risks)| risks).collect();
        let [out, strain, bad] = [0, 1, 2].map(|risk| risks[risks.len() - 1][risk] - risks[size - 1][risk]);
        let ((first, term, _), means) = (self.coming[0], &self.costs.means);
        let who = first.entry.group.as_ref().map_or("they cost".into(), |group| format!("{group} costs"));
        let likeliest = self.limits.iter().max_by(|a, b| a.chance.total_cmp(&b.chance));
        match likeliest.filter(|_| out >= strain.max(bad)) {
            Some(Limit { work, .. }) if self.history.is_timed => {
                format!("{who} about {:.0} s each, and attempts run out at {work:.0} s", means[term])
            }
            Some(limit) => format!("attempts run out after about {:.1} records", limit.work - means[0]),
            _ if self.history.keeps[0] => "records late in a batch fail more often".into(),
            _ if strain > bad => "larger batches fail more often".into(),
            _ => "a larger batch is likelier to hold a record that fails it".into(),
        }
    }
}
