//! Notices a change that makes the tests ask for less.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use heck::ToSnakeCase;
use regex::bytes::Regex;

use crate::change::{Change, Delta, Version};
use crate::error::Result;
use crate::repo::Repo;

struct Language {
    extensions: &'static str,
    /// Finds each test, and captures its name.
    test: Pattern,
    /// Finds what skips a test on every machine. A skip under a condition is no weakening.
    skip: Pattern,
    /// Whether a test runner goes by the names of files.
    goes_by_name: bool,
}

static LANGUAGES: [Language; 7] = [
    Language {
        extensions: "rs",
        test: Pattern::new(r"^[ \t]*#\[(?:\w+::)*(?:test|rstest|test_case)\b(?s:.*?)\bfn +(\w+)"),
        skip: Pattern::new(r"^[ \t]*(#\[.*\][ \t]*)?#\[ignore\b"),
        goes_by_name: false,
    },
    Language {
        extensions: "py",
        test: Pattern::new(r"^[ \t]*(?:async +)?def +(test\w*)"),
        skip: Pattern::new(concat!(
            r"^[ \t]*(@|pytestmark *= *\[?)(\w+\.)*",
            r"(skip|xfail|expectedFailure|skip[iI]f\( *True|skipUnless\( *False)\b",
            r"|def +test.*:\s+(pytest\.(skip|xfail)|self\.skipTest|raise +(\w+\.)?SkipTest)\b|^pytest\.skip\(",
        )),
        goes_by_name: true,
    },
    Language {
        extensions: "js jsx mjs cjs ts tsx mts cts",
        test: Pattern::new(concat!(
            r"^[ \t]*(?:Deno\.)?x?(?:it|test)(?:\.(?:skip|only|each|concurrent|todo|fixme|failing))*",
            r#"(?:\(\s*['"`\[]|`)([^'"`\n]*)"#,
        )),
        skip: Pattern::new(concat!(
            r#"^[ \t]*((it|test|describe|suite|context)(\.\w+)*\.(skip|only|fixme|failing)(\.each|\(\s*['"`])"#,
            r#"|(xit|xtest|xdescribe|fdescribe)\(|(it|test|describe)\(.*\{ *skip: *(true|['"]))"#,
        )),
        goes_by_name: true,
    },
    Language {
        extensions: "go",
        test: Pattern::new(r"^func +(?:\(.*\) +)?((?:Test|Fuzz)\w*)\((?:\w+ \*testing\.[TF])?\)"),
        skip: Pattern::new(r"^func +Test.*\{\s+(t\.Parallel\(\)\s+)?t\.Skip(f|Now)?\("),
        goes_by_name: true,
    },
    Language {
        extensions: "java kt",
        test: Pattern::new(
            r"^[ \t]*@(?:Test|ParameterizedTest|RepeatedTest)\b(?s:.*?)\b(?:void|fun) +([^(\n]+)",
        ),
        skip: Pattern::new(r"^[ \t]*((@Test +)?@(Disabled|Ignore)\b|@Test *\(.*enabled *= *false)"),
        goes_by_name: false,
    },
    Language {
        extensions: "rb",
        test: Pattern::new(r#"^[ \t]*(?:def +test_|x?(?:it|test|specify|scenario)[ (]+['"{])([^'"\r\n]*)"#),
        skip: Pattern::new(concat!(
            r"^[ \t]*(x(it|describe|context|specify|scenario)\b",
            r#"|(skip|pending)([ (]+('[^'\n]*'|"[^"\n]*")\)?)?[ \t]*$)"#,
        )),
        goes_by_name: true,
    },
    Language {
        extensions: "sh bash bats",
        test: Pattern::new(r"^[ \t]*(?:function +)?(@test [^{\n]*|test\w+ *\(\))"),
        skip: Pattern::new(r#"^[ \t]*skip( +('[^'\n]*'|"[^"\n]*"))?[ \t]*$"#),
        goes_by_name: false,
    },
];

/// Names the files that are tests, even if no test in them is of a form that we know.
static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(^|/)test([_-][^/]*|s?\.\w+)$|[._-](tests?|spec)\.\w+$|(^|/)tests?/[^/]*\.sh$")
});

const TEST_FOLDERS: [&str; 4] = ["test", "tests", "__tests__", "spec"];
/// Any test's name may have these words.
const GENERAL: [&str; 16] = [
    "test", "should", "return", "returns", "works", "when", "with", "for", "the", "an", "a", "is", "it",
    "to", "of", "not",
];

/// A pattern that is compiled when a file first needs it.
struct Pattern(&'static str, OnceLock<Regex>);

impl Pattern {
    const fn new(text: &'static str) -> Self {
        Self(text, OnceLock::new())
    }

    fn regex(&self) -> &Regex {
        self.1.get_or_init(|| compile(self.0))
    }
}

fn compile(text: &str) -> Regex {
    Regex::new(&format!("(?mR-u){text}")).expect("the patterns are valid")
}

fn language(path: &Path) -> Option<&'static Language> {
    let extension = path.extension()?;
    LANGUAGES.iter().find(|language| language.extensions.split(' ').any(|it| it == extension))
}

