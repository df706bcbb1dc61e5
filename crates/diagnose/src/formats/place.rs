//! Finds the source location that a line names, and tells the user's code from libraries.

use crate::Location;
use crate::line::Place;
use crate::text::search::{has_byte, split_last};
use crate::text::{is_word_byte, run_length, run_length_back, starts_with};

/// What stands between a file's name and its line number.
#[rustfmt::skip]
const BEFORE_LINE: [&str; 25] = [
    ":", ": ", ":[", ":(", ": (", "(", " (", " ", "#", " @ ", "\":", "\"]:", ",line=", ":line ", ": line ", ", line ", ", line: ", " line ",
    " (line ", " on line ", "\" line ", "\", line ", "\" (inlined), line ", "' line ", "' line: ",
];
/// `example.com:443` is no place.
const NOT_EXTENSIONS: [&str; 13] =
    ["log", "com", "org", "net", "io", "dev", "edu", "gov", "local", "internal", "example", "invalid", "jar"];
const FILES_WITHOUT_EXTENSION: [&str; 5] = ["Makefile", "Dockerfile", "Rakefile", "Gemfile", "Jenkinsfile"];

#[rustfmt::skip]
const LIBRARY_STARTS: [&str; 9] = [
    "ext:", "dart:", "memory:", "<", "internal/modules/", "internal/process/", "library/core/", "library/std/", "../csu/",
];
#[rustfmt::skip]
const LIBRARY_FUNCTIONS: [&str; 26] = [
    "java.", "javax.", "jdk.", "sun.", "com.sun.", "scala.", "kotlin.", "groovy.", "sbt.", "junit.", "org.junit.", "org.testng.",
    "org.opentest4j.", "org.assertj.", "org.hamcrest.", "org.mockito.", "org.scalatest.", "org.gradle.", "org.apache.maven.",
    "org.codehaus.", "org.springframework.", "__interceptor_", "__libc_", "Stdlib", "eunit_", "org.apache.groovy.",
];

/// Returns the first place in `line` that is in the user's code, or else the first of any.
pub fn find(line: &str, function: Option<&str>) -> Option<Place> {
    // Each place has a number.
    has_byte(line, |byte| byte.is_ascii_digit()).then_some(())?;
    let mut places = memchr::memchr_iter(b'.', line.as_bytes())
        .filter_map(|dot| with_extension(line, dot))
        .map(|location| place(Location { function: function.map(str::to_owned), ..location }));
    let Some(first) = places.next() else { return without_extension(line).map(place) };
    Some(if first.is_library { places.find(|place| !place.is_library).unwrap_or(first) } else { first })
}

/// An error that is raised anew gets a second place before its own, as in `a.lua:9: no ruler: a.lua:2: no size`.
/// A test's place is the better one to give.
pub fn innermost(line: &str, outer: Place) -> Place {
    let file = &outer.location.file;
    if file.contains("test") || line.starts_with(file.as_str()) {
        return outer;
    }
    let mut parts = line.rsplit(": ").skip(1).filter(|part| !part.contains(' '));
    parts.find_map(|part| find(part, None)).filter(|inner| !inner.is_library).unwrap_or(outer)
}

/// Judges whose code `location` lies in.
pub fn place(location: Location) -> Place {
    let file = &location.file;
    let function = location.function.as_deref().map_or("", |name| name.strip_prefix("app//").unwrap_or(name));
    let is_library = LIBRARY_STARTS.iter().any(|start| starts_with(file, start))
        || is_in_library_folder(file)
        || is_go_library(file)
        // What starts an installed program.
        || split_last(file, "/bin/").is_some_and(|(_, name)| !name.contains('.'))
        // A compiled Python module gives the paths that it was built from.
        || (file.ends_with(".pyx") || file.ends_with(".pxi")) && location.column.is_none()
        || LIBRARY_FUNCTIONS.iter().any(|start| starts_with(function, start));
    // A package's tests may be run where it is installed.
    let is_test = file.contains("/tests/test_");
    Place { location, is_library: is_library && !is_test }
}

