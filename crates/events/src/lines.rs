//! Turns events into lines that are fit to append.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use uuid::Uuid;

use crate::spelling::squash;
use crate::{Event, EventError, Kind, MAX_LINE_BYTES, Time, distinct, fresh};

/// Clocks differ a little between machines, but an event further ahead would hide later stalls.
const MAX_AHEAD: Duration = Duration::from_hours(1);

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
            && let Cow::Owned(once_each) = distinct(list)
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

    /// Yields all the lines, in parts. Only those of [`spool_input`](crate::spool_input) can have several.
    pub fn parts(&self) -> impl Iterator<Item = io::Result<Cow<'_, [u8]>>> {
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

    /// Adds `later`, which has no spool, after moving what is in memory to the spool if it has `part_bytes`.
    pub(crate) fn extend(&mut self, later: Self, part_bytes: usize) -> io::Result<()> {
        if self.bytes.len() >= part_bytes {
            self.move_to_spool().map_err(|error| {
                io::Error::new(error.kind(), format!("cannot keep it in the temporary folder: {error}"))
            })?;
        }
        self.has_chosen_ids |= later.has_chosen_ids;
        self.bytes.extend(later.bytes);
        self.ids.extend(later.ids);
        Ok(())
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
