//! The output of an earlier run, to tell what is new in a later one.

use std::sync::Arc;

use foldhash::HashSet;

use crate::fingerprint::steady_hash;
use crate::line::Line;
use crate::stream::Stream;

/// What an earlier run of the same command printed, whether it passed or failed. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Baseline {
    lines: Arc<HashSet<u64>>,
}

impl Baseline {
    pub(crate) fn new(streams: &[Stream]) -> Self {
        let lines = streams.iter().flat_map(|stream| &stream.lines).map(|line| steady_hash(&line.text));
        Self { lines: Arc::new(lines.collect()) }
    }

    pub(crate) fn has(&self, line: &Line) -> bool {
        self.lines.contains(&steady_hash(&line.text))
    }
}
