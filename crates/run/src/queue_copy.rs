//! Brings what a worker has written into its worktree's copy of the queue to the user's file.

use unstall_events::Record;
use unstall_queue::{Queue, QueueError};

use crate::context::Context;
use crate::error::Result;
use crate::site::Site;

/// Merges all that the worker did to its `copy` but ticking, which only a landing does.
pub fn carry_over(
    context: &Context<'_>,
    site: &Site,
    before: &Queue,
    mut copy: Queue,
    mut ticks: Vec<(Record, bool)>,
) -> Result<()> {
    let pending = before.entries().iter().filter(|entry| !entry.ticked);
    let claimed = pending.filter(|entry| copy.get(&entry.id).is_some_and(|it| it.entry.ticked));
    ticks.extend(claimed.map(|entry| (entry.id.clone(), false)));
    let (mut backlog, leaves_out_more) = (context.backlog(), copy.left_out().len() > before.left_out().len());
    copy.set_ticks(&ticks).map_err(|cause| backlog.error(cause))?;
    let mut entries = copy.entries().iter();
    if !leaves_out_more
        && entries.all(|entry| before.get(&entry.id).is_some_and(|it| it.entry.digest == entry.digest))
    {
        return if copy.bytes() == before.bytes() { Ok(()) } else { site.keep_queue(copy.bytes()) };
    }
    backlog.reread(&context.shell, context.observer);
    let base = align_ticks(&backlog.queue, before, &mut copy).map_err(|cause| backlog.error(cause))?;
    let merged = site.repo.union(base.bytes(), backlog.queue.bytes(), copy.bytes())?;
    if backlog.trouble.is_none()
        && backlog.queue.carry_over(&base, &copy, &merged).map_err(|cause| backlog.error(cause))?
    {
        return Ok(());
    }
    site.keep_queue(copy.bytes())?;
    context.note_once(
        "some of a worker's edits to the queue do not fit in, and are under refs/unstall/queues/".into(),
    );
    let added = copy.entries().iter().filter(|it| before.get(&it.id).is_none());
    for added in added.filter_map(|it| copy.get(&it.id)) {
        // Two jobs may each give a new task the next free ID.
        if backlog.queue.get(&added.entry.id).is_none_or(|it| it.title != added.title) {
            backlog.vanished.push(Record::new(added.title).unwrap_or_else(|_| added.entry.id.clone()));
        }
    }
    Ok(())
}

/// Gives `copy` the ticks that have landed in the `users` queue, and returns `before` with them.
///
/// Each would conflict with a new line beside it.
fn align_ticks(users: &Queue, before: &Queue, copy: &mut Queue) -> Result<Queue, QueueError> {
    let landed =
        Vec::from_iter(users.entries().iter().filter(|it| it.ticked).map(|it| (it.id.clone(), true)));
    copy.set_ticks(&landed)?;
    before.with_ticks(landed)
}
