//! How a candidate finds the batches that lie in it.
//!
//! A batch with attempts is filed under just one of its records. It can only lie in a candidate that holds
//! that record, so looking under each of the candidate's records finds it once. Where many batches share a
//! record they form a tree, in which each branch stands for one more record that its batches hold. A
//! candidate follows only the branches of its own records. The tree keeps a summary of each of its batches, so
//! that a candidate can add up hundreds without loading any.

use std::{iter, mem};

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};
use unstall_events::Time;

use crate::set::{SetId, Summary};
use crate::table::{Id, List, id};
use crate::{Projection, RecordId, Stale};

/// With the one batch that has no record left to branch on, they fill what [`passing`] takes.
const BATCHES_PER_NODE: usize = 63;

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
    /// The [`signature`] of each entry. They lie together, since they rule out most entries.
    signatures: Vec<u64>,
    entries: Vec<Entry>,
    /// Sorted by record.
    branches: Vec<Branch>,
    /// At a root, how many batches the last sweep kept.
    kept: u32,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Entry {
    batch: SetId,
    /// Its least and its greatest record.
    ends: [RecordId; 2],
    summary: Summary,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Branch {
    record: RecordId,
    node: NodeId,
    /// The bits that are in the signature of every batch on this branch.
    shared: u64,
}

/// A set lies in another only if its signature has no bit that the other's lacks.
fn signature(members: &[RecordId]) -> u64 {
    members.iter().fold(0, |bits, id| bits | 1 << (id.index() % 64))
}

/// Yields the places of the `items`, at most 64, that pass `test`.
///
/// It tests them without branching, as the processor could not foresee the answers.
#[inline]
fn passing<T>(items: &[T], test: impl Fn(&T) -> bool) -> impl Iterator<Item = usize> {
    let mut places = 0_u64;
    for item in items.iter().rev() {
        places = places << 1 | u64::from(test(item));
    }
    iter::from_fn(move || {
        let place = (places != 0).then_some(places.trailing_zeros() as usize);
        places &= places.wrapping_sub(1);
        place
    })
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
        let bits = signature(&set.members);
        for member in set.members.iter().filter(|member| **member != record) {
            let node = self.nodes.get_mut(at)?;
            at = match node.branches.binary_search_by_key(member, |branch| branch.record) {
                _ if node.entries.len() < BATCHES_PER_NODE => break,
                Ok(place) => {
                    node.branches[place].shared &= bits;
                    node.branches[place].node
                }
                Err(place) => {
                    let node = self.nodes.push(Node::default())?;
                    let branch = Branch { record: *member, node, shared: bits };
                    self.nodes.get_mut(at)?.branches.insert(place, branch);
                    node
                }
            };
        }
        set.node = Some(at);
        let (node, ends) = (self.nodes.get_mut(at)?, [set.members[0], set.members[set.members.len() - 1]]);
        node.signatures.push(bits);
        node.entries.push(Entry { batch, ends, summary: set.summary(&self.chunks)? });
        Ok(())
    }

    /// Brings the tree's summary of a batch up to date. It must follow each change to the batch's attempts.
    pub(crate) fn summarize(&mut self, batch: SetId) -> Result<(), Stale> {
        let set = self.sets.get(batch)?;
        if let Some(node) = set.node {
            let entry = self.nodes.get_mut(node)?.entries.iter_mut().find(|entry| entry.batch == batch);
            entry.expect("a batch is in its node").summary = set.summary(&self.chunks)?;
        }
        Ok(())
    }

    /// Gives `visit` each batch that lies in the sorted `members`, which have `under` filed under them.
    ///
    /// A batch comes with its [`signature`], and with its summary if it is in a tree.
    pub(crate) fn visit_filed<E: From<Stale>>(
        &self,
        members: &[RecordId],
        under: &[Filed],
        mut visit: impl FnMut(SetId, u64, Option<&Summary>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (Some(least), Some(greatest)) = (members.first(), members.last()) else { return Ok(()) };
        let is_member = |id: &RecordId| members.binary_search(id).is_ok();
        let lies_within = |batch| {
            let own = &self.sets.get(batch)?.members[..];
            Ok::<_, Stale>(own.len() <= members.len() && (own == members || own.iter().all(is_member)))
        };
        for batch in under.iter().filter_map(|filed| filed.first) {
            if lies_within(batch)? {
                visit(batch, signature(&self.sets.get(batch)?.members), None)?;
            }
        }

        let mut nodes: SmallVec<[NodeId; 64]> = under.iter().filter_map(|filed| filed.others).collect();
        let outside = if nodes.is_empty() { 0 } else { !signature(members) };
        let bits_are_unique = greatest.index() - least.index() < 64;
        // Going level by level lets the processor fetch many nodes at once.
        let mut next = 0;
        while let Some(node) = nodes.get(next) {
            let Node { signatures, entries, branches, .. } = self.nodes.get(*node)?;
            next += 1;
            for place in passing(signatures, |bits| bits & outside == 0) {
                let Entry { batch, ends, summary } = &entries[place];
                if *least <= ends[0] && ends[1] <= *greatest && (bits_are_unique || lies_within(*batch)?) {
                    visit(*batch, signatures[place], Some(summary))?;
                }
            }
            // Walking the smaller side keeps a huge candidate or node from slowing the other.
            if branches.len() <= 16 * members.len() {
                for some in branches.chunks(64) {
                    let open = passing(some, |branch| branch.shared & outside == 0).map(|at| &some[at]);
                    let own = open.filter(|branch| bits_are_unique || is_member(&branch.record));
                    own.for_each(|branch| nodes.push(branch.node));
                }
            } else {
                let places =
                    members.iter().flat_map(|id| branches.binary_search_by_key(id, |branch| branch.record));
                nodes.extend(places.map(|place| branches[place].node));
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
            batches.extend(node.entries.iter().map(|entry| entry.batch));
            nodes.extend(node.branches.iter().map(|branch| branch.node));
        }
        for batch in batches {
            let set = self.sets.get_mut(batch)?;
            (set.is_filed, set.node) = (false, None);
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
