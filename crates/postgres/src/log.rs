//! The [`Log`] over a connection that may break at any moment.
//!
//! A position's offset counts bytes, as in a file. Its mark is the ID and the start of the last block read:
//! a log that was dropped and remade, or restored to an earlier time, has no such block.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use unstall_events::{Log, LogError, Patience, Position, Read, ReadEnd, Uuid};

use crate::Target;
use crate::connection::{Connection, Wait};
use crate::fault::{Fault, Kind};
use crate::server::{Block, Server, Stored};

/// A server that has never answered is more likely mistyped than restarting.
const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(2);
const PAUSE_STEP: Duration = Duration::from_millis(25);
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// A log in a PostgreSQL database.
pub struct PostgresLog {
    target: Target,
    name: Arc<str>,
    patience: Patience,
    connection: Option<Connection>,
    has_heard_from_server: bool,
    is_locked: bool,
    /// The log's length when it was last read.
    known_length: u64,
}

impl PostgresLog {
    /// Names a log. Nothing is connected or made yet.
    pub fn new(target: Target) -> Self {
        Self {
            name: target.to_string().into(),
            patience: Patience::default(),
            target,
            connection: None,
            has_heard_from_server: false,
            is_locked: false,
            known_length: 0,
        }
    }

    /// Runs `call` as one wait.
    fn waiting<T>(&mut self, call: impl FnOnce(&mut Self, &Wait) -> T) -> T {
        let (name, patience) = (self.name.clone(), self.patience.clone());
        call(self, &Wait(patience.begin(&name, "it is locked, or its server does not answer").into()))
    }

    fn once<T>(&mut self, work: impl FnOnce(&Server) -> Result<T, Fault>) -> Result<T, Fault> {
        self.waiting(|log, wait| log.try_once(wait, work))
    }

    fn persist<T>(&mut self, work: impl Fn(&Server) -> Result<T, Fault>) -> Result<T, Fault> {
        self.waiting(|log, wait| log.keep_trying(wait, work))
    }

    /// Runs `work` once. Any fault closes the connection, which ends its transaction and its lock.
    fn try_once<T>(
        &mut self,
        wait: &Wait,
        work: impl FnOnce(&Server) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let was_locked = std::mem::take(&mut self.is_locked);
        let connection = match self.connection.take().filter(|connection| !connection.is_inherited()) {
            Some(connection) => connection,
            None if was_locked => return Err(Fault::of(Kind::LockLost)),
            None => Connection::open(&self.target, wait)?,
        };
        self.has_heard_from_server = true;
        let done = work(&Server {
            wait,
            connection: &connection,
            log: &self.target.log,
            lock_timeout: self.target.timeouts.lock,
        })?;
        (self.connection, self.is_locked) = (Some(connection), was_locked);
        Ok(done)
    }

    /// Runs `work` until it succeeds, fails for good, or has been failing for too long.
    fn keep_trying<T>(
        &mut self,
        wait: &Wait,
        work: impl Fn(&Server) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (mut failing_since, mut pause) = (None, Duration::ZERO);
        loop {
            let was_locked = self.is_locked;
            let fault = match self.try_once(wait, &work) {
                Err(fault) if fault.may_pass() && was_locked => return Err(Fault::of(Kind::LockLost)),
                Err(fault) if fault.may_pass() => fault,
                done => return done,
            };
            let retry = self.target.timeouts.retry;
            self.has_heard_from_server |= fault.kind == Kind::Unavailable;
            let patience = if self.has_heard_from_server { retry } else { retry.min(FIRST_CONTACT_TIMEOUT) };
            if failing_since.get_or_insert_with(Instant::now).elapsed() >= patience {
                return Err(fault);
            }
            if fault.kind == Kind::Blocked {
                // Another role's session cannot be ended. The wait is then reported as it is.
                let _ = self.try_once(wait, |server| server.evict_hung_holder());
            }
            wait.go_on()?;
            thread::sleep(pause.mul_f32(0.5 + fastrand::f32() / 2.0));
            pause = (pause * 2 + PAUSE_STEP).min(MAX_PAUSE);
        }
    }

    fn read_after(&mut self, position: &mut Position) -> Result<Read, Fault> {
        // Mostly nothing is new, and asking only that costs the server half as much.
        let was_at_end = position.offset > 0 && position.offset == self.known_length;
        let [high, low, last_start] = position.mark;
        if was_at_end && self.persist(|server| server.ends_with(Uuid::from_u64_pair(high, low)))? {
            return Ok(Read::End(ReadEnd::CaughtUp));
        }
        let end = position.offset + Read::BLOCK_BYTES as u64;
        let (length, blocks) = self.persist(|server| server.read(last_start..end, position.offset))?;
        self.known_length = length;
        advance(position, length, &blocks)
    }

