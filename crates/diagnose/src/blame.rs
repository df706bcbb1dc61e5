//! Finds the records that a diagnosis names.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::Diagnosis;
use crate::text::clip::ELLIPSIS;

impl Diagnosis {
    /// Returns those of `records` that the failure IDs or the error name as whole words, in their order.
    ///
    /// `r1` is named in `out/r1.svg` and `test_draw[r1-fast]`, but not in `r12` or `test_r1`. `task-1` is not
    /// named in `task-1.2` or `task-1-b`. Where the names of two records overlap, the longer one is meant.
    pub fn blamed<R: AsRef<str>>(&self, records: impl IntoIterator<Item = R>) -> Vec<R> {
        let text =
            self.failure_ids.iter().chain(&self.error).map(String::as_str).collect::<Vec<_>>().join("\n");
        let records: Vec<R> = records.into_iter().collect();
        let names: HashSet<&str> = records.iter().map(AsRef::as_ref).collect();
        let lengths: BTreeSet<usize> =
            names.iter().map(|name| name.len()).filter(|&length| length > 0).collect();
        let (mut named, mut covered) = (HashSet::default(), 0);
        for (start, _) in text.char_indices() {
            let candidates =
                lengths.iter().rev().map(|length| start + length).take_while(|&end| end > covered);
            let mut whole = candidates
                .filter_map(|end| text.get(start..end))
                .filter(|name| is_whole(&text[..start], name, &text[start + name.len()..]));
            if let Some(name) = whole.find(|name| names.contains(name)) {
                named.insert(name);
                covered = start + name.len();
            }
        }
        records.into_iter().filter(|record| named.contains(record.as_ref())).collect()
    }
}

fn is_whole(before: &str, name: &str, after: &str) -> bool {
    // pytest joins a test's parameters with hyphens.
    let is_parameter = || {
        !name.contains('-')
            && before.bytes().rev().take(256).find(|byte| b"[] \n".contains(byte)) == Some(b'[')
    };
    let runs_on = |edge: Option<char>, outside: &mut dyn Iterator<Item = char>| match (
        edge,
        outside.next(),
        outside.next(),
    ) {
        (_, Some(ELLIPSIS), _) => true,
        (Some(edge), Some(next), _) if is_word(next) => {
            is_word(edge) && is_spaceless(edge) == is_spaceless(next)
        }
        (_, Some('-'), Some(beyond)) => beyond.is_alphanumeric() && !is_parameter(),
        (Some(edge), Some('.'), Some(beyond)) => edge.is_ascii_digit() && beyond.is_ascii_digit(),
        _ => false,
    };
    let is_line_number = name.bytes().all(|byte| byte.is_ascii_digit())
        && [":", "line ", "column ", "code ", "status "].iter().any(|lead| before.ends_with(lead));
    !is_line_number
        && !runs_on(name.chars().next(), &mut before.chars().rev())
        && !runs_on(name.chars().next_back(), &mut after.chars())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Chinese and Japanese put no space between their own words and a Latin name.
fn is_spaceless(c: char) -> bool {
    c >= '\u{2e80}'
}
