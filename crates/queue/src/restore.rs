//! Copies tasks from one version of a queue into another, each to where it stood.

use hashbrown::{HashMap, HashSet};
use unstall_events::Record;

use crate::graph::Fate;
use crate::kind::Kind;
use crate::listing::{Node, Place, ROOT, Role, hash};
use crate::reading::Reading;
use crate::source::{Span, Splice, lines, trim};

/// One word goes when a worker sets a status or mends a typo.
const WORDS_IN_A_CUT: usize = 2;
const WAIVERS: [&str; 5] = ["(skipped", "- skipped", "(deferred", "out of scope", "won't do"];

/// Returns the changes to `into` that give it these records of `from`, as they are there.
///
/// The two may be laid out differently, so the caller has to read the result and see whether it is right.
pub fn splices(into: &Reading, from: &Reading, kind: &dyn Kind, records: &[Record]) -> Vec<Splice> {
    if !from.listing.bare.entries().is_empty() {
        return bare_insertions(into, from, records);
    }
    let twins = twins(into, from);
    let nodes = &from.listing.nodes;
    let mut absent = HashSet::new();
    let mut above = HashSet::new();
    for mut place in records.iter().filter_map(|id| from.find(id)) {
        above.extend(from.listing.lineage(place).skip(1));
        if twins[place].is_none() {
            while twins[nodes[place].holder as Place].is_none() {
                place = nodes[place].holder as Place;
            }
            absent.insert(place);
        }
    }
    let mut splices = insertions(into, from, kind, &twins, &absent);

    // A record is also lost to an excuse, its own or another's, and to a tick on its parent.
    let (ticks, ticks_before) = (&into.ticks, &from.ticks);
    for (place, before) in from.listing.tasks() {
        let Some(twin) = twins[place] else { continue };
        let now = &into.listing.nodes[twin];
        let is_excused = now.excuse.is_some() && before.excuse.is_none() && !ticks[twin];
        if is_excused || (above.contains(&place) && ticks[twin] && !ticks_before[place]) {
            splices.extend(own_text(now, before, from));
        }
    }
    splices
}

/// Returns, for each task that `from` leaves out and `into` has ticked, the changes that make it as it was.
pub fn left_out_splices(into: &Reading, from: &Reading) -> Vec<Vec<Splice>> {
    let was_left_out = |(place, _): &(Place, &Node)| matches!(from.fates[*place], Fate::LeftOut(..));
    let ticked = |(place, before): (Place, &Node)| {
        let twin = into.find(before.id.as_ref()?).filter(|twin| into.ticks[*twin] && !from.ticks[place])?;
        Some(own_text(&into.listing.nodes[twin], before, from).collect())
    };
    from.listing.tasks().filter(was_left_out).filter_map(ticked).collect()
}

/// What a task's text has lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// A step is gone, left out or waived, so the ticks on the others do not finish it.
    Step,
    /// Some of what it asked for is gone.
    Words,
}

/// Says what the pending record `id` of `from` has lost in `into`, and returns the changes that make it as it was.
pub fn cut_splices(into: &Reading, from: &Reading, id: &str, is_strict: bool) -> Option<(Cut, Vec<Splice>)> {
    let (place, twin) = (from.find_record(id).filter(|place| !from.ticks[*place])?, into.find_record(id)?);
    let (before, now) = (&from.listing.nodes[place], &into.listing.nodes[twin]);
    let (old, new) = (&from.text()[before.block], &into.text()[now.block]);
    let has_fewer = into.relations.marks.of(twin).len() < from.relations.marks.of(place).len();
    // A task that is struck through as it is ticked would be left out if its claim failed.
    let is_excused = now.excuse.is_some() && before.excuse.is_none();
    let cut = if has_fewer || waivers(new) > waivers(old) {
        Cut::Step
    } else if is_excused || now.digest() != before.digest() && is_cut(old, new, is_strict) {
        Cut::Words
    } else {
        return None;
    };
    Some((cut, own_text(now, before, from).collect()))
}

/// Counts the boxes of `text` whose lines say that they are not to be done.
fn waivers(text: &str) -> usize {
    let is_waived = |line: &str| line.contains("] ") && WAIVERS.iter().any(|words| line.contains(words));
    text.to_lowercase().lines().filter(|line| is_waived(line)).count()
}

/// Says whether `now` has lost words. Unless it `is_strict`, a loss that others have made up for does not count.
fn is_cut(before: &str, now: &str, is_strict: bool) -> bool {
    let is_workers =
        |line: &&str| ["status", "notes"].iter().any(|field| line.to_lowercase().contains(field));
    let asked: HashSet<_> = before.lines().filter(|line| !is_workers(line)).flat_map(words).collect();
    let (before, now) = (words(before), words(now));
    asked.difference(&now).count() >= WORDS_IN_A_CUT
        && (is_strict || now.difference(&before).count() < WORDS_IN_A_CUT)
}

/// Returns the words of `text`, but for short ones.
fn words(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 3).map(str::to_lowercase).collect()
}

