//! `unstall.toml`.

use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Deserializer, de};
use unstall_events::{MAX_RECORDS, curly_quotes};
use unstall_resizer::{Batch, Policy, PolicyError};

use crate::Error;

pub(crate) const FILE_NAME: &str = "unstall.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What `unstall.toml`, or the flags that override it, may set. `None` leaves a setting as it is.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The fruitless work that stalls a batch.
    #[serde(alias = "stall-seconds", alias = "stallSeconds")]
    pub stall_seconds: Option<f64>,
    /// The empty-handed attempts that stall a batch.
    #[serde(alias = "stall-attempts", alias = "stallAttempts")]
    pub stall_attempts: Option<u32>,
    /// What a stalled batch's size is divided by.
    #[serde(alias = "shrink-factor", alias = "shrinkFactor")]
    pub shrink_factor: Option<f64>,
    /// The records in a candidate.
    pub batch: Option<BatchSetting>,
    /// The most records that `auto` proposes.
    #[serde(default, alias = "max-batch", alias = "maxBatch", deserialize_with = "max_batch")]
    pub max_batch: Option<NonZeroUsize>,
    /// The `[run]` table, which only `unstall run` reads.
    pub run: Option<toml::Table>,
}

/// The `batch` setting: `"auto"` or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchSetting {
    /// Learned from the log.
    Auto,
    /// Always so many.
    Fixed(NonZeroUsize),
}

/// Reads a number of records that one event can hold.
pub(crate) fn batch_size(text: &str) -> Result<NonZeroUsize, String> {
    let size = text.parse().ok().filter(|size: &NonZeroUsize| size.get() <= MAX_RECORDS);
    size.ok_or_else(|| format!("a batch size is a whole number from 1 to {MAX_RECORDS}"))
}

impl FromStr for BatchSetting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        batch_size(text).map(Self::Fixed).map_err(|rule| format!("{rule}, or `auto`"))
    }
}

impl<'de> Deserialize<'de> for BatchSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(de::Error::custom)
    }
}

fn max_batch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NonZeroUsize>, D::Error> {
    batch_size(&i64::deserialize(deserializer)?.to_string()).map(Some).map_err(de::Error::custom)
}

impl Settings {
    /// Reads the nearest `unstall.toml` at or above `folder`. With none, nothing is set.
    pub fn nearest(folder: &Path) -> Result<Self, Error> {
        Self::file_for(folder).map_or_else(|| Ok(Self::default()), Self::read)
    }

    pub(crate) fn file_for(folder: &Path) -> Option<PathBuf> {
        folder.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file())
    }

    fn read(path: PathBuf) -> Result<Self, Error> {
        let parse = || {
            let mut text = String::new();
            File::open(&path)
                .and_then(|file| {
                    DecodeReaderBytes::new(file).take(MAX_FILE_BYTES + 1).read_to_string(&mut text)
                })
                .map_err(|error| error.to_string())?;
            if text.len() as u64 > MAX_FILE_BYTES {
                return Err(format!("the file is over {} MiB", MAX_FILE_BYTES >> 20));
            }
            // A script of several lines would otherwise have a `\r` in each command's last word.
            let text = text.replace("\r\n", "\n");
            let settings: Self = toml::from_str(&text).map_err(|error| {
                let before = error.span().map_or("", |span| &text[..span.start]);
                let above = before.matches('\n').count();
                let quotes = curly_quotes(text.lines().nth(above).unwrap_or_default());
                format!("line {}: {}{quotes}", above + 1, error.message())
            })?;
            settings.policy().map_err(|error| error.to_string())?;
            Ok(settings)
        };
        parse().map_err(|cause| Error::Settings { path, cause })
    }

    /// Returns these settings, with `fallback`'s where they set nothing.
    #[must_use]
    pub fn or(&self, fallback: &Self) -> Self {
        Self {
            stall_seconds: self.stall_seconds.or(fallback.stall_seconds),
            stall_attempts: self.stall_attempts.or(fallback.stall_attempts),
            shrink_factor: self.shrink_factor.or(fallback.shrink_factor),
            // A ceiling set here would be lost on a fixed size from the fallback.
            batch: self.batch.or(self.max_batch.map(|_| BatchSetting::Auto)).or(fallback.batch),
            max_batch: self.max_batch.or(fallback.max_batch),
            run: self.run.as_ref().or(fallback.run.as_ref()).cloned(),
        }
    }

    /// Returns the resizer's settings.
    pub fn policy(&self) -> Result<Policy, PolicyError> {
        let policy = Policy::default();
        let policy = self.stall_seconds.map_or(Ok(policy), |seconds| policy.with_stall_seconds(seconds))?;
        let policy = self.stall_attempts.map_or(Ok(policy), |count| policy.with_stall_attempts(count))?;
        self.shrink_factor.map_or(Ok(policy), |factor| policy.with_shrink_factor(factor))
    }

    /// Returns the planner's settings.
    pub fn batch(&self) -> Batch {
        match self.batch {
            Some(BatchSetting::Fixed(size)) => Batch::Fixed(size),
            Some(BatchSetting::Auto) | None => {
                Batch::Auto { max: self.max_batch.unwrap_or(Batch::DEFAULT_MAX) }
            }
        }
    }
}
