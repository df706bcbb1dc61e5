//! A run's progress on stderr: a line for each piece of news and, on a terminal, the live lines below them.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use anstream::AutoStream;
use anstyle::Style;
use console::Term;
use unstall_events::{AsideCause, Details, NightEvent, Occasion, ParkCause, Proof, count};
use unstall_run::{Observer, Options, Update};

use crate::cli::night::activity::Activity;
use crate::cli::night::live::{self, Area, REFRESH};
use crate::cli::night::words::{self, paragraph};
use crate::cli::output::{BAD, DIM, GOOD, WARN};
use crate::cli::show::{self, brief};
use crate::{Action, Event, Json, Kind, Outcome, Record, Time, Unstall, Worker};

const PLAIN: Style = Style::new();

pub struct Display<'a> {
    log: &'a Unstall,
    options: &'a Options,
    area: Option<Area>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    titles: HashMap<Record, String>,
    /// How many tasks are finished, and how many there are.
    counts: Option<(usize, usize)>,
    /// Which of the run's workers each job last used.
    fallbacks: HashMap<Worker, u8>,
}

/// One piece of news: what happened, in its style, and the rest.
type Line = (Style, String, String);

/// Shows the progress of `run`.
pub fn show<T>(log: &Unstall, options: &Options, run: impl FnOnce(&Display<'_>) -> T) -> T {
    let area = Area::on(Term::stderr(), AutoStream::choice(&io::stderr()));
    let display = &Display { log, options, area, known: Mutex::default() };
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        if let Some(area) = &display.area {
            scope.spawn(move || {
                while ended.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                    display.redraw(area);
                }
            });
        }
        run(display)
    })
}

impl Display<'_> {
    fn known(&self) -> std::sync::MutexGuard<'_, Known> {
        self.known.lock().expect("no thread panics with the display's state")
    }

    fn redraw(&self, area: &Area) {
        // Before its first step, the log still speaks of the last run.
        let Some(counts) = self.known().counts else { return };
        let folder = self.log.store.run_folder();
        let activity = self.log.inspect(|projection| {
            let mut activity = Activity::default();
            activity.add(projection, &self.options.worker, &folder).map(|()| activity)
        });
        // The run itself tells of trouble with the log.
        if let Ok(activity) = activity {
            area.draw(&[vec![String::new()], live::lines(&activity, Some(counts))].concat());
        }
    }

    fn print(&self, job: Option<&Worker>, (style, what, rest): Line) {
        let job =
            job.filter(|_| self.options.jobs > 1).map(|name| format!(" {}", brief(name))).unwrap_or_default();
        let line = format!("{DIM}{}{job}{DIM:#} {style}{what}{style:#}{rest}\n", words::stamp(Time::now()));
        // A closed stderr is no reason to stop a night's work.
        let print = || drop(anstream::stderr().write_all(line.as_bytes()));
        self.area.as_ref().map_or_else(print, |area| area.above(print));
    }

    /// Names tasks, after a space.
    fn titles(&self, records: &[Record]) -> String {
        let title = |record: &Record| {
            let known = self.known().titles.get(record).cloned();
            known
                .or_else(|| self.log.inspect(|it| show::title(it, record)).ok())
                .unwrap_or_else(|| record.to_string())
        };
        format!(" {}", show::titles(&records.iter().map(title).collect::<Vec<_>>()))
    }

    fn event(&self, event: &Event) -> Option<Line> {
        Some(match (&event.kind, event.details.as_deref()) {
            (Kind::Handoff { records, .. }, Some(Details::Handoff(details))) => {
                let last = self.known().fallbacks.insert(event.worker.clone(), details.fallback);
                if last.unwrap_or(0) != details.fallback {
                    let worker = self.options.workers.get(usize::from(details.fallback))?;
                    let name =
                        worker.agent.map(|agent| agent.name()).or(worker.command.first().map(|it| &**it))?;
                    let role = if details.fallback == 0 { "the first worker" } else { "a fallback" };
                    self.print(
                        Some(&event.worker),
                        (WARN, format!("{} takes over", brief(name)), format!(", as {role}")),
                    );
                }
                (PLAIN, words::doing(details.purpose).into(), self.titles(records))
            }
            (Kind::Stop { outcome: Some(Outcome::ProviderError), .. }, Some(Details::Stop(stop))) => {
                let said = stop.message.as_deref().map(|words| format!(": {}", brief(words)));
                (WARN, "the provider failed".into(), said.unwrap_or_default())
            }
            (Kind::Stop { outcome: Some(outcome), diagnosis, .. }, _) => {
                let what = match outcome {
                    // The lines of its tasks have said what failed.
                    Outcome::Done | Outcome::Failed => return None,
                    Outcome::BudgetExceeded => "the attempt ran out of time or context",
                    Outcome::Idle => "the attempt went silent",
                    Outcome::ProviderError => "the provider failed",
                    Outcome::EnvironmentError => "the environment failed",
                    Outcome::Interrupted => "the attempt was interrupted",
                };
                (WARN, what.into(), error(diagnosis))
            }
            (Kind::ProviderWait { wait, reason }, _) => {
                let (from, until) = wait.span(event.at);
                let length = words::length(until.since(from));
                let reason = reason.as_ref().map(|reason| format!(": {}", brief(reason))).unwrap_or_default();
                match until > event.at {
                    _ if event.is_sleep() && !reason.is_empty() => {
                        (PLAIN, format!("waited {length}"), reason)
                    }
                    _ if event.is_sleep() => {
                        (PLAIN, format!("the machine was asleep for {length}"), String::new())
                    }
                    true => (
                        WARN,
                        format!("waiting {length}"),
                        format!(" for the provider, until {}{reason}", words::clock(until)),
                    ),
                    false => (PLAIN, format!("waited {length} for the provider"), reason),
                }
            }
            (Kind::Night(night), _) => return self.night_event(night),
            _ => return None,
        })
    }

    fn night_event(&self, event: &NightEvent) -> Option<Line> {
        let said = |words: &Option<String>| {
            words.as_deref().map(|it| format!(": {}", paragraph(it))).unwrap_or_default()
        };
        let (style, what, why) = match event {
            NightEvent::Describe(describe) => {
                let title = |it: &unstall_events::Description| {
                    it.title.clone().unwrap_or_else(|| it.record.to_string())
                };
                self.known().titles.extend(describe.tasks.iter().map(|it| (it.record.clone(), title(it))));
                return None;
            }
            NightEvent::Check(check) if check.ok == Some(false) => {
                let when = if check.occasion == Occasion::Start { " before any work" } else { "" };
                return Some((WARN, format!("the check fails{when}"), error(&check.diagnosis)));
            }
            NightEvent::Note(note) => {
                return Some((PLAIN, "the agent notes: ".into(), paragraph(&note.text)));
            }
            _ if event.records().is_empty() => return None,
            NightEvent::Land(land) => match land.proof {
                Proof::Done => (GOOD, "finished", String::new()),
                Proof::Progress => (PLAIN, "kept progress on", String::new()),
                Proof::Unconfirmed => (PLAIN, "a new conversation will confirm", String::new()),
                Proof::Doubtful => (WARN, "for you to confirm:", said(&land.reason)),
            },
            NightEvent::Park(park) => {
                let has_change = park.diff.as_ref().is_some_and(|diff| diff.before != diff.after);
                if park.awaits_code {
                    let titles = self.titles(event.records());
                    return Some((PLAIN, "parked".into(), titles + " (it fails, and waits for later tasks)"));
                }
                let what = match park.cause {
                    ParkCause::Regressed => "reopened",
                    _ if has_change => "parked",
                    // It was not reached, or the next line gives its question.
                    ParkCause::Unclaimed if !park.charged => return None,
                    _ => "not finished:",
                };
                (WARN, what, format!(" ({}{})", park_words(park.cause), error(&park.diagnosis)))
            }
            NightEvent::SetAside(aside) => match aside.cause {
                AsideCause::Asks => (WARN, "asks you about", said(&aside.reason)),
                AsideCause::ToConfirm => (WARN, "for you to confirm:", said(&aside.reason)),
                AsideCause::Skipped => (PLAIN, "skipped", String::new()),
            },
            _ => return None,
        };
        Some((style, what.into(), self.titles(event.records()) + &why))
    }
}

