//! Codex: `codex exec --json`, and the rollouts in `~/.codex/sessions`.

use std::time::Duration;

use compact_str::{CompactString, ToCompactString};
use serde::Deserialize;
use unstall_events::{HiddenWaits, Tokens};

use super::field::{Field, Nested, head};
use crate::command::unwrapped;
use crate::definition::Definition;
use crate::detail::{Call, Denial, Detail, Subject};
use crate::failure::Failure;
use crate::reset::stated_delay;
use crate::signal::{Signal, Signals, Tool};
use crate::spending::Spend;

pub(crate) static DEFINITION: Definition = Definition {
    name: "codex",
    preset: &["exec", "--json", "--skip-git-repo-check"],
    closing: &["-"],
    resume: "resume",
    unsaved: Some("--ephemeral"),
    budget: None,
    // Its sandbox bounds what a command may touch, not which one may run.
    permissions: |_| vec!["--sandbox".into(), "workspace-write".into()],
    remedy: None,
    attaches_after: |_| false,
    reports_cost: false,
    read,
    read_stderr,
    hidden_in_stream: Some(HiddenWaits::Some),
    hidden_in_transcript: Some(HiddenWaits::All),
};

/// How the programs that set its sandbox up, on Linux and on macOS, begin to say that they failed.
const SANDBOX_ERRORS: [&str; 2] = ["bwrap: ", "sandbox-exec: "];
const SANDBOX_REMEDY: &str = "let Codex's sandbox start (on Linux it needs user namespaces) or, where the machine \
    is itself a sandbox, give Codex `--sandbox danger-full-access`";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Field<'a>,
    timestamp: Field<'a>,
    /// A rollout's line has a payload. The stream's has the other fields.
    payload: Nested<Item<'a>>,
    item: Nested<Item<'a>>,
    thread_id: Field<'a>,
    message: Field<'a>,
    error: Field<'a>,
    usage: Option<Usage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    r#type: Field<'a>,
    id: Field<'a>,
    forked_from_id: Field<'a>,
    cwd: Field<'a>,
    turn_id: Field<'a>,
    call_id: Field<'a>,
    role: Field<'a>,
    name: Field<'a>,
    command: Field<'a>,
    arguments: Field<'a>,
    input: Field<'a>,
    output: Field<'a>,
    message: Field<'a>,
    error: Field<'a>,
    codex_error_info: Field<'a>,
    info: Nested<TokenInfo<'a>>,
    rate_limits: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct TokenInfo<'a> {
    total_token_usage: Option<Usage<'a>>,
    last_token_usage: Option<Usage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Usage<'a> {
    input_tokens: Field<'a>,
    cached_input_tokens: Field<'a>,
    output_tokens: Field<'a>,
}

impl Usage<'_> {
    fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input_tokens.count(),
            cached: self.cached_input_tokens.count(),
            output: self.output_tokens.count(),
        }
    }
}

/// Says whether a rollout's line only repeats a tool's output or the context, as much of a rollout does.
///
/// Its types come right after its timestamp, so such a line need not be parsed.
fn is_a_repeat(text: &str) -> bool {
    let is_repeated = |word| {
        matches!(
            word,
            "item_completed" | "exec_command_end" | "token_usage_record" | "turn_context" | "compacted"
        )
    };
    text.starts_with("{\"timestamp\"") && head(text, 112).split('"').any(is_repeated)
}

fn read(text: &str, signals: &mut Signals) -> Option<()> {
    if is_a_repeat(text) {
        return None;
    }
    let line: Line = signals.parse(text)?;
    signals.at = line.timestamp.time();
    match line.r#type.word() {
        "session_meta" => {
            let meta = line.payload.value();
            signals.push(Signal::Project(meta.cwd.text().into()));
            signals.push(Signal::Conversation { id: meta.id.id(), forked: meta.forked_from_id.is_set() });
        }
        "event_msg" => read_event(line.payload.value(), signals),
        "response_item" => signals.push(read_response(&line.payload.value())?),
        "thread.started" => signals.push(Signal::conversation(line.thread_id.id())),
        "item.started" => {
            signals.push(read_item(&line.item.value())?);
            signals.tell(|| call(Field::of(text).get("item")));
        }
        "item.completed" => {
            let item = line.item.value();
            let signal = read_item(&item)?;
            let is_tool = matches!(signal, Signal::ToolStart { .. });
            // Some versions tell of an edit only when it is complete.
            signals.push(signal);
            if is_tool {
                signals.push(Signal::tool_end(item.id.id()));
            }
            signals.tell(|| {
                let item = Field::of(text).get("item");
                call(item).into_iter().chain(completion(item))
            });
        }
        "error" if line.message.is_set() => signals.push(read_error(&line.message.text())),
        "turn.failed" => {
            signals.push(Signal::Result(Err(Failure::of_text(&line.error.get("message").text()))))
        }
        "turn.completed" => {
            signals.push(Signal::Result(Ok(())));
            signals.push(Signal::Spent(Spend::ConversationTokens(line.usage?.tokens())));
        }
        _ => {}
    }
    Some(())
}

