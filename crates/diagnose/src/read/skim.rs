//! Passes over the steps of a long CI log that ended before the first one failed.
//!
//! Setting a machine up takes most of such a log, and reading it takes most of the time. Only its errors are
//! kept, as one of them may be why a later step failed.

use std::borrow::Cow;

use memchr::memmem;

use crate::formats;
use crate::line::Role;
use crate::text::payload;
use crate::text::rows::Rows;

/// Anything shorter is read whole.
const LEAST_BYTES: usize = 16 << 10;
/// Words of the line that ends a step, and of the line that starts one, for the runners that mark both.
const STEP_MARKS: [(&str, &str); 2] = [("exited with ", "travis_time:start"), ("##[error]", "##[group]Run ")];
/// No runner starts or ends a step with a longer line.
const MOST_ROW_BYTES: usize = 4096;
const ERROR_MARKS: [&str; 4] = ["rror:", "ERROR ", "ERR!", "atal:"];

/// Returns `text` with a marker for each stretch that is passed over.
pub fn skim(text: &str) -> Cow<'_, str> {
    let start = STEP_MARKS.iter().find_map(|&marks| failed_step_start(text, marks));
    let Some(start) = start.filter(|&start| start >= LEAST_BYTES) else { return Cow::Borrowed(text) };
    let (passed, rest) = text.split_at(start);
    let marks = ERROR_MARKS.iter().flat_map(|mark| memmem::find_iter(passed.as_bytes(), mark));
    let mut marks: Vec<usize> = marks.collect();
    marks.sort_unstable();
    let (mut kept, mut end) = (String::with_capacity(rest.len() + 1024), 0);
    let pass_over = |kept: &mut String, from: usize, to: usize| {
        *kept += &if to > from { payload::marker("omitted", to - from) + "\n" } else { String::new() };
    };
    for mark in marks {
        if mark >= end {
            let line = line_start(passed, mark);
            pass_over(&mut kept, end, line);
            end = passed[mark..].find('\n').map_or(start, |length| mark + length + 1);
            kept += &passed[line..end];
        }
    }
    pass_over(&mut kept, end, start);
    Cow::Owned(kept + rest)
}

fn failed_step_start(text: &str, (ending, opening): (&str, &str)) -> Option<usize> {
    /// Past this many marks that prove to be none, the log is read whole.
    const MOST_TRIES: usize = 32;
    let row_at = |at: usize| {
        let start = line_start(text, at);
        Rows::new(&text[start..text.floor_char_boundary(start + MOST_ROW_BYTES)]).next()
    };
    let role_at = |at: usize| row_at(at).map(|row| (formats::meaning(&row.text).role, row.is_timed));
    let mut endings = memmem::find_iter(text.as_bytes(), ending).take(MOST_TRIES);
    let failure = endings.find(|&at| matches!(role_at(at), Some((Role::StepFailed, _))))?;
    // A search from the end takes a byte at a step.
    let openings: Vec<_> = memmem::find_iter(&text.as_bytes()[..failure], opening).collect();
    let mut openings = openings.into_iter().rev().take(MOST_TRIES);
    let opening =
        openings.find(|&at| matches!(role_at(at), Some((Role::StepStart, _) | (Role::Command, true))))?;
    Some(line_start(text, opening))
}

fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..at]).map_or(0, |end| end + 1)
}
