//! The types of event that `wire` reads by itself, and the fields of each.

use crate::EventError;
use crate::derived::NIGHT_TYPES;
use crate::spelling::lookup;

macro_rules! fields {
    ($($variant:ident $name:literal $hint:literal,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Field { $($variant),* }

        impl Field {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            #[inline]
            pub fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn hint(self) -> &'static str {
                match self { $(Self::$variant => concat!("`", $name, "` is ", $hint)),* }
            }
        }
    };
}

fields! {
    Type "type" "a string such as \"handoff\"",
    At "at" "a time such as \"2026-01-31T22:15:00Z\", or epoch seconds",
    Worker "worker" "one non-empty line of text",
    Id "id" "a UUID; leave it out to get one, and keep other IDs in `meta`",
    Meta "meta" "any JSON",
    Version "v" "1 or 2, or left out",
    Records "records" "a list of at most 100000 names, each one non-empty line of text",
    Sizing "sizing" "a decision",
    From "from" "a worker's name",
    Module "module" "a string",
    Seconds "seconds" "a number",
    Since "since" "a time such as \"2026-01-31T22:15:00Z\", or epoch seconds",
    Reason "reason" "a string",
    Done "done" "true or false",
    Evidence "evidence" "a string",
    Name "name" "a string",
    Ok "ok" "true or false",
    Outcome "outcome" "a string such as \"failed\"",
    Blamed "blamed" "a list of at most 100000 names, each one non-empty line of text",
    Diagnosis "diagnosis" "any JSON",
    CostUsd "costUsd" "a number",
}

impl Field {
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Replan,
    Handoff,
    ProviderWait,
    Progress,
    Phase,
    Heartbeat,
    Ready,
    Receipt,
    Stop,
    Retry,
    /// A place in `NIGHT_TYPES`.
    Night(u8),
}

impl Type {
    const NAMES: [(&str, Self); 10] = [
        ("replan", Self::Replan),
        ("handoff", Self::Handoff),
        ("providerWait", Self::ProviderWait),
        ("progress", Self::Progress),
        ("phase", Self::Phase),
        ("heartbeat", Self::Heartbeat),
        ("ready", Self::Ready),
        ("receipt", Self::Receipt),
        ("stop", Self::Stop),
        ("retry", Self::Retry),
    ];

    #[inline]
    pub fn named(text: &str) -> Result<Self, Box<EventError>> {
        if let Some((_, plain)) = Self::NAMES.iter().find(|(name, _)| *name == text) {
            return Ok(*plain);
        }
        let night = NIGHT_TYPES.iter().zip(0..).map(|((name, _), place)| (*name, Self::Night(place)));
        Ok(lookup("type", &Self::NAMES.into_iter().chain(night).collect::<Vec<_>>(), text)?)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, kind)| *kind == self).map_or("", |(name, _)| name)
    }

    /// Returns the bits of the fields that this type may have.
    pub fn fields(self) -> u32 {
        use Field as F;
        let own = match self {
            Self::Replan => F::Records.bit() | F::Sizing.bit(),
            Self::Handoff => F::Records.bit() | F::From.bit() | F::Module.bit(),
            Self::ProviderWait => F::Seconds.bit() | F::Since.bit() | F::Reason.bit(),
            Self::Progress => F::Records.bit() | F::Done.bit() | F::Evidence.bit(),
            Self::Phase => F::Name.bit(),
            Self::Heartbeat | Self::Night(_) => 0,
            Self::Ready | Self::Retry => F::Records.bit(),
            Self::Receipt => F::Records.bit() | F::Ok.bit(),
            Self::Stop => F::Outcome.bit() | F::Blamed.bit() | F::Diagnosis.bit() | F::CostUsd.bit(),
        };
        own | F::Type.bit() | F::At.bit() | F::Worker.bit() | F::Id.bit() | F::Meta.bit() | F::Version.bit()
    }
}
