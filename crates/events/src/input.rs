//! Turns events, typed or as people write them, into lines that are fit to append.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytes;
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::pieces::{Piece, Pieces, lines_in};
use crate::pipeline::in_order;
use crate::wire::{cause_of, squash};
use crate::{Event, EventError, InputError, Kind, MAX_LINE_BYTES, Time, distinct, fresh};

/// Clocks differ a little between machines, but an event further ahead would hide later stalls.
const MAX_AHEAD: Duration = Duration::from_hours(1);
/// How much of a long input is held in memory, and is appended at a time.
const PART_BYTES: usize = 8 << 20;

/// Checked events in their wire format, ready for one append.
#[derive(Debug, Default)]
pub struct Lines {
    bytes: Vec<u8>,
    ids: Vec<Uuid>,
    has_chosen_ids: bool,
    /// The parts that come before `bytes`, in a temporary file, and their lengths.
    spool: Option<(File, Vec<usize>)>,
}

impl Lines {
    /// Returns the lines of `events`, each [pushed](Self::push) at this moment.
    pub fn of(events: impl IntoIterator<Item = Event>) -> Result<Self, EventError> {
        let (mut lines, now) = (Self::default(), Time::now());
        events.into_iter().try_for_each(|event| lines.push(event, now)).map(|()| lines)
    }

    /// Checks `event` against the clock `now`, gives it an ID if it has none, and adds it.
    pub fn push(&mut self, mut event: Event, now: Time) -> Result<(), EventError> {
        event.kind.check(event.at)?;
        event.mask(&unstall_mask::Secrets::default());
        if event.at > now + MAX_AHEAD {
            return Err(EventError::InTheFuture(event.at));
        }
        if let Kind::Phase { name } = &event.kind
            && is_named_like_a_wait(name)
        {
            return Err(EventError::WaitAsPhase(name.as_str().into()));
        }
        if let Some(list) = event.kind.list_mut()
            && let std::borrow::Cow::Owned(once_each) = distinct(list)
        {
            *list = once_each;
        }
        self.has_chosen_ids |= event.id.is_some_and(|id| !fresh::is_first_use(id));
        let id = *event.id.get_or_insert_with(Uuid::new_v4);
        let start = self.bytes.len();
        serde_json::to_writer(&mut self.bytes, &event).expect("a checked event is valid JSON");
        if self.bytes.len() - start > MAX_LINE_BYTES {
            self.bytes.truncate(start);
            return Err(EventError::LineTooLong);
        }
        self.bytes.push(b'\n');
        self.ids.push(id);
        Ok(())
    }

    /// Says that the IDs are the caller's own making, and that it never gives one to two events.
    pub fn vouch_for_ids(&mut self) {
        self.has_chosen_ids = false;
    }

    /// Says whether any ID may be in use already.
    pub fn has_chosen_ids(&self) -> bool {
        self.has_chosen_ids
    }

    /// Yields all the lines, in parts. Only those of [`spool_input`] can have several.
    pub fn parts(&self) -> impl Iterator<Item = io::Result<std::borrow::Cow<'_, [u8]>>> {
        let spooled = self.spool.iter().flat_map(|(file, lengths)| {
            let mut start = 0;
            lengths.iter().map(move |length| {
                let mut part = vec![0; *length];
                file.read_exact_at(&mut part, start)?;
                start += *length as u64;
                Ok(part.into())
            })
        });
        spooled.chain([Ok(self.bytes.as_slice().into())])
    }

    fn move_to_spool(&mut self) -> io::Result<()> {
        let (file, lengths) = match &mut self.spool {
            Some(spool) => spool,
            none => none.insert((tempfile::tempfile()?, Vec::new())),
        };
        file.write_all(&self.bytes)?;
        lengths.push(self.bytes.len());
        self.bytes.clear();
        Ok(())
    }

    /// Returns the last of the [`parts`](Self::parts): lines, each with its newline.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the events' IDs, in order.
    pub fn ids(&self) -> &[Uuid] {
        &self.ids
    }
}

