//! Rewrites a parsed document as lines: for each failure, what failed, its message and its trace.

use unstall_mask::{is_secret_name, mask_credentials};

use super::fields::{self, Field, Outcome, field};
use super::identity;
use super::parse::{Node, Value};
use super::summary::summary;
use crate::Location;
use crate::formats::{self, name, place};
use crate::line::{Meaning, Role};
use crate::read::{Entry, MOST_ENTRIES, one_line, shortened};
use crate::text::payload;

/// What the objects around a node say about it.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    /// The role of its messages, if it is part of an error.
    role: Option<Role>,
    /// Its own key or, for an item, its list's.
    key: &'a str,
    /// The record that it is part of.
    id: Option<&'a str>,
    file: Option<&'a str>,
    /// The list that it is an item of.
    items: &'a [Node<'a>],
    /// An item of that list has failed.
    is_beside_failure: bool,
    /// The record that it is part of is one of several.
    is_in_item: bool,
}

pub fn describe(document: &Node, entries: &mut Vec<Entry>) {
    // A stream of events, as from `go test -json`, carries a program's output a line at a time.
    let is_one_line = |text: &&str| text.ends_with('\n') && text.lines().count() == 1;
    if let Some(output) = fields::find(document, Field::Output).filter(is_one_line) {
        return entries.push(Entry::Text(output.to_owned(), None));
    }
    let first = entries.len();
    walk(document, Scope::default(), entries);
    // Summaries of documents that went well leave room for a failure after them.
    if entries.len() == first && first < MOST_ENTRIES / 2 {
        let text = match &document.value {
            Value::Object(children) => summary(children.iter()),
            _ => payload::marker("list", document.bytes),
        };
        entries.push(Entry::Known(text, Role::Plain.into()));
    }
}

fn walk<'a>(node: &'a Node<'a>, scope: Scope<'a>, entries: &mut Vec<Entry>) {
    let is_quiet = !node.is_alarming && scope.role.is_none();
    if is_quiet || entries.len() > MOST_ENTRIES || is_secret_name(&node.key) {
        return;
    }
    let lists_failures = scope.role.is_some() && fields::lists_failures(scope.key);
    match &node.value {
        Value::Object(children)
            if (lists_failures
                || scope.key == "errors" && children.iter().all(|child| is_numbered(&child.key)))
                && children.iter().all(|child| field(&child.key) == Field::Other)
                && !node.key.is_empty() =>
        {
            for child in children {
                entries.push(failed_test(format!("failed: {}", child.key), &child.key));
                walk(child, Scope { key: "", ..scope }, entries);
            }
        }
        Value::Object(children) if identity::maps_outcomes(node) => {
            for child in
                children.iter().filter(|child| !child.scalar().is_some_and(formats::outcome::is_pass))
            {
                entries.push(failed_test(format!("failed: {}", child.key), &child.key));
                walk(child, Scope { role: Some(Role::Error), ..scope }, entries);
            }
        }
        Value::Object(_) => describe_object(node, scope, entries),
        // Python lists the innermost frame last, and a trace of lines is read innermost first.
        Value::List(frames) if frames.first().is_some_and(|frame| is_python_frame(frame, scope.key)) => {
            frames.iter().rev().for_each(|frame| walk(frame, scope, entries));
        }
        Value::List(_) if field(scope.key) == Field::Trace && fields::location_in_tuple(node).is_some() => {
            entries.extend(fields::location_in_tuple(node).map(frame));
        }
        Value::List(items) => {
            let is_beside_failure = items.iter().any(|item| fields::outcome_of_object(item).is_failure());
            items.iter().for_each(|item| walk(item, Scope { items, is_beside_failure, ..scope }, entries));
        }
        Value::Text(id) if lists_failures && node.key.is_empty() && !id.contains(' ') => {
            entries.push(failed_test(format!("failed: {id}"), id));
        }
        Value::Text(text)
            if scope.role == Some(Role::Error)
                && node.key.is_empty()
                && field(scope.key) != Field::Message
                && let Some((id, _)) = text.split_once(": ").filter(|(id, _)| name::is_serial(id)) =>
        {
            entries.extend([failed_test(format!("failed: {id}"), id), text_entry("", text, scope.role)]);
        }
        Value::Text(_) | Value::Word(_) if !fields::is_present(node) => {}
        Value::Text(text) => entries.push(text_entry(&node.key, text, scope.role)),
        Value::Word(call) if call.contains('(') => entries.push(text_entry(&node.key, call, scope.role)),
        Value::Word(_) => {}
    }
}

