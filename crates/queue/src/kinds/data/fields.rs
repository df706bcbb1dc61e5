//! The names that tools give to the fields of a task. Case, `_` and `-` make no difference.

use super::value::{Field, Shape, Value};
use crate::status::{Status, plain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Id,
    Title,
    /// True or false.
    Flag,
    Status,
    /// If it is true, the task is left out.
    Skip,
    Type,
    Group,
    Priority,
    Stage,
    Dependencies,
    Parent,
    /// A list of tasks.
    Tasks,
    /// It changes as a task is worked on, and is no part of what the task asks for.
    Bookkeeping,
}

/// Where a task has several fields of one meaning, the one that comes first here counts.
const NAMES: [(Meaning, &[&str]); 13] = [
    (Meaning::Id, &["id", "number", "taskid", "storyid", "featureid", "identifier"]),
    (
        Meaning::Title,
        &[
            "title",
            "name",
            "story",
            "userstory",
            "task",
            "subject",
            "summary",
            "feature",
            "requirement",
            "description",
            "content",
            "text",
        ],
    ),
    (
        Meaning::Flag,
        &[
            "passes",
            "completed",
            "complete",
            "done",
            "passed",
            "passing",
            "finished",
            "implemented",
            "checked",
            "isdone",
            "iscompleted",
            "iscomplete",
        ],
    ),
    (Meaning::Status, &["status", "state"]),
    (
        Meaning::Skip,
        &[
            "skip",
            "skipped",
            "cancelled",
            "canceled",
            "deleted",
            "deferred",
            "blocked",
            "manual",
            "pinned",
            "istemplate",
            "ephemeral",
        ],
    ),
    (Meaning::Type, &["issuetype"]),
    (Meaning::Group, &["group"]),
    (Meaning::Priority, &["priority"]),
    (Meaning::Stage, &["parallelgroup"]),
    (Meaning::Dependencies, &["dependson", "dependencies", "blockedby", "deps", "depends"]),
    (Meaning::Parent, &["parent", "parentid"]),
    (
        Meaning::Tasks,
        &[
            "userstories",
            "stories",
            "tasks",
            "subtasks",
            "features",
            "items",
            "issues",
            "todos",
            "tickets",
            "requirements",
            "backlog",
            "children",
            "epics",
            "phases",
            "milestones",
            "sprints",
        ],
    ),
    (
        Meaning::Bookkeeping,
        &[
            "updatedat",
            "updated",
            "startedat",
            "started",
            "completedat",
            "finishedat",
            "claimedat",
            "claimedby",
            "closedat",
            "closereason",
            "closed",
            "statereason",
            "inprogress",
            "assignee",
            "assignees",
            "attempts",
            "contenthash",
            "dependencycount",
            "dependentcount",
            "commentcount",
        ],
    ),
];

/// What the keys of one file mean. Items repeat their keys, so each is looked up once.
#[derive(Default)]
pub struct Keys<'a>(hashbrown::HashMap<&'a str, Option<(Meaning, usize)>>);

/// Returns what a key means, and its rank among the keys that mean the same.
pub fn meaning(key: &str) -> Option<(Meaning, usize)> {
    let key = plain(key);
    NAMES.iter().find_map(|(meaning, names)| Some((*meaning, names.iter().position(|name| *name == key)?)))
}

/// Says whether a list of this name holds groups of tasks.
pub fn is_grouping(key: &str) -> bool {
    matches!(plain(key).as_str(), "epics" | "phases" | "milestones" | "sprints")
}

impl<'a> Keys<'a> {
    pub fn of(&mut self, item: &'a Value<'a>) -> Fields<'a> {
        let mut known = |field: &'a Field| *self.0.entry(&field.key).or_insert_with(|| meaning(&field.key));
        Fields(item.fields().iter().map(|field| (known(field), field)).collect())
    }
}

/// The fields of one item, with what they mean.
pub struct Fields<'a>(Vec<(Option<(Meaning, usize)>, &'a Field<'a>)>);

impl<'a> Fields<'a> {
    pub fn all(&self, wanted: Meaning) -> impl Iterator<Item = &'a Field<'a>> {
        self.such_that(move |meaning, _| meaning == Some(wanted))
    }

    pub fn such_that(
        &self,
        test: impl Fn(Option<Meaning>, &Field) -> bool,
    ) -> impl Iterator<Item = &'a Field<'a>> {
        let kept = self.0.iter().filter(move |(known, field)| test(known.map(|(meaning, _)| meaning), field));
        kept.map(|(_, field)| *field)
    }

    /// Returns the field that counts, among those of this meaning whose values are of use.
    pub fn best(&self, wanted: Meaning, is_of_use: impl Fn(&Field) -> bool) -> Option<&'a Field<'a>> {
        let ranked = self.0.iter().filter_map(|(known, field)| {
            known
                .filter(|(meaning, _)| *meaning == wanted && is_of_use(field))
                .map(|(_, rank)| (rank, *field))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, field)| field)
    }

    /// Returns the string or number of this meaning.
    pub fn scalar(&self, wanted: Meaning) -> Option<&'a str> {
        self.best(wanted, |field| field.value.scalar().is_some_and(|text| !text.trim().is_empty()))?
            .value
            .scalar()
    }

    /// Returns the field that holds a word for how the task stands.
    pub fn status(&self) -> Option<&'a Field<'a>> {
        self.best(Meaning::Status, |field| matches!(field.value.shape, Shape::Text(_)))
    }

    /// Returns the field that a tick changes.
    pub fn tick(&self) -> Option<&'a Field<'a>> {
        // Elsewhere 0 and 1 are false and true, but `passes` may count something.
        let is_flag = |field: &Field| {
            let word = field.value.scalar().filter(|word| field.key != "passes" || word.len() > 1);
            word.and_then(truth).is_some()
        };
        let is_null = |field: &Field| matches!(field.value.shape, Shape::Null);
        (self.best(Meaning::Flag, is_flag).or_else(|| self.status()))
            .or_else(|| {
                self.best(Meaning::Flag, |field| {
                    is_null(field) || matches!(field.value.shape, Shape::Text(_))
                })
            })
            .or_else(|| self.best(Meaning::Status, is_null))
    }
}

/// The ways to write false and true.
pub const TRUTHS: [[&str; 2]; 3] = [["false", "true"], ["no", "yes"], ["0", "1"]];

pub fn truth(word: &str) -> Option<bool> {
    TRUTHS
        .iter()
        .find_map(|pair| pair.iter().position(|known| known.eq_ignore_ascii_case(word)))
        .map(|at| at == 1)
}

/// Reads the value of a flag or a status.
pub fn status(word: &str) -> Option<Status> {
    match truth(word) {
        Some(true) => Some(Status::Ticked),
        Some(false) => Some(Status::Open),
        None if word.is_empty() => Some(Status::Open),
        None => Status::of(word),
    }
}

/// Returns the rank, lowest first: `2`, `"2"`, `"P2"` and `"medium"` are the same.
pub fn rank(priority: &str) -> Option<f32> {
    let priority = priority.trim();
    priority.trim_start_matches(['p', 'P']).parse().ok().or_else(|| {
        Some(match plain(priority).as_str() {
            "critical" | "urgent" | "highest" | "blocker" => 0.0,
            "high" | "must" | "musthave" => 1.0,
            "medium" | "normal" | "should" | "shouldhave" => 2.0,
            "low" | "could" | "couldhave" | "nicetohave" => 3.0,
            _ => return None,
        })
    })
}
