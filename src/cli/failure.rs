//! Turns an error into a message and an exit code.

use std::io;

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

/// Prints `error` and returns its exit code.
pub fn report(error: &anyhow::Error) -> u8 {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    eprintln!("error: {error:#}");
    error.downcast_ref::<Refusal>().map_or(1, |refusal| {
        eprintln!("hint: {}", refusal.hint);
        2
    })
}
