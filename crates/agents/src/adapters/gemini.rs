//! Gemini CLI: `--output-format stream-json`, and the sessions in `~/.gemini/tmp`.

use std::time::Duration;

use serde::Deserialize;
use unstall_events::{HiddenWaits, Tokens};

use super::field::{self, Field, head};
use crate::definition::Definition;
use crate::detail::{Denial, Detail};
use crate::failure::Failure;
use crate::signal::{Signal, Signals, Tool};
use crate::spending::Spend;

pub(crate) static DEFINITION: Definition = Definition {
    name: "gemini",
    preset: &["--output-format", "stream-json"],
    closing: &[],
    resume: "--resume",
    unsaved: None,
    budget: None,
    permissions,
    remedy: None,
    attaches_after: |c| c != '\\',
    reports_cost: false,
    read,
    read_stderr,
    hidden_in_stream: None,
    hidden_in_transcript: Some(HiddenWaits::All),
};

/// Trust is a permission, since it runs the folder's own hooks and servers.
fn permissions(commands: &[String]) -> Vec<String> {
    let rules = commands
        .iter()
        .flat_map(|command| ["--allowed-tools".into(), format!("run_shell_command({command})")]);
    ["--skip-trust", "--approval-mode", "auto_edit"].map(Into::into).into_iter().chain(rules).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Field<'a>,
    timestamp: Field<'a>,
    content: Field<'a>,
    // A transcript's fields.
    #[serde(rename = "projectHash")]
    project_hash: Field<'a>,
    #[serde(alias = "sessionId")]
    session_id: Field<'a>,
    id: Field<'a>,
    tokens: Field<'a>,
    #[serde(rename = "toolCalls")]
    tool_calls: Option<Vec<Call<'a>>>,
    // The stream's fields.
    role: Field<'a>,
    model: Field<'a>,
    message: Field<'a>,
    severity: Field<'a>,
    tool_id: Field<'a>,
    tool_name: Field<'a>,
    parameters: Field<'a>,
    status: Field<'a>,
    error: Field<'a>,
    stats: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Call<'a> {
    id: Field<'a>,
    name: Field<'a>,
    args: Field<'a>,
    status: Field<'a>,
    timestamp: Field<'a>,
}

/// The stream and transcripts name the counts differently, and `input` means two things.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Usage<'a> {
    input_tokens: Field<'a>,
    output_tokens: Field<'a>,
    input: Field<'a>,
    output: Field<'a>,
    thoughts: Field<'a>,
    cached: Field<'a>,
}

fn tokens(counts: Field) -> Option<Tokens> {
    let usage: Usage = counts.parse()?;
    Some(Tokens {
        input: usage.input_tokens.or(usage.input).count(),
        cached: usage.cached.count(),
        output: usage.output_tokens.or(usage.output).count().saturating_add(usage.thoughts.count()),
    })
}

fn read(text: &str, signals: &mut Signals) -> Option<()> {
    let line: Line = signals.parse(text)?;
    signals.at = line.timestamp.time();
    let opening = head(line.content.json(), 40);
    match line.r#type.word() {
        "" if line.project_hash.is_set() => {
            signals.push(Signal::Project(format!("Gemini project {}", head(line.project_hash.word(), 8))));
            signals.push(Signal::conversation(line.session_id.id()));
        }
        "user" if opening.contains("\"functionResponse\"") || opening.contains("<session_context>") => {}
        "user" if line.content.is_set() => signals.push(Signal::Prompt { id: line.id.id() }),
        "gemini" => read_answer(&line, signals),
        "error" if line.content.is_set() => {
            signals.push(Signal::Error(Failure::of_text(&line.content.text())))
        }
        "info" if opening.contains("Request cancelled") => {
            signals.push(Signal::Result(Err(Failure::interrupted())));
        }
        "init" => {
            signals.push(Signal::conversation(line.session_id.id()));
            signals.tell(|| [Detail::Model(line.model.word().into())]);
        }
        "message" if line.role.word() == "user" => signals.push(Signal::Prompt { id: line.id.id() }),
        "message" if line.role.word() == "assistant" => {
            signals.push(Signal::Words);
            signals.tell(|| [Detail::MessagePart(line.content.text().into())]);
        }
        "tool_use" if line.tool_id.is_set() => {
            let tool = tool(line.tool_name, line.parameters);
            signals.push(Signal::ToolStart { id: line.tool_id.id(), tool });
            signals.tell(|| [Detail::Call(field::call(line.tool_id, line.tool_name, tool, line.parameters))]);
        }
        "tool_result" => {
            signals.push(Signal::tool_end(line.tool_id.id()));
            signals.tell(|| tool_result(&line));
        }
        "error" if line.severity.is_set() => {
            let message = line.message.text();
            // It stops at a loop too, though it calls that a warning and then a success.
            if line.severity.word() == "error" || message.starts_with("Loop detected") {
                signals.push(Signal::Error(Failure::of_text(&message)));
            }
        }
        "result" if line.status.is_set() => {
            signals.tell(|| [Detail::MessageEnd]);
            signals.push(match line.status.word() {
                "success" => Signal::Stopped { needs_words: true },
                _ => {
                    let message = line.error.get("message").text();
                    Signal::Result(Err(Failure::new(&message, line.error.get("type").word(), None)))
                }
            });
            signals.push(Signal::Spent(Spend::Result { tokens: tokens(line.stats)?, cost_usd: None }));
        }
        _ => {}
    }
    Some(())
}

