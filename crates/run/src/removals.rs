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
const FILLERS: &str = "all and both dead deprecated directory empty feature file files folder legacy module obsolete old \
    package script the unused";
/// One of these, or a filler, shows that the word before it was the whole object.
const AFTER_OBJECTS: &str = "from into to with";
const FOLDERS: &str = "directory folder package";

/// What some tasks say of files.
#[derive(Default)]
pub struct Removals {
    has_verb: bool,
    /// Each path that they name, and whether a verb says that it is to go.
    paths: Vec<(String, bool)>,
    /// The plain words that a verb says are to go, as `shim` in "Replace the shim".
    objects: HashSet<String>,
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
                    removals.has_verb |= is_in(VERBS, word) || is_in(VAGUE_VERBS, word);
                    if word.contains(['.', '/']) || words.peek().is_some_and(|next| is_in(FOLDERS, next)) {
                        removals.paths.push((word.into(), is_object));
                    } else {
                        let is_filler = is_in(FILLERS, word);
                        let is_whole =
                            words.peek().is_none_or(|it| is_in(FILLERS, it) || is_in(AFTER_OBJECTS, it));
                        removals.objects.extend((is_object && !is_filler && is_whole).then(|| word.into()));
                        is_object = is_in(VERBS, word) || is_object && is_filler;
                    }
                }
            }
        }
        removals
    }

    /// Says whether they ask for anything to be taken out.
    pub fn has_verb(&self) -> bool {
        self.has_verb
    }

    /// Says whether they name `file`, or a folder of it, as something that is to go.
    pub fn removes(&self, file: &Path) -> bool {
        let file = file.to_string_lossy().to_lowercase();
        let mut going = self.paths.iter().filter(|(_, is_object)| *is_object);
        going.any(|(path, _)| Path::new(&file).ancestors().any(|it| it.ends_with(path)))
            || Path::new(&file)
                .file_prefix()
                .is_some_and(|name| self.objects.contains(&*name.to_string_lossy()))
    }

    /// Says whether they ask for something to be taken out, and have a word of another task's `title`.
    pub fn may_undo(&self, title: &str) -> bool {
        self.has_verb && !topics::words(title).is_disjoint(&self.words)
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
    fn only_the_object_of_a_verb_is_to_go() {
        for (text, going) in [
            ("Delete `lib/A.py` and ./b.py.", "lib/a.py b.py"),
            ("Get rid of a.py. Keep b.py", "lib/a.py"),
            ("Remove the lib folder", "lib/a.py"),
            ("Merge a.py into b.py", "lib/a.py"),
            ("Delete the old a.py and update b.py", "lib/a.py"),
            ("Convert the data to TypeScript", "data.py"),
            ("Remove the data button", ""),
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
