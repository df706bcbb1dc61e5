//! The stretches of output in which lines mean something other than their words suggest.

use crate::formats;
use crate::formats::phrases::{self, Phrase};
use crate::line::{Meaning, Role};

/// How far Mocha indents the titles under a failure's number.
const TITLE_INDENT: usize = 5;

/// A line, and what is known of those above it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    /// Without what a logger put before it.
    pub body: &'a str,
    /// Without its indentation too.
    pub text: &'a str,
    pub indent: usize,
    pub follows_blank: bool,
    pub previous: Role,
}

#[derive(Default, Clone, Copy)]
pub enum Block {
    #[default]
    None,
    /// A Python traceback whose frames are indented deeper than this.
    Trace { indent: usize },
    /// The line under a bare `Caused by:`, and a numbered list under that or under a bare `Error:`.
    Causes,
    /// The script and environment that GitHub Actions prints before it runs them.
    StepHeader,
    /// The source that pytest quotes under a test's name.
    QuotedTest,
    /// The lines under a numbered failure, where Mocha and Minitest go on to name the test.
    Numbered { indent: usize },
    /// The lines that pytest marks with `E`.
    Explanation,
    /// The report of an expected failure, or what a test printed on its way.
    Excused { indent: usize, kind: Excuse },
    /// The names under Cargo's `failures:`, and under the `running tests:` that Go prints when they time out.
    Names,
    /// The trace of a Ruby exception. Its cause follows with no word between them.
    RubyTrace,
    /// The exception that ended a thread. One that follows it is another thread's, and no cause.
    RubyThread,
    /// What Gradle says went wrong, with each cause behind a `>`.
    WentWrong,
    /// The line under Jest's `●` and a test's name, which is the message of what it threw.
    Thrown,
    /// A diff, whose unchanged lines are indented deeper than this.
    Diff { indent: usize },
}

/// What an excused block runs up to.
#[derive(Clone, Copy, PartialEq)]
pub enum Excuse {
    /// A line that is indented no deeper than its first, other than a numbered item.
    Indented,
    /// A line that is neither indented deeper nor a comment of TAP.
    Comments,
    /// The next line of equals signs.
    Section,
    /// A blank line.
    Paragraph,
    /// A verdict.
    List,
}

impl Block {
    /// Returns the block that `line` opens, if it does, and corrects its `meaning`. It stands in this one.
    pub fn opened_by(self, line: Seen, meaning: &mut Meaning) -> Option<Self> {
        let Seen { body, text, indent, .. } = line;
        let (block, role) = match meaning.role {
            Role::Excuse => (Self::Excused { indent, kind: Excuse::opened_by(text) }, None),
            Role::Error | Role::Cause if is_ruby_exception(text) && !matches!(self, Self::RubyThread) => {
                (Self::RubyTrace, None)
            }
            _ if text.ends_with("(report_on_exception is true):") => (Self::RubyThread, None),
            _ if text == "* What went wrong:" => (Self::WentWrong, None),
            _ if text == "running tests:" => (Self::Names, Some(Role::Noise)),
            Role::Verdict if body == "failures:" => (Self::Names, None),
            Role::TraceStart => {
                (Self::Trace { indent: body.len() - body.trim_start_matches([' ', '|', '+']).len() }, None)
            }
            Role::CauseStart => (Self::Causes, Some(Role::Source)),
            Role::Error if text == "Error:" => (Self::Causes, None),
            Role::DiffStart => (Self::Diff { indent }, Some(Role::Source)),
            // As in `mismatch (-want +got):`, an error may give the key to its own diff.
            _ if text.ends_with("):") && text.rsplit_once("(-").is_some_and(|(_, key)| key.contains('+')) => {
                (Self::Diff { indent }, Some(Role::Error))
            }
            Role::StepStart if text.starts_with("##[group]") => (Self::StepHeader, None),
            Role::FailedTest if text.starts_with('●') => (Self::Thrown, None),
            Role::FailedTest if text.starts_with('_') => (Self::QuotedTest, None),
            Role::FailedTest
                if text.starts_with(|c: char| c.is_ascii_digit()) && self.test_named_by(line).is_none() =>
            {
                (Self::Numbered { indent }, None)
            }
            Role::Error | Role::Frame if text.starts_with("E ") => (Self::Explanation, None),
            _ => return None,
        };
        meaning.role = role.unwrap_or(meaning.role);
        Some(block)
    }

