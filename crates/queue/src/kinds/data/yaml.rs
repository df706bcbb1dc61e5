//! Parses YAML into values with their places.

use std::borrow::Cow;

use granit_parser::{Event, Parser, ScalarStyle, StrInput, StructureStyle};
use hashbrown::{HashMap, HashSet};

use super::value::{Field, Origin, Shape, Value};
use crate::error::{Fault, MAX_DEPTH, QueueError};
use crate::source::Span;

/// Aliases may stand for this many bytes, and for ten times the file's size besides.
const ALIAS_ALLOWANCE: usize = 16 << 20;

struct Loader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// Each anchor's value, with its weight and its depth.
    anchors: HashMap<usize, (Value<'a>, usize, usize)>,
    room: usize,
    has_aliases: bool,
}

/// Returns the documents, and whether they hold aliases.
pub fn parse(text: &str) -> Result<(Vec<Value<'_>>, bool), QueueError> {
    let room = ALIAS_ALLOWANCE + 10 * text.len();
    let mut loader = Loader {
        text,
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        room,
        has_aliases: false,
    };
    let mut documents = Vec::new();
    while let Ok(document) = loader.next(0)? {
        documents.extend(Some(document).filter(|document| !matches!(document.shape, Shape::Null)));
    }
    Ok((documents, loader.has_aliases))
}

impl<'a> Loader<'a> {
    /// Returns the next value, or else where the collection or the stream ends.
    fn next(&mut self, depth: usize) -> Result<Result<Value<'a>, usize>, QueueError> {
        loop {
            let Some(event) = self.parser.next() else { return Ok(Err(self.text.len())) };
            let (event, place) = event.map_err(|error| QueueError::At {
                line: error.marker().line(),
                fault: Fault::BadSyntax(format!("not valid YAML: {}", error.info())),
            })?;
            let range = place.byte_range().unwrap_or_default();
            let span = Span::new(range.start, range.end);
            if depth > MAX_DEPTH {
                return Err(Fault::TooDeep.at(self.text, span.start()));
            }
            let (value, anchor) = match event {
                Event::Scalar { value, style, anchor_id, .. } => (self.scalar(value, style, span), anchor_id),
                Event::SequenceStart { style, anchor_id, .. } => {
                    let (items, span) = self.collection(style, span, depth)?;
                    (Value { span, shape: Shape::List(items) }, anchor_id)
                }
                Event::MappingStart { style, anchor_id, .. } => {
                    let (items, span) = self.collection(style, span, depth)?;
                    (Value { span, shape: Shape::Map(fields(items)) }, anchor_id)
                }
                Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth).map(Ok),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(Err(span.end())),
                _ => continue,
            };
            if anchor != 0 {
                let (weight, height) = measure(&value);
                self.spend(weight, span)?;
                self.anchors.insert(anchor, (value.clone(), weight, height));
            }
            return Ok(Ok(value));
        }
    }

    fn scalar(&self, text: Cow<'a, str>, style: ScalarStyle, span: Span) -> Value<'a> {
        let is_number =
            text.starts_with(|c: char| c.is_ascii_digit() || c == '-') && text.parse::<f64>().is_ok();
        let shape = match &*text {
            _ if !matches!(style, ScalarStyle::Plain { .. }) => Shape::Text(text),
            "" | "~" | "null" | "Null" | "NULL" => Shape::Null,
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Shape::Literal(text),
            _ if is_number => Shape::Literal(text),
            _ => Shape::Text(text),
        };
        // A block of text runs on to the next token.
        Value { span: span.to(span.start() + self.text[span].trim_end().len()), shape }
    }

    fn collection(
        &mut self,
        style: StructureStyle,
        start: Span,
        depth: usize,
    ) -> Result<(Vec<Value<'a>>, Span), QueueError> {
        let mut items: Vec<Value> = Vec::new();
        let end = loop {
            match self.next(depth + 1)? {
                Ok(item) => items.push(item),
                Err(end) => break end,
            }
        };
        let last = items.iter().map(|item| item.span.end()).max().filter(|_| style != StructureStyle::Flow);
        Ok((items, start.to(last.unwrap_or(end).max(start.start()))))
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Value<'a>, QueueError> {
        // An anchor that is not known yet is one that holds its own alias.
        let (weight, height) =
            self.anchors.get(&anchor).map_or((usize::MAX, 0), |(_, weight, height)| (*weight, *height));
        self.spend(weight, span)?;
        if depth + height > MAX_DEPTH {
            return Err(Fault::TooDeep.at(self.text, span.start()));
        }
        self.has_aliases = true;
        let mut value = self.anchors[&anchor].0.clone();
        place_at(&mut value, span);
        Ok(value)
    }

    fn spend(&mut self, weight: usize, span: Span) -> Result<(), QueueError> {
        self.room = self
            .room
            .checked_sub(weight)
            .ok_or_else(|| Fault::Expands("aliases").at(self.text, span.start()))?;
        Ok(())
    }
}

/// Pairs keys with values, and applies merge keys.
fn fields(items: Vec<Value>) -> Vec<Field> {
    let (mut fields, mut merged) = (Vec::with_capacity(items.len() / 2), Vec::new());
    let mut items = items.into_iter();
    while let Some((key, mut value)) = items.next().zip(items.next()) {
        if value.span.is_empty() {
            // A missing value would be written after the colon.
            value.span = Span::empty(key.span.end());
        }
        let key_start = key.span.start() as u32;
        let (Shape::Literal(key) | Shape::Text(key)) = key.shape else { continue };
        match value.shape {
            Shape::Map(inherited) if key == "<<" => merged.extend(inherited),
            Shape::List(maps) if key == "<<" => merged.extend(maps.iter().flat_map(Value::fields).cloned()),
            _ => fields.push(Field { key, key_start, value, origin: Origin::Written }),
        }
    }
    if !merged.is_empty() {
        let mut keys: HashSet<_> = fields.iter().map(|field| field.key.clone()).collect();
        merged.retain(|field| keys.insert(field.key.clone()));
        fields.extend(merged.into_iter().map(|field| Field { origin: Origin::Merged, ..field }));
    }
    fields
}

/// Returns about how many bytes a copy of `value` takes, and its depth.
fn measure(value: &Value) -> (usize, usize) {
    let own = size_of::<Field>() + value.scalar().map_or(0, str::len);
    let keys: usize = value.fields().iter().map(|field| field.key.len()).sum();
    let inner = value.items().iter().chain(value.fields().iter().map(|field| &field.value)).map(measure);
    inner.fold((own + keys, 0), |(weight, height), inner| (weight + inner.0, height.max(inner.1 + 1)))
}

/// Gives a copy, and all in it, the place of its alias.
fn place_at(value: &mut Value, span: Span) {
    value.span = span;
    match &mut value.shape {
        Shape::List(items) => items.iter_mut().for_each(|item| place_at(item, span)),
        Shape::Map(fields) => {
            for field in fields {
                field.key_start = span.start() as u32;
                place_at(&mut field.value, span);
            }
        }
        _ => {}
    }
}
