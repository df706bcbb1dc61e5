//! Queues in JSON: an item a line, an array of items, or a `prd.json`.

use compact_str::{CompactString, ToCompactString};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use unstall_events::Record;
use unstall_resizer::QueueEntry;

use crate::error::line_at;
use crate::queue::Listing;
use crate::source::span_of;
use crate::{Fault, Format, QueueError};

/// A top-level object: an item, or a whole `prd.json`. Fields not named here are the user's own.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object<'a> {
    id: Option<Record>,
    group: Option<Value>,
    #[serde(alias = "depends_on")]
    depends_on: Option<Dependencies>,
    #[serde(borrow, alias = "user_stories")]
    user_stories: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a user story")]
struct Story {
    id: Record,
    group: Option<Value>,
    #[serde(alias = "depends_on", alias = "dependencies")]
    depends_on: Option<Dependencies>,
    priority: Option<Priority>,
    passes: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`dependsOn` is not a list of IDs")]
enum Dependencies {
    Many(Vec<Record>),
    One(Record),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`priority` is neither a number nor a word")]
enum Priority {
    Number(f64),
    Word(String),
}

impl Priority {
    /// Returns the rank, lowest first: `2`, `"2"`, `"P2"` and `"medium"` are the same.
    fn rank(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Word(word) => {
                let word = word.trim().to_ascii_lowercase();
                let named = ["critical", "high", "medium", "low"].iter().position(|name| *name == word);
                named.map(|rank| rank as f64).or_else(|| word.trim_start_matches('p').parse().ok())
            }
        }
    }
}

/// Tells JSON from plain lines that merely open with a bracket, such as `[bug] crash` or `{ make; }`.
pub fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start();
    let opens_with =
        |first, next| text.strip_prefix(first).is_some_and(|rest| rest.trim_start().starts_with(next));
    opens_with('{', '"')
        || opens_with('[', '{')
        || (text.starts_with('[') && serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// Lists the items of `text`, and says which kind of JSON queue it is.
pub fn list(text: &str, listing: &mut Listing) -> Result<Format, QueueError> {
    let mut format = Format::Json;
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| bad_json(text, text, &error))?.get();
        if value.starts_with('[') {
            for item in parse::<Vec<&RawValue>>(text, value)? {
                add_item(text, item.get(), object(text, item.get())?, listing)?;
            }
            continue;
        }
        match object(text, value)? {
            Object { user_stories: Some(stories), .. } => {
                format = Format::Stories;
                add_stories(text, &stories, listing)?;
            }
            item => add_item(text, value, item, listing)?,
        }
    }
    Ok(format)
}

/// Reads an object, or a bare ID that stands for one.
fn object<'a>(text: &str, value: &'a str) -> Result<Object<'a>, QueueError> {
    if value.starts_with('{') {
        parse(text, value)
    } else {
        Ok(Object { id: Some(parse(text, value)?), ..Object::default() })
    }
}

fn add_item(text: &str, value: &str, item: Object, listing: &mut Listing) -> Result<(), QueueError> {
    let span = span_of(text, value);
    let id = item.id.ok_or_else(|| Fault::NoId.at(text, span.start))?;
    listing.add(text, entry(id, item.group, item.depends_on), span)
}

fn add_stories(text: &str, stories: &[&RawValue], listing: &mut Listing) -> Result<(), QueueError> {
    let mut ranked = Vec::with_capacity(stories.len());
    for value in stories {
        let story: Story = parse(text, value.get())?;
        let rank = story.priority.and_then(|priority| priority.rank()).unwrap_or(f64::INFINITY);
        let ticked = story.passes.unwrap_or(false);
        let entry = QueueEntry { ticked, ..entry(story.id, story.group, story.depends_on) };
        ranked.push((rank, entry, span_of(text, value.get())));
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.into_iter().try_for_each(|(_, entry, span)| listing.add(text, entry, span))
}

fn entry(id: Record, group: Option<Value>, dependencies: Option<Dependencies>) -> QueueEntry {
    let group = group.map(|group| match group {
        Value::String(name) => CompactString::from(name),
        other => other.to_compact_string(),
    });
    let depends_on = match dependencies {
        Some(Dependencies::Many(ids)) => ids,
        Some(Dependencies::One(id)) => vec![id],
        None => Vec::new(),
    };
    QueueEntry { id, group, depends_on, ticked: false }
}

/// Reads `value`, a slice of `text`.
fn parse<'a, T: Deserialize<'a>>(text: &str, value: &'a str) -> Result<T, QueueError> {
    serde_json::from_str(value).map_err(|error| bad_json(text, value, &error))
}

/// Restates an error in `value` with its line in the whole of `text`.
fn bad_json(text: &str, value: &str, error: &serde_json::Error) -> QueueError {
    let line = line_at(text, span_of(text, value).start) + error.line().saturating_sub(1);
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let cause = if error.is_data() { cause.to_owned() } else { format!("not valid JSON: {cause}") };
    QueueError::At { line, fault: Fault::BadJson(cause) }
}
