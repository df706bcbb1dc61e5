//! Reads the marks that have changed, without reading the rest of the text again.

use std::sync::Arc;

use crate::edits::Edits;
use crate::kind::Kind;
use crate::listing::{Lead, Listing, Place, Title};
use crate::reading::Reading;
use crate::source::{Source, Span};

/// A mark that is different in a new text.
pub struct NewMark {
    number: usize,
    /// Where it is in the new text.
    span: Span,
    is_ticked: bool,
}

/// Returns the marks that differ in `new`, if nothing else does.
pub fn changed_marks(reading: &Reading, kind: &dyn Kind, new: &str) -> Option<Vec<NewMark>> {
    let (old, marks) = (reading.text(), &reading.listing.marks);
    if marks.is_empty() || reading.listing.has_shared_marks {
        return None;
    }
    let mut changed = Vec::<NewMark>::new();
    let (mut in_old, mut at) = (0, 0);
    loop {
        let same = common_prefix(&old.as_bytes()[in_old..], &new.as_bytes()[at..]);
        if in_old + same == old.len() && at + same == new.len() {
            return Some(changed);
        }
        let number = marks.partition_point(|mark| mark.span.start() <= in_old + same).checked_sub(1);
        let number = number.filter(|&number| changed.last().is_none_or(|last| last.number < number))?;
        let (mark, next) =
            (&marks[number], marks.get(number + 1).map_or(old.len(), |next| next.span.start()));
        at += mark.span.start() - in_old;
        if let Lead::Missing(lead) = &mark.lead {
            at += new[at..].starts_with(&**lead).then_some(lead.len())?;
        }
        let (length, is_ticked) = kind.read_mark(&old[mark.span], &new[at..])?;
        changed.push(NewMark { number, span: Span::new(at, at + length), is_ticked });
        let after = &old[mark.span.end()..next];
        at += length + new[at + length..].starts_with(after).then_some(after.len())?;
        in_old = next;
    }
}

/// Returns how many bytes the two have in common at their start.
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    [4096, 64, 1].into_iter().fold(0, |same, size| {
        let pairs = a[same..].chunks_exact(size).zip(b[same..].chunks_exact(size));
        same + size * pairs.take_while(|(a, b)| a == b).count()
    })
}

/// Returns the nodes that these marks belong to, each once.
pub fn owners(listing: &Listing, changed: &[NewMark]) -> Vec<Place> {
    let mut places: Vec<_> = changed.iter().map(|new| listing.marks[new.number].node as Place).collect();
    places.sort_unstable();
    places.dedup();
    places
}

/// Makes `reading` that of `source`, in which only these marks differ.
pub fn take_marks(reading: &mut Reading, source: Source, changed: &[NewMark]) -> Edits {
    // Clones share the listing, so it is left alone if it still holds.
    let is_outdated = |new: &NewMark| {
        let mark = &reading.listing.marks[new.number];
        mark.span != new.span || reading.listing.nodes[mark.node as Place].json.get().is_some()
    };
    if changed.iter().any(is_outdated) {
        update_listing(Arc::make_mut(&mut reading.listing), changed);
    }
    changed.iter().for_each(|new| reading.marked[new.number] = new.is_ticked);
    reading.source = source.into();
    reading.follow_marks(&owners(&reading.listing, changed))
}

fn update_listing(listing: &mut Listing, changed: &[NewMark]) {
    let ends: Vec<_> =
        changed.iter().map(|new| (listing.marks[new.number].span.end(), new.span.end())).collect();
    if ends.iter().any(|(old, new)| old != new) {
        let moved = |offset: usize| match ends[..ends.partition_point(|&(old, _)| old <= offset)].last() {
            Some((old, new)) => offset - old + new,
            None => offset,
        };
        let shift = |span: &mut Span| *span = Span::new(moved(span.start()), moved(span.end()));
        listing.marks.iter_mut().for_each(|mark| shift(&mut mark.span));
        for node in &mut listing.nodes {
            [&mut node.block, &mut node.text, &mut node.tail].into_iter().for_each(shift);
            if let Title::At(span) = &mut node.title {
                // A field may have been added just where the title ends.
                *span = Span::new(moved(span.start()), moved(span.start()) + span.end() - span.start());
            }
        }
    }
    for new in changed {
        let mark = &mut listing.marks[new.number];
        mark.span = new.span;
        if let Lead::Missing(lead) = &mark.lead {
            mark.lead = Lead::Written(lead.len() as u32);
        }
        listing.nodes[mark.node as Place].json.take();
    }
}
