//! Test runners: which tests passed, which failed, and what they expected.

use super::Table;
use crate::line::Role::{
    Captured, Detail, DiffStart, Error, Excuse, FailedTest, Frame, Heading, Noise, Passed, TestStart, Verdict,
};

/// Most lines of a long run are these, so they are tried before all others.
pub const PASSES: Table = &[(Passed, &["✓{*}", "✔{*}", "√ {*}", "--- PASS: {*}", "PASS {*}"])];

#[rustfmt::skip]
pub const FORMATS: Table = &[
    // Failures that were expected, in any runner's report.
    (Excuse, &["XFAIL {*}", "XFAIL: {*}", "[XFAIL]{*}", "{word} EXPECTED FAIL{*}"]),
    // Diffs, and the keys to them.
    (DiffStart, &["@@ {*}@@{*}", "- Expected{*}", "+ Received{*}", "- Snapshot{*}", "+ actual - expected{*}", "+ expected - actual"]),
    (DiffStart, &["--- Expected", "--- expected"]),
    // Erlang's Common Test.
    (Error, &["{word}:{word} failed on line {n}"]),
    (Verdict, &["{*}*** FAILED test case {*}"]),
    // TAP, as from node:test, bats and prove.
    (Passed, &["ok {*}", "not ok {*}# SKIP{*}", "# Subtest: {*}", "{word} (Wstat: 0 {*} Failed: 0)", "{word} .{word} skipped: {*}"]),
    (Excuse, &["not ok {*}# TODO{*}", "✖ {*} # TODO{*}", "✖ {*}ms) # {*}", "⚠ {*}ms) # {*}", "⚠ {*} # TODO{*}"]),
    (Passed, &["# Failed (TODO) test{*}"]),
    (FailedTest, &["not ok {n} - {title} # {*}", "not ok {n} - {title}", "not ok {n} {title}", "not ok - {title}", "not ok{*}"]),
    (FailedTest, &["# Failed test '{title}'", "{id} (Wstat: {n}{*} Failed: {*}"]),
    (Noise, &["duration_ms: {*}", "failureType: {*}", "severity: {word}"]),
    (Detail, &["message: {*}"]),
    (Verdict, &["# Looks like you {*}", "Failed {n}/{n} {*}", "Failed test: {n}", "Non-zero exit status: {n}", "{n}% tests passed, {*}"]),
    // pytest.
    (Passed, &["{*} PASSED [{*}%]", "{*} SKIPPED {*}[{*}%]", "{*} XFAIL {*}[{*}%]", "[gw{n}] {*} PASSED {*}", "SKIPPED {*}"]),
    (Excuse, &["={word} XFAILURES ={word}", "={word} PASSES ={word}", "={word} warnings summary ={word}"]),
    (Verdict, &["FAILED ({word}={*}", "Status: FAILED", "Result: FAILED"]),
    (FailedTest, &["FAILED {title} - {*}", "FAILED {id}", "SUBFAILED{*} {path} - {*}", "SUBFAILED{*} {path}", "ERROR {path} - {*}", "ERROR {path}"]),
    (FailedTest, &["{id} FAILED", "{title} FAILED [{*}%]", "{title} ERROR [{*}%]"]),
    (FailedTest, &["[gw{n}] {*} FAILED {title}", "[gw{n}] {*} ERROR {title}", "___{word} {*} ___{*}", "_ {word} _"]),
    (TestStart, &["{word}.py::{word}"]),
    (Passed, &["PASSED"]),
    (Captured, &["--{word} Captured {*}--", "--{word} live log {word} {*}--"]),
    (Frame, &["E File \"{*}\", line {n}{*}"]),
    (Error, &["E {message}", "[XPASS(strict)]{*}"]),
    (Frame, &["{word}.py:{n}: in {function}", "{word}.py:{n}: {word}", "{word}.py:{n}:"]),
    // unittest, nose, Automake and Cargo.
    (Passed, &["{*} ... ok", "{*} OK", "{*} ... ignored{*}", "{*} ... skipped{*}", "{*} ... expected failure", "test result: ok.{*}"]),
    (FailedTest, &["FAIL: {case}{*}", "ERROR: {case}{*}", "UNEXPECTED SUCCESS: {case}{*}", "{case}{*} ... FAIL", "{case}{*} ... ERROR"]),
    (FailedTest, &["FAIL: {id}", "FAIL: {title} ({n} of {n})", "FAIL: {*}", "test {title} ... FAILED", "{title} --- FAILED", "---- {title} stdout ----"]),
    (FailedTest, &["{n} of {n} in {id}"]),
    (Heading, &["Failed example:"]),
    (Excuse, &["successes:"]),
    (Noise, &["running {n} test", "running {n} tests"]),
    (Verdict, &["test result: FAILED{*}", "failures:", "Failures:", "Failed tests:", "Failing tests:"]),
    (Detail, &["note: panic did not {*}", "left: {*}", "right: {*}"]),
    // Bazel, Dart, Foundry, Pester, TeamCity and Unity.
    (Passed, &["[+] {*}ms)", "{word}:{n}:{word}:PASS", "{word}:{n}:{word}:IGNORE{*}"]),
    (FailedTest, &["{id} FAILED in {word}s", "{n}:{n} +{n} {*}-{n}: {title} [E]", "[-] {title} {word}s ({word}|{word})"]),
    (Error, &["[FAIL: {message}] {id} ({*}", "{word}:{n}:{id}:FAIL: {message}", "##teamcity[testFailed name='{title}' message='{message}' {*}"]),
    // Clojure.
    (FailedTest, &["FAIL in ({id}) ({*}", "ERROR in ({id}) ({*}"]),
    // nextest.
    (FailedTest, &["FAIL [{*}] ({*}) {word} {id}", "FAIL [{*}] {word} {id}", "TIMEOUT [{*}] {*} {id}", "SIG{word} [{*}] {*} {id}"]),
    // Go, with testify and Ginkgo.
    (Passed, &["--- SKIP: {*}", "? {word} [no test files]"]),
    (TestStart, &["=== RUN {id}", "=== CONT {id}", "=== NAME {id}", "=== NAME"]),
    (Noise, &["=== PAUSE {*}"]),
    (FailedTest, &["--- FAIL: {id} ({*}", "=== FAIL: {word} {id} ({*}", "[FAIL] {title}: {*}", "[FAIL] {title}", "[Fail] {title}", "• [FAILED]{*}", "• Failure{*}"]),
    (Frame, &["Error Trace: {*}"]),
    (Verdict, &["FAIL", "FAIL {word} {n}.{n}s", "FAIL {word} [{word} failed]", "exit status {n}"]),
    // Jest, Vitest, Mocha, Playwright and xcpretty.
    (Passed, &["✅{*}", "{*} ✔", "(pass) {*}", "(todo) {*}", "PASSED: {*}", "○ {*}", "PASS: {*}", "SKIP {*}", "SKIP: {*}", "PASSED {*}", "{*}...Passed", "{*})Skipped"]),
    (Excuse, &["● Console", "console.error", "console.warn", "console.log", "stderr | {word} > {*}", "stdout | {word} > {*}", "Pending:", "Pending: ({*}"]),
    // Linters mark a sentence as runners mark a title.
    (Error, &["● process.exit {*}", "× {*}.", "❌ {*}.", "✖ {*} [{word}-{word}]", "✘ [ERROR] {message}", "✖ fatal {message}", "✖ error {message}", "❌ {word}:{n}:{*}", "❌ {*}error: {*}"]),
    (Verdict, &["● Test suite failed to run", "✖ | {n} {*}", "✗ Build failed{*}", "× {*} failed in {word}", "✖ Given {*} # {*}", "✖ When {*} # {*}", "✖ Then {*} # {*}", "✖ And {*} # {*}", "✖ {n} problem{*}", "✖ found {n} {*}", "✖ failing tests:", "Vitest caught {n} {*}", "{n} failing"]),
    (FailedTest, &["● {title}", "FAIL \"{title}\"", "FAIL {nested}", "FAIL {word}", "FAIL {word} ({*})", "FAIL {id} [ {word} ]", "✗ {id}, {*}", "Test Failed: {title}"]),
    (FailedTest, &["✕ {title}", "✖ {title}", "✗ {title}", "× {title}", "✘ [fail]: {title} Error thrown in test", "✘ [fail]: {title} Rejected promise {*}", "✘ [fail]: {title}", "✘ {title}", "❌ {title}: {*}", "❌ {title} - {*}", "❌ {title}"]),
    (FailedTest, &["{title} ✘ {*}", "{*} => ./{word}:{n}:{n}"]),
    (Noise, &["Error Context: {word}", "Snapshot name: {*}", "⎯{*}⎯", "Error thrown in test:", "Rejected promise returned by test{*}", "This might cause false positive{*}"]),
    (Error, &["expect({*}).{*}"]),
    // GoogleTest, CTest and Meson.
    (Passed, &["[ OK ]{*}", "[ PASSED ]{*}", "[ SKIPPED ]{*}", "{n}/{n} Test {*} Passed {*}", "{n}/{n} {*} OK {word}s"]),
    (TestStart, &["[ RUN ] {id}", "Start {n}: {id}"]),
    (Noise, &["[----------]{*}", ">>> {word}={*}", "Output from these tests are in: {*}", "Use \"--rerun-failed {*}"]),
    (Verdict, &["[ FAILED ] {n} test{*}", "[ ERROR ] {n} error{*}", "Errors while running CTest"]),
    (Error, &["[ ERROR ] --- {message}"]),
    (Frame, &["[ LINE ] --- {*}"]),
    (FailedTest, &["[ FAILED ] {id}, where {*}", "[ FAILED ] {title}", "[ ERROR ] {title}", "{n}/{n} Test #{n}: {title} .{*}***{*}"]),
    (FailedTest, &["{n} - {title} (Failed)", "{n} - {title} (SEGFAULT)", "{n} - {title} (Timeout)", "{n}/{n} {title} FAIL {word}s{*}"]),
    // JUnit, Maven Surefire, Gradle and ScalaTest.
    (Passed, &["{*} PASSED", "{*} SKIPPED", "{*}Tests run: {n}, Failures: 0, Errors: 0{*}"]),
    (Verdict, &["{*}Tests run: {n}, {*}"]),
    (FailedTest, &["[ERROR] {id}({word}.{word}) Time elapsed: {*}", "{id}({word}.{word}) Time elapsed: {*}<<< {*}"]),
    (FailedTest, &["[ERROR] {id} {*}Time elapsed: {*}", "{id} Time elapsed: {*}<<< {*}", "{word} > {title} FAILED"]),
    (FailedTest, &["{n}) {id}({word})", "{*}- {title} *** FAILED ***{*}", "JUnit Jupiter:{word}:{id}"]),
    // RSpec, Minitest, PHPUnit, ExUnit, testthat, XCTest and .NET.
    (Excuse, &["{n}) Skipped:", "There {word} {n} skipped test{*}:", "There {word} {n} incomplete test{*}:", "There {word} {n} risky test{*}:"]),
    (FailedTest, &["rspec {word} # {title}", "{n}) Failure:", "{n}) Error:", "{n}. Failure: {title} (@{*}", "Failure in {id}", "Failure -> {*}", "Error -> {*}"]),
    (FailedTest, &["Failure ({word}): {title}", "Error ({word}.R:{word}): {title}"]),
    (FailedTest, &["{n}) test: {id} ({*}", "{n}) {title}", "Test Case '{title}' failed {*}", "Failed {title} [{*}s]", "{title} [FAIL]"]),
    (Passed, &["Test Case '{*}' passed {*}", "Test Case '{*}' started{*}", "Passed {*} [{*}s]", "Skipped {*} [{*}s]"]),
    (Verdict, &["Failed! - {*}"]),
    (Noise, &["Shared Example Group: {*}"]),
    (FailedTest, &["Failure: {id}({word})", "Failure: {id}({word}):{*}", "(fail) {title}"]),
    // Cucumber, behave and doctest name a test before what it does.
    (TestStart, &["Scenario: {title}", "Scenario Outline: {title}", "TEST CASE: {title}"]),
    (Noise, &["{*}: Executed {n} of {n} {*}"]),
    (Error, &["{word}:{n}:F:{word}:{id}:{n}: {message}", "{word}:{n}:E:{word}:{id}:{n}: {message}"]),
    (Error, &["{word}:{n}: error: Failure in {title}", "{word}({n}): error: in \"{title}\": {*}", "{word}({n}): fatal error: in \"{title}\": {*}"]),
    (Heading, &["Failure/Error:{*}", "{n}.{n}) Failure/Error:{*}", "Error Message:", "{word}:{n}: Failure"]),
    (Error, &["Failed asserting {*}", "Assertion with {word} failed", "<{*}> expected but was{*}"]),
    // What was expected, and what came.
    (Detail, &["Expected{*}", "expected:{*}", "Received{*}", "Got:{*}", "Reason: {*}", "code: assert {*}", "Actual{*}", "actual", "actual:{*}", "actual {*}", "actual={*}", "got:{*}", "want:{*}", "Which is:{*}", "but was:{*}", "But was:{*}", "# got:{*}", "# expected:{*}", "# Structures begin {*}", "# ${word} = {*}"]),
];