fn tool_result(line: &Line) -> Option<Detail> {
    let is_denied = match line.error.get("type").word() {
        "policy_violation" => true,
        // It takes away the tools that would need approval. Any other unknown tool is the model's slip.
        "tool_not_registered" => {
            let message = line.error.get("message").text();
            matches!(message.split('"').nth(1), Some("replace" | "write_file" | "run_shell_command"))
        }
        _ => false,
    };
    let succeeded = || (line.status.word() == "success").then(|| Detail::Succeeded(line.tool_id.id()));
    if is_denied { Some(Detail::Denied(line.tool_id.id())) } else { succeeded() }
}

/// Reads a model's message, which the transcript repeats whenever one of its tool calls changes.
fn read_answer(line: &Line, signals: &mut Signals) {
    let calls = line.tool_calls.as_deref().unwrap_or_default();
    signals.push(match line.content.json() {
        "[]" if calls.is_empty() && !line.tokens.is_set() => Signal::Stopped { needs_words: true },
        content if !calls.is_empty() || matches!(content, "" | "\"\"" | "[]") => Signal::Thought,
        _ => Signal::Words,
    });
    if let Some(tokens) = tokens(line.tokens) {
        signals.push(Signal::Spent(Spend::Response { id: line.id.id(), tokens, cost_usd: None }));
    }
    for call in calls {
        signals.push(Signal::ToolStart { id: call.id.id(), tool: tool(call.name, call.args) });
    }
    for call in calls.iter().filter(|call| matches!(call.status.word(), "success" | "error" | "cancelled")) {
        signals.at = call.timestamp.time();
        signals.push(Signal::tool_end(call.id.id()));
    }
}

/// Retries appear only here. The delay, if there is one, may come on a second line.
fn read_stderr(line: &str, signals: &mut Signals) {
    if line.starts_with("Gemini CLI is not running in a trusted directory") {
        signals.tell(|| [Detail::CannotEdit(Denial::of_editing("it does not trust this folder"))]);
    }
    let attempt = line.strip_prefix("Attempt ").map(|rest| rest.trim_start_matches(char::is_numeric));
    let delay =
        line.strip_suffix("ms...").and_then(|rest| rest.rsplit_once("Retrying after ")?.1.parse().ok());
    if delay.is_some() || attempt.is_some_and(|rest| rest.starts_with(" failed")) {
        signals
            .push(Signal::Retry { delay: delay.map(Duration::from_millis), cause: Failure::of_text(line) });
    }
}

fn tool(name: Field, arguments: Field) -> Tool {
    match name.word() {
        "read_file"
        | "read_many_files"
        | "list_directory"
        | "glob"
        | "grep_search"
        | "search_file_content" => Tool::Read,
        "replace" | "write_file" => Tool::Edit,
        "run_shell_command" => Tool::shell(&arguments.get("command").text()),
        "ask_user" | "exit_plan_mode" => Tool::Question,
        _ => Tool::OTHER,
    }
}
