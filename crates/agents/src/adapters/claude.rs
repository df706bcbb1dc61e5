//! Claude Code: `--output-format stream-json`, and the transcripts in `~/.claude/projects`.

use std::collections::BTreeMap;
use std::time::Duration;

use compact_str::format_compact;
use serde::Deserialize;
use unstall_events::Tokens;

use super::field::{self, Field, Nested};
use crate::definition::Definition;
use crate::detail::Detail;
use crate::failure::Failure;
use crate::signal::{Signal, Signals, Tool};
use crate::spending::Spend;
use crate::{Phase, command};

pub(crate) static DEFINITION: Definition = Definition {
    name: "claude",
    preset: &["-p", "--output-format", "stream-json", "--verbose"],
    closing: &[],
    resume: "--resume",
    unsaved: Some("--no-session-persistence"),
    budget: Some("--max-budget-usd"),
    permissions,
    remedy: None,
    attaches_after: |c| c.is_whitespace() || !c.is_ascii(),
    reports_cost: true,
    read,
    read_stderr: |_, _| {},
    hidden_in_stream: None,
    hidden_in_transcript: None,
};

fn permissions(commands: &[String]) -> Vec<String> {
    let rules = commands.iter().flat_map(|command| ["--allowedTools".into(), format!("Bash({command} *)")]);
    ["--permission-mode".into(), "acceptEdits".into()].into_iter().chain(rules).collect()
}

/// Claude stops waiting for a command after this long, unless the call says otherwise.
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(2);
/// A command that only reads or edits files is done well within this.
const SLOWEST_READ: Duration = Duration::from_secs(30);

/// About this many bytes of a response make a token, with those that frame a tool call.
const BYTES_PER_TOKEN: f64 = 2.5;

/// The stream writes names in snake case, and transcripts in camel case.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Field<'a>,
    subtype: Field<'a>,
    timestamp: Field<'a>,
    #[serde(rename = "written_at")]
    written_at: Field<'a>,
    uuid: Field<'a>,
    session_id: Field<'a>,
    #[serde(rename = "session_id")]
    stream_session_id: Field<'a>,
    agent_id: Field<'a>,
    entrypoint: Field<'a>,
    cwd: Field<'a>,
    is_sidechain: Field<'a>,
    #[serde(rename = "parent_tool_use_id")]
    parent_tool_use_id: Field<'a>,
    forked_from: Field<'a>,
    is_meta: Field<'a>,
    is_compact_summary: Field<'a>,
    message: Nested<Message<'a>>,
    #[serde(alias = "is_api_error_message")]
    is_api_error_message: Field<'a>,
    error: Field<'a>,
    #[serde(alias = "api_error_status", alias = "error_status")]
    api_error_status: Field<'a>,
    #[serde(alias = "retry_delay_ms")]
    retry_in_ms: Field<'a>,
    #[serde(alias = "rate_limit_info")]
    quota_limits: Field<'a>,
    #[serde(rename = "totalCostUSD", alias = "total_cost_usd")]
    total_cost_usd: Field<'a>,
    start_time: Field<'a>,
    total_duration: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    id: Field<'a>,
    model: Field<'a>,
    content: Nested<Vec<Block<'a>>>,
    stop_reason: Field<'a>,
    usage: Option<Usage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Field<'a>,
    #[serde(alias = "tool_use_id")]
    id: Field<'a>,
    name: Field<'a>,
    input: Field<'a>,
    text: Field<'a>,
    thinking: Field<'a>,
    signature: Field<'a>,
    is_error: Field<'a>,
}

impl Block<'_> {
    /// Reasoning is shown in part or not at all, but its signature grows with all of it.
    fn bytes_written(&self) -> usize {
        let parts = [self.text, self.input, self.thinking, self.signature];
        parts.into_iter().fold(0, |longest, part| longest.max(part.json().len()))
    }
}

/// A result's counts for each model are in camel case.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Usage<'a> {
    #[serde(alias = "inputTokens")]
    input_tokens: Field<'a>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Field<'a>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Field<'a>,
    #[serde(alias = "outputTokens")]
    output_tokens: Field<'a>,
    #[serde(rename = "costUSD")]
    cost_usd: Field<'a>,
}

impl Usage<'_> {
    fn tokens(&self) -> Tokens {
        let cached = self.cache_read_input_tokens.count();
        let fresh = self.input_tokens.count().saturating_add(self.cache_creation_input_tokens.count());
        Tokens { input: fresh.saturating_add(cached), cached, output: self.output_tokens.count() }
    }
}

