//! Tells what a later edit has left of an earlier one to the same file.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::change::{Change, Delta, Version};
use crate::error::Result;
use crate::repo::Repo;

/// What became of an edit to one file, from the least loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// It is there, or has been moved to another file.
    Present,
    /// Part of it is there, but some word of it is not.
    Thinned,
    /// Its lines have only been added to, as a list of imports is, or differ in a number.
    Reworded,
    /// Its lines are gone, but others are there, so it may have been rewritten on purpose.
    Replaced,
    /// It is undone.
    Gone,
}

/// A file before and after the earlier edit, and before and after the later one.
type Contents<'a> = [&'a [u8]; 4];

/// A later edit to many files.
#[derive(Default)]
pub(crate) struct Edits {
    /// What it does to each, by the file's earlier name.
    pub by_path: HashMap<PathBuf, Delta>,
    /// Finding these reads every file, so it is done once and only if some line is lost.
    gains: OnceCell<Gains>,
}

/// What is new in any file.
#[derive(Default)]
struct Gains {
    lines: HashSet<Vec<u8>>,
    words: HashSet<Vec<u8>>,
}

impl Repo {
    /// Returns the files in which `later` has taken something from what `earlier` did.
    pub fn losses(&self, earlier: &Change, later: &Change) -> Result<Vec<(PathBuf, Fate)>> {
        let mut edits = Edits::default();
        for delta in self.diff_with_renames(&later.before, &later.after)? {
            edits.by_path.insert(delta.from.clone().unwrap_or_else(|| delta.path.clone()), delta);
        }
        let written = self.deltas(earlier)?;
        let pairs = Vec::from_iter(written.iter().filter_map(|it| Some([it, edits.by_path.get(&it.path)?])));
        let mut losses = Vec::new();
        for (pair, fate) in pairs.iter().zip(self.fates(&pairs)?) {
            let [first, second] = pair;
            let fate = if first.new.is_some() && second.new.is_none() { Fate::Gone } else { fate };
            if fate != Fate::Present && !is_placeholder(&first.path) && !self.has_moved(*pair, &edits)? {
                losses.push((first.path.clone(), fate));
            }
        }
        Ok(losses)
    }

    /// Returns the files in which the second edit of a pair, one of `edits`, was made without regard to the first.
    pub(crate) fn wiped(&self, pairs: &[[&Delta; 2]], edits: &Edits) -> Result<Vec<PathBuf>> {
        // A file that is made and then filled, as a stub is, has no version to go back to.
        let pairs = pairs.iter().filter(|[first, second]| first.old.is_some() && second.new.is_some());
        let (blobs, mut files) = (self.blobs(pairs.clone().flatten().copied().flat_map(ids))?, Vec::new());
        for pair in pairs {
            if is_wiped(versions(*pair).map(|it| blobs.of(it))) && !self.has_moved(*pair, edits)? {
                files.push(pair[0].path.clone());
            }
        }
        Ok(files)
    }

    /// Returns what the second edit of each pair has left of the first, in that file alone.
    pub(crate) fn fates(&self, pairs: &[[&Delta; 2]]) -> Result<Vec<Fate>> {
        let plain = |[first, second]: &[&Delta; 2]| match (&first.new, &second.new) {
            (_, now) if *now == first.old => Some(Fate::Gone),
            (None, _) | (_, None) => Some(Fate::Present),
            _ => None,
        };
        let unclear = pairs.iter().filter(|pair| plain(pair).is_none());
        let blobs = self.blobs(unclear.flatten().copied().flat_map(ids))?;
        let by_lines = |pair: &[&Delta; 2]| fate_of_lines(versions(*pair).map(|it| blobs.of(it)));
        Ok(pairs.iter().map(|pair| plain(pair).unwrap_or_else(|| by_lines(pair))).collect())
    }

    /// Says whether other files of `edits` have gained half the lines that an edit has lost, and all its words.
    pub(crate) fn has_moved(&self, pair: [&Delta; 2], edits: &Edits) -> Result<bool> {
        let gains = match edits.gains.get() {
            Some(gains) => gains,
            None => self.gains(edits).map(|gains| edits.gains.get_or_init(|| gains))?,
        };
        let blobs = self.blobs(pair.into_iter().flat_map(ids))?;
        let contents = versions(pair).map(|it| blobs.of(it));
        let lost_lines = lost(contents, lines);
        let arrived = lost_lines.iter().filter(|line| gains.lines.contains(**line)).count();
        let has_words = lost(contents, words).iter().all(|word| gains.words.contains(*word));
        Ok(arrived > 0 && 2 * arrived >= lost_lines.len() && has_words)
    }

