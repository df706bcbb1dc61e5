//! Warns of damaged lines and long waits, and shows a progress bar during a long read.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use unstall_events::count;

use super::failure::warn;
use crate::{Damage, Watcher};

/// A read that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(200);
const MAX_WARNINGS: usize = 5;

#[derive(Default)]
pub struct TerminalWatcher {
    began: Option<Instant>,
    bar: Option<ProgressBar>,
    damaged: usize,
    is_quiet: bool,
}

impl TerminalWatcher {
    pub fn without_warnings() -> Self {
        Self { is_quiet: true, ..Self::default() }
    }
}

impl Watcher for TerminalWatcher {
    fn damaged(&mut self, log: &str, damage: &Damage) {
        if self.is_quiet {
            return;
        }
        self.damaged += 1;
        if self.damaged <= MAX_WARNINGS {
            let tell = || warn(format_args!("skipped line {} of {log}: {}", damage.line, damage.cause));
            self.bar.as_ref().map_or_else(tell, |bar| bar.suspend(tell));
        }
    }

    fn damaged_earlier(&mut self, log: &str, lines: u64, first_line: u64) {
        if !self.is_quiet {
            let lines = count(lines as usize, "damaged line");
            warn(format_args!("skipped {lines} of {log}, from line {first_line}; `unstall verify` says why"));
        }
    }

    fn waiting(&mut self, log: &str, cause: &str) {
        warn(format_args!("waiting for {log}: {cause}"));
    }

    fn advanced(&mut self, offset: u64, end_offset: u64) {
        if self.began.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
            return;
        }
        // The bar draws nothing unless stderr is a terminal.
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("Reading the log {wide_bar} {percent:>3}%");
            ProgressBar::new(end_offset).with_style(style.expect("the template is valid"))
        });
        bar.set_length(end_offset);
        bar.set_position(offset);
    }

    fn finished(&mut self) {
        self.began = None;
        let damaged = std::mem::take(&mut self.damaged);
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        if damaged > MAX_WARNINGS {
            warn(format_args!(
                "skipped {}; `unstall verify` lists them",
                count(damaged - MAX_WARNINGS, "more line")
            ));
        }
    }
}
