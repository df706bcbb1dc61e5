//! Folds the details of a live stream into what the agent said, did and was denied.

use std::collections::VecDeque;
use std::mem;
use std::path::{Path, PathBuf};

use anstream::adapter::strip_str;
use unstall_diagnose::mask_credentials;

use crate::calls::push_bounded;
use crate::detail::{Call, Denial, Detail, Subject};
use crate::signal::Tool;
use crate::words::says_it_cannot_write;

/// Of a longer message the end is kept, since that is where its conclusions are.
const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// A call is told in one line of at most this much.
const MAX_SUBJECT_BYTES: usize = 120;

/// Something that the agent has said or done. Credentials in it are masked, and it has no terminal codes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    /// A whole message in its own words: never a tool's output, a subagent's words or the prompt.
    Said(String),
    /// One short line, such as `Edit src/x.rs` or `$ cargo test`.
    Did(String),
}

#[derive(Debug, Default)]
pub(crate) struct Listener {
    /// The activity so far, for the owner to take.
    pub activity: Vec<Activity>,
    pub model: Option<String>,
    pub billing: Option<String>,
    /// Paths under it are shown without it.
    pub folder: PathBuf,
    unended_message: String,
    /// The last message, unless a call has followed it.
    last_message: Option<String>,
    recent_calls: VecDeque<Call>,
    can_edit: bool,
    /// It counts only if no edit succeeds.
    editing_denial: Option<Denial>,
    /// The first call that was denied.
    other_denial: Option<Denial>,
}

impl Listener {
    /// Takes a detail, which is a subagent's if it is `aside`.
    pub fn hear(&mut self, detail: Detail, aside: bool) {
        match detail {
            Detail::Message(_) | Detail::MessagePart(_) | Detail::MessageEnd | Detail::Model(_) if aside => {}
            Detail::Message(text) => self.say(&text),
            Detail::MessagePart(text) => {
                self.unended_message.push_str(&text);
                if self.unended_message.len() > 2 * MAX_MESSAGE_BYTES {
                    self.unended_message = tail(&self.unended_message).into();
                }
            }
            Detail::MessageEnd => self.end_message(),
            Detail::Call(call) if self.call(&call.id).is_some() => {}
            Detail::Call(call) => {
                if !aside {
                    self.end_message();
                    self.last_message = None;
                }
                let call = self.shortened(call);
                self.activity.push(Activity::Did(describe(&call)));
                push_bounded(&mut self.recent_calls, call);
            }
            Detail::Succeeded(id) => {
                self.can_edit |= self.call(&id).is_some_and(|call| call.tool == Tool::Edit)
            }
            Detail::Denied(id) => {
                let place = self.recent_calls.iter().rposition(|call| call.id == id);
                if let Some(call) = place.and_then(|place| self.recent_calls.remove(place)) {
                    self.deny(&call);
                }
            }
            Detail::WasDenied(call) => self.deny(&self.shortened(call)),
            Detail::CanEdit => self.can_edit = true,
            // A cause with a remedy explains the denials that came before it.
            Detail::CannotEdit(denial) if denial.remedy.is_some() => self.editing_denial = Some(denial),
            Detail::CannotEdit(denial) => self.editing_denial = self.editing_denial.take().or(Some(denial)),
            Detail::Model(model) => self.model = Some(one_line(&model)).filter(|model| !model.is_empty()),
            Detail::Billing(billing) => {
                self.billing = self.billing.take().or_else(|| Some(one_line(&billing)))
            }
            Detail::NewBilling(billing) => self.billing = Some(billing),
        }
    }

    /// Returns the message that the agent ended with, and the denial that matters most.
    pub fn finish(&mut self) -> (Option<String>, Option<Denial>) {
        self.end_message();
        // A model that is given no way to write seldom tries to, so only its words can tell.
        let stated = || {
            let says_so = self.last_message.as_deref().is_some_and(says_it_cannot_write);
            says_so.then(|| Denial::of_editing("it says that it cannot write files"))
        };
        let editing = self.editing_denial.take().or_else(stated).filter(|_| !self.can_edit);
        (self.last_message.take(), editing.or(self.other_denial.take()))
    }

    fn say(&mut self, text: &str) {
        let text = mask_credentials(&without_codes(tail(text)))
            .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "");
        if !text.trim().is_empty() {
            self.last_message = Some(text.trim().into());
            self.activity.push(Activity::Said(text.trim().into()));
        }
    }

    fn end_message(&mut self) {
        let text = mem::take(&mut self.unended_message);
        self.say(&text);
    }

    fn call(&self, id: &str) -> Option<&Call> {
        self.recent_calls.iter().rfind(|call| call.id == id && !id.is_empty())
    }

    fn shortened(&self, call: Call) -> Call {
        let subject = match &call.subject {
            Subject::Command(command) => Subject::Command(one_line(command)),
            Subject::Other(text) => {
                let relative = Path::new(text).strip_prefix(&self.folder).ok().and_then(Path::to_str);
                Subject::Other(one_line(relative.unwrap_or(text)))
            }
        };
        Call { subject, name: one_line(&call.name).into(), ..call }
    }

    fn deny(&mut self, call: &Call) {
        // Nobody is there to answer, and no option would change that.
        if call.tool == Tool::Question {
            return;
        }
        let (Subject::Command(subject) | Subject::Other(subject)) = &call.subject;
        let what =
            if subject.is_empty() { call.name.to_string() } else { format!("{}({subject})", call.name) };
        let command = matches!(call.subject, Subject::Command(_)).then(|| subject.clone());
        self.other_denial.get_or_insert(Denial { what, command, is_editing: false, remedy: None });
        if call.tool == Tool::Edit {
            self.editing_denial.get_or_insert_with(|| Denial::of_editing(&call.name));
        }
    }
}

fn describe(call: &Call) -> String {
    match (&call.subject, call.tool) {
        (Subject::Command(command), _) => format!("$ {command}"),
        (Subject::Other(path), Tool::Edit) => format!("Edit {path}").trim_end().into(),
        (Subject::Other(subject), _) => format!("{} {subject}", call.name).trim_end().into(),
    }
}

/// Goes line by line, so that a code which is never ended hides no later statement.
fn without_codes(text: &str) -> String {
    text.lines().map(|line| strip_str(line).to_string()).collect::<Vec<_>>().join("\n")
}

/// Returns the start of `text` as one short line.
fn one_line(text: &str) -> String {
    // Half a credential would no longer look like one, so it is masked before it is cut.
    let start = without_codes(&text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)]);
    let masked = mask_credentials(&start);
    let words = masked.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = words.take(MAX_SUBJECT_BYTES).collect::<Vec<_>>().join(" ");
    if line.len() > MAX_SUBJECT_BYTES {
        line.replace_range(line.floor_char_boundary(MAX_SUBJECT_BYTES).., "…");
    }
    line
}

/// Returns the whole words at the end of a long `text`.
fn tail(text: &str) -> &str {
    match text.len().checked_sub(MAX_MESSAGE_BYTES) {
        Some(excess) => {
            text[text.ceil_char_boundary(excess)..].trim_start_matches(|c: char| !c.is_whitespace())
        }
        None => text,
    }
}
