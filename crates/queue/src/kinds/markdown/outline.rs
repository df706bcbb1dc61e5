//! Builds the tree of sections and tasks from a document's lines.

use super::blocks::{Block, Heading};
use super::document::Document;
use super::labels::Awaited;
use super::line::{Checkbox, Line, Sign, shows_open_box};
use super::title;
use crate::error::{Fault, MAX_DEPTH, QueueError};
use crate::kinds::phrases;
use crate::listing::{Excuse, Lead, Listing, Mark, Node, Outlook, Place, ROOT, Role, Title, hash};
use crate::names::MAX_QUALIFIER_BYTES;
use crate::source::{Span, cut};

/// Something that later lines may belong to.
struct Frame<'a> {
    shape: Shape<'a>,
    /// Its first line.
    line: &'a str,
    title: &'a str,
    /// A section becomes a node only once a task turns up in it.
    place: Option<Place>,
    /// Where its last child ended.
    children_end: Option<usize>,
}

#[derive(Clone, Copy)]
enum Shape<'a> {
    Heading {
        level: usize,
        has_steps: bool,
    },
    /// Prose after some tasks, which stands above the next ones.
    Prose,
    Item {
        indent: usize,
        label: Option<&'a str>,
    },
}

struct Outline<'a> {
    text: &'a str,
    is_kiro: bool,
    is_plan: bool,
    listing: Listing,
    /// Outermost first.
    frames: Vec<Frame<'a>>,
    group: Option<&'a str>,
    /// Where the last line ended.
    end: usize,
    awaited: Awaited<'a>,
    /// The tasks that are marked as optional.
    optional: Vec<Place>,
}

pub fn list<'a>(text: &'a str, document: &Document<'a>, is_kiro: bool) -> Result<Listing, QueueError> {
    let shape = Shape::Heading { level: 0, has_steps: false };
    let root = Frame { shape, line: &text[..0], title: "", place: Some(ROOT), children_end: None };
    let mut outline = Outline {
        text,
        is_kiro,
        is_plan: document.is_plan,
        listing: Listing::new(text),
        frames: vec![root],
        group: None,
        end: 0,
        awaited: Awaited::default(),
        optional: Vec::new(),
    };
    // Growing this list would copy it. There are seldom more sections than a quarter of the boxes.
    outline.listing.nodes.reserve(document.boxes + document.boxes / 4);
    let mut lines = document.lines().peekable();
    while let Some((line, block)) = lines.next() {
        outline.add(&line, block, lines.peek());
        outline.end = Span::of(text, line.content).end();
        if outline.frames.len() > MAX_DEPTH {
            return Err(Fault::TooDeep.at(text, outline.end));
        }
    }
    outline.close_while(|_| true);
    outline.awaited.resolve(text, &mut outline.listing)?;
    free_from_optional_children(&mut outline.listing.nodes, &outline.optional);
    Ok(outline.listing)
}

impl<'a> Outline<'a> {
    fn add(&mut self, line: &Line<'a>, block: Block<'a>, next: Option<&(Line<'a>, Block<'a>)>) {
        let is_in_item = matches!(self.top().shape, Shape::Item { indent, .. } if indent + 2 <= line.indent);
        match (block, line.checkbox) {
            (Block::Verbatim, checkbox) => {
                if let Some(checkbox) = checkbox.filter(|checkbox| checkbox.sign == Sign::Open) {
                    self.stray(checkbox.rest, "it is in a code block or a comment");
                }
                self.add_to_owner(checkbox.map_or(line.content, |checkbox| checkbox.rest));
            }
            (Block::Heading(heading), _) if !is_in_item => self.add_heading(line, heading),
            (_, Some(checkbox)) => self.add_box(line, checkbox, next),
            (_, None) => self.add_prose(line, matches!(block, Block::Text)),
        }
    }

