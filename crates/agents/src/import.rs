//! Reads transcripts as events, parsing on several cores.

use std::path::PathBuf;

use unstall_events::{Event, Record, Time, in_order};

use crate::conversation::Conversation;
use crate::signal::Signals;
use crate::{Agent, Format, Source, SourceError};

/// How to turn transcripts into events.
#[derive(Clone, Debug)]
pub struct Import {
    /// The records of every attempt. With none, each conversation is one record.
    pub records: Vec<Record>,
    /// A last turn that is unfinished, and was heard from within an hour of this, is left open.
    pub now: Time,
}

/// A transcript with lines that are not JSON.
#[derive(Debug, PartialEq, Eq)]
pub struct DamagedLines {
    /// The transcript.
    pub path: PathBuf,
    /// How many such lines it has.
    pub count: usize,
}

/// Consecutive lines of a transcript, as bytes and then as signals.
struct Piece<T> {
    agent: Agent,
    /// The file, if these are its first lines.
    begins: Option<PathBuf>,
    lines: T,
}

impl Import {
    /// Gives `sink` the events of `transcripts`, file after file. Memory does not grow with their size.
    pub fn read<E: From<SourceError> + Send>(
        &self,
        mut transcripts: impl Iterator<Item = Result<Source, SourceError>> + Send,
        mut sink: impl FnMut(&[Event]) -> Result<(), E> + Send,
    ) -> Result<Vec<DamagedLines>, E> {
        let mut open = None;
        let next_piece = || Ok(next_piece(&mut open, &mut transcripts)?);
        let mut current: Option<(Conversation, DamagedLines)> = None;
        let (mut events, mut damaged) = (Vec::new(), Vec::new());
        let mut finish = |current: Option<(Conversation, DamagedLines)>, events: &mut Vec<Event>| {
            if let Some((conversation, lines)) = current {
                conversation.finish(events);
                damaged.extend(Some(lines).filter(|lines| lines.count > 0));
            }
        };
        in_order(next_piece, parse, |piece| {
            if let Some(path) = piece.begins.take() {
                let next = (Conversation::new(piece.agent, &path, self), DamagedLines { path, count: 0 });
                finish(current.replace(next), &mut events);
            }
            let (conversation, lines) = current.as_mut().expect("the first piece begins a file");
            lines.count += piece.lines.damaged_lines;
            conversation.read(piece.lines.list.drain(..), &mut events);
            sink(&events).inspect(|()| events.clear())
        })?;
        finish(current, &mut events);
        sink(&events)?;
        Ok(damaged)
    }
}

fn next_piece(
    open: &mut Option<Source>,
    transcripts: &mut impl Iterator<Item = Result<Source, SourceError>>,
) -> Result<Option<Piece<Vec<u8>>>, SourceError> {
    let mut begins = None;
    loop {
        if let Some(source) = open {
            let path = source.path.clone();
            let Format::Transcript(agent) = source.format else { return Err(SourceError::Log { path }) };
            if let Some(lines) = source.next_block().map_err(|source| SourceError::Io { path, source })? {
                return Ok(Some(Piece { agent, begins, lines }));
            }
        }
        *open = transcripts.next().transpose()?;
        let Some(source) = open else { return Ok(None) };
        begins = Some(source.path.clone());
    }
}

fn parse(Piece { agent, begins, lines }: Piece<Vec<u8>>) -> Piece<Signals> {
    let text =
        String::from_utf8(lines).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
    let (mut signals, mut start) = (Signals::default(), 0);
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        agent.definition().read_line(&text[start..end], &mut signals);
        start = end + 1;
    }
    Piece { agent, begins, lines: signals }
}
