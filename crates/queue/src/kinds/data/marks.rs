//! Finds, reads and writes the value that ticks an item.

use super::Syntax;
use super::fields::{self, TRUTHS};
use super::value::{Field, Shape, Value};
use crate::listing::{Lead, Listing, Mark, Place};
use crate::source::{Span, line_end, line_start};
use crate::status::{Status, plain};

/// The pairs of statuses that are written, open and ticked. The first is for a file that shows no other.
const STATUSES: [[&str; 2]; 5] = [
    ["pending", "done"],
    ["open", "closed"],
    ["pending", "completed"],
    ["pending", "complete"],
    ["failing", "passing"],
];

/// Returns the mark for a field of `item`.
pub fn of_field(
    text: &str,
    item: &Value,
    field: &Field,
    node: Place,
    was_ticked: bool,
    is_status: bool,
) -> Mark {
    let span = field.value.span;
    if span.is_empty() {
        let colon = text[span.start()..].find(':').map_or(0, |at| at + 1);
        let (span, lead) = (Span::empty(span.start() + colon), Lead::Missing(" ".into()));
        return Mark { added_step: None, span, node: node as u32, was_ticked, is_status, lead };
    }
    let ends = item.fields().iter().map(|other| other.value.span.end());
    let lead = ends.filter(|&end| end <= span.start()).max().map_or(Lead::Fixed, |previous| {
        // In a block, a comment may follow the previous value.
        let newline = text[previous..span.start()].rfind('\n').filter(|_| !is_flow(text, item));
        Lead::Written((span.start() - previous - newline.unwrap_or(0)) as u32)
    });
    Mark { added_step: None, span, node: node as u32, was_ticked, is_status, lead }
}

fn is_flow(text: &str, item: &Value) -> bool {
    text[item.span].starts_with('{')
}

/// Returns the mark for an item that has no such field yet. A bare ID or an alias has no place for one.
pub fn missing(text: &str, item: &Value, key: &str, node: Place, is_status: bool) -> Option<Mark> {
    if item.fields().is_empty() || text[item.span].starts_with('*') {
        return None;
    }
    let mut written = item.fields().iter().filter(|field| field.is_written()).map(|field| &field.value);
    let (at, lead) = if is_flow(text, item) {
        let inside = &text[item.span][1..];
        let space = &inside[..inside.len() - inside.trim_start().len()];
        let space = if space.is_empty() && inside.contains(": ") { " " } else { space };
        let end = written.rfind(|value| !value.span.is_empty())?.span.end();
        (
            end,
            format!(
                ",{space}\"{key}\":{}",
                if space.is_empty() && text[item.span].contains("\":") { "" } else { " " }
            ),
        )
    } else {
        let column = item.span.start() - line_start(text, item.span.start());
        let is_one_line = |value: &&Value| {
            let (before, after) = (&text[..value.span.start()], &text[value.span]);
            value.scalar().is_some() && before.trim_end_matches(' ').ends_with(':') && !after.contains('\n')
        };
        let end = written.find(is_one_line).map_or(item.span.end(), |value| value.span.end());
        (line_end(text, end), format!("\n{:column$}{key}: ", ""))
    };
    Some(Mark {
        added_step: None,
        span: Span::empty(at),
        node: node as u32,
        was_ticked: false,
        is_status,
        lead: Lead::Missing(lead.into()),
    })
}

fn unquoted(token: &str) -> &str {
    token.trim_matches(['"', '\''])
}

/// Reads the value at the start of `rest`, if it is of the same sort as `old`: a flag or a status.
pub fn read(syntax: Syntax, old: &str, rest: &str) -> Option<(usize, bool)> {
    let quote = if rest.starts_with('"') { "\"" } else { "" };
    let inside = &rest[quote.len()..];
    let word = &inside[..inside
        .find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'))
        .unwrap_or(inside.len())];
    let is_flag = fields::truth(word).is_some();
    let is_valid = if is_flag {
        matches!(word, "true" | "false")
    } else {
        word.starts_with(char::is_alphabetic) && (syntax == Syntax::Yaml || !quote.is_empty())
    };
    let is_alike = old.is_empty() || is_flag == fields::truth(unquoted(old)).is_some();
    let status =
        fields::status(word).filter(|_| is_valid && is_alike && inside[word.len()..].starts_with(quote))?;
    matches!(status, Status::Open | Status::Ticked)
        .then_some((word.len() + 2 * quote.len(), status == Status::Ticked))
}

/// Returns the pair of statuses that suits the words that a file uses.
fn statuses<'a>(words: impl Iterator<Item = &'a str>) -> usize {
    const ENOUGH: usize = 200;
    let words: Vec<_> = words.take(ENOUGH).map(plain).collect();
    let using = |side: usize| STATUSES.iter().position(|pair| words.iter().any(|word| word == pair[side]));
    using(1).or_else(|| using(0)).unwrap_or(0)
}

fn words<'a>(text: &'a str, listing: &'a Listing) -> impl Iterator<Item = &'a str> {
    listing.marks.iter().map(|mark| unquoted(&text[mark.span]))
}

/// Returns the value that ticks or clears a mark, in the style of the one that is there.
pub fn write(syntax: Syntax, text: &str, listing: &Listing, mark: &Mark, is_ticked: bool) -> String {
    let token = &text[mark.span];
    let (word, side) = (unquoted(token), usize::from(is_ticked));
    let truths = TRUTHS.iter().find(|pair| pair.iter().any(|known| known.eq_ignore_ascii_case(word)));
    let has_word = token.starts_with(['"', '\'']) || Status::of(word).is_some();
    let (new, is_text) = match truths {
        Some(pair) => (pair[side], false),
        None if has_word || mark.is_status => (STATUSES[statuses(words(text, listing))][side], true),
        None => (TRUTHS[0][side], false),
    };
    let new = match word.as_bytes() {
        [_, second, ..] if second.is_ascii_uppercase() => new.to_uppercase(),
        [first, ..] if first.is_ascii_uppercase() => new[..1].to_uppercase() + &new[1..],
        _ => new.into(),
    };
    let quote = token.get(..1).filter(|first| matches!(*first, "\"" | "'"));
    let quote = quote.unwrap_or(if is_text && syntax == Syntax::Json { "\"" } else { "" });
    format!("{quote}{new}{quote}")
}

/// Says how a worker ticks an item. `sample` is a value that `key` has in the file.
pub fn instruction(text: &str, listing: &Listing, key: &str, sample: Option<&Value>) -> &'static str {
    macro_rules! by_name {
        ($name:expr, $before:literal, $after:literal, $($known:literal)*, $other:expr) => {
            match $name { $($known => concat!($before, $known, $after),)* _ => $other }
        };
    }
    let is_flag = sample.is_none_or(|value| {
        matches!(value.shape, Shape::Null) || value.scalar().and_then(fields::truth).is_some()
    });
    if is_flag && key != "status" {
        by_name!(key, "set its `", "` to true", "passes" "completed" "complete" "done" "passed" "passing" "finished" "implemented" "checked", "mark it as done")
    } else if key == "status" {
        let ticked = STATUSES[statuses(words(text, listing))][1];
        by_name!(ticked, "set its `status` to \"", "\"", "closed" "completed" "complete" "passing", "set its `status` to \"done\"")
    } else {
        "mark it as done"
    }
}
