//! Sorts a document's lines with a GFM parser: headings, code and comments, and the rest.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::line::{Checkbox, Line};
use super::title;
use crate::error::{Fault, QueueError};
use crate::source::{self, Span, line_start, room_for_lines, trim};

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

pub struct Document<'a> {
    /// Those that are not blank.
    pub lines: Vec<(Line<'a>, Block<'a>)>,
    /// Some headings have steps.
    pub is_plan: bool,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, QueueError> {
        let mut regions = regions(text)?.into_iter().peekable();
        let mut lines = Vec::with_capacity(room_for_lines(text));
        for line in source::lines(text).map(Line::new).filter(|line| !line.content.is_empty()) {
            let span = Span::of(text, line.whole);
            while regions.next_if(|(region, _)| region.end() <= span.start()).is_some() {}
            let block = match regions.peek().filter(|(region, _)| region.start() < span.end()) {
                Some((region, _)) if region.start() < span.start() => Block::Verbatim,
                Some((_, block)) if line.checkbox.is_none() => *block,
                _ => disguised_heading(text, &line).unwrap_or(Block::Text),
            };
            lines.push((line, block));
        }
        let is_plan = find_steps(&mut lines);
        Ok(Self { lines, is_plan })
    }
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

/// Returns the headings, code blocks and comments, in order.
fn regions(text: &str) -> Result<Vec<(Span, Block<'_>)>, QueueError> {
    let start = front_matter_end(text);
    let body = &text[start..];
    let mut regions = Vec::new();
    for (event, range) in Parser::new_ext(body, Options::empty()).into_offset_iter() {
        if !matches!(
            event,
            Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::InlineHtml(_)
        ) {
            continue;
        }
        let Some(written) = body.get(range).map(trim) else { continue };
        let span = Span::of(text, written);
        let unclosed = match event {
            Event::Start(Tag::Heading { level, .. }) => {
                regions.extend(heading(text, written, level as usize));
                continue;
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let last = written.rsplit_once('\n').map_or("", |(_, last)| Line::new(last).content);
                (!last.starts_with("```") && !last.starts_with("~~~")).then_some("code block")
            }
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) if written.starts_with("<!--") => {
                (!written.contains("-->")).then_some("comment")
            }
            _ => continue,
        };
        if let Some(name) =
            unclosed.filter(|_| written.lines().any(|line| Line::new(line).checkbox.is_some()))
        {
            return Err(Fault::Unclosed(name).at(text, span.start()));
        }
        if written.contains('\n') {
            regions.push((span, Block::Opening));
        }
    }
    Ok(regions)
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
fn disguised_heading<'a>(text: &'a str, line: &Line<'a>) -> Option<Block<'a>> {
    let rest = line.content.strip_prefix('#')?.trim_start_matches('#');
    let level = line.content.len() - rest.len();
    let is_disguised =
        rest.starts_with('\u{a0}') || (line.whole.starts_with('\u{feff}') && rest.starts_with(' '));
    heading(text, line.content, level).filter(|_| is_disguised && level <= 6).map(|(_, block)| block)
}

/// Finds the innermost headings that name a task and have boxes below them. Says whether there are any.
fn find_steps(lines: &mut [(Line, Block)]) -> bool {
    let mut is_plan = false;
    // For each level, what lies between here and the next heading of that level or above.
    let (mut has_boxes, mut has_tasks) = ([false; 7], [false; 7]);
    for (line, block) in lines.iter_mut().rev() {
        match block {
            Block::Text if line.checkbox.is_some() => has_boxes.fill(true),
            Block::Heading(heading) => {
                let level = heading.level;
                heading.has_steps =
                    has_boxes[level] && !has_tasks[level] && title::names_task(heading.name());
                is_plan |= heading.has_steps;
                if heading.has_steps {
                    has_tasks.fill(true);
                }
                has_boxes[level..].fill(false);
                has_tasks[level..].fill(false);
            }
            _ => {}
        }
    }
    is_plan
}

impl<'a> Heading<'a> {
    /// Returns the title without its box.
    pub fn name(&self) -> &'a str {
        title::without_strike(self.checkbox.map_or(self.title, |checkbox| checkbox.rest))
    }
}
