//! Chooses the lines to show in the room that there is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::form::Form;
use crate::formats::vocabulary;
use crate::line::Line;
use crate::stream::{Position, Stream};
use crate::text::clip::{ELLIPSIS, clip, shorten_paths, tighten};
use crate::text::is_word_byte;

const GAP: &str = "…\n";
/// A line this much less needed than the best is not worth a reader's attention, even if there is room.
const LEAST_SHARE: f32 = 0.01;
/// A line this close to the best may be twice as wide as others.
const KEY_SHARE: f32 = 0.75;
/// A longer line has to score more to be chosen, but less than in proportion.
const USUAL_BYTES: f32 = 60.0;
/// What is shown of a line that the diagnosis already quotes, to mark its place.
const QUOTED_BYTES: usize = 120;
/// How much a sure error adds to the score of the line at each distance from it.
const LIKELY_SHARES: [(isize, f32); 6] = [(-2, 0.3), (-1, 0.5), (0, 1.0), (1, 0.5), (2, 0.3), (3, 0.2)];

/// The chosen lines of stdout and stderr.
#[derive(Default)]
pub struct Excerpts {
    pub texts: [String; 2],
    /// The bytes of output that they account for.
    pub source_bytes: u64,
}

/// Returns excerpts that take at most `room` bytes in `form`. The `quoted` lines are shown elsewhere.
pub fn excerpts(
    streams: &[Stream; 2],
    quoted: &[Position],
    likelihoods: &[(Position, f32)],
    room: usize,
    form: Form,
) -> Excerpts {
    let mut choice = Choice {
        streams,
        scores: scores(streams, likelihoods),
        form,
        room,
        chosen: BTreeMap::new(),
        shapes: HashMap::default(),
        words: HashSet::default(),
    };
    if !choice.take_all() {
        choice.take_best(quoted);
        choice.widen();
    }
    choice.into_excerpts()
}

/// Returns the score of each line, with more for those that are likely to be the error, and for their neighbours.
fn scores(streams: &[Stream; 2], likelihoods: &[(Position, f32)]) -> [Vec<f32>; 2] {
    let mut scores =
        streams.each_ref().map(|stream| stream.scores.iter().map(|score| score.total).collect::<Vec<_>>());
    for &((stream, index), likelihood) in likelihoods {
        for (offset, share) in LIKELY_SHARES {
            if let Some(score) =
                index.checked_add_signed(offset).and_then(|index| scores[stream].get_mut(index))
            {
                *score *= 1.0 + share * likelihood.sqrt();
            }
        }
    }
    scores
}

struct Choice<'a> {
    streams: &'a [Stream; 2],
    scores: [Vec<f32>; 2],
    form: Form,
    room: usize,
    chosen: BTreeMap<Position, String>,
    /// How often each shape was chosen, and the words that were.
    shapes: HashMap<u64, f32>,
    words: HashSet<u64>,
}

