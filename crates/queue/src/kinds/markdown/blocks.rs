//! Finds a document's headings, code blocks and comments, with a GFM parser.
//!
//! The parser keeps a tree of all that it is given, many times the size of the text. So it is given one
//! *stretch* at a time, and only one that could hold any of those.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::line::{Checkbox, Line};
use super::title;
use crate::error::{Fault, QueueError};
use crate::source::{Span, line_end, line_start, trim};

#[derive(Clone, Copy)]
pub enum Block<'a> {
    Text,
    Heading(Heading<'a>),
    /// The first line of a code block or a comment.
    Opening,
    /// A later line of one, in which a box is only an example.
    Verbatim,
}

#[derive(Clone, Copy)]
pub struct Heading<'a> {
    pub level: usize,
    pub title: &'a str,
    pub checkbox: Option<Checkbox<'a>>,
    /// It names one task, and the boxes below it are that task's steps.
    pub has_steps: bool,
}

impl<'a> Heading<'a> {
    /// Returns the title without its box.
    pub fn name(&self) -> &'a str {
        title::without_strike(self.checkbox.map_or(self.title, |checkbox| checkbox.rest))
    }
}

/// Returns the headings, code blocks and comments, in order.
pub fn regions(text: &str) -> Result<Vec<(Span, Block<'_>)>, QueueError> {
    let (mut regions, mut start) = (Vec::new(), front_matter_end(text));
    while start < text.len() {
        // Starting the parser costs far more than such a line does.
        if let Some(level) = heading_level(&text.as_bytes()[start..]) {
            let end = line_end(text, start);
            regions.extend(heading(text, trim(&text[start..end]), level));
            start = end + 1;
            continue;
        }
        let mut end = stretch_end(text, start);
        if may_hold_region(&text[start..end]) {
            // The start of the next stretch shows whether it is in a block that is still open.
            let parse = |end: usize| events(text, start..text.floor_char_boundary(end + "- [".len()));
            let mut found = parse(end);
            while found.iter().any(|(_, range)| range.start < end && end < range.end) {
                end = stretch_end(text, 2 * end - start);
                found = parse(end);
            }
            for (event, range) in found.into_iter().filter(|(_, range)| range.start < end) {
                regions.extend(region(text, &event, trim(&text[range]))?);
            }
        }
        start = end;
    }
    Ok(regions)
}

/// The parser's own option would also take a list between two rules, anywhere, for front matter.
fn front_matter_end(text: &str) -> usize {
    let mut lines = text.split_inclusive('\n');
    if lines.next().map(str::trim_end) != Some("---") {
        return 0;
    }
    let mut unboxed = lines.take_while(|line| Line::new(line).checkbox.is_none());
    unboxed.find(|line| line.trim_end() == "---").map_or(0, |line| Span::of(text, line).end())
}

/// Returns the start of the next heading or box at the margin after `from`. It ends every list and paragraph.
fn stretch_end(text: &str, from: usize) -> usize {
    let bytes = text.as_bytes();
    let starts_anew = |&start: &usize| {
        matches!(bytes[start..], [b'-' | b'*' | b'+', b' ', b'[', ..])
            || heading_level(&bytes[start..]).is_some()
    };
    let newlines = memchr::memchr_iter(b'\n', bytes.get(from..).unwrap_or_default());
    newlines.map(|newline| from + newline + 1).find(starts_anew).unwrap_or(text.len())
}

/// Counts the signs of a heading that `rest` starts with.
fn heading_level(rest: &[u8]) -> Option<usize> {
    let level = rest.iter().take("###### ".len()).position(|&byte| byte != b'#')?;
    (level > 0 && rest[level] == b' ').then_some(level)
}

/// Looks for what opens one, or underlines a heading.
fn may_hold_region(stretch: &str) -> bool {
    let bytes = stretch.as_bytes();
    let ends_a_line = |dash: usize| {
        bytes[dash + 1..].iter().find(|byte| !b" \t".contains(byte)).is_none_or(u8::is_ascii_control)
    };
    memchr::memchr3(b'#', b'`', b'~', bytes).or(memchr::memchr2(b'<', b'=', bytes)).is_some()
        || memchr::memchr_iter(b'-', bytes).any(ends_a_line)
}

