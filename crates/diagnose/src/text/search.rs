//! Searches within one line. Those of `str` take longer to set up than a line takes to read.

/// How many bytes are tested in one step.
const BLOCK: usize = 16;

/// Returns where the first byte that passes `test` stands. A test without branches takes a block at a step.
pub fn position(text: &str, test: impl Fn(u8) -> bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let Some(last) = bytes.last_chunk() else { return bytes.iter().position(|&byte| test(byte)) };
    let in_block = |block: &[u8; BLOCK], start: usize| {
        let hits = u128::from_le_bytes(std::array::from_fn(|at| if test(block[at]) { u8::MAX } else { 0 }));
        (hits != 0).then(|| start + hits.trailing_zeros() as usize / 8)
    };
    let mut blocks = bytes.as_chunks().0.iter().enumerate();
    blocks
        .find_map(|(number, block)| in_block(block, number * BLOCK))
        .or_else(|| in_block(last, bytes.len() - BLOCK))
}

/// Tells whether any of the bytes of `text` passes `test`.
pub fn has_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    position(text, test).is_some()
}

/// Returns the text before and after each `mark`, which is short and not empty.
pub fn splits<'a>(text: &'a str, mark: &'static str) -> impl DoubleEndedIterator<Item = (&'a str, &'a str)> {
    // Spaces are too common to search for.
    let key = mark.bytes().position(|byte| byte != b' ').unwrap_or(0);
    memchr::memchr_iter(mark.as_bytes()[key], text.as_bytes()).filter_map(move |at| {
        let (before, rest) = text.split_at_checked(at.checked_sub(key)?)?;
        Some((before, rest.strip_prefix(mark)?))
    })
}

/// Returns the text before and after the first `mark`.
pub fn split_first<'a>(text: &'a str, mark: &'static str) -> Option<(&'a str, &'a str)> {
    splits(text, mark).next()
}

/// Returns the text before and after the last `mark`.
pub fn split_last<'a>(text: &'a str, mark: &'static str) -> Option<(&'a str, &'a str)> {
    splits(text, mark).next_back()
}

/// Returns what follows the last space of `text`.
pub fn last_word(text: &str) -> &str {
    &text[text.len() - super::run_length_back(text.as_bytes(), |byte| byte != b' ')..]
}
