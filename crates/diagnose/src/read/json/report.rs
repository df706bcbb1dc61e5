//! Rewrites a parsed document as lines: for each failure, what failed, its message and its trace.

use super::fields::{self, Field, Outcome, field};
use super::parse::{Node, Value};
use crate::formats::{self, place};
use crate::line::{Meaning, Role};
use crate::mask::{MASK, is_secret_name};
use crate::read::Entry;
use crate::text::payload;

const SHORT_VALUE: usize = 80;
const SUMMARY_BYTES: usize = 240;
const MOST_ENTRIES: usize = 50_000;

/// What the objects around a node say about it.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    /// The role of its messages, if it is part of an error.
    role: Option<Role>,
    key: &'a str,
    id: Option<&'a str>,
    file: Option<&'a str>,
}

pub fn describe(document: &Node, entries: &mut Vec<Entry>) {
    // A stream of events, as from `go test -json`, carries a program's output a line at a time.
    if let Some(output) =
        fields::find(document, Field::Output).filter(|text| text.ends_with('\n') && text.lines().count() == 1)
    {
        return entries.push(Entry::Text(output.to_owned(), None));
    }
    let first = entries.len();
    walk(document, Scope::default(), entries);
    if entries.len() == first {
        entries.push(Entry::Known(summary(document, false), Role::Plain.into()));
    }
}

fn walk<'a>(node: &'a Node<'a>, scope: Scope<'a>, entries: &mut Vec<Entry>) {
    if entries.len() > MOST_ENTRIES || !node.is_alarming && scope.role.is_none() {
        return;
    }
    match &node.value {
        Value::Object(_) => describe_object(node, scope, entries),
        Value::List(items) => items.iter().for_each(|item| walk(item, scope, entries)),
        Value::Text(_) | Value::Word(_) if !fields::is_present(node) || is_secret_name(scope.key) => {}
        Value::Text(text) => entries.push(text_entry(&node.key, text, scope.role)),
        Value::Word(word) if word.contains('(') => entries.push(text_entry(&node.key, word, scope.role)),
        Value::Word(_) => {}
    }
}

