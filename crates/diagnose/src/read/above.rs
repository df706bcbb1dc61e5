//! Corrects what a line means with what the line under it says.

use crate::line::{Line, Meaning, Role};
use crate::{Location, formats};

/// How far above its report a runner may list a test.
const LIST_REACH: usize = 1000;

/// Corrects the last of `lines` with what the next `line`, with its `meaning`, shows them to be.
pub fn correct(lines: &mut [Line], line: &str, meaning: &Meaning) {
    let Some((above, earlier)) = lines.split_last_mut() else { return };
    let text = line.trim_ascii_start();
    let is_unknown = above.role().is_free_text();
    let is_bare_name = || !above.text.contains([' ', '(']);
    let is_marks = || {
        line.contains('^')
            && formats::without_level(line).unwrap_or(line).bytes().all(|byte| b" \t^~-".contains(&byte))
    };
    match meaning.role {
        Role::Noise
            if is_marks() && (is_unknown || above.role().is_error() && above.meaning.place.is_none()) =>
        {
            above.meaning = Role::Source.into();
        }
        // Go names a function above its place, and an error that carries a trace stands bare above both.
        Role::Frame if is_unknown && line.starts_with('\t') && line.contains(".go:") && is_bare_name() => {
            above.meaning = Role::Source.into();
            let is_message = |line: &&mut Line| line.role().is_free_text() && line.role() != Role::Warning;
            earlier
                .last_mut()
                .filter(is_message)
                .into_iter()
                .for_each(|line| line.meaning.role = Role::Error);
        }
        // AVA lists a test with its message right after its title, and heads the report with the title alone.
        Role::Frame if earlier.last().is_some_and(|rule| rule.text.trim_ascii() == "─") => {
            let title = above.text.trim_ascii();
            let has_title = |id: &&mut Box<str>| {
                id.strip_prefix(title).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
            };
            let ids = earlier.iter_mut().rev().take(LIST_REACH).filter_map(|line| line.meaning.id.as_mut());
            // A longer one may be another test's.
            if let Some(id) = ids.filter(has_title).min_by_key(|id| id.len()) {
                *id = title.into();
            }
        }
        // A file of tests that Jest could not load has no other name.
        Role::Verdict if above.role() == Role::FailedTest && line.ends_with("Test suite failed to run") => {
            above.meaning.id =
                above.text.split(' ').rfind(|word| formats::place::is_path(word)).map(Box::from);
        }
        // Those that print as miette does mark an error as runners mark a test.
        _ if (is_unknown && above.role() != Role::Warning || above.role() == Role::FailedTest)
            && above.text.trim_ascii_start().starts_with(['×', 'x'])
            && ["╭─[", ",-[", "│ ", "├─▶", "╰─▶"].iter().any(|mark| text.starts_with(mark)) =>
        {
            above.meaning = Role::Error.into();
        }
        // Ansible says under a failure that it does not count.
        _ if text == "...ignoring" => above.meaning = Role::Warning.into(),
        // In YAML, a key with nothing under it has no value.
        _ if above.text.starts_with(' ')
            && above.text.trim_ascii_start() == "error:"
            && line.len() - text.len() <= above.indent() =>
        {
            above.meaning = Role::Plain.into();
        }
        // Biome gives the severity under the place.
        _ if above.role() == Role::Heading
            && above.meaning.place.is_some()
            && ["! ", "⚠ ", "i ", "ℹ "].iter().any(|mark| text.starts_with(mark)) =>
        {
            above.meaning.role = Role::Warning;
        }
        // Go prints what a test logs just as it prints why the test failed, which is most often the last thing.
        Role::Finding | Role::Error if above.is_remark() && goes_on_in_go_test(above, text, meaning) => {
            above.meaning = Role::Plain.into();
        }
        // Linters that print as rustc does put any word of their own before a finding.
        Role::Frame
            if is_unknown
                && above.role() != Role::Warning
                && text.starts_with("--> ")
                && !["note:", "help:", "info:"].iter().any(|label| above.text.starts_with(label)) =>
        {
            above.meaning.role = Role::Finding;
        }
        _ => {}
    }
}

/// What is deferred is written above the place at which a test fails, and printed below it.
fn goes_on_in_go_test(above: &Line, text: &str, next: &Meaning) -> bool {
    above.own_location().is_some_and(|above| {
        let is_later = |next: &Location| above.file != next.file || above.line < next.line;
        above.file.ends_with("_test.go")
            && above.column.is_none()
            && (text.starts_with("panic: ")
                || next.place.as_ref().is_some_and(|next| is_later(&next.location)))
    })
}
