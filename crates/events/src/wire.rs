//! Reads one event from its JSON text.
//!
//! The object is read once, field by field, so `type` may stand anywhere and an error names its field.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::Deserializer;
use serde::de::{self, MapAccess, SeqAccess};
use serde_json::error::Category;
use uuid::Uuid;

use crate::derived::{NIGHT_TYPES, Reading, version_of};
use crate::seeds::{Name, OrNull, Text};
use crate::spelling::unknown;
use crate::time::WrittenTime;
use crate::vocabulary::{Field, Type};
use crate::{
    Event, EventError, FORMAT_VERSION, Json, Kind, MAX_RECORDS, Outcome, Record, Time, Wait, Worker, format1,
};

/// Reads a list of records, and refuses it as soon as it is too long.
struct List<'a>(&'a mut Option<Vec<Record>>);

impl<'de> de::DeserializeSeed<'de> for List<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> de::Visitor<'de> for List<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        let list = self.0.insert(Vec::with_capacity(4));
        while seq.next_element_seed(Name(|name: &str| Record::new(name).map(|it| list.push(it))))?.is_some() {
            if list.len() > MAX_RECORDS {
                return Err(de::Error::custom(EventError::TooManyRecords));
            }
        }
        Ok(())
    }
}

/// Returns a function that parses its text into `slot`.
#[inline]
fn into<T: FromStr>(slot: &mut Option<T>) -> impl FnOnce(&str) -> Result<(), T::Err> {
    |text| text.parse().map(|value| *slot = Some(value))
}

/// An object's fields, before its type is known. `null` stands for a field left out.
#[derive(Default)]
struct Fields {
    given: u32,
    /// The field being read, for an error to name.
    current: Option<Field>,
    /// It has a field that its type does not have here.
    has_others: bool,
    /// The fields that the type may have, if that is known before they are read.
    wanted: Option<u32>,
    refusal: Option<Box<EventError>>,
    kind: Option<Type>,
    at: Option<Time>,
    worker: Option<Worker>,
    id: Option<Uuid>,
    meta: Option<Json>,
    version: Option<u64>,
    list: Option<Vec<Record>>,
    json: Option<Json>,
    text: Option<CompactString>,
    flag: Option<bool>,
    number: Option<f64>,
    from: Option<Worker>,
    since: Option<Time>,
}

impl Fields {
    #[inline]
    fn read(&mut self, text: &str) -> Result<(), EventError> {
        let mut json = serde_json::Deserializer::from_str(text);
        let result = json.deserialize_map(&mut *self).and_then(|()| json.end());
        result.map_err(|error| explain(&error, self.current, text))
    }

    /// Keeps the first refusal for later: a newer `v` further on overrules it.
    #[inline]
    fn keep<T>(&mut self, result: Result<T, Box<EventError>>) -> Option<T> {
        result.map_err(|error| self.refusal.get_or_insert(error)).ok()
    }

    #[inline]
    fn read_time<'de, A: MapAccess<'de>>(&mut self, map: &mut A) -> Result<Option<Time>, A::Error> {
        Ok(map.next_value::<Option<WrittenTime>>()?.and_then(|time| self.keep(time.0)))
    }

    #[inline]
    fn take_event(&mut self, text: &str, now: Option<Time>) -> Result<Event, EventError> {
        match self.version {
            Some(version) if version > FORMAT_VERSION => return Err(EventError::Newer(version)),
            Some(0) => return Err(bad_field(Field::Version, "there is no version 0")),
            _ => {}
        }
        if let Some(refusal) = self.refusal.take() {
            return Err(*refusal);
        }
        let Some(kind) = self.kind else {
            self.read_rest(text, now, |reading| reading.details(""))?;
            return Err(EventError::Missing("type"));
        };
        let list = self.list.take();
        let need = |list: Option<Vec<Record>>| required(list, "records");
        // A misspelt field is a better message than the missing one that it causes.
        let details = match kind {
            Type::Night(_) => None,
            _ if self.has_others => self.read_rest(text, now, |reading| reading.details(kind.name()))?,
            _ => None,
        };
        let kind = match kind {
            Type::Replan => Kind::Replan { records: need(list)?, sizing: self.json.take() },
            Type::Handoff => {
                Kind::Handoff { records: need(list)?, from: self.from.take(), module: self.text.take() }
            }
            Type::ProviderWait => {
                let wait = match (self.number, self.since) {
                    (Some(seconds), None) => Wait::of_seconds(seconds)?,
                    (None, Some(since)) => Wait::Since(since),
                    _ => return Err(EventError::AmbiguousWait),
                };
                Kind::ProviderWait { wait, reason: self.text.take() }
            }
            Type::Progress => Kind::Progress {
                records: need(list)?,
                done: self.flag == Some(true),
                evidence: self.text.take(),
            },
            Type::Phase => Kind::Phase { name: required(self.text.take(), "name")? },
            Type::Heartbeat => Kind::Heartbeat,
            Type::Ready => Kind::Ready { records: need(list)? },
            Type::Receipt => Kind::Receipt { records: need(list)?, ok: required(self.flag, "ok")? },
            Type::Stop => Kind::Stop {
                outcome: self.text.take().map(|text| text.parse::<Outcome>()).transpose()?,
                blamed: list.unwrap_or_default(),
                diagnosis: self.json.take(),
                cost_usd: self.number,
            },
            Type::Retry => Kind::Retry { records: need(list)? },
            Type::Night(place) => {
                Kind::Night(self.read_rest(text, now, NIGHT_TYPES[usize::from(place)].1)?.into())
            }
        };
        let at = required(self.at.or(now), "at")?;
        kind.check(at)?;
        let mut details = details.map(Box::new);
        // Input is of the newest format unless it says otherwise, and a stored line of the first.
        if self.version.map_or(now.is_none(), |version| version == 1) && details.is_none() {
            details = format1::details_of(&kind, self.meta.as_ref());
        }
        let worker = self.worker.take().unwrap_or_default();
        Ok(Event { kind, details, at, worker, id: self.id, meta: self.meta.take() })
    }

