//! Compilers, linkers, build tools and package managers.
//!
//! A plain `file:line: error: …` needs no entry: the vocabulary and the search for places read it.

use super::Table;
use crate::line::Role::{
    Cause, Complaint, Detail, Error, Excuse, FailedTest, Finding, Frame, Heading, Noise, Passed, Source,
    Verdict, Warning,
};

#[rustfmt::skip]
pub const FORMATS: Table = &[
    // Quoted source, and the marks under it.
    (Error, &["{n} | ERROR | {*}"]),
    (Detail, &["> {n} |{*}", "> {n} │{*}", "| {*}^ {*}"]),
    (Source, &["{n} |{*}", "{n}|{*}", "{n} │{*}", "|", "| {*}"]),
    // GCC, Clang, rustc and linkers. ShellCheck prints as GCC does, but fails on a note.
    (Finding, &["{word}: note: {*} [SC{n}]"]),
    (Frame, &["--> {word}", "┌─ {word}", "In file included from {*}", "from {word}:{n}{*}", "{word}: required from {*}", "{word}: note: {*}"]),
    (Source, &["{word}: In function {*}", "{word}: In member function {*}", "{word}: In instantiation of {*}"]),
    (Error, &["{*}undefined reference to {*}", "{*}multiple definition of {*}"]),
    (Heading, &["Undefined symbols for architecture {*}"]),
    (Verdict, &["collect2: error: {*}", "{word}: error: linker command failed{*}", "error: aborting due to {*}", "compilation terminated."]),
    (Verdict, &["error: could not compile {*}", "error: Could not compile {*}", "error: test failed{*}", "error: test run failed", "error: build failed", "error: linking with {*}"]),
    (Noise, &["For more information about {*}", "Some errors have detailed explanations{*}"]),
    // Make, Ninja, CMake and Rake.
    (Verdict, &["{word}: *** {*} Error {n}{*}", "{word}: recipe for target {*}", "{word}: Target {*} not remade {*}", "ninja: build stopped{*}", "FAILED: {id}", "FAILED: {*}", "-- Configuring incomplete{*}"]),
    (Noise, &["{word}: Entering directory {*}", "{word}: Leaving directory {*}", "{word}: *** Waiting for unfinished{*}"]),
    (Error, &["{word}: *** {*} Stop."]),
    (Heading, &["CMake Error{*}:", "rake aborted!"]),
    (Noise, &["checking {*}... {*}", "-- Looking for {*}", "-- Performing Test {*}", "-- Installing: {*}"]),
    // javac, Maven and Gradle. A type variable may be called `E`, which is also pytest's mark.
    (Source, &["{word} extends {*} declared in {*}"]),
    (Noise, &["[ERROR]", "[INFO]", "[INFO] ---{*}", "[ERROR] -> [Help {n}]", "[ERROR] [Help {n}] {*}", "[ERROR] To see the full stack{*}"]),
    (Noise, &["[ERROR] Re-run Maven {*}", "[ERROR] For more information {*}", "[ERROR] After correcting {*}", "[ERROR] Please refer to {*}"]),
    (Noise, &["[ERROR] mvn <{word}> -rf {*}", "[INFO] Download{*}", "* Try:", "{*}Run with --{*}", "* Get more help at {*}", "> Get more help at {*}"]),
    (Verdict, &["{*}BUILD FAILURE", "[INFO] {*} FAILURE [{*}]", "{*}BUILD FAILED{*}", "FAILURE: Build {*}", ":{word} FAILED", "> Task {word} FAILED", "[ERROR] COMPILATION ERROR{*}"]),
    (Heading, &["* What went wrong:"]),
    // npm, Yarn, pip and tox.
    (Noise, &["npm {word} A complete log of this run{*}", "npm {word} {word}-debug{*}", "npm {word} path {word}", "npm {word} workspace {word}", "npm {word} location {word}", "npm {word} command sh -c {*}", "npm ERR! This is {*}", "npm ERR!", "npm error"]),
    (Noise, &["info Visit https://yarnpkg{*}", "note: This error originates from{*}", "Requirement already satisfied{*}"]),
    (Verdict, &["npm ERR! code {*}", "npm ERR! errno {*}", "npm ERR! Exit status {*}", "npm ERR! Failed at {*}", "npm ERR! Test failed{*}"]),
    (Verdict, &["npm error code {*}", "npm error Lifecycle script {*}", "error Command failed with {*}", "ELIFECYCLE {*}"]),
    (Verdict, &["error: subprocess-exited-with-error", "× {*} did not run successfully.", "error: command '{*}' failed with {*}"]),
    (Verdict, &["ERROR: Failed building wheel {*}", "ERROR: Could not build wheels {*}", "ERROR: InvocationError{*}"]),
    (Verdict, &["{word}: FAIL code {n} {*}", "{word}: exit {n} ({*}", "evaluation failed :( {*}"]),
    (Warning, &["{*}✕ unmet peer {*}"]),
    // Linters that rank their codes, and formatters.
    (Error, &["{word}: E{n}: {*}", "{word}: F{n}: {*}", "{word}: F8{n} {*}", "{word}: E9{n} {*}"]),
    (Error, &["{n}:{n} ✖ {*}"]),
    (Warning, &["{word}: C{n}: {*}", "{word}: R{n}: {*}", "{n}:{n} ⚠ {*}"]),
    (Finding, &["would reformat {*}", "Would reformat: {*}", "Diff in {*}"]),
    (Heading, &["{word}:{n}:{n} lint/{*}", "{word} format ━{*}"]),
    (Error, &["× File content differs {*}", "× Formatter would {*}"]),
    (Complaint, &["- files were modified by this hook"]),
    (Verdict, &["× Some errors were emitted {*}", "[ERROR] {word} » {*}"]),
    // Loggers that print as glog or Rich does, and miette's causes.
    (Error, &["E{n} {word} {n} {word}] {message}", "F{n} {word} {n} {word}] {message}"]),
    (Error, &["ERROR {message} {word}.py:{n}", "[{n}/{n}/{n} {word}] ERROR {message} {word}.py:{n}"]),
    (Cause, &["╰─▶ {message}", "├─▶ {message}"]),
    // PHP's `print_r`.
    (Noise, &["[{word}] => Array", "[{word}] =>"]),
    (Error, &["[message] => {message}", "[error] => {message}"]),
    // An error in XML.
    (Verdict, &["<Error>"]),
    (Complaint, &["<Message>{message}</Message>"]),
    // Kotlin, Elixir, APT and prove.
    (Error, &["e: {*}", "** ({word}) {*}", "E: {*}"]),
    (Warning, &["w: {*}", "W: {*}"]),
    (Verdict, &["Parse errors: No plan found{*}"]),
    // What a program says about its arguments is no report.
    (Excuse, &["Usage:{*}", "usage: {*}"]),
    // Link checkers and other tools that list what they found, and what they let pass.
    (Heading, &["Issues :-(", "Issues:", "Problems:"]),
    (Excuse, &["> White listed:", "Known failures{*}:", "Expected failures{*}:", "Ignored:", "Skipped:"]),
    // Terraform.
    (Frame, &["│ on {word} line {n}{*}"]),
    (Source, &["│ {n}: {*}"]),
    // Ansible.
    (Source, &["TASK [{*}] *{*}"]),
    (Passed, &["ok: [{word}]{*}", "changed: [{word}]{*}", "skipping: [{word}]{*}"]),
    (FailedTest, &["fatal: [{id}]: {*}", "failed: [{id}] {*}"]),
    // dbt.
    (Heading, &["{word} Error in {word} {id} ({word}.sql)"]),
    // SQLite and FFmpeg.
    (Error, &["{word} error near line {n}: {*}"]),
    (Verdict, &["[{*}] Terminating thread with {*}", "[{*}] Task finished with error code{*}", "{*}: Generic error in an external library", "Conversion failed!"]),
    // The marks of small programs.
    (Error, &["[E] {*}"]),
    (Warning, &["[W] {*}"]),
    (Complaint, &["!! {*}"]),
    // Git, ShellCheck and TeX.
    (Finding, &["^{word} SC{n} (warning){*}"]),
    (Warning, &["^{word} SC{n} (info){*}", "^{word} SC{n} (style){*}"]),
    (Noise, &["https://www.shellcheck.net/wiki/{*}"]),
    (Error, &["CONFLICT ({*}", "^{word} SC{n}{*}", "! {*}Error{*}", "! Undefined {*}", "! Missing {*}"]),
    (Finding, &["Overfull \\hbox {*}"]),
    // Progress.
    (Noise, &["Downloading{*}", "Downloaded{*}", "Compiling {*}", "Collecting {*}", "Fetching {*}", "Installing {*}", "Unpacking {*}"]),
    (Noise, &["Get:{n} {*}", "Setting up {*}", "Preparing to unpack {*}", "Selecting previously {*}", "Progress ({n}){*}", "go: downloading {*}", "- hook id: {*}"]),
];
