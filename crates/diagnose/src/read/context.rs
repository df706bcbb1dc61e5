//! Corrects what a line means by itself with what the lines above it say.

use super::listing::Listing;
use crate::formats;
use crate::line::{Line, Meaning, Role};
use crate::text::rows::Row;

#[derive(Default)]
pub struct Context {
    block: Block,
    previous: Role,
    listing: Listing,
    /// The last line names the failed test, so the ID before it was only a suite's.
    pub renames_failure: bool,
}

/// A stretch in which lines mean something other than their words suggest.
#[derive(Default, Clone, Copy)]
enum Block {
    #[default]
    None,
    /// A Python traceback whose frames are indented deeper than this.
    Trace { indent: usize },
    /// The list under a bare `Caused by:`.
    Causes { indent: usize },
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
    /// The names under `running tests:`, which Go prints when they time out.
    Running,
    /// The trace of a Ruby exception. Its cause follows with no word between them.
    RubyTrace,
    /// The line after `[errors]: [`, where Node lists what an aggregate error holds.
    Aggregate,
    /// What Gradle says went wrong, with each cause behind a `>`.
    WentWrong,
}

/// What an excused block runs up to.
#[derive(Clone, Copy, PartialEq)]
enum Excuse {
    /// A line that is indented no deeper than its first, other than a numbered item.
    Indented,
    /// The next line of equals signs.
    Section,
    /// A blank line.
    Paragraph,
}

impl Context {
    pub fn meaning(&mut self, line: &str, row: &Row) -> Meaning {
        let body = formats::body(line);
        let text = body.trim_ascii_start();
        let indent = body.len() - text.len();
        let mut meaning = formats::meaning_of_body(text);
        let block = std::mem::take(&mut self.block);
        match block {
            Block::Trace { indent: outer } if meaning.role != Role::TraceStart => {
                // The traces of an exception group stand behind a bar.
                let inner = body.trim_start_matches([' ', '|']);
                if text.starts_with('|') {
                    meaning = formats::meaning(inner);
                }
                // Rich draws a box around a trace.
                if text.starts_with(['│', '╰']) {
                    self.block = block;
                    let place = meaning.place.filter(|_| text.contains(" in ") && !text.contains('❱'));
                    meaning = Meaning {
                        role: if place.is_some() { Role::Frame } else { Role::Source },
                        place,
                        ..Meaning::default()
                    };
                } else if body.len() - inner.len() > outer || meaning.role == Role::Frame {
                    self.block = block;
                    if !matches!(meaning.role, Role::Frame | Role::Noise) {
                        meaning = Role::Source.into();
                    }
                } else if matches!(self.previous, Role::Frame | Role::Source | Role::Noise)
                    && is_exception(inner)
                {
                    meaning = Meaning { message: Some(inner.into()), ..Role::Raised.into() };
                }
            }
            Block::Causes { indent: outer }
                if indent > outer && !row.follows_blank && meaning.role != Role::Frame =>
            {
                self.block = block;
                let cause = text.split_once(": ").filter(|(number, _)| number.parse::<u8>().is_ok());
                meaning.message = Some(cause.map_or(text, |(_, cause)| cause).into());
                meaning.role = Role::Cause;
            }
            Block::StepHeader if text != "##[endgroup]" && !meaning.role.closes_failure() => {
                self.block = block;
                meaning = Role::Noise.into();
            }
            Block::QuotedTest if indent >= 4 && meaning.role != Role::Frame => {
                self.block = block;
                meaning = Role::Source.into();
            }
            Block::QuotedTest if text.starts_with("> ") => {
                self.block = block;
                meaning = Role::Detail.into();
            }
            Block::QuotedTest if !text.starts_with(['E', '-', '=']) => self.block = block,
            Block::Numbered { indent: outer } if !row.follows_blank && !meaning.role.opens_failure() => {
                let method = text
                    .trim_end_matches(':')
                    .split(" [")
                    .next()
                    .filter(|name| indent == 0 && name.contains("#test"));
                match method.or(text.strip_suffix(':').filter(|_| indent >= outer + 5)) {
                    Some(name) => {
                        (meaning.role, meaning.id) = (Role::FailedTest, Some(name.into()));
                        self.renames_failure = true;
                    }
                    None if indent >= outer + 5 => self.block = block,
                    None => {}
                }
            }
            Block::Explanation if text.starts_with("E ") || text == "E" => {
                self.block = block;
                // A syntax error's place comes first, and its name last.
                if !text[1..]
                    .trim_start()
                    .split_once(": ")
                    .is_some_and(|(name, _)| name.ends_with("Error") && !name.contains(' '))
                {
                    meaning.role = if meaning.role == Role::Frame { Role::Frame } else { Role::Detail };
                }
            }
            Block::Excused { indent: outer, kind } => {
                let is_numbered =
                    text.split_once(") ").is_some_and(|(number, _)| number.parse::<u32>().is_ok());
                let goes_on = match kind {
                    Excuse::Indented => indent > outer || is_numbered,
                    Excuse::Section => !text.starts_with("=="),
                    Excuse::Paragraph => !row.follows_blank,
                };
                if goes_on && !meaning.role.closes_failure() {
                    self.block = block;
                    let is_alarming = meaning.role.strength() > 0.0;
                    meaning = if is_alarming { Role::Warning } else { Role::Source }.into();
                }
            }
            Block::Running if indent > 0 => {
                self.block = block;
                meaning = Meaning { id: text.split(' ').next().map(Box::from), ..Role::FailedTest.into() };
            }
            Block::RubyTrace if meaning.role == Role::Error && is_ruby_exception(text) => {
                meaning.role = Role::Cause
            }
            Block::RubyTrace if indent > 0 || meaning.role == Role::Plain && self.previous != Role::Frame => {
                self.block = block
            }
            Block::WentWrong if !row.follows_blank => {
                self.block = block;
                if let Some(cause) = text.strip_prefix("> ").filter(|_| meaning.role != Role::Noise) {
                    (meaning.role, meaning.message) = (Role::Cause, Some(cause.into()));
                }
            }
            Block::Aggregate if meaning.role == Role::Error => meaning.role = Role::Cause,
            _ => {}
        }
        match meaning.role {
            Role::Excuse => {
                let kind = match text {
                    _ if text.starts_with('=') => Excuse::Section,
                    _ if text.starts_with("std") => Excuse::Paragraph,
                    _ => Excuse::Indented,
                };
                self.block = Block::Excused { indent, kind };
            }
            Role::Error | Role::Cause if is_ruby_exception(text) => self.block = Block::RubyTrace,
            _ if text == "* What went wrong:" => self.block = Block::WentWrong,
            _ if text == "running tests:" => {
                self.block = Block::Running;
                meaning.role = Role::Noise;
            }
            _ if text == "[errors]: [" => {
                self.block = Block::Aggregate;
                meaning.role = Role::Source;
            }
            Role::TraceStart => {
                let inner = body.trim_start_matches([' ', '|', '+']);
                self.block = Block::Trace { indent: body.len() - inner.len() };
            }
            // Some runners print Python's frames with no line above them.
            Role::Frame
                if matches!(block, Block::None) && text.starts_with("File \"") && text.contains(", in ") =>
            {
                self.block = Block::Trace { indent: indent.saturating_sub(2) };
            }
            Role::Cause if text == "Caused by:" => {
                self.block = Block::Causes { indent };
                meaning.role = Role::Detail;
            }
            Role::Command if row.is_timed => meaning.role = Role::StepStart,
            Role::StepStart if text.starts_with("##[group]") => self.block = Block::StepHeader,
            Role::FailedTest if text.starts_with('_') => self.block = Block::QuotedTest,
            Role::FailedTest if text.starts_with(|c: char| c.is_ascii_digit()) && !self.renames_failure => {
                self.block = Block::Numbered { indent };
            }
            Role::Error | Role::Frame if text.starts_with("E ") => self.block = Block::Explanation,
            _ => {}
        }
        self.listing.place(text, &mut meaning);
        self.previous = meaning.role;
        meaning
    }
}

