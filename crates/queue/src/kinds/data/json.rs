//! Parses JSON, or JSON Lines, into values with their places.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::value::{Field, Origin, Shape, Value};
use unstall_events::curly_quotes;

use crate::error::{Fault, MAX_DEPTH, QueueError, line_at};
use crate::source::Span;

/// Tells JSON from plain lines that merely open with a bracket, such as `[bug] crash` or `{ make; }`.
pub fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start();
    let opens_with =
        |first, next| text.strip_prefix(first).is_some_and(|rest| rest.trim_start().starts_with(next));
    opens_with('{', '"')
        || opens_with('[', '{')
        || (text.starts_with('[') && serde_json::from_str::<IgnoredAny>(text).is_ok())
}

pub fn parse(text: &str) -> Result<Vec<Value<'_>>, QueueError> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    values.map(|raw| value(text, raw.map_err(|error| bad_json(text, text, &error))?.get(), 0)).collect()
}

/// Reads `raw`, a slice of `text` that is one value.
fn value<'a>(text: &'a str, raw: &'a str, depth: usize) -> Result<Value<'a>, QueueError> {
    let span = Span::of(text, raw);
    if depth > MAX_DEPTH {
        return Err(Fault::TooDeep.at(text, span.start()));
    }
    let refuse = |error| bad_json(text, raw, &error);
    let inner = |raw: &'a RawValue| value(text, raw.get(), depth + 1);
    let shape = match raw.as_bytes()[0] {
        b'{' => {
            let pairs = serde_json::Deserializer::from_str(raw).deserialize_map(Pairs).map_err(refuse)?;
            let mut fields = Vec::with_capacity(pairs.len());
            let mut end = span.start();
            for (Key(key), raw) in pairs {
                let (key_start, value) = (end + text[end..].find('"').unwrap_or_default(), inner(raw)?);
                end = value.span.end();
                fields.push(Field { key, key_start: key_start as u32, value, origin: Origin::Written });
            }
            Shape::Map(fields)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(raw).map_err(refuse)?;
            Shape::List(items.into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        // Half of a surrogate pair is valid JSON but no text, and is kept as written.
        b'"' => Shape::Text(
            (raw.contains('\\').then(|| serde_json::from_str(raw).ok()).flatten())
                .map_or(Cow::Borrowed(&raw[1..raw.len() - 1]), Cow::Owned),
        ),
        b'n' => Shape::Null,
        _ => Shape::Literal(raw.into()),
    };
    Ok(Value { span, shape })
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Reads an object's fields in their order.
struct Pairs;

impl<'a> Visitor<'a> for Pairs {
    type Value = Vec<(Key<'a>, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Restates an error in `value` with its line in the whole of `text`.
fn bad_json(text: &str, value: &str, error: &serde_json::Error) -> QueueError {
    let line = line_at(text, Span::of(text, value).start()) + error.line().saturating_sub(1);
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let quotes = curly_quotes(text.lines().nth(line - 1).unwrap_or_default());
    QueueError::At { line, fault: Fault::BadSyntax(format!("not valid JSON: {cause}{quotes}")) }
}
