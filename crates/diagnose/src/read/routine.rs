//! Tells a long run's routine from the lines that break it.

use foldhash::{HashMap, HashSet};

use crate::formats::phrases::{self, Phrase};
use crate::formats::{self, vocabulary};
use crate::line::{Line, Role};
use crate::text::{is_word_byte, outline, run_length};

/// This many lines with one lay-out are routine.
const LEAST_LINES: usize = 20;
/// One fault has few words, and a list of titles has many.
const LEAST_ALARM_WORDS: usize = 3;
/// More lines than this that break the routine are just other output.
const MOST_ODD_LINES: usize = 12;

#[derive(Default)]
struct Family<'a> {
    calm: usize,
    alarming: usize,
    remarks: usize,
    alarm_words: HashSet<&'a [u8]>,
}

/// Calms the routine lines that only happen to hold words of trouble. If nothing then says what failed, the lines
/// that break the routine are suspect.
pub fn discount(lines: &mut [Line]) {
    let is_weak = |line: &&Line| matches!(line.role(), Role::Complaint | Role::Finding);
    if lines.len() < 2 * LEAST_LINES {
        return;
    }
    if lines.iter().filter(is_weak).count() >= LEAST_LINES {
        calm_routine(lines);
    }
    if !lines.iter().any(gives_reason) {
        suspect_odd_lines(lines);
    }
}

/// A complaint may be a word in a title, or say no more than a verdict.
fn gives_reason(line: &Line) -> bool {
    match line.role() {
        Role::Complaint => phrases::of(&line.text).has(Phrase::Reason),
        role => role.states_failure() && role != Role::Verdict,
    }
}

fn calm_routine(lines: &mut [Line]) {
    let mut families = HashMap::<u64, Family>::default();
    let is_counted = |line: &Line| matches!(line.role(), Role::Plain | Role::Complaint | Role::Finding);
    let keys: Vec<_> = lines.iter().map(|line| is_counted(line).then(|| family(line))).collect();
    for (line, key) in lines.iter().zip(&keys).filter_map(|(line, key)| Some((line, (*key)?))) {
        let family = families.entry(key).or_default();
        match line.role() {
            Role::Plain => family.calm += 1,
            Role::Finding => family.remarks += 1,
            _ => family.alarming += 1,
        }
        if line.role() == Role::Complaint && family.alarm_words.len() < LEAST_ALARM_WORDS {
            let rest = vocabulary::alarm(&line.text).map(|alarm| &line.text.as_bytes()[alarm.at..]);
            family.alarm_words.extend(rest.map(|rest| &rest[..run_length(rest, is_word_byte)]));
        }
    }
    let is_routine = |family: &Family| match family.remarks {
        0 => {
            (LEAST_LINES..=2 * family.calm).contains(&family.alarming)
                && family.alarm_words.len() >= LEAST_ALARM_WORDS
        }
        remarks => remarks >= LEAST_LINES,
    };
    let routine: HashSet<u64> =
        families.iter().filter(|(_, all)| is_routine(all)).map(|(&key, _)| key).collect();
    for (line, key) in lines.iter_mut().zip(keys) {
        if key.is_some_and(|key| routine.contains(&key))
            && (line.role() == Role::Complaint || line.is_remark())
        {
            line.meaning = Role::Plain.into();
        }
    }
}

/// A linter's findings each have a place of their own, and a logger gives the same one again and again.
fn family(line: &Line) -> u64 {
    match line.meaning.place.as_ref().filter(|_| line.role() == Role::Finding) {
        Some(place) => {
            xxhash_rust::xxh3::xxh3_64_with_seed(place.location.file.as_bytes(), place.location.line.into())
        }
        None => outline(formats::body(&line.text)),
    }
}

fn suspect_odd_lines(lines: &mut [Line]) {
    // Where the routine has few wordings, a line with its lay-out may still break it.
    let by_shape = odd_lines(lines.iter().map(|line| line.shape).collect());
    let Some((start, odd)) = by_shape.or_else(|| odd_lines(lines.iter().map(family).collect())) else {
        return;
    };
    let is_sentence = |line: &Line| {
        line.role().is_free_text()
            && !line.text.starts_with(['-', '+'])
            && line.text.split_whitespace().nth(2).is_some()
    };
    let complains = |&at: &usize| lines[at].role() == Role::Complaint && is_sentence(&lines[at]);
    let (telling, usual): (Vec<_>, Vec<_>) = (0..lines.len())
        .filter(complains)
        .partition(|at| *at < start || odd.contains(at) || at + LEAST_LINES > lines.len());
    let has_news = odd.iter().any(|&at| is_sentence(&lines[at]));
    if usual.len() * LEAST_LINES > lines.len() || !has_news {
        return;
    }
    // The run went on after these as it had before.
    usual.into_iter().for_each(|at| lines[at].meaning = Role::Plain.into());
    if !telling.is_empty() {
        return;
    }
    let mut is_first = true;
    for &at in &odd {
        // What follows the first is another's failure only if the routine goes on after it.
        if is_sentence(&lines[at]) && (is_first || at + 1 < lines.len() && !odd.contains(&(at + 1))) {
            lines[at].breaks_routine = std::mem::take(&mut is_first);
            if lines[at].role() == Role::Plain {
                lines[at].meaning.role = Role::Suspect;
            }
        }
    }
}

/// Returns where the routine starts and where the rare ones among `keys` stand, if they are few.
fn odd_lines(keys: Vec<u64>) -> Option<(usize, Vec<usize>)> {
    let mut counts = HashMap::<u64, usize>::default();
    keys.iter().for_each(|&key| *counts.entry(key).or_default() += 1);
    // What comes before the routine is a banner.
    let start = keys.iter().position(|key| counts[key] >= LEAST_LINES)?;
    let odd: Vec<usize> =
        (start..keys.len()).filter(|&at| counts[&keys[at]] < 3).take(MOST_ODD_LINES + 1).collect();
    (odd.len() <= MOST_ODD_LINES).then_some((start, odd))
}
