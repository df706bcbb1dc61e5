//! What `--notify` is told.

use std::time::Duration;

use serde::Serialize;
use unstall_events::{Time, Worker};

use crate::context::Context;
use crate::shell::Call;
use crate::summary::{Summary, Unfinished};

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);
/// The notifier hears of a wait this long.
pub const LONG_WAIT: Duration = Duration::from_mins(5);

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum News<'a> {
    Finished(&'a Summary),
    Halted(&'a Summary),
    /// The run stops for a fault of its own, such as a full disk.
    #[serde(rename = "halted")]
    Failed {
        worker: &'a Worker,
        error: String,
    },
    Waiting {
        worker: &'a Worker,
        until: Time,
    },
    SetAside {
        worker: &'a Worker,
        #[serde(flatten)]
        stuck: &'a Unfinished,
    },
}

impl Context<'_> {
    /// Tells the notifier, if there is one. Its failure is only a warning.
    pub fn notify(&self, news: &News<'_>) {
        let Some(script) = &self.options.notify else { return };
        let json = serde_json::to_string(news).expect("news is valid JSON");
        let input = format!("{}\n", self.options.secrets.mask_json(&json));
        let call = Call {
            script,
            input: input.as_bytes(),
            time_limit: NOTIFY_TIMEOUT,
            is_last_word: true,
            ..Call::default()
        };
        if let Some(trouble) = self.shell.trouble_with(call).unwrap_or_else(|error| Some(error.to_string())) {
            self.warn(format!("the notifier failed: {trouble}"));
        }
    }
}
