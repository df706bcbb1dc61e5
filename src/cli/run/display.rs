//! A run's progress on stderr.

use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::sync::Mutex;

use unstall_events::{NightEvent, Proof, count};
use unstall_run::{Observer, Update, spoken};

use crate::cli::output::{BAD, DIM, GOOD, WARN};
use crate::cli::show::{self, brief};
use crate::{Action, Event, Kind, Outcome, Record, Time};

/// A line names so many tasks.
const NAMES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Display {
    titles: Mutex<HashMap<Record, String>>,
}

/// A closed stderr is no reason to stop a night's work.
fn line(text: impl fmt::Display) {
    let _ =
        anstream::stderr().write_all(format!("{DIM}{}{DIM:#} {text}\n", show::time(Time::now())).as_bytes());
}

impl Display {
    fn event(&self, event: &Event) {
        let mut titles = self.titles.lock().expect("no thread panics with the titles");
        let records = event.kind.records();
        let shown = records
            .iter()
            .take(NAMES_SHOWN)
            .map(|record| titles.get(record).map_or(record.as_str(), String::as_str));
        let mut names = brief(&shown.collect::<Vec<_>>().join(", "));
        if records.len() > NAMES_SHOWN {
            names += &format!(" and {} more", records.len() - NAMES_SHOWN);
        }
        let error = |diagnosis: &Option<_>| {
            diagnosis.as_ref().map(|it| format!(": {}", show::error_of(it))).unwrap_or_default()
        };
        match &event.kind {
            Kind::Handoff { .. } => line(format_args!("starting {}: {names}", count(records.len(), "task"))),
            Kind::Stop { outcome: Some(outcome), diagnosis, .. } if *outcome != Outcome::Done => {
                line(format_args!("{WARN}{outcome}{WARN:#}{}", error(diagnosis)));
            }
            Kind::ProviderWait { wait, .. } => {
                let (from, until) = wait.span(event.at);
                let cause =
                    if event.is_sleep() { "the machine was asleep" } else { "waiting for the provider" };
                line(format_args!("{cause} for {}, until {}", spoken(until.since(from)), show::time(until)));
            }
            Kind::Night(night) => match &**night {
                NightEvent::Describe(it) => titles
                    .extend(it.tasks.iter().filter_map(|it| Some((it.record.clone(), it.title.clone()?)))),
                NightEvent::Land(land) if land.proof == Proof::Done && !records.is_empty() => {
                    line(format_args!("{GOOD}finished{GOOD:#} {names}"))
                }
                NightEvent::Park(park) if park.diff.is_some() => {
                    line(format_args!("{WARN}parked{WARN:#} {names}{}", error(&park.diagnosis)))
                }
                NightEvent::Check(check) if check.ok == Some(false) => {
                    line(format_args!("{WARN}the check fails{WARN:#}{}", error(&check.diagnosis)))
                }
                _ => {}
            },
            _ => {}
        }
    }
}

impl Observer for Display {
    fn update(&self, update: Update<'_>) {
        match update {
            Update::Event(event) => self.event(event),
            Update::Decided(decision) if decision.action != Action::Normal => {
                line(format_args!("{}: {}", decision.action, brief(&decision.reason)))
            }
            Update::Count(_) | Update::Decided(_) => {}
            Update::Stuck { title, error } => line(format_args!(
                "{BAD}set aside{BAD:#} {}: {}",
                brief(title),
                brief(error.unwrap_or_default())
            )),
            Update::Note(note) => line(brief(&note)),
            Update::Warning(warning) => line(format_args!("{WARN}warning:{WARN:#} {}", brief(&warning))),
        }
    }
}