#[rustfmt::skip]
fn is_in_library_folder(file: &str) -> bool {
    let parts: Vec<&[u8]> = file.as_bytes().split(|byte| matches!(byte, b'/' | b'\\')).collect();
    (0..parts.len()).any(|at| match parts[at..] {
        [b"site-packages" | b"dist-packages" | b"node_modules" | b"gems" | b"vendor" | b".rustup" | b"libsanitizer" | b"sysdeps", _, ..]
        | [b"usr", b"lib" | b"lib64" | b"include" | b"share", ..]
        | [b"usr", b"local", b"lib" | b"include" | b"go", ..]
        | [_, b"rustc" | b"Lib", _, ..] | [b".cargo", b"registry", ..] | [b"pkg", b"mod", ..] => true,
        [b"lib" | b"lib64", name, _, ..] => name.starts_with(b"python") || name == b"ruby",
        _ => false,
    })
}

/// Go's own packages lie in the `src` of wherever it is installed.
fn is_go_library(file: &str) -> bool {
    const ROOTS: [&str; 4] = ["/go", "/libexec", "/x64", "/arm64"];
    #[rustfmt::skip]
    const PACKAGES: [&str; 16] = [
        "runtime", "testing", "time", "sync", "net", "os", "io", "reflect", "internal", "encoding", "database", "context",
        "syscall", "strings", "sort", "fmt",
    ];
    let is_package = |(root, path): (&str, &str)| {
        ROOTS.iter().any(|name| root.ends_with(name))
            && PACKAGES.contains(&path.split('/').next().unwrap_or_default())
    };
    file.ends_with(".go") && (file == "_testmain.go" || file.split_once("/src/").is_some_and(is_package))
}

/// Tells whether `text` is one path and nothing else, as linters print above a file's findings.
pub fn is_path(text: &str) -> bool {
    text.bytes().all(|byte| is_path_byte(byte) || byte == b':')
        && text.rsplit_once('.').is_some_and(|(_, extension)| is_extension(extension))
}

/// Reads `12` or `12:5` at the start of `text` as a position in `file`.
pub fn at_position(file: &str, text: &str) -> Option<Location> {
    let (line, rest) = leading_number(text)?;
    let column = rest.strip_prefix([':', ',']).and_then(leading_number).map(|(column, _)| column);
    let goes_on = rest.starts_with(|c: char| c.is_ascii_alphabetic())
        || rest.strip_prefix('.').and_then(leading_number).is_some()
            && rest.split(['-', ' ']).next().is_some_and(|word| word.matches('.').count() > 1);
    (line > 0 && !goes_on).then(|| Location { file: file.to_owned(), line, column, function: None })
}

