//! Makes nodes of the items in a file's lists of tasks.

use std::collections::BTreeSet;

use anstream::adapter::strip_str;
use hashbrown::{HashMap, HashSet};
use unstall_events::Record;

use super::fields::{self, Fields, Keys, Meaning};
use super::links::{Links, Relation};
use super::lists::{self, Found, has_ticks};
use super::value::{self, Field, Shape, Value};
use super::{Data, Syntax, keyed, marks};
use crate::error::{Fault, QueueError};
use crate::kinds::phrases;
use crate::listing::{Excuse, Listing, Node, Outlook, Place, ROOT, Role, Title, hash};
use crate::names::MAX_QUALIFIER_BYTES;
use crate::source::{Span, cut, line_start};
use crate::status::{Status, plain};

struct Reader<'a> {
    text: &'a str,
    data: &'a Data,
    listing: Listing,
    keys: Keys<'a>,
    links: Links<'a>,
    /// The first field that ticks an item.
    first_tick: Option<&'a Field<'a>>,
    /// The field that an item gets when it is ticked, if no item has one.
    default_tick: Option<&'static str>,
    /// Records that have no field to tick.
    unmarked: Vec<(Place, &'a Value<'a>)>,
    /// The holder of each nested ID.
    nested_ids: HashMap<&'a str, Place>,
    stage: Option<f32>,
    is_beads: bool,
}

pub fn list<'a>(
    text: &'a str,
    data: &'a Data,
    values: &'a [Value<'a>],
    tag: Option<&str>,
    has_aliases: bool,
) -> Result<Listing, QueueError> {
    let mut reader = Reader {
        text,
        data,
        listing: Listing { has_shared_marks: has_aliases, ..Listing::new(text) },
        keys: Keys::default(),
        links: Links::default(),
        first_tick: None,
        default_tick: None,
        unmarked: Vec::new(),
        nested_ids: HashMap::new(),
        stage: None,
        is_beads: false,
    };
    for value in values {
        if let Shape::List(items) = &value.shape {
            items.iter().try_for_each(|item| reader.add(item, ROOT, false))?;
        } else if (values.len() > 1 && value.get("userStories").is_none())
            || !reader.add_document(value, tag)?
        {
            // Anything with a `name` would pass for an item, and the tasks somewhere in it would be lost.
            let is_line = data.syntax == Syntax::Json && !text[value.span].contains('\n');
            if values.len() == 1 && value.get("id").is_none() && !is_line {
                return Err(QueueError::NoList);
            }
            reader.add(value, ROOT, false)?;
        }
    }
    reader.finish()
}

impl<'a> Reader<'a> {
    /// Adds an object that holds lists of tasks, itself or under a tag. Says whether it is one.
    fn add_document(&mut self, whole: &'a Value<'a>, tag: Option<&str>) -> Result<bool, QueueError> {
        let Found { document, lists, tag, other_tags } = lists::find(self.text, &mut self.keys, whole, tag)?;
        self.listing.tag = tag;
        self.listing.strays.extend(other_tags.into_iter().map(|tag| (tag, "it is another list of tasks")));
        let Some(first) = lists.first() else { return Ok(false) };
        self.default_tick = Some(if plain(&first.key).ends_with("stories") { "passes" } else { "completed" });
        if document.fields().len() > lists.len() {
            self.surround(ROOT, document, &lists);
        }
        lists.iter().flat_map(|list| list.value.items()).try_for_each(|item| self.add(item, ROOT, false))?;

        let read: HashSet<_> = lists.iter().map(|list| &list.key).collect();
        let others = document.fields().iter().filter(|field| !read.contains(&field.key));
        for fields in others.flat_map(|field| field.value.items()).map(|item| self.keys.of(item)) {
            if fields.tick().and_then(|tick| fields::status(tick.value.scalar()?)) == Some(Status::Open) {
                let name = fields.scalar(Meaning::Title).or(fields.scalar(Meaning::Id)).unwrap_or_default();
                self.listing.strays.push((name.into(), "it is not in the file's list of tasks"));
            }
        }
        Ok(true)
    }

    /// Gives a node the text of `value` around its lists of tasks.
    fn surround(&mut self, place: Place, value: &Value, lists: &[&Field]) {
        let spans = || lists.iter().filter(|list| list.is_written()).map(|list| list.value.span);
        let (Some(start), Some(end)) = (spans().map(Span::start).min(), spans().map(Span::end).max()) else {
            return;
        };
        let node = &mut self.listing.nodes[place];
        let before = self.text[value.span.to(start)].trim_end_matches([' ', '\n', '-']);
        (node.text, node.tail) = (Span::of(self.text, before), Span::new(end, value.span.end().max(end)));
    }

