//! The one screen that says what is done, what is not and why, and what to type next.

use std::io;
use std::path::Path;

use anstyle::Style;
use console::Term;
use unstall_events::{Cap, Ending, count};
use unstall_run::{LoggedRun, RunQueue, Summary, Unfinished};

use super::words::{self, paragraph};
use crate::cli::Context;
use crate::cli::names::Names;
use crate::cli::output::{BAD, BOLD, DIM, Output, WARN};
use crate::cli::show::{self, brief};
use crate::{Record, Unstall};

/// So many tasks are listed under a label that asks for action, and so many under another.
const MOST_LISTED: (usize, usize) = (10, 3);
const LABEL_WIDTH: usize = 13;
/// On a narrower terminal, each label has a line to itself.
const NARROW: usize = 60;

/// Lays out a summary.
pub struct Screen<'a> {
    summary: &'a Summary,
    log: &'a Unstall,
    context: &'a Context,
    /// Without the queue, commands name tasks by ID.
    names: Option<Names<'a>>,
    width: usize,
    lines: Vec<String>,
}

/// Prints the summary of a run that has just ended.
pub fn print_ending(out: &mut Output, summary: &Summary, log: &Unstall, context: &Context) -> io::Result<()> {
    let run = LoggedRun::all(&log.store).into_iter().flatten().find(|run| run.worker == summary.worker);
    let queue = run
        .filter(|_| summary.finished < summary.total)
        .and_then(|run| run.queue(&log.store, *log.policy()).ok());
    print(out, &Screen::new(summary, queue.as_ref(), log, context).ended())
}

/// Prints lines that hold styles.
pub fn print(out: &mut Output, lines: &[String]) -> io::Result<()> {
    lines.iter().try_for_each(|line| out.styled_line(line))
}

