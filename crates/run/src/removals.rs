//! Tells from a task's words whether it calls for earlier work to go.

use std::collections::HashSet;
use std::path::Path;

use unstall_events::Record;
use unstall_queue::Queue;

use crate::topics::{self, is_in};

/// A file that is the object of one of these is to go.
const VERBS: &str = "consolidate convert delete drop eliminate inline merge migrate move remove rename replace \
    retire rid split";
/// These may take out work, and do not say which.
const VAGUE_VERBS: &str =
    "clean disable extract prune refactor revert rewrite roll simplify strip swap switch take tidy trim undo";
/// Only these stand between a verb and its objects.
const FILLERS: &str = "all and both dead deprecated directory empty file files folder legacy module obsolete old \
    package script the unused";
/// One of these ends what a verb is about.
const AFTER_OBJECTS: &str = "after and from in into once so to with";
const FOLDERS: &str = "directory folder package";
const MOST_OBJECT_WORDS: usize = 8;

/// What some tasks say of files.
#[derive(Default)]
pub struct Removals {
    /// For each verb, the words of what it is about.
    objects: Vec<HashSet<String>>,
    /// Each path that they name, and whether a verb says that it is to go.
    paths: Vec<(String, bool)>,
    words: HashSet<String>,
}

impl Removals {
    pub fn of_records<'a>(queue: &Queue, records: impl IntoIterator<Item = &'a Record>) -> Self {
        Self::of(records.into_iter().filter_map(|it| queue.get(it)).flat_map(|it| [it.title, it.text]))
    }

    fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut removals = Self::default();
        for line in texts.into_iter().flat_map(str::lines).map(str::to_lowercase) {
            removals.words.extend(topics::words(&line));
            for sentence in line.replace("rid of", "rid").split(". ").flat_map(|it| it.split(';')) {
                let words = sentence.split(|c: char| !c.is_alphanumeric() && !"./_-".contains(c));
                let words = words.map(|it| it.trim_start_matches("./").trim_end_matches('.'));
                let (mut words, mut is_object) = (words.filter(|it| !it.is_empty()).peekable(), false);
                while let Some(word) = words.next() {
                    if is_in(VERBS, word) || is_in(VAGUE_VERBS, word) {
                        let object =
                            words.clone().take_while(|it| !is_in(AFTER_OBJECTS, it)).take(MOST_OBJECT_WORDS);
                        removals.objects.push(object.flat_map(topics::words).collect());
                    }
                    if word.contains(['.', '/']) || words.peek().is_some_and(|next| is_in(FOLDERS, next)) {
                        removals.paths.push((word.into(), is_object));
                    } else {
                        is_object = is_in(VERBS, word) || is_object && is_in(FILLERS, word);
                    }
                }
            }
        }
        removals
    }

    /// Says whether they ask for anything to be taken out.
    pub fn has_verb(&self) -> bool {
        !self.objects.is_empty()
    }

    /// Says whether another task's `title` has every word of something that is to be taken out.
    pub fn may_undo(&self, title: &str) -> bool {
        let words = topics::words(title);
        self.objects.iter().any(|object| {
            !object.is_disjoint(&words) && object.difference(&words).all(|it| is_in(FILLERS, it))
        })
    }

    /// Says whether they name `file`, or a folder of it, as something that is to go.
    pub fn removes(&self, file: &Path) -> bool {
        let file = file.to_string_lossy().to_lowercase();
        let mut going = self.paths.iter().filter(|(_, is_object)| *is_object);
        going.any(|(path, _)| Path::new(&file).ancestors().any(|it| it.ends_with(path)))
    }

    /// Says whether they have the path of `file`, or all the words of its name.
    pub fn mentions(&self, file: &Path) -> bool {
        let name = topics::words(&file.file_prefix().unwrap_or_default().to_string_lossy());
        let file = file.to_string_lossy().to_lowercase();
        self.paths.iter().any(|(path, _)| Path::new(&file).ends_with(path))
            || !name.is_empty() && name.is_subset(&self.words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_may_undo_another_that_has_all_the_words_of_its_object() {
        for (text, may_undo) in [
            ("Drop the old pricing page from the app", true),
            ("Simplify the login page", false),
            ("Tidy up", false),
            ("Style the pricing page", false),
        ] {
            assert_eq!(Removals::of([text]).may_undo("Add the pricing page"), may_undo, "{text}");
        }
    }

    #[test]
    fn only_the_object_of_a_verb_is_to_go() {
        for (text, going) in [
            ("Delete `lib/A.py` and ./b.py.", "lib/a.py b.py"),
            ("Get rid of a.py. Keep b.py", "lib/a.py"),
            ("Remove the lib folder", "lib/a.py"),
            ("Merge a.py into b.py", "lib/a.py"),
            ("Delete the old a.py and update b.py", "lib/a.py"),
            ("Clean up a.py", ""),
            ("Replace the print calls in a.py", ""),
            ("Add a dropdown to a.py, and delete src/b.py", ""),
        ] {
            let removals = Removals::of([text]);
            let files =
                ["lib/a.py", "b.py", "data.py"].into_iter().filter(|it| removals.removes(it.as_ref()));
            assert_eq!(Vec::from_iter(files).join(" "), going, "{text}");
        }
    }
}
