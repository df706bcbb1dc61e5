//! Searches within one line. Those of `str` take longer to set up than a line takes to read.

/// How many bytes are tested in one step.
const BLOCK: usize = 16;

/// Tells whether any of the bytes of `text` passes `test`. A test without branches takes a block at a step.
pub fn has_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    let in_block = |block: &[u8]| block.iter().fold(0, |found, &byte| found | u8::from(test(byte))) != 0;
    match text.as_bytes().last_chunk::<BLOCK>() {
        Some(last) => {
            text.as_bytes().as_chunks::<BLOCK>().0.iter().any(|block| in_block(block)) || in_block(last)
        }
        None => in_block(text.as_bytes()),
    }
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
