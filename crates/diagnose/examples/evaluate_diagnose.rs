//! Scores the diagnosis on a labelled corpus, beside the usual ways to shorten output.
//!
//! ```text
//! cargo run --release -p unstall-diagnose --example evaluate -- FOLDER [--misses] [BUDGET...]
//! ```
//!
//! `FOLDER/cases.jsonl` has a case on each line, whose output is in plain or gzip files beside it. A hit keeps all of
//! a case's `must` strings. `--misses` lists the cases that were missed, but never those that are held out.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use serde::Deserialize;
use unstall_diagnose::{Budget, Findings};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    name: String,
    #[serde(alias = "file")]
    stdout: Option<String>,
    stderr: Option<String>,
    exit_code: i32,
    must: Vec<String>,
    /// As `basename:line`.
    location: Option<String>,
    #[serde(default)]
    ids: Vec<String>,
}

impl Case {
    /// Sets a third of the projects aside. A name is its project's, with a build number after it.
    fn is_held_out(&self) -> bool {
        let is_numbered = |(_, build): &(&str, &str)| build.bytes().all(|byte| byte.is_ascii_digit());
        let project =
            self.name.rsplit_once(['-', '_']).filter(is_numbered).map_or(&*self.name, |(project, _)| project);
        project.bytes().map(u32::from).sum::<u32>() % 3 == 0
    }
}

/// Each measure's hits and cases, for the tuning set and the held-out set.
#[derive(Default)]
struct Scores {
    rows: Vec<(String, [(u32, u32); 2])>,
}

impl Scores {
    fn add(&mut self, measure: &str, case: &Case, is_hit: bool) {
        let index = self.rows.iter().position(|(name, _)| name == measure).unwrap_or_else(|| {
            self.rows.push((measure.to_owned(), Default::default()));
            self.rows.len() - 1
        });
        let (hits, cases) = &mut self.rows[index].1[usize::from(case.is_held_out())];
        *hits += u32::from(is_hit);
        *cases += 1;
    }

    fn print(&self) {
        let cell = |(hits, cases): (u32, u32)| {
            format!("{:.1}% ({hits}/{cases})", 100.0 * f64::from(hits) / f64::from(cases.max(1)))
        };
        println!("| Measure | All | Tuned on | Held out |\n| --- | --- | --- | --- |");
        for (name, [tuned, held]) in &self.rows {
            println!(
                "| {name} | {} | {} | {} |",
                cell((tuned.0 + held.0, tuned.1 + held.1)),
                cell(*tuned),
                cell(*held)
            );
        }
    }
}

fn main() -> Result<()> {
    let (flags, arguments): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument == "--misses");
    let (folder, budgets) =
        arguments.split_first().context("usage: evaluate FOLDER [--misses] [BUDGET...]")?;
    let mut budgets =
        budgets.iter().map(|bytes| Ok(Budget::new(bytes.parse()?)?)).collect::<Result<Vec<_>>>()?;
    if budgets.is_empty() {
        budgets = vec![Budget::DEFAULT, Budget::new(2048)?];
    }
    let folder = Path::new(folder);
    let mut scores = Scores::default();
    for line in fs::read_to_string(folder.join("cases.jsonl")).context("cannot read cases.jsonl")?.lines() {
        let case: Case = serde_json::from_str(line)?;
        let (stdout, stderr) =
            (read_output(folder, case.stdout.as_deref())?, read_output(folder, case.stderr.as_deref())?);
        let findings = Findings::from_bytes(&stdout, &stderr, Some(case.exit_code));
        let plain = without_colour(&[stdout, stderr].concat());
        let add_ours = |scores: &mut Scores, measure: &str, is_hit: bool| {
            scores.add(measure, &case, is_hit);
            if !is_hit && !flags.is_empty() && !case.is_held_out() {
                println!("missed: {measure}: {}", case.name);
            }
        };
        let keeps_all = |text: &str| case.must.iter().all(|must| text.contains(must));
        for &budget in &budgets {
            let bytes = budget.bytes();
            add_ours(&mut scores, &format!("unstall, {bytes} bytes"), keeps_all(&findings.text(budget)));
            for (peer, text) in peers(&plain, bytes) {
                scores.add(&format!("{peer}, {bytes} bytes"), &case, keeps_all(&text));
            }
        }
        let diagnosis = findings.diagnosis(Budget::DEFAULT);
        let summary = diagnosis.error.iter().chain(&diagnosis.causes).cloned().collect::<String>();
        add_ours(
            &mut scores,
            "error or causes hold a `must`",
            case.must.iter().any(|must| summary.contains(must)),
        );
        if let Some(wanted) = &case.location {
            let found = diagnosis.location.map(|at| format!("/{}:{}", at.file.replace('\\', "/"), at.line));
            add_ours(
                &mut scores,
                "location",
                found.is_some_and(|found| found.ends_with(&format!("/{wanted}"))),
            );
        }
        if !case.ids.is_empty() {
            add_ours(
                &mut scores,
                "all failure IDs",
                case.ids.iter().all(|id| diagnosis.failure_ids.contains(id)),
            );
        }
    }
    scores.print();
    Ok(())
}

fn read_output(folder: &Path, file: Option<&str>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(file) = file {
        let source = File::open(folder.join(file)).with_context(|| format!("cannot open {file}"))?;
        let mut source: Box<dyn Read> =
            if file.ends_with(".gz") { Box::new(GzDecoder::new(source)) } else { Box::new(source) };
        source.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// The peers get this for free, so that colour codes neither use their budget nor split a `must`.
fn without_colour(output: &[u8]) -> String {
    String::from_utf8_lossy(output)
        .lines()
        .map(|line| format!("{}\n", anstream::adapter::strip_str(line)))
        .collect()
}

fn peers(text: &str, bytes: usize) -> [(&'static str, String); 3] {
    let tail = |text: &str, bytes: usize| {
        text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..].to_owned()
    };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let matches: Vec<bool> = lines
        .iter()
        .map(|line| line.to_lowercase())
        .map(|line| ["error", "fail", "exception", "panic"].iter().any(|word| line.contains(word)))
        .collect();
    let is_near_match =
        |index: &usize| matches[index.saturating_sub(2)..lines.len().min(index + 3)].contains(&true);
    let grepped: String = (0..lines.len()).filter(is_near_match).map(|index| lines[index]).collect();
    [
        ("tail", tail(text, bytes)),
        ("head plus tail", text[..text.floor_char_boundary(bytes / 2)].to_owned() + &tail(text, bytes / 2)),
        ("grep -C2, then tail", tail(&grepped, bytes)),
    ]
}
