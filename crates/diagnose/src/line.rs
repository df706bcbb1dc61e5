//! A line of output, and the part that it plays in a failure.

use crate::Location;
use crate::formats::phrases::{self, Phrase};
use crate::formats::{self, vocabulary};

/// What a line says. Formats and the vocabulary assign roles; ranking and explaining know only roles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Role {
    #[default]
    Plain,
    /// Progress, boilerplate and advice that is the same for every failure.
    Noise,
    /// A test or check that passed or was skipped, whatever words its name holds.
    Passed,
    /// A test starts, whose name and verdict will follow what it prints.
    TestStart,
    /// Opens the report of a failure that was expected, or of what a test printed on its way.
    Excuse,
    /// Opens what a failed test printed, which its runner shows after the reason.
    Captured,
    /// Quoted source code, whose words say nothing about the run.
    Source,
    /// A stack frame, or a pointer to a place.
    Frame,
    Warning,
    /// Words that often, but not always, mean trouble.
    Suspect,
    /// Opens a diff.
    DiffStart,
    /// A line that a diff adds or removes.
    Change,
    /// Part of an error: what was expected, or the line at fault.
    Detail,
    /// Says that something failed, but not why.
    Verdict,
    /// Trouble, in the words of a tool that has no format here.
    Complaint,
    /// A place and a remark, as linters print them.
    Finding,
    /// A line labelled as an error.
    Error,
    /// An error whose message is on the next line.
    Heading,
    /// Opens a trace that lists the innermost frame last and then its exception, as Python's does.
    TraceStart,
    /// The exception that ends such a trace.
    Raised,
    /// Says that the trace above led to the trace below.
    Chain,
    /// Says that the next line is a cause.
    CauseStart,
    /// What led to the error above it.
    Cause,
    /// Names a test or record that failed.
    FailedTest,
    /// A command that a shell or CI runner is about to run.
    Command,
    /// A CI runner starts a step.
    StepStart,
    /// A CI runner ends a step that passed.
    StepPassed,
    /// A CI runner ends a step that failed.
    StepFailed,
}

impl Role {
    /// Tells whether the line is a batch's ordinary work.
    pub fn is_calm(self) -> bool {
        matches!(self, Self::Plain | Self::Passed)
    }

    /// How likely a line in this role is to be needed, before its position is taken into account.
    pub fn strength(self) -> f32 {
        match self {
            Self::Error | Self::Heading | Self::Raised | Self::FailedTest => 1.0,
            Self::Cause => 0.9,
            Self::Finding => 0.75,
            Self::Complaint => 0.65,
            Self::Verdict | Self::Detail => 0.45,
            Self::Suspect | Self::Change => 0.35,
            Self::Warning => 0.15,
            _ => 0.0,
        }
    }

    /// Tells whether the line says that something failed.
    pub fn states_failure(self) -> bool {
        self.strength() > Self::Suspect.strength()
    }

    /// Tells whether the line states an error outright.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Error | Self::Heading | Self::Raised)
    }

    /// Tells whether the line opens the report of a failure.
    pub fn opens_failure(self) -> bool {
        self.is_reason() || self == Self::FailedTest
    }

    /// Tells whether the line says why something failed.
    pub fn is_reason(self) -> bool {
        self.is_error() || self == Self::Finding
    }

    /// Tells whether the line is in a program's own words, and in no format.
    pub fn is_free_text(self) -> bool {
        matches!(self, Self::Plain | Self::Warning | Self::Suspect | Self::Complaint)
    }

    /// Tells whether the line belongs to something other than the failure above it.
    pub fn closes_failure(self) -> bool {
        let is_step = matches!(self, Self::StepStart | Self::StepPassed | Self::StepFailed);
        is_step || matches!(self, Self::Passed | Self::TestStart | Self::Excuse)
    }
}

/// A place that a line names.
#[derive(Debug, Clone)]
pub struct Place {
    pub location: Location,
    /// It lies in a dependency, a runtime or the system.
    pub is_library: bool,
}

/// What a line means.
#[derive(Debug, Clone, Default)]
pub struct Meaning {
    pub role: Role,
    pub place: Option<Box<Place>>,
    /// The test or record that failed.
    pub id: Option<Box<str>>,
    /// The error's own words, where the line wraps them in syntax.
    pub message: Option<Box<str>>,
}

impl From<Role> for Meaning {
    fn from(role: Role) -> Self {
        Self { role, ..Self::default() }
    }
}

/// A line that is safe to show: no control characters, credentials or payloads.
#[derive(Debug, Default)]
pub struct Line {
    pub text: Box<str>,
    pub meaning: Meaning,
    /// The same for lines that differ only in numbers.
    pub shape: u64,
    /// The bytes of output that showing it accounts for.
    pub source_bytes: usize,
    /// How often it stood in a row.
    pub count: u32,
    pub is_red: bool,
    pub follows_blank: bool,
    /// It comes from inside a structured document.
    pub is_rewritten: bool,
    /// It is the first sentence unlike the rest of a long run in which no line says what failed.
    pub breaks_routine: bool,
}

impl Line {
    pub fn role(&self) -> Role {
        self.meaning.role
    }

    /// Returns the place that it names, if that is in the user's own code.
    pub fn own_location(&self) -> Option<&Location> {
        self.meaning.place.as_ref().filter(|place| !place.is_library).map(|place| &place.location)
    }

    /// Returns how far it is indented, after what a logger put before it.
    pub fn indent(&self) -> usize {
        let body = formats::body(&self.text);
        body.len() - body.trim_start().len()
    }

    /// Tells whether the line says that a test or a record failed, with or without its reason.
    pub fn tells_of_failed_test(&self) -> bool {
        self.role() == Role::FailedTest || self.meaning.id.is_some() && self.role().states_failure()
    }

    /// Tells whether the line gives a place, and no word of trouble or of what was expected.
    pub fn is_remark(&self) -> bool {
        self.role() == Role::Finding
            && vocabulary::alarm(&self.text).is_none()
            && !phrases::of(&self.text).has(Phrase::Comparison)
    }

    pub fn names_library(&self) -> bool {
        self.meaning.place.as_ref().is_some_and(|place| place.is_library)
    }
}
