//! What only a live stream is read for: the agent's words, its calls, what it is denied and who pays.

use compact_str::CompactString;

use crate::signal::Tool;

#[derive(Debug)]
pub(crate) enum Detail {
    /// A whole message.
    Message(String),
    /// Part of a message, which ends at the next call or `MessageEnd`.
    MessagePart(String),
    MessageEnd,
    Call(Call),
    /// The call with this ID did what was asked.
    Succeeded(CompactString),
    /// The call with this ID was not allowed.
    Denied(CompactString),
    /// A call was not allowed, and is told of only now.
    WasDenied(Call),
    /// The agent may change files.
    CanEdit,
    /// It cannot, for a cause that is not one call's.
    CannotEdit(Denial),
    Model(String),
    /// How the agent is paid for, unless that is already known.
    Billing(String),
    /// How it is paid for from now on.
    NewBilling(String),
}

/// A tool call, as a person would describe it.
#[derive(Debug)]
pub(crate) struct Call {
    pub id: CompactString,
    /// The agent's name for the tool.
    pub name: CompactString,
    pub tool: Tool,
    pub subject: Subject,
}

/// What a call is about.
#[derive(Debug)]
pub(crate) enum Subject {
    Command(String),
    /// A path, a pattern or the like. It may be empty.
    Other(String),
}

/// Something that the agent was not allowed, or not able, to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    /// A tool, as in `Edit` or `Bash(cargo test)`, or a cause, as in `its sandbox cannot write`.
    pub what: String,
    /// The shell command, if that is what was denied.
    pub command: Option<String>,
    /// It could not change files at all.
    pub is_editing: bool,
    /// What to do about it, where [`Agent::permissions`](crate::Agent::permissions) would not help.
    pub remedy: Option<&'static str>,
}

impl Denial {
    pub(crate) fn of_editing(what: &str) -> Self {
        Self { what: what.into(), command: None, is_editing: true, remedy: None }
    }
}