    fn gains(&self, edits: &Edits) -> Result<Gains> {
        let written = edits.by_path.values().filter(|it| it.new.is_some());
        let (blobs, mut gains) = (self.blobs(written.clone().flat_map(ids))?, Gains::default());
        for delta in written {
            let old = HashSet::<_>::from_iter(lines(blobs.of(delta.old.as_ref())));
            for line in lines(blobs.of(delta.new.as_ref())).filter(|line| !old.contains(line)) {
                gains.lines.insert(line.into());
                gains.words.extend(words(line).map(Into::into));
            }
        }
        Ok(gains)
    }
}

/// Says whether `file` only holds its folder until that has another.
pub(crate) fn is_placeholder(file: &Path) -> bool {
    file.ends_with(".gitkeep") || file.ends_with(".keep")
}

fn versions([first, second]: [&Delta; 2]) -> [Option<&Version>; 4] {
    [&first.old, &first.new, &second.old, &second.new].map(Option::as_ref)
}

fn ids(delta: &Delta) -> impl Iterator<Item = &str> {
    delta.old.iter().chain(&delta.new).map(|version| version.id.as_str())
}

/// Blank lines and lone brackets come and go with any edit, and so are left out.
fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_telling = |line: &&[u8]| line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(is_telling)
}

fn words(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

/// Returns the `parts` that came with the earlier edit and went with the later one.
fn lost<'a, I: Iterator<Item = &'a [u8]>>(
    contents: Contents<'a>,
    parts: impl Fn(&'a [u8]) -> I,
) -> HashSet<&'a [u8]> {
    let [old, new, start, now] = contents.map(|content| HashSet::<_>::from_iter(parts(content)));
    new.difference(&old).filter(|part| start.contains(*part) && !now.contains(*part)).copied().collect()
}

/// Says whether the later edit was made to the file as it was before the earlier one, and so drops all since.
///
/// Editing keeps most of the newer words or a line with one, such as a signature, and brings no old line back.
fn is_wiped([old, _, start, now]: Contents) -> bool {
    let [old_lines, start_lines, now_lines] = [old, start, now].map(|it| HashSet::<_>::from_iter(lines(it)));
    let (added, removed) = (&start_lines - &old_lines, &old_lines - &start_lines);
    let returned = (&removed & &now_lines).len();
    let undone = returned + (&added - &now_lines).len();
    if undone < 2 || 2 * undone <= added.len() + removed.len() || 2 * returned < removed.len() {
        return false;
    }
    let [old_words, start_words, now_words] = [old, start, now].map(|it| HashSet::<_>::from_iter(words(it)));
    let newer = &start_words - &old_words;
    (&added & &now_lines).into_iter().flat_map(words).all(|word| old_words.contains(word))
        && 2 * (&newer - &now_words).len() >= newer.len()
}

/// Judges by how often each line occurs.
fn fate_of_lines(contents: Contents) -> Fate {
    let mut counts: HashMap<&[u8], [usize; 4]> = HashMap::new();
    for (at, content) in contents.into_iter().enumerate() {
        if content.contains(&0) {
            return Fate::Present;
        }
        lines(content).for_each(|line| counts.entry(line).or_default()[at] += 1);
    }
    let (mut stays, mut went, mut returned, mut has_own) = (false, false, false, false);
    for &[old, new, start, now] in counts.values() {
        let (was_added, was_removed) = (new > old && start > old, new < old && start < old);
        stays |= was_added && now > old || was_removed && now < old;
        went |= was_added;
        returned |= was_removed;
        has_own |= now > start.max(old);
    }
    let has_lost_word = || !lost(contents, words).is_empty();
    match () {
        () if stays && has_lost_word() => Fate::Thinned,
        () if stays || !(went || returned) => Fate::Present,
        () if returned || !has_own => Fate::Gone,
        () if has_lost_word() => Fate::Replaced,
        () => Fate::Reworded,
    }
}
