//! Finds work that a worker wholly undid, and merges it back.
//!
//! Work is seen as layers, each of which one git command can take away: the uncommitted edits, the
//! untracked files, each file that the user had edited or made, each landed change, and the commits of the
//! marked branch. A layer is undone when all of it is gone. Anything less is the worker's own editing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::slice;

use crate::change::{Change, Delta, Snapshot, Version};
use crate::error::Result;
use crate::fate::{Edits, Fate, is_placeholder};
use crate::files;
use crate::git::Git;
use crate::mark::Mark;
use crate::refs::LANDED;
use crate::stale::BUILD_FOLDERS;
use crate::tree::Tree;

/// Two files that are smaller than this may well be alike by chance.
const TELLING_BYTES: u64 = 64;
/// The files of so many layers are read with one git, and are in memory together.
const LAYERS_AT_ONCE: usize = 16;

/// Whether a worker undid earlier work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PutBack {
    /// It did not.
    Intact,
    /// It did. This is the tree with that work back, and the worker's too.
    Mended(Snapshot),
    /// It did, and its own edits to these paths conflict with that work.
    Tangled(Vec<PathBuf>),
}

/// What the worker did since the attempt began.
struct Work {
    edits: Edits,
    renamed: HashSet<PathBuf>,
}

/// The tree as it is being mended.
struct Mending<'a> {
    mark: &'a Mark,
    start: &'a Snapshot,
    tree: Snapshot,
    work: Work,
    missing: &'a [PathBuf],
    tangled: Vec<PathBuf>,
}

impl Tree {
    /// Returns `now` with the work back that was wholly undone since `start`.
    ///
    /// `mark` and `start` are from the beginning of the attempt, `found` is `start` with the parked change that the
    /// worker was given back, and `users` is what was uncommitted when the run began. It touches no file.
    ///
    /// The worker has written on without the `missing` files, which an earlier snapshot of the attempt lacked.
    pub fn put_back(
        &self,
        mark: &Mark,
        [start, found]: [&Snapshot; 2],
        users: &Change,
        landed: &[Change],
        now: &Snapshot,
        missing: &[PathBuf],
    ) -> Result<PutBack> {
        if start == now {
            return Ok(PutBack::Intact);
        }
        let head = self.place.tree_of(mark.head.commit.as_ref());
        let work = self.work(mark, start, now)?;
        let mut mending = Mending { mark, start, tree: now.clone(), work, missing, tangled: Vec::new() };
        self.mend_commits(&mut mending)?;
        self.mend_uncommitted(&mut mending, &head, found, users)?;
        self.mend_submodules(&mut mending, &head, &users.after)?;
        let uncommitted: HashSet<_> = self.layer(&head, start)?.into_iter().map(|delta| delta.path).collect();
        for changes in landed.chunks(LAYERS_AT_ONCE) {
            let layers = changes.iter().map(|change| self.layer(&change.before, &change.after));
            let mut layers = layers.collect::<Result<Vec<_>>>()?;
            // Git cannot bring back a file that it never had, so the worker has written it again on purpose.
            layers.retain(|layer| layer.iter().any(|it| it.new.is_some() || uncommitted.contains(&it.path)));
            while let Some(place) = self.first_undone(&layers, &mending)? {
                if !self.is_rewritten(&layers[place], &mending)? {
                    self.mend(&mut mending, &layers[place])?;
                }
                layers.drain(..=place);
            }
        }
        mending.tangled.sort();
        mending.tangled.dedup();
        Ok(match mending {
            Mending { tangled, .. } if !tangled.is_empty() => PutBack::Tangled(tangled),
            Mending { tree, .. } if tree != *now => PutBack::Mended(tree),
            _ => PutBack::Intact,
        })
    }

