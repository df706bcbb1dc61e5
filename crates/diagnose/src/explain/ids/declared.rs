//! Gathers the IDs that known formats give, with one name for each test that failed.

use foldhash::{HashMap, HashSet};

use super::distinct;
use crate::formats;
use crate::line::{Line, Role};
use crate::stream::{Stream, failed_lines};
use crate::text::search::has_byte;

/// What runners put between the name of a suite and that of its test.
const JOINTS: [&str; 3] = [" › ", " > ", ":"];
/// Outside a test run, more words than this are a sentence.
const MOST_TITLE_WORDS: usize = 4;

/// Returns the IDs that a known format gives.
pub fn declared(streams: &[Stream]) -> Vec<String> {
    let lines = || failed_lines(streams);
    // Ninja names a target as TestNG names a test.
    let is_test_run = lines().any(|line| line.role() == Role::Passed);
    let has_failed =
        |line: &&Line| line.role() != Role::TestStart && (is_test_run || line.role() != Role::Verdict);
    let named: Vec<_> = lines().filter(has_failed).filter_map(|line| Some((id(line)?, line))).collect();
    if named.is_empty() {
        // Without its summary, pytest names a test only above its report.
        let headings = lines().filter(|line| line.role() == Role::FailedTest && line.text.starts_with('_'));
        let names = headings.filter_map(|line| line.text.trim_matches(['_', ' ']).rsplit(" of ").next());
        return distinct(names.filter(|name| name.contains("test")));
    } else if named.len() < 2 {
        // A runner counts its tests. Any other program puts a reason after such a mark.
        let is_reason = |id: &str, line: &Line| {
            line.text.trim_start().starts_with(['✖', '✗', '×', '❌'])
                && id.starts_with(char::is_uppercase)
                && id.split(' ').count() > MOST_TITLE_WORDS
                && !is_test_run
                && !lines().any(|line| line.role() == Role::Verdict)
        };
        return distinct(named.into_iter().filter(|(id, line)| !is_reason(id, line)).map(|(id, _)| id));
    }
    let mut left_out = second_names(&named);
    left_out.extend(nesting_suites(lines()));
    left_out.extend(running_suites(lines()));
    // Playwright lists each try, and reports only on the failures that were not expected. Vitest lists a test
    // with notes after its title, and reports on it by its name alone.
    let is_vitest = named.iter().any(|(_, line)| line.text.contains("FAIL  ") && line.text.contains(" > "));
    let is_try = |line: &Line| match line.text.trim_start().chars().next() {
        Some('✘') => line.text.contains(" › "),
        mark => mark == Some('×') && is_vitest,
    };
    let reported: HashSet<_> = named.iter().filter(|(_, line)| !is_try(line)).map(|&(id, _)| id).collect();
    left_out
        .extend(named.iter().map(|&(id, _)| id).filter(|id| !reported.is_empty() && !reported.contains(id)));
    // A file in which a named test failed is that test's suite.
    let places =
        lines().zip(lines().skip(1)).filter(|(test, next)| id(test).is_some() && next.role() == Role::Frame);
    left_out.extend(
        places.filter_map(|(test, next)| {
            Some(&*next.own_location()?.file).filter(|&file| Some(file) != id(test))
        }),
    );
    // Go joins the names of a test and its subtests.
    let subtests = named.iter().filter(|(id, _)| id.starts_with("Test"));
    left_out.extend(subtests.flat_map(|(id, _)| id.match_indices('/').map(|(at, _)| &id[..at])));
    distinct(named.iter().map(|&(id, _)| id).filter(|id| !left_out.contains(id)))
}

fn id(line: &Line) -> Option<&str> {
    line.meaning.id.as_deref()
}

/// Returns the names that a test has besides its best: a list gives its title, and its report the suites too.
/// The full name is the better, unless it is only quoted in a document that has a field for the title.
fn second_names<'a>(named: &[(&'a str, &Line)]) -> HashSet<&'a str> {
    let mark = |line: &Line| formats::body(&line.text).trim_start().chars().next();
    let mut by_name = HashMap::<&str, Vec<&Line>>::default();
    named.iter().for_each(|&(id, line)| by_name.entry(id).or_default().push(line));
    let mut second = HashSet::default();
    for &(full, report) in named {
        let joints = JOINTS.iter().flat_map(|joint| full.match_indices(joint));
        for title in joints.map(|(at, joint)| &full[at + joint.len()..]) {
            let Some(listed) = by_name.get(title) else { continue };
            // A test outside any suite has a report of its own.
            if listed.iter().rev().take(8).all(|line| mark(line) != mark(report)) {
                second.insert(if report.is_rewritten && !listed[0].is_rewritten { full } else { title });
            }
        }
    }
    second
}

/// Returns the suites that a runner reports on just as it does on a test.
fn running_suites<'a>(lines: impl Iterator<Item = &'a Line>) -> Vec<&'a str> {
    let (mut suites, mut program, mut above) = (Vec::new(), None, None::<&Line>);
    for line in lines {
        // CTest shows a program's output under its name.
        if has_byte(&line.text, |byte| (byte == b'#') | (byte == b'%'))
            && (line.text.contains(" Test ") && line.text.contains(" #")
                || line.text.contains("% tests passed"))
        {
            program = id(line);
        } else if line.role() == Role::FailedTest && id(line).is_some() {
            suites.extend(program.take().filter(|&name| Some(name) != id(line)));
        }
        if let Some(above) = above.replace(line) {
            // Ginkgo sums up inside one Go test, and Robot under its suite's outcome.
            suites.extend(id(line).filter(|_| above.text.starts_with("FAIL! -- ")));
            suites.extend(id(above).filter(|_| above.text.ends_with('|') && line.role() == Role::Verdict));
        }
    }
    suites
}

/// Returns the suites, which fail with the tests that are indented under them. A runner gives their outcome
/// either above those tests, or below them and only their name above.
fn nesting_suites<'a>(lines: impl Iterator<Item = &'a Line>) -> Vec<&'a str> {
    // The lines that the present one is indented under, each with the ID of a failed test under it.
    let mut open: Vec<(usize, &Line, Option<&str>)> = Vec::new();
    let mut suites = Vec::new();
    for line in lines {
        let indent = line.indent();
        while let Some((outer, opening, held)) = open.pop_if(|(outer, ..)| *outer >= indent) {
            let is_opened = |name: &&str| opening.text.trim_end_matches([' ', '.']).ends_with(name);
            suites.extend(held.and(id(line)).filter(|name| outer == indent && is_opened(name)));
        }
        if let Some(test) = id(line).filter(|_| line.role() == Role::FailedTest)
            && let Some((_, parent, held)) = open.last_mut()
        {
            *held = Some(test);
            let is_suite = parent.role() == Role::FailedTest && !line.follows_blank;
            suites.extend(id(parent).filter(|&suite| is_suite && suite != test));
        }
        open.push((indent, line, None));
    }
    suites
}
