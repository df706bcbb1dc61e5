//! Resolves the parents and dependencies that items name.

use hashbrown::HashMap;

use super::value::{Shape, Value};
use crate::error::{Fault, QueueError};
use crate::listing::{Excuse, Listing, Outlook, Place, ROOT, Role};
use crate::status::{Status, plain};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// A dependency that has to be in the file.
    Needs,
    /// A tracker's link. Its other end may have been deleted, or be in another project.
    BlockedBy,
    /// Something that may name an item or anything else, as a phrase in an issue's body does.
    Mentions,
    Parent,
}

#[derive(Default)]
pub struct Links<'a> {
    links: Vec<(Place, Relation, &'a str)>,
    /// Each item's ID as it is written, which for a subtask holds only among its siblings.
    written: Vec<(Place, &'a str)>,
}

impl<'a> Links<'a> {
    pub fn name(&mut self, place: Place, id: &'a str) {
        self.written.push((place, id));
    }

    pub fn add(&mut self, place: Place, relation: Relation, id: &'a str) {
        self.links.push((place, relation, id));
    }

    /// Adds an ID, a tracker's link, or a list of them.
    pub fn add_value(&mut self, place: Place, relation: Relation, value: &'a Value<'a>) -> Result<(), Fault> {
        let text = |keys: &[&str]| keys.iter().find_map(|key| value.get(key)?.scalar());
        match &value.shape {
            Shape::Null => {}
            Shape::Text(id) if id.is_empty() || id.eq_ignore_ascii_case("none") => {}
            Shape::Literal(id) | Shape::Text(id) => self.add(place, relation, id),
            Shape::List(items) => items.iter().try_for_each(|item| self.add_value(place, relation, item))?,
            Shape::Map(_) if let Some(nodes) = value.get("nodes") => {
                self.add_value(place, relation, nodes)?
            }
            Shape::Map(_) => {
                let Some(id) = text(&["depends_on_id", "number", "id"]) else {
                    let fault = Fault::BadData("a dependency is neither an ID nor a link".into());
                    return if relation == Relation::Needs { Err(fault) } else { Ok(()) };
                };
                let is_closed = text(&["state", "status"]).and_then(Status::of) == Some(Status::Ticked);
                match text(&["dependency_type", "type"]).map(plain).as_deref() {
                    _ if relation == Relation::Parent => self.add(place, relation, id),
                    Some("parentchild") => self.add(place, Relation::Parent, id),
                    None | Some("blocks" | "blockedby" | "waitsfor" | "conditionalblocks") if !is_closed => {
                        self.add(place, Relation::BlockedBy, id);
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A tracker lists only what is wanted, so there an item that is not listed holds nothing up.
    pub fn resolve(self, text: &str, listing: &mut Listing, is_tracker: bool) -> Result<(), QueueError> {
        if self.links.is_empty() {
            return Ok(());
        }
        let nodes = &listing.nodes;
        let nested = self.written.iter().rev().filter(|(place, _)| nodes[*place].holder as Place != ROOT);
        let siblings: HashMap<_, _> = nested.map(|&(place, id)| ((nodes[place].holder, id), place)).collect();
        // Later ones win: an ID over a title, and a task over a section.
        let mut anywhere = HashMap::with_capacity(nodes.len());
        anywhere.extend(
            self.written
                .iter()
                .filter(|(place, _)| nodes[*place].role == Role::Section)
                .map(|&(at, id)| (id, at)),
        );
        anywhere.extend(
            (1..nodes.len())
                .rev()
                .filter(|&place| nodes[place].id.is_none())
                .map(|at| (nodes[at].title(text), at)),
        );
        anywhere
            .extend((1..nodes.len()).rev().filter_map(|place| Some((nodes[place].id.as_deref()?, place))));
        let found: Vec<_> = (self.links.iter())
            .map(|&(place, _, id)| {
                siblings.get(&(nodes[place].holder, id)).or_else(|| anywhere.get(id)).copied()
            })
            .collect();
        drop(anywhere);
        let ticks = listing.ticks();

        for ((place, relation, id), found) in self.links.into_iter().zip(found) {
            let node = &mut listing.nodes[place];
            let is_nested = node.holder as Place != ROOT;
            match (relation, found) {
                // A subtask that names its parent's number may seem to name itself.
                (_, Some(other)) if other == place && (is_nested || relation != Relation::Needs) => {}
                (Relation::Parent, Some(parent)) if !is_nested => node.parent = parent as u32,
                (Relation::Parent, _) => {}
                (_, Some(other)) => listing.needs.push((place, other)),
                (Relation::BlockedBy, None) if project(id) != project(node.name(text)) => {
                    let reason = format!("depends on `{id}`, which is in another project");
                    node.excuse.get_or_insert_with(|| Excuse::boxed(reason, Outlook::Waiting));
                }
                (Relation::Needs, None) if !is_tracker && !ticks[place] => {
                    let fault = Fault::UnknownDependency { id: node.name(text).into(), missing: id.into() };
                    return Err(fault.at(text, node.text.start()));
                }
                (_, None) => {}
            }
        }
        Ok(())
    }
}

/// Returns the `shop` of `shop-a3f`, or the `external` of `external:shop:login`.
fn project(id: &str) -> &str {
    id.split_once(':').or(id.rsplit_once('-')).map_or("", |(project, _)| project)
}