impl<'a> Choice<'a> {
    fn line(&self, (stream, index): Position) -> &'a Line {
        &self.streams[stream].lines[index]
    }

    fn positions(&self) -> impl Iterator<Item = Position> + use<> {
        let counts = self.streams.each_ref().map(|stream| stream.lines.len());
        (0..2).flat_map(move |stream| (0..counts[stream]).map(move |index| (stream, index)))
    }

    fn score(&self, (stream, index): Position) -> f32 {
        self.scores[stream][index]
    }

    /// Takes every line as it was printed, if they all fit.
    fn take_all(&mut self) -> bool {
        let mut room = self.room;
        for position in self.positions() {
            let line = self.line(position);
            let blank = if line.follows_blank && position.1 > 0 { "\n" } else { "" };
            let text = entry(line, &format!("{blank}{}", line.text));
            let Some(left) = room.checked_sub(self.form.size(&text)) else {
                self.chosen.clear();
                return false;
            };
            room = left;
            self.chosen.insert(position, text);
        }
        true
    }

    /// Takes the line that adds most for its size, again and again.
    fn take_best(&mut self, quoted: &[Position]) {
        let width = (self.room / 7).clamp(120, 500);
        let mut queue = self.candidates();
        let best = queue.peek().map_or(0.0, |&(bound, _)| f32::from_bits(bound));
        // Until a line of it is chosen, a stream is one gap.
        let gaps = self.streams.iter().filter(|stream| !stream.lines.is_empty()).count();
        let Some(room) = self.room.checked_sub(gaps * self.form.size(GAP)) else { return };
        self.room = room;
        let mut read = HashMap::<Position, Vec<u64>>::default();
        while let Some((bound, Reverse(position))) = queue.pop() {
            let (line, score) = (self.line(position), self.score(position));
            let width = match quoted.contains(&position) {
                true => QUOTED_BYTES,
                false if score > best * KEY_SHARE => 2 * width,
                false => width,
            };
            let bytes = line.text.trim_start().len().min(width);
            if 2 * bytes > 3 * self.room {
                continue;
            }
            let most = score * (USUAL_BYTES / (USUAL_BYTES + bytes as f32)).sqrt();
            // Most lines fall behind by their size alone, and their words need not be read yet.
            if most.to_bits() < bound {
                queue.push((most.to_bits(), Reverse(position)));
                continue;
            }
            let words = read.entry(position).or_insert_with(|| words(line));
            let gain = most * self.novelty(line, words);
            // A gain only falls as others are chosen, so it is worked out again only at the top of the queue.
            if queue.peek().is_some_and(|&(next, _)| gain.to_bits() < next) {
                queue.push((gain.to_bits(), Reverse(position)));
            } else if gain < best * LEAST_SHARE {
                break;
            } else {
                self.take(position, shortened(line, width), words);
            }
        }
    }

    /// Returns more lines than could fit, by the bits of their scores, which sort as the scores do.
    fn candidates(&self) -> BinaryHeap<(u32, Reverse<Position>)> {
        let mut all: Vec<_> =
            self.positions().map(|position| (self.score(position).to_bits(), Reverse(position))).collect();
        let most = 100 + self.room / 10;
        if all.len() > most {
            all.select_nth_unstable_by_key(most, |&candidate| Reverse(candidate));
            all.truncate(most);
        }
        all.into()
    }

    /// Takes a line if there is room for it, and for the gap that it may split in two.
    fn take(&mut self, position @ (stream, index): Position, text: String, words: &[u64]) {
        let joins_above = index == 0 || self.chosen.contains_key(&(stream, index - 1));
        let is_last = index + 1 == self.streams[stream].lines.len();
        let joins_below = is_last || self.chosen.contains_key(&(stream, index + 1));
        let gap = self.form.size(GAP);
        let freed = gap * (usize::from(joins_above) + usize::from(joins_below));
        if let Some(left) = (self.room + freed).checked_sub(self.form.size(&text) + gap) {
            let line = self.line(position);
            self.room = left;
            *self.shapes.entry(line.shape).or_default() += 1.0;
            self.words.extend(words);
            self.chosen.insert(position, text);
        }
    }

    /// Returns how much of `line` the chosen lines do not already say, from 0 to 1.
    fn novelty(&self, line: &Line, words: &[u64]) -> f32 {
        let (all, new) =
            (words.len() as f32, words.iter().filter(|word| !self.words.contains(word)).count() as f32);
        let by_words = if new == 0.0 { 0.4 } else { 0.65 + 0.35 * new / all };
        by_words / (1.0 + 0.6 * self.shapes.get(&line.shape).unwrap_or(&0.0))
    }

    /// Spends what room is left on the best of the lines that were clipped.
    fn widen(&mut self) {
        let mut positions: Vec<_> = self.chosen.keys().copied().collect();
        positions.sort_by_key(|&position| Reverse(self.score(position).to_bits()));
        for position in positions {
            let old = &self.chosen[&position];
            if !old.contains(ELLIPSIS) {
                continue;
            }
            let wider = shortened(self.line(position), old.len() + self.room / 2);
            if wider.len() > old.len()
                && let Some(left) = (self.room + self.form.size(old)).checked_sub(self.form.size(&wider))
            {
                self.room = left;
                self.chosen.insert(position, wider);
            }
        }
    }

    fn into_excerpts(self) -> Excerpts {
        let mut excerpts = Excerpts::default();
        for (number, (stream, excerpt)) in self.streams.iter().zip(&mut excerpts.texts).enumerate() {
            let mut next = 0;
            for (&(_, index), text) in self.chosen.range((number, 0)..(number + 1, 0)) {
                let line = &stream.lines[index];
                *excerpt += if index > next { GAP } else { "" };
                *excerpt += text;
                excerpts.source_bytes +=
                    if text.len() > line.text.len() { line.source_bytes } else { text.len() } as u64;
                next = index + 1;
            }
            *excerpt += if next > 0 && next < stream.lines.len() { GAP } else { "" };
        }
        excerpts
    }
}

fn shortened(line: &Line, width: usize) -> String {
    let mut text = tighten(&line.text);
    if text.len() > width {
        text = shorten_paths(&text);
    }
    let focus = (text.len() > width).then(|| vocabulary::alarm(&text)).flatten();
    entry(line, &clip(&text, width, focus.map(|alarm| alarm.at)))
}

fn entry(line: &Line, text: &str) -> String {
    if line.count > 1 { format!("{text} [×{}]\n", line.count) } else { format!("{text}\n") }
}

/// Returns the hashes of the first words of `line`.
fn words(line: &Line) -> Vec<u64> {
    line.text
        .as_bytes()
        .split(|&byte| byte.is_ascii() && !is_word_byte(byte))
        .filter(|word| !word.is_empty())
        .take(64)
        .map(xxh3_64)
        .collect()
}
