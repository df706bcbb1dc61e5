//! Tells a new event's ID from one that may be in a log already, which only a read of that log can clear.

use std::cell::RefCell;

use uuid::Uuid;

/// Looking up the IDs of more events than this costs little beside appending them.
const KEPT: usize = 16;

thread_local! {
    /// The latest IDs that this thread has made, and not sent yet.
    static UNSENT: RefCell<Vec<Uuid>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn new_id() -> Uuid {
    let id = Uuid::new_v4();
    let _ = UNSENT.try_with(|unsent| {
        let mut unsent = unsent.borrow_mut();
        if unsent.len() == KEPT {
            unsent.remove(0);
        }
        unsent.push(id);
    });
    id
}

/// Notes that `id` is being sent, and says whether that is known to be the first time.
pub(crate) fn is_first_use(id: Uuid) -> bool {
    let taken = UNSENT.try_with(|unsent| unsent.borrow_mut().extract_if(.., |made| *made == id).count());
    taken.is_ok_and(|count| count > 0)
}
