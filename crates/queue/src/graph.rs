//! Parents and dependencies, and what they make of each task: pending, finished or left out.

use crate::error::{Fault, MAX_DEPTH, QueueError};
use crate::listing::{Listing, Outlook, Place, ROOT, Role};
use crate::lists::Lists;

/// A dependency on a parent is one on each of its records, for each record that carries it.
const MAX_IMPLIED_DEPENDENCIES: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Pending,
    Finished,
    LeftOut(Cause, Outlook),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The excuse of this node: the task itself, or one above it.
    Excuse(u32),
    TickedParent(u32),
    Dependency(u32),
    Children,
}

/// A node starts after its parent has started and its dependencies have ended. It ends after its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Start(u32),
    End(u32),
}

/// The relations of a listing's nodes. They hold no cycle, and a tick does not change them.
#[derive(Clone, Debug)]
pub struct Graph {
    children: Lists,
    needs: Lists,
    /// Each step comes after all that it waits for.
    order: Vec<Step>,
}

impl Graph {
    pub fn new(text: &str, listing: &Listing) -> Result<Self, QueueError> {
        let nodes = &listing.nodes;
        let fault_at = |place: Place, fault: Fault| fault.at(text, nodes[place].block.start());
        if let Some(place) = (0..nodes.len()).find(|&place| listing.lineage(place).nth(MAX_DEPTH).is_some()) {
            return Err(fault_at(place, Fault::TooDeep));
        }
        let children = (1..nodes.len()).filter(|&place| nodes[place].role != Role::Part);
        let children = children.map(|place| (nodes[place].parent as Place, place));
        // An epic that is "blocked" by its own tasks, or the reverse, says nothing that nesting does not.
        let is_below = |low, high| listing.lineage(low).skip(1).any(|place| place == high);
        let needs = listing.needs.iter().copied().filter(|&(a, b)| !is_below(a, b) && !is_below(b, a));
        let mut graph = Self {
            children: Lists::new(nodes.len(), children),
            needs: Lists::new(nodes.len(), needs.clone()),
            order: Vec::new(),
        };
        let order = graph.sort(listing).or_else(|_| {
            // Old files hold cycles that nobody noticed. What is ticked waits for nothing, so they do no harm.
            let ticks = listing.ticks();
            let open = needs.filter(|&(from, _)| !listing.lineage(from).any(|place| ticks[place]));
            graph.needs = Lists::new(nodes.len(), open);
            graph.sort(listing)
        });
        graph.order = order.map_err(|cycle| {
            let names = cycle.iter().map(|&place| nodes[place].name(text).into()).collect();
            fault_at(cycle[0], Fault::Cycle(names))
        })?;
        match graph.first_past_limit(listing) {
            Some(place) => Err(fault_at(place, Fault::Expands("dependencies between parents"))),
            None => Ok(graph),
        }
    }

