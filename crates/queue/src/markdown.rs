//! Markdown checklists.
//!
//! This reads lines rather than CommonMark, which takes `-[ ] task`, `- [] task` and a list indented by
//! four spaces for prose or code. People write all three, and a task passed over is work lost.

use std::ops::Range;

use compact_str::CompactString;
use hashbrown::HashMap;
use unstall_events::Record;
use unstall_resizer::QueueEntry;

use crate::queue::Listing;
use crate::source::{span_of, trim};
use crate::{Fault, QueueError};

struct Task<'a> {
    title: &'a str,
    ticked: bool,
    heading: Option<&'a str>,
    /// The position of the task that this one is nested in.
    parent: Option<usize>,
    /// The title and the lines of detail below it.
    span: Range<usize>,
}

/// Says whether any line is a list item with a box.
pub fn has_items(text: &str) -> bool {
    text.contains('[') && text.lines().any(|line| strip_bullet(trim(line)).and_then(split_box).is_some())
}

/// Lists the tasks of `text`. Those that share a title are told apart by what they stand under.
pub fn list(text: &str, listing: &mut Listing) -> Result<(), QueueError> {
    let tasks = tasks(text)?;
    let mut uses = HashMap::<&str, u32>::with_capacity(tasks.len());
    for task in &tasks {
        *uses.entry(task.title).or_default() += 1;
    }
    for task in &tasks {
        let name = if uses[task.title] == 1 {
            task.title.into()
        } else {
            let parent = task.parent.map(|parent| tasks[parent].title);
            let path: Vec<_> = [task.heading, parent, Some(task.title)].into_iter().flatten().collect();
            CompactString::from(path.join(" / "))
        };
        let name = if name.contains('\t') { name.replace('\t', " ").into() } else { name };
        let id = Record::new(&name).map_err(|cause| Fault::BadName(cause).at(text, task.span.start))?;
        let entry = QueueEntry { group: task.heading.map(Into::into), ticked: task.ticked, ..id.into() };
        listing.add(text, entry, task.span.clone())?;
    }
    Ok(())
}

fn tasks(text: &str) -> Result<Vec<Task<'_>>, QueueError> {
    let mut tasks: Vec<Task> = Vec::new();
    // The indent and position of each task that a further indented line would belong to, outermost first.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut heading = None;
    let mut prose_above = None;
    let mut verbatim: Option<Verbatim> = None;
    for line in text.lines() {
        let content = trim(line);
        let above = prose_above.take();
        if content.is_empty() {
            continue;
        }
        let span = span_of(text, content);
        let indent = indent_of(line);
        open.truncate(open.partition_point(|&(outer, _)| outer < indent));
        let parent = open.last().map(|&(_, position)| position);
        let item = split_box(strip_bullet(content).unwrap_or(content));

        if let Some(block) = &mut verbatim {
            block.hides_items |= item.is_some();
            verbatim.take_if(|block| block.ends_at(content));
        } else if let Some((ticked, rest)) = item {
            let title = title_of(rest);
            if !title.is_empty() {
                open.push((indent, tasks.len()));
                tasks.push(Task { title, ticked, heading, parent, span: span_of(text, rest) });
            }
            continue;
        } else if let Some(block) = Verbatim::opened_by(content, span.start) {
            verbatim = Some(block);
        } else if parent.is_none() {
            match heading_of(content, above) {
                Some(title) => heading = Some(title),
                None => prose_above = Some(content),
            }
        }
        // Details after a nested task are left out, since a span has no gaps.
        if let Some(position) = parent.filter(|&position| position + 1 == tasks.len()) {
            tasks[position].span.end = span.end;
        }
    }
    match verbatim {
        Some(block) if block.hides_items => Err(Fault::Unclosed(block.name()).at(text, block.start)),
        _ => Ok(tasks),
    }
}

fn indent_of(line: &str) -> usize {
    line.bytes().map_while(|byte| (byte == b' ').then_some(1).or((byte == b'\t').then_some(4))).sum()
}

/// Returns what follows a bullet or an item's number.
fn strip_bullet(content: &str) -> Option<&str> {
    let after_number = content.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_number.len() < content.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        content.strip_prefix(['-', '*', '+', '•', '–'])
    };
    rest.map(str::trim_start)
}

/// Splits off a box, and says whether it is ticked. Marks for "in progress", such as `[~]`, are not ticks.
fn split_box(item: &str) -> Option<(bool, &str)> {
    let (mark, rest) = item.strip_prefix('[')?.split_once(']')?;
    let ticked = match mark.trim() {
        "x" | "X" | "✓" | "✔" | "✅" => true,
        "" | "~" | "/" | "-" | ">" | "!" | "?" => false,
        _ => return None,
    };
    let is_link = rest.starts_with(['(', ':']);
    (!is_link).then(|| (ticked, rest.trim_start()))
}

/// Striking a task through is part of ticking it, and must not change its ID.
fn title_of(rest: &str) -> &str {
    rest.strip_prefix("~~").and_then(|rest| rest.strip_suffix("~~")).map_or(rest, str::trim)
}

/// Returns the heading that this line is, or that it underlines.
fn heading_of<'a>(content: &'a str, above: Option<&'a str>) -> Option<&'a str> {
    if content.bytes().all(|byte| byte == b'=') || content.bytes().all(|byte| byte == b'-') {
        return above;
    }
    let title = content.strip_prefix('#')?.trim_start_matches('#').strip_prefix([' ', '\t'])?;
    let closed = title.trim_end_matches('#');
    Some(if closed.ends_with(' ') { closed } else { title }.trim())
}

/// A code block or a comment, in which a box is only an example.
struct Verbatim<'a> {
    /// The run of backticks or tildes, for a code block.
    fence: Option<&'a str>,
    start: usize,
    hides_items: bool,
}

impl<'a> Verbatim<'a> {
    fn opened_by(content: &'a str, start: usize) -> Option<Self> {
        let fence = if content.starts_with("<!--") && !content.contains("-->") {
            None
        } else if content.starts_with("```") || content.starts_with("~~~") {
            let language = content.trim_start_matches(['`', '~']);
            if language.contains('`') {
                return None;
            }
            content.strip_suffix(language)
        } else {
            return None;
        };
        Some(Self { fence, start, hides_items: false })
    }

    fn ends_at(&self, content: &str) -> bool {
        match self.fence {
            Some(fence) => content.starts_with(fence) && content.trim_start_matches(['`', '~']).is_empty(),
            None => content.contains("-->"),
        }
    }

    fn name(&self) -> &'static str {
        if self.fence.is_some() { "code block" } else { "comment" }
    }
}