/// Corrects the line `above` with what the next `line`, in its `role`, shows it to be.
pub fn correct_above(above: &mut Line, line: &str, role: Role) {
    let is_unknown = above.role().is_free_text();
    let is_marks = || {
        line.contains('^')
            && formats::without_level(line).unwrap_or(line).bytes().all(|byte| b" \t^~-".contains(&byte))
    };
    match role {
        Role::Noise
            if is_marks()
                && (is_unknown
                    || formats::without_level(&above.text).is_some() && above.meaning.place.is_none()) =>
        {
            above.meaning = Role::Source.into();
        }
        // Those that print as miette does mark an error as runners mark a test.
        _ if (line.trim_start().starts_with("╭─[") || line.trim_start().starts_with(",-["))
            && (is_unknown && above.role() != Role::Warning || above.role() == Role::FailedTest)
            && above.text.trim_start().starts_with(['×', 'x']) =>
        {
            above.meaning = Role::Error.into();
        }
        // Linters that print as rustc does put any word of their own before a finding.
        Role::Frame
            if is_unknown
                && above.role() != Role::Warning
                && line.trim_ascii_start().starts_with("--> ")
                && !["note:", "help:"].iter().any(|label| above.text.starts_with(label)) =>
        {
            above.meaning.role = Role::Finding;
        }
        _ => {}
    }
}

fn is_ruby_exception(text: &str) -> bool {
    text.ends_with(')') && text.contains(":in ") && text.contains("': ")
}

/// An exception's class can have any name, in any script.
fn is_exception(text: &str) -> bool {
    let name = text.split_once(':').map_or(text, |(name, _)| name);
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._<>".contains(c))
}