    /// Returns the steps in order, or a cycle.
    fn sort(&self, listing: &Listing) -> Result<Vec<Step>, Vec<Place>> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            OnPath,
            Done,
        }
        let slot = |step| match step {
            Step::Start(place) => 2 * place as usize,
            Step::End(place) => 2 * place as usize + 1,
        };
        let awaited = |step, nth: usize| match (step, nth.checked_sub(1)) {
            (Step::Start(0), _) => None,
            (Step::Start(place), None) => Some(Step::Start(listing.nodes[place as Place].parent)),
            (Step::Start(place), Some(nth)) => self.needs.of(place as Place).get(nth).copied().map(Step::End),
            (Step::End(place), None) => Some(Step::Start(place)),
            (Step::End(place), Some(nth)) => {
                self.children.of(place as Place).get(nth).copied().map(Step::End)
            }
        };
        let mut visits = vec![Visit::New; 2 * listing.nodes.len()];
        let mut order = Vec::with_capacity(visits.len());
        // The search keeps its own stack, as a chain may be a million records long.
        let mut path = vec![(Step::End(ROOT as u32), 0)];
        while let Some((step, nth)) = path.pop() {
            visits[slot(step)] = Visit::OnPath;
            let Some(next) = awaited(step, nth) else {
                visits[slot(step)] = Visit::Done;
                order.push(step);
                continue;
            };
            path.push((step, nth + 1));
            match visits[slot(next)] {
                Visit::Done => {}
                Visit::New => path.push((next, 0)),
                Visit::OnPath => {
                    let cycle = path.iter().skip_while(|(step, _)| *step != next);
                    let mut cycle: Vec<_> = cycle.map(|(step, _)| slot(*step) / 2).collect();
                    cycle.dedup();
                    return Err(cycle);
                }
            }
        }
        Ok(order)
    }

    fn first_past_limit(&self, listing: &Listing) -> Option<Place> {
        if self.needs.total() == 0 {
            return None;
        }
        let mut below = vec![0_usize; listing.nodes.len()];
        let mut carried = below.clone();
        let mut room = MAX_IMPLIED_DEPENDENCIES + self.needs.total();
        let sum =
            |counts: &[usize], places: &[u32]| places.iter().map(|&at| counts[at as Place]).sum::<usize>();
        for &step in &self.order {
            match step {
                Step::Start(place) => {
                    let place = place as Place;
                    carried[place] =
                        carried[listing.nodes[place].parent as Place] + sum(&below, self.needs.of(place));
                    let Some(left) = room.checked_sub(carried[place]) else { return Some(place) };
                    room = left;
                }
                Step::End(place) => below[place as Place] = 1 + sum(&below, self.children.of(place as Place)),
            }
        }
        None
    }

    pub fn is_parent(&self, place: Place) -> bool {
        !self.children.of(place).is_empty()
    }

    /// Returns the nodes without children that `place` waits for, by its own dependencies or its parents'.
    pub fn awaited(&self, listing: &Listing, place: Place) -> Vec<Place> {
        if self.needs.total() == 0 {
            return Vec::new();
        }
        let mut unvisited: Vec<_> = listing.lineage(place).flat_map(|at| self.needs.of(at)).collect();
        let mut leaves = Vec::new();
        while let Some(&next) = unvisited.pop() {
            match self.children.of(next as Place) {
                [] => leaves.push(next as Place),
                children => unvisited.extend(children),
            }
        }
        leaves.sort_unstable();
        leaves.dedup();
        leaves
    }

    /// Returns each node's fate, given whether its own marks tick it.
    pub fn fates(&self, listing: &Listing, ticks: &[bool]) -> Vec<Fate> {
        let mut fates = vec![Fate::Pending; ticks.len()];
        self.order.iter().for_each(|&step| self.take_step(listing, ticks, &mut fates, step));
        fates
    }

    /// Does the same as `fates`, given what they were before the ticks of the `changed` nodes changed.
    pub fn fates_after(
        &self,
        listing: &Listing,
        ticks: &[bool],
        old: &[Fate],
        changed: &[Place],
    ) -> Vec<Fate> {
        // Each one may cost a look at all its siblings.
        const FEW: usize = 32;
        let mut fates = old.to_vec();
        // A record's tick reaches only those above it, unless one of them is or was left out.
        let stays_in_lineage = |&place: &Place| {
            let lineage: Vec<_> = listing.lineage(place).map(|at| at as u32).collect();
            // The start of a node is worked out afresh, and that of the root reads its own fate.
            fates[ROOT] = Fate::Pending;
            let steps = lineage
                .iter()
                .rev()
                .map(|&at| Step::Start(at))
                .chain(lineage.iter().map(|&at| Step::End(at)));
            steps.for_each(|step| self.take_step(listing, ticks, &mut fates, step));
            let mut both = lineage.iter().flat_map(|&at| [old[at as Place], fates[at as Place]]);
            !self.is_parent(place) && !both.any(|fate| matches!(fate, Fate::LeftOut(..)))
        };
        if changed.len() <= FEW && changed.iter().all(stays_in_lineage) {
            fates
        } else {
            self.fates(listing, ticks)
        }
    }

    /// Between a node's start and its end, `fates` holds the fate of whatever is open in it.
    fn take_step(&self, listing: &Listing, ticks: &[bool], fates: &mut [Fate], step: Step) {
        match step {
            Step::Start(place) => fates[place as Place] = self.if_open(listing, ticks, fates, place),
            Step::End(place) if ticks[place as Place] => fates[place as Place] = Fate::Finished,
            Step::End(place) if self.is_parent(place as Place) => {
                fates[place as Place] = self.by_children(fates, place as Place);
            }
            Step::End(_) => {}
        }
    }

    fn if_open(&self, listing: &Listing, ticks: &[bool], fates: &[Fate], place: u32) -> Fate {
        let node = &listing.nodes[place as Place];
        if let Some(excuse) = &node.excuse {
            return Fate::LeftOut(Cause::Excuse(place), excuse.outlook);
        }
        if ticks[node.parent as Place] {
            return Fate::LeftOut(Cause::TickedParent(node.parent), Outlook::SetAside);
        }
        let is_unmet = |need: &&u32| matches!(fates[**need as Place], Fate::LeftOut(_, outlook) if outlook != Outlook::Dropped);
        match (fates[node.parent as Place], self.needs.of(place as Place).iter().find(is_unmet)) {
            (Fate::Pending, Some(&need)) => Fate::LeftOut(Cause::Dependency(need), Outlook::Waiting),
            (inherited, _) => inherited,
        }
    }

    fn by_children(&self, fates: &[Fate], place: Place) -> Fate {
        let children = || self.children.of(place).iter().map(|&child| fates[child as Place]);
        let has =
            |wanted| children().any(|fate| matches!(fate, Fate::LeftOut(_, outlook) if outlook == wanted));
        if children().all(|fate| fate == Fate::Finished) {
            Fate::Finished
        } else if fates[place] != Fate::Pending || children().any(|fate| fate == Fate::Pending) {
            fates[place]
        } else if has(Outlook::Waiting) {
            Fate::LeftOut(Cause::Children, Outlook::Waiting)
        } else if children().any(|fate| fate == Fate::Finished) {
            Fate::Finished
        } else {
            Fate::LeftOut(
                Cause::Children,
                if has(Outlook::SetAside) || has(Outlook::Optional) {
                    Outlook::SetAside
                } else {
                    Outlook::Dropped
                },
            )
        }
    }
}
