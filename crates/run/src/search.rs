//! Finds the changes that make a tree fail its checks, in few runs of those.
//!
//! One bad change among n takes a run on them all, a bisection, a run on the others, and its second chance.

use crate::error::Result;

/// A change that fails alone is tried with so many others, one of which may mend it.
const MOST_PARTNERS: usize = 4;

/// Trees, the changes that are known by their places, and the checks.
pub trait Trials {
    type Tree: Clone;
    type Fault: Clone;

    /// Returns `onto` with a change, unless that does not apply.
    fn apply(&mut self, change: usize, onto: &Self::Tree) -> Result<Option<Self::Tree>>;

    /// Returns how `tree` fails, which holds `changes`. An earlier verdict stands unless `again` is set.
    fn fault(&mut self, tree: &Self::Tree, changes: &[usize], again: bool) -> Result<Option<Self::Fault>>;

    /// Says whether two faults show that nothing between them touched the failure.
    fn is_same(&self, first: &Self::Fault, second: &Self::Fault) -> bool;
}

/// What a search found.
pub enum Found<T, F> {
    /// The base fails too, so nothing can be told. With all the changes, it fails in this way.
    Red(F),
    Sorted {
        /// The changes that pass together.
        kept: Stack<T>,
        /// The others, each with its fault. One that does not apply has none.
        out: Vec<(usize, Option<F>)>,
    },
}

struct Search<'a, C: Trials> {
    trials: &'a mut C,
    base: C::Tree,
    kept: Stack<C::Tree>,
    out: Vec<(usize, Option<C::Fault>)>,
    /// Some tree has passed since the search began, so the failures are not the environment's.
    has_passed: bool,
}

/// Sorts `changes`, which are to go onto `base` in order. If the base `was_red`, it is looked at first.
pub fn search<C: Trials>(
    trials: &mut C,
    base: C::Tree,
    changes: &[usize],
    was_red: bool,
) -> Result<Found<C::Tree, C::Fault>> {
    let mut search = Search { trials, base, kept: Vec::new(), out: Vec::new(), has_passed: false };
    let (mut rest, mut whole) = (changes.to_vec(), None);
    while !rest.is_empty() {
        let (stack, inapplicable) = search.stack(&rest)?;
        search.out.extend(inapplicable.into_iter().map(|change| (change, None)));
        let Some(mut fault) = search.fault(&stack, false)? else {
            search.kept.extend(stack);
            break;
        };
        let whole = whole.get_or_insert_with(|| fault.clone());
        if was_red && search.is_base_red()? {
            return Ok(Found::Red(whole.clone()));
        }
        let (mut passes, mut fails) = (0, stack.len());
        while fails - passes > 1 {
            let middle = passes.midpoint(fails);
            match search.fault(&stack[..middle], false)? {
                Some(found) => (fails, fault) = (middle, found),
                None => passes = middle,
            }
        }
        if search.is_base_red()? {
            return Ok(Found::Red(whole.clone()));
        }
        search.out.push((stack[passes].0, Some(fault)));
        rest = stack[fails..].iter().map(|(change, _)| *change).collect();
        search.kept.extend(stack.into_iter().take(passes));
    }
    search.out.sort_by_key(|(change, _)| *change);
    if let Some(whole) = whole {
        search.give_second_chances(&whole)?;
    }
    Ok(Found::Sorted { kept: search.kept, out: search.out })
}

/// Changes in order, each with the tree that has it and those before it.
type Stack<T> = Vec<(usize, T)>;

/// Puts `changes` onto `base`. Also returns those that do not apply.
pub fn stack<C: Trials>(
    trials: &mut C,
    base: &C::Tree,
    changes: &[usize],
) -> Result<(Stack<C::Tree>, Vec<usize>)> {
    let (mut stack, mut inapplicable) = (Stack::new(), Vec::new());
    for change in changes {
        match trials.apply(*change, stack.last().map_or(base, |(_, tree)| tree))? {
            Some(tree) => stack.push((*change, tree)),
            None => inapplicable.push(*change),
        }
    }
    Ok((stack, inapplicable))
}

