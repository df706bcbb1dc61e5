//! Reads any log as events, parsing on several cores.

use std::ops::Range;

use super::{Log, LogError, Position, Read};
use crate::pipeline::in_order;
use crate::{Event, EventError, MAX_LINE_BYTES};

/// Why reading stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadEnd {
    /// Every line has been read.
    CaughtUp,
    /// The last line is incomplete: a write is under way, or a crash cut it.
    TornLine,
    /// There is no log.
    Missing,
    /// The position was taken from another log, or this one was edited.
    OtherLog,
}

/// An event and where it stands.
#[derive(Debug)]
pub struct Entry {
    /// What the line says.
    pub event: Event,
    /// The line's number, from 1.
    pub line: u64,
    text: Range<u32>,
}

/// A line that is not an event.
#[derive(Clone, Debug, PartialEq)]
pub struct Damage {
    /// The line's number, from 1.
    pub line: u64,
    /// What is wrong with it.
    pub cause: EventError,
}

/// Consecutive lines of a log.
#[derive(Debug)]
pub struct Block {
    /// The lines that are events.
    pub entries: Vec<Entry>,
    /// The lines that are not.
    pub damage: Vec<Damage>,
    /// The position just after these lines.
    pub position: Position,
    /// The offset of the log's end, for showing progress.
    pub end_offset: u64,
    bytes: Vec<u8>,
}

impl Block {
    /// Returns the line that one of this block's entries was read from, without its newline.
    pub fn text(&self, entry: &Entry) -> &[u8] {
        &self.bytes[entry.text.start as usize..entry.text.end as usize]
    }

    fn parse(&mut self, first_line: u64) {
        let all_text = str::from_utf8(&self.bytes).ok();
        self.entries.reserve(self.position.lines.saturating_sub(first_line) as usize + 2);
        let mut start = 0;
        for (end, line) in memchr::memchr_iter(b'\n', &self.bytes).chain([self.bytes.len()]).zip(first_line..)
        {
            let text = match all_text {
                _ if end - start > MAX_LINE_BYTES => Err(EventError::LineTooLong),
                Some(text) => Ok(&text[start..end]),
                None => str::from_utf8(&self.bytes[start..end]).map_err(|_| EventError::NotText),
            };
            start = end + 1;
            let text = match text.map(|text| text.strip_prefix('\u{feff}').unwrap_or(text).trim_ascii()) {
                Ok("") => continue,
                Ok(text) => text,
                Err(cause) => {
                    self.damage.push(Damage { line, cause });
                    continue;
                }
            };
            let offset = (text.as_ptr().addr() - self.bytes.as_ptr().addr()) as u32;
            match Event::parse(text, None) {
                Ok(event) => {
                    self.entries.push(Entry { event, line, text: offset..offset + text.len() as u32 })
                }
                Err(cause) => self.damage.push(Damage { line, cause }),
            }
        }
    }

    /// Returns the line that makes the whole log unreadable, if there is one.
    fn fatal(&self) -> Option<Damage> {
        let is_utf16 = self.bytes.starts_with(b"\xff\xfe{\0") || self.bytes.starts_with(b"\xfe\xff\0{");
        let is_fatal = |damage: &&Damage| match damage.cause {
            EventError::Newer(_) => true,
            EventError::NotText => is_utf16 && damage.line == 1,
            _ => false,
        };
        self.damage.iter().find(is_fatal).cloned()
    }
}

/// Gives `sink` every line after `from`, in order, a block at a time.
///
/// Damaged lines are listed in their block. A line from a newer release is an error.
pub fn read_blocks<E: From<LogError> + Send>(
    log: &mut dyn Log,
    from: Position,
    mut sink: impl FnMut(&Block) -> Result<(), E> + Send,
) -> Result<ReadEnd, E> {
    let (mut position, mut end, mut fatal) = (from, ReadEnd::CaughtUp, None);
    let next_block = || {
        let first_line = position.lines + 1;
        match log.read(&mut position).map_err(|error| Some(error.into()))? {
            Read::Lines { bytes, end_offset } => {
                let block = Block { entries: Vec::new(), damage: Vec::new(), position, end_offset, bytes };
                Ok(Some((first_line, block)))
            }
            Read::End(why) => {
                end = why;
                Ok(None)
            }
        }
    };
    let parse = |(first_line, mut block): (u64, Block)| {
        block.parse(first_line);
        block
    };
    let result = in_order(next_block, parse, |block| {
        fatal = block.fatal();
        if fatal.is_some() { Err(None) } else { sink(block).map_err(Some) }
    });
    match (result, fatal) {
        (_, Some(Damage { line, cause })) => {
            Err(LogError::Unreadable { log: log.name().into(), line, cause }.into())
        }
        (Err(Some(error)), _) => Err(error),
        _ => Ok(end),
    }
}
