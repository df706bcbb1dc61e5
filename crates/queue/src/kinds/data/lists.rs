//! Finds a document's lists of tasks, at its top or under a tag.

use super::fields::{self, Keys, Meaning};
use super::value::{Field, Shape, Value};
use crate::error::QueueError;
use crate::status::plain;

pub struct Found<'a> {
    /// The object that holds the lists.
    pub document: &'a Value<'a>,
    pub lists: Vec<&'a Field<'a>>,
    pub tag: Option<String>,
    /// Those that stand beside the lists, and are not read.
    pub other_tags: Vec<String>,
}

/// `tag` chooses among named lists.
pub fn find<'a>(
    text: &str,
    keys: &mut Keys<'a>,
    document: &'a Value<'a>,
    tag: Option<&str>,
) -> Result<Found<'a>, QueueError> {
    let lists = lists_of(text, keys, document);
    let is_sure = lists.iter().any(|list| has_ticks(keys, &list.value));
    let is_tag = |field: &&'a Field<'a>| {
        lists_of(text, keys, &field.value).iter().any(|list| lists.is_empty() || has_ticks(keys, &list.value))
    };
    let holder = document.get("tags").filter(|tags| !tags.fields().is_empty() && lists.is_empty());
    let tags: Vec<_> = holder.unwrap_or(document).fields().iter().filter(is_tag).collect();
    let known = || tags.iter().map(|field| field.key.to_string()).collect();
    if tags.is_empty() || may_be_item(text, document) || (is_sure && tag.is_none()) {
        return Ok(Found {
            document,
            lists,
            tag: None,
            other_tags: if is_sure { known() } else { Vec::new() },
        });
    }
    let chosen = match (tag, &tags[..]) {
        (None, [only]) => only,
        (None, _) => return Err(QueueError::SeveralTags(known())),
        (Some(tag), _) => (tags.iter().find(|field| field.key == tag))
            .ok_or_else(|| QueueError::UnknownTag { tag: tag.into(), known: known() })?,
    };
    let (document, tag) = (&chosen.value, Some(chosen.key.to_string()));
    Ok(Found { document, lists: lists_of(text, keys, document), tag, other_tags: Vec::new() })
}

/// Says whether `value` is a list of objects, some of which have ticks or hold tasks that do.
pub fn has_ticks<'a>(keys: &mut Keys<'a>, value: &'a Value<'a>) -> bool {
    value.items().iter().any(|item| {
        keys.of(item).tick().is_some() || item.fields().iter().any(|field| has_ticks(keys, &field.value))
    })
}

/// Says whether a top-level object could be the only item of a file of JSON Lines.
fn may_be_item(text: &str, value: &Value) -> bool {
    value.get("id").is_some() && !text[value.span].contains('\n')
}

fn lists_of<'a>(text: &str, keys: &mut Keys<'a>, document: &'a Value<'a>) -> Vec<&'a Field<'a>> {
    let fields = keys.of(document);
    let first = fields.best(Meaning::Tasks, |field| matches!(field.value.shape, Shape::List(_)));
    if let Some(stories) =
        first.filter(|field| plain(&field.key) == "userstories" && !field.value.items().is_empty())
    {
        return vec![stories];
    }
    let mut lists: Vec<_> =
        fields.all(Meaning::Tasks).filter(|field| has_ticks(keys, &field.value)).collect();
    // Beside a flat list of tasks, a list of phases only sums them up.
    if lists.iter().any(|list| !fields::is_grouping(&list.key)) {
        let inner = |list: &'a Field<'a>| list.value.items().iter().flat_map(Value::fields);
        lists.retain(|list| {
            !fields::is_grouping(&list.key) || inner(list).any(|field| has_ticks(keys, &field.value))
        });
    }
    if lists.is_empty() && !may_be_item(text, document) {
        lists.extend(
            document.fields().iter().filter(|field| first.is_none() && has_ticks(keys, &field.value)),
        );
        lists.extend(fields.best(Meaning::Tasks, |field| !field.value.items().is_empty()).or(first));
    }
    lists
}