    /// Mends a reset to an older commit, or a switch to another branch.
    fn mend_commits(&self, mending: &mut Mending) -> Result<()> {
        let (Some(marked), Some(head)) = (&mending.mark.head.commit, self.place.head()?.commit) else {
            return Ok(());
        };
        if *marked == head {
            return Ok(());
        }
        let fork = self.place.git().words("merge-base").args([marked, &head]).answer()?;
        let marked = self.place.tree_of(Some(marked));
        let layer = self.layer(&self.place.tree_of(fork.as_ref()), &marked)?;
        if self.first_undone(&[layer], mending)?.is_some() {
            // What the other branch already had is no more the worker's than what it lacked.
            let mut jumps = self.place.jumps(mending.mark.reflog_bytes).into_iter();
            let arrival = jumps.find(|to| !self.place.descends(to, Some(&marked.0)).unwrap_or(true)).or(fork);
            let layer = self.layer(&self.place.tree_of(arrival.as_ref()), &marked)?;
            self.mend(mending, &layer)?;
        }
        Ok(())
    }

    /// Mends a reset, a stash, a clean, or the checkout of a file.
    fn mend_uncommitted(
        &self,
        mending: &mut Mending,
        head: &Snapshot,
        found: &Snapshot,
        users: &Change,
    ) -> Result<()> {
        let mut all = self.layer(head, mending.start)?;
        if !all.iter().any(|delta| mending.work.edits.by_path.contains_key(&delta.path)) {
            return Ok(());
        }
        // Parking a change whose commit had to stay leaves its reverse uncommitted, which is nobody's work.
        let still: HashSet<_> = self.layer(head, found)?.into_iter().map(|delta| delta.path).collect();
        all.retain(|delta| self.nested_root(&delta.path).is_none() && still.contains(&delta.path));
        let staged = self.staged(mending.mark, head)?;
        let edited_since = |tree| -> Result<HashSet<_>> {
            Ok(self.layer(tree, &users.after)?.into_iter().map(|delta| delta.path).collect())
        };
        // Tonight's commits may have taken in an edit of the user's, and differ from that tree in other files too.
        let by_user = &edited_since(&users.before)? & &edited_since(head)?;
        let (tracked, untracked): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|delta| delta.old.is_some() || staged.contains_key(&delta.path));
        // `git checkout FILE` goes back only as far as the index.
        let unstaged = staged.values().filter_map(|staged| {
            let start = &mending.work.edits.by_path.get(&staged.path)?.old;
            (*start != staged.new).then(|| Delta {
                old: staged.new.clone(),
                new: start.clone(),
                ..staged.clone()
            })
        });
        let edited = tracked
            .iter()
            .filter(|delta| delta.old.is_some() && mending.work.edits.by_path.contains_key(&delta.path));
        let is_deleted =
            |it: &&Delta| mending.work.edits.by_path.get(&it.path).is_some_and(|done| done.new.is_none());
        let made =
            tracked.iter().chain(&untracked).filter(|it| it.old.is_none() && by_user.contains(&it.path));
        let single: Vec<_> = edited
            .chain(self.by_person(made.filter(is_deleted).collect())?)
            .cloned()
            .chain(unstaged)
            .collect();
        // `git clean` takes only what is under the folder that it runs in.
        let here =
            untracked.iter().filter(|delta| delta.path.starts_with(&self.repo.prefix)).cloned().collect();