fn read_item(item: &Item) -> Option<Signal> {
    let tool = match item.r#type.word() {
        "command_execution" => Tool::shell(&item.command.text()),
        "file_change" => Tool::Edit,
        "mcp_tool_call" | "collab_tool_call" | "web_search" => Tool::OTHER,
        "agent_message" => return Some(Signal::Words),
        "reasoning" | "todo_list" => return Some(Signal::Thought),
        _ => return None,
    };
    Some(Signal::ToolStart { id: item.id.id(), tool })
}

fn call(item: Field) -> Option<Detail> {
    let text = |key| item.get(key).text().into_owned();
    let (name, tool, subject) = match item.get("type").word() {
        "command_execution" => ("shell", Tool::OTHER, Subject::Command(unwrapped(&text("command")))),
        "file_change" => {
            let first = item.get("changes").items().first().copied().unwrap_or_default();
            ("apply_patch", Tool::Edit, Subject::Other(first.get("path").text().into()))
        }
        "mcp_tool_call" | "collab_tool_call" => {
            (item.get("tool").word(), Tool::OTHER, Subject::Other(text("server")))
        }
        "web_search" => ("web_search", Tool::OTHER, Subject::Other(text("query"))),
        _ => return None,
    };
    Some(Detail::Call(Call { id: item.get("id").id(), name: name.into(), tool, subject }))
}

fn completion(item: Field) -> Option<Detail> {
    let (id, output) = (item.get("id").id(), item.get("aggregated_output").word());
    Some(match (item.get("type").word(), item.get("status").word()) {
        ("agent_message", _) => Detail::Message(item.get("text").text().into()),
        (_, "completed") => Detail::Succeeded(id),
        (_, "declined") => Detail::Denied(id),
        // A command that fails without an exit code was never started.
        ("command_execution", "failed") if output.is_empty() && !item.get("exit_code").is_set() => {
            Detail::Denied(id)
        }
        (_, "failed") if SANDBOX_ERRORS.iter().any(|start| output.starts_with(start)) => {
            Detail::CannotEdit(Denial {
                remedy: Some(SANDBOX_REMEDY),
                ..Denial::of_editing("its sandbox cannot start")
            })
        }
        _ => return None,
    })
}

/// The stream does not say why a patch failed, and leaves out one that the sandbox refused outright.
fn read_stderr(line: &str, signals: &mut Signals) {
    let Some((_, logged)) = line.split_once(" ERROR codex_").filter(|(time, _)| !time.contains(' ')) else {
        return;
    };
    if ["file change approval is not supported", "blocked by read-only sandbox"]
        .iter()
        .any(|words| logged.contains(words))
    {
        signals.tell(|| [Detail::CannotEdit(Denial::of_editing("its sandbox cannot write"))]);
    }
}

fn read_error(message: &str) -> Signal {
    if message.starts_with("Reconnecting") || message.contains("; retrying ") {
        let cause = message.split_once(" (").and_then(|(_, cause)| cause.strip_suffix(')'));
        Signal::Retry { delay: stated_delay(message), cause: Failure::of_text(cause.unwrap_or(message)) }
    } else {
        Signal::Error(Failure::of_text(message))
    }
}