fn error(diagnosis: &Option<Json>) -> String {
    diagnosis.as_ref().map(|it| format!(": {}", show::error_of(it))).unwrap_or_default()
}

fn park_words(cause: ParkCause) -> &'static str {
    match cause {
        ParkCause::Broke => "it breaks the check",
        ParkCause::Failed => "its check fails",
        ParkCause::Unclaimed => "the agent left it open",
        ParkCause::Forbidden => "it changes what it may not",
        ParkCause::Rejected => "it was rejected",
        ParkCause::Conflict => "it conflicts with what has landed",
        ParkCause::Follows => "it needs a change that was parked",
        ParkCause::Regressed => "its check now fails",
    }
}

impl Observer for Display<'_> {
    fn update(&self, update: Update<'_>) {
        let line = match update {
            Update::Event(event) => {
                return self.event(event).into_iter().for_each(|line| self.print(Some(&event.worker), line));
            }
            Update::Count(count) => {
                self.known().counts = Some((count.finished, count.finished + count.pending));
                return;
            }
            Update::Decided(decision) if decision.action == Action::Shrink => {
                let size = format!("trying {} at once", count(decision.limit, "task"));
                (PLAIN, size, format!(", since {} together got nowhere", decision.normal_limit))
            }
            Update::Decided(_) => return,
            Update::Stuck { title, error } => {
                let why = error.map(|error| format!(": {}", brief(error))).unwrap_or_default();
                (BAD, "stuck on".into(), format!(" {}{why}", brief(title)))
            }
            Update::Note(note) => (PLAIN, paragraph(&note), String::new()),
            Update::Warning(warning) => (WARN, "warning: ".into(), paragraph(&warning)),
        };
        self.print(None, line);
    }
}