    fn add(&mut self, item: &'a Value<'a>, holder: Place, is_subtask: bool) -> Result<(), QueueError> {
        let text = self.text;
        let refuse = |fault: Fault| fault.at(text, item.span.start());
        let fields = self.keys.of(item);
        let tick = fields.tick();
        // Below an item that is ticked itself, a list without ticks is only its details.
        let may_be_section = tick.is_none() && self.default_tick == Some("completed");
        let lists = fields
            .such_that(|meaning, _| meaning == Some(Meaning::Tasks) || (may_be_section && meaning.is_none()));
        let lists = lists.filter(|list| {
            let has_objects = list.value.items().first().is_some_and(|first| !first.fields().is_empty());
            has_ticks(&mut self.keys, &list.value)
                || (has_objects && may_be_section && fields::meaning(&list.key).is_some())
        });
        let lists: Vec<_> = lists.collect();

        let place = self.listing.nodes.len();
        let node = self.node(item, &fields, &lists, holder, is_subtask).map_err(refuse)?;
        self.listing.push(node);
        self.add_links(place, item, &fields).map_err(refuse)?;
        self.first_tick = self.first_tick.or(tick);
        let status = |field: &Field| {
            let word = field.value.scalar().unwrap_or_default();
            fields::status(word)
                .ok_or_else(|| Fault::UnknownStatus(word.into()).at(text, field.value.span.start()))
        };
        for field in fields.status().into_iter().chain(tick) {
            if let Status::LeftOut(outlook) = status(field)? {
                let reason = format!("has the status `{}`", field.value.scalar().unwrap_or_default());
                self.listing.nodes[place].excuse = Some(Excuse::boxed(reason, outlook));
            }
        }
        match tick.filter(|tick| tick.is_written()) {
            Some(tick) if let status @ (Status::Open | Status::Ticked) = status(tick)? => {
                let is_status = fields.all(Meaning::Status).any(|field| std::ptr::eq(field, tick));
                self.listing.marks.push(marks::of_field(
                    text,
                    item,
                    tick,
                    place,
                    status == Status::Ticked,
                    is_status,
                ));
            }
            None if lists.is_empty() => self.unmarked.push((place, item)),
            _ => {}
        }
        self.surround(place, item, &lists);
        for list in lists {
            let is_subtask = plain(&list.key) == "subtasks";
            list.value.items().iter().try_for_each(|child| self.add(child, place, is_subtask))?;
        }
        Ok(())
    }

    fn node(
        &mut self,
        item: &'a Value<'a>,
        fields: &Fields<'a>,
        lists: &[&Field],
        holder: Place,
        is_subtask: bool,
    ) -> Result<Node, Fault> {
        let is_section = !lists.is_empty() && fields.tick().is_none();
        // GitHub's `id` is of no use to its own commands.
        let number = item.get("number").filter(|_| self.data.is_tracker).and_then(Value::scalar);
        let written_id = number.or(item.scalar()).or(fields.scalar(Meaning::Id));
        let title =
            fields.scalar(Meaning::Title).and_then(|title| title.trim().lines().next()).or(written_id);
        let title = title.or(is_section.then_some("")).ok_or(Fault::NoId)?.trim();
        let id = written_id.filter(|_| !is_section).map(|id| self.id(id, holder, is_subtask)).transpose()?;
        written_id.into_iter().for_each(|id| self.links.name(self.listing.nodes.len(), id));

        let title_field =
            fields.best(Meaning::Title, |field| field.value.scalar().is_some_and(|text| text == title));
        let elsewhere: BTreeSet<_> = lists.iter().chain(&title_field).map(|field| &field.key).collect();
        let asked = fields.such_that(|meaning, field| {
            !matches!(meaning, Some(Meaning::Flag | Meaning::Status | Meaning::Bookkeeping))
                && !elsewhere.contains(&field.key)
        });
        let group = fields
            .all(Meaning::Group)
            .map(|field| &field.value)
            .find(|group| !matches!(group.shape, Shape::Null));
        // An item with no stage keeps its place after the one before it.
        self.stage = fields.scalar(Meaning::Stage).and_then(fields::rank).or(self.stage);
        let node = Node {
            role: if is_section { Role::Section } else { Role::Task },
            is_named_by_title: id.is_none(),
            id,
            title: self.title(title),
            group: group
                .map(|group| group.scalar().unwrap_or(&self.text[group.span]))
                .map(|group| Title::Decoded(group.into())),
            block: self.block(item),
            hashes: (hash(0, title), value::digest_of(asked)),
            excuse: excuse(fields).or_else(|| named_status(item)),
            stage: Some(self.stage.unwrap_or(0.0)),
            priority: fields.scalar(Meaning::Priority).and_then(fields::rank),
            ..Node::task(holder, item.span)
        };
        // An alias cannot be read later from the item's text alone.
        if self.listing.has_shared_marks && lists.is_empty() {
            node.json.get_or_init(|| serde_json::to_string(item).ok().map(Into::into));
        }
        Ok(node)
    }

    /// A subtask's number, and any nested ID that is used twice, gets its parent's ID in front.
    fn id(&mut self, id: &'a str, holder: Place, is_subtask: bool) -> Result<Record, Fault> {
        let is_local = holder != ROOT
            && ((is_subtask && id.bytes().all(|byte| byte.is_ascii_digit()))
                || *self.nested_ids.entry(id).or_insert(holder) != holder);
        let parent = cut(self.listing.nodes[holder].name(self.text), MAX_QUALIFIER_BYTES);
        Ok(if is_local { Record::new(&format!("{parent}.{id}")) } else { Record::new(id) }?)
    }

