//! Fits the fields of a diagnosis into a budget.

use crate::explain::Explanation;
use crate::form::Form;
use crate::stream::Stream;
use crate::{Diagnosis, Location};

/// A diagnosis that never outgrows its budget.
pub struct Draft {
    pub diagnosis: Diagnosis,
    budget: usize,
    form: Form,
}

impl Draft {
    pub fn new(bare: Diagnosis, budget: usize, form: Form) -> Self {
        Self { diagnosis: bare, budget, form }
    }

    /// Adds each part in the order of its worth, as far as there is room.
    pub fn add_explanation(
        &mut self,
        Explanation { error, causes, location, failure_ids, .. }: &Explanation,
    ) {
        let form = self.form;
        let message_bytes = (self.budget / 8).clamp(200, 2000);
        if let Some(error) = error {
            let room = self.room().saturating_sub("error: \n".len());
            let share = if causes.is_empty() { room } else { room * 3 / 5 };
            self.try_to(|diagnosis| diagnosis.error = Some(form.clip(error, message_bytes.min(share))));
        }
        let add_cause = |draft: &mut Self, cause: &str, share: usize| {
            let bytes = message_bytes.min(share.saturating_sub("caused by: \n".len()));
            bytes >= cause.len().min(24)
                && draft.try_to(|diagnosis| diagnosis.causes.insert(0, form.clip(cause, bytes)))
        };
        if let Some(root) = causes.last() {
            let room = self.room();
            add_cause(self, root, room);
        }
        if let Some(location) = location {
            let file = location.file.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
            let brief = Location { file, line: location.line, ..Location::default() };
            [location, &brief]
                .into_iter()
                .any(|location| self.try_to(|diagnosis| diagnosis.location = Some(location.clone())));
        }
        self.add_failure_ids(failure_ids);
        for cause in causes.iter().rev().skip(1) {
            let share = self.room() / 6;
            add_cause(self, cause, share);
        }
    }

    fn room(&self) -> usize {
        self.budget.saturating_sub(self.form.size_of(&self.diagnosis))
    }

    /// Makes a change if its result fits, and tells whether it did.
    fn try_to(&mut self, change: impl FnOnce(&mut Diagnosis)) -> bool {
        let mut changed = self.diagnosis.clone();
        change(&mut changed);
        let fits = self.form.size_of(&changed) <= self.budget;
        if fits {
            self.diagnosis = changed;
        }
        fits
    }

    /// Adds whole IDs only: a clipped one could name another record.
    fn add_failure_ids(&mut self, ids: &[String]) {
        // Blame is read from the stored form, while in text the excerpt names failures anyway.
        let share = if self.form == Form::Json { 2 } else { 8 };
        let count =
            self.count_fitting(ids, (self.budget / share).max(100).min(self.room().saturating_sub(32)));
        self.try_to(|diagnosis| {
            diagnosis.failure_ids = ids[..count].to_vec();
            diagnosis.omitted_failure_ids = ids.len() - count;
        });
    }

    pub fn add_old_failure_ids(&mut self, ids: &[String]) {
        let count = self.count_fitting(ids, self.room() / 8);
        self.try_to(|diagnosis| diagnosis.old_failure_ids = ids[..count].to_vec());
    }

    fn count_fitting(&self, ids: &[String], mut room: usize) -> usize {
        ids.iter()
            .take_while(|id| room.checked_sub(self.form.size(id) + 3).map(|left| room = left).is_some())
            .count()
    }

    /// Returns the room that is left once each stream has its heading.
    pub fn room_for_excerpts(&self, streams: &[Stream; 2]) -> usize {
        let [stdout, stderr] =
            streams.each_ref().map(|stream| if stream.lines.is_empty() { "" } else { "\n" }.to_owned());
        let with_headings = Diagnosis { stdout, stderr, ..self.diagnosis.clone() };
        self.budget.saturating_sub(self.form.size_of(&with_headings))
    }
}