    fn top(&self) -> &Frame<'a> {
        self.frames.last().expect("the root is closed last")
    }

    /// Returns the heading task that the current line is a part of.
    fn stepped(&self) -> Option<Place> {
        self.top().place.filter(|_| matches!(self.top().shape, Shape::Heading { has_steps: true, .. }))
    }

    fn add_heading(&mut self, line: &Line<'a>, heading: Heading<'a>) {
        let is_closed =
            |frame: &Frame| !matches!(frame.shape, Shape::Heading { level, .. } if level < heading.level);
        self.close_while(is_closed);
        if self.stepped().is_some() {
            return self.add_step_or_text(heading.checkbox, heading.title);
        }
        let (name, shape) =
            (heading.name(), Shape::Heading { level: heading.level, has_steps: heading.has_steps });
        let checkbox = heading.checkbox.filter(|_| !name.is_empty());
        if heading.has_steps || checkbox.is_some() {
            let above =
                self.frames.iter().rfind(|frame| matches!(frame.shape, Shape::Heading { level: 1.., .. }));
            self.group = above.map(|frame| frame.title);
            self.open_task(line, shape, name, name, checkbox);
        } else {
            self.frames.push(Frame { shape, line: line.whole, title: name, place: None, children_end: None });
        }
        self.group = Some(name);
    }

    fn add_box(&mut self, line: &Line<'a>, checkbox: Checkbox<'a>, next: Option<&(Line<'a>, Block<'a>)>) {
        if self.stepped().is_some() {
            return self.add_step_or_text(Some(checkbox), line.content);
        }
        let below = next.filter(|(next, block)| {
            matches!(block, Block::Text) && next.indent > line.indent && next.checkbox.is_none()
        });
        let rest = below.filter(|_| checkbox.rest.is_empty()).map_or(checkbox.rest, |(next, _)| next.content);
        let name = title::without_strike(rest);
        let number =
            Some(line.bullet.trim_end_matches(['.', ')'])).filter(|number| phrases::is_label(number));
        let label = number.or(title::label(name));
        self.close_while(|frame| match frame.shape {
            Shape::Item { indent, label: above } => {
                // `1.0.1` after `1.0` is a version.
                let above = above.filter(|above| !above.ends_with(".0"));
                let numbering = label.zip(above).and_then(|(label, above)| label.strip_prefix(above));
                line.indent < indent + 2 && !numbering.is_some_and(|rest| rest.starts_with('.'))
            }
            _ => false,
        });
        if name.is_empty() {
            if checkbox.sign == Sign::Open {
                self.stray(line.content, "it has no title");
            }
            return;
        }
        let place =
            self.open_task(line, Shape::Item { indent: line.indent, label }, name, rest, Some(checkbox));
        if title::is_struck(rest) {
            self.listing.nodes[place].excuse = Some(Excuse::boxed("is struck through", Outlook::Dropped));
        }
        if self.is_plan {
            let excuse = || Excuse::boxed("is outside every task's heading", Outlook::SetAside);
            self.listing.nodes[place].excuse.get_or_insert_with(excuse);
        }
    }

    /// Adds a line below a heading that has steps.
    fn add_step_or_text(&mut self, checkbox: Option<Checkbox<'a>>, content: &'a str) {
        self.add_to_owner(checkbox.map_or(content, |checkbox| title::without_strike(checkbox.rest)));
        let Some((checkbox, place)) = checkbox.zip(self.stepped()) else { return };
        if self.excuse_of(checkbox).is_none() {
            self.add_mark(place, checkbox);
        } else if checkbox.sign != Sign::Ticked {
            self.stray(checkbox.rest, "it is a step that is optional, cancelled or for a person");
        }
    }

    fn add_prose(&mut self, line: &Line<'a>, is_text: bool) {
        let start = Span::of(self.text, line.whole).start();
        // A wrapped line need not be indented, but a label for the next items is no such line.
        let is_wrapped = is_text
            && self.text[self.end..start].matches('\n').count() == 1
            && line.bullet.is_empty()
            && line.content.starts_with(|c: char| c.is_lowercase() || matches!(c, '`' | '('))
            && !line.content.ends_with(':');
        self.close_while(|frame| {
            !is_wrapped && matches!(frame.shape, Shape::Item { indent, .. } if line.indent <= indent)
        });
        if self.owner().is_none() && self.top().children_end.is_some() {
            self.close_while(|frame| matches!(frame.shape, Shape::Prose));
            let (line, title) = (line.whole, line.content);
            self.frames.push(Frame { shape: Shape::Prose, line, title, place: None, children_end: None });
        }
        if shows_open_box(line.content) {
            self.stray(line.content, "its box does not start a list item");
        } else if self.owner().is_none() && line.has_false_box() {
            self.stray(line.content, "it has no box such as `[ ]`");
        }
        // A title on the line below its box has been read already.
        let is_title = |owner: &Place| self.listing.nodes[*owner].text == Span::of(self.text, line.content);
        if let Some(owner) = self.owner().filter(|owner| !is_title(owner)) {
            self.add_to_owner(line.content);
            self.awaited.add(owner, line.content);
        }
    }

    /// Returns the task whose own text the current line is.
    fn owner(&self) -> Option<Place> {
        self.top().place.filter(|&place| self.listing.nodes[place].role == Role::Task)
    }

    fn add_to_owner(&mut self, content: &str) {
        if let Some(owner) = self.owner() {
            let details = &mut self.listing.nodes[owner].hashes.1;
            *details = hash(*details, content);
        }
    }

    fn excuse_of(&self, checkbox: Checkbox) -> Option<Box<Excuse>> {
        if checkbox.sign == Sign::Dash && !self.is_kiro {
            Some(title::cancelled())
        } else if checkbox.is_optional {
            Some(title::optional())
        } else {
            title::excuse(checkbox.rest)
        }
    }

    fn add_mark(&mut self, place: Place, checkbox: Checkbox) {
        if checkbox.sign != Sign::Dash || self.is_kiro {
            let (span, was_ticked) = (Span::of(self.text, checkbox.mark), checkbox.sign == Sign::Ticked);
            self.listing.marks.push(Mark {
                added_step: None,
                span,
                node: place as u32,
                was_ticked,
                is_status: false,
                lead: Lead::Fixed,
            });
        }
    }

    fn stray(&mut self, content: &str, reason: &'static str) {
        self.listing.strays.push((cut(content, MAX_QUALIFIER_BYTES).into(), reason));
    }

    fn open_task(
        &mut self,
        line: &Line<'a>,
        shape: Shape<'a>,
        name: &'a str,
        rest: &'a str,
        checkbox: Option<Checkbox<'a>>,
    ) -> Place {
        let block = Span::of(self.text, line.whole);
        let parent = self.make_sections(block.start());
        // An item that only its number puts below another is not written inside it.
        let is_beside =
            |frame: &&Frame| matches!(frame.shape, Shape::Item { indent, .. } if line.indent <= indent);
        let holder = self.frames.iter().rfind(|frame| !is_beside(frame)).and_then(|frame| frame.place);
        let place = self.listing.push(Node {
            is_named_by_title: true,
            title: Title::At(Span::of(self.text, name)),
            group: self.group.map(|group| Title::At(Span::of(self.text, cut(group, MAX_QUALIFIER_BYTES)))),
            parent: parent as u32,
            text: Span::of(self.text, rest),
            hashes: (hash(0, name), 0),
            excuse: checkbox.map_or_else(|| title::excuse(name), |checkbox| self.excuse_of(checkbox)),
            ..Node::task(holder.unwrap_or(ROOT), block)
        });
        checkbox.into_iter().for_each(|checkbox| self.add_mark(place, checkbox));
        self.awaited.add(place, name);
        let excuse = self.listing.nodes[place].excuse.as_ref();
        self.optional.extend(excuse.filter(|excuse| excuse.outlook == Outlook::Optional).map(|_| place));
        self.frames.push(Frame {
            shape,
            line: line.whole,
            title: name,
            place: Some(place),
            children_end: None,
        });
        place
    }

    /// Makes nodes of the open sections, for a task that starts at `start`. Returns the innermost node.
    fn make_sections(&mut self, start: usize) -> Place {
        let made = self.frames.iter().rposition(|frame| frame.place.is_some()).unwrap_or_default();
        let mut place = self.frames[made].place.unwrap_or(ROOT);
        for depth in made..self.frames.len() {
            let frame = &self.frames[depth];
            if frame.place.is_none() {
                let title = Title::At(Span::of(self.text, frame.title));
                let is_heading = matches!(frame.shape, Shape::Heading { .. });
                let excuse = is_heading.then(|| title::section_excuse(frame.title)).flatten();
                let section = Node::section(place, Span::of(self.text, frame.line));
                place = self.listing.push(Node { title, excuse, ..section });
            }
            // Its own text runs up to its first child.
            let child =
                self.frames.get(depth + 1).map_or(start, |child| Span::of(self.text, child.line).start());
            let frame = &mut self.frames[depth];
            frame.place = Some(place);
            if frame.children_end.is_none() {
                let node = &mut self.listing.nodes[place];
                node.text = node.text.to(self.text[..child].trim_end().len().max(node.text.start()));
                frame.children_end = Some(child);
            }
        }
        place
    }

    fn close_while(&mut self, is_closed: impl Fn(&Frame) -> bool) {
        while let Some(frame) = self.frames.pop_if(|frame| is_closed(frame)) {
            let Some(place) = frame.place else {
                if matches!(frame.shape, Shape::Heading { .. }) && title::names_task(frame.title) {
                    self.stray(frame.title, "it has no box to tick");
                }
                let block = Span::of(self.text, frame.line).to(self.end);
                self.listing.vacant.push((Span::of(self.text, frame.title), block));
                continue;
            };
            let node = &mut self.listing.nodes[place];
            node.block = node.block.to(self.end);
            match frame.children_end {
                None => node.text = node.text.to(self.end.max(node.text.start())),
                Some(start) if node.role == Role::Task => node.tail = Span::new(start, self.end),
                Some(_) => {}
            }
            let has_mark = self.listing.marks.last().is_some_and(|mark| mark.node as Place == place);
            if matches!(frame.shape, Shape::Heading { has_steps: true, .. }) && !has_mark {
                node.excuse.get_or_insert_with(|| {
                    Excuse::boxed("has only steps that are left out", Outlook::SetAside)
                });
            }
            if let Some(parent) = self.frames.last_mut() {
                parent.children_end = Some(self.end);
            }
        }
    }
}

/// Makes a record of a task whose children are all optional. It has work of its own, or it would be optional too.
fn free_from_optional_children(nodes: &mut [Node], optional: &[Place]) {
    let mut required = vec![0_u32; nodes.len()];
    nodes[1..].iter().for_each(|node| required[node.parent as Place] += 1);
    optional.iter().for_each(|&place| required[nodes[place].parent as Place] -= 1);
    for &place in optional {
        let parent = &nodes[nodes[place].parent as Place];
        if parent.role == Role::Task && parent.excuse.is_none() && required[nodes[place].parent as Place] == 0
        {
            nodes[place].parent = parent.parent;
        }
    }
}