/// An object, with what its fields say about it as a whole.
struct Object<'a> {
    node: &'a Node<'a>,
    outcome: Outcome,
    /// The role of its messages, if it is an error or part of one.
    role: Option<Role>,
    /// It is the value of a field such as `error`.
    is_error: bool,
    has_message: bool,
}

fn describe_object<'a>(node: &'a Node<'a>, outer: Scope<'a>, entries: &mut Vec<Entry>) {
    // rustc and others give the whole report as they would have printed it.
    let rendered = node.children().iter().find(|child| child.key == "rendered").and_then(Node::scalar);
    if let Some(rendered) = rendered.filter(|text| text.contains('\n')) {
        return entries.push(Entry::Text(rendered.to_owned(), None));
    }
    let location = fields::location(node, outer.file);
    if field(outer.key) == Field::Trace
        && let Some(location) = location
    {
        return entries.push(frame(location));
    }
    // Pydantic says where in a document.
    let has_place = location.is_some() || node.has(&["loc"]);
    let object = Object::new(node, outer, has_place);
    let id = object.id(outer);
    let file = fields::find(node, Field::File).or(outer.file);
    let is_keyed_by_name = identity::is_keyed_by_name(node);
    // The texts of a record that went well are its data, and its lists hold what it got over.
    let went_well = fields::went_well(node);
    let is_decoy = outer.is_beside_failure && went_well;
    let is_data = |child: &Node| {
        (went_well || outer.items.len() > 2)
            && child.is_alarming
            && (went_well || field(&child.key) == Field::Other)
            && is_plain(child)
    };

    let (mut messages, mut nested, mut unsaid) = (Vec::new(), Vec::new(), Vec::new());
    for child in node.children() {
        let is_message = child.scalar().is_some() && field(&child.key) != Field::Trace;
        let said = if is_message { &mut messages } else { &mut nested };
        let count = said.len();
        let is_read =
            (!is_decoy || matches!(child.value, Value::Object(_))) && !(went_well && is_flat_data(child));
        if let Some(role) = object.role_of(child).filter(|_| is_read) {
            let role = role.or_else(|| is_data(child).then_some(Role::Suspect));
            let id = if is_keyed_by_name { Some(&*child.key) } else { id };
            walk(
                child,
                Scope {
                    role,
                    key: &child.key,
                    id,
                    file,
                    is_in_item: outer.items.len() > 1,
                    ..Scope::default()
                },
                said,
            );
        }
        if said.len() == count && field(&child.key) != Field::Place {
            unsaid.push(child);
        }
    }
    object.settle(&mut messages, &nested);

    // A suite fails with its tests, but only they are named.
    let holds_failed_test =
        nested.iter().filter_map(Entry::meaning).any(|inner| inner.id.is_some() && inner.id.as_deref() != id);
    let names_record = unsaid.iter().any(|child| child.key.ends_with("Id") || child.key.ends_with("_id"));
    let label = match outer.key {
        "" if outer.items.is_empty() => String::new(),
        "" => "- ".to_owned(),
        key => format!("{key}: "),
    };
    let heading = label + &summary(unsaid.into_iter());
    match id.filter(|_| (object.has_failed() || id == identity::alias(node)) && !holds_failed_test) {
        Some(id) => entries.push(failed_test(heading, id)),
        None if heading.ends_with("{}") => {}
        None if object.has_failed() => entries.push(Entry::Known(heading, Role::Verdict.into())),
        None if object.is_error
            || object.role.is_some() && names_record
            || !messages.is_empty() && (id.is_some() || object.role.is_some()) =>
        {
            entries.push(Entry::Known(heading, Role::Source.into()))
        }
        None => {}
    }
    entries.append(&mut messages);
    let frame = location.filter(|_| object.role.is_some()).map(frame);
    // A message that is an object of its own still comes before its place.
    let own_message = nested.first().and_then(Entry::meaning).is_some_and(|first| first.message.is_some());
    nested.splice(usize::from(own_message)..usize::from(own_message), frame);
    entries.append(&mut nested);
}

