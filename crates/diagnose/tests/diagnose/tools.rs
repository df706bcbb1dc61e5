//! The recorded output of real tools.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use unstall_diagnose::{Budget, Findings};

use crate::{chatter, error_and_place};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    name: String,
    stdout: Option<String>,
    stderr: Option<String>,
    exit_code: i32,
    must: Vec<String>,
    location: Option<String>,
    #[serde(default)]
    ids: Vec<String>,
}

/// Returns each case with its findings, after `change` to each of its streams.
fn cases(change: impl Fn(String) -> String) -> Vec<(Case, Findings)> {
    let read = |name: &str| {
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outputs").join(name)).unwrap()
    };
    let diagnose = |line: &str| {
        let case: Case = serde_json::from_str(line).unwrap();
        let [stdout, stderr] = [&case.stdout, &case.stderr]
            .map(|name| name.as_deref().map(read).map(&change).unwrap_or_default());
        let findings = Findings::from_bytes(stdout.as_bytes(), stderr.as_bytes(), Some(case.exit_code));
        (case, findings)
    };
    read("cases.jsonl").lines().map(diagnose).collect()
}

fn headers(cases: Vec<(Case, Findings)>) -> String {
    let header = |(case, findings): (Case, Findings)| {
        let text = findings.text(Budget::DEFAULT);
        format!("# {}\n{}\n", case.name, text.split("\n--- ").next().unwrap())
    };
    cases.into_iter().map(header).collect()
}

#[test]
fn each_tool_gives_its_error_location_and_ids() {
    for (case, findings) in cases(|output| output) {
        let diagnosis = findings.diagnosis(Budget::DEFAULT);
        let place = error_and_place(&diagnosis).1;
        assert!(place.ends_with(case.location.as_deref().unwrap_or_default()), "{}: {diagnosis}", case.name);
        assert!(case.ids.iter().all(|id| diagnosis.failure_ids.contains(id)), "{}: {diagnosis}", case.name);
    }
    insta::assert_snapshot!(headers(cases(|output| output)));
}

#[test]
fn the_decisive_words_survive_a_small_budget_among_other_output() {
    let chatter = chatter(200);
    let mut lost = Vec::new();
    for (case, findings) in cases(|output| format!("{chatter}{output}")) {
        let text = findings.text(Budget::new(1024).unwrap());
        lost.extend(
            case.must
                .iter()
                .filter(|must| !text.contains(*must))
                .map(|must| format!("{}: {must}", case.name)),
        );
    }
    assert_eq!(lost, [""; 0]);
}

#[test]
fn line_ends_colour_and_timestamps_change_nothing() {
    let plain = headers(cases(|output| output));
    let decorate = |output: String| {
        output.lines().map(|line| format!("2026-05-06T06:56:30.9198990Z \x1b[1m{line}\x1b[0m\r\n")).collect()
    };
    assert_eq!(headers(cases(decorate)), plain);
}
