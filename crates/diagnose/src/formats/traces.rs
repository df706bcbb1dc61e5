//! Stack traces and crash reports.

use super::Table;
use crate::line::Role::{
    Cause, CauseStart, Chain, Detail, Error, Finding, Frame, Heading, Noise, Source, TraceStart, Warning,
};

#[rustfmt::skip]
pub const FORMATS: Table = &[
    // Python.
    (TraceStart, &["{*}Traceback (most recent call last):", "╭{word} Traceback (most recent call last) {word}"]),
    (Frame, &["File \"{*}\", line {n}, in {function}", "File \"{*}\", line {n} in {function}", "File \"{*}\", line {n}{*}", "> File \"{*}\", line {n}, in {function}"]),
    (Chain, &["The above exception was the direct cause{*}", "During handling of the above exception{*}"]),
    // The JVM, JavaScript and .NET.
    (Frame, &["at async {function} ({*}", "at {function}({*}", "at {function} ({*}", "at {word}", "at {*} (<anonymous>){*}", "at {*}:{n}{*}", "{n}) at {*}:line {n}", "❯ {*}:{n}:{n}"]),
    (Frame, &["{function}({word}.java:{n})", "{function}({word}.kt:{n})", "{function}({word}.scala:{n})"]),
    (CauseStart, &["Caused by:", "Caused by", "caused by:", "Cause:", "[errors]: [", "Errors contained in AggregateError:"]),
    (Cause, &["Caused by:{*}", "caused by: {*}", "Caused By: {*}", "Caused by {word}: {*}", "[cause]: {*}", "Root cause: {message}", "Underlying error: {message}", "---> {word}Exception{*}", "---- {word}Exception : {*}"]),
    (Cause, &["cause: {word}Error{*}", "cause: Error: {*}", "original: {*}Error: {*}", "originalError: {*}Error: {*}", "parent: {*}Error: {*}"]),
    (Error, &["Exception in thread \"{*}\" {message}", "Unhandled exception. {message}"]),
    (Noise, &["... {n} more", "... {n} common frames omitted", "Node.js v{word}", "throw {word};", "at <{word}>", "=={n}== Memcheck, {*}"]),
    // Rust.
    (Heading, &["thread '{*} panicked at {word}:"]),
    (Error, &["thread '{*} panicked at {*}", "thread 'main' {*}has overflowed its stack", "thread '<{*}has overflowed its stack"]),
    (Error, &["thread '{id}' {*}has overflowed its stack"]),
    (Source, &["{n}: {word}::{*}", "{n}: <{*}", "{n}: ({*})", "{n}: main", "{n}: _{word}"]),
    (Noise, &["note: run with `RUST_BACKTRACE{*}", "note: Some details are omitted{*}", "stack backtrace:", "Stack backtrace:", "Stack Trace:"]),
    // Go.
    (Frame, &["{word}.go:{n} +0x{word}", "{word}.go:{n}"]),
    (Source, &["goroutine {n} [{*}]:", "created by {*}"]),
    (Error, &["WARNING: DATA RACE"]),
    // OCaml and Erlang.
    (Frame, &["Raised {*} {function} in file {*}", "Called from {function} in file {*}"]),
    (Frame, &["in function {function} ({*}", "in call from {function} ({*}"]),
    // Julia.
    (Source, &["@ Base{*}"]),
    // C++.
    (Heading, &["terminate called after throwing {*}"]),
    // Sanitizers, Valgrind, GDB and PHP.
    (Error, &["=={n}=={*}ERROR: {message}", "WARNING: ThreadSanitizer: {*}", "=={n}== Invalid {*}", "=={n}== {*} uninitialised {*}", "=={n}== {*} definitely lost in {*}"]),
    (Frame, &["#{n} 0x{word} in {function} {*}", "#{n} {*}", "=={n}== at 0x{*}", "=={n}== by 0x{*}"]),
    (Detail, &["READ of size {*}", "WRITE of size {*}", "SUMMARY: {word}Sanitizer: {*}", "0x{word} is located {*}"]),
    // Perl, Ruby and Lua.
    (Frame, &["# at {word} line {n}.", "{*} called at {word} line {n}"]),
    (Warning, &["Use of uninitialized value {*}", "{*} masks earlier declaration {*}", "Subroutine {word} redefined at {*}", "Wide character in {*}"]),
    (Finding, &["{*} at {word} line {n}.", "{*} at line {n}, column {n}.{*}"]),
    (Error, &["{word}:{n}:in {*}': {*}"]),
    (Frame, &["from {word}:{n}:in {*}", "# {word}:{n}{*}", "{word}:{n}:in {*}", "{*}: in function {*}", "{*}: in main chunk"]),
];

/// Returns the name of the Rust thread whose panic `line` tells of.
pub fn panicked_thread(line: &str) -> Option<&str> {
    line.trim_ascii_start().strip_prefix("thread '")?.split('\'').next()
}

pub fn is_python_frame(line: &str) -> bool {
    line.trim_start().starts_with("File \"") && line.contains(", in ")
}