impl<'a> Object<'a> {
    fn new(node: &'a Node<'a>, outer: Scope, has_location: bool) -> Self {
        let is_listed_as_failed =
            outer.role.is_some() && node.key.is_empty() && fields::lists_failures(outer.key);
        let stated = fields::outcome_of_object(node);
        let outcome =
            if is_listed_as_failed && stated == Outcome::Unknown { Outcome::Failed } else { stated };
        let says = |child: &Node| {
            matches!(field(&child.key), Field::Message | Field::Error)
                && !matches!(child.value, Value::Word(word) if !word.contains('('))
                && fields::is_present(child)
        };
        let has_message = node.children().iter().any(says);
        let is_cause =
            node.children().iter().any(|child| child.key == "is_cause" && child.scalar() == Some("true"));
        let role = match outcome {
            _ if is_cause => Some(Role::Cause),
            // A program that logs an error as a warning goes on.
            _ if outer.role == Some(Role::Warning) && field(&node.key) == Field::Error => outer.role,
            Outcome::Failed | Outcome::HoldsError if outer.role == Some(Role::Cause) => outer.role,
            Outcome::Failed | Outcome::HoldsError => Some(Role::Error),
            Outcome::Warned => Some(Role::Warning),
            Outcome::Passed => None,
            Outcome::Unknown => outer.role.or((has_message && has_location).then_some(Role::Finding)),
        };
        let is_error =
            outer.role == Some(Role::Cause) || outer.role.is_some() && field(&node.key) == Field::Error;
        Self { node, outcome, role, is_error, has_message }
    }

    fn has_failed(&self) -> bool {
        self.outcome.is_failure()
    }