impl<C: Trials> Search<'_, C> {
    /// Puts `changes` onto those that are kept.
    fn stack(&mut self, changes: &[usize]) -> Result<(Stack<C::Tree>, Vec<usize>)> {
        stack(self.trials, self.kept.last().map_or(&self.base, |(_, tree)| tree), changes)
    }

    fn fault(&mut self, stack: &[(usize, C::Tree)], again: bool) -> Result<Option<C::Fault>> {
        let Some((_, tree)) = stack.last() else { return Ok(None) };
        let changes: Vec<_> = self.kept.iter().chain(stack).map(|(change, _)| *change).collect();
        let fault = self.trials.fault(tree, &changes, again)?;
        self.has_passed |= fault.is_none();
        Ok(fault)
    }

    fn is_base_red(&mut self) -> Result<bool> {
        self.has_passed = self.has_passed || self.trials.fault(&self.base, &[], true)?.is_none();
        Ok(!self.has_passed)
    }

    /// Keeps `changes` if they all apply and pass. Returns their fault if they fail.
    fn try_to_keep(&mut self, changes: &[usize], again: bool) -> Result<Result<(), Option<C::Fault>>> {
        let (stack, inapplicable) = self.stack(changes)?;
        if !inapplicable.is_empty() {
            return Ok(Err(None));
        }
        if let Some(fault) = self.fault(&stack, again)? {
            return Ok(Err(Some(fault)));
        }
        self.kept.extend(stack);
        self.out.retain(|(change, _)| !changes.contains(change));
        Ok(Ok(()))
    }

    /// Tries each change that is out once more on all that is kept: the check may be flaky, or a later change
    /// may have mended it. If the failure of the `whole` was another than its own, one that is out too may.
    fn give_second_chances(&mut self, whole: &C::Fault) -> Result<()> {
        let mut place = 0;
        while let Some((change, earlier)) = self.out.get(place).cloned() {
            let fault = match self.try_to_keep(&[change], earlier.is_some())? {
                Ok(()) => continue,
                Err(fault) => fault.or(earlier),
            };
            let later: Vec<_> =
                self.out[place + 1..].iter().take(MOST_PARTNERS).map(|(later, _)| *later).collect();
            let mut groups = Vec::new();
            if fault.as_ref().is_some_and(|fault| !self.trials.is_same(fault, whole)) {
                groups.extend(later.iter().map(|partner| vec![change, *partner]));
                groups.extend((2..=later.len()).map(|count| [&[change], &later[..count]].concat()));
            }
            self.out[place].1 = fault;
            place += 1;
            for group in groups {
                if self.try_to_keep(&group, false)?.is_ok() {
                    place -= 1;
                    break;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    type Tree = BTreeSet<usize>;

    struct Model<F> {
        fault: F,
        /// Each change with one that it does not apply without.
        needs: Vec<(usize, usize)>,
        runs: usize,
    }

    impl<F: FnMut(&Tree) -> Option<usize>> Trials for Model<F> {
        type Tree = Tree;
        type Fault = usize;

        fn apply(&mut self, change: usize, onto: &Tree) -> Result<Option<Tree>> {
            let applies = self.needs.iter().all(|(later, needed)| *later != change || onto.contains(needed));
            Ok(applies.then(|| onto | &[change].into()))
        }

        fn fault(&mut self, tree: &Tree, _: &[usize], _: bool) -> Result<Option<usize>> {
            self.runs += 1;
            Ok((self.fault)(tree))
        }

        fn is_same(&self, first: &usize, second: &usize) -> bool {
            first == second
        }
    }

    /// Returns the changes that are out, unless the base is red, and the runs that it took.
    fn out(
        size: usize,
        needs: &[(usize, usize)],
        fault: impl FnMut(&Tree) -> Option<usize>,
    ) -> (Option<Vec<usize>>, usize) {
        let mut model = Model { fault, needs: needs.into(), runs: 0 };
        let out = match search(&mut model, Tree::new(), &Vec::from_iter(0..size), false).unwrap() {
            Found::Red(_) => None,
            Found::Sorted { out, .. } => Some(out.into_iter().map(|(change, _)| change).collect()),
        };
        (out, model.runs)
    }

    #[test]
    fn a_clean_batch_takes_one_run() {
        assert_eq!(out(12, &[], |_| None), (Some(vec![]), 1));
    }

    #[test]
    fn one_bad_change_takes_at_most_the_logarithm_and_four() {
        for size in 1..=70 {
            for bad in 0..size {
                let (out, runs) = out(size, &[], |tree| tree.get(&bad).copied());
                assert_eq!(out, Some(vec![bad]));
                assert!(runs as f64 <= (size as f64).log2() + 4.0, "{runs} runs for {bad} of {size}");
            }
        }
    }

    #[test]
    fn a_test_written_first_lands_with_what_mends_it_wherever_a_third_is_bad() {
        for (test, code, bad) in [(0, 1, 2), (0, 2, 1), (1, 2, 0)] {
            let fault = |tree: &Tree| {
                let faults = usize::from(tree.contains(&test) && !tree.contains(&code))
                    + 2 * usize::from(tree.contains(&bad));
                (faults > 0).then_some(faults)
            };
            assert_eq!(out(3, &[], fault).0, Some(vec![bad]));
            assert_eq!(out(3, &[(code, test)], fault).0, Some(vec![bad]));
        }
    }

    #[test]
    fn a_change_that_needs_a_bad_one_is_out_with_it() {
        assert_eq!(out(4, &[(2, 1)], |tree| tree.get(&1).copied()).0, Some(vec![1, 2]));
    }

    #[test]
    fn one_failure_that_does_not_come_again_parks_nothing() {
        let mut faults = [0].into_iter();
        assert_eq!(out(5, &[], |_| faults.next()).0, Some(vec![]));
    }

    #[test]
    fn a_base_that_fails_blames_no_change() {
        assert_eq!(out(5, &[], |_| Some(0)).0, None);
    }
}
