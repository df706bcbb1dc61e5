//! Corrects what a line means with what the line under it says.

use crate::formats;
use crate::line::{Line, Role};

/// Corrects the last of `lines` with what the next `line`, in its `role`, shows them to be.
pub fn correct(lines: &mut [Line], line: &str, role: Role) {
    let Some((above, earlier)) = lines.split_last_mut() else { return };
    let is_unknown = above.role().is_free_text();
    let is_marks = || {
        line.contains('^')
            && formats::without_level(line).unwrap_or(line).bytes().all(|byte| b" \t^~-".contains(&byte))
    };
    match role {
        Role::Noise
            if is_marks()
                && (is_unknown
                    || formats::without_level(&above.text).is_some() && above.meaning.place.is_none()) =>
        {
            above.meaning = Role::Source.into();
        }
        // Go names a function above its place, and an error that carries a trace stands bare above both.
        Role::Frame
            if line.starts_with('\t')
                && line.contains(".go:")
                && !above.text.contains([' ', '('])
                && is_unknown =>
        {
            above.meaning = Role::Source.into();
            if let Some(error) = earlier
                .last_mut()
                .filter(|error| error.role().is_free_text() && error.role() != Role::Warning)
            {
                error.meaning.role = Role::Error;
            }
        }
        // A file of tests that Jest could not load has no other name.
        Role::Verdict if above.role() == Role::FailedTest && line.ends_with("Test suite failed to run") => {
            above.meaning.id =
                above.text.split(' ').rfind(|word| formats::place::is_path(word)).map(Box::from);
        }
        // Those that print as miette does mark an error as runners mark a test.
        _ if (line.trim_start().starts_with("╭─[") || line.trim_start().starts_with(",-["))
            && (is_unknown && above.role() != Role::Warning || above.role() == Role::FailedTest)
            && above.text.trim_start().starts_with(['×', 'x']) =>
        {
            above.meaning = Role::Error.into();
        }
        // Linters that print as rustc does put any word of their own before a finding.
        Role::Frame
            if is_unknown
                && above.role() != Role::Warning
                && line.trim_ascii_start().starts_with("--> ")
                && !["note:", "help:"].iter().any(|label| above.text.starts_with(label)) =>
        {
            above.meaning.role = Role::Finding;
        }
        _ => {}
    }
}
