//! Finds what failed by where its name stands: in a heading or a list.

use super::{distinct, is_label, like_errors};
use crate::formats::{self, name};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream, failed_lines};
use crate::text::search::split_last;

/// How far above an error the name of its test may stand, and a field that names its record.
const HEADING_REACH: usize = 30;
const FIELD_REACH: usize = 4;

/// Returns the names that stand above the errors: that of a test that has started, or a field such as `id: r7`.
pub fn under_headings(streams: &[Stream], error: Position) -> Vec<String> {
    let lines = &streams[error.0].lines;
    let heading = |index: usize| {
        // What stands above another record's line heads the whole batch.
        let is_other_record = |line: &Line| {
            let [own, other] = [&lines[index], line].map(|line| line.text.split([' ', ':']).next());
            own.zip(other)
                .is_some_and(|(own, other)| name::is_serial(own) && own != other && name::are_kin(own, other))
        };
        let is_inside =
            |&above: &usize| lines[above].role() != Role::Passed && !is_other_record(&lines[above]);
        let above = (0..index).rev().take(HEADING_REACH).take_while(is_inside);
        above.enumerate().find_map(|(distance, above)| match lines[above].role() {
            Role::TestStart => lines[above].meaning.id.as_deref(),
            // Catch2 sets a test's name between two rules, above its place.
            Role::Plain if is_ruled(&lines[above.saturating_sub(1)..]) => Some(lines[above].text.trim()),
            _ if distance >= FIELD_REACH => None,
            _ => {
                let field = lines[above].text.trim().trim_end_matches(',').rsplit('(').next()?;
                let (key, value) = field.split_once(": ").or_else(|| field.split_once('='))?;
                let is_name =
                    key == "- name" || is_label(key.trim_start_matches("- ")) && name::is_identifier(value);
                is_name.then(|| name::of(value))
            }
        })
    };
    distinct(like_errors(streams, error).filter_map(heading))
}

/// Tells whether `lines` start with a rule, a name with any sections under it, another rule and a place.
fn is_ruled(lines: &[Line]) -> bool {
    let is_rule = |line: &Line| line.text.starts_with("-----");
    let [above, _, rest @ ..] = lines else { return false };
    let mut rest = rest.iter().take(HEADING_REACH).skip_while(|line| line.indent() > 0);
    is_rule(above)
        && rest.next().is_some_and(is_rule)
        && rest.next().is_some_and(|line| line.role() == Role::Frame)
}

/// Returns the names in a list under a line such as `2 documents failed:`.
pub fn in_lists(streams: &[Stream], _: Position) -> Vec<String> {
    let (mut names, mut heading, mut item_indent) = (Vec::new(), None, None);
    let mut lines = failed_lines(streams).peekable();
    while let Some(line) = lines.next() {
        if heading.is_none() && !line.role().states_failure() {
            continue;
        }
        let text = formats::body(&line.text).trim();
        let item = text.trim_start_matches(['-', '*', '•', ' ']);
        let (indent, has_bullet) = (line.indent(), item.len() < text.len());
        let has_reason_below = lines.peek().is_some_and(|next| next.indent() > indent);
        if heading.is_some_and(|heading| {
            indent > heading || has_bullet || has_reason_below && !item.contains([' ', ':'])
        }) {
            let name = item.split([' ', ',']).next().unwrap_or_default();
            let rest = &item[name.len()..];
            let stands_apart = name.ends_with(':')
                || rest.is_empty()
                || [" (", " - ", "  "].iter().any(|mark| rest.starts_with(mark));
            // What is indented under an item is its reason.
            let is_name = indent <= *item_indent.get_or_insert(indent)
                && stands_apart
                && line.role().is_free_text()
                && line.meaning.place.is_none()
                && (name::is_identifier(name)
                    || (has_bullet || has_reason_below) && name.starts_with(char::is_lowercase))
                && !name.contains('\'');
            names.extend(is_name.then(|| name::of(name)));
            continue;
        }
        names.extend(on_one_line(line, text).unwrap_or_default());
        (heading, item_indent) = ((line.role().states_failure() && heads_list(text)).then_some(indent), None);
    }
    distinct(names.into_iter())
}

/// Reads a short list that stands on its heading's own line, as in `2 items failed: a1, b2`.
fn on_one_line<'a>(line: &Line, text: &'a str) -> Option<Vec<&'a str>> {
    let (heading, list) = split_last(text, ": ")?;
    let names: Vec<_> = list.split(", ").map(|item| item.trim_matches(['[', ']', '\'', '"'])).collect();
    let is_label = heading.len() < 16
        && ["failed", "failures"].iter().any(|word| heading.to_ascii_lowercase().starts_with(word))
        && line.role() != Role::Verdict;
    let is_counted = formats::failure_count(heading).is_some_and(|count| count.parse() == Ok(names.len()));
    // One plain word may be a reason.
    let is_name = |name: &&str| {
        !name.contains([' ', ':']) && (name::is_identifier(name) || is_counted && names.len() > 1)
    };
    ((is_label || is_counted) && names.iter().all(is_name)).then_some(names)
}

/// It counts what failed, or speaks of several.
fn heads_list(text: &str) -> bool {
    let Some(text) = text.strip_suffix(':').map(str::to_ascii_lowercase) else { return false };
    let is_several = |word: &str| word.ends_with('s') || word == "following" || word.parse::<u32>().is_ok();
    ["fail", "errors", "rejected", "not be"].iter().any(|word| text.contains(word))
        && text.split(' ').any(is_several)
}
