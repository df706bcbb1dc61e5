//! A JSON or YAML value that knows where it is written.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use crate::listing::hash;
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Value<'a> {
    pub span: Span,
    pub shape: Shape<'a>,
}

#[derive(Clone, Debug)]
pub enum Shape<'a> {
    Null,
    /// A number, `true` or `false`, as written.
    Literal(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Map(Vec<Field<'a>>),
}

#[derive(Clone, Debug)]
pub struct Field<'a> {
    pub key: Cow<'a, str>,
    pub key_start: u32,
    pub value: Value<'a>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is written in this map.
    Written,
    /// It comes from a YAML merge key.
    Merged,
    /// It is the key under which this map is written, as its `id`.
    Key,
}

impl Field<'_> {
    pub fn is_written(&self) -> bool {
        self.origin == Origin::Written
    }
}

impl<'a> Value<'a> {
    pub fn scalar(&self) -> Option<&str> {
        match &self.shape {
            Shape::Literal(text) | Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Value<'a>] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    pub fn fields(&self) -> &[Field<'a>] {
        if let Shape::Map(fields) = &self.shape { fields } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.fields().iter().find(|field| field.key == key).map(|field| &field.value)
    }

    /// Returns a hash that neither layout nor the order of keys changes.
    pub fn digest(&self) -> u64 {
        match &self.shape {
            Shape::Null => 0,
            Shape::Literal(text) | Shape::Text(text) => hash(0, text.as_bytes()),
            Shape::List(items) => {
                items.iter().fold(1, |so_far, item| hash(so_far, item.digest().to_le_bytes()))
            }
            Shape::Map(fields) => digest_of(fields.iter()),
        }
    }
}

pub fn digest_of<'a>(fields: impl Iterator<Item = &'a Field<'a>>) -> u64 {
    fields.map(|field| hash(field.value.digest(), field.key.as_bytes())).fold(0, u64::wrapping_add)
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.shape {
            Shape::Null => serializer.serialize_unit(),
            Shape::Literal(text) => match serde_json::from_str::<serde_json::Value>(&text.to_lowercase()) {
                Ok(literal) => literal.serialize(serializer),
                Err(_) => serializer.serialize_str(text),
            },
            Shape::Text(text) => serializer.serialize_str(text),
            Shape::List(items) => serializer.collect_seq(items),
            Shape::Map(fields) => {
                serializer.collect_map(fields.iter().map(|field| (&field.key, &field.value)))
            }
        }
    }
}
