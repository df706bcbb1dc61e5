//! The lines that could be the error, each with its fitness.

use foldhash::{HashMap, HashSet};

use super::clues::{self, Clues, Whole, is_before_verdict};
use super::location;
use super::setting::{Setting, gives_reason, settings};
use super::wording::{Wording, is_limit};
use crate::line::{Line, Role};
use crate::stream::{Position, Stream, failed_lines};
use crate::text::outline;

/// How many of a stream's best lines are looked at closely, and how many of its last ones.
const MOST_CANDIDATES: usize = 32;
const LAST_LINES: usize = 3;
/// A line this much less fit than a wrapper has nothing to do with it.
const CAUSE_MARGIN: f32 = 6.0;
/// How far apart two lines of one error may stand, and how much less fit the second may be.
const REPORT_REACH: usize = 12;
const REPORT_MARGIN: f32 = 4.0;

/// How much a line says about a failure.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Tells {
    That,
    What,
    Why,
}

pub struct Candidate {
    pub position: Position,
    pub clues: Clues,
    pub fitness: f32,
    pub tells: Tells,
    /// It sounds like trouble.
    pub is_alarming: bool,
    wording: Wording,
}

impl Candidate {
    pub fn may_have_caused(&self, wrapper: &Self) -> bool {
        self.tells > wrapper.tells && self.fitness > wrapper.fitness - CAUSE_MARGIN
    }

    /// Tells whether this line is part of the same report as `error`, whose stream has `lines`.
    pub fn may_add_to(&self, error: &Self, lines: &[Line]) -> bool {
        let [first, last] = [self.position.min(error.position), self.position.max(error.position)];
        if first.0 != last.0 || !(1..=REPORT_REACH).contains(&(last.1 - first.1)) {
            return false;
        }
        let [own, other] = [self, error].map(|candidate| &lines[candidate.position.1]);
        let parts = |line: &Line| line.role().closes_failure() || line.role() == Role::FailedTest;
        // Each of a compiler's or linter's findings has a place of its own.
        let are_apart = || location(lines, first.1).zip(location(lines, last.1)).is_some_and(|(a, b)| a != b);
        let is_another = own.meaning.place.is_some() && other.meaning.place.is_some()
            || own.role() == other.role() && (outline(&own.text) == outline(&other.text) || are_apart());
        self.tells == Tells::Why
            && self.is_alarming
            && (own.role() != Role::Warning || other.text.contains("warning"))
            && !error.wording.is_specific()
            && (self.wording.is_specific() || !self.wording.is_terse)
            && !self.wording.is_advice
            && !self.wording.is_overcome
            && !self.wording.is_code
            && !own.text.trim_start().starts_with('|')
            && self.fitness > error.fitness - REPORT_MARGIN
            && !is_another
            && !lines[first.1 + 1..=last.1].iter().any(parts)
    }
}

/// Returns the lines that could be the error, in their order.
pub fn candidates(streams: &[Stream], failure_ids: &[String], weights: &Clues) -> Vec<Candidate> {
    let lines = || failed_lines(streams);
    let settings: Vec<_> = streams.iter().map(|stream| settings(stream, failure_ids)).collect();
    let mut placed =
        streams.iter().zip(&settings).flat_map(|(stream, settings)| stream.lines.iter().zip(settings));
    let whole = Whole {
        has_explained_test: placed.any(|(line, setting)| {
            setting.is_first_reason && line.role() != Role::Complaint && gives_reason(line)
        }),
        is_stated: lines().any(|line| line.role().states_failure()),
        has_failed_tests: lines().any(|line| line.role() == Role::FailedTest),
        has_odd_line: lines().any(|line| line.breaks_routine),
        failure_ids,
    };
    let mut candidates = Vec::new();
    for (number, stream) in streams.iter().enumerate() {
        let settings = &settings[number];
        // Without a word of failure, only the last words on stderr may say why a program gave up.
        for index in best_lines(stream, settings, whole.is_stated || number == 1) {
            let mut wording = Wording::of(&stream.lines, index);
            wording.is_overcome |= settings[index].is_outlived;
            let clues = clues::of(stream, index, &wording, settings[index], whole);
            candidates.push(Candidate {
                position: (number, index),
                clues,
                fitness: clues.iter().zip(weights).map(|((_, value), (_, weight))| value * weight).sum(),
                tells: tells(&stream.lines, index, &wording),
                is_alarming: stream.lines[index].role().strength() > 0.0,
                wording,
            });
        }
    }
    candidates
}

fn tells(lines: &[Line], index: usize, wording: &Wording) -> Tells {
    let text = lines[index].text.trim();
    match lines[index].role() {
        Role::Verdict => Tells::That,
        Role::Warning if lines[index].names_library() => Tells::That,
        Role::FailedTest if !wording.is_comparison => Tells::What,
        // Source that is quoted to mark a place says nothing of its own.
        Role::Detail if text.starts_with('>') => Tells::That,
        // Of lines that do not sound like trouble, only the last words can be its reason.
        Role::Plain
            if !is_before_verdict(lines, index)
                || !text.contains([' ', '.'])
                || text.starts_with('{') && lines[index].meaning.message.is_none() =>
        {
            Tells::That
        }
        _ if wording.is_count && !wording.is_comparison => Tells::That,
        _ if wording.is_passed_on => Tells::What,
        _ => Tells::Why,
    }
}

/// Returns the chance of each candidate to be the error.
pub fn likelihoods(candidates: &[Candidate]) -> Vec<(Position, f32)> {
    let total: f32 = candidates.iter().map(|candidate| candidate.fitness.exp()).sum();
    candidates.iter().map(|candidate| (candidate.position, candidate.fitness.exp() / total)).collect()
}

fn best_lines(Stream { lines, scores, .. }: &Stream, settings: &[Setting], with_last: bool) -> Vec<usize> {
    // Of several details in a row, the first speaks for all.
    let goes_on = |index: usize| {
        index > 0
            && lines[index - 1..=index].iter().all(|line| {
                line.role() == Role::Detail && !line.text.starts_with(['E', '>']) && !line.follows_blank
            })
    };
    let mut best: Vec<usize> = (0..lines.len())
        .filter(|&index| scores[index].in_failed_step && scores[index].own > 0.0 && !goes_on(index))
        .collect();
    if best.len() > MOST_CANDIDATES {
        // A flood of one role must leave room for the others.
        // So must the tests that passed, for those that failed.
        let rank = |index: usize| scores[index].own * if settings[index].is_survived { 0.1 } else { 1.0 };
        best.sort_by(|&a, &b| rank(b).total_cmp(&rank(a)));
        let (mut counts, mut texts) = (HashMap::<Role, usize>::default(), HashSet::default());
        let mut has_room = |line: &Line| {
            let count = counts.entry(line.role()).or_default();
            *count += 1;
            *count <= MOST_CANDIDATES / 2
        };
        let is_wanted = |&index: &usize| texts.insert(&lines[index].text) && has_room(&lines[index]);
        best = best.into_iter().filter(is_wanted).take(MOST_CANDIDATES).collect();
    }
    let is_last = |&index: &usize| scores[index].step_weight == 1.0 && lines[index].role().is_free_text();
    let last = (0..lines.len()).rev().filter(is_last).take(if with_last { LAST_LINES } else { 0 });
    // The end of a run of like lines is only where the work ended.
    best.extend(last.filter(|&index| index == 0 || lines[index - 1].shape != lines[index].shape));
    best.extend((0..lines.len()).find(|&index| is_limit(&lines[index])));
    best.sort_unstable();
    best.dedup();
    best
}
