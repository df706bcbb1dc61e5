//! What a prompt carries for a batch: its records, each below the text that a person would read above it.

use std::fmt::Write;
use std::path::Path;

use hashbrown::HashSet;
use unstall_events::Record;

use crate::kind::Kind;
use crate::reading::Reading;
use crate::source::cut;

/// The most that is carried of the introduction, of one section or of one parent.
const MAX_PIECE_BYTES: usize = 12 << 10;
/// After this much context, each further piece gets only its start.
const MAX_CONTEXT_BYTES: usize = 32 << 10;
const START_BYTES: usize = 300;

pub fn text(reading: &Reading, kind: &dyn Kind, path: Option<&Path>, records: &[Record]) -> String {
    let (text, listing) = (reading.text(), &reading.listing);
    let mut prompt = String::new();
    let mut shown = HashSet::new();
    let mut room = MAX_CONTEXT_BYTES;
    let mut last_parent = None;
    for record in records.iter().filter(|record| reading.has(record)) {
        let Some(place) = reading.find(record) else {
            prompt.extend([record, "\n"]);
            continue;
        };
        let parent = listing.nodes[place].parent;
        let above: Vec<_> = listing.lineage(place).skip(1).collect();
        for &at in above.iter().rev() {
            let pieces = kind.show_context(text, &listing.nodes[at]);
            let context = if shown.insert(at) {
                capped(pieces, room.clamp(START_BYTES, MAX_PIECE_BYTES), path)
            } else if at == parent as usize && last_parent != Some(parent) {
                // The batch has come back here, and the record must not seem to stand under something else.
                [pieces[0], cut(listing.nodes[at].title(text), START_BYTES)].concat()
            } else {
                continue;
            };
            if !context.is_empty() {
                room = room.saturating_sub(context.len());
                let gap = if prompt.is_empty() || prompt.ends_with("\n\n") { "" } else { "\n" };
                prompt.extend([gap, &context, "\n\n"]);
            }
        }
        last_parent = Some(parent);
        prompt.extend([&kind.show_record(text, &listing.nodes[place]), "\n"]);
    }
    prompt.truncate(prompt.trim_end().len());
    prompt
}

fn capped(pieces: [&str; 4], limit: usize, path: Option<&Path>) -> String {
    let mut kept = String::new();
    for piece in pieces {
        let part = cut(piece, limit.saturating_sub(kept.len()));
        kept.push_str(part);
        if part.len() < piece.len() {
            let place = path.map_or("the queue".into(), Path::to_string_lossy);
            write!(kept, "…\n(Cut short here. The rest is in {place}.)").expect("a string takes any text");
            break;
        }
    }
    kept.trim_start_matches('\n').trim_end().into()
}
