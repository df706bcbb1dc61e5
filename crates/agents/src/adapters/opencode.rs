//! opencode: `opencode run --format json`, with `--print-logs --log-level ERROR` for its retries.

use serde::Deserialize;
use unstall_events::{HiddenWaits, Outcome, Tokens};

use super::field::{self, Field, Nested, head};
use crate::definition::Definition;
use crate::detail::Detail;
use crate::failure::Failure;
use crate::signal::{Signal, Signals, Tool};
use crate::spending::Spend;

pub(crate) static DEFINITION: Definition = Definition {
    name: "opencode",
    // Without its logs, its retries are invisible.
    preset: &["run", "--format", "json", "--print-logs", "--log-level", "ERROR"],
    closing: &[],
    resume: "--session",
    unsaved: None,
    budget: None,
    permissions: |_| Vec::new(),
    remedy: Some(
        "allow it under `permission` in opencode.json, or give opencode `--auto` to approve all that it would ask about",
    ),
    attaches_after: |_| false,
    reports_cost: true,
    read,
    read_stderr,
    hidden_in_stream: Some(HiddenWaits::Some),
    hidden_in_transcript: Some(HiddenWaits::All),
};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Field<'a>,
    timestamp: Field<'a>,
    #[serde(rename = "sessionID")]
    session_id: Field<'a>,
    part: Nested<Part<'a>>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    id: Field<'a>,
    text: Field<'a>,
    tool: Field<'a>,
    state: Nested<State<'a>>,
    reason: Field<'a>,
    tokens: Field<'a>,
    cost: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct State<'a> {
    input: Field<'a>,
    time: Field<'a>,
    status: Field<'a>,
    error: Field<'a>,
}

fn read(text: &str, signals: &mut Signals) -> Option<()> {
    let line: Line = signals.parse(text)?;
    signals.at = line.timestamp.epoch_milliseconds();
    if line.session_id.is_set() {
        signals.push(Signal::conversation(line.session_id.id()));
    }
    let part = line.part.value();
    match line.r#type.word() {
        "step_start" => signals.push(Signal::StepStart),
        "text" if part.id.is_set() => {
            signals.push(Signal::Words);
            signals.tell(|| [Detail::Message(part.text.text().into())]);
        }
        "tool_use" if part.tool.is_set() => {
            let (state, printed) = (part.state.value(), signals.at);
            let ago = |edge| Some(printed?.since(state.time.get(edge).epoch_milliseconds()?));
            signals.push(Signal::ToolRan {
                tool: tool(part.tool, state.input),
                started_ago: ago("start").unwrap_or_default(),
                ended_ago: ago("end").unwrap_or_default(),
            });
            signals.tell(|| details(part.id, part.tool, &state));
        }
        "step_finish" => {
            signals.push(Signal::StepEnd);
            if part.reason.word() == "stop" {
                signals.push(Signal::Result(Ok(())));
            }
            let (tokens, cost_usd) = (tokens(part.tokens), part.cost.amount());
            signals.push(Signal::Spent(Spend::Response { id: part.id.id(), tokens, cost_usd }));
        }
        // Its own server has failed, and only its log says why.
        "error" if line.error.get("data").get("ref").is_set() => {
            signals.push(Signal::Result(Err(Failure::of_text(""))));
        }
        "error" if line.error.is_set() => {
            let (name, data) = (line.error.get("name").word(), line.error.get("data"));
            let (message, body) = (data.get("message").text(), data.get("responseBody").text());
            let code = if body.is_empty() { name.into() } else { format!("{name} {}", head(&body, 600)) };
            let failure = Failure::new(&message, &code, data.get("statusCode").integer());
            // After an overflow it compacts the conversation and tries again.
            let goes_on = failure.outcome == Outcome::BudgetExceeded;
            signals.push(if goes_on { Signal::Error(failure) } else { Signal::Result(Err(failure)) });
        }
        _ => {}
    }
    Some(())
}

fn details(id: Field, name: Field, state: &State) -> impl Iterator<Item = Detail> + use<> {
    // A call to a tool that its settings have taken away becomes one to `invalid`.
    let is_invalid = name.word() == "invalid";
    let name = if is_invalid { state.input.get("tool") } else { name };
    let call = field::call(id, name, tool(name, state.input), state.input);
    let is_denied = if is_invalid {
        (call.tool == Tool::Edit || call.name == "bash")
            && state.input.get("error").word().starts_with("Model tried to call unavailable tool")
    } else {
        ["The user rejected permission", "The user has specified a rule"]
            .iter()
            .any(|start| state.error.word().starts_with(start))
    };
    let succeeded = (!is_invalid && state.status.word() == "completed").then(|| Detail::Succeeded(id.id()));
    [Detail::Call(call)].into_iter().chain(is_denied.then(|| Detail::Denied(id.id())).or(succeeded))
}

fn read_stderr(line: &str, signals: &mut Signals) {
    if !line.starts_with("timestamp=") {
        return;
    }
    if let Some((fields, rest)) = line.split_once(" error=")
        && fields.contains(" message=failed ref=")
    {
        // It is no fault of the work, so it is waited out unless its words say otherwise.
        let error = rest.split_once(" cause=").map_or(rest, |(error, _)| error);
        signals.push(Signal::Error(Failure::new(error.trim_matches('"'), "server error", None)));
    } else if let Some((fields, error)) = line.split_once(" error.error=")
        && fields.contains(" message=\"stream error\"")
        // The small model only writes titles, and holds nothing up.
        && !fields.contains(" small=true")
    {
        let cause = Failure::of_text(error.trim_matches('"'));
        if cause.outcome != Outcome::BudgetExceeded {
            signals.push(Signal::Retry { delay: None, cause });
        }
    }
}

fn tokens(counts: Field) -> Tokens {
    let sum = |fields: &[Field]| fields.iter().fold(0, |sum: u64, field| sum.saturating_add(field.count()));
    let (read, written) = (counts.get("cache").get("read"), counts.get("cache").get("write"));
    Tokens {
        input: sum(&[counts.get("input"), read, written]),
        cached: read.count(),
        output: sum(&[counts.get("output"), counts.get("reasoning")]),
    }
}

fn tool(name: Field, input: Field) -> Tool {
    match name.word() {
        "read" | "grep" | "glob" | "list" => Tool::Read,
        "edit" | "multiedit" | "write" | "patch" | "apply_patch" => Tool::Edit,
        "bash" => Tool::shell(&input.get("command").text()),
        _ => Tool::OTHER,
    }
}
