//! What a run keeps in its events' `meta`, for the next run to read.

use std::ops::Not;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use unstall_agents::Notes;
use unstall_events::{Event, Json, Kind};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HandoffMeta {
    /// The run's desk, which stands for one worker name in one folder of one machine.
    pub desk: Option<String>,
    /// The attempt only builds and checks work that is already written.
    #[serde(skip_serializing_if = "Not::not")]
    pub without_worker: bool,
    /// The attempt is a stuck record's last try.
    #[serde(skip_serializing_if = "Not::not")]
    pub last_try: bool,
    /// In a run's first handoff: digests of the records that were ticked before it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticked_before: Option<Vec<u32>>,
}

#[derive(Serialize, Deserialize)]
pub struct HeartbeatMeta {
    /// The command that has just started. This is its session's ID too.
    pub pid: u32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StopMeta {
    #[serde(flatten)]
    pub notes: Notes,
    /// How long the provider held a running agent up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited_seconds: Option<f64>,
    /// The attempt finished the queue, so the caps start again.
    #[serde(skip_serializing_if = "Not::not")]
    pub finished_queue: bool,
}

/// A wait between attempts.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WaitMeta {
    /// The provider said when to come back.
    pub stated: bool,
    /// The wait would have passed a cap, so the run ended instead.
    #[serde(skip_serializing_if = "Not::not")]
    pub declined: bool,
}

/// Returns an event of this moment that carries `meta`.
pub fn event_with(kind: Kind, meta: &impl Serialize) -> Event {
    Event { meta: Some(Json::of(meta).expect("meta is valid JSON")), ..Event::now(kind) }
}

/// Reads an event's `meta`, which another scheduler may have filled with anything.
pub fn meta_of<T: DeserializeOwned>(event: &Event) -> Option<T> {
    event.meta.as_ref()?.parse().ok()
}
