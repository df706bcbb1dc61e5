//! Follows the ignored files and folders that a worker moves along with others, so that a switch moves them too.
//!
//! No snapshot has them, so they are known by their inodes. All of this lasts for one run.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::change::Delta;
use crate::error::{At, Result};
use crate::files;

/// An inode is used again once its file is gone, but not with the same time of birth.
type Identity = (u64, Option<SystemTime>);

#[derive(PartialEq)]
struct Move {
    from: PathBuf,
    to: PathBuf,
    /// A file that was deleted in the same change. A tree that has it is from before the move.
    witness: PathBuf,
}

pub(crate) struct Moves {
    root: PathBuf,
    /// Where each ignored file or folder was last seen.
    places: HashMap<Identity, PathBuf>,
    made: Vec<Move>,
}

impl Moves {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), places: HashMap::new(), made: Vec::new() }
    }

    /// Takes what a snapshot has found. Returns the `new` files that were ignored until they were moved.
    pub fn notice(&mut self, ignored: &[PathBuf], new: &[PathBuf], deleted: &[PathBuf]) -> Vec<PathBuf> {
        let in_view = new.iter().flat_map(|path| path.ancestors());
        let places = ignored.iter().map(PathBuf::as_path).chain(in_view);
        let mut arrived = BTreeSet::new();
        for to in BTreeSet::from_iter(places) {
            let Some(identity @ (_, birth)) = self.identity(to) else { continue };
            let from = self.places.get(&identity);
            let is_left = |from: &&PathBuf| {
                (birth.is_some() || from.file_name() == to.file_name()) && self.identity(from).is_none()
            };
            let Some(from) = from.filter(is_left) else { continue };
            let nearness =
                |path: &&PathBuf| path.iter().zip(from).take_while(|(one, other)| one == other).count();
            arrived.insert(to);
            let Some(witness) = deleted.iter().max_by_key(nearness).cloned() else { continue };
            let made = Move { from: from.clone(), to: to.to_owned(), witness };
            self.made.retain(|earlier| *earlier != made);
            self.made.push(made);
        }
        self.places = ignored.iter().filter_map(|path| Some((self.identity(path)?, path.clone()))).collect();
        new.iter().filter(|path| path.ancestors().any(|it| arrived.contains(it))).cloned().collect()
    }

    /// Lists the moves that go with `deltas`, each as an old path and a new one.
    pub fn due(&self, deltas: &[Delta]) -> Vec<[PathBuf; 2]> {
        let of_witness = |it: &Move| deltas.iter().find(|delta| delta.path == it.witness);
        let back =
            self.made.iter().rev().filter(|it| of_witness(it).is_some_and(|delta| delta.old.is_none()));
        let forth = self.made.iter().filter(|it| of_witness(it).is_some_and(|delta| delta.new.is_none()));
        let moves = back.map(|it| [&it.to, &it.from]).chain(forth.map(|it| [&it.from, &it.to]));
        moves.map(|paths| paths.map(PathBuf::clone)).collect()
    }

    /// Makes a move, unless it would overwrite something.
    pub fn make(&mut self, [old, new]: &[PathBuf; 2]) -> Result<()> {
        let (Some(identity), None) = (self.identity(old), self.identity(new)) else { return Ok(()) };
        if fs::create_dir_all(self.root.join(new).with_file_name("")).is_err() {
            // A file stands where its folder would.
            return Ok(());
        }
        fs::rename(self.root.join(old), self.root.join(new)).at(old)?;
        self.places.insert(identity, new.clone());
        // A folder stays if anything is left in it.
        let _ = files::parents(old).try_for_each(|folder| fs::remove_dir(self.root.join(folder)));
        Ok(())
    }

    fn identity(&self, path: &Path) -> Option<Identity> {
        self.root.join(path).symlink_metadata().ok().map(|it| (it.ino(), it.created().ok()))
    }
}
