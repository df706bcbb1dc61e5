//! The log's contract on both kinds of log, and what is particular to PostgreSQL.

mod contract;
mod database;
mod faults;
mod login;
mod pooler;
mod relay;
#[path = "../../../../tests/postgres/server.rs"]
mod server;
mod target;

use unstall_events::{FileLog, Log, Position, Read, ReadEnd};
use unstall_postgres::{PostgresLog, Target};

/// Opens a path or a URL, with none of the user's settings.
fn open(location: &str) -> Box<dyn Log> {
    if Target::is_url(location) {
        Box::new(PostgresLog::new(Target::parse(location, |_| None).unwrap()))
    } else {
        Box::new(FileLog::new(location))
    }
}

fn create(location: &str) -> Box<dyn Log> {
    let mut log = open(location);
    log.create().unwrap();
    log
}

fn read_on(log: &mut dyn Log, position: &mut Position) -> (String, ReadEnd) {
    let mut text = String::new();
    loop {
        match log.read(position).unwrap() {
            Read::Lines { bytes, .. } => text += str::from_utf8(&bytes).unwrap(),
            Read::End(end) => return (text, end),
        }
    }
}

fn read_all(location: &str) -> String {
    let (text, end) = read_on(&mut *open(location), &mut Position::default());
    assert_eq!(end, ReadEnd::CaughtUp);
    text
}