fn with_extension(line: &str, dot: usize) -> Option<Location> {
    let bytes = line.as_bytes();
    let end = dot + 1 + run_length(&bytes[dot + 1..], |byte| byte.is_ascii_alphanumeric());
    if matches!(bytes.get(end), Some(b'.' | b'/' | b'-')) || !is_extension(&line[dot + 1..end]) {
        return None;
    }
    let rest = &line[end..];
    let starts_with_digit = |text: &&str| text.starts_with(|c: char| c.is_ascii_digit());
    let position = BEFORE_LINE
        .iter()
        .find_map(|lead| starts_with(rest, lead).then(|| &rest[lead.len()..]).filter(starts_with_digit));
    let start = || dot - run_length_back(&bytes[..dot], is_path_byte);
    let Some(position) = position else {
        // Babel: `a.js: Unexpected token (2:6)`.
        if let Some(message) = rest.strip_prefix(": ").filter(|message| message.ends_with(')')) {
            let location = at_position(&line[start()..end], message.rsplit_once(" (")?.1);
            return location.filter(|location| location.column.is_some());
        }
        // `a.dot: syntax error in line 2`.
        if let Some(message) = rest.trim_start_matches(['\'', '"']).strip_prefix([':', ','])
            && let Some(at) = memchr::memmem::find(message.as_bytes(), b" line ")
            && !message[..at].contains('.')
            && !line[..start()].ends_with(':')
        {
            return at_position(&line[start()..end], &message[at + " line ".len()..]);
        }
        // Sass and Terraform: `on line 3 of a.scss`.
        let before = line[..start()].trim_end_matches("file ").strip_suffix(" of ")?;
        return at_position(&line[start()..end], before.rsplit_once("line ")?.1);
    };
    let mut start = start();
    // `items.push(3)` is a call, and `a.ts(3,5): error` a place.
    let closing = position.trim_start_matches(|c: char| c.is_ascii_digit() || ",: ".contains(c));
    let stands_as_place =
        ["", "in", "at"].contains(&line[..start].trim_end().rsplit(' ').next().unwrap_or_default());
    let has_column = position[..position.len() - closing.len()].contains(',');
    let is_place = closing.starts_with("):")
        || closing.starts_with(')') && stands_as_place && has_column && !closing.ends_with(';')
        || closing.starts_with(") ") && line[start..dot].contains('/');
    if start == dot || rest.trim_start().starts_with('(') && !rest.starts_with(" (line ") && !is_place {
        return None;
    }
    // Sass says `a.scss 2:9` and testthat `(@a.R#41)`, but `a.txt 12:30:01` and `a.md#2` are no places.
    let after_line = position.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_column = after_line.strip_prefix(':').and_then(leading_number).map(|(_, after)| after);
    match &rest[..rest.len() - position.len()] {
        " " if !after_column
            .is_some_and(|after| after.is_empty() || after.starts_with(['-']) || after.starts_with("  ")) =>
        {
            return None;
        }
        "#" if !line[start..].starts_with('@') => return None,
        "#" => start += 1,
        // Kotlin: `a.kt: (3, 5): …`.
        ": (" if after_line.starts_with(", ") && after_line.contains("): ") => {
            return at_position(&line[start..end], position);
        }
        _ => {}
    }
    // Dash says `a.sh: 2: …`, but `a.txt: 2 lines` is no place.
    if rest.starts_with(": ") && !rest.starts_with(": line ") && !after_line.starts_with(':') {
        return None;
    }
    let before = &line[..start];
    if rest.starts_with("\",") {
        start = before.rfind('"').map_or(start, |quote| quote + 1);
    } else if let Some(scheme) =
        ["ext:", "dart:", "res:", "webpack:"].iter().find(|scheme| before.ends_with(*scheme))
    {
        start -= scheme.len();
    } else if before.ends_with("file:") {
        start += if line[start..].starts_with("//") { 2 } else { 0 };
    } else if before.ends_with(':') && line[start..].starts_with("//") {
        return None;
    } else if matches!(before.as_bytes(), [.., b'A'..=b'Z', b':']) && line[start..].starts_with(['\\', '/']) {
        start -= 2;
    }
    at_position(&line[start..end], position)
}

fn without_extension(line: &str) -> Option<Location> {
    if let Some(rest) = line.strip_prefix("File \"") {
        let (file, position) = rest.split_once("\", line ")?;
        return at_position(file, position);
    }
    let colon = memchr::memchr_iter(b':', line.as_bytes()).find(|&at| line[..at].ends_with("file"))?;
    let start = colon - run_length_back(&line.as_bytes()[..colon], is_path_byte);
    FILES_WITHOUT_EXTENSION.iter().find(|name| line[..colon].ends_with(*name))?;
    at_position(&line[start..colon], &line[colon + 1..])
}

fn is_extension(text: &str) -> bool {
    text.len() <= 8
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !NOT_EXTENSIONS.contains(&text)
}

fn is_path_byte(byte: u8) -> bool {
    is_word_byte(byte)
        || !byte.is_ascii()
        || matches!(byte, b'/' | b'\\' | b'.' | b'-' | b'+' | b'@' | b'~' | b'$' | b'%')
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(run_length(text.as_bytes(), |byte| byte.is_ascii_digit()));
    Some((digits.parse().ok()?, rest))
}
