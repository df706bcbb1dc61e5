//! Keeps the user's uncommitted edits to the queue, which is in no snapshot, from a worker's `git reset --hard`.

use std::path::Path;

use unstall_events::Record;
use unstall_queue::Queue;
use unstall_tree::Mark;

use crate::error::Result;
use crate::site::Site;
use crate::sites::write_file;

/// Gives the queue the text that it had `before`, with the ticks that it has `now`, if a worker has taken it back to
/// the one that was committed at `mark`. Whenever more than ticks have changed, the earlier text goes under a ref.
pub fn put_back(site: &Site, mark: &Mark, before: &Queue, now: &Queue, scratch: &Path) -> Result<()> {
    let (old, new) = (before.bytes(), now.bytes());
    let is_tick = |(old, new): (&u8, &u8)| old == new || matches!((old, new), (b' ', b'x' | b'X'));
    let Some(file) = now.path().filter(|_| old.len() != new.len() || !old.iter().zip(new).all(is_tick))
    else {
        return Ok(());
    };
    let scratch = scratch.join(file.file_name().unwrap_or_default());
    write_file(&scratch, b"")?;
    let text = |queue: &Queue| with_ticks(queue, &scratch, |_| true);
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
    write_file(&scratch, &committed)?;
    let tag = now.tag().map(|tag| format!("#{tag}")).unwrap_or_default();
    let committed = Queue::read(format!("{}{tag}", scratch.display()).as_ref());
    if new_text.is_none() || committed.ok().and_then(|queue| text(&queue)) != new_text {
        return Ok(());
    }
    let is_ticked = |id: &str| now.get(id).or(before.get(id)).is_some_and(|item| item.entry.ticked);
    with_ticks(before, &scratch, is_ticked).map_or(Ok(()), |restored| write_file(file, &restored))
}

/// Returns a copy of `queue` in the folder `scratch` with no tick on `records`, if there are any.
pub fn unticked(queue: &Queue, records: &[Record], scratch: &Path) -> Option<Queue> {
    let file = scratch.join(queue.path().filter(|_| !records.is_empty())?.file_name()?);
    write_file(&file, b"").ok()?;
    copy_with(queue, &file, records.iter().map(|record| (record.clone(), false)))
}

/// Returns the bytes that `queue` has with just these ticks, by way of the file `scratch`.
fn with_ticks(queue: &Queue, scratch: &Path, is_ticked: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
    let ticks = queue.entries().iter().map(|entry| (entry.id.clone(), is_ticked(&entry.id)));
    Some(copy_with(queue, scratch, ticks)?.bytes().into())
}

fn copy_with(queue: &Queue, file: &Path, ticks: impl Iterator<Item = (Record, bool)>) -> Option<Queue> {
    let mut copy = queue.copy_to(file).ok()?;
    copy.set_ticks(&Vec::from_iter(ticks)).ok()?;
    Some(copy)
}