    /// Corrects the `meaning` of `line`, which follows this block, and returns what is left of the block.
    pub fn read(self, line: Seen, meaning: &mut Meaning) -> Self {
        let Seen { text, indent, follows_blank, previous, .. } = line;
        let role = meaning.role;
        match self {
            Self::Trace { indent: outer } if role != Role::TraceStart => {
                return if read_trace(line, outer, meaning) { self } else { Self::None };
            }
            Self::Causes if role != Role::Frame => {
                let item = text.split_once(": ").filter(|(number, _)| number.parse::<u8>().is_ok());
                if item.is_none() && previous != Role::Source {
                    return Self::None;
                }
                (meaning.role, meaning.message) =
                    (Role::Cause, Some(item.map_or(text, |(_, cause)| cause).into()));
            }
            Self::StepHeader if text != "##[endgroup]" && !role.closes_failure() => {
                *meaning = Role::Noise.into()
            }
            Self::QuotedTest if indent == 0 && text.starts_with("> ") => *meaning = Role::Detail.into(),
            Self::QuotedTest if role != Role::Frame && indent >= 4 => *meaning = Role::Source.into(),
            Self::QuotedTest | Self::Explanation if gives_variable(text) => *meaning = Role::Source.into(),
            Self::QuotedTest if !text.starts_with(['E', '-', '=']) => {}
            Self::Numbered { indent: outer }
                if !follows_blank && !role.opens_failure() && indent >= outer + TITLE_INDENT => {}
            Self::Explanation if text.starts_with("E ") || text == "E" => {
                // A syntax error's place comes first, and its name last.
                let name = text[1..].trim_start().split_once(": ").map_or("", |(name, _)| name);
                if role != Role::Frame && (!name.ends_with("Error") || name.contains(' ')) {
                    meaning.role = Role::Detail;
                }
            }
            Self::Excused { indent: outer, kind }
                if kind.goes_on(line, outer, role) && !role.closes_failure() =>
            {
                *meaning = if role.strength() > 0.0 { Role::Warning } else { Role::Source }.into();
            }
            Self::Names
                if indent > 0
                    && !follows_blank
                    && (previous == Role::Noise || !text.contains(' ') || text.ends_with("s)")) =>
            {
                *meaning = Meaning { id: text.split(' ').next().map(Box::from), ..Role::FailedTest.into() };
            }
            Self::RubyTrace
                if role == Role::Error
                    && (is_ruby_exception(text) || previous == Role::Error)
                    && !phrases::of(text).has(Phrase::PassedOn) =>
            {
                meaning.role = Role::Cause;
                return Self::None;
            }
            Self::RubyTrace
                if indent > 0
                    || (role == Role::Plain || follows_blank && role.is_free_text())
                        && previous != Role::Frame => {}
            Self::WentWrong if !follows_blank => {
                if let Some(cause) = text.strip_prefix("> ").filter(|_| role != Role::Noise) {
                    (meaning.role, meaning.message) = (Role::Cause, Some(cause.into()));
                }
            }
            Self::Diff { .. } if role == Role::DiffStart || text.starts_with("+++") => {}
            Self::Diff { .. } if text.starts_with(['+', '-']) && role != Role::FailedTest => {
                *meaning = if role == Role::Noise { Role::Noise } else { Role::Change }.into();
            }
            Self::Diff { indent: outer }
                if indent > outer && role != Role::Frame && (!follows_blank || previous != Role::Change) =>
            {
                *meaning = Role::Source.into();
            }
            Self::Thrown if follows_blank && indent > 0 && role.is_free_text() => {
                meaning.role = Role::Error;
                return Self::None;
            }
            _ => return Self::None,
        }
        self
    }

