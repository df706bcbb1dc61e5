//! Turns an error into a message and an exit code.

use std::ffi::OsString;
use std::io::{self, Write};

use unstall_events::printable;

use super::output::{BAD, BOLD, WARN};
use unstall_run::RunError;

use crate::Error;

/// Bad usage or input: exit 2, with a hint.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    message: String,
    hint: String,
}

/// Returns the error for bad usage or input.
pub fn refuse(message: impl ToString, hint: impl ToString) -> anyhow::Error {
    Refusal { message: message.to_string(), hint: hint.to_string() }.into()
}

/// Replaces an error that repeats a database's password from `args`, as when a URL is taken for a file.
pub fn without_passwords(error: anyhow::Error, args: &[OsString]) -> anyhow::Error {
    let text = format!("{error:#}");
    let is_shown = |arg: &str| {
        let login = arg.strip_prefix("postgres").and_then(|url| url.split_once(':')?.1.rsplit_once('@'));
        (arg.contains("password=") || login.is_some_and(|(login, _)| login.contains(':')))
            && text.contains(arg)
    };
    match args.iter().filter_map(|arg| arg.to_str()).find(|arg| is_shown(arg)) {
        Some(arg) => {
            let message = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            refuse(message.replace(arg, "(hidden: it holds a password)"), "a log's URL goes after `--log`")
        }
        None => error,
    }
}

/// Prints a warning. A closed stderr is no reason to stop.
pub fn warn(message: impl ToString) {
    let _ = writeln!(anstream::stderr(), "{WARN}warning:{WARN:#} {}", printable(&message.to_string()));
}

/// Prints `error` and returns its exit code.
pub fn report(error: &anyhow::Error) -> u8 {
    let library = error.downcast_ref::<Error>();
    let output =
        if let Some(Error::Io(error)) = library { Some(error) } else { error.downcast_ref::<io::Error>() };
    if output.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    let refusal = error.downcast_ref::<Refusal>();
    let mut stderr = anstream::stderr();
    let _ = writeln!(stderr, "{BAD}error:{BAD:#} {}", printable(&format!("{error:#}")));
    if let Some(hint) = refusal.map(|refusal| &refusal.hint[..]).or(library.and_then(Error::hint)) {
        let _ = writeln!(stderr, "{BOLD}hint:{BOLD:#} {}", printable(hint));
    }
    if refusal.is_some() || library.is_some_and(Error::is_bad_input) { 2 } else { 1 }
}

/// Gives a run's error its hint and its exit code.
pub fn explain(error: RunError) -> anyhow::Error {
    match error {
        RunError::Refused { message, hint } => refuse(message, hint),
        RunError::Queue { ref cause, .. } => refuse(&error, cause.hint()),
        RunError::Log(error) => error.into(),
        error => error.into(),
    }
}
