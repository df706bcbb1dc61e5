//! The output of an earlier run, to tell what is new in a later one.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::explain::message;
use crate::formats;
use crate::line::{Line, Role};
use crate::steady::steady;
use crate::stream::Stream;

/// What an earlier run of the same command printed, whether it passed or failed. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Baseline(Arc<Known>);

#[derive(Debug)]
struct Known {
    lines: HashSet<u64>,
    /// How often each line with a place stood there, at any position in its file.
    moved: HashMap<u64, usize>,
    failure_ids: HashSet<String>,
    is_red: bool,
}

/// What a line is known by.
struct Keys {
    /// Wherever it stands.
    anywhere: u64,
    /// Under the failed test above it, as two tests may fail with the same words.
    in_test: u64,
    /// That, but at any position in the file that it names.
    moved: Option<u64>,
}

impl Baseline {
    pub(crate) fn new(streams: &[Stream], failure_ids: &[String], exit_code: Option<i32>) -> Self {
        let (mut lines, mut moved) = (HashSet::default(), HashMap::default());
        for keys in streams.iter().flat_map(|stream| keys(&stream.lines)) {
            lines.insert(keys.in_test);
            keys.moved.into_iter().for_each(|key| *moved.entry(key).or_default() += 1);
        }
        let is_verdict =
            |line: &Line| matches!(line.role(), Role::FailedTest | Role::Verdict | Role::StepFailed);
        let is_red = exit_code.map_or_else(
            || streams.iter().flat_map(|stream| &stream.lines).any(is_verdict),
            |code| code != 0,
        );
        Self(Arc::new(Known {
            lines,
            moved,
            failure_ids: failure_ids.iter().filter(|_| exit_code != Some(0)).map(|id| steady(id)).collect(),
            is_red,
        }))
    }

    pub(crate) fn is_red(&self) -> bool {
        self.0.is_red
    }

    pub(crate) fn has_failure(&self, id: &str) -> bool {
        self.0.failure_ids.contains(&steady(id))
    }

    /// Tells, for each of `lines`, whether the earlier run printed it too.
    pub(crate) fn knows(&self, lines: &[Line]) -> Vec<bool> {
        let (keys, mut counts) = (keys(lines), HashMap::<u64, usize>::default());
        keys.iter().filter_map(|keys| keys.moved).for_each(|key| *counts.entry(key).or_default() += 1);
        let Known { lines, moved, .. } = &*self.0;
        let is_known = |keys: &Keys| {
            lines.contains(&keys.anywhere)
                || lines.contains(&keys.in_test)
                || keys.moved.is_some_and(|key| moved.get(&key) >= counts.get(&key))
        };
        keys.iter().map(is_known).collect()
    }
}

fn keys(lines: &[Line]) -> Vec<Keys> {
    let mut test = 0;
    let keys = |(index, line): (usize, &Line)| {
        let is_told_below = line.role() == Role::Heading;
        let text =
            if is_told_below { steady(&message(lines, index)) } else { steady(formats::body(&line.text)) };
        let anywhere = xxh3_64(text.as_bytes());
        if line.role() == Role::FailedTest || line.role() == Role::Verdict || line.role().closes_failure() {
            test = 0;
        }
        let key = |text: &str| xxh3_64_with_seed(text.as_bytes(), test);
        let moved =
            line.meaning.place.as_ref().map(|place| key(&without_position(&text, place.location.line)));
        let in_test = key(&text);
        if line.role() == Role::FailedTest {
            test = anywhere;
        }
        Keys { anywhere, in_test, moved }
    };
    lines.iter().enumerate().map(keys).collect()
}

/// An edit above an error moves it, and does not make it new.
fn without_position(text: &str, line: u32) -> String {
    let line = line.to_string();
    let is_digit = |c: char| c.is_ascii_digit();
    let stands_alone = |&(at, _): &(usize, &str)| {
        text[..at].ends_with([':', ' ']) && !text[at + line.len()..].starts_with(is_digit)
    };
    let at = text.match_indices(&line).find(stands_alone).map_or(text.len(), |(at, _)| at);
    format!("{}{}", &text[..at], text[at..].trim_start_matches(|c| is_digit(c) || c == ':'))
}
