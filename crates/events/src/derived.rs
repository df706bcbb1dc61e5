//! Reads the rarer parts of an event, whose speed does not matter, through their derived readers.

use serde::de::DeserializeOwned;

use crate::{Details, Kind, NightEvent};

/// An event's text, and the first of its fields that nothing has read.
pub(crate) struct Reading<'a> {
    pub text: &'a str,
    /// Says whether the event's other reader has taken a field.
    pub is_taken: &'a dyn Fn(&str) -> bool,
    pub stray: Option<String>,
}

type ReadNight = fn(&mut Reading<'_>) -> serde_json::Result<NightEvent>;

macro_rules! night_types {
    ($($variant:ident $name:literal,)*) => {
        /// The `type` of each event of a night, with its reader.
        pub(crate) const NIGHT_TYPES: &[(&str, ReadNight)] =
            &[$(($name, |reading| reading.read().map(NightEvent::$variant))),*];

        impl NightEvent {
            /// Returns the event's `type`.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $name),* }
            }
        }

        $(impl From<crate::$variant> for Kind {
            fn from(event: crate::$variant) -> Self {
                Self::Night(Box::new(NightEvent::$variant(event)))
            }
        })*
    };
}

night_types! {
    Start "start",
    Adopt "adopt",
    Describe "describe",
    Change "change",
    Switch "switch",
    Check "check",
    Review "review",
    Land "land",
    Park "park",
    Judged "judged",
    Tick "tick",
    SetAside "setAside",
    Note "note",
    Hint "hint",
    Accept "accept",
    StopRun "stopRun",
    Halt "halt",
}

/// Returns the `v` of an event's text, whatever its other fields hold.
pub(crate) fn version_of(text: &[u8]) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        v: u64,
    }
    serde_json::from_slice(text).ok().map(|Versioned { v }| v)
}

#[derive(serde::Deserialize)]
struct NoFields {}

impl Reading<'_> {
    fn read<T: DeserializeOwned>(&mut self) -> serde_json::Result<T> {
        serde_ignored::deserialize(&mut serde_json::Deserializer::from_str(self.text), |path| {
            let name = path.to_string().replace(".?", "");
            if self.stray.is_none() && !(self.is_taken)(&name) {
                self.stray = Some(name);
            }
        })
    }

    /// Returns the further fields of an event of this type, if it has any.
    pub fn details(&mut self, kind: &str) -> serde_json::Result<Option<Details>> {
        Ok(match kind {
            "replan" => self.given()?.map(Details::Replan),
            "handoff" => self.given()?.map(Details::Handoff),
            "providerWait" => self.given()?.map(Details::Wait),
            "heartbeat" => self.given()?.map(Details::Heartbeat),
            "stop" => self.given()?.map(Details::Stop),
            _ => self.read().map(|NoFields {}| None)?,
        })
    }

    fn given<T: DeserializeOwned + Default + PartialEq>(&mut self) -> serde_json::Result<Option<T>> {
        Ok(Some(self.read()?).filter(|details| *details != T::default()))
    }
}