impl<'a> Screen<'a> {
    pub fn new(
        summary: &'a Summary,
        queue: Option<&'a RunQueue>,
        log: &'a Unstall,
        context: &'a Context,
    ) -> Self {
        let width = Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| usize::from(columns) - 1);
        let names = queue.map(|queue| Names::of(queue.queue()));
        Self { summary, log, context, names, width, lines: Vec::new() }
    }

    /// Returns the screen for a run that is over.
    pub fn ended(mut self) -> Vec<String> {
        self.headline();
        self.ending();
        self.remarks();
        self.tasks(true)
    }

    /// Returns the screen for a run that is doing what `live` says.
    pub fn going(mut self, live: Vec<String>) -> Vec<String> {
        self.lines = live;
        if self.summary.check_passes == Some(false) {
            self.say(&self.check());
        }
        self.tasks(false)
    }

    fn wrap(&mut self, first: &str, indent: &str, text: &str) {
        let options = textwrap::Options::new(self.width).initial_indent(first).subsequent_indent(indent);
        let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.lines.extend(textwrap::wrap(text, options).into_iter().map(Into::into));
    }

    fn say(&mut self, text: &str) {
        self.wrap("", "", text);
    }

    fn check(&self) -> String {
        match (self.summary.check_passes, &self.summary.check_error) {
            (Some(true), None) => "The check passes.".into(),
            (Some(true), Some(error)) => {
                format!("{WARN}The check fails in this checkout:{WARN:#} {}", paragraph(error))
            }
            (Some(false), Some(error))
                if !self.summary.error.as_ref().is_some_and(|it| it.contains(error)) =>
            {
                format!("{BAD}The check fails:{BAD:#} {}", paragraph(error))
            }
            (Some(false), _) => format!("{BAD}The check fails.{BAD:#}"),
            (None, _) if self.summary.is_unchecked => format!("{WARN}Nothing was checked.{WARN:#}"),
            (None, _) => String::new(),
        }
    }

    fn headline(&mut self) {
        let summary = self.summary;
        let mut line =
            format!("{BOLD}{} of {} finished{BOLD:#}", summary.finished, count(summary.total, "task"));
        if !summary.duration.is_zero() {
            line += &format!(" in {}", words::length(summary.duration));
        }
        if let Some(spent) = words::spending(summary.cost_usd, summary.cost_is_estimate, summary.tokens) {
            line += &format!(", for {spent}");
        }
        self.say(format!("{line}. {}", self.check()).trim_end());
    }

    /// Says why the run ended, where the tasks below do not, and how to go on.
    fn ending(&mut self) {
        let summary = self.summary;
        let Summary { stuck, asks, to_confirm, skipped, blocked, .. } = summary;
        let held_up: usize = [stuck, asks, to_confirm, skipped, blocked].map(Vec::len).iter().sum();
        let to_do = (summary.total - summary.finished).saturating_sub(held_up);
        let error = paragraph(summary.error.as_deref().unwrap_or_default());
        let (why, remedy) = match (summary.ending, summary.cap) {
            (Some(Ending::Finished | Ending::NeedsPerson), _) => (String::new(), "Run".into()),
            (Some(Ending::BrokenEnvironment), _) => {
                (format!("{BAD}The environment is broken:{BAD:#} {error}"), "Mend that and run".into())
            }
            (Some(Ending::Failed), _) => {
                (format!("{BAD}The run failed:{BAD:#} {error}"), "Mend that and run".into())
            }
            (Some(Ending::Cap), cap) => {
                let (what, option) = cap.map_or(("its work", "the cap"), cap_words);
                (
                    format!("{WARN}The run reached its cap on {what}.{WARN:#}"),
                    format!("Raise {option} and run"),
                )
            }
            (Some(Ending::Stopped), _) => ("The run was stopped with `unstall stop`.".into(), "Run".into()),
            (Some(Ending::Interrupted), _) => {
                (format!("{WARN}The run was interrupted.{WARN:#}"), "Run".into())
            }
            (None, _) => (format!("{BAD}The run was killed,{BAD:#} or its machine went down."), "Run".into()),
        };
        if !why.is_empty() {
            self.say(&why);
        }
        if let Some(output) = &summary.output {
            self.lines.push(format!("The output is in {}", words::path(Path::new(output))));
        }
        if to_do > 0 {
            let more = if blocked.is_empty() { "" } else { ", and whatever that unblocks" };
            self.say(&format!("{remedy} it again to go on with {}{more}.", count(to_do, "task")));
        }
    }

    fn remarks(&mut self) {
        let summary = self.summary;
        if summary.is_flaky {
            self.say(&format!(
                "{WARN}The check is flaky:{WARN:#} it failed and then passed on the same tree."
            ));
        }
        for error in &summary.broken_fallbacks {
            self.say(&format!("{WARN}A fallback does not work:{WARN:#} {}", paragraph(error)));
        }
        let waited = format!("The provider kept it waiting for {}.", words::length(summary.waited));
        let remarks = [
            (summary.waited.as_secs() >= 60).then_some(waited),
            summary.billing.as_ref().map(|billing| format!("The agent was paid for by {}.", brief(billing))),
            (summary.cost_is_estimate && summary.cost_usd.is_some())
                .then(|| "Some of the cost is estimated from tokens.".into()),
        ];
        let remarks: Vec<_> = remarks.into_iter().flatten().collect();
        if !remarks.is_empty() {
            self.say(&remarks.join(" "));
        }
    }

    fn tasks(mut self, has_ended: bool) -> Vec<String> {
        let (summary, before) = (self.summary, self.lines.len());
        let quoted = |task: &Unfinished| task.error.as_ref().map(|words| format!("\"{}\"", paragraph(words)));
        let look = |task: &Unfinished| Some(if task.has_change { "diff" } else { "logs" });
        self.list((BAD, "Stuck"), &summary.stuck, failure, look);
        self.list((WARN, "Asks you"), &summary.asks, quoted, |_| Some("hint"));
        self.list(
            (WARN, "To confirm"),
            &summary.to_confirm,
            |it| it.error.as_deref().map(paragraph),
            |_| Some("accept"),
        );
        self.list((WARN, "Skipped"), &summary.skipped, |_| None, |_| Some("retry"));
        if has_ended {
            let why = match summary.check_passes {
                Some(false) => "the agent says that it is done; it waits for the check to pass",
                _ => "the agent says that it is done; the next run checks that first",
            };
            self.list((WARN, "Unchecked"), &summary.claimed, |_| Some(why.into()), |_| None);
            let why = |it: &Unfinished| {
                if it.error.is_some() { failure(it) } else { Some("its work waits for another try".into()) }
            };
            self.list((WARN, "To retry"), &summary.parked, why, look);
            // One that has been tried waits on its worker's word.
            let after = |task: &Unfinished| {
                let said = quoted(task).map(|words| format!(": {words}")).unwrap_or_default();
                Some(format!("waits for {}{said}", show::titles(&task.waits_for)))
            };
            self.list((DIM, "Blocked"), &summary.blocked, after, |it| it.error.as_ref().map(|_| "hint"));
            for record in summary.vanished.iter().take(MOST_LISTED.0) {
                let title =
                    self.log.inspect(|it| show::title(it, record)).unwrap_or_else(|_| record.to_string());
                self.entry((WARN, "Vanished"), &title, Some("it left the queue unfinished".into()));
            }
            self.more(summary.vanished.len(), MOST_LISTED.0);
            for item in summary.left_out.iter().take(MOST_LISTED.1) {
                self.entry((DIM, "Left out"), &item.title, Some(paragraph(&item.reason)));
            }
            self.more(summary.left_out.len(), MOST_LISTED.1);
        }
        if self.lines.len() > before {
            self.lines.insert(before, String::new());
        }
        self.lines
    }

    fn list(
        &mut self,
        label: (Style, &str),
        tasks: &'a [Unfinished],
        why: impl Fn(&Unfinished) -> Option<String>,
        verb: impl Fn(&Unfinished) -> Option<&'static str>,
    ) {
        let most = if tasks.first().and_then(&verb).is_some() { MOST_LISTED.0 } else { MOST_LISTED.1 };
        for task in tasks.iter().take(most) {
            self.entry(label, &task.title, why(task));
            // A command is never wrapped, so that it can be pasted.
            if let Some(command) = verb(task).map(|verb| self.command(verb, &task.record)) {
                self.lines.push(format!("{}{BOLD}{command}{BOLD:#}", self.indent()));
            }
        }
        self.more(tasks.len(), most);
    }

    fn command(&self, verb: &str, record: &'a Record) -> String {
        let short = self.names.as_ref().and_then(|names| self.log.inspect(|it| names.short(it, record)).ok());
        let command = words::command(verb, &[short.as_ref().unwrap_or(record)], self.log, self.context);
        if verb == "hint" { command + " '…'" } else { command }
    }

    fn indent(&self) -> String {
        " ".repeat(if self.width < NARROW { 2 } else { LABEL_WIDTH })
    }

    fn entry(&mut self, (style, label): (Style, &str), title: &str, why: Option<String>) {
        let (indent, mut first) = (self.indent(), format!("{style}{label:LABEL_WIDTH$}{style:#}"));
        if self.width < NARROW {
            self.lines.push(format!("{style}{label}{style:#}"));
            first.clone_from(&indent);
        }
        self.wrap(&first, &indent, &brief(title));
        why.iter().for_each(|why| self.wrap(&indent, &indent, why));
    }

    fn more(&mut self, all: usize, listed: usize) {
        if all > listed {
            let indent = self.indent();
            self.wrap(&indent, &indent, &format!("and {} more, which --json lists", all - listed));
        }
    }
}

/// Says how a stuck task failed.
fn failure(task: &Unfinished) -> Option<String> {
    let error = task.error.as_deref().map_or("the agent did not finish it".into(), paragraph);
    let place = task.location.as_deref().filter(|place| !error.contains(place));
    let place =
        place.map(|place| format!("{}: ", brief(&words::relative(Path::new(place))))).unwrap_or_default();
    Some(match task.tries {
        0 => format!("{place}{error}"),
        1 => format!("{place}{error} (1 try)"),
        tries => format!("{place}{error} ({tries} tries)"),
    })
}

/// Returns what a cap limits, and its option.
fn cap_words(cap: Cap) -> (&'static str, &'static str) {
    match cap {
        Cap::Cost => ("cost", "--max-cost"),
        Cap::Tokens => ("tokens", "--max-tokens"),
        Cap::Duration => ("time", "--max-duration"),
        Cap::Attempts => ("attempts", "--max-attempts"),
        Cap::Wait => ("waiting for the provider", "--max-wait"),
    }
}
