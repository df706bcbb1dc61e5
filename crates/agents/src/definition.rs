//! All that sets one agent apart from the others.

use unstall_events::HiddenWaits;

use crate::signal::Signals;

/// One agent: how it is started, and how its output is read.
pub(crate) struct Definition {
    /// The name of its program.
    pub name: &'static str,
    /// The arguments that make it print its stream. They grant no permission.
    pub preset: &'static [&'static str],
    /// The arguments that come last, after the user's.
    pub closing: &'static [&'static str],
    /// The argument before the ID of a conversation to go on with.
    pub resume: &'static str,
    /// The option under which it saves no conversation.
    pub unsaved: Option<&'static str>,
    /// The option before the most that it may spend, in US dollars.
    pub budget: Option<&'static str>,
    /// Returns the options that let it edit, and run the commands that start with these words.
    pub permissions: fn(&[String]) -> Vec<String>,
    /// What to do about a denial, if those options are no help.
    pub remedy: Option<&'static str>,
    /// Says whether it takes an `@` after this character for the start of a file's name.
    pub attaches_after: fn(char) -> bool,
    pub reports_cost: bool,
    /// Adds the signals in a line of its stdout or transcript.
    pub read: fn(&str, &mut Signals) -> Option<()>,
    /// Adds the signals in a line of its stderr.
    pub read_stderr: fn(&str, &mut Signals),
    /// Which retries it prints nothing about.
    pub hidden_in_stream: Option<HiddenWaits>,
    /// Which retries it writes nothing about on disk.
    pub hidden_in_transcript: Option<HiddenWaits>,
}

impl Definition {
    /// Adds the signals in a line of its stdout or transcript.
    pub fn read_line(&self, line: &str, signals: &mut Signals) {
        // Files that were joined together have a BOM at each seam.
        let line = line.trim_start_matches('\u{feff}');
        if !line.trim_ascii_start().is_empty() {
            (self.read)(line, signals);
        }
    }
}
