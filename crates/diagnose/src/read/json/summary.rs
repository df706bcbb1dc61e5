//! Sums an object up in one line.

use unstall_mask::{MASK, is_secret_name};

use super::fields::{Field, field};
use super::parse::{Node, Value};
use crate::formats::name::PARTS_OF_RUN;
use crate::text::payload;

const SHORT_VALUE: usize = 80;
const MOST_BYTES: usize = 240;

/// Returns the short `fields`, the telling ones first, and a marker for each long one.
pub fn summary<'a>(fields: impl Iterator<Item = &'a Node<'a>>) -> String {
    // The record that an error is about often stands in an object of its own.
    let is_opened = |node: &Node| {
        let is_small =
            node.bytes <= SHORT_VALUE && !PARTS_OF_RUN.contains(&&*node.key) && !is_secret_name(&node.key);
        matches!(node.value, Value::Object(_))
            && (is_small || matches!(&*node.key, "data" | "params" | "payload"))
    };
    let (opened, mut fields): (Vec<_>, Vec<_>) = fields.partition(|node| is_opened(node));
    fields.extend(opened.into_iter().flat_map(Node::children).filter(|child| child.key != "name"));
    fields.sort_by_cached_key(|node| !is_telling(node));
    let (mut parts, mut room) = (Vec::new(), MOST_BYTES);
    for node in fields.into_iter().filter(|node| !node.key.is_empty()) {
        let Some(value) = brief_value(node) else { continue };
        let part = format!("\"{}\": {value}", node.key);
        if let Some(left) = room.checked_sub(part.len()) {
            room = left;
            parts.push(part);
        }
    }
    format!("{{{}}}", parts.join(", "))
}

fn is_telling(node: &Node) -> bool {
    use Field::{ExitCode, Failed, Id, Kind, Status, Succeeded};
    node.key.ends_with("Id")
        || node.key.ends_with("_id")
        || matches!(field(&node.key), Id { .. } | Kind | Status | Succeeded | Failed | ExitCode)
}

fn brief_value(node: &Node) -> Option<String> {
    Some(match &node.value {
        _ if is_secret_name(&node.key) => MASK.to_owned(),
        Value::Word(word) => (*word).to_owned(),
        Value::Text(text) if text.len() <= SHORT_VALUE || is_telling(node) && text.len() < MOST_BYTES => {
            format!("\"{text}\"")
        }
        Value::Text(text) => payload::marker(payload::kind_of_value(text).unwrap_or("text"), text.len()),
        Value::List(_) | Value::Object(_) if node.bytes <= SHORT_VALUE => return None,
        Value::List(_) => payload::marker("list", node.bytes),
        Value::Object(_) => payload::marker("object", node.bytes),
    })
}
