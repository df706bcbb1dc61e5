//! Gives tasks their IDs, and keeps those IDs while the file changes.

use std::collections::VecDeque;

use hashbrown::HashMap;
use unstall_events::Record;

use crate::edits::Editor;
use crate::error::{Fault, QueueError, line_at};
use crate::index::Index;
use crate::listing::{Listing, Node, Place, ROOT, Role, hash};
use crate::source::cut;
use crate::status::Status;

/// A heading or a parent's title is repeated for each task below it, so only this much of it is.
pub const MAX_QUALIFIER_BYTES: usize = 256;

/// Returns what an index of `nodes` goes by.
pub fn ids<'a>(nodes: &'a [Node]) -> impl Fn(Place) -> &'a str {
    |place| nodes[place].id.as_deref().unwrap_or_default()
}

/// What a task is recognised by in a later version of the file.
#[derive(Clone, Debug)]
pub struct Identity {
    id: Record,
    /// From the most to the least particular. A task with an ID of its own has that alone.
    keys: [u64; 3],
    /// The words of its title, unless it has an ID of its own.
    words: Option<u64>,
    title_hash: u64,
    is_record: bool,
    has_added_steps: bool,
}

impl Identity {
    pub fn of(text: &str, listing: &Listing, place: Place, is_record: bool) -> Option<Self> {
        let node = &listing.nodes[place];
        Some(Self {
            id: node.id.clone()?,
            keys: keys(text, listing, place),
            words: node.is_named_by_title.then(|| words(node.title(text)).fold(0, hash)),
            title_hash: node.hashes.0,
            is_record,
            has_added_steps: node.has_added_steps,
        })
    }

    /// Returns that of a record whose children are steps that a worker has added.
    pub fn with_added_steps(self) -> Self {
        Self { has_added_steps: true, ..self }
    }
}

fn keys(text: &str, listing: &Listing, place: Place) -> [u64; 3] {
    let node = &listing.nodes[place];
    if !node.is_named_by_title {
        return [hash(1, node.name(text)); 3];
    }
    let title = hash(0, node.title(text));
    let placed = qualifiers(text, listing, node).fold(title, hash);
    [hash(placed, node.hashes.1.to_le_bytes()), placed, title]
}

/// Returns the heading, and the title of the item that `node` is indented under.
fn qualifiers<'a>(text: &'a str, listing: &'a Listing, node: &'a Node) -> impl Iterator<Item = &'a str> {
    let holder = &listing.nodes[node.holder as Place];
    let parent = (holder.role == Role::Task).then(|| cut(holder.title(text), MAX_QUALIFIER_BYTES));
    node.group(text).into_iter().chain(parent)
}

