//! JSON fields that are read only on demand, and never fail a line by changing their type.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use compact_str::CompactString;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use unstall_events::Time;

use crate::detail::{Call, Subject};
use crate::signal::Tool;

/// Any JSON value, as written. A missing field is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Field<'a>(&'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Field<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()))
    }
}

impl<'a> Field<'a> {
    /// Takes text that is known to be JSON.
    pub fn of(json: &'a str) -> Self {
        Self(json)
    }

    pub fn json(self) -> &'a str {
        self.0
    }

    pub fn is_set(self) -> bool {
        !matches!(self.0, "" | "null" | "false")
    }

    /// Returns a string with its escapes left in, which costs nothing. Any other value is empty.
    pub fn word(self) -> &'a str {
        self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    pub fn id(self) -> CompactString {
        self.word().into()
    }

    /// Returns a string's text. Any other value is empty.
    pub fn text(self) -> Cow<'a, str> {
        let word = self.word();
        if word.contains('\\') { self.parse().map_or(Cow::Borrowed(word), Cow::Owned) } else { word.into() }
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        if self.is_set() { serde_json::from_str(self.0).ok() } else { None }
    }

    /// Returns a member of an object. It reads all of the object, so it is for small or rare ones.
    pub fn get(self, key: &str) -> Self {
        let members = self.parse::<BTreeMap<&str, Self>>();
        members.and_then(|members| members.get(key).copied()).unwrap_or_default()
    }

    /// Returns the items of an array. Any other value has none.
    pub fn items(self) -> Vec<Self> {
        self.parse().unwrap_or_default()
    }

    /// Returns this value, or `other` if there is none.
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    pub fn integer(self) -> Option<u64> {
        self.amount().map(|amount| amount as u64)
    }

    pub fn count(self) -> u64 {
        self.integer().unwrap_or(0)
    }

    /// Returns a number that is not negative.
    pub fn amount(self) -> Option<f64> {
        self.0.trim_matches('"').parse().ok().filter(|amount| (0.0..f64::INFINITY).contains(amount))
    }

    pub fn milliseconds(self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.amount()? / 1e3).ok()
    }

    pub fn epoch_milliseconds(self) -> Option<Time> {
        (self.amount()? / 1e3).to_string().parse().ok()
    }

    /// Reads RFC 3339 or epoch seconds.
    pub fn time(self) -> Option<Time> {
        if self.is_set() { self.0.trim_matches('"').parse().ok() } else { None }
    }
}

/// A value that is a `T` when it is an object or an array. Reading it takes one pass, however large it is.
#[derive(Default)]
pub(super) enum Nested<T> {
    Value(T),
    /// The start of a string.
    Text(CompactString),
    #[default]
    Other,
}

impl<T: Default> Nested<T> {
    pub fn value(self) -> T {
        if let Self::Value(value) = self { value } else { T::default() }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Nested<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NestedVisitor(PhantomData))
    }
}

struct NestedVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for NestedVisitor<T> {
    type Value = Nested<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object, an array or a string")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Nested<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Nested::Value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Nested<T>, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(items)).map(Nested::Value)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Nested<T>, E> {
        Ok(Nested::Text(head(text, 24).into()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Nested<T>, E> {
        Ok(Nested::Other)
    }
}

/// Describes a call to the tool `name` by its `input`, whose members most agents name alike.
pub(super) fn call(id: Field, name: Field, tool: Tool, input: Field) -> Call {
    const SUBJECTS: [&str; 9] = [
        "file_path",
        "filePath",
        "notebook_path",
        "pattern",
        "path",
        "dir_path",
        "url",
        "query",
        "description",
    ];
    let members = input.parse::<BTreeMap<&str, Field>>().unwrap_or_default();
    let text = |key| members.get(key).map(|value| value.text().into_owned());
    let other = || Subject::Other(SUBJECTS.into_iter().find_map(text).unwrap_or_default());
    Call { id: id.id(), name: name.id(), tool, subject: text("command").map_or_else(other, Subject::Command) }
}

/// Returns at most the first `bytes` of `text`.
pub(super) fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
