//! Plain operations on bytes.

/// Returns how many of the leading `bytes` pass `test`.
pub fn run_length(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| test(byte)).count()
}

/// Returns how many of the trailing `bytes` pass `test`.
pub fn run_length_back(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().take_while(|&&byte| test(byte)).count()
}

/// Returns at most `most` bytes from `start` on. Looking further would take quadratic time on near misses.
pub fn ahead(text: &[u8], start: usize, most: usize) -> &[u8] {
    &text[start.min(text.len())..text.len().min(start + most)]
}

pub fn starts_with_any_case(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

pub fn is_any_of(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

/// Tells whether a word starts at `at`, perhaps after an escape such as `\n`, `%20` or a colour code.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'x', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'[' | b'0'..=b'9', b'm'] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}
