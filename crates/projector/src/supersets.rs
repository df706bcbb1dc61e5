//! Finds, for many sets in turn, which of those sets hold each.
//!
//! Each record has a bitmap of the sets that hold it, so the sets that hold a batch are the intersection of its
//! records' bitmaps. That tests 64 sets at a time, and batches that begin alike share the work on their beginning.

use hashbrown::HashMap;

use crate::RecordId;

/// The words of a bitmap, each after its place. Those that are 0 may be left out.
type Bitmap = Vec<(u32, u64)>;

/// A bitmap that has one word in this many gets them all, so that none has to be searched for.
const FILLED_FROM: usize = 16;

pub(crate) struct Supersets {
    holders: HashMap<RecordId, Bitmap>,
    words: usize,
    /// The last batch.
    last: Vec<RecordId>,
    /// For each of its records, the sets that hold it and all before it.
    levels: Vec<Bitmap>,
}

impl Supersets {
    pub fn among<'a>(sets: impl ExactSizeIterator<Item = &'a [RecordId]>) -> Self {
        let (mut holders, words) = (HashMap::<_, Bitmap>::new(), sets.len().div_ceil(64));
        for (set, place) in sets.zip(0_u32..) {
            for id in set {
                let (bitmap, bit) = (holders.entry(*id).or_default(), 1 << (place % 64));
                match bitmap.last_mut() {
                    Some((at, word)) if *at == place / 64 => *word |= bit,
                    _ => bitmap.push((place / 64, bit)),
                }
            }
        }
        for bitmap in holders.values_mut().filter(|bitmap| bitmap.len() * FILLED_FROM >= words) {
            *bitmap = (0..words as u32).map(|at| (at, word_at(bitmap, at))).collect();
        }
        Self { holders, words, last: Vec::new(), levels: Vec::new() }
    }

    /// Gives `visit` the place of each set that holds `batch`, which is one of them. Sorted batches go quickest.
    #[inline]
    pub fn visit<E>(
        &mut self,
        batch: &[RecordId],
        mut visit: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        for &(at, mut word) in self.holders_of(batch) {
            while word != 0 {
                visit(at as usize * 64 + word.trailing_zeros() as usize)?;
                word &= word - 1;
            }
        }
        Ok(())
    }

    fn holders_of(&mut self, batch: &[RecordId]) -> &[(u32, u64)] {
        let shared = self.last.iter().zip(batch).take_while(|(last, id)| last == id).count();
        batch.clone_into(&mut self.last);
        self.levels.resize(self.levels.len().max(batch.len()), Bitmap::new());
        for (depth, id) in batch.iter().enumerate().skip(shared) {
            let (own, (above, below)) = (&self.holders[id], self.levels.split_at_mut(depth));
            let above = above.last().unwrap_or(own);
            let (short, long) = if own.len() < above.len() { (own, above) } else { (above, own) };
            let (both, mut kept) = (&mut below[0], 0);
            both.resize(short.len(), (0, 0));
            for &(at, word) in short {
                let word =
                    word & if long.len() == self.words { long[at as usize].1 } else { word_at(long, at) };
                // The processor could not foresee a branch on this.
                both[kept] = (at, word);
                kept += usize::from(word != 0);
            }
            both.truncate(kept);
        }
        batch.len().checked_sub(1).map_or(&[], |depth| &self.levels[depth])
    }
}

fn word_at(bitmap: &Bitmap, at: u32) -> u64 {
    bitmap.binary_search_by_key(&at, |(at, _)| *at).map_or(0, |found| bitmap[found].1)
}