        let mut undone = BTreeMap::new();
        for (layer, is_tracked) in [(tracked, true), (untracked, false), (here, false)] {
            // Landed lines that are taken out by hand count as undone only with all of their change.
            let is_editing = || -> Result<bool> {
                let is_landed = |it: &Delta| it.old.is_some() && !by_user.contains(&it.path);
                Ok(is_tracked
                    && layer.iter().all(is_landed)
                    && !self.git_wrote(mending.mark, &layer[0].path)?)
            };
            if self.first_undone(slice::from_ref(&layer), mending)?.is_some() && !is_editing()? {
                undone.extend(layer.into_iter().map(|delta| (delta.path.clone(), delta)));
            }
        }
        let fates = self.fates(&single, mending)?;
        // `git add` leaves no trace of a checkout before it, and a worker may write a file from memory.
        let users = single.iter().filter(|it| by_user.contains(&it.path));
        let pairs = Vec::from_iter(users.map(|it| [it, &mending.work.edits.by_path[&it.path]]));
        let wiped = self.repo.wiped(&pairs, &mending.work.edits)?;
        for (delta, fate) in single.into_iter().zip(fates) {
            let is_undone = match fate {
                _ if wiped.contains(&delta.path) => true,
                Fate::Present => false,
                // New work may share lines with the old by chance. What was staged is safe from a checkout.
                Fate::Thinned => {
                    staged.get(&delta.path).is_none_or(|it| it.new == delta.old)
                        && self.has_checked_out(mending.mark, &delta.path)?
                }
                Fate::Gone if by_user.contains(&delta.path) => true,
                _ => self.git_wrote(mending.mark, &delta.path)?,
            };
            if is_undone {
                undone.entry(delta.path.clone()).or_insert(delta);
            }
        }
        self.mend(mending, &Vec::from_iter(undone.into_values()))
    }

    /// Returns the new `files` but for what a build or an earlier run's workers wrote.
    fn by_person<'a>(&self, mut files: Vec<&'a Delta>) -> Result<Vec<&'a Delta>> {
        let is_built = |path: &Path| path.iter().any(|part| BUILD_FOLDERS.iter().any(|it| part == *it));
        files.retain(|it| !is_built(&it.path) && !is_placeholder(&it.path));
        let landed = if files.is_empty() { Vec::new() } else { self.repo.kept_deltas(LANDED)? };
        let made = HashSet::<_>::from_iter(landed.iter().filter(|it| it.old.is_none()).map(|it| &it.path));
        let written = HashSet::<_>::from_iter(landed.iter().filter_map(|it| Some(&it.new.as_ref()?.id)));
        files.retain(|it| {
            !made.contains(&it.path) || it.new.as_ref().is_none_or(|new| !written.contains(&new.id))
        });
        Ok(files)
    }

    /// Mends the user's files that are back to exactly what a submodule's recorded commit has.
    fn mend_submodules(&self, mending: &mut Mending, head: &Snapshot, users: &Snapshot) -> Result<()> {
        let roots: HashSet<_> = mending
            .work
            .edits
            .by_path
            .keys()
            .filter_map(|path| self.nested_root(path))
            .map(Path::to_owned)
            .collect();
        if roots.is_empty() {
            return Ok(());
        }
        let by_user: HashMap<_, _> =
            self.repo.diff(head, users)?.into_iter().map(|it| (it.path.clone(), it)).collect();
        let mut undone = Vec::new();
        for root in roots {
            let link = by_user.get(&root).and_then(|delta| delta.old.as_ref());
            let Some(link) = link.filter(|link| link.is_submodule()) else { continue };
            let list =
                Git::new(&self.root().join(&root)).words("diff-tree -r -z --raw").arg(&self.place.empty);
            // The submodule may lack the commit.
            for file in Delta::parse(&list.arg(&link.id).accepting(|_| true)?.stdout)? {
                let path = root.join(file.path);
                let was_edited = by_user.get(&path).is_none_or(|delta| delta.new != file.new);
                let done =
                    mending.work.edits.by_path.get(&path).filter(|done| was_edited && done.new == file.new);
                undone.extend(done.map(Delta::reversed));
            }
        }
        self.mend(mending, &undone)
    }

    pub(crate) fn staged(&self, mark: &Mark, head: &Snapshot) -> Result<HashMap<PathBuf, Delta>> {
        let Some(index) = self.marked_index(mark) else { return Ok(HashMap::new()) };
        let diff = self.place.git().index(&index).words("diff-index --cached --raw -z --no-renames");
        let deltas = Delta::parse(&diff.arg(head).arg("--").bytes()?)?;
        Ok(deltas.into_iter().map(|delta| (delta.path.clone(), delta)).collect())
    }

    fn work(&self, mark: &Mark, start: &Snapshot, now: &Snapshot) -> Result<Work> {
        let mut work = Work { edits: Edits::default(), renamed: HashSet::new() };
        for mut delta in self.repo.diff_with_renames(start, now)? {
            if let Some(from) = delta.from.take() {
                let file = self.root().join(&delta.path);
                let is_telling = file.metadata().is_ok_and(|file| file.len() >= TELLING_BYTES);
                if is_telling || files::born_by(&file, mark.taken_at) {
                    work.renamed.insert(from.clone());
                }
                work.edits
                    .by_path
                    .insert(from.clone(), Delta { path: from, old: delta.old.take(), new: None, from: None });
            }
            work.edits.by_path.insert(delta.path.clone(), delta);
        }
        Ok(work)
    }

    /// Compares two trees, without what snapshots lack or hold in another form than commits do.
    pub(crate) fn layer(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Delta>> {
        let deltas = self.repo.diff(before, after)?;
        let is_link = |delta: &&Delta| delta.old.iter().chain(&delta.new).any(Version::is_submodule);
        let links: Vec<_> = deltas.iter().filter(is_link).map(|delta| &delta.path).collect();
        let counts =
            |path: &Path| !self.left_out.has(path) && !links.iter().any(|link| path.starts_with(link));
        Ok(deltas.iter().filter(|delta| counts(&delta.path)).cloned().collect())
    }

    /// Returns the place of the first of `layers` that is undone.
    fn first_undone(&self, layers: &[Vec<Delta>], mending: &Mending) -> Result<Option<usize>> {
        let is_touched = |delta: &Delta| mending.work.edits.by_path.contains_key(&delta.path);
        let touched = layers.iter().enumerate().filter(|(_, it)| !it.is_empty() && it.iter().all(is_touched));
        let deltas: Vec<_> = touched.clone().flat_map(|(_, layer)| layer).cloned().collect();
        let mut all = self.fates(&deltas, mending)?.into_iter();
        for (place, layer) in touched {
            let fates: Vec<_> = all.by_ref().take(layer.len()).collect();
            if fates.iter().all(|fate| *fate > Fate::Thinned)
                && (fates.contains(&Fate::Gone)
                    || mending.missing.contains(&layer[0].path)
                    || self.is_stashed(mending.mark, &layer[0].path)?
                    || self.git_wrote(mending.mark, &layer[0].path)?)
            {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// Says whether the worker has by hand put other lines in the place of `layer`, and deleted at most its new files.
    fn is_rewritten(&self, layer: &[Delta], mending: &Mending) -> Result<bool> {
        let (mark, fates) = (mending.mark, self.fates(layer, mending)?);
        for (delta, fate) in layer.iter().zip(&fates) {
            let is_taken_back = match fate {
                Fate::Gone => delta.old.is_some(),
                _ => mending.missing.contains(&delta.path) || self.git_wrote(mark, &delta.path)?,
            };
            if is_taken_back {
                return Ok(false);
            }
        }
        Ok(fates.iter().any(|fate| *fate != Fate::Gone) && !self.has_jumped(mark))
    }

    fn fates(&self, layer: &[Delta], Mending { mark, work, .. }: &Mending) -> Result<Vec<Fate>> {
        let pairs = Vec::from_iter(layer.iter().map(|delta| [delta, &work.edits.by_path[&delta.path]]));
        let mut fates = self.repo.fates(&pairs)?;
        for (&[delta, done], fate) in pairs.iter().zip(&mut fates) {
            let has_moved = || -> Result<bool> {
                Ok(done.new.is_some()
                    && self.repo.has_moved([delta, done], &work.edits)?
                    && !self.git_wrote(mark, &delta.path)?)
            };
            if work.renamed.contains(&delta.path) || *fate > Fate::Thinned && has_moved()? {
                *fate = Fate::Present;
            }
        }
        Ok(fates)
    }

    /// Merges a layer into the tree.
    fn mend(&self, mending: &mut Mending, layer: &[Delta]) -> Result<()> {
        if layer.is_empty() {
            return Ok(());
        }
        // Only the layer's paths differ among the three trees, so no new file is taken for a rename.
        let before = self.repo.edit(&mending.tree, &layer.iter().map(Delta::reversed).collect::<Vec<_>>())?;
        let change = Change { before, after: self.repo.edit(&mending.tree, layer)? };
        match self.repo.merge(&change, &mending.tree)? {
            Ok(tree) => {
                mending.work = self.work(mending.mark, mending.start, &tree)?;
                mending.tree = tree;
            }
            Err(paths) => mending.tangled.extend(paths),
        }
        Ok(())
    }
}
