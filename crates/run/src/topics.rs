//! Tells from their words which tasks a change or a failure is about.
//!
//! This is only ever a hint. It finishes nothing that a second conversation has not confirmed, and makes nothing stuck
//! that has not failed alone.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;
use unstall_events::Record;

/// Shorter words with no digit, such as "add" and "the", stand anywhere.
const SHORTEST_WORD: usize = 4;

/// Some tasks, each with the words of its ID and those of its title that no other of them has.
pub struct Topics(HashMap<Record, [HashSet<String>; 2]>);

fn words(text: &str) -> HashSet<String> {
    let is_telling = |word: &&str| {
        word.chars().count() >= SHORTEST_WORD || word.contains(|letter: char| letter.is_ascii_digit())
    };
    text.to_snake_case().split('_').filter(is_telling).map(Into::into).collect()
}

impl Topics {
    /// Takes each task's ID and title.
    pub fn of<'a>(tasks: impl IntoIterator<Item = (&'a Record, &'a str)>) -> Self {
        let mut topics: HashMap<_, _> =
            tasks.into_iter().map(|(id, title)| (id.clone(), [words(id), words(title)])).collect();
        let mut users = HashMap::<String, usize>::new();
        for word in topics.values().flat_map(|[id, title]| id.union(title)) {
            *users.entry(word.clone()).or_default() += 1;
        }
        topics.values_mut().flatten().for_each(|own| own.retain(|word| users[word] == 1));
        Self(topics)
    }

    /// Returns those of `records` that have half of the own words of their ID or their title in `text`.
    pub fn named(&self, records: &[Record], text: &str) -> Vec<Record> {
        let found = words(text);
        let is_named = |own: &HashSet<String>| 2 * own.intersection(&found).count() >= own.len().max(1);
        records.iter().filter(|record| self.own(record).any(is_named)).cloned().collect()
    }

    /// Returns those of `records` that `text` has no word of, if it has some of most others.
    pub fn left_out(&self, records: &[Record], text: &str) -> Vec<Record> {
        let found = words(text);
        let (mentioned, silent): (Vec<_>, Vec<_>) = records
            .iter()
            .filter(|record| self.own(record).any(|own| !own.is_empty()))
            .cloned()
            .partition(|record| self.own(record).any(|own| !own.is_disjoint(&found)));
        // A task that was left alone with the change would be finished on this hint.
        if mentioned.len() >= records.len().div_ceil(2).max(2) { silent } else { Vec::new() }
    }

    fn own(&self, record: &Record) -> impl Iterator<Item = &HashSet<String>> {
        self.0.get(record).into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TITLES: [&str; 4] =
        ["Add the export command", "Add the import command", "Parse nested comments", "Fix it"];

    fn asked(question: fn(&Topics, &[Record], &str) -> Vec<Record>, text: &str) -> String {
        let records: Vec<Record> = ["T1", "T2", "T3", "T4"].map(|id| id.parse().unwrap()).into();
        let found = question(&Topics::of(records.iter().zip(TITLES)), &records, text);
        found.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_task_is_named_by_its_own_words_in_any_case() {
        assert_eq!(asked(Topics::named, "src/ExportCommand.java"), "T1");
        assert_eq!(asked(Topics::named, "FAILED test_nested_comments, t4.txt"), "T3 T4");
        assert_eq!(asked(Topics::named, "add the command to exporter.py"), "");
    }

    #[test]
    fn a_task_is_left_out_only_of_a_text_that_speaks_of_most() {
        assert_eq!(asked(Topics::left_out, "def export(): parse(t4)"), "T2");
        assert_eq!(asked(Topics::left_out, "def export(): pass"), "");
    }
}
