//! Follows a turn's open tool calls, and says which phase they put it in.

use std::collections::VecDeque;

use compact_str::CompactString;

use crate::Phase;
use crate::signal::Tool;

/// Calls or results beyond this many have lost their other half.
const MAX_UNPAIRED: usize = 256;

#[derive(Debug)]
struct Call {
    id: CompactString,
    tool: Tool,
    standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Standing {
    Awaited,
    /// A later call has ended.
    Overtaken,
    /// And the model has gone on since: this is a server that it left running, or the result was lost.
    Background,
}

#[derive(Debug, Default)]
pub(crate) struct Calls {
    open: VecDeque<Call>,
    /// Claude sometimes writes a result before its call.
    early_results: VecDeque<CompactString>,
    /// The phase of the last command that outlived its call.
    left_running: Option<Phase>,
    last_ended: Option<Phase>,
}

impl Calls {
    pub fn is_open(&self, id: &str) -> bool {
        self.open.iter().any(|call| call.id == id)
    }

    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Returns the tools that the model is waiting for, oldest first.
    pub fn awaited(&self) -> impl Iterator<Item = Tool> + Clone {
        self.open.iter().filter(|call| call.standing != Standing::Background).map(|call| call.tool)
    }

    pub fn start(&mut self, id: CompactString, tool: Tool) {
        match self.early_results.iter().position(|early| *early == id) {
            Some(place) => {
                self.early_results.remove(place);
                self.last_ended = Some(self.phase_of(tool));
            }
            None => push_bounded(&mut self.open, Call { id, tool, standing: Standing::Awaited }),
        }
    }

    /// Ends a call, and says whether it was open.
    pub fn end(&mut self, id: CompactString, still_running: bool) -> bool {
        let Some(place) = self.open.iter().position(|call| call.id == id) else {
            push_bounded(&mut self.early_results, id);
            return false;
        };
        self.last_ended = self.open.remove(place).map(|call| self.phase_of(call.tool));
        if still_running {
            self.left_running = self.last_ended;
        }
        advance(self.open.range_mut(..place), Standing::Awaited, Standing::Overtaken);
        true
    }

    pub fn model_goes_on(&mut self) {
        advance(self.open.iter_mut(), Standing::Overtaken, Standing::Background);
    }

    /// Returns the phase of a turn whose model has answered.
    pub fn phase(&self) -> Phase {
        // The oldest call names the phase: later ones are often just queued behind it.
        match (self.awaited().next(), self.last_ended) {
            (Some(tool), _) => self.phase_of(tool),
            (None, None) => Phase::InitialDecision,
            (None, Some(Phase::SourceRead)) => Phase::PostRead,
            (None, Some(_)) => Phase::OtherDecision,
        }
    }

    fn phase_of(&self, tool: Tool) -> Phase {
        match tool {
            Tool::Read => Phase::SourceRead,
            Tool::Edit => Phase::Editing,
            Tool::Command(phase) | Tool::Approved(phase, _) => phase,
            Tool::Poll => self.left_running.unwrap_or(Phase::OtherCommand),
            Tool::Question => Phase::OtherCommand,
        }
    }
}

fn advance<'a>(calls: impl Iterator<Item = &'a mut Call>, from: Standing, to: Standing) {
    calls.filter(|call| call.standing == from).for_each(|call| call.standing = to);
}

/// Adds to a list of recent calls, and forgets the oldest if it is full.
pub(crate) fn push_bounded<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MAX_UNPAIRED {
        list.pop_front();
    }
    list.push_back(item);
}
