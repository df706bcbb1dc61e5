//! What `--notify` is told.

use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;
use unstall_events::{Time, Worker};
use unstall_process::Interrupt;
use unstall_store::Store;

use crate::context::Context;
use crate::folder::is_running;
use crate::options::Options;
use crate::setup::shell;
use crate::shell::{Call, Shell};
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
        if let Some(trouble) = tell(&self.shell, self.options, news) {
            self.warn(format!("the notifier failed: {trouble}"));
        }
    }
}

/// Tells the notifier that a run could not start, since nobody may see what a timer's run prints.
pub fn notify_refusal(store: &Store, options: &Options, error: &dyn Display) {
    // The run that is going under this name has not halted.
    if is_running(&store.run_folder(), &options.worker) {
        return;
    }
    let news = News::Failed { worker: &options.worker, error: error.to_string() };
    tell(&shell(store, options, "notify".into(), Interrupt::never()), options, &news);
}

/// Returns how the notifier failed, if it did.
fn tell(shell: &Shell, options: &Options, news: &News<'_>) -> Option<String> {
    let json = serde_json::to_string(news).expect("news is valid JSON");
    let input = format!("{}\n", options.secrets.mask_json(&json));
    let call = Call {
        script: options.notify.as_ref()?,
        input: input.as_bytes(),
        time_limit: NOTIFY_TIMEOUT,
        is_last_word: true,
        ..Call::default()
    };
    shell.trouble_with(call).unwrap_or_else(|error| Some(error.to_string()))
}