    fn title(&self, title: &str) -> Title {
        if title.contains(char::is_control) {
            Title::Decoded(strip_str(title).to_string().replace(char::is_control, " ").trim().into())
        } else if self.text.as_bytes().as_ptr_range().contains(&title.as_ptr()) {
            Title::At(Span::of(self.text, title))
        } else {
            Title::Decoded(title.into())
        }
    }

    /// In a YAML block, an item starts at the line of its dash or its key.
    fn block(&self, item: &Value) -> Span {
        let keyed = keyed::with_key(item);
        let span = keyed.unwrap_or(item.span);
        let before = self.text[..span.start()].trim_end();
        match self.data.syntax {
            Syntax::Yaml if keyed.is_some() && !before.ends_with(['{', ',']) => {
                Span::new(self.text[..span.start()].trim_end_matches(' ').len(), span.end())
            }
            Syntax::Yaml if before.ends_with('-') => {
                Span::new(line_start(self.text, before.len()), span.end())
            }
            _ => span,
        }
    }

    fn add_links(&mut self, place: Place, item: &'a Value<'a>, fields: &Fields<'a>) -> Result<(), Fault> {
        for field in fields.all(Meaning::Dependencies) {
            // In a plain list of the user's own objects, `dependencies` may as well be packages.
            let is_sure =
                self.default_tick.is_some() || fields.tick().is_some() || plain(&field.key) == "dependson";
            self.links.add_value(
                place,
                if is_sure { Relation::Needs } else { Relation::Mentions },
                &field.value,
            )?;
        }
        for field in fields.all(Meaning::Parent).filter(|_| self.data.is_tracker || fields.tick().is_some()) {
            self.links.add_value(place, Relation::Parent, &field.value)?;
        }
        let body = item.get("body").and_then(Value::scalar).filter(|_| item.get("number").is_some());
        for label in body.into_iter().flat_map(str::lines).flat_map(phrases::awaited) {
            self.links.add(place, Relation::Mentions, label);
        }
        self.is_beads |= item.get("issue_type").is_some() && item.get("created_at").is_some();
        Ok(())
    }

    fn finish(mut self) -> Result<Listing, QueueError> {
        let (text, listing) = (self.text, &mut self.listing);
        if listing.nodes.len() == 1 && !self.data.is_tracker {
            return Err(QueueError::Empty);
        }
        let is_titled_yaml = self.data.syntax == Syntax::Yaml
            && self.unmarked.iter().all(|(_, item)| item.get("title").is_some());
        let has_only_objects = self.unmarked.iter().all(|(_, item)| item.scalar().is_none());
        let default =
            self.default_tick.or(is_titled_yaml.then_some("completed")).filter(|_| has_only_objects);
        if let Some(key) = self.first_tick.map(|tick| &*tick.key).or(default) {
            let is_status = matches!(fields::meaning(key), Some((Meaning::Status, _)));
            for (place, item) in self.unmarked {
                let no_room = || {
                    Fault::BadData(format!("the item has no place for `{key}`")).at(text, item.span.start())
                };
                listing.marks.push(marks::missing(text, item, key, place, is_status).ok_or_else(no_room)?);
            }
            listing.marks.sort_by_key(|mark| mark.span.start());
            listing.how_to_tick = Some(if self.is_beads {
                "close it with `bd close`, or without `bd` set its `status` to \"closed\""
            } else {
                marks::instruction(text, listing, key, self.first_tick.map(|tick| &tick.value))
            });
        }
        self.links.resolve(text, listing, self.data.is_tracker)?;
        Ok(self.listing)
    }
}

/// Reads a flag such as `skip`, or a type of issue that is no work.
fn excuse(fields: &Fields) -> Option<Box<Excuse>> {
    if let Some(skip) =
        fields.best(Meaning::Skip, |field| field.value.scalar().and_then(fields::truth) == Some(true))
    {
        let outlook = if let Some(Status::LeftOut(outlook)) = Status::of(&skip.key) {
            outlook
        } else {
            Outlook::SetAside
        };
        return Some(Excuse::boxed(format!("has `{}` set", skip.key), outlook));
    }
    let kind = fields.scalar(Meaning::Type).filter(|kind| matches!(*kind, "message" | "gate" | "event"))?;
    Some(Excuse::boxed(format!("has the type `{kind}`"), Outlook::SetAside))
}

/// Reads a status that is an object with a name, as Linear and Jira write it. No tick could change it.
fn named_status(item: &Value) -> Option<Box<Excuse>> {
    let holder = item.get("fields").unwrap_or(item);
    let name = holder.get("status").or(holder.get("state"))?.get("name")?.scalar()?;
    let outlook = match Status::of(name)? {
        Status::Open => return None,
        Status::Ticked => Outlook::Dropped,
        Status::LeftOut(outlook) => outlook,
    };
    Some(Excuse::boxed(format!("has the status `{name}`"), outlook))
}
