//! Says what each line of a document is, and which headings are tasks with steps.

use super::blocks::{self, Block, disguised_heading};
use super::line::Line;
use super::title;
use crate::error::QueueError;
use crate::source::{self, Span};

pub struct Document<'a> {
    text: &'a str,
    regions: Vec<(Span, Block<'a>)>,
    /// Whether each heading has steps.
    has_steps: Vec<bool>,
    /// Some heading has.
    pub is_plan: bool,
    /// How many lines start with a box, outside code blocks and comments.
    pub boxes: usize,
}

/// What it takes to tell whether a heading has steps.
struct Section {
    level: usize,
    names_task: bool,
    /// Between it and the next heading of any level.
    has_boxes: bool,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, QueueError> {
        let unsorted =
            Self { text, regions: blocks::regions(text)?, has_steps: Vec::new(), is_plan: false, boxes: 0 };
        let (mut sections, mut boxes) = (Vec::<Section>::new(), 0);
        for (line, block) in unsorted.lines() {
            match block {
                Block::Text if line.checkbox.is_some() => {
                    boxes += 1;
                    sections.last_mut().into_iter().for_each(|section| section.has_boxes = true);
                }
                Block::Heading(heading) => {
                    let names_task = title::names_task(heading.name());
                    sections.push(Section { level: heading.level, names_task, has_boxes: false });
                }
                _ => {}
            }
        }
        let has_steps = find_steps(&sections);
        Ok(Self { is_plan: has_steps.contains(&true), has_steps, boxes, ..unsorted })
    }

    /// Returns the lines that are not blank. Reading them again is faster than keeping them.
    pub fn lines(&self) -> impl Iterator<Item = (Line<'a>, Block<'a>)> {
        let (mut regions, mut has_steps) = (self.regions.iter().peekable(), self.has_steps.iter());
        source::lines(self.text).map(Line::new).filter(|line| !line.content.is_empty()).map(move |line| {
            let span = Span::of(self.text, line.whole);
            while regions.next_if(|(region, _)| region.end() <= span.start()).is_some() {}
            let mut block = match regions.peek().filter(|(region, _)| region.start() < span.end()) {
                Some((region, _)) if region.start() < span.start() => Block::Verbatim,
                Some((_, block)) if line.checkbox.is_none() => *block,
                _ => disguised_heading(self.text, &line).unwrap_or(Block::Text),
            };
            if let Block::Heading(heading) = &mut block {
                heading.has_steps = has_steps.next() == Some(&true);
            }
            (line, block)
        })
    }
}

/// Finds the innermost headings that name a task and have boxes below them.
fn find_steps(sections: &[Section]) -> Vec<bool> {
    let mut has_steps = vec![false; sections.len()];
    // For each level, what lies between here and the next heading of that level or above.
    let (mut has_boxes, mut has_tasks) = ([false; 7], [false; 7]);
    for (section, has_steps) in sections.iter().zip(&mut has_steps).rev() {
        if section.has_boxes {
            has_boxes.fill(true);
        }
        *has_steps = section.names_task && has_boxes[section.level] && !has_tasks[section.level];
        if *has_steps {
            has_tasks.fill(true);
        }
        has_boxes[section.level..].fill(false);
        has_tasks[section.level..].fill(false);
    }
    has_steps
}