fn read(text: &str, signals: &mut Signals) -> Option<()> {
    let line: Line = signals.parse(text)?;
    signals.at = line.timestamp.or(line.written_at).time();
    signals.aside = line.is_sidechain.is_set() || line.parent_tool_use_id.is_set();
    // With extra usage, the work goes on past a limit.
    let is_overage = line.quota_limits.get("isUsingOverage").is_set();
    if !is_overage
        && line.quota_limits.get("status").word() == "rejected"
        && let Some(resets_at) = line.quota_limits.get("resetsAt").time()
    {
        signals.push(Signal::Limit(resets_at));
    }
    match (line.r#type.word(), line.subtype.word()) {
        // A copy from the conversation that this one branched off.
        _ if line.forked_from.is_set() => {}
        ("user", _) => read_user(line, signals)?,
        ("assistant", _) => read_assistant(line, signals),
        ("system", "init") => {
            name_conversation(&line, signals);
            signals.push(Signal::Prompt { id: line.uuid.id() });
            signals.tell(|| settings(Field::of(text)));
        }
        ("system", "background_tasks_changed") => {
            // It does not wait for an ambient task.
            let tasks = Field::of(text).get("tasks").items();
            signals
                .push(Signal::Background(tasks.iter().filter(|task| !task.get("ambient").is_set()).count()));
        }
        ("system", "permission_denied") => {
            signals.tell(|| [Detail::Denied(Field::of(text).get("tool_use_id").id())])
        }
        // Only a subscription has these limits.
        ("rate_limit_event", _) if is_overage => {
            signals.tell(|| [Detail::NewBilling("your subscription's paid extra usage".into())]);
        }
        ("rate_limit_event", _) => signals.tell(|| [Detail::Billing("your subscription".into())]),
        ("system", "api_retry" | "api_error") => {
            let status = line.api_error_status.or(line.error.get("status")).integer();
            let words = line.error.get("formatted").or(line.error).text();
            let text =
                status.filter(|_| words.is_empty()).map_or(words, |code| format!("status {code}").into());
            let cause = Failure::new(&text, "", status);
            signals.push(Signal::Retry { delay: line.retry_in_ms.milliseconds(), cause });
        }
        ("result", _) => read_result(&line, Field::of(text), signals)?,
        ("cost-state", _) => {
            signals.push(Signal::Spent(Spend::ConversationCost(line.total_cost_usd.amount()?)));
            signals.at = Some(line.start_time.epoch_milliseconds()? + line.total_duration.milliseconds()?);
            signals.push(Signal::Exited);
        }
        // With `--include-partial-messages`. The whole message follows.
        ("stream_event", _) => signals.push(Signal::Thought),
        ("progress" | "tool_progress" | "api-request", _) => signals.push(Signal::Alive),
        _ => {}
    }
    Some(())
}

fn settings(init: Field) -> impl Iterator<Item = Detail> {
    let billing = match init.get("apiKeySource").word() {
        "" | "none" => None,
        "apiKeyHelper" => Some("the API key from apiKeyHelper".into()),
        variable if variable.ends_with("_KEY") => Some(format!("the API key in {variable}")),
        _ => Some("an API key".into()),
    };
    let can_edit = matches!(init.get("permissionMode").word(), "acceptEdits" | "bypassPermissions");
    billing.map(Detail::Billing).into_iter().chain(can_edit.then_some(Detail::CanEdit))
}

fn name_conversation(line: &Line, signals: &mut Signals) {
    let session = line.session_id.or(line.stream_session_id).word();
    signals.push(Signal::Project(line.cwd.text().into()));
    // A subagent has a file of its own, under its parent's session.
    signals.push(match line.agent_id.word() {
        "" => Signal::conversation(session),
        subagent => Signal::conversation(format_compact!("{session}/{subagent}")),
    });
}

fn read_user(mut line: Line, signals: &mut Signals) -> Option<()> {
    let content = std::mem::take(&mut line.message).value().content;
    let text = match &content {
        Nested::Text(text) => text.as_str(),
        Nested::Value(blocks) if blocks.iter().any(|block| block.r#type.word() == "tool_result") => {
            for result in blocks.iter().filter(|block| block.id.is_set()) {
                signals.push(Signal::tool_end(result.id.id()));
                signals.tell(|| (!result.is_error.is_set()).then(|| Detail::Succeeded(result.id.id())));
            }
            return Some(());
        }
        Nested::Value(blocks) => blocks.first()?.text.word(),
        Nested::Other => return None,
    };
    if text.starts_with("[Request interrupted") {
        signals.push(Signal::Result(Err(Failure::interrupted())));
    } else if !line.is_compact_summary.is_set() {
        name_conversation(&line, signals);
        // Most slash commands never reach the model, and the client adds messages of its own.
        let tags = ["<command-", "<local-command-", "<bash-", "<task-notification", "<system-reminder"];
        let is_typed = !line.is_meta.is_set() && !tags.iter().any(|tag| text.starts_with(tag));
        let id = line.uuid.id();
        signals.push(if is_typed { Signal::Prompt { id } } else { Signal::Input { id } });
    }
    Some(())
}

