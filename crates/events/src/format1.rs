//! Reads the state that format 1 kept in `meta` as the typed fields that hold it now.
//!
//! Nothing else knows of format 1. `meta` itself is left as it is, since a user's own keys may stand there too.

use std::borrow::Cow;

use serde::Deserialize;

use crate::derived::version_of;
use crate::{
    Details, Event, HandoffDetails, HeartbeatDetails, Json, Kind, Purpose, ReplanDetails, StopDetails, Usage,
    WaitCause, WaitDetails,
};

const ASLEEP: &str = "the machine was asleep";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct RunMeta {
    desk: Option<String>,
    without_worker: bool,
    last_try: bool,
    ticked_before: Option<Vec<u32>>,
    pid: Option<u32>,
    finished_queue: bool,
    stated: bool,
}

/// Returns the details that an event of format 1 stands for.
#[inline]
pub(crate) fn details_of(kind: &Kind, meta: Option<&Json>) -> Option<Box<Details>> {
    match (kind, meta) {
        (Kind::ProviderWait { reason: Some(reason), .. }, _) if reason == ASLEEP => {
            Some(Details::Wait(WaitDetails { cause: WaitCause::Asleep }).into())
        }
        (kind, Some(meta)) => translate(kind, meta).map(Box::new),
        (_, None) => None,
    }
}

#[cold]
fn translate(kind: &Kind, meta: &Json) -> Option<Details> {
    let run: RunMeta = meta.parse().unwrap_or_default();
    let usage = || meta.parse::<Usage>().unwrap_or_default();
    fn unless_empty<T: Default + PartialEq>(details: T) -> Option<T> {
        (details != T::default()).then_some(details)
    }
    match kind {
        Kind::Replan { .. } => unless_empty(meta.parse::<ReplanDetails>().ok()?).map(Details::Replan),
        Kind::Handoff { .. } => unless_empty(HandoffDetails {
            purpose: match (run.without_worker, run.last_try) {
                (true, _) => Purpose::Verify,
                (_, true) => Purpose::LastTry,
                _ => Purpose::Work,
            },
            host: run.desk,
            ticked_before: run.ticked_before,
            usage: usage(),
            ..HandoffDetails::default()
        })
        .map(Details::Handoff),
        Kind::ProviderWait { .. } => {
            run.stated.then_some(Details::Wait(WaitDetails { cause: WaitCause::Limit }))
        }
        Kind::Heartbeat => {
            unless_empty(HeartbeatDetails { pid: run.pid, cost_usd: None }).map(Details::Heartbeat)
        }
        Kind::Stop { .. } => unless_empty(StopDetails {
            usage: usage(),
            finished_queue: run.finished_queue,
            ..StopDetails::default()
        })
        .map(Details::Stop),
        _ => None,
    }
}

impl Event {
    /// Returns a line that `append` reads as this event, which was read from `stored`.
    pub fn line_for_append<'a>(&self, stored: &'a [u8]) -> Cow<'a, [u8]> {
        let is_translated = self.details.is_some() && version_of(stored).is_none();
        if is_translated {
            serde_json::to_vec(self).expect("an event that was read is valid JSON").into()
        } else {
            stored.into()
        }
    }
}
