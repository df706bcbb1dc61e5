//! Keeps the user's uncommitted edits to the queue, which is in no snapshot, from a worker's `git reset --hard`.

use unstall_queue::Queue;
use unstall_tree::Mark;

use crate::error::Result;
use crate::site::Site;
use crate::sites::write_file;

/// Gives the queue the text that it had `before`, with the ticks that it has `now`, if a worker has taken it back to
/// the one that was committed at `mark`. Whenever more than ticks have changed, the earlier text goes under a ref.
pub fn put_back(site: &Site, mark: &Mark, before: &Queue, now: &Queue) -> Result<()> {
    let (old, new) = (before.bytes(), now.bytes());
    let is_tick = |(old, new): (&u8, &u8)| old == new || matches!((old, new), (b' ', b'x' | b'X'));
    let Some(file) = now.path().filter(|_| old.len() != new.len() || !old.iter().zip(new).all(is_tick))
    else {
        return Ok(());
    };
    let text = |queue: &Queue| with_ticks(queue, |_| true);
    let (old_text, new_text) = (text(before), text(now));
    if old_text.is_some() && old_text == new_text {
        return Ok(());
    }
    site.repo.keep_bytes("queues", old, "A queue before a worker edited it")?;

    let path = file.canonicalize().ok();
    let Some(committed) =
        path.as_ref().and_then(|path| site.repo.committed(mark, path.strip_prefix(&site.root).ok()?))
    else {
        return Ok(());
    };
    if new_text.is_none() || now.with_bytes(&committed).ok().and_then(|queue| text(&queue)) != new_text {
        return Ok(());
    }
    let is_ticked = |id: &str| now.get(id).or(before.get(id)).is_some_and(|item| item.entry.ticked);
    with_ticks(before, is_ticked).map_or(Ok(()), |restored| write_file(file, &restored))
}

/// Returns the bytes that `queue` has with just these ticks.
fn with_ticks(queue: &Queue, is_ticked: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
    let ticks = queue.entries().iter().map(|entry| (entry.id.clone(), is_ticked(&entry.id)));
    Some(queue.with_ticks(ticks).ok()?.bytes().into())
}
