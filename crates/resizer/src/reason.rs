//! Puts a decision into words.

use unstall_events::{count, seconds};
use unstall_projector::CandidateState;

use crate::standing::is_over_budget;
use crate::{Action, Policy};

/// What a decision rests on.
pub(crate) struct Grounds<'a, 'p> {
    pub action: Action,
    pub size: usize,
    pub limit: usize,
    pub ready: usize,
    pub stuck: usize,
    pub was_stalled: bool,
    /// The state of the batch before any cut.
    pub uncut: &'a CandidateState<'p>,
    pub policy: &'a Policy,
}

impl Grounds<'_, '_> {
    pub fn sentence(&self) -> String {
        let Self { size, limit, uncut, .. } = *self;
        let effort = Effort(uncut);
        let stuck = count(self.stuck, "stuck record");
        match self.action {
            Action::Hold if size == 0 => "The candidate is empty.".into(),
            Action::Hold => format!("Nothing is left but {stuck}."),
            Action::Protect => {
                let ready = count(self.ready, "ready record");
                format!(
                    "Stalled after {effort}, but {ready} must reach the build, so the batch is {limit} of {size}."
                )
            }
            Action::Shrink if self.stuck > 0 => {
                format!("Left out {stuck} and cut the rest to {limit} after {effort}.")
            }
            Action::Shrink => format!("Cut from {size} to {limit} after {effort}."),
            Action::Isolate => format!("Left out {stuck}, so that the rest can go ahead."),
            Action::Normal if self.was_stalled => {
                format!("Stalled after {effort}, but one record cannot be cut.")
            }
            Action::Normal if is_over_budget(uncut, self.policy) => {
                format!("Not stalled: the {effort} left some of these records untried.")
            }
            Action::Normal if uncut.fruitless_work().is_zero() && uncut.empty_handed() == 0 => {
                "Not stalled: no fruitless work so far.".into()
            }
            Action::Normal => format!(
                "Not stalled: {effort}, and a stall takes {} s or {}.",
                seconds(self.policy.stall_work()),
                count(self.policy.stall_attempts() as usize, "attempt"),
            ),
        }
    }
}

struct Effort<'a, 'p>(&'a CandidateState<'p>);

impl std::fmt::Display for Effort<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} s of fruitless work", seconds(self.0.fruitless_work()))?;
        if self.0.empty_handed() > 0 {
            write!(f, " and {}", count(self.0.empty_handed() as usize, "empty-handed attempt"))?;
        }
        if !self.0.provider_wait().is_zero() {
            write!(f, " ({} s of provider waits left out)", seconds(self.0.provider_wait()))?;
        }
        Ok(())
    }
}
