//! What a command's output says about its failure.

use std::sync::OnceLock;

use crate::draft::Draft;
use crate::excerpt::excerpts;
use crate::explain::{Clues, Explanation, WEIGHTS, alternatives, explain};
use crate::fingerprint::fingerprint;
use crate::form::Form;
use crate::line::Role;
use crate::stream::{Position, Stream};
use crate::{Baseline, Budget, Diagnosis, Scanner};

/// What a command's output says about its failure. It can be rendered for any budget.
#[derive(Debug)]
pub struct Findings {
    exit_code: Option<i32>,
    streams: [Stream; 2],
    explanation: Explanation,
    /// Text does not show it.
    fingerprint: OnceLock<String>,
    old_failure_ids: Vec<String>,
}

/// One way to explain a failure, and the clues that it is weighed by.
#[doc(hidden)]
pub struct Alternative {
    pub clues: Vec<(&'static str, f32)>,
    pub diagnosis: Diagnosis,
}

impl Findings {
    /// Ends both streams and analyses them. Output that was merged goes in as `stdout`.
    ///
    /// For a death by signal, `exit_code` is 128 plus its number, or its number negated.
    pub fn new(stdout: Scanner, stderr: Scanner, exit_code: Option<i32>) -> Self {
        let streams = Stream::both([stdout, stderr]);
        let explanation = explanation(&streams, exit_code);
        Self { exit_code, streams, explanation, fingerprint: OnceLock::new(), old_failure_ids: Vec::new() }
    }

    fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| fingerprint(self.exit_code, &self.explanation, &self.streams))
    }

    /// Returns this output as the baseline for a later run of the same command.
    pub fn baseline(&self) -> Baseline {
        let failure_ids = [&self.explanation.failure_ids[..], &self.old_failure_ids].concat();
        Baseline::new(&self.streams, &failure_ids, self.exit_code)
    }

    /// Explains the failure by what `baseline` did not print. If that failed too and no failure is new, the
    /// explanation stays. So does the fingerprint, always, and it can be compared with any other.
    pub fn against(mut self, baseline: &Baseline) -> Self {
        self.fingerprint();
        let known = self.streams.each_ref().map(|stream| baseline.knows(&stream.lines));
        let new_roles = || {
            let lines = self.streams.iter().flat_map(|stream| &stream.lines);
            lines.zip(known.iter().flatten()).filter(|(_, is_known)| !**is_known).map(|(line, _)| line.role())
        };
        let (mut old, new): (Vec<_>, Vec<_>) =
            self.explanation.failure_ids.iter().cloned().partition(|id| baseline.has_failure(id));
        // A count of failures differs when some were mended, too.
        let has_news = match baseline.is_red() {
            true => {
                !new.is_empty()
                    || new_roles().any(|role| role.is_reason() || role == Role::Complaint && old.is_empty())
            }
            false => new_roles().next().is_some(),
        };
        if has_news {
            self.streams.iter_mut().zip(&known).for_each(|(stream, known)| stream.pass_over(known));
            self.explanation = explanation(&self.streams, self.exit_code);
            self.explanation.failure_ids.retain(|id| !baseline.is_red() || !baseline.has_failure(id));
        }
        // With no verdict, an earlier failure shows only in that its lines were passed over.
        if !baseline.is_red() {
            let failed: foldhash::HashSet<_> = self.explanation.failure_ids.iter().collect();
            old.retain(|id| !failed.contains(id));
        }
        self.old_failure_ids = old;
        self
    }

    /// Returns each way to explain the failure that was weighed, for fitting the weights.
    #[doc(hidden)]
    pub fn alternatives(&self) -> Vec<Alternative> {
        let alternative = |(clues, Explanation { error, causes, location, .. }): (Clues, _)| Alternative {
            clues: clues.to_vec(),
            diagnosis: Diagnosis { error, causes, location, ..Diagnosis::default() },
        };
        alternatives(&self.streams).into_iter().map(alternative).collect()
    }

    /// Picks the error by other `weights`, for cross-validation.
    #[doc(hidden)]
    pub fn weighed_by(mut self, weights: &[f32]) -> Self {
        self.explanation =
            explain(&self.streams, &std::array::from_fn(|index| (WEIGHTS[index].0, weights[index])));
        self
    }

    /// Analyses output that is already in memory.
    pub fn from_bytes(stdout: &[u8], stderr: &[u8], exit_code: Option<i32>) -> Self {
        let scan = |bytes| Scanner::from_reader(bytes).expect("reading memory cannot fail");
        Self::new(scan(stdout), scan(stderr), exit_code)
    }

    /// Tells whether the output reports a failure, as opposed to merely ending somewhere.
    pub fn explains_failure(&self) -> bool {
        self.explanation.is_stated
    }

    /// Returns the diagnosis whose compact JSON, and so whose text too, fits `budget`.
    pub fn diagnosis(&self, budget: Budget) -> Diagnosis {
        self.fit(budget.bytes(), Form::Json)
    }

    /// Returns text for a prompt. It holds more than the diagnosis, as it spends nothing on JSON.
    pub fn text(&self, budget: Budget) -> String {
        self.fit(budget.bytes(), Form::Text).to_string()
    }

    /// The excerpts get the room that the fields leave.
    fn fit(&self, budget: usize, form: Form) -> Diagnosis {
        let Explanation { sources, likelihoods, .. } = &self.explanation;
        let total_bytes = self.streams.iter().map(|stream| stream.total_bytes).sum();
        let bare = Diagnosis {
            exit_code: self.exit_code,
            signal: self.exit_code.and_then(signal_name).map(str::to_owned),
            omitted_bytes: total_bytes,
            fingerprint: if form == Form::Json { self.fingerprint() } else { "" }.to_owned(),
            ..Diagnosis::default()
        };
        let mut draft = Draft::new(bare, budget, form);
        draft.add_explanation(&self.explanation);
        draft.add_old_failure_ids(&self.old_failure_ids);

        let shown = || draft.diagnosis.error.iter().chain(&draft.diagnosis.causes);
        let is_quoted = |&(stream, index): &Position| {
            shown().any(|text| self.streams[stream].lines[index].text.contains(text.as_str()))
        };
        let quoted: Vec<_> = sources.iter().copied().filter(is_quoted).collect();
        let room = draft.room_for_excerpts(&self.streams);
        let excerpts = excerpts(&self.streams, &quoted, likelihoods, room, form);
        let [stdout, stderr] = excerpts.texts;
        Diagnosis {
            stdout,
            stderr,
            omitted_bytes: total_bytes.saturating_sub(excerpts.source_bytes),
            ..draft.diagnosis
        }
    }
}

/// Output that states no failure explains no success. Of a command that failed by itself, it shows how far that got.
fn explanation(streams: &[Stream], exit_code: Option<i32>) -> Explanation {
    let is_moot = exit_code == Some(0) || exit_code.and_then(signal_name).is_some();
    let mut explanation =
        Some(explain(streams, &WEIGHTS)).filter(|found| found.is_stated || !is_moot).unwrap_or_default();
    let was_stopped = matches!(exit_code.and_then(signal_name), Some("SIGHUP" | "SIGINT" | "SIGTERM"));
    if explanation.error.is_none() && exit_code.is_some_and(|code| code != 0) && !was_stopped {
        let last = streams.iter().rev().find_map(|stream| {
            stream.lines.iter().rfind(|line| line.role() != Role::Noise).or(stream.lines.last())
        });
        explanation.error = last.map(|line| line.text.trim().to_owned());
    }
    explanation
}

fn signal_name(exit_code: i32) -> Option<&'static str> {
    let number = if exit_code < 0 { exit_code.checked_neg()? } else { exit_code - 128 };
    signal_hook::low_level::signal_name(number)
}
