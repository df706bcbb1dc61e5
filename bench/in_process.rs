//! The benchmarks' Rust side: the library and its peers, in one process. `bench/core.py` runs it.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, BufRead, Write};
use std::time::Instant;

use anyhow::{Result, bail};
use rusqlite::{Connection, params_from_iter};
use serde::Deserialize;
use unstall::{Event, Kind, Record, Unstall, Uuid};

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["decide", log, database, query, candidates] => decide(log, database, query, candidates),
        ["append-one", log, bare] => append_one(log, bare),
        ["append-each", log, count] => {
            let log = Unstall::open(log)?;
            (0..count.parse()?).try_for_each(|_| Ok(log.append([event()]).map(drop)?))
        }
        ["insert-each", database, count] => {
            let database = events_table(database)?;
            (0..count.parse()?).try_for_each(|_| insert(&database, &serde_json::to_string(&event())?))
        }
        ["insert-stdin", database] => {
            let database = events_table(database)?;
            database.execute_batch("BEGIN")?;
            io::stdin().lock().lines().try_for_each(|line| insert(&database, &line?))?;
            Ok(database.execute_batch("COMMIT")?)
        }
        _ => bail!("run this through bench/run_all.py"),
    }
}

fn event() -> Event {
    Event::now(Kind::finished(["Module1_Command1".parse().expect("the name is valid")]))
}

fn events_table(path: &str) -> Result<Connection> {
    let database = Connection::open(path)?;
    database.execute_batch(
        "PRAGMA busy_timeout = 600000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         CREATE TABLE IF NOT EXISTS events (id BLOB UNIQUE, event TEXT)",
    )?;
    Ok(database)
}

fn insert(database: &Connection, line: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Keyed {
        id: Uuid,
    }
    let Keyed { id } = serde_json::from_str(line)?;
    database.prepare_cached("INSERT OR IGNORE INTO events VALUES (?, ?)")?.execute((id.as_bytes(), line))?;
    Ok(())
}

/// Prints each job's median seconds a call. They take turns, after a round that warms caches.
fn side_by_side(calls: usize, mut jobs: [&mut dyn FnMut(usize) -> Result<()>; 2]) -> Result<()> {
    const ROUNDS: usize = 15;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..=ROUNDS {
        for (job, taken) in jobs.iter_mut().zip(&mut times) {
            let start = Instant::now();
            (0..calls).try_for_each(job)?;
            taken.push(start.elapsed().as_secs_f64() / calls as f64);
        }
    }
    for mut taken in times {
        taken[1..].sort_by(f64::total_cmp);
        println!("{}", taken[1 + ROUNDS / 2]);
    }
    Ok(())
}

fn decide(log: &str, database: &str, query: &str, candidates: &str) -> Result<()> {
    let candidates: Vec<Vec<Record>> = serde_json::from_slice(&fs::read(candidates)?)?;
    let (log, database) = (Unstall::open(log)?, Connection::open(database)?);
    let mut query = database.prepare(query)?;
    let mut ours = |index: usize| Ok(log.decide(&candidates[index]).map(black_box).map(drop)?);
    let mut theirs = |index: usize| {
        let twice = candidates[index].iter().chain(&candidates[index]).map(Record::as_str);
        Ok(query
            .query_row(params_from_iter(twice), |row| row.get::<_, Option<f64>>(1))
            .map(black_box)
            .map(drop)?)
    };
    side_by_side(candidates.len(), [&mut ours, &mut theirs])
}

fn append_one(log: &str, bare: &str) -> Result<()> {
    let log = Unstall::open(log)?;
    let mut file = File::options().create(true).append(true).open(bare)?;
    let line = serde_json::to_string(&event())? + "\n";
    let mut ours = |_| Ok(log.append([event()]).map(drop)?);
    let mut theirs = |_| Ok(file.write_all(line.as_bytes()).and_then(|()| file.sync_data())?);
    side_by_side(200, [&mut ours, &mut theirs])
}
