//! Excuses the tests that failed, and then passed when they were run again.

use foldhash::HashSet;

use crate::formats::name;
use crate::line::{Line, Role};

/// Makes the report of each such test no sign of failure.
pub fn excuse(lines: &mut [Line]) {
    let passed = passed_later(lines);
    if passed.is_empty() {
        return;
    }
    let mut is_excused = false;
    for line in lines {
        let role = line.role();
        match line.meaning.id.as_deref().filter(|_| role == Role::FailedTest) {
            Some(id) => is_excused = passed.contains(id),
            None => is_excused &= !role.closes_failure() && !sums_up(&line.text),
        }
        if is_excused && role != Role::Verdict {
            line.meaning = if role.strength() > 0.0 { Role::Warning } else { Role::Source }.into();
        }
    }
}

/// The reports end where the runner names these tests, and what follows may be another program's.
fn sums_up(text: &str) -> bool {
    let text = text.trim_ascii_start();
    counts_flaky(text) || text.starts_with("FLAKY ") || text.starts_with("DONE ")
}

fn counts_flaky(text: &str) -> bool {
    text.strip_suffix(" flaky").is_some_and(|count| count.parse::<u32>().is_ok())
}

fn passed_later(lines: &[Line]) -> HashSet<String> {
    let Some(first) = lines.iter().position(|line| line.role() == Role::FailedTest) else {
        return HashSet::default();
    };
    let (mut passed, mut failed, mut failed_again) = (Vec::new(), Vec::new(), HashSet::default());
    let mut list_indent = None;
    for line in &lines[first..] {
        let text = line.text.trim_ascii_start();
        // Playwright lists them under their count.
        list_indent = list_indent.filter(|&indent| line.indent() > indent);
        if list_indent.is_some() {
            passed.push(name::of(text));
        } else if counts_flaky(text) {
            list_indent = Some(line.indent());
        // nextest marks each.
        } else if text.starts_with("FLAKY ") {
            passed.extend(text.rsplit(' ').next());
        // gotestsum lists only the runs that failed.
        } else if let Some(id) = line.meaning.id.as_deref().filter(|_| text.starts_with("=== FAIL: ")) {
            failed.push(id);
            failed_again.extend(text.contains(" (re-run ").then_some(id));
        }
    }
    passed.extend(failed.into_iter().filter(|id| !failed_again.is_empty() && !failed_again.contains(id)));
    passed.into_iter().map(str::to_owned).collect()
}
