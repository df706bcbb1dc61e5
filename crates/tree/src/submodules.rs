//! Keeps a submodule's HEAD in step with its files, which are all that a snapshot has of it.

use std::collections::BTreeSet;

use crate::change::{Delta, Snapshot};
use crate::error::Result;
use crate::git::{Git, object};
use crate::tree::Tree;

impl Tree {
    /// Takes each submodule that `deltas` touch to a recent commit of its own that has just its files in `tree`.
    ///
    /// No branch moves, so every commit stays.
    pub(crate) fn align_submodules(&self, tree: &Snapshot, deltas: &[Delta]) -> Result<()> {
        for root in BTreeSet::from_iter(deltas.iter().filter_map(|delta| self.nested_root(&delta.path))) {
            let git = || Git::new(&self.root().join(root));
            let visited = git().words("log --walk-reflogs -n 100 --format=%T:%H HEAD --").text();
            let (Some(wanted), Ok(visited)) = (self.place.resolve(object(tree, root))?, visited) else {
                continue;
            };
            let mut visits = visited.lines().filter_map(|line| line.split_once(':')).enumerate();
            if let Some((1.., (_, commit))) = visits.find(|(_, (files, _))| *files == wanted) {
                let branch = git().words("for-each-ref --count=1 --format=%(refname) refs/heads --points-at");
                match branch.arg(commit).text()?.as_str() {
                    "" => git().words("update-ref --no-deref HEAD").arg(commit).run()?,
                    branch => git().words("symbolic-ref -m unstall HEAD").arg(branch).run()?,
                }
                git().words("reset -q").run()?;
            }
        }
        Ok(())
    }
}