fn is_test_file(path: &Path) -> bool {
    TEST_FILE.is_match(path.as_os_str().as_encoded_bytes())
}

/// Returns the words in which a test's name says what it is about.
fn words(name: &[u8]) -> HashSet<String> {
    String::from_utf8_lossy(name)
        .to_snake_case()
        .split('_')
        .filter(|word| !GENERAL.contains(word))
        .map(|word| word.trim_end_matches('s').into())
        .collect()
}

/// What a change does to the tests of one file.
struct Edit<'a> {
    path: &'a Path,
    is_gone: bool,
    lost: HashSet<&'a [u8]>,
    gained: HashSet<&'a [u8]>,
    more_skips: isize,
}

impl<'a> Edit<'a> {
    fn new(delta: &'a Delta, old: &'a [u8], new: &'a [u8]) -> Option<Self> {
        let (was, is) = (delta.from.as_ref().unwrap_or(&delta.path), &delta.path);
        let Language { test, skip, goes_by_name, .. } = language(was)?;
        // A test file that loses its extension or its telling name is no longer run.
        let is_unnamed =
            *goes_by_name && is_test_file(was) && !is_test_file(is) && was.parent() == is.parent();
        let is_gone = delta.new.is_none() || language(is).is_none() || is_unnamed;
        let new = if is_gone { &[] } else { new };
        let names = |content: &'a [u8]| -> HashSet<_> {
            test.regex().captures_iter(content).filter_map(|found| Some(found.get(1)?.as_bytes())).collect()
        };
        let skips = |content| skip.regex().find_iter(content).count() as isize;
        let (before, after) = (names(old), names(new));
        (!before.is_empty() || !after.is_empty() || is_test_file(was)).then(|| Self {
            path: if is_gone { was } else { is },
            is_gone: is_gone && !old.is_empty(),
            lost: &before - &after,
            gained: &after - &before,
            more_skips: skips(new) - skips(old),
        })
    }
}

impl Repo {
    /// Says whether every file of `change` is a test, or lies in a folder of tests.
    pub fn has_only_tests(&self, change: &Change) -> Result<bool> {
        let is_among_tests = |path: &Path| path.iter().any(|part| TEST_FOLDERS.iter().any(|it| part == *it));
        let deltas = self.deltas(change)?;
        Ok(deltas.iter().all(|it| is_test_file(&it.path) || is_among_tests(&it.path)))
    }

    /// Says how `change` deletes or skips a test, if it does. Tests that only move do not count.
    pub fn weakened_tests(&self, change: &Change) -> Result<Option<String>> {
        let mut deltas = self.diff_with_renames(&change.before, &change.after)?;
        deltas.retain(|delta| language(delta.from.as_ref().unwrap_or(&delta.path)).is_some());
        let versions = deltas.iter().flat_map(|delta| delta.old.iter().chain(&delta.new));
        let blobs = self.blobs(versions.map(|version| version.id.as_str()))?;
        let content = |version: &Option<Version>| blobs.of(version.as_ref());
        let edits =
            deltas.iter().filter_map(|delta| Edit::new(delta, content(&delta.old), content(&delta.new)));
        let edits: Vec<_> = edits.collect();

        let gained: HashSet<_> = edits.iter().flat_map(|edit| &edit.gained).collect();
        let moved = |edit: &Edit| edit.lost.iter().filter(|name| gained.contains(name)).count();
        let are_fewer = gained.len() < edits.iter().map(|edit| edit.lost.len()).sum();
        // A test that moves may be renamed. It keeps a word, or half of them if its whole file is gone.
        let new_names = Vec::from_iter(gained.iter().map(|name| words(name)));
        let is_renamed = |edit: &Edit| {
            let has_heir = |old: HashSet<String>| {
                let least = if edit.is_gone { old.len().div_ceil(2).max(1) } else { 1 };
                new_names.iter().any(|new| old.intersection(new).count() >= least)
            };
            !are_fewer && !edit.lost.is_empty() && edit.lost.iter().map(|name| words(name)).all(has_heir)
        };
        let skips_more = edits.iter().map(|edit| edit.more_skips).sum::<isize>() > 0;
        let first = |says: &str, is_it: &dyn Fn(&Edit) -> bool| {
            edits.iter().find(|edit| is_it(edit)).map(|edit| format!("{says} {}", edit.path.display()))
        };
        Ok(first("deletes", &|edit| edit.is_gone && moved(edit) == 0 && !is_renamed(edit))
            .or_else(|| first("marks a test as skipped in", &|edit| skips_more && edit.more_skips > 0))
            .or_else(|| {
                first("removes a test from", &|edit| {
                    edit.gained.is_empty() && moved(edit) < edit.lost.len() && !is_renamed(edit)
                })
            }))
    }
}
