//! Learns what an attempt costs: an overhead, plus a cost for each record that depends on its group.
//!
//! An attempt's time is a sum of those, so a Kalman filter fits them. Every prior is relative to the first
//! attempt, so nothing here depends on whether attempts take seconds or hours.

use unstall_projector::GroupKey;

use super::lessons::{History, Lesson};
use super::limits::LogNormal;

/// The overhead and 16 groups. Further groups share the last term.
const TERMS: usize = 17;
/// The scatter that is expected at first, and how many attempts that belief counts as.
const FIRST_SCATTER: (f64, f64) = (0.16, 3.0);
/// The odds that costs jump before an attempt, and the variance of a jump as a share of their square.
const JUMP: (f64, f64) = (0.02, 1.5);
/// How many beliefs about when they last jumped are followed.
const BELIEFS: usize = 4;

/// How often each term occurs in an attempt. The overhead is first.
pub(super) type Sum = [f64; TERMS];

#[derive(Clone, Default)]
pub(super) struct Costs {
    /// The seconds of each term: first the overhead, then a record of each of `groups`.
    pub means: Vec<f64>,
    groups: Vec<GroupKey>,
    covariance: [Sum; TERMS],
    /// The variance of a record's cost as a share of its square, and how many attempts that rests on.
    scatter: (f64, f64),
}

impl Costs {
    /// Returns costs that are in no doubt.
    pub fn new(overhead: f64, each: f64, group: GroupKey) -> Self {
        Self { means: vec![overhead, each], groups: vec![group], scatter: FIRST_SCATTER, ..Self::default() }
    }

    /// Returns the likeliest costs after `lessons`. At first, `share` of an attempt is taken for overhead.
    pub fn fit(lessons: &[&Lesson], share: f64, history: &History) -> Option<Self> {
        let first = lessons.iter().find(|it| it.ran_out || it.is_success).or(lessons.first())?;
        let records = if first.done > 0 { first.done } else { first.parts.len() } as f64;
        let (overhead, each) = (share * first.work, (1.0 - share) * first.work / records);
        let mut wide = Self::new(overhead, each, first.parts[0].group);
        (wide.covariance[0][0], wide.covariance[1][1]) = (overhead * overhead, 1.5 * each * each);
        // A surprise may be scatter or a jump. Both are followed until later attempts tell which.
        let mut beliefs = vec![(wide, 1.0)];
        for lesson in lessons {
            let (mut jumped, best) = beliefs[0].clone();
            for (row, a) in jumped.covariance.iter_mut().zip(&jumped.means).skip(1) {
                row.iter_mut().zip(&jumped.means).skip(1).for_each(|(cell, b)| *cell += JUMP.1 * a * b);
            }
            beliefs.push((jumped, JUMP.0 * best));
            beliefs.iter_mut().for_each(|(it, odds)| *odds *= (it.learn(lesson, history) + 1e-9) / best);
            beliefs.sort_by(|a, b| b.1.total_cmp(&a.1));
            beliefs.truncate(BELIEFS);
        }
        Some(beliefs.swap_remove(0).0)
    }

    /// Returns a group's term. A new group is feared to cost more than the others, the less so the more they are.
    pub fn term(&mut self, group: GroupKey) -> usize {
        let known = self.groups.len();
        let term = 1 + self.groups.iter().position(|it| *it == group).unwrap_or(known.min(TERMS - 2));
        if term > known {
            let mean = self.means[1..].iter().sum::<f64>() / known as f64 * (1.0 + 1.0 / known as f64);
            self.groups.push(group);
            self.means.push(mean);
            self.covariance[term][term] = mean * mean;
        }
        term
    }

    /// Returns how long an attempt will take. It fears only half of the doubt, since trying also teaches.
    pub fn time(&self, sum: &Sum) -> LogNormal {
        let (mean, doubt, noise) = self.moments(sum);
        LogNormal::new(mean, doubt / 2.0 + noise)
    }

    /// Returns the likely cost of the records of a batch that ran out, as a multiple of their groups' costs.
    pub fn excess(&mut self, lesson: &Lesson) -> f64 {
        let mut sum: Sum = std::array::from_fn(|term| (term == 0).into());
        lesson.parts.iter().for_each(|part| sum[self.term(part.group)] += 1.0);
        (self.time(&sum).given(lesson.work, true).1 - self.means[0]) / (self.moments(&sum).0 - self.means[0])
    }

    fn dot(&self, sum: &Sum, values: impl Fn(usize) -> f64) -> f64 {
        (0..self.means.len()).filter(|term| sum[*term] > 0.0).map(|term| sum[term] * values(term)).sum()
    }

    /// Returns a sum's mean, its variance from doubt about the costs, and its variance from their scatter.
    fn moments(&self, sum: &Sum) -> (f64, f64, f64) {
        let doubt = self.dot(sum, |row| self.dot(sum, |column| self.covariance[row][column]));
        let squares = self.dot(sum, |term| self.means[term].powi(2) * if term == 0 { 0.1 } else { 1.0 });
        (self.dot(sum, |term| self.means[term]), doubt.max(0.0), self.scatter.0 * squares)
    }

    /// Takes in an attempt, and returns how likely it was. A worker that `keeps` finishes what it has time for.
    fn learn(&mut self, lesson: &Lesson, History { keeps, lands, .. }: &History) -> f64 {
        let (parts, mut sum): (_, Sum) = (&lesson.parts, std::array::from_fn(|term| (term == 0).into()));
        // Running out with nothing done gives only a lower bound. Otherwise it came midway through a record.
        let is_bound = lesson.ran_out && lesson.done == 0;
        let (mut next, mut cut) = (if is_bound { 1.0 } else { 0.5 }, None);
        for part in parts {
            let is_whole = part.is_done() || part.is_blamed || parts.len() == 1 || is_bound && !keeps[1];
            if !is_whole && !lesson.ran_out {
                // The failure may have come at any point.
                return 1.0;
            }
            cut = cut.or((!is_whole && !is_bound && !lands).then(|| self.term(part.group)));
            sum[self.term(part.group)] += if is_whole { 1.0 } else { std::mem::take(&mut next) };
        }
        let (mean, doubt, noise) = self.moments(&sum);
        let total = doubt + noise;
        let (likelihood, seen, spread) = LogNormal::new(mean, total).given(lesson.work, is_bound);
        let gains = self.covariance.map(|row| self.dot(&sum, |column| row[column]) / total);
        for (row, gain) in gains.iter().enumerate().take(self.means.len()) {
            self.means[row] = (self.means[row] + gain * (seen - mean)).max(self.means[row] / 10.0).max(1e-9);
            let cells = self.covariance[row].iter_mut().zip(&gains);
            cells.for_each(|(cell, other)| *cell -= gain * other * (total - spread).max(0.0));
        }
        // A surprise tells of scatter only as far as the costs were known, and one outlier only so much.
        let (weight, surprise) = ((noise / total).powi(2), ((seen - mean).powi(2) + spread) / total);
        let (scatter, attempts) = &mut self.scatter;
        *attempts += weight;
        *scatter = (*scatter * (1.0 + weight * (surprise.min(12.0) - 1.0) / *attempts)).clamp(0.002, 4.0);
        // A limit tends to fall in a dear record, so the one that it cut costs more. A run gains nothing by this.
        let Some((term, cost)) = cut.map(|term| (term, self.means[term])) else { return likelihood };
        let rows = self.means.iter_mut().zip(&self.covariance);
        rows.for_each(|(mean, row)| *mean *= (row[term] / cost / *mean).clamp(-0.5, 0.5).exp());
        likelihood * cost / mean
    }
}
