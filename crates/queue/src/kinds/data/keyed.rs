//! Turns tasks that are keyed by their IDs, as in `{"tasks": {"T1": {…}}}`, into lists like any other.

use std::mem;

use super::fields::{Fields, Keys, Meaning, is_grouping, meaning};
use super::value::{Field, Origin, Shape, Value};
use crate::source::Span;

/// Does so throughout a file's values. The only one may itself be such an object.
pub fn to_lists(values: &mut [Value]) {
    // With a list of objects in it, a value may as well be a tag or a wrapper.
    let is_task =
        |item: &Fields| item.tick().is_some() && item.such_that(|_, it| lists_objects(it)).count() == 0;
    if let [document] = values
        && is_keyed(document)
        && count(document, is_task) == document.fields().len()
    {
        to_list(document);
    }
    values.iter_mut().for_each(|value| visit(value, true));
}

fn visit(value: &mut Value, is_top: bool) {
    match &mut value.shape {
        Shape::List(items) => items.iter_mut().for_each(|item| visit(item, false)),
        Shape::Map(fields) => {
            // Beside a list, such an object is more likely a summary or a table of settings.
            let lists = || fields.iter().filter(|field| lists_objects(field));
            let has_list = lists().next().is_some();
            let has_tasks = lists().any(|list| names_tasks(list) && !is_grouping(&list.key));
            for field in fields {
                if !has_tasks && holds_tasks(field, is_top) && !(has_list && is_grouping(&field.key)) {
                    to_list(&mut field.value);
                }
                visit(&mut field.value, false);
            }
        }
        _ => {}
    }
}

/// Below the top, it takes a tick to tell tasks from an item's details.
fn holds_tasks(field: &Field, is_top: bool) -> bool {
    let value = &field.value;
    is_keyed(value)
        && names_tasks(field)
        && (count(value, |item| item.tick().is_some()) > 0
            || (is_top && count(value, |item| item.scalar(Meaning::Title).is_none()) == 0))
}

fn names_tasks(field: &Field) -> bool {
    matches!(meaning(&field.key), Some((Meaning::Tasks, _)))
}

fn lists_objects(field: &Field) -> bool {
    field.value.items().first().is_some_and(|item| !item.fields().is_empty())
}

fn is_keyed(value: &Value) -> bool {
    !value.fields().is_empty() && value.fields().iter().all(|field| !field.value.fields().is_empty())
}

/// Returns how many of an object's values pass the test.
fn count(object: &Value, test: impl Fn(&Fields) -> bool) -> usize {
    let mut keys = Keys::default();
    object.fields().iter().filter(|field| test(&keys.of(&field.value))).count()
}

/// Each item gets its key as an `id`, in front of any that it has.
fn to_list(object: &mut Value) {
    let Shape::Map(keyed) = mem::replace(&mut object.shape, Shape::Null) else { return };
    let item = |Field { key, key_start, mut value, .. }| {
        let id = Value { span: value.span, shape: Shape::Text(key) };
        if let Shape::Map(fields) = &mut value.shape {
            fields.insert(0, Field { key: "id".into(), key_start, value: id, origin: Origin::Key });
        }
        value
    };
    object.shape = Shape::List(keyed.into_iter().map(item).collect());
}

/// Returns where an item is written together with its key, if it has one.
pub fn with_key(item: &Value) -> Option<Span> {
    let id = item.fields().first().filter(|id| id.origin == Origin::Key)?;
    Some(Span::new(id.key_start as usize, item.span.end()))
}
