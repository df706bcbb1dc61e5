//! How a candidate finds the batches that lie in it.
//!
//! A batch with attempts is filed under just one of its records. It can only lie in a candidate that holds
//! that record, so looking under each of the candidate's records finds it once. Where many batches share a
//! record they form a tree, in which each branch stands for one more record that its batches hold. A
//! candidate follows only the branches of its own records.

use std::mem;

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};
use unstall_events::Time;

use crate::set::{RecordSet, SetId};
use crate::table::{Id, List, id};
use crate::{Projection, RecordId, Stale};

const BATCHES_PER_NODE: usize = 32;

id! {
    pub(crate) NodeId, 32
}

pub(crate) type Nodes = List<NodeId, Node>;

/// The batches that are filed under one record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Filed {
    pub count: u32,
    /// Most records never have a second.
    first: Option<SetId>,
    others: Option<NodeId>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    /// Each with its [`signature`].
    batches: Vec<(u64, SetId)>,
    /// Sorted.
    branches: Vec<(RecordId, NodeId)>,
    /// At a root, how many batches the last sweep kept.
    kept: u32,
}

/// A set lies in another only if its signature has no bit that the other's lacks.
fn signature(members: &[RecordId]) -> u64 {
    members.iter().fold(0, |bits, id| bits | bit(*id))
}

fn bit(id: RecordId) -> u64 {
    1 << (id.index() % 64)
}

impl Projection {
    /// Files a batch under `record`, unless it is filed already.
    pub(crate) fn file(&mut self, batch: SetId, record: RecordId) -> Result<(), Stale> {
        let set = self.sets.get_mut(batch)?;
        if mem::replace(&mut set.is_filed, true) {
            return Ok(());
        }
        let filed = &mut self.records.get_mut(record)?.filed;
        filed.count += 1;
        let mut at = match (filed.first, filed.others) {
            (None, _) => {
                filed.first = Some(batch);
                return Ok(());
            }
            (_, Some(root)) => root,
            (_, None) => *filed.others.insert(self.nodes.push(Node::default())?),
        };
        for member in set.members.iter().filter(|member| **member != record) {
            let node = self.nodes.get(at)?;
            at = match node.branches.binary_search_by_key(member, |branch| branch.0) {
                _ if node.batches.len() < BATCHES_PER_NODE => break,
                Ok(place) => node.branches[place].1,
                Err(place) => {
                    let branch = self.nodes.push(Node::default())?;
                    self.nodes.get_mut(at)?.branches.insert(place, (*member, branch));
                    branch
                }
            };
        }
        self.nodes.get_mut(at)?.batches.push((signature(&set.members), batch));
        Ok(())
    }

    /// Gives `visit` each batch that lies in the sorted `members`, which have `under` filed under them.
    pub(crate) fn visit_filed<'a>(
        &'a self,
        members: &[RecordId],
        under: &[Filed],
        mut visit: impl FnMut(&'a RecordSet) -> Result<(), Stale>,
    ) -> Result<(), Stale> {
        let is_member = |id: &RecordId| members.binary_search(id).is_ok();
        let mut offer = |batch, is_known_to_lie_within: bool| {
            let set = self.sets.get(batch)?;
            let lies_within = is_known_to_lie_within
                || set.members.len() <= members.len()
                    && (set.members[..] == *members || set.members.iter().all(is_member));
            if lies_within { visit(set) } else { Ok(()) }
        };
        under.iter().filter_map(|filed| filed.first).try_for_each(|batch| offer(batch, false))?;

        let mut nodes: Vec<NodeId> = under.iter().filter_map(|filed| filed.others).collect();
        let outside = if nodes.is_empty() { 0 } else { !signature(members) };
        let bits_are_unique = self.record_count() <= 64;
        while let Some(node) = nodes.pop() {
            let Node { batches, branches, .. } = self.nodes.get(node)?;
            for (bits, batch) in batches {
                if bits & outside == 0 {
                    offer(*batch, bits_are_unique)?;
                }
            }
            // Walking the smaller side keeps a huge candidate or node from slowing the other.
            if branches.len() <= 64 * members.len() {
                for (id, branch) in branches {
                    if bit(*id) & outside == 0 && (bits_are_unique || is_member(id)) {
                        nodes.push(*branch);
                    }
                }
            } else {
                let places =
                    members.iter().flat_map(|id| branches.binary_search_by_key(id, |branch| branch.0));
                nodes.extend(places.map(|place| branches[place].1));
            }
        }
        Ok(())
    }

    /// Drops the attempts under `record` that its reset at `reset` puts beyond any candidate's reach.
    ///
    /// That only saves room and time. So it is put off while most batches are those that it kept last time.
    pub(crate) fn sweep(&mut self, record: RecordId, reset: Time) -> Result<(), Stale> {
        let Filed { count, first, others } = self.records.get(record)?.filed;
        if count == 0 || others.map_or(Ok(0), |root| self.nodes.get(root).map(|root| root.kept))? > count / 2
        {
            return Ok(());
        }
        self.records.get_mut(record)?.filed = Filed::default();
        let mut batches: SmallVec<[SetId; 16]> = first.into_iter().collect();
        let mut nodes: SmallVec<[NodeId; 16]> = others.map_or(smallvec![], |root| smallvec![root]);
        while let Some(node) = nodes.pop() {
            let node = mem::take(self.nodes.get_mut(node)?);
            batches.extend(node.batches.iter().map(|(_, batch)| *batch));
            nodes.extend(node.branches.iter().map(|(_, branch)| *branch));
        }
        for batch in batches {
            let set = self.sets.get_mut(batch)?;
            set.is_filed = false;
            set.ended.drop_until(reset, &mut self.chunks)?;
            if !set.ended.is_empty() || !set.open.is_empty() {
                self.file(batch, record)?;
            }
        }
        if let Filed { count, others: Some(root), .. } = self.records.get(record)?.filed {
            self.nodes.get_mut(root)?.kept = count;
        }
        Ok(())
    }
}
