//! Markdown: checklists, and plans whose headings are the tasks.

mod blocks;
mod document;
mod labels;
mod line;
mod outline;
mod title;

use anstream::adapter::strip_str;
use blocks::Block;
use document::Document;
use line::{Line, Sign};

use crate::error::{Fault, QueueError};
use crate::kind::Kind;
use crate::listing::{Listing, Mark, Node, Role};
use crate::source::Span;

#[derive(Debug)]
pub struct Markdown {
    /// Kiro writes `[-]` for a task in progress, where others mean a cancelled one.
    pub is_kiro: bool,
}

/// Says whether a line is a list item with a box.
pub fn is_item(line: &str) -> bool {
    line.contains('[')
        && matches!(Line::new(line), Line { checkbox: Some(_), bullet, .. } if !bullet.is_empty())
}

/// Tells a checklist from a plain list with a stray box. A `#` may start a heading or a record.
pub fn looks_like_checklist(text: &str, trusts_headings: bool) -> bool {
    if !text.contains('[') || !text.lines().any(is_item) {
        return false;
    }
    let (mut boxes, mut others) = (0, 0);
    for (number, line) in text.lines().map(Line::new).filter(|line| !line.content.is_empty()).enumerate() {
        let is_heading =
            line.content.starts_with('#') && line.content.trim_start_matches('#').starts_with(' ');
        let is_underline =
            line.content.len() > 2 && line.content.bytes().all(|byte| matches!(byte, b'=' | b'-'));
        let is_introduction = number == 0 && line.content.ends_with(['.', ':']);
        if line.checkbox.is_some() {
            boxes += 1;
        } else if is_heading || is_underline {
            if trusts_headings {
                return true;
            }
        } else if line.indent == 0 && !is_introduction {
            others += 1;
        }
    }
    others < boxes
}

/// Returns the only box of a document, if it stands in a list of several items without one.
fn stray_box<'a>(text: &str, document: &Document<'a>) -> Option<&'a str> {
    let lines: Vec<_> = (document.boxes == 1 && !document.is_plan).then(|| document.lines().collect())?;
    let only =
        lines.iter().position(|(line, block)| line.checkbox.is_some() && matches!(block, Block::Text))?;
    let is_bare =
        lines.iter().all(|(line, block)| matches!(block, Block::Text) && !line.content.ends_with(['.', ':']));
    let is_sibling = |at: usize| {
        let (line, block) = &lines[at];
        matches!(block, Block::Text)
            && !line.has_false_box()
            && line.indent == lines[only].0.indent
            && (is_bare || !line.bullet.is_empty())
    };
    let touches_next = |at: usize| {
        Span::of(text, lines[at].0.whole).end() + 1 == Span::of(text, lines[at + 1].0.whole).start()
    };
    let above = (0..only).rev().take_while(|&at| touches_next(at) && is_sibling(at)).count();
    let below = (only + 1..lines.len()).take_while(|&at| touches_next(at - 1) && is_sibling(at)).count();
    (above + below > 1).then_some(lines[only].0.whole)
}

/// Returns a task's line that was saved with a terminal's colour codes, which would hide it.
fn coloured_task<'a>(text: &str, document: &Document<'a>) -> Option<&'a str> {
    const ESCAPE: char = '\u{1b}';
    let is_task = |line: &&str| {
        let plain = strip_str(line).to_string();
        let heading = plain.trim_start().strip_prefix('#').map(|rest| rest.trim_start_matches(['#', ' ']));
        is_item(heading.unwrap_or(&plain)) || heading.is_some_and(title::names_task)
    };
    let lines = text.contains(ESCAPE).then(|| document.lines())?;
    let unquoted = lines.filter(|(_, block)| !matches!(block, Block::Verbatim)).map(|(line, _)| line.whole);
    unquoted.filter(|line| line.contains(ESCAPE)).find(is_task)
}

fn is_heading(text: &str, node: &Node) -> bool {
    text[node.block].lines().next().is_some_and(|line| Line::new(line).checkbox.is_none())
}

impl Kind for Markdown {
    fn read(&self, text: &str, _: Option<&str>) -> Result<Listing, QueueError> {
        let document = Document::parse(text)?;
        if let Some(line) = stray_box(text, &document) {
            return Err(Fault::StrayBox.at(text, Span::of(text, line).start()));
        }
        if let Some(line) = coloured_task(text, &document) {
            return Err(Fault::ColourCodes.at(text, Span::of(text, line).start()));
        }
        let mut listing = outline::list(text, &document, self.is_kiro)?;
        if listing.tasks().next().is_none() {
            return Err(QueueError::NoItems);
        }
        let is_parallel = |node: &Node| node.title(text).contains("[P]");
        if listing.tasks().any(|(_, node)| is_parallel(node)) {
            listing.nodes.iter_mut().for_each(|node| node.is_serial = !is_parallel(node));
        }
        listing.how_to_tick = Some(if document.is_plan {
            "tick the boxes of all its steps, also of one that only commits if you may not commit,"
        } else {
            "tick its box"
        });
        Ok(listing)
    }

    fn read_mark(&self, old: &str, rest: &str) -> Option<(usize, bool)> {
        // A mark that is empty, or that is itself markup, may change how its line is read.
        let is_inert = |mark: &str| !mark.is_empty() && !mark.contains(['`', '<', '>', '\\']);
        let (mark, sign) =
            line::read_mark(rest).filter(|(mark, _)| is_inert(mark) && (old.is_empty() || is_inert(old)))?;
        (sign != Sign::Dash || self.is_kiro).then_some((mark.len(), sign == Sign::Ticked))
    }

    fn write_mark(&self, _: &str, _: &Listing, _: &Mark, is_ticked: bool) -> String {
        if is_ticked { "x" } else { " " }.into()
    }

    fn show_record(&self, text: &str, node: &Node) -> String {
        if is_heading(text, node) {
            text[node.block].into()
        } else {
            format!("- [ ] {}{}", &text[node.text], &text[node.tail])
        }
    }

    fn show_context<'a>(&self, text: &'a str, node: &Node) -> [&'a str; 4] {
        [if node.role == Role::Task { "Part of: " } else { "" }, &text[node.text], "", &text[node.tail]]
    }

    fn separator(&self, text: &str, node: &Node) -> String {
        if is_heading(text, node) { "\n\n" } else { "\n" }.into()
    }
}
