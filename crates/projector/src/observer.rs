//! Lets other code follow the fold without restating its rules.

use unstall_events::Event;

use crate::{Attempt, RecordId, WorkerId};

/// Hears what each event does. A skipped duplicate is not heard at all.
///
/// For one event the order is `event`, then `attempt_ended`, then the others.
pub trait Observer {
    /// `event` is about to take effect.
    fn event(&mut self, _worker: WorkerId, _event: &Event) {}

    /// `handoff` began an attempt on `records`, which are sorted and distinct.
    fn attempt_began(&mut self, _attempt: &Attempt, _records: &[RecordId], _handoff: &Event) {}

    /// `by` ended an attempt. It is a `stop`, a `handoff` or a `replan`.
    fn attempt_ended(&mut self, _attempt: &Attempt, _by: &Event) {}

    /// A late `providerWait` changed the waits of an attempt that had ended.
    fn attempt_amended(&mut self, _attempt: &Attempt) {}

    /// `by` reset a record. `finished` says that it is finished now and was not before.
    fn reset(&mut self, _worker: WorkerId, _record: RecordId, _finished: bool, _by: &Event) {}

    /// `event` says something of an attempt, but its worker has none that it could apply to.
    fn stray(&mut self, _event: &Event) {}
}

impl Observer for () {}
