//! The words that say how a task stands.

use compact_str::CompactString;

use crate::listing::Outlook;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Open,
    Ticked,
    LeftOut(Outlook),
}

/// Returns a word or a field's name in lower case, without what separates its parts.
pub fn plain(word: &str) -> CompactString {
    word.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

impl Status {
    pub fn of(word: &str) -> Option<Self> {
        Some(match plain(word).as_str() {
            "open" | "opened" | "pending" | "todo" | "new" | "ready" | "notstarted" | "unstarted"
            | "planned" | "backlog" | "queued" | "inprogress" | "started" | "doing" | "active" | "wip"
            | "running" | "available" | "claimed" | "hooked" | "reopened" | "incomplete" | "notdone"
            | "partial" | "failing" | "failed" | "fail" => Self::Open,
            "done" | "closed" | "completed" | "complete" | "finished" | "passed" | "passing" | "pass"
            | "resolved" | "fixed" | "merged" | "implemented" | "verified" | "shipped" => Self::Ticked,
            "cancelled" | "canceled" | "deleted" | "tombstone" | "removed" | "dropped" | "abandoned"
            | "wontfix" | "wontdo" | "notplanned" | "outofscope" | "duplicate" | "obsolete"
            | "superseded" | "rejected" => Self::LeftOut(Outlook::Dropped),
            "deferred" | "postponed" | "blocked" | "onhold" | "paused" | "waiting" | "review"
            | "inreview" | "needsreview" | "skip" | "skipped" | "draft" | "pinned" | "archived"
            | "manual" | "human" => Self::LeftOut(Outlook::SetAside),
            "optional" => Self::LeftOut(Outlook::Optional),
            _ => return None,
        })
    }
}