fn events(text: &str, part: Range<usize>) -> Vec<(Event<'_>, Range<usize>)> {
    let start = part.start;
    let events = Parser::new_ext(&text[part], Options::empty()).into_offset_iter().filter(|(event, _)| {
        matches!(
            event,
            Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::InlineHtml(_)
        )
    });
    let placed = events.map(|(event, range)| (event, start + range.start..start + range.end));
    placed.filter(|(_, range)| text.get(range.clone()).is_some()).collect()
}

fn region<'a>(
    text: &'a str,
    event: &Event,
    written: &'a str,
) -> Result<Option<(Span, Block<'a>)>, QueueError> {
    let span = Span::of(text, written);
    let unclosed = match event {
        Event::Start(Tag::Heading { level, .. }) => return Ok(heading(text, written, *level as usize)),
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
            let last = written.rsplit_once('\n').map_or("", |(_, last)| Line::new(last).content);
            (!last.starts_with("```") && !last.starts_with("~~~")).then_some("code block")
        }
        Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) if written.starts_with("<!--") => {
            (!written.contains("-->")).then_some("comment")
        }
        _ => return Ok(None),
    };
    match unclosed.filter(|_| written.lines().any(|line| Line::new(line).checkbox.is_some())) {
        Some(name) => Err(Fault::Unclosed(name).at(text, span.start())),
        None => Ok(written.contains('\n').then_some((span, Block::Opening))),
    }
}

fn heading<'a>(text: &'a str, written: &'a str, level: usize) -> Option<(Span, Block<'a>)> {
    let (line, title) = match written.rsplit_once('\n') {
        Some((above, _underline)) => {
            let last = trim(&above[line_start(above, above.len())..]);
            (last, last)
        }
        None => {
            let title = written.trim_start_matches('#');
            let closed = title.trim_end_matches('#');
            (written, if closed.ends_with(' ') { closed } else { title }.trim())
        }
    };
    let heading = Heading { level, title, checkbox: Line::new(title).checkbox, has_steps: false };
    (!title.is_empty()).then_some((Span::of(text, line), Block::Heading(heading)))
}

/// Reads a heading that the parser misses for a character that nobody sees, as pasting or joining files leaves.
pub fn disguised_heading<'a>(text: &'a str, line: &Line<'a>) -> Option<Block<'a>> {
    let rest = line.content.strip_prefix('#')?.trim_start_matches('#');
    let level = line.content.len() - rest.len();
    let is_disguised =
        rest.starts_with('\u{a0}') || (line.whole.starts_with('\u{feff}') && rest.starts_with(' '));
    heading(text, line.content, level).filter(|_| is_disguised && level <= 6).map(|(_, block)| block)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    const LINES: [&str; 24] = [
        "- [ ] a",
        "* [x] é",
        "  - [ ] b",
        "- c",
        "1. d",
        "# e",
        "###### é",
        "####### f",
        "#g",
        "h",
        "  i",
        "",
        "```",
        "````",
        "  ```",
        "~~~",
        "> ```",
        "<!--",
        "j <!--",
        "-->",
        "<div>",
        "===",
        "-",
        "    # k",
    ];

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn stretches_are_read_as_the_whole_is(lines in vec(select(&LINES[..]), 1..14)) {
            let text = &lines.join("\n");
            let whole = events(text, 0..text.len()).into_iter();
            let whole = whole.filter_map(|(event, range)| region(text, &event, trim(&text[range])).transpose());
            let spans = |regions: Result<Vec<(Span, Block)>, QueueError>| {
                regions.map(|all| Vec::from_iter(all.iter().map(|it| it.0))).map_err(|error| error.to_string())
            };
            prop_assert_eq!(spans(regions(text)), spans(whole.collect()));
        }
    }
}