fn is_named_like_a_wait(phase: &str) -> bool {
    let name = squash(phase);
    let cause = ["waitingfor", "waitingon", "waitfor"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let cause = cause.or(["wait", "waiting", "backoff"].iter().find_map(|suffix| name.strip_suffix(suffix)));
    let is_limit =
        |text: &str| matches!(text, "ratelimit" | "ratelimited" | "usagelimit" | "throttled" | "429");
    name == "backoff"
        || is_limit(&name)
        || cause.is_some_and(|cause| is_limit(cause) || matches!(cause, "provider" | "quota"))
}

/// Reads one line into `buffer`, refusing an endless one before it fills memory. Returns false at the end.
fn read_line(input: &mut impl BufRead, buffer: &mut Vec<u8>, line: u64) -> Result<bool, InputError> {
    let length = input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', buffer)?;
    if length > MAX_LINE_BYTES && !buffer.ends_with(b"\n") {
        return Err(InputError::Event { line, cause: EventError::LineTooLong });
    }
    Ok(length > 0)
}

/// Reads all of `input`: JSON Lines, indented objects or arrays of events. One bad event refuses it all.
pub fn read_input(input: impl Read + Send, now: Time) -> Result<Lines, InputError> {
    read_in_parts(input, now, usize::MAX)
}

/// Does the same, but keeps a long input in a temporary file. Only the IDs stay in memory.
pub fn spool_input(input: impl Read + Send, now: Time) -> Result<Lines, InputError> {
    read_in_parts(input, now, PART_BYTES)
}

fn read_in_parts(input: impl Read + Send, now: Time, part_bytes: usize) -> Result<Lines, InputError> {
    let mut pieces = Pieces::new(BufReader::new(DecodeReaderBytes::new(input)));
    let mut all = Lines::default();
    in_order(
        || pieces.next(),
        |Piece { first_line, bytes }| read_piece(&bytes, first_line, now),
        |lines| {
            let lines = std::mem::replace(lines, Ok(Lines::default()))?;
            if all.bytes.len() >= part_bytes {
                all.move_to_spool().map_err(|error| {
                    io::Error::new(error.kind(), format!("cannot keep it in the temporary folder: {error}"))
                })?;
            }
            all.has_chosen_ids |= lines.has_chosen_ids;
            all.bytes.extend(lines.bytes);
            all.ids.extend(lines.ids);
            Ok::<(), InputError>(())
        },
    )?;
    Ok(all)
}

/// Yields the number and the events of each line as it arrives. A bad line is an error, and reading can go on.
pub fn follow_input(input: impl Read) -> impl Iterator<Item = Result<(u64, Lines), InputError>> {
    let mut input = BufReader::new(DecodeReaderBytes::new(input));
    let mut line = 0;
    std::iter::from_fn(move || {
        loop {
            let mut text = Vec::new();
            line += 1;
            match read_line(&mut input, &mut text, line) {
                Ok(false) => return None,
                Ok(true) if text.trim_ascii().is_empty() => {}
                Ok(true) => return Some(read_piece(&text, line, Time::now()).map(|it| (line, it))),
                Err(error) => {
                    return Some(Err(input.skip_until(b'\n').map_or_else(InputError::Io, |_| error)));
                }
            }
        }
    })
}

/// Reads the JSON values in `piece`, which starts at `first_line` of the input.
fn read_piece(piece: &[u8], first_line: u64, now: Time) -> Result<Lines, InputError> {
    let refuse_at = |offset: usize, cause: EventError| InputError::Event {
        line: first_line + lines_in(&piece[..offset]),
        cause,
    };
    let text = str::from_utf8(piece).map_err(|error| refuse_at(error.valid_up_to(), EventError::NotText))?;
    let mut lines = Lines::default();
    let (mut rest, mut line_end) = (text, 0);
    loop {
        // Files that were joined together have a BOM at each seam.
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}']);
        if rest.is_empty() {
            return Ok(lines);
        }
        let offset_of = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
        if offset_of(rest) >= line_end {
            let line = rest.lines().next().unwrap_or(rest);
            line_end = offset_of(rest) + line.len();
            if let Ok(event) = Event::parse(line, Some(now)) {
                lines.push(event, now).map_err(|cause| refuse_at(offset_of(line), cause))?;
                rest = &text[line_end..];
                continue;
            }
        }
        // The value is spread over lines, shares its line, or is bad.
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        let value =
            values.next().expect("text that is not blank holds a value or an error").map_err(|error| {
                // A line that is whole but for its end fails on the next one; the mistake is where it began.
                let line_start: usize =
                    rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                let is_cut = error.is_eof() || rest[line_start..].starts_with('{') && rest.starts_with('{');
                let (offset, place) = if is_cut {
                    (0, String::new())
                } else {
                    (line_start, format!(" at column {}", error.column()))
                };
                refuse_at(offset_of(rest) + offset, EventError::Json((cause_of(&error) + &place).into()))
            })?;
        for item in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
            let event = Event::parse(item.get(), Some(now));
            event
                .and_then(|event| lines.push(event, now))
                .map_err(|cause| refuse_at(offset_of(item.get()), cause))?;
        }
        rest = &rest[values.byte_offset()..];
    }
}