fn read_assistant(line: Line, signals: &mut Signals) {
    let message = line.message.value();
    let blocks = message.content.value();
    let is_synthetic = message.model.word() == "<synthetic>";
    if line.is_api_error_message.is_set() || is_synthetic && line.error.is_set() {
        let text = blocks.first().map(|block| block.text.text()).unwrap_or_default();
        return signals.push(Signal::Error(Failure::new(
            &text,
            line.error.word(),
            line.api_error_status.integer(),
        )));
    }
    if is_synthetic {
        return;
    }
    let is_attended = line.entrypoint.is_set() && !line.entrypoint.word().starts_with("sdk");
    signals.tell(|| [Detail::Model(message.model.word().into())]);
    for block in &blocks {
        let signal = match block.r#type.word() {
            "tool_use" => {
                let tool = tool(block.name, block.input, is_attended);
                signals.tell(|| [Detail::Call(field::call(block.id, block.name, tool, block.input))]);
                Signal::ToolStart { id: block.id.id(), tool }
            }
            "text" => {
                signals.tell(|| [Detail::Message(block.text.text().into())]);
                if message.stop_reason.word() == "tool_use" { Signal::Thought } else { Signal::Words }
            }
            _ => Signal::Thought,
        };
        signals.push(signal);
    }
    if let Some(usage) = message.usage {
        let (id, tokens) = (message.id.id(), usage.tokens());
        signals.push(Signal::Spent(Spend::Response { id, tokens, cost_usd: None }));
        // The stream's count dates from before the model wrote anything.
        if signals.details.is_some() && !message.stop_reason.is_set() {
            let bytes: usize = blocks.iter().map(Block::bytes_written).sum();
            signals.push(Signal::Spent(Spend::UncountedOutput((bytes as f64 / BYTES_PER_TOKEN) as u64)));
        }
    }
}

fn read_result(line: &Line, whole: Field, signals: &mut Signals) -> Option<()> {
    let subtype = line.subtype.word();
    if subtype.is_empty() && !whole.get("is_error").is_set() {
        return None;
    }
    name_conversation(line, signals);
    // A provider's error still has the subtype `success`.
    signals.push(Signal::Result(if whole.get("is_error").is_set() || subtype != "success" {
        let errors = whole.get("errors").parse::<Vec<String>>().map(|errors| errors.join("; "));
        let text = errors.map_or(whole.get("result").text(), Into::into);
        let code = if subtype == "success" { whole.get("terminal_reason").word() } else { subtype };
        Err(Failure::new(&text, code, line.api_error_status.integer()))
    } else {
        Ok(())
    }));
    signals.tell(|| {
        whole.get("permission_denials").items().into_iter().map(|denial| {
            let (name, input) = (denial.get("tool_name"), denial.get("tool_input"));
            Detail::WasDenied(field::call(denial.get("tool_use_id"), name, tool(name, input, false), input))
        })
    });
    // Unlike `usage`, this covers subagents. Older versions lack it.
    if let Some(models) = whole.get("model_usage_since_last_result").parse::<BTreeMap<&str, Usage>>() {
        let tokens = models.values().fold(Tokens::default(), |sum, usage| sum + usage.tokens());
        let cost_usd = models.values().map(|usage| usage.cost_usd.amount()).sum();
        signals.push(Signal::Spent(Spend::Result { tokens, cost_usd }));
    } else if let Some(usage) = whole.get("usage").parse::<Usage>() {
        signals.push(Signal::Spent(Spend::Result { tokens: usage.tokens(), cost_usd: None }));
    }
    signals.push(Signal::Spent(Spend::ConversationCost(line.total_cost_usd.amount()?)));
    Some(())
}

fn tool(name: Field, input: Field, is_attended: bool) -> Tool {
    match name.word() {
        "Read" | "Grep" | "Glob" | "LS" | "NotebookRead" => Tool::Read,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Tool::Edit,
        "Bash" | "PowerShell" => shell(input, is_attended),
        "AskUserQuestion" | "ExitPlanMode" | "EnterPlanMode" => Tool::Question,
        _ => Tool::OTHER,
    }
}

fn shell(input: Field, is_attended: bool) -> Tool {
    match command::phase_of(&input.get("command").text()) {
        phase if !is_attended => Tool::Command(phase),
        phase @ (Phase::SourceRead | Phase::Editing) => Tool::Approved(phase, SLOWEST_READ),
        phase => Tool::Approved(phase, input.get("timeout").milliseconds().unwrap_or(DEFAULT_TIMEOUT)),
    }
}
