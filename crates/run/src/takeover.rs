//! Takes out of a landing what a person has made theirs since it was written, as after an interruption.

use unstall_events::Switch;

use crate::error::Result;
use crate::pieces::{Piece, Submission};
use crate::recover::refuse_uncommitted_among;
use crate::trial::{Trees, Trial, no_task};

/// Makes `pieces` agree with what a person has done. Work that is left with no task stays if the checks pass with it.
pub fn give_way(trial: &mut Trial<'_>, submissions: &[Submission], pieces: &mut [Piece]) -> Result<()> {
    let first = &submissions[0];
    let is_in_checkout = trial.trees.as_ref().is_some_and(|trees| trees.site.is_checkout);
    let logged = first.known.open.checkout.as_ref().filter(|_| is_in_checkout && first.attempt.is_none());
    logged.map_or(Ok(()), |logged| leave_out_edited_files(trial, logged, pieces))?;
    for piece in pieces.iter_mut().filter(|piece| !piece.records.is_empty()) {
        let Submission { known, attempt, .. } = &submissions[piece.owner];
        if piece.records.iter().all(|record| known.accepted.contains(record)) {
            // It needs no review or confirmation. If it is parked all the same, its task is open again.
            piece.is_claimed = false;
        } else if attempt.is_none() && !piece.is_claimed && is_taken_over(trial, logged, piece)? {
            piece.records.clear();
        }
    }
    Ok(())
}

/// Takes from `pieces` the files in which a person has written over them, or taken them back.
fn leave_out_edited_files(trial: &Trial<'_>, logged: &Switch, pieces: &mut [Piece]) -> Result<()> {
    let (context, Trees { site, shown, .. }) =
        (trial.context, trial.trees.as_ref().expect("there is a site"));
    if site.lacks_open_work(logged, shown)? {
        context.note("the work that was still to be checked is gone from the checkout, so it is done again");
        pieces.iter_mut().for_each(|piece| (piece.change, piece.is_claimed) = (None, false));
    }
    let (_, theirs) = site.base(logged, shown)?;
    if theirs.is_empty() {
        return Ok(());
    }
    if context.options.commit {
        // The commit of a claim would lack them.
        refuse_uncommitted_among(site, &theirs)?;
    }
    for made in pieces.iter_mut().filter_map(|piece| piece.change.as_mut()) {
        *made = site.repo.without(made, &theirs)?;
        site.keep("snapshots", made, "A worker's change, without the files that a person has edited")?;
    }
    Ok(())
}

/// Says whether a person has ticked the record of an earlier run's unclaimed work, committed some of it, or built on it.
fn is_taken_over(trial: &mut Trial<'_>, logged: Option<&Switch>, rest: &Piece) -> Result<bool> {
    let is_ticked = |record| trial.context.backlog().queue.get(record).is_some_and(|it| it.entry.ticked);
    if rest.records.iter().map(|it| it.as_str()).any(is_ticked) {
        return Ok(true);
    }
    let (Some(logged), Some(made), Some(Trees { site, shown, .. })) = (logged, rest.edits(), &trial.trees)
    else {
        return Ok(false);
    };
    let (site, whole) = (*site, shown.clone());
    // A run may have been killed just after it took the change out.
    if site.repo.apply(made, &whole)?.is_some_and(|tree| tree != whole) {
        return Ok(false);
    } else if !site.is_uncommitted(made)? {
        return Ok(true);
    }
    let is_edited = logged.from == logged.to && logged.to != whole.to_string();
    let without = is_edited.then(|| site.repo.apply(&made.reversed(), &whole)).transpose()?;
    let Some(without) = without.flatten() else { return Ok(false) };
    let scope = trial.checks.scope;
    if trial.probe(None, &no_task())?.is_some() {
        // The tree has open work in it, so this says nothing of the check.
        trial.checks.scope = scope;
        return Ok(false);
    }
    let is_built_on = trial.probe(Some(&without), &no_task())?.is_some();
    trial.show(&whole).map(|()| is_built_on)
}