/// Passes over a tag such as `[manual]`, which a worker may drop as it ticks the task.
fn words(title: &str) -> impl Iterator<Item = &str> {
    let is_tag = |at: usize, piece| at % 2 == 1 && matches!(Status::of(piece), Some(Status::LeftOut(_)));
    let pieces = title.split(['[', ']', '(', ')']).enumerate().filter(move |&(at, piece)| !is_tag(at, piece));
    pieces.flat_map(|(_, piece)| piece.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
}

/// Gives every task an ID: the one that it had in `known`, or else a new one.
///
/// Returns the index, and those of `known` that are gone.
pub fn assign(
    text: &str,
    listing: &mut Listing,
    known: Vec<Identity>,
    editor: Editor,
) -> Result<(Index, Vec<Identity>), QueueError> {
    let mut index = Index::with_capacity(listing.nodes.len());
    index_own_ids(text, listing, &mut index)?;
    let mut gone = Vec::new();
    if !known.is_empty() {
        let matches = recognise(text, listing, &known, editor);
        let mut was = vec![None; listing.nodes.len()];
        for (identity, place) in known.iter().zip(&matches) {
            let Some(place) = *place else { continue };
            was[place] = Some(identity);
            if listing.nodes[place].id.is_none() && index.find(&identity.id, ids(&listing.nodes)).is_none() {
                let node = &mut listing.nodes[place];
                (node.id, node.hashes.0) = (Some(identity.id.clone()), identity.title_hash);
                index.add(place, ids(&listing.nodes));
            }
        }
        keep_records_whole(listing, &was, editor);
        gone.extend(known.into_iter().zip(matches).filter(|(_, place)| place.is_none()).map(|(old, _)| old));
    }
    name_by_title(text, listing, &mut index)?;
    Ok((index, gone))
}

/// The same item again counts once.
fn index_own_ids(text: &str, listing: &mut Listing, index: &mut Index) -> Result<(), QueueError> {
    let nodes = &listing.nodes;
    let mut wholes = Vec::new();
    for (place, node) in listing.tasks() {
        let Some(id) = &node.id else { continue };
        let Some(first) = index.add(place, ids(nodes)) else { continue };
        if nodes[first].hashes != node.hashes {
            let first_line = line_at(text, nodes[first].text.start());
            return Err(Fault::RepeatedId { id: id.clone(), first_line }.at(text, node.text.start()));
        }
        wholes.extend(wholes.len()..nodes.len());
        wholes[place] = first;
    }
    if !wholes.is_empty() {
        listing.merge(&wholes);
    }
    Ok(())
}

/// Returns the place that each of `known` has now.
fn recognise(text: &str, listing: &Listing, known: &[Identity], editor: Editor) -> Vec<Option<Place>> {
    let mut matches = vec![None; known.len()];
    let mut new: Vec<_> = listing.tasks().map(|(place, _)| (place, keys(text, listing, place))).collect();
    let unmatched_by = |matches: &[Option<Place>], key: &dyn Fn(&Identity) -> Option<u64>| {
        let mut by_key = HashMap::<u64, VecDeque<usize>>::new();
        for old in (0..known.len()).filter(|&old| matches[old].is_none()) {
            if let Some(key) = key(&known[old]) {
                by_key.entry(key).or_default().push_back(old);
            }
        }
        by_key
    };
    for level in 0..3 {
        let mut by_key = unmatched_by(&matches, &|identity| Some(identity.keys[level]));
        new.retain(|(place, keys)| {
            let old = by_key.get_mut(&keys[level]).and_then(VecDeque::pop_front);
            old.map(|old| matches[old] = Some(*place)).is_none()
        });
    }
    if editor == Editor::Worker {
        // A second remark may replace the first, and then only the ID still has the title's own words.
        let first_words = |identity: &Identity| identity.words.map(|_| words(&identity.id).fold(0, hash));
        let mut by_words = unmatched_by(&matches, &|identity| identity.words);
        for (key, olds) in
            unmatched_by(&matches, &|identity| first_words(identity).filter(|it| Some(*it) != identity.words))
        {
            by_words.entry(key).or_default().extend(olds);
        }
        for (place, _) in new.into_iter().filter(|(place, _)| listing.nodes[*place].is_named_by_title) {
            let mut cores = cores(listing.nodes[place].title(text)).into_iter().rev();
            if let Some(old) = cores
                .find_map(|core| by_words.get_mut(&core)?.pop_front().filter(|old| matches[*old].is_none()))
            {
                matches[old] = Some(place);
            }
        }
    }
    matches
}

/// Returns the hashes of the titles that `title` could be a decoration of, the likeliest last.
fn cores(title: &str) -> Vec<u64> {
    const PREFIXES: [&str; 8] =
        ["done", "completed", "complete", "fixed", "wip", "blocked", "skipped", "manual"];
    let is_prefix = |word: &&str| PREFIXES.iter().any(|prefix| prefix.eq_ignore_ascii_case(word));
    let mut cores = Vec::new();
    for skipped in (0..=words(title).take(1).filter(is_prefix).count()).rev() {
        cores.extend(words(title).skip(skipped).scan(0, |so_far, word| {
            *so_far = hash(*so_far, word);
            Some(*so_far)
        }));
    }
    cores
}

/// A worker that breaks its record down into boxes has not replaced it: they are its steps.
fn keep_records_whole(listing: &mut Listing, was: &[Option<&Identity>], editor: Editor) {
    let count = listing.nodes.len();
    let mut holds_known = vec![false; count];
    for place in (1..count).rev() {
        holds_known[listing.nodes[place].holder as Place] |= holds_known[place] || was[place].is_some();
    }
    let stays_whole = |old: &Identity| old.has_added_steps || (old.is_record && editor == Editor::Worker);
    let mut wholes: Vec<_> = (0..count).collect();
    for place in 1..count {
        let whole = wholes[listing.nodes[place].holder as Place];

        if whole != ROOT && !holds_known[whole] && was[whole].is_some_and(stays_whole) {
            wholes[place] = whole;
            let node = &mut listing.nodes[whole];
            (node.has_added_steps, node.text, node.tail) =
                (true, node.text.to(node.block.end()), <_>::default());
        } else if let Node { holder, parent, .. } = listing.nodes[place]
            && parent != holder
            && was[parent as Place].is_some_and(stays_whole)
        {
            // A task that only a link or its number puts there stays a record beside it.
            (listing.nodes[place].parent, listing.nodes[parent as Place].has_added_steps) = (holder, true);
        }
    }
    listing.merge(&wholes);
}

/// The first task with a title is named by that alone, so that adding another renames nothing.
///
/// The others are told apart by what they stand under, and then by a number.
fn name_by_title(text: &str, listing: &mut Listing, index: &mut Index) -> Result<(), QueueError> {
    let mut copies = HashMap::<String, usize>::new();
    for place in 0..listing.nodes.len() {
        let node = &listing.nodes[place];
        if node.role != Role::Task || node.id.is_some() {
            continue;
        }
        let start = node.text.start();
        let record = |name: &str| {
            let record = Record::new(name).or_else(|_| Record::new(&name.replace('\t', " ")));
            record.map(Some).map_err(|cause| Fault::from(cause).at(text, start))
        };
        listing.nodes[place].id = record(node.title(text))?;
        let Some(first) = index.add(place, ids(&listing.nodes)) else { continue };
        let [first, name] = [first, place].map(|at| qualified(text, listing, &listing.nodes[at]));
        let copy = copies.entry(name.clone()).or_insert(usize::from(first == name));
        while index.add(place, ids(&listing.nodes)).is_some() {
            *copy += 1;
            listing.nodes[place].id =
                if *copy == 1 { record(&name) } else { record(&format!("{name} ({copy})")) }?;
        }
    }
    Ok(())
}

fn qualified(text: &str, listing: &Listing, node: &Node) -> String {
    qualifiers(text, listing, node).chain([node.title(text)]).collect::<Vec<_>>().join(" / ")
}
