//! Puts the planner's choice of a size into words.

use std::fmt;

use unstall_events::count;

use super::Coming;
use super::model::{Model, Outlook};

/// What a size rests on.
pub(super) struct Grounds<'a> {
    pub model: &'a Model,
    pub coming: &'a [Coming<'a>],
    /// One for each size that could be chosen.
    pub outlooks: &'a [Outlook],
    pub size: usize,
    /// A larger batch looked better, but has stalled.
    pub avoids_stall: bool,
    /// Records that keep failing held the size down.
    pub is_capped: bool,
    /// The first coming record is a suspect that goes last.
    pub has_rider: bool,
}

impl Grounds<'_> {
    /// Returns a sentence without its full stop.
    pub fn sentence(&self) -> String {
        let is_largest = self.size == self.outlooks.len();
        let why = if self.has_rider {
            let place = if self.size == 1 { "alone" } else { "last" };
            format!("{} goes {place}, since an error named it", self.coming[0].entry.id)
        } else if self.avoids_stall {
            "a larger batch of them has stalled".into()
        } else if is_largest && self.is_capped {
            "some of them keep failing, so the batch is halved".into()
        } else if is_largest {
            format!("{}{}", self.cost_clause(), self.why_full())
        } else {
            self.why_no_larger()
        };
        format!("{}: {why}", count(self.size, "record"))
    }

    fn why_full(&self) -> String {
        match self.model.budget {
            Some(budget) => format!("attempts run out at {}", rough(budget)),
            None => "nothing so far calls for a smaller batch".into(),
        }
    }

    /// Names the risk that grows most in a batch half as large again.
    fn why_no_larger(&self) -> String {
        let chosen = self.outlooks[self.size - 1];
        let larger = self.outlooks[(self.size * 3 / 2).clamp(self.size, self.outlooks.len() - 1)];
        let timeout = larger.timeout - chosen.timeout;
        let strain = larger.strain - chosen.strain;
        let bad_records = larger.bad_records - chosen.bad_records;
        if let Some(budget) = self.model.budget.filter(|_| timeout >= strain.max(bad_records)) {
            let evidence = if self.model.is_timed() {
                self.cost_clause()
            } else {
                "a larger batch did not fit, and ".into()
            };
            return format!("{evidence}attempts run out at {}", rough(budget));
        }
        let risk = if strain > bad_records {
            "larger batches fail more often"
        } else {
            "a larger batch is likelier to hold a record that fails it"
        };
        if self.model.is_timed() {
            format!("{risk}, and one more attempt costs about {}", rough(self.model.costs.overhead()))
        } else {
            risk.into()
        }
    }

    /// Says what the dearest record in the batch or next to it costs, if that is known, and leads on.
    fn cost_clause(&self) -> String {
        if !self.model.is_timed() {
            return String::new();
        }
        let places = (0..self.outlooks.len().min(self.size + 1)).rev();
        let dearest =
            places.max_by(|a, b| self.model.cost_at(*a).total_cmp(&self.model.cost_at(*b))).unwrap_or(0);
        let cost = rough(self.model.cost_at(dearest));
        match &self.coming[dearest].entry.group {
            Some(group) if self.model.is_new_at(dearest) => format!("{group} has not been timed yet, and "),
            Some(group) => format!("{group} costs about {cost} each, and "),
            None => format!("they cost about {cost} each, and "),
        }
    }
}

/// Shows seconds as roughly as they are known.
fn rough(seconds: f64) -> impl fmt::Display {
    let decimals = (1.0 - seconds.log10().floor()).clamp(0.0, 3.0) as usize;
    fmt::from_fn(move |f| write!(f, "{seconds:.decimals$} s"))
}