fn read_event(event: Item, signals: &mut Signals) {
    let failure = |message: Field, info: Field| Failure::new(&message.text(), &info.text(), status_in(info));
    match event.r#type.word() {
        "task_started" | "turn_started" => signals.push(Signal::Prompt { id: event.turn_id.id() }),
        "user_message" => signals.push(Signal::Input { id: CompactString::default() }),
        "task_complete" | "turn_complete" if event.error.is_set() => {
            let failure = failure(event.error.get("message"), event.error.get("codex_error_info"));
            signals.push(Signal::Result(Err(failure)));
        }
        "task_complete" | "turn_complete" => signals.push(Signal::Stopped { needs_words: false }),
        "turn_aborted" => signals.push(Signal::Result(Err(Failure::interrupted()))),
        "error" => signals.push(Signal::Error(failure(event.message, event.codex_error_info))),
        "stream_error" => signals.push(read_error(&event.message.text())),
        "token_count" => {
            let info = event.info.value();
            // The line repeats, and only its running total tells a new response from the last one.
            let total = info.total_token_usage.and_then(|total| total.input_tokens.integer());
            if let Some((last, total)) = info.last_token_usage.zip(total) {
                let id = total.to_compact_string();
                signals.push(Signal::Spent(Spend::Response { id, tokens: last.tokens(), cost_usd: None }));
            }
            if event.rate_limits.json().contains("100") {
                let windows = ["primary", "secondary"].map(|name| event.rate_limits.get(name));
                let spent =
                    windows.iter().filter(|window| window.get("used_percent").amount() >= Some(100.0));
                if let Some(resets_at) = spent.filter_map(|window| window.get("resets_at").time()).max() {
                    signals.push(Signal::Limit(resets_at));
                }
            }
        }
        _ => {}
    }
}

/// Reads `{"http_connection_failed": {"http_status_code": 401}}` and its like.
fn status_in(info: Field) -> Option<u64> {
    let variants: std::collections::BTreeMap<&str, Field> = info.parse()?;
    variants.values().next()?.get("http_status_code").integer()
}

fn read_response(item: &Item) -> Option<Signal> {
    Some(match item.r#type.word() {
        "message" if item.role.word() == "assistant" => Signal::Words,
        "reasoning" | "web_search_call" => Signal::Thought,
        "function_call" | "custom_tool_call" => Signal::ToolStart { id: item.call_id.id(), tool: tool(item) },
        "function_call_output" | "custom_tool_call_output" => {
            // Codex writes a header before the tool's own output.
            let header = head(item.output.json(), 200).split("Output:").next()?;
            let ran = header.split_once("Wall time").and_then(|(_, rest)| {
                let seconds = rest.trim_start_matches([':', ' ']).split(' ').next()?;
                Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
            });
            Signal::ToolEnd { id: item.call_id.id(), ran, still_running: header.contains(" running with ") }
        }
        _ => return None,
    })
}

fn tool(call: &Item) -> Tool {
    match call.name.word() {
        "exec" => tool_in_script(&call.input.text()),
        name => named_tool(name, || {
            let arguments = call.arguments.text();
            let arguments: Field = serde_json::from_str(&arguments).ok()?;
            let command = arguments.get("cmd").or(arguments.get("command"));
            Some(match command.parse::<Vec<String>>() {
                Some(mut words) if words.get(1).is_some_and(|flag| flag == "-lc" || flag == "-c") => {
                    words.pop()?
                }
                Some(words) => words.join(" "),
                None => command.text().into_owned(),
            })
        }),
    }
}

fn named_tool(name: &str, command: impl FnOnce() -> Option<String>) -> Tool {
    match name {
        "exec_command" | "shell" | "shell_command" => Tool::shell(&command().unwrap_or_default()),
        "apply_patch" => Tool::Edit,
        "read_file" | "list_dir" | "grep_files" | "view_image" => Tool::Read,
        "write_stdin" | "wait" => Tool::Poll,
        "request_user_input" => Tool::Question,
        _ => Tool::OTHER,
    }
}

/// Reads JavaScript that calls `tools.NAME(...)`. Its commands count together, as one shell script.
fn tool_in_script(script: &str) -> Tool {
    let mut calls = script.split("tools.").skip(1).filter_map(|call| call.split_once('('));
    let commands = calls.clone().filter_map(|(_, arguments)| {
        let value = arguments.split_once("cmd")?.1.trim_start_matches('"').strip_prefix(':')?;
        serde_json::Deserializer::from_str(value).into_iter::<String>().next()?.ok()
    });
    let script = commands.collect::<Vec<_>>().join("\n");
    match calls.next() {
        Some((name, _)) if script.is_empty() => named_tool(name, || None),
        _ => Tool::shell(&script),
    }
}