    /// Sending blocks again is safe: their IDs are unique, and they commit together.
    fn append_unlocked(&mut self, blocks: &[Block]) -> Result<(), Fault> {
        match self.persist(|server| server.append(blocks, false)) {
            Err(fault) if fault.kind == Kind::Duplicate => Ok(()),
            done => done,
        }
    }

    /// These blocks were decided under the lock, so they are never sent again without it.
    fn append_locked(&mut self, blocks: &[Block]) -> Result<(), Fault> {
        let done = self.once(|server| server.append(blocks, true));
        self.is_locked = false;
        match done {
            Err(fault) if fault.may_pass() => {
                let has_arrived = self.persist(|server| server.has_arrived(blocks[0].id))?;
                if has_arrived { Ok(()) } else { Err(Fault::of(Kind::LockLost)) }
            }
            done => done,
        }
    }
}

/// Cuts `text` after whole lines, about a reader's block at a time.
fn blocks_of(mut text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    while !text.is_empty() {
        let least = text.len().min(Read::BLOCK_BYTES);
        let end = memchr::memchr(b'\n', &text.as_bytes()[least..]).map_or(text.len(), |at| least + at + 1);
        let (lines, rest) = text.split_at(end);
        blocks.push(Block { id: Uuid::new_v4(), lines });
        text = rest;
    }
    blocks
}

fn mark_of(block: &Stored) -> [u64; 3] {
    let (high, low) = block.id.as_u64_pair();
    [high, low, block.bytes.start]
}

/// Moves `position` past `blocks`, of which the first is the one that it was taken from, if any.
fn advance(position: &mut Position, length: u64, mut blocks: &[Stored]) -> Result<Read, Fault> {
    if position.offset > 0 {
        match blocks.split_first() {
            Some((known, new)) if mark_of(known) == position.mark => blocks = new,
            _ => return Ok(Read::End(ReadEnd::OtherLog)),
        }
    }
    if position.offset == length {
        return Ok(Read::End(ReadEnd::CaughtUp));
    }
    let mut bytes = Vec::with_capacity(blocks.iter().map(|block| block.lines().len() + 1).sum());
    for block in blocks {
        if block.bytes.start != position.offset {
            break;
        }
        bytes.extend_from_slice(block.lines().as_bytes());
        if !bytes.ends_with(b"\n") {
            bytes.push(b'\n');
        }
        (position.offset, position.mark) = (block.bytes.end, mark_of(block));
    }
    if bytes.is_empty() {
        let message = format!("rows were deleted from unstall_blocks, after line {}", position.lines);
        let hint = "restore them, or delete the log's row in unstall_logs to start afresh";
        return Err(Fault::new(Kind::Refused, message, Some(hint)));
    }
    position.lines += memchr::memchr_iter(b'\n', &bytes).count() as u64;
    Ok(Read::Lines { bytes, end_offset: length })
}

impl Log for PostgresLog {
    fn name(&self) -> &str {
        &self.name
    }

    fn create(&mut self) -> Result<(), LogError> {
        self.unlock();
        // The tables are touched only if they are missing, so that later users need no right to create them.
        let made = match self.persist(|server| server.create_log()) {
            Err(fault) if fault.kind == Kind::Missing => {
                self.persist(|server| server.create_tables().and_then(|()| server.create_log()))
            }
            made => made,
        };
        made.map_err(|fault| fault.into_error(&self.name))
    }

    fn append(&mut self, lines: &[u8]) -> Result<(), LogError> {
        // The next read has these lines to fetch.
        self.known_length = 0;
        let done = match str::from_utf8(lines).map(blocks_of) {
            Ok(blocks) if blocks.is_empty() => return self.lock().map(|()| self.unlock()),
            Ok(blocks) if self.is_locked => self.append_locked(&blocks),
            Ok(blocks) => self.append_unlocked(&blocks),
            Err(error) => Err(Fault::new(Kind::Refused, error, None)),
        };
        self.unlock();
        done.map_err(|fault| fault.into_error(&self.name))
    }

    fn read(&mut self, position: &mut Position) -> Result<Read, LogError> {
        match self.read_after(position) {
            Err(fault) if fault.kind == Kind::Missing => Ok(Read::End(ReadEnd::Missing)),
            read => read.map_err(|fault| fault.into_error(&self.name)),
        }
    }

    fn lock(&mut self) -> Result<(), LogError> {
        if !self.is_locked {
            self.persist(|server| server.lock()).map_err(|fault| fault.into_error(&self.name))?;
            self.is_locked = true;
        }
        Ok(())
    }

    fn unlock(&mut self) {
        if self.is_locked {
            // If this fails the connection is closed, and that unlocks too.
            let _ = self.once(|server| server.unlock());
            self.is_locked = false;
        }
    }

    fn set_patience(&mut self, patience: Patience) {
        self.patience = patience;
    }
}
