//! Prints, as JSON, the median seconds that a queue takes to read, to poll, to tick and to notice a tick.
//!
//! `keep` is what a run adds around that: a clone, and a `put_back` and a `set_ticks` with nothing to do.
//!
//! Usage: `time_queue FILE`. It ticks some of the file's records.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use unstall_queue::{Editor, Queue, QueueError};

const ROUNDS: usize = 5;

fn seconds<T>(work: impl FnOnce() -> Result<T, QueueError>) -> Result<f64, QueueError> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: time_queue FILE")?);
    let mut writer = Queue::read(&path)?;
    let mut times = [[0.0; ROUNDS]; 5];
    let [read, poll, tick, notice, keep] = &mut times;
    for time in read {
        *time = seconds(|| Queue::read(&path).map(|queue| queue.entries().len()))?;
    }
    let mut watcher = Queue::read(&path)?;
    watcher.entries();
    for time in poll {
        *time = seconds(|| watcher.reread(Editor::Worker))?;
    }
    for round in 0..ROUNDS {
        let record = writer.entries()[writer.entries().len() * round / ROUNDS].id.clone();
        tick[round] = seconds(|| writer.set_ticks(&[(record, true)]))?;
        let before = watcher.clone();
        notice[round] = seconds(|| watcher.reread(Editor::Worker))?;
        keep[round] = seconds(|| {
            watcher.put_back(&before)?;
            watcher.set_ticks(&[]).map(|()| watcher.clone())
        })?;
    }
    let [read, poll, tick, notice, keep] = times.map(|mut rounds| {
        rounds.sort_by(f64::total_cmp);
        rounds[ROUNDS / 2]
    });
    println!(
        "{}",
        serde_json::json!({"read": read, "poll": poll, "tick": tick, "notice": notice, "keep": keep})
    );
    Ok(())
}
