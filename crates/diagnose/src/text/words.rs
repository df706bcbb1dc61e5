//! Cuts a line into words, each with a key that is the same in capitals and in small letters.

use std::ops::Range;

use super::{is_word_byte, run_length};

/// How many bytes are read as one number.
const BLOCK: usize = 16;

/// A letter with the letters, digits and underscores after it, and the `'t` of `can't`.
pub struct Word {
    pub span: Range<usize>,
    pub key: u64,
    /// If not, it has no capital.
    pub may_have_capital: bool,
}

/// Returns the words of `text`. A word is read a block at a step, as its length cannot be predicted.
pub fn words(text: &str) -> impl Iterator<Item = Word> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    let last = bytes.last_chunk().map_or_else(|| packed(bytes), |last| u128::from_le_bytes(*last));
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_alphabetic)?;
        let block = match bytes[start..].first_chunk() {
            Some(block) => u128::from_le_bytes(*block),
            None => last >> (8 * (start - bytes.len().saturating_sub(BLOCK))),
        };
        let small = block | each(0x20);
        let in_word = within(small, b'a', b'z') | within(block, b'0', b'9') | within(block, b'_', b'_');
        let length = (in_word ^ each(0x80)).trailing_zeros() as usize / 8;
        end = start + if length < BLOCK { length } else { run_length(&bytes[start..], is_word_byte) };
        if bytes[end..].starts_with(b"'t") {
            end += 2;
        }
        let own = u128::MAX >> (8 * BLOCK.saturating_sub(end - start));
        Some(Word {
            span: start..end,
            key: hash(small & own),
            may_have_capital: (small ^ block) & own != 0 || length == BLOCK,
        })
    })
}

const fn each(byte: u8) -> u128 {
    u128::from_le_bytes([byte; BLOCK])
}

/// Sets the top bit of each byte of `block` that is ASCII and lies from `least` to `most`, and no other bit.
fn within(block: u128, least: u8, most: u8) -> u128 {
    let low = block & each(0x7f);
    (low + each(0x80 - least)) & !(low + each(0x7f - most)) & !block & each(0x80)
}

/// Returns the key of a word in small letters that is shorter than a block.
pub const fn key(word: &[u8]) -> u64 {
    hash(packed(word))
}

const fn packed(mut bytes: &[u8]) -> u128 {
    let mut block = 0;
    while let [earlier @ .., byte] = bytes {
        (block, bytes) = (block << 8 | *byte as u128, earlier);
    }
    block
}

const fn hash(block: u128) -> u64 {
    pair_key((block >> 64) as u64, block as u64)
}

/// Returns the key of two words in a row, from theirs.
pub const fn pair_key(first: u64, second: u64) -> u64 {
    (first.rotate_left(29).wrapping_mul(0xc2b2_ae3d_27d4_eb4f) ^ second).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_word_has_one_key_wherever_it_stands(before in "[ -/é]{0,20}", word in "[a-zA-Z]{1,15}", after in "[(-/é]{0,20}") {
            let found: Vec<_> = words(&format!("{before}{word}{after}")).map(|word| (word.span, word.key)).collect();
            assert_eq!(found, [(before.len()..before.len() + word.len(), key(word.to_lowercase().as_bytes()))]);
        }
    }
}