    /// Reads the fields that were passed over. Only input, which comes with `now`, is refused for a stray one.
    #[cold]
    fn read_rest<T>(
        &self,
        text: &str,
        now: Option<Time>,
        read: impl FnOnce(&mut Reading<'_>) -> serde_json::Result<T>,
    ) -> Result<T, EventError> {
        let allowed = self.kind.map_or(u32::MAX, Type::fields);
        let is_taken = |name: &str| Field::named(name).is_some_and(|field| field.bit() & allowed != 0);
        let mut reading = Reading { text, is_taken: &is_taken, stray: None };
        let result = read(&mut reading);
        if let Some(stray) = reading.stray.filter(|_| now.is_some()) {
            let known = Field::ALL.iter().map(|field| field.name()).filter(|name| is_taken(name));
            return Err(unknown("field", &stray, known.collect()));
        }
        result.map_err(|error| EventError::BadShape(cause_of(&error).into()))
    }
}

#[inline]
fn required<T>(value: Option<T>, field: &'static str) -> Result<T, EventError> {
    match value {
        Some(value) => Ok(value),
        None => Err(EventError::Missing(field)),
    }
}

impl<'de> de::Visitor<'de> for &mut Fields {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key_seed(Text(|key: &str| Ok::<_, Infallible>(Field::named(key))))? {
            let wanted = self.wanted.unwrap_or(u32::MAX);
            let Some(field) = key.filter(|field| field.bit() & wanted != 0) else {
                self.has_others = true;
                map.next_value::<de::IgnoredAny>()?;
                continue;
            };
            if self.given & field.bit() != 0 {
                self.refusal.get_or_insert(EventError::Repeated(field.name()).into());
            }
            self.given |= field.bit();
            self.current = Some(field);
            // No type has two fields of one shape, so those share a slot.
            match field {
                Field::Type => {
                    let kind =
                        map.next_value_seed(Text(|name: &str| Ok::<_, Infallible>(Type::named(name))))?;
                    self.kind = self.keep(kind);
                    self.wanted = self.kind.map(Type::fields);
                }
                Field::At => self.at = self.read_time(&mut map)?,
                Field::Since => self.since = self.read_time(&mut map)?,
                Field::Worker => map.next_value_seed(OrNull(Name(into(&mut self.worker))))?,
                Field::From => map.next_value_seed(OrNull(Name(into(&mut self.from))))?,
                Field::Id => map.next_value_seed(OrNull(Text(into(&mut self.id))))?,
                Field::Meta => self.meta = map.next_value()?,
                Field::Version => self.version = map.next_value()?,
                Field::Records | Field::Blamed => map.next_value_seed(OrNull(List(&mut self.list)))?,
                Field::Sizing | Field::Diagnosis => self.json = map.next_value()?,
                Field::Module | Field::Reason | Field::Evidence | Field::Name | Field::Outcome => {
                    map.next_value_seed(OrNull(Text(into(&mut self.text))))?;
                }
                Field::Done | Field::Ok => self.flag = map.next_value()?,
                Field::Seconds | Field::CostUsd => self.number = map.next_value()?,
            }
        }
        Ok(())
    }
}

fn bad_field(field: Field, cause: &str) -> EventError {
    EventError::BadField { field: field.name(), cause: cause.into(), hint: field.hint() }
}

/// Returns a JSON error's message without its line, which counts from the event and not the file.
pub(crate) fn cause_of(error: &serde_json::Error) -> String {
    let mut message = error.to_string();
    message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
    message
}

#[cold]
fn explain(error: &serde_json::Error, field: Option<Field>, text: &str) -> EventError {
    match (error.classify(), field) {
        (Category::Data, None) => EventError::NotAnObject,
        // A newer format may have changed any field's shape.
        (Category::Data, Some(field)) => match version_of(text.as_bytes()) {
            Some(v) if v > FORMAT_VERSION => EventError::Newer(v),
            _ => bad_field(field, &cause_of(error)),
        },
        _ => EventError::Json(format!("{} at column {}", cause_of(error), error.column()).into()),
    }
}

impl Event {
    /// Reads an event from its JSON text.
    ///
    /// With `now` it is input: that is its time if it has none, and an unknown field is refused. Without, it is
    /// a stored line, whose unknown fields are passed over so that adding one needs no new format.
    #[inline]
    pub fn parse(text: &str, now: Option<Time>) -> Result<Self, EventError> {
        let mut fields = Fields::default();
        fields.read(text)?;
        // A field of another type that stood before `type` may have taken a slot.
        if fields.wanted.is_some_and(|wanted| fields.given & !wanted != 0) {
            fields = Fields { wanted: fields.wanted, ..Fields::default() };
            fields.read(text)?;
        }
        fields.take_event(text, now)
    }
}
