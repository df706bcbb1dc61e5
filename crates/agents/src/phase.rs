//! The phases of an agent's attempt.

/// What an agent is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// From the handoff to the model's first output.
    FirstActivityWait,
    /// From there to the first tool call.
    InitialDecision,
    /// A read or search command.
    SourceRead,
    /// From the end of a read to the next tool call.
    PostRead,
    /// A change to a file.
    Editing,
    /// A build, a test or a linter.
    Build,
    /// Any other tool call.
    OtherCommand,
    /// Any other gap between tool calls.
    OtherDecision,
}

impl Phase {
    /// Every phase, in the order that an attempt tends to meet them.
    pub const ALL: [Self; 8] = [
        Self::FirstActivityWait,
        Self::InitialDecision,
        Self::SourceRead,
        Self::PostRead,
        Self::Editing,
        Self::Build,
        Self::OtherCommand,
        Self::OtherDecision,
    ];

    /// Returns its name in a `phase` event.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// Returns its name for people.
    pub fn label(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::FirstActivityWait => ("firstActivityWait", "First activity wait"),
            Self::InitialDecision => ("initialDecision", "Initial decision"),
            Self::SourceRead => ("sourceReadCommands", "Source-read commands"),
            Self::PostRead => ("postReadInterval", "Post-read interval"),
            Self::Editing => ("editing", "Editing"),
            Self::Build => ("builds", "Builds"),
            Self::OtherCommand => ("otherCommands", "Other commands"),
            Self::OtherDecision => ("otherDecision", "Other decision"),
        }
    }
}
