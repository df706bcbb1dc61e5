//! CI runners and shells: where steps start and end, and what they print around them.

use super::Table;
use crate::line::Role::{Command, Error, Noise, Source, StepFailed, StepPassed, StepStart, Verdict};

#[rustfmt::skip]
pub const FORMATS: Table = &[
    // Travis CI. A command of several lines closes its quote on a line of its own.
    (StepPassed, &["{*}\" exited with 0."]),
    (StepFailed, &["{*}\" exited with {n}.", "{*}\" failed and exited with {n} during {*}"]),
    (StepFailed, &["No output has been received in the last {*}", "The job exceeded the maximum {*}"]),
    (Noise, &["The command {*} Retrying, {n} of {n}.", "{*}Done. Your build exited with {n}.", "Your build has been stopped."]),
    // GitHub Actions and Azure Pipelines.
    (StepStart, &["##[group]Run {*}", "##[section]Starting: {*}", "Post job cleanup."]),
    (StepFailed, &["##[error]Process completed with exit code {*}", "##[error]{word} exited with code {*}"]),
    (StepFailed, &["Error: Process completed with exit code {*}"]),
    (Error, &["::error {*}::{message}%0A{*}", "::error {*}::{message}"]),
    (Noise, &["##[endgroup]", "##[group]{*}", "##[debug]{*}", "[command]{*}"]),
    // GitLab, CircleCI, Buildkite and Jenkins.
    (StepStart, &["Executing \"step_script\" stage{*}", "Running after_script", "Uploading artifacts for failed job"]),
    (StepFailed, &["ERROR: Job failed: {*}", "Exited with code exit status {n}", "{*}The command exited with status {n}"]),
    (StepFailed, &["Build step '{*}' marked build as failure"]),
    (Verdict, &["Finished: FAILURE", "ERROR: script returned exit code {n}"]),
    (Noise, &["[Pipeline] {*}"]),
    // BuildKit. Its stages run side by side, so only the end of one is sure.
    (StepPassed, &["#{n} DONE {word}s"]),
    // RPM builds.
    (StepStart, &["Executing(%{word}): {*}"]),
    (StepFailed, &["error: Bad exit status from {*}"]),
    // A prompt, and `set -x`.
    (Command, &["$ {*}"]),
    (Source, &["++{*}"]),
];
