//! The lines that show a live run, and the part of a terminal in which they are redrawn.

use std::time::Duration;

use anstream::ColorChoice;
use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use unstall_events::{count, printable};

use super::activity::{Activity, Job};
use super::words;
use crate::Time;
use crate::cli::output::{BOLD, DIM, GOOD, WARN};
use crate::cli::show;

/// How often the lines are made anew.
pub const REFRESH: Duration = Duration::from_millis(250);

/// Returns the totals, what each job is doing, and the last landings.
pub fn lines(activity: &Activity, counts: Option<(usize, usize)>) -> Vec<String> {
    let spent = &activity.spent;
    let mut totals = vec![counts.map_or("Starting".into(), |(finished, total)| {
        format!("{finished} of {} finished", count(total, "task"))
    })];
    totals.push(words::length(spent.duration));
    totals.extend(words::spending(spent.cost_usd, spent.is_estimate, spent.tokens));
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", totals.join(" · "))];
    if activity.is_stopping {
        lines.push(format!("{WARN}Stopping{WARN:#} once the attempts under way have been judged"));
    }
    for job in &activity.jobs {
        let name = (activity.jobs.len() > 1).then(|| format!("{DIM}{}{DIM:#} ", printable(&job.worker)));
        add_job(&mut lines, &name.unwrap_or_default(), job);
    }
    for landing in &activity.landings {
        lines.push(format!(
            "{GOOD}landed{GOOD:#} {} {}",
            words::clock(landing.at),
            show::titles(&landing.titles)
        ));
    }
    lines
}

/// What must survive a narrow terminal comes first on each line.
fn add_job(lines: &mut Vec<String>, name: &str, job: &Job) {
    let now = Time::now();
    let wait = job.waits_until.map(|until| {
        let left = words::length(until.since(now));
        format!("{WARN}waiting {left}{WARN:#} for the provider, until {}", words::clock(until))
    });
    let Some((purpose, since)) = job.purpose.zip(job.since) else {
        return lines.push(format!("{name}{}", wait.unwrap_or(format!("{DIM}no attempt under way{DIM:#}"))));
    };
    lines.push(format!("{name}{} {}", words::doing(purpose), show::titles(&job.titles)));
    let action = wait.or(job.action.clone()).unwrap_or_default();
    lines.push(format!("  {DIM}{}{DIM:#}  {action}", words::length(now.since(since))));
}

/// The last lines of a terminal.
pub struct Area {
    terminal: Term,
    has_colour: bool,
    bar: ProgressBar,
}

impl Area {
    /// Returns the area, if `terminal` is one that can redraw.
    pub fn on(terminal: Term, colour: ColorChoice) -> Option<Self> {
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::term(terminal.clone(), 20));
        bar.set_style(ProgressStyle::with_template("{msg}").expect("the template is valid"));
        (!bar.is_hidden()).then_some(Self { terminal, has_colour: colour != ColorChoice::Never, bar })
    }

    /// Replaces what it shows. Lines are cut to fit, since one that has scrolled away cannot be redrawn.
    pub fn draw(&self, lines: &[String]) {
        let (rows, columns) = self.terminal.size();
        let fit = |line: &String| {
            let line = console::truncate_str(line, usize::from(columns).saturating_sub(1), "…");
            if self.has_colour { line.into_owned() } else { console::strip_ansi_codes(&line).into_owned() }
        };
        let lines: Vec<_> = lines.iter().take(usize::from(rows).saturating_sub(1)).map(fit).collect();
        self.bar.set_message(lines.join("\n"));
    }

    /// Lets `print` write above it.
    pub fn above(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