fn describe_object<'a>(object: &'a Node<'a>, outer: Scope<'a>, entries: &mut Vec<Entry>) {
    let children = object.children();
    let outcome = children.iter().map(fields::outcome).max().unwrap_or(Outcome::Unknown);
    let location = fields::location(object, outer.file);
    let has_message = fields::find(object, Field::Message).is_some();
    let role = match outcome {
        Outcome::Failed | Outcome::HoldsError => {
            Some(outer.role.filter(|&role| role == Role::Cause).unwrap_or(Role::Error))
        }
        Outcome::Warned => Some(Role::Warning),
        Outcome::Passed => None,
        // A linter's finding is a message with a place.
        Outcome::Unknown => outer.role.or((has_message && location.is_some()).then_some(Role::Complaint)),
    };
    let id = own_id(object, outer).or(outer.id.filter(|_| !object.key.is_empty() || outer.role.is_some()));
    let file = fields::find(object, Field::File).or(outer.file);
    // rustc and others give the whole report as they would have printed it.
    if let Some(rendered) = children
        .iter()
        .find(|child| child.key == "rendered")
        .and_then(Node::scalar)
        .filter(|text| text.contains('\n'))
    {
        return entries.push(Entry::Text(rendered.to_owned(), None));
    }

    let first = entries.len();
    let (mut messages, mut nested) = (Vec::new(), Vec::new());
    for child in children {
        let kind = field(&child.key);
        let is_scalar = child.scalar().is_some();
        let child_role = match (kind, role) {
            (Field::Error | Field::Trace | Field::Message, None)
                if outcome == Outcome::Passed && (is_scalar || kind != Field::Message) =>
            {
                continue;
            }
            (Field::Place | Field::Id { .. } | Field::File | Field::Kind | Field::Status, _) if is_scalar => {
                continue;
            }
            (Field::Place, _) => continue,
            // One word, such as Cargo's `"reason": "build-finished"`, is a tag and no message.
            (Field::Message, _)
                if child.key == "reason"
                    && child.scalar().is_some_and(|word| word.contains('-') && !word.contains(' ')) =>
            {
                continue;
            }
            (Field::Cause, Some(Role::Error | Role::Cause)) => Some(Role::Cause),
            (Field::Error | Field::Message, _) => role,
            (Field::Details, Some(Role::Error)) if !is_scalar || !has_message => {
                Some(if has_message { Role::Detail } else { Role::Error })
            }
            (Field::Trace | Field::Details, Some(_)) => Some(Role::Detail),
            _ => None,
        };
        let is_message = is_scalar && matches!(kind, Field::Error | Field::Message);
        let scope = Scope { role: child_role, key: &child.key, id, file };
        walk(child, scope, if is_message { &mut messages } else { &mut nested });
    }
    let holds_failed_test = nested.iter().any(|entry| matches!(entry, Entry::Known(_, meaning) if meaning.id.is_some() && meaning.id.as_deref() != id));
    let is_failure = matches!(outcome, Outcome::Failed | Outcome::HoldsError);
    if role.is_some() || !messages.is_empty() && id.is_some() {
        let id = id.filter(|_| is_failure && !holds_failed_test);
        let heading = match (id, role) {
            (Some(_), _) => Role::FailedTest,
            (None, Some(Role::Warning) | None) => Role::Plain,
            (None, _) if is_failure => Role::Verdict,
            (None, _) => Role::Detail,
        };
        let path = if outer.key.is_empty() { String::new() } else { format!("{}: ", outer.key) };
        let summary = summary(object, role.is_some());
        if summary != "{}" || id.is_some() {
            entries.push(Entry::Known(path + &summary, Meaning { id: id.map(Box::from), ..heading.into() }));
        }
    }
    entries.append(&mut messages);
    if let Some(Entry::Known(_, meaning)) = entries[first..]
        .iter_mut()
        .find(|entry| matches!(entry, Entry::Known(_, meaning) if meaning.message.is_some()))
    {
        let kind = fields::find(object, Field::Kind)
            .or_else(|| fields::find(object, Field::Id { rank: 2 }))
            .filter(|kind| kind.ends_with("Error") || kind.ends_with("Exception"));
        if let (Some(kind), Some(message)) = (kind, &meaning.message)
            && !message.contains(kind)
        {
            meaning.message = Some(format!("{kind}: {message}").into());
        }
        // "The command failed" around a failure of its own is only the envelope.
        let wraps_error = nested.iter().any(|entry| {
            matches!(entry, Entry::Known(_, inner) if inner.role == Role::Error)
                || matches!(entry, Entry::Text(text, _) if text.starts_with('{'))
        });
        if wraps_error && meaning.role == Role::Error {
            meaning.role = Role::Complaint;
        }
    }
    if let (Some(location), Some(_)) = (location, role) {
        let text = format!("at {}:{}", location.file, location.line);
        entries.push(Entry::Known(
            text,
            Meaning { place: Some(Box::new(place::place(location))), ..Role::Frame.into() },
        ));
    }
    entries.append(&mut nested);
}

