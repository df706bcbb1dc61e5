//! Finds the name of the test or record that an object stands for.

use unstall_mask::is_secret_name;

use super::fields::{Field, field, is_class_name, location};
use super::parse::{Node, Value};
use crate::formats::name::{id_stem, is_id_of_run, is_serial};
use crate::formats::outcome;

const MOST_COMPARED: usize = 8;
const LONGEST_GUESS: usize = 80;

/// Returns the name that `object` gives itself. An error's own `id` and `name` describe the error.
pub fn declared<'a>(object: &'a Node<'a>, is_error: bool, is_item: bool) -> Option<&'a str> {
    // A request's number, a logger's or a rule's `name` and a problem's `title` name no record either. Nor does
    // a plain word or a heading for the job that a whole document is about.
    let is_numbered =
        |child: &Node| child.scalar().is_some_and(|name| name.contains(|c: char| c.is_ascii_digit()));
    let names_record = |child: &&Node| match &*child.key {
        "id" if object.has(&["detail"]) && object.has(&["title"]) => false,
        "id" => !object.has(&["jsonrpc"]) || is_item || matches!(child.value, Value::Text(_)),
        // Only its other lines tell whether a log is that of one job.
        "job" | "jobId" | "job_id" | "task" if is_log_line(object) => false,
        "job" | "task" => is_item || is_numbered(child),
        "name" | "title" if !is_item && matches!(&*object.key, "job" | "stage" | "step" | "workflow") => {
            is_numbered(child)
        }
        "name" | "title" if !is_item && child.scalar().is_some_and(is_heading) => false,
        "name" | "title" if !is_item && object.has(&["workflow", "pipeline", "tool", "operation"]) => false,
        "name" => {
            !is_log_line(object) && !child.scalar().is_some_and(|it| is_class_name(it) || it == "exception")
        }
        "title" => !object.has(&["detail", "instance", "type"]),
        _ => true,
    };
    let ranked = object.children().iter().filter(names_record).filter_map(|child| match field(&child.key) {
        Field::Id { rank } if rank == 0 || !is_error => Some((rank, child.scalar()?)),
        _ => None,
    });
    ranked
        .filter(|(_, id)| !matches!(*id, "" | "null" | "None"))
        .min_by_key(|&(rank, _)| rank)
        .map(|(_, id)| id)
}

/// Returns the alias in the `path` of a GraphQL error. One that was given to each of a batch has a number.
pub fn alias<'a>(error: &'a Node<'a>) -> Option<&'a str> {
    let path = error.children().iter().find(|child| child.key == "path")?;
    let Value::Text(alias) = &path.children().first()?.value else { return None };
    alias.contains(|c: char| c.is_ascii_digit()).then_some(alias)
}

/// Records with any other key for their name tend to start with it.
pub fn leading<'a>(object: &'a Node<'a>, is_in_list: bool) -> Option<&'a str> {
    let Node { key, value: Value::Text(name), .. } = object.children().first()? else { return None };
    let is_one_of_many = is_in_list || name.contains(|c: char| c.is_ascii_digit());
    let is_free_key = field(key) == Field::Other && !is_secret_name(key) && !is_log_line(object);
    (is_name(name) && is_one_of_many && is_free_key).then_some(name)
}

/// Returns the ID of an item that also has a `title` for people to read.
pub fn behind_title<'a>(title: &str, item: &'a Node<'a>, items: &[Node]) -> Option<&'a str> {
    let is_title = title.starts_with(char::is_uppercase) && title.contains(' ');
    let is_id = |child: &&Node| {
        id_stem(&child.key).is_some_and(|stem| !stem.ends_with("line")) && !is_id_of_run(&child.key)
    };
    let is_own = |child: &&Node| {
        let is_same = |other: &Node| other.key == child.key && other.scalar() == child.scalar();
        items.len() > 1
            && items
                .iter()
                .take(MOST_COMPARED)
                .filter(|other| !std::ptr::eq(*other, item))
                .all(|other| !other.children().iter().any(is_same))
    };
    item.children().iter().filter(|_| is_title).filter(is_id).find(is_own)?.scalar()
}

/// Tells whether every item of a list has this `name`, which then tells none apart.
pub fn is_shared(name: &str, items: &[Node]) -> bool {
    let has_name = |item: &Node| {
        item.children()
            .iter()
            .any(|child| matches!(&*child.key, "name" | "title" | "job") && child.scalar() == Some(name))
    };
    items.len() > 2 && items.iter().take(MOST_COMPARED).all(has_name)
}

/// Returns the first field that sets `item` apart from all the others in its list.
pub fn distinctive<'a>(item: &'a Node<'a>, items: &[Node]) -> Option<&'a str> {
    // A file with a line is a place, and one without is a record.
    let is_free =
        |key| field(key) == Field::Other || field(key) == Field::File && location(item, None).is_none();
    item.children().iter().filter(|child| is_free(&child.key) && !is_secret_name(&child.key)).find_map(
        |child| {
            let Value::Text(name) = &child.value else { return None };
            let values = items
                .iter()
                .take(MOST_COMPARED)
                .map(|other| other.children().iter().find(|own| own.key == child.key)?.scalar());
            let values = values.collect::<Option<foldhash::HashSet<_>>>()?;
            (values.len() > 2 && values.len() == items.len().min(MOST_COMPARED) && is_name(name))
                .then_some(&**name)
        },
    )
}

/// As in `Nightly export`.
fn is_heading(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(' ') && !name.contains(|c: char| c.is_ascii_digit())
}

fn is_name(name: &str) -> bool {
    name.len() <= LONGEST_GUESS
        && name.trim_start_matches('/').starts_with(char::is_alphabetic)
        && !name.contains(' ')
        && !outcome::is_failure(name)
}

/// Tells whether `object` maps names to records, as `{"r1": {"ok": true}, "r2": {"ok": false}}` does.
pub fn is_keyed_by_name(object: &Node) -> bool {
    fn first_key<'a>(node: &'a Node<'a>) -> Option<&'a str> {
        node.children().first().map(|child| &*child.key).filter(|key| !key.is_empty())
    }
    let [first, others @ ..] = object.children() else { return false };
    let is_alike = |other: &Node| {
        first_key(other).is_some()
            && (first_key(other) == first_key(first) || is_serial(&other.key) && is_serial(&first.key))
    };
    !others.is_empty() && others.iter().all(is_alike) && field(&first.key) == Field::Other
}

/// Tells whether `object` maps names to outcomes, as `{"r1": "ok", "r2": "too wide"}` does.
pub fn maps_outcomes(object: &Node) -> bool {
    let children = object.children();
    let is_pass = |child: &&Node| child.scalar().is_some_and(outcome::is_pass);
    children.iter().all(|child| {
        (child.is_alarming || matches!(child.value, Value::Text(_)))
            && child.scalar().is_some()
            && field(&child.key) == Field::Other
    }) && children.iter().filter(is_pass).count() > 1
}

fn is_log_line(object: &Node) -> bool {
    let is_level =
        |key: &str| key == "@l" || key.to_ascii_lowercase().contains("level") || key.starts_with("severity");
    object.children().iter().any(|child| field(&child.key) == Field::Status && is_level(&child.key))
}
