//! What changed in a queue between two readings, and who changed it.

use hashbrown::HashSet;
use unstall_events::Record;

/// Who may have written to the file since it was last read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Editor {
    /// A record keeps its ID if its title is only decorated, or if boxes are put below it.
    Worker,
    /// A changed title is a new record.
    Person,
}

/// The records that changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edits {
    /// They were pending, and are ticked.
    pub ticked: Vec<Record>,
    /// They were ticked, and are pending.
    pub unticked: Vec<Record>,
    /// They were pending, and are gone or left out.
    pub removed: Vec<Record>,
    /// They have the same ID and a new digest.
    pub reworded: Vec<Record>,
    /// They are new, or no longer left out. They may be ticked already.
    pub added: Vec<Record>,
}

impl Edits {
    /// Says whether no record changed.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds the edits that came next. One that undoes an earlier one cancels it.
    pub(crate) fn extend(&mut self, mut later: Self) {
        fn cancel(earlier: &mut Vec<Record>, later: &mut Vec<Record>) {
            let undone: HashSet<_> = later.iter().cloned().collect();
            let both: HashSet<_> = earlier.extract_if(.., |id| undone.contains(id)).collect();
            later.retain(|id| !both.contains(id));
        }
        if self.is_empty() {
            *self = later;
            return;
        }
        cancel(&mut self.ticked, &mut later.unticked);
        cancel(&mut self.unticked, &mut later.ticked);
        cancel(&mut self.added, &mut later.removed);
        cancel(&mut self.removed, &mut later.added);
        let reworded: HashSet<_> = self.reworded.iter().cloned().collect();
        later.reworded.retain(|id| !reworded.contains(id));
        self.ticked.extend(later.ticked);
        self.unticked.extend(later.unticked);
        self.removed.extend(later.removed);
        self.reworded.extend(later.reworded);
        self.added.extend(later.added);
    }
}
