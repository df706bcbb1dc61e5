//! One adapter for each agent. An adapter keeps no state, so lines can be read on several cores.
//!
//! Formats change often, so an adapter passes over any line or field that it does not know.

mod claude;
mod codex;
mod field;
mod gemini;
mod opencode;

use crate::signal::Signals;
use crate::{Agent, HiddenWaits};

/// Adds the signals in a line of `agent`'s stdout or transcript.
pub(crate) fn read_line(agent: Agent, line: &str, signals: &mut Signals) {
    // Files that were joined together have a BOM at each seam.
    let line = line.trim_start_matches('\u{feff}');
    match agent {
        _ if line.trim_ascii_start().is_empty() => None,
        Agent::Codex => codex::read(line, signals),
        Agent::Claude => claude::read(line, signals),
        Agent::Gemini => gemini::read(line, signals),
        Agent::Opencode => opencode::read(line, signals),
    };
}

/// Adds the signals in a line of `agent`'s stderr.
pub(crate) fn read_stderr(agent: Agent, line: &str, signals: &mut Signals) {
    match agent {
        Agent::Codex | Agent::Claude => {}
        Agent::Gemini => gemini::read_stderr(line, signals),
        Agent::Opencode => opencode::read_stderr(line, signals),
    }
}

/// Returns which retries `agent` prints nothing about.
pub(crate) fn hidden_in_stream(agent: Agent) -> Option<HiddenWaits> {
    matches!(agent, Agent::Codex | Agent::Opencode).then_some(HiddenWaits::Some)
}

/// Returns which retries `agent` writes nothing about on disk.
pub(crate) fn hidden_in_transcript(agent: Agent) -> Option<HiddenWaits> {
    (agent != Agent::Claude).then_some(HiddenWaits::All)
}