/// Returns the changes that give a task the text that it had `before`, but for its children's.
fn own_text(now: &Node, before: &Node, from: &Reading) -> impl Iterator<Item = Splice> {
    let head = |node: &Node| node.block.to(node.text.end());
    let tail = (!now.tail.is_empty()).then(|| (now.tail, from.text()[before.tail].into()));
    [(head(now), from.text()[head(before)].into())].into_iter().chain(tail)
}

/// Puts each record after the line of the nearest one before it that is still there, or else at the start.
fn bare_insertions(into: &Reading, from: &Reading, records: &[Record]) -> Vec<Splice> {
    let (text, absent): (_, HashSet<_>) = (into.text(), records.iter().collect());
    let mut ends = HashMap::new();
    for line in lines(text) {
        ends.entry(trim(line)).or_insert(Span::of(text, line).end());
    }
    let (mut previous, mut splices) = (None, Vec::new());
    for id in from.entries().iter().map(|entry| &entry.id) {
        previous = ends.get(id.as_str()).or(previous);
        splices.extend(absent.contains(id).then(|| match previous {
            Some(&end) => (Span::empty(end), format!("\n{id}")),
            None => (Span::empty(0), format!("{id}\n")),
        }));
    }
    splices
}

/// Returns the place in `into` of each node of `from`.
fn twins(into: &Reading, from: &Reading) -> Vec<Option<Place>> {
    // A section has no ID. It is known by its title and those above it.
    let paths = |reading: &Reading| {
        let mut paths = vec![0_u64];
        for node in &reading.listing.nodes[1..] {
            paths.push(hash(paths[node.holder as Place], node.name(reading.text())));
        }
        paths
    };
    let is_section = |(place, _): &(Place, u64)| into.listing.nodes[*place].role == Role::Section;
    let sections = paths(into).into_iter().enumerate().filter(is_section).map(|(place, path)| (path, place));
    let sections: HashMap<_, _> = sections.rev().collect();
    let twin = |(node, path): (&Node, u64)| match node.role {
        Role::Section => sections.get(&path).copied(),
        Role::Task | Role::Part => into.find(node.id.as_ref()?),
    };
    from.listing.nodes.iter().zip(paths(from)).map(twin).collect()
}

/// Puts each absent node after the nearest one before it that is still there, or else before the next.
fn insertions(
    into: &Reading,
    from: &Reading,
    kind: &dyn Kind,
    twins: &[Option<Place>],
    absent: &HashSet<Place>,
) -> Vec<Splice> {
    let nodes = &from.listing.nodes;
    let neighbour = |place: Place| {
        let twin = &into.listing.nodes[twins[place]?];
        (Some(twin.holder as Place) == twins[nodes[place].holder as Place]).then_some(twin)
    };
    let mut first = HashMap::new();
    for place in (1..nodes.len()).rev() {
        first.extend(neighbour(place).map(|twin| (nodes[place].holder, twin)));
    }
    let mut vacant: HashMap<_, _> =
        into.listing.vacant.iter().map(|&(title, block)| (&into.text()[title], block)).collect();
    let mut previous = HashMap::new();
    let mut copied_end = 0;
    let mut splices = Vec::new();
    for (place, node) in nodes.iter().enumerate().skip(1) {
        previous.extend(neighbour(place).map(|twin| (node.holder, twin)));
        // The block of `2.` holds `2.1`, even where that is not indented.
        if !absent.contains(&place) || node.block.start() < copied_end {
            continue;
        }
        copied_end = node.block.end();
        let (block, separator) = (&from.text()[node.block], kind.separator(from.text(), node));
        if let Some(emptied) = vacant.remove(node.title(from.text())) {
            let had: HashSet<_> = block.lines().map(str::trim).chain([""]).collect();
            let notes = into.text()[emptied].lines().filter(|line| !had.contains(line.trim()));
            splices.push((emptied, [block].into_iter().chain(notes).collect::<Vec<_>>().join("\n")));
            continue;
        }
        let beside = |neighbour: &Node| indented_like(block, &into.text()[neighbour.block]);
        let after = |end, block: &str| (Span::empty(end), format!("{separator}{block}"));
        splices.push(match (previous.get(&node.holder), first.get(&node.holder)) {
            (Some(previous), _) => after(previous.block.end(), &beside(previous)),
            (None, Some(next)) => (Span::empty(next.block.start()), beside(next) + &separator),
            (None, None) => {
                after(into.listing.nodes[twins[node.holder as Place].unwrap_or(ROOT)].block.end(), block)
            }
        });
    }
    splices
}

/// Moves all the lines of `block` so that it starts in the same column as `model`.
fn indented_like(block: &str, model: &str) -> String {
    let [old, new] =
        [block, model].map(|text| &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]);
    let moved = |line: &str| match line.strip_prefix(old) {
        Some(rest) if !rest.is_empty() => format!("{new}{rest}"),
        _ => line.into(),
    };
    block.lines().map(moved).collect::<Vec<_>>().join("\n")
}
