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
    let fields = fields.flat_map(|node| match &node.value {
        Value::Object(children) if matches!(&*node.key, "data" | "params" | "payload") => children.as_slice(),
        Value::Object(children)
            if !PARTS_OF_RUN.contains(&&*node.key)
                && children.first().is_some_and(|first| first.key == "id")
                && node.bytes <= SHORT_VALUE =>
        {
            &children[..1]
        }
        _ => std::slice::from_ref(node),
    });
    let (telling, others): (Vec<_>, Vec<_>) =
        fields.filter(|node| !node.key.is_empty()).partition(|node| is_telling(node));
    let (mut parts, mut room) = (Vec::new(), MOST_BYTES);
    for node in telling.into_iter().chain(others) {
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
