//! Cuts the coming records into the batches that finish them soonest, to find the best first one.

use super::model::{Model, Outlook};

/// How many full batches the planner looks ahead.
pub(super) const BATCHES_AHEAD: usize = 4;
/// How many batches are priced at most, whatever the ceiling.
const MAX_OUTLOOKS: usize = 1000;
/// A larger first batch is preferred unless it loses this share of its cost: the queue may yet grow.
const TIE: f64 = 0.015;

/// Returns the sizes of the `first` batches, best first. No later batch has over `max` records.
pub(super) fn sizes_by_merit(model: &Model, first: &[Outlook], max: usize) -> Vec<usize> {
    let sees_the_end = model.len() / BATCHES_AHEAD < max;
    let horizon = (if sees_the_end { model.len() } else { model.len() - max }).min(MAX_OUTLOOKS / max);
    // From the horizon on, records are taken to cost what they do in the best first batch.
    let rate = first.iter().map(|outlook| outlook.price / outlook.load).fold(f64::MAX, f64::min);
    let mut rest = vec![0.0; model.len() + 1];
    for start in (1..model.len()).rev() {
        rest[start] = if start >= horizon {
            rest[start + 1] + rate * model.cost_at(start)
        } else {
            let totals = model.outlooks(start).take(max).zip(&rest[start + 1..]);
            totals.map(|(outlook, rest)| outlook.price + rest).fold(f64::MAX, f64::min)
        };
    }
    let total = |size: &usize| first[size - 1].price - TIE * first[size - 1].load + rest[*size];
    let mut sizes: Vec<usize> = (1..=first.len()).collect();
    sizes.sort_by(|a, b| total(a).total_cmp(&total(b)));
    sizes
}
