//! The options that commands share, and the log and settings that they lead to.

use std::env;
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;

use super::watcher::TerminalWatcher;
use crate::settings::batch_size;
use crate::{Batch, BatchSetting, Error, Settings, Unstall};

#[derive(clap::Args)]
#[command(next_help_heading = "Common options", next_display_order = 900)]
pub struct Context {
    /// Print JSON instead of text for people
    #[arg(long, global = true)]
    pub json: bool,
    /// A file or a postgres:// URL [default: UNSTALL_LOG, else events.jsonl in the nearest .unstall/]
    #[arg(long, global = true, value_name = "LOG", id = "log_option")]
    log: Option<OsString>,
    /// Fruitless work that stalls a batch [default: 300]
    #[arg(long, global = true, value_name = "SECONDS", allow_negative_numbers = true)]
    stall_seconds: Option<f64>,
    /// Empty-handed attempts that stall a batch [default: 5]
    #[arg(long, global = true, value_name = "N")]
    stall_attempts: Option<u32>,
    /// What a stalled batch's size is divided by, at least 2 [default: 3]
    #[arg(long, global = true, value_name = "N")]
    shrink_factor: Option<f64>,
}

/// How large a candidate is.
#[derive(clap::Args)]
pub struct BatchArgs {
    /// Records in a candidate: a number, or `auto` to learn it from the log [default: auto]
    #[arg(long, value_name = "N")]
    batch: Option<BatchSetting>,
    /// The most records that `--batch auto` proposes [default: 12]
    #[arg(long, value_name = "N", value_parser = batch_size)]
    max_batch: Option<NonZeroUsize>,
}

impl Context {
    /// Returns the path or URL of the log. A URL may hold a password.
    pub fn location(&self) -> Result<OsString, Error> {
        self.log.clone().map_or_else(Unstall::default_location, Ok)
    }

    /// Says whether the command line names the log, so that a command that is suggested must too.
    pub fn names_log(&self) -> bool {
        self.log.is_some()
    }

    /// Opens the log, with the settings from the flags and `unstall.toml`.
    pub fn open(&self) -> Result<Unstall, Error> {
        self.open_at(&self.location()?)
    }

    /// Opens the log that a command names, if it names one.
    pub fn open_or(&self, named: Option<&OsStr>) -> Result<Unstall, Error> {
        named.map_or_else(|| self.open(), |location| self.open_at(location))
    }

    /// Does the same for another log.
    pub fn open_at(&self, location: &OsStr) -> Result<Unstall, Error> {
        let policy = self.flags().or(&file_settings()?).policy()?;
        Ok(Unstall::open(location)?.with_policy(policy).watched_by(TerminalWatcher::default()))
    }

    /// Returns the settings that were given as flags.
    pub fn flags(&self) -> Settings {
        let Self { stall_seconds, stall_attempts, shrink_factor, .. } = *self;
        Settings { stall_seconds, stall_attempts, shrink_factor, ..Settings::default() }
    }
}

impl BatchArgs {
    /// Returns the planner's settings from the flags and `unstall.toml`.
    pub fn batch(&self) -> Result<Batch, Error> {
        let Self { batch, max_batch } = *self;
        Ok(Settings { batch, max_batch, ..Settings::default() }.or(&file_settings()?).batch())
    }
}

pub fn file_settings() -> Result<Settings, Error> {
    Settings::nearest(&env::current_dir()?)
}
