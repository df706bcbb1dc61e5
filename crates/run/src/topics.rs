//! Tells from their words which tasks a file or a failure is about.
//!
//! This is only ever a hint. It decides no landing, finishes nothing that a second conversation has not confirmed, and
//! makes nothing stuck that has not failed alone.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;
use unstall_events::Record;

/// Some tasks, with their words.
pub struct Topics(HashMap<Record, Topic>);

struct Topic {
    all: HashSet<String>,
    /// Those of its ID and those of its title that no other task has.
    own: [HashSet<String>; 2],
}

/// Returns the words of `text`, but for those that stand anywhere, such as "the" or a line's number.
pub fn words(text: &str) -> HashSet<String> {
    let is_telling = |word: &&str| {
        let digits = word.chars().filter(char::is_ascii_digit).count();
        word.chars().count() >= 4 || digits >= 3 || (1..word.len()).contains(&digits)
    };
    text.to_snake_case().split('_').filter(is_telling).map(Into::into).collect()
}

/// Returns those words, and each number with the word before it, as `page3` of "page 3".
fn words_and_numbers(text: &str) -> HashSet<String> {
    let snake = text.to_snake_case();
    let parts = Vec::from_iter(snake.split('_'));
    let numbered = parts.array_windows().filter(|[_, number]| number.parse::<u8>().is_ok());
    numbered.map(|pair| pair.concat()).chain(words(text)).collect()
}

/// Says whether `word` is one of those that `list` has between its spaces.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

impl Topics {
    /// Takes each task's ID and title.
    pub fn of<'a>(tasks: impl IntoIterator<Item = (&'a Record, &'a str)>) -> Self {
        let tasks: HashMap<_, _> = tasks.into_iter().collect();
        let all = |id: &str, title: &str| &words_and_numbers(id) | &words_and_numbers(title);
        let mut users = HashMap::<String, usize>::new();
        for word in tasks.iter().flat_map(|(id, title)| all(id, title)) {
            *users.entry(word).or_default() += 1;
        }
        let only = |words: HashSet<String>| HashSet::from_iter(words.into_iter().filter(|it| users[it] == 1));
        // A number counts only where nothing else tells a task from the others.
        let own = |text: &str| {
            Some(only(words(text)))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| only(words_and_numbers(text)))
        };
        let topic = |(id, title): (&Record, &str)| {
            (id.clone(), Topic { all: all(id, title), own: [own(id), own(title)] })
        };
        Self(tasks.into_iter().map(topic).collect())
    }

    fn those(&self, is_meant: impl Fn(&Topic) -> bool) -> HashSet<&Record> {
        self.0.iter().filter(|(_, topic)| is_meant(topic)).map(|(record, _)| record).collect()
    }

    /// Returns those that have an own word in `text`.
    pub fn mentioned_in(&self, text: &str) -> HashSet<&Record> {
        let found = words_and_numbers(text);
        self.those(|topic| topic.own.iter().any(|own| !own.is_disjoint(&found)))
    }

    /// Returns those that have half of the own words of their ID or their title in `text`.
    pub fn named_in(&self, text: &str) -> HashSet<&Record> {
        let found = words_and_numbers(text);
        self.those(|topic| {
            topic.own.iter().any(|own| 2 * own.intersection(&found).count() >= own.len().max(1))
        })
    }

    /// Returns those that have all the own words of their title in `text`. Most code has "test" in it.
    pub fn spelled_out_in(&self, text: &str) -> HashSet<&Record> {
        let found = words_and_numbers(text);
        self.those(|Topic { own: [_, title], .. }| {
            title.iter().any(|it| !it.starts_with("test")) && title.is_subset(&found)
        })
    }

    /// Returns the one that has every word of `name`, with an own one among them.
    pub fn owner_of(&self, name: &str) -> Option<&Record> {
        let found = words(name);
        self.mentioned_in(name).into_iter().find(|record| found.is_subset(&self.0[*record].all))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topics() -> Topics {
        let titles =
            ["Add the export command", "Add a test of the import command", "Parse nested comments", "Fix it"];
        let records: Vec<Record> = ["1", "2", "3", "T4"].map(|id| id.parse().unwrap()).into();
        Topics::of(records.iter().zip(titles))
    }

    fn listed<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
        let mut records: Vec<_> = records.into_iter().map(ToString::to_string).collect();
        records.sort();
        records.join(" ")
    }

    #[test]
    fn a_task_is_named_by_its_own_words_in_any_case() {
        assert_eq!(listed(topics().named_in("ExportCommand.java:2: 3 != 4")), "1");
        assert_eq!(listed(topics().named_in("FAILED nested_comments, t4.txt")), "3 T4");
        assert_eq!(listed(topics().named_in("add the command to exporter.py, and parse")), "");
    }

    #[test]
    fn a_number_tells_tasks_apart_that_have_the_same_words() {
        let records: Vec<Record> = ["a", "b"].map(|id| id.parse().unwrap()).into();
        let topics = Topics::of(records.iter().zip(["Add page 1", "Add page 2"]));
        for (name, owner) in [("page1", "a"), ("page_2", "b"), ("Page2", "b"), ("page", ""), ("line 2", "")] {
            assert_eq!(listed(topics.owner_of(name)), owner, "{name}");
        }
    }

    #[test]
    fn a_file_is_a_tasks_only_if_it_has_no_other_word() {
        for (name, owner) in [("ExportCommand", "1"), ("export", "1"), ("test_export", ""), ("command", "")] {
            assert_eq!(listed(topics().owner_of(name)), owner);
        }
    }
}
