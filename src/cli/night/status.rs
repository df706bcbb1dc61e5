//! `unstall status`, on a log that a run has used.

use std::io::{self, Write};
use std::thread;

use anstream::AutoStream;
use console::Term;
use serde::Serialize;
use unstall_run::{LoggedRun, RunError, RunQueue, Summary};

use super::activity::Activity;
use super::live::{self, Area, REFRESH};
use super::screen::{self, Screen};
use crate::cli::Context;
use crate::cli::failure::{explain, warn};
use crate::cli::names::Names;
use crate::cli::output::{DIM, Output};
use crate::{Record, Status, Unstall};

/// The run that is alive, or else the last one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct View {
    is_alive: bool,
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    activity: Option<Activity>,
    #[serde(skip)]
    queue: RunQueue,
}

#[derive(Serialize)]
struct WithRun<'a> {
    #[serde(flatten)]
    status: Status,
    run: &'a View,
}

impl View {
    fn of(log: &Unstall) -> Result<Option<Self>, RunError> {
        let (runs, folder) = (LoggedRun::all(&log.store)?, log.store.run_folder());
        let Some(run) = runs.first() else { return Ok(None) };
        let queue = run.queue(&log.store, *log.policy())?;
        let (summary, activity) = log.inspect(|projection| {
            let mut activity = Activity::default();
            for run in runs.iter().filter(|run| run.is_alive) {
                activity.add(projection, &run.worker, &folder)?;
            }
            Ok((queue.summary(projection)?, activity))
        })?;
        let is_alive =
            run.is_alive && (summary.ending.is_none() || runs.get(1).is_some_and(|it| it.is_alive));
        Ok(Some(Self { is_alive, summary, activity: is_alive.then_some(activity), queue }))
    }

    fn lines(&self, log: &Unstall, context: &Context) -> Vec<String> {
        let screen = Screen::new(&self.summary, Some(&self.queue), log, context);
        match &self.activity {
            Some(activity) => {
                screen.going(live::lines(activity, Some((self.summary.finished, self.summary.total))))
            }
            None => screen.ended(),
        }
    }

    fn print(&self, log: &Unstall, context: &Context) -> anyhow::Result<()> {
        let mut out = Output::new();
        if context.json {
            out.json(&WithRun { status: log.status()?, run: self })?;
        } else {
            screen::print(&mut out, &self.lines(log, context))?;
        }
        Ok(out.flush()?)
    }
}

/// Prints the screen of the latest run, and says whether there is one.
pub fn print(log: &Unstall, context: &Context) -> anyhow::Result<bool> {
    match View::of(log) {
        Ok(Some(view)) => view.print(log, context).map(|()| true),
        Ok(None) => Ok(false),
        Err(RunError::Log(error)) => Err(error.into()),
        Err(error) => {
            warn(format_args!("{error}; this is what the log alone says"));
            Ok(false)
        }
    }
}

/// Shows that screen until a run has been seen to end. Off a terminal, it is printed whenever it has news.
pub fn watch(log: &Unstall, context: &Context) -> anyhow::Result<u8> {
    let area = Area::on(Term::stdout(), AutoStream::choice(&io::stdout())).filter(|_| !context.json);
    let (mut was_alive, mut printed) = (false, None);
    loop {
        let waiting = format!("{DIM}Waiting for a run to start. Ctrl-C leaves.{DIM:#}");
        match (View::of(log), &area) {
            (Ok(Some(view)), _) if was_alive && !view.is_alive => {
                drop(area);
                return view.print(log, context).map(|()| 0);
            }
            (Ok(Some(view)), area) => {
                was_alive = view.is_alive;
                let news = Some(serde_json::to_string(&view)?);
                if let Some(area) = area {
                    area.draw(
                        &[Vec::from_iter((!was_alive).then_some(waiting)), view.lines(log, context)].concat(),
                    );
                } else if printed != news {
                    if printed.is_some() && !context.json {
                        writeln!(io::stdout())?;
                    }
                    view.print(log, context)?;
                }
                printed = news;
            }
            (Ok(None), Some(area)) => area.draw(&[waiting]),
            (Ok(None), None) => {}
            // A worker may be rewriting the queue.
            (Err(RunError::Queue { .. }), _) if is_any_alive(log)? => {}
            (Err(error), _) => return Err(explain(error)),
        }
        thread::sleep(REFRESH);
    }
}

fn is_any_alive(log: &Unstall) -> anyhow::Result<bool> {
    Ok(LoggedRun::all(&log.store).map_err(explain)?.iter().any(|run| run.is_alive))
}

/// Replaces each name that is a part of one title in the latest run's queue. Any other stands for itself.
pub fn by_title(mut records: Vec<Record>, log: &Unstall) -> anyhow::Result<Vec<Record>> {
    let runs = LoggedRun::all(&log.store).map_err(explain)?;
    if let Some(queue) = runs.first().and_then(|run| run.queue(&log.store, *log.policy()).ok()) {
        let names = Names::of(queue.queue());
        for record in &mut records {
            if let [only] = &log.inspect(|projection| names.matches(projection, record, 2))?[..] {
                record.clone_from(only);
            }
        }
    }
    Ok(records)
}