/// Returns the name of the test or record that an object stands for.
fn own_id<'a>(object: &'a Node<'a>, outer: Scope) -> Option<&'a str> {
    let has = |keys: &[&str]| object.children().iter().any(|child| keys.contains(&&*child.key));
    let is_error = outer.role.is_some() && !object.key.is_empty();
    // An error's `id`, a request's in JSON-RPC, a logger's or a rule's `name` and a problem's `title` name no record.
    let is_record = |field: &&Node| match &*field.key {
        "id" => !has(&["jsonrpc"]),
        "name" => !has(&["level", "severity"]) && !field.scalar().is_some_and(|name| name.ends_with("Error")),
        "title" => !has(&["detail"]),
        _ => true,
    };
    let ranked = object.children().iter().filter(is_record).filter_map(|child| match field(&child.key) {
        Field::Id { rank } if rank == 0 || !is_error => Some((rank, child.scalar()?)),
        _ => None,
    });
    let named = ranked.filter(|(_, id)| !matches!(*id, "" | "null" | "None")).min_by_key(|&(rank, _)| rank);
    named.map(|(_, id)| id).or_else(|| leading_name(object, outer).filter(|_| !has(&["severity"])))
}

/// Records with any other key for their name tend to start with it.
fn leading_name<'a>(object: &'a Node<'a>, outer: Scope) -> Option<&'a str> {
    let Node { key, value: Value::Text(name), .. } = object.children().first()? else { return None };
    let is_item = object.key.is_empty() && outer.role.is_none();
    let is_name = name.len() <= SHORT_VALUE && name.starts_with(char::is_alphabetic) && !name.contains(' ');
    let is_one_of_many = !outer.key.is_empty() || name.contains(|c: char| c.is_ascii_digit());
    (is_item && is_name && is_one_of_many && field(key) == Field::Other && !is_secret_name(key))
        .then_some(name)
}

fn text_entry(key: &str, text: &str, role: Option<Role>) -> Entry {
    let text = text.trim_end();
    if key.is_empty() || text.contains(['\n', '{']) {
        return Entry::Text(text.to_owned(), role);
    }
    let folded = payload::fold(text);
    let own = formats::meaning(&folded[..folded.floor_char_boundary(1000)]);
    let is_only_payload = folded.len() < text.len() && folded.starts_with('[') && folded.ends_with("bytes]");
    let role = if is_only_payload { Role::Plain } else { role.unwrap_or(own.role) };
    Entry::Known(
        format!("\"{key}\": \"{text}\""),
        Meaning { role, message: Some(text.into()), id: None, place: own.place },
    )
}

/// Returns an object's short fields, the telling ones first, and a marker for each long one.
fn summary(node: &Node, is_failure: bool) -> String {
    let Value::Object(children) = &node.value else { return payload::marker("list", node.bytes) };
    let is_telling = |child: &&Node| {
        matches!(
            field(&child.key),
            Field::Id { .. }
                | Field::Kind
                | Field::Status
                | Field::Succeeded
                | Field::Failed
                | Field::ExitCode
        )
    };
    let is_told_apart = |child: &Node| match field(&child.key) {
        Field::Error | Field::Message => is_failure,
        Field::Trace | Field::Cause | Field::Place => true,
        _ => false,
    };
    let others =
        children.iter().filter(|child| !is_telling(child) && !child.key.is_empty() && !is_told_apart(child));
    let mut parts = Vec::new();
    let mut room = SUMMARY_BYTES;
    for child in children.iter().filter(is_telling).chain(others) {
        let value = match &child.value {
            _ if is_secret_name(&child.key) => MASK.to_owned(),
            Value::Word(word) => (*word).to_owned(),
            Value::Text(text) if text.len() <= SHORT_VALUE || is_telling(&child) => format!("\"{text}\""),
            Value::Text(text) if text.starts_with('<') && text.contains("<svg") => {
                payload::marker("SVG", text.len())
            }
            Value::Text(text) => payload::marker("text", text.len()),
            Value::List(_) if child.bytes > SHORT_VALUE => payload::marker("list", child.bytes),
            Value::Object(_) if child.bytes > SHORT_VALUE => payload::marker("object", child.bytes),
            Value::List(_) | Value::Object(_) => continue,
        };
        let part = format!("\"{}\": {value}", child.key);
        if let Some(left) = room.checked_sub(part.len()) {
            room = left;
            parts.push(part);
        }
    }
    format!("{{{}}}", parts.join(", "))
}