    fn id(&self, outer: Scope<'a>) -> Option<&'a str> {
        let is_field = !self.node.key.is_empty();
        let leading = || {
            identity::distinctive(self.node, outer.items)
                .or_else(|| identity::leading(self.node, !outer.key.is_empty() || outer.items.len() > 1))
                .filter(|_| !is_field && (outer.role.is_none() || fields::lists_failures(outer.key)))
        };
        let inherited = outer.id.filter(|_| is_field || outer.role.is_some() || outer.is_in_item);
        identity::declared(self.node, outer.role.is_some() && is_field, !outer.items.is_empty())
            .filter(|name| !identity::is_shared(name, outer.items))
            .map(|name| identity::behind_title(name, self.node, outer.items).unwrap_or(name))
            .or_else(|| identity::alias(self.node))
            .or_else(leading)
            .or(inherited)
    }

    /// Returns the role of what `child` says: none if its own words decide, and nothing if it is not to be read.
    fn role_of(&self, child: &Node) -> Option<Option<Role>> {
        let (kind, text) = (field(&child.key), child.scalar());
        let is_prose = text.is_some_and(fields::is_prose);
        let first_item = child.children().first().filter(|item| item.key.is_empty());
        let lists_prose = first_item.and_then(Node::scalar).is_some_and(fields::is_prose);
        // With no field for a message, whatever else an error says has to serve as one.
        let as_extra =
            self.role.map(|role| if self.has_message || role == Role::Detail { Role::Detail } else { role });
        Some(match kind {
            Field::Place | Field::Id { .. } | Field::File if text.is_some() => return None,
            Field::Place => None,
            Field::Status | Field::Kind if text.is_some() && !is_prose => return None,
            Field::Error | Field::Trace if self.outcome == Outcome::Passed => return None,
            Field::Trace if self.role == Some(Role::Warning) => return None,
            Field::Message if self.outcome == Outcome::Passed && text.is_some() => return None,
            Field::Error | Field::Message => self.role,
            Field::Failed if text.is_none() => self.role,
            Field::Cause if matches!(self.role, Some(Role::Error | Role::Cause | Role::Detail)) => {
                Some(Role::Cause)
            }
            // An error with a message in another is its cause, whatever the field is called.
            Field::Other | Field::File
                if self.is_error && self.has_message && fields::find(child, Field::Message).is_some() =>
            {
                Some(Role::Cause)
            }
            Field::Other if child.key == "warnings" => Some(Role::Warning),
            Field::Trace => self.role.map(|_| Role::Detail),
            Field::Details
                if text.is_none_or(|text| {
                    (self.is_error && child.key == "data" || text.contains(char::is_whitespace))
                        && payload::kind_of_value(text).is_none()
                }) =>
            {
                as_extra
            }
            // Some loggers wrap the message in an object of fields.
            _ if !self.has_message && fields::find(child, Field::Message).is_some() => self.role,
            _ if child.key == "code" && self.is_error && !self.has_message => self.role,
            _ if lists_prose && (!self.has_message || child.key == "args") => as_extra,
            _ if is_prose || self.is_error && (text.is_none() || child.key == "value") => as_extra,
            _ => None,
        })
    }

    /// Makes the first of several messages the error, under the name of its class.
    fn settle(&self, messages: &mut [Entry], nested: &[Entry]) {
        let is_inner_error = |entry: &Entry| match entry {
            Entry::Known(_, meaning) => meaning.role == Role::Error,
            Entry::Text(text, _) => text.starts_with('{'),
        };
        // "The command failed" around a failure of its own is only the envelope.
        let is_envelope = nested
            .iter()
            .any(|entry| is_inner_error(entry) || matches!(entry, Entry::Text(_, Some(Role::Error))))
            || messages.iter().any(|entry| entry.meaning().is_none() && is_inner_error(entry));
        let mut errors = messages.iter_mut().filter_map(|entry| match entry {
            Entry::Known(_, meaning) => Some(meaning).filter(|meaning| Some(meaning.role) == self.role),
            Entry::Text(..) => None,
        });
        let Some(first) = errors.next() else { return };
        errors.filter(|later| later.role.is_error()).for_each(|later| later.role = Role::Detail);
        let is_class = |child: &&Node| field(&child.key) == Field::Kind || child.key == "name";
        let class = self
            .node
            .children()
            .iter()
            .filter(is_class)
            .filter_map(Node::scalar)
            .find(|name| fields::is_class_name(name));
        if let Some((class, message)) =
            class.zip(first.message.as_deref()).filter(|(class, message)| !message.contains(class))
        {
            first.message = Some(format!("{class}: {message}").into());
        }
        if is_envelope && first.role == Role::Error {
            first.role = Role::Complaint;
        }
    }
}

/// Tells whether `node` is one line of text, with no document in it.
fn is_plain(node: &Node) -> bool {
    node.scalar().is_some_and(|text| !text.contains(['\n', '{']))
}

/// Tells whether `node` is an object of short texts that gives no outcome of its own, as a record's title and ID are.
fn is_flat_data(node: &Node) -> bool {
    matches!(node.value, Value::Object(_))
        && field(&node.key) == Field::Other
        && node.children().iter().all(is_plain)
        && !fields::outcome_of_object(node).is_failure()
}

fn is_python_frame(item: &Node, key: &str) -> bool {
    let is_python = |child: &Node| child.scalar().is_some_and(|file| file.ends_with(".py"));
    item.has(&["lineno"]) || field(key) == Field::Trace && item.children().iter().any(is_python)
}

fn is_numbered(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_digit())
}

fn failed_test(text: String, id: &str) -> Entry {
    Entry::Known(text, Meaning { id: Some(id.into()), ..Role::FailedTest.into() })
}

fn frame(location: Location) -> Entry {
    let text = format!("at {location}");
    Entry::Known(text, Meaning { place: Some(Box::new(place::place(location))), ..Role::Frame.into() })
}

fn text_entry(key: &str, text: &str, role: Option<Role>) -> Entry {
    let text = text.trim_end();
    let role = role.filter(|_| payload::kind_of_value(text).is_none());
    if key.is_empty() || text.contains('\n') || text.contains("{\"") || text.contains("{'") {
        return Entry::Text(text.to_owned(), role);
    }
    let safe = shortened(&mask_credentials(&one_line(text)));
    let own = formats::meaning(&safe);
    // If nothing else says what failed, the message that is unlike the others is the best guess.
    let is_guess = own.role == Role::Plain && field(key) == Field::Message;
    let meaning = Meaning {
        role: role.unwrap_or(if is_guess { Role::Suspect } else { own.role }),
        message: Some(safe),
        id: None,
        place: own.place,
    };
    Entry::Known(format!("\"{key}\": \"{text}\""), meaning)
}