    /// Returns the name that Mocha or Minitest gives a test on `line`, below its number or its suite.
    pub fn test_named_by<'a>(self, line: Seen<'a>) -> Option<&'a str> {
        let Self::Numbered { indent: outer } = self else { return None };
        let method = line.text.trim_end_matches(':').split(" [").next();
        let title = line.text.strip_suffix(':').filter(|_| line.indent >= outer + TITLE_INDENT);
        method
            .filter(|name| line.indent == 0 && name.contains("#test"))
            .or(title)
            .filter(|_| !line.follows_blank)
    }

    /// Tells whether `line` only quotes a test's source or its values, so that JSON in it reports nothing.
    pub fn quotes(self, line: &str) -> bool {
        match self {
            Self::QuotedTest => line.starts_with("    ") || line.starts_with('>') || gives_variable(line),
            Self::Explanation => line.starts_with("E ") || gives_variable(line),
            Self::Diff { .. } => line.starts_with([' ', '+', '-']),
            _ => false,
        }
    }
}

impl Excuse {
    fn opened_by(text: &str) -> Self {
        match () {
            () if text.starts_with('=') => Self::Section,
            () if text.starts_with("not ok") => Self::Comments,
            () if text.starts_with("std") || text.ends_with(") Skipped:") => Self::Paragraph,
            () if text == "successes:" || text.starts_with("There ") => Self::List,
            () => Self::Indented,
        }
    }

    fn goes_on(self, line: Seen, outer: usize, role: Role) -> bool {
        let is_numbered =
            || line.text.split_once(") ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        match self {
            Self::Indented => line.indent > outer || is_numbered(),
            Self::Comments => {
                line.indent > outer
                    || line.text.starts_with("# ") && !matches!(role, Role::FailedTest | Role::Verdict)
            }
            Self::Section => !line.text.starts_with("=="),
            Self::Paragraph => !line.follows_blank,
            Self::List => role != Role::Verdict,
        }
    }
}

/// Reads a line under a Python traceback that is indented by `outer`, and tells whether the trace goes on.
fn read_trace(Seen { body, text, previous, .. }: Seen, outer: usize, meaning: &mut Meaning) -> bool {
    // Rich draws a box around a trace.
    if text.starts_with(['│', '╰']) {
        let place = meaning.place.take().filter(|_| text.contains(" in ") && !text.contains('❱'));
        let role = if place.is_some() { Role::Frame } else { Role::Source };
        *meaning = Meaning { place, ..role.into() };
        return true;
    }
    // The traces of an exception group stand behind a bar.
    let inner = body.trim_start_matches([' ', '|']);
    if text.starts_with('|') {
        *meaning = formats::meaning(inner);
    }
    let goes_on = body.len() - inner.len() > outer || meaning.role == Role::Frame;
    if goes_on && !matches!(meaning.role, Role::Frame | Role::Noise) {
        *meaning = Role::Source.into();
    } else if !goes_on && matches!(previous, Role::Frame | Role::Source | Role::Noise) && is_exception(inner)
    {
        *meaning = Meaning { message: Some(inner.into()), ..Role::Raised.into() };
    }
    goes_on
}

/// pytest prints the arguments of a function above it, and its local variables under its error.
fn gives_variable(text: &str) -> bool {
    text.split_ascii_whitespace().nth(1) == Some("=") && !text.starts_with("E ")
}

fn is_ruby_exception(text: &str) -> bool {
    text.ends_with(')') && text.contains(":in ") && text.contains("': ")
}

/// An exception's class can have any name, in any script.
fn is_exception(text: &str) -> bool {
    let name = text.split_once(':').map_or(text, |(name, _)| name);
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._<>".contains(c))
}
