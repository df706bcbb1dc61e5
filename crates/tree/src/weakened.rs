//! Notices a change that makes the tests ask for less.

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::change::{Change, Delta, Version};
use crate::error::Result;
use crate::repo::Repo;

/// Each language's extensions, what starts a test, and what skips one whatever the platform.
const LANGUAGES: [(&str, &str, &str); 7] = [
    ("rs", r"^[ \t]*#\[(\w+::)*(test|rstest|test_case)\b", r"^[ \t]*(#\[.*\][ \t]*)?#\[ignore\b"),
    (
        "py",
        r"^[ \t]*(async +)?def +test",
        concat!(
            r"^[ \t]*(@|pytestmark *= *\[?)(\w+\.)*(skip|xfail|expectedFailure|skip[iI]f\( *True|skipUnless\( *False)\b",
            r"|def +test.*:\s+(pytest\.(skip|xfail)|self\.skipTest|raise +(\w+\.)?SkipTest)\b|^pytest\.skip\(",
        ),
    ),
    (
        "js jsx mjs cjs ts tsx mts cts",
        r"^[ \t]*(Deno\.)?x?(it|test)(\.(skip|only|each|concurrent|todo|fixme|failing))*[(`]",
        concat!(
            r#"^[ \t]*((it|test|describe|suite|context)(\.\w+)*\.(skip|only|fixme|failing)(\.each|\(\s*['"`])"#,
            r"|(xit|xtest|xdescribe|fdescribe)\(|(it|test|describe)\(.*\{ *skip: *(true|['\x22]))",
        ),
    ),
    ("go", r"^func +(\(.*\) +)?(Test|Fuzz)", r"^func +Test.*\{\s+(t\.Parallel\(\)\s+)?t\.Skip(f|Now)?\("),
    (
        "java kt",
        r"^[ \t]*@(Test|ParameterizedTest|RepeatedTest)\b",
        r"^[ \t]*(@Test +)?@(Disabled|Ignore)\b|^[ \t]*@Test *\(.*enabled *= *false",
    ),
    (
        "rb",
        r#"^[ \t]*(def +test_|x?(it|test|specify|scenario)[ (]+['"{])"#,
        r#"^[ \t]*(x(it|describe|context|specify|scenario)\b|(skip|pending)([ (]+('[^'\n]*'|"[^"\n]*")\)?)?[ \t]*$)"#,
    ),
    (
        "sh bash bats",
        r"^[ \t]*(@test |(function +)?test\w+ *\(\))",
        r#"^[ \t]*skip( +('[^'\n]*'|"[^"\n]*"))?[ \t]*$"#,
    ),
];

/// The names of files that are tests, even if no test in them is of a form that we know.
const TEST_FILE: &str =
    r"(^|/)test[_-][^/]*$|[._-](test|spec)\.\w+$|(^|/)(tests|__tests__)/[^/]*\.(sh|bats)$";

struct Language {
    test: Regex,
    skip: Regex,
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?mR-u){text}")).expect("the patterns are valid")
}

fn language(path: &Path) -> Option<&'static Language> {
    static COMPILED: [std::sync::OnceLock<Language>; LANGUAGES.len()] =
        [const { std::sync::OnceLock::new() }; _];
    let extension = path.extension()?;
    let at = LANGUAGES.iter().position(|(extensions, ..)| extensions.split(' ').any(|it| it == extension))?;
    let (_, test, skip) = LANGUAGES[at];
    Some(COMPILED[at].get_or_init(|| Language { test: pattern(test), skip: pattern(skip) }))
}

fn is_test_file(path: &Path) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(TEST_FILE));
    NAME.is_match(path.as_os_str().as_encoded_bytes())
}

impl Repo {
    /// Says how `change` deletes or skips a test, if it does. Tests that only move do not count.
    pub fn weakened_tests(&self, change: &Change) -> Result<Option<String>> {
        let mut deltas = self.diff_with_renames(&change.before, &change.after)?;
        let old_path = |delta: &Delta| delta.from.clone().unwrap_or_else(|| delta.path.clone());
        deltas.retain(|delta| language(&old_path(delta)).is_some());
        let blobs =
            self.blobs(deltas.iter().flat_map(|it| it.old.iter().chain(&it.new)).map(|it| it.id.as_str()))?;
        let count = |pattern: &Regex, version: &Option<Version>| {
            let content = version.as_ref().and_then(|version| blobs.get(&version.id));
            content.map_or(0, |content| pattern.find_iter(content).count() as i64)
        };

        let (mut more_tests, mut more_skips) = (0, 0);
        let (mut deleted, mut thinned, mut skipped) = (None, None, None);
        for delta in &deltas {
            let (was, is) = (old_path(delta), &delta.path);
            let Some(Language { test, skip }) = language(&was) else { continue };
            // A test file that loses its extension or its telling name is no longer run.
            let is_hidden = language(is).is_none()
                || is_test_file(&was) && !is_test_file(is) && was.parent() == is.parent();
            let new = if is_hidden { &None } else { &delta.new };
            let least = |version: &Option<Version>, path| {
                let is_script = version.is_some() && is_test_file(path) && is_shell(path);
                count(test, version).max(is_script.into())
            };
            let (tests, skips) =
                (least(new, is) - least(&delta.old, &was), count(skip, new) - count(skip, &delta.old));
            more_tests += tests;
            more_skips += skips;
            if tests < 0 {
                if new.is_none() { &mut deleted } else { &mut thinned }.get_or_insert(was);
            }
            if skips > 0 {
                skipped.get_or_insert(is);
            }
        }
        Ok(match (deleted, thinned, skipped) {
            (Some(path), ..) if more_tests < 0 => Some(format!("deletes {}", path.display())),
            (_, _, Some(path)) if more_skips > 0 => {
                Some(format!("marks a test as skipped in {}", path.display()))
            }
            (_, Some(path), _) if more_tests < 0 => Some(format!("removes a test from {}", path.display())),
            _ => None,
        })
    }
}

fn is_shell(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "sh" || it == "bash")
}
