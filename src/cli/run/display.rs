//! A run's progress on stderr: plain lines, and on a terminal a live line below them.

use std::fmt;
use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use unstall_events::{count, printable};
use unstall_run::{Observer, Update, spoken};

use crate::cli::output::{BAD, DIM, GOOD, WARN};
use crate::cli::show::{self, brief};
use crate::{Action, Outcome, Time};

/// A line names so many records of a batch.
const NAMES_SHOWN: usize = 3;

pub struct Display {
    bar: ProgressBar,
}

impl Display {
    /// The bar draws nothing unless stderr is a terminal.
    pub fn new() -> Self {
        let display = Self { bar: ProgressBar::no_length() };
        if !display.bar.is_hidden() {
            display.show_phase("Starting", None);
            display.bar.enable_steady_tick(Duration::from_millis(250));
        }
        display
    }

    pub fn plain() -> Self {
        Self { bar: ProgressBar::hidden() }
    }

    /// Shows `phase` with the time that it has taken, or with the time left `until` its end.
    fn show_phase(&self, phase: &str, until: Option<Time>) {
        if self.bar.is_hidden() {
            return;
        }
        let began = Instant::now();
        let timer = move |_: &ProgressState, out: &mut dyn fmt::Write| {
            let time = until.map_or(began.elapsed(), |until| until.since(Time::now()));
            let left = if until.is_some() { " left" } else { "" };
            let _ = write!(out, "{}{left}", spoken(Duration::from_secs(time.as_secs())));
        };
        let template = "{spinner} {pos}/{len} {bar:16.green/dim} {prefix:.bold} {timer}  {wide_msg:.dim}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        self.bar.set_style(style.with_key("timer", timer));
        self.bar.set_prefix(phase.to_owned());
    }

    /// A closed stderr is no reason to stop a night's work.
    fn line(&self, text: impl fmt::Display) {
        let line = format!("{DIM}{}{DIM:#} {text}\n", show::time(Time::now()));
        self.bar.suspend(|| drop(anstream::stderr().write_all(line.as_bytes())));
    }
}

impl Observer for Display {
    fn update(&self, update: Update<'_>) {
        match update {
            Update::Count { finished, total } => {
                self.bar.set_length(total as u64);
                self.bar.set_position(finished as u64);
            }
            Update::Began(decision) => {
                let names = brief(&show::some_names(&decision.selected, NAMES_SHOWN).to_string());
                let (finished, total) = (self.bar.position(), self.bar.length().unwrap_or_default());
                self.line(format_args!(
                    "[{finished}/{total}] starting {}: {names}",
                    count(decision.limit, "record")
                ));
                if decision.action != Action::Normal {
                    let style = show::style_of(decision.action);
                    self.line(format_args!(
                        "{style}{}{style:#}: {}",
                        decision.action,
                        printable(&decision.reason)
                    ));
                }
                self.bar.set_message(names);
            }
            Update::Phase(phase) => self.show_phase(phase, None),
            Update::Ended { outcome, finished, took, error } => {
                let style = if outcome == Outcome::Done { GOOD } else { WARN };
                let error = error.map(|error| format!(": {}", brief(error))).unwrap_or_default();
                self.line(format_args!(
                    "{style}{outcome}{style:#} after {}, {finished} finished{error}",
                    spoken(took)
                ));
                self.bar.set_message("");
            }
            Update::Waiting { until } => {
                let left = spoken(until.since(Time::now()) + Duration::from_millis(50));
                self.line(format_args!("waiting {left} for the provider, until {}", show::time(until)));
                self.show_phase("Waiting for the provider", Some(until));
            }
            Update::SetAside(stuck) => {
                let error = brief(stuck.error.as_deref().unwrap_or_default());
                self.line(format_args!("{BAD}set aside{BAD:#} {}: {error}", brief(&stuck.record)));
            }
            Update::Note(note) => self.line(brief(&note)),
            Update::Warning(warning) => self.line(format_args!("{WARN}warning:{WARN:#} {}", brief(&warning))),
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
