//! Scores the diagnosis on a labelled corpus, beside the usual ways to shorten output.
//!
//! ```text
//! cargo run --release -p unstall-diagnose --example evaluate_diagnose -- FOLDER [--misses] [BUDGET...]
//! ```
//!
//! A hit keeps all of a case's `must` strings. `--misses` lists the cases that were missed, but never those that are
//! held out.

mod corpus;

use std::path::Path;

use anyhow::{Context, Result};
use unstall_diagnose::{Budget, Diagnosis};

use corpus::Case;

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
        arguments.split_first().context("usage: evaluate_diagnose FOLDER [--misses] [BUDGET...]")?;
    let mut budgets =
        budgets.iter().map(|bytes| Ok(Budget::new(bytes.parse()?)?)).collect::<Result<Vec<_>>>()?;
    if budgets.is_empty() {
        budgets = vec![Budget::DEFAULT, Budget::new(2048)?];
    }
    let folder = Path::new(folder);
    let mut scores = Scores::default();
    for case in corpus::cases(folder)? {
        let findings = case.findings(folder)?;
        let diagnosis = findings.diagnosis(Budget::DEFAULT);
        let plain = without_colour(&case.output(folder)?.concat());
        let add_ours = |scores: &mut Scores, measure: &str, is_hit: bool| {
            scores.add(measure, &case, is_hit);
            if !is_hit && !flags.is_empty() && !case.is_held_out() {
                let Diagnosis { error, causes, location, failure_ids, .. } = &diagnosis;
                println!("missed: {measure}: {}", case.name);
                println!("  wanted: {:?} at {:?} for {:?}", case.must, case.location, case.ids);
                let location = location.as_ref().map(ToString::to_string);
                println!(
                    "  found: {error:?} {causes:?} at {location:?} for {:?}",
                    &failure_ids[..failure_ids.len().min(12)]
                );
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
        let fields = [
            ("error or causes hold a `must`", Some(case.has_error(&diagnosis))),
            ("location", case.has_location(&diagnosis)),
            ("all failure IDs", case.has_ids(&diagnosis)),
            ("no other failure ID", case.adds_no_id(&diagnosis)),
        ];
        for (measure, is_hit) in fields {
            is_hit.into_iter().for_each(|is_hit| add_ours(&mut scores, measure, is_hit));
        }
    }
    scores.print();
    Ok(())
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
