//! Runs the slow middle step of a stream on several cores, and keeps the stream's order.

use std::num::NonZero;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

/// The ordered last step is the bottleneck beyond this.
const MAX_THREADS: usize = 4;

/// Whose turn it is at the sink.
struct Turn<Sink, E> {
    /// The number of the next item, or `None` once the stream is given up.
    next: Option<u64>,
    sink: Sink,
    result: Result<(), E>,
}

/// Takes items from `source`, passes them through `transform` in parallel, and gives them to `sink` in order.
///
/// Each thread carries an item through all three steps, so its data stays in that core's cache.
pub fn in_order<Raw: Send, Done, E: Send>(
    mut source: impl FnMut() -> Result<Option<Raw>, E> + Send,
    transform: impl Fn(Raw) -> Done + Sync,
    mut sink: impl FnMut(&mut Done) -> Result<(), E> + Send,
) -> Result<(), E> {
    // Most streams end within two items, and should not pay for threads.
    for _ in 0..2 {
        let Some(raw) = source()? else { return Ok(()) };
        sink(&mut transform(raw))?;
    }
    let taken = Mutex::new(Some((0_u64, source)));
    let turn = Mutex::new(Turn { next: Some(0), sink, result: Ok(()) });
    let turn_changed = Condvar::new();
    let take = || {
        let mut taken = taken.lock().ok()?;
        let (count, source) = taken.as_mut()?;
        let (number, raw) = (*count, source().transpose());
        *count += 1;
        if !matches!(raw, Some(Ok(_))) {
            *taken = None;
        }
        Some((number, raw?))
    };
    let work = || {
        while let Some((number, raw)) = take() {
            let _pass = PassOnPanic(&turn, &turn_changed);
            // Dropped after the turn ends, so that freeing it is parallel too.
            let mut done = None;
            let item = raw.map(|raw| done.insert(transform(raw)));
            let is_early = |turn: &mut Turn<_, E>| turn.next.is_some_and(|next| next != number);
            let waited = turn.lock().and_then(|turn| turn_changed.wait_while(turn, is_early));
            let Some(mut turn) = waited.ok().filter(|turn| turn.next.is_some()) else { return };
            turn.result = item.and_then(&mut turn.sink);
            turn.next = turn.result.is_ok().then_some(number + 1);
            turn_changed.notify_all();
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS) {
            // A thread that cannot start leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    turn.into_inner().unwrap_or_else(PoisonError::into_inner).result
}

/// Wakes the other threads when this one panics, so that they do not wait for its turn for ever.
struct PassOnPanic<'a, Sink, E>(&'a Mutex<Turn<Sink, E>>, &'a Condvar);

impl<Sink, E> Drop for PassOnPanic<'_, Sink, E> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).next = None;
            self.1.notify_all();
        }
    }
}
