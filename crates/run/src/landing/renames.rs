//! Tells a rename whose callers are later tasks' to update from a change that is wrong.

use std::collections::HashSet;
use std::path::Path;

use unstall_resizer::QueueEntry;

use super::sorting::Landing;
use crate::error::Result;
use crate::failure::is_among;
use crate::search::Trials;
use crate::site::change;

/// A change waits only for a task among so many of the next.
const MOST_AWAITED: usize = 24;

impl Landing<'_, '_> {
    /// Says whether `pieces` fail for a name that they take out, in a file that they leave to one of the next tasks.
    pub(super) fn is_half_a_rename(&mut self, pieces: &[usize]) -> Result<bool> {
        let (repo, made) = (&self.site().repo, change(&self.base(), &self.stacked(pieces)?));
        let Some(fault) = self.fault(&made.after, pieces, false)? else { return Ok(false) };
        let Some(file) = fault.file().filter(|file| self.is_for_later_task(file)) else { return Ok(false) };
        let patch = repo.patch(&made)?;
        let patch = String::from_utf8_lossy(&patch);
        let [removed, added] = [["-", "rename from "], ["+", "rename to "]].map(|marks| {
            let lines =
                patch.lines().filter_map(|line| marks.iter().find_map(|mark| line.strip_prefix(mark)));
            HashSet::<_>::from_iter(lines.flat_map(names))
        });
        let lacks_name = names(fault.error()).any(|name| removed.contains(name) && !added.contains(name));
        Ok(lacks_name && !is_among(&file, &repo.files(&made)?))
    }

    fn is_for_later_task(&self, file: &Path) -> bool {
        let backlog = self.trial.context.backlog();
        let is_handed = |entry: &QueueEntry| {
            let mut all = self.submissions.iter().map(|it| &it.known);
            all.any(|known| known.batch.contains(&entry.id) || known.tries.contains_key(&entry.id))
        };
        let later = backlog.queue.entries().rsplit(is_handed).next().unwrap_or_default();
        let next = later.iter().filter(|entry| !entry.ticked).take(MOST_AWAITED);
        let texts = next.filter_map(|entry| backlog.queue.get(&entry.id)).flat_map(|it| [it.title, it.text]);
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)));
        let mut paths =
            words.map(|word| Path::new(word.trim_end_matches('.'))).filter(|it| it.file_name().is_some());
        paths.any(|path| is_among(file, &[path.into()]))
    }
}

/// Returns the words of `text` that could be names in code.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.len() > 2 && !word.starts_with(char::is_numeric))
}
