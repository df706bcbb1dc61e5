//! Reads the labelled task files of a folder, and counts those read right, refused and misread.
//!
//! Usage: `evaluate_queues FOLDER`. Each folder in it has a `cases.jsonl`, whose lines name a `file` and give
//! its `pending` records: their number, or a part of each title in working order. `first` is a part of the first
//! title, and `promptHolds` lists text of the first prompt. Every third case is also counted apart, as held out.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use serde::Deserialize;
use unstall_queue::Queue;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    file: String,
    pending: Pending,
    first: Option<String>,
    #[serde(default)]
    prompt_holds: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Pending {
    Count(usize),
    Titles(Vec<String>),
}

enum Verdict {
    Right,
    Refused(String),
    Misread(String),
}

fn judge(folder: &Path, case: &Case) -> Verdict {
    let queue = match Queue::read(&folder.join(&case.file)) {
        Ok(queue) => queue,
        Err(error) => return Verdict::Refused(error.to_string()),
    };
    let pending: Vec<_> =
        queue.schedule().into_iter().filter(|entry| !entry.ticked).map(|entry| entry.id.clone()).collect();
    let titles: Vec<_> = pending.iter().filter_map(|id| queue.get(id)).map(|item| item.title).collect();
    let (count, parts) = match &case.pending {
        Pending::Count(count) => (*count, case.first.as_slice()),
        Pending::Titles(parts) => (parts.len(), &parts[..]),
    };
    let prompt = queue.prompt_text(&pending[..pending.len().min(1)]);
    if titles.len() != count {
        Verdict::Misread(format!("{} pending, not {count}", titles.len()))
    } else if let Some((title, part)) = titles.iter().zip(parts).find(|(title, part)| !title.contains(*part))
    {
        Verdict::Misread(format!("`{title}` where `{part}` should be"))
    } else if let Some(text) = case.prompt_holds.iter().find(|text| !prompt.contains(*text)) {
        Verdict::Misread(format!("the prompt lacks `{text}`"))
    } else {
        Verdict::Right
    }
}

fn totals<'a>(verdicts: impl Iterator<Item = &'a Verdict>) -> String {
    let (mut right, mut refused, mut misread) = (0, 0, 0);
    for verdict in verdicts {
        match verdict {
            Verdict::Right => right += 1,
            Verdict::Refused(_) => refused += 1,
            Verdict::Misread(_) => misread += 1,
        }
    }
    format!("{right} right, {refused} refused, {misread} misread")
}

fn main() -> Result<(), Box<dyn Error>> {
    let root = env::args_os().nth(1).ok_or("usage: evaluate_queues FOLDER")?;
    let mut folders =
        fs::read_dir(root)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    folders.retain(|folder| folder.join("cases.jsonl").is_file());
    folders.sort();
    if folders.is_empty() {
        return Err("no folder there has a cases.jsonl".into());
    }
    for folder in folders {
        let mut verdicts = Vec::new();
        for line in fs::read_to_string(folder.join("cases.jsonl"))?.lines() {
            let case: Case = serde_json::from_str(line)?;
            let verdict = judge(&folder, &case);
            if let Verdict::Refused(why) | Verdict::Misread(why) = &verdict {
                println!("  {}: {why}", case.file);
            }
            verdicts.push(verdict);
        }
        let held_out = totals(verdicts.iter().skip(2).step_by(3));
        println!("{}: {} (every third: {held_out})", folder.display(), totals(verdicts.iter()));
    }
    Ok(())
}
