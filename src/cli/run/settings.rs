//! The options of `unstall run` that may also stand under `[run]` in `unstall.toml`.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use unstall_agents::Agent;

use crate::cli::context::file_settings;
use crate::cli::failure::refuse;

#[derive(clap::Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    /// Plain lines, JSON Lines, a Markdown checklist or a prd.json; `-` reads stdin
    #[arg(long, value_name = "FILE")]
    pub queue: Option<PathBuf>,
    /// A shell command that prints the queue, as a tracker's client does
    #[arg(long, value_name = "COMMAND", conflicts_with = "queue")]
    pub queue_command: Option<Script>,
    /// A shell command that closes the record in UNSTALL_RECORD in that tracker, once it has landed
    #[arg(long, value_name = "COMMAND")]
    pub on_finish: Option<Script>,
    /// Never resume a conversation
    #[arg(long)]
    pub fresh: bool,
    /// The workers that take over during a long provider wait.
    #[arg(skip)]
    pub fallback: Vec<OtherWorker>,
    /// Run this agent and read its stream: codex, claude, gemini or opencode
    #[arg(long, value_name = "NAME")]
    pub agent: Option<Agent>,
    /// A template that replaces the built-in prompt, with {{records}}, {{failure}} and {{instructions}}
    #[arg(long, value_name = "FILE")]
    pub prompt: Option<PathBuf>,
    /// A shell command that gets JSON when the run finishes, halts, starts a long wait or sets a record aside
    #[arg(long, value_name = "COMMAND")]
    pub notify: Option<Script>,
    /// How much of an attempt's output is kept, in MiB [default: 16]
    #[arg(long, value_name = "MIB")]
    pub max_output: Option<std::num::NonZeroU8>,
    /// The worker's command. With --agent: options for the agent, or the command that starts it
    #[arg(last = true, value_name = "WORKER")]
    pub command: Vec<String>,

    /// A shell command that says whether the record in UNSTALL_RECORD is finished
    #[arg(long, value_name = "COMMAND", help_heading = "Proof of work")]
    pub check: Option<Script>,
    /// A shell command that runs once a batch, before the checks
    #[arg(long, value_name = "COMMAND", help_heading = "Proof of work")]
    pub build: Option<Script>,
    /// Take a worker's exit code 0 as its claim to the whole batch
    #[arg(long, help_heading = "Proof of work")]
    pub trust_exit: bool,
    /// Check each batch first, and count the records that pass as finished
    #[arg(long, help_heading = "Proof of work")]
    pub skip_passing: bool,

    /// Have a new conversation review each batch's green changes
    #[arg(long = "review", help_heading = "Proof of work")]
    #[serde(skip)]
    pub wants_review: bool,
    /// Who does that.
    #[arg(skip)]
    pub review: Option<Review>,

    /// Commit each landed change with its tick
    #[arg(long, help_heading = "Changes")]
    pub commit: bool,
    /// Run this many workers at once, each in a worktree [default: 1]
    #[arg(long, short, value_name = "N", help_heading = "Changes")]
    pub jobs: Option<std::num::NonZeroU8>,
    /// Give even one job a worktree, so that the checkout stays yours
    #[arg(long, help_heading = "Changes")]
    pub worktree: bool,
    /// A shell command that runs once in each new worktree, with UNSTALL_CHECKOUT
    #[arg(long, value_name = "COMMAND", help_heading = "Changes")]
    pub setup: Option<Script>,
    /// Park any change that edits these files; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Changes")]
    pub protect: Vec<String>,
    /// Never park these files, such as an agent's notes; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Changes")]
    pub keep: Vec<String>,

    /// End a worker after this much effective time in one attempt [default: 60m]
    #[arg(long, value_name = "TIME", help_heading = "Timing")]
    pub budget: Option<Span>,
    /// End a worker after this much silence [default: 10m]
    #[arg(long, value_name = "TIME", help_heading = "Timing")]
    pub idle_timeout: Option<Span>,
    /// End a tool call, a build or a check after this long [default: 30m]
    #[arg(long, value_name = "TIME", help_heading = "Timing")]
    pub tool_timeout: Option<Span>,
    /// The first wait after a provider error with no reset time; it doubles up to 15m [default: 60s]
    #[arg(long, value_name = "TIME", help_heading = "Timing")]
    pub backoff: Option<Span>,

    /// Stop at this cost in US dollars
    #[arg(long, value_name = "USD", help_heading = CAPS)]
    pub max_cost: Option<Dollars>,
    /// Stop after this many tokens, input and output together
    #[arg(long, value_name = "N", help_heading = CAPS)]
    pub max_tokens: Option<u64>,
    /// Stop after this much time in attempts and waits
    #[arg(long, value_name = "TIME", help_heading = CAPS)]
    pub max_duration: Option<Span>,
    /// Stop after this many attempts
    #[arg(long, value_name = "N", help_heading = CAPS)]
    pub max_attempts: Option<u64>,
    /// Stop rather than wait for the provider longer than this in all
    #[arg(long, value_name = "TIME", help_heading = CAPS)]
    pub max_wait: Option<Span>,
}

/// A `[[run.fallback]]` or `[run.review]` table.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OtherWorker {
    pub agent: Option<Agent>,
    pub command: Vec<String>,
}

/// `review = true`, or a table that names the reviewer.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Review {
    Switch(bool),
    By(OtherWorker),
}

const CAPS: &str = "Caps, which count across restarts until the queue is finished";

impl RunSettings {
    /// Returns these settings, with those of `unstall.toml` where they set nothing.
    pub fn or_file(self) -> anyhow::Result<Self> {
        let table = file_settings()?.run.unwrap_or_default();
        let table: toml::Table =
            table.into_iter().map(|(key, value)| (key.replace('-', "_"), value)).collect();
        let mut file: Self = table.try_into().map_err(|error: toml::de::Error| {
            let cause = error.to_string().trim().replace('\n', " ");
            refuse(
                format_args!("`[run]` in unstall.toml: {cause}"),
                "its keys are the options of `unstall run`",
            )
        })?;
        // The file's agent and command belong together, and would not suit another worker.
        if self.agent.is_some_and(|agent| Some(agent) != file.agent) {
            file.command.clear();
        } else if self.command.first().is_some_and(|word| !word.starts_with('-')) {
            file.agent = None;
        }
        Ok(Self {
            queue_command: self.queue_command.clone().or(file.queue_command.filter(|_| self.queue.is_none())),
            queue: self.queue.or(file.queue.filter(|_| self.queue_command.is_none())),
            on_finish: self.on_finish.or(file.on_finish),
            fresh: self.fresh || file.fresh,
            fallback: file.fallback,
            wants_review: self.wants_review,
            review: file.review,
            commit: self.commit || file.commit,
            jobs: self.jobs.or(file.jobs),
            worktree: self.worktree || file.worktree,
            setup: self.setup.or(file.setup),
            protect: [self.protect, file.protect].concat(),
            keep: [self.keep, file.keep].concat(),
            max_tokens: self.max_tokens.or(file.max_tokens),
            agent: self.agent.or(file.agent),
            prompt: self.prompt.or(file.prompt),
            notify: self.notify.or(file.notify),
            max_output: self.max_output.or(file.max_output),
            command: if self.command.is_empty() { file.command } else { self.command },
            check: self.check.or(file.check),
            build: self.build.or(file.build),
            trust_exit: self.trust_exit || file.trust_exit,
            skip_passing: self.skip_passing || file.skip_passing,
            budget: self.budget.or(file.budget),
            idle_timeout: self.idle_timeout.or(file.idle_timeout),
            tool_timeout: self.tool_timeout.or(file.tool_timeout),
            backoff: self.backoff.or(file.backoff),
            max_cost: self.max_cost.or(file.max_cost),
            max_duration: self.max_duration.or(file.max_duration),
            max_attempts: self.max_attempts.or(file.max_attempts),
            max_wait: self.max_wait.or(file.max_wait),
        })
    }
}

/// Declares a setting that the file gives in the same words as the command line.
macro_rules! setting {
    ($(#[$doc:meta])* $name:ident($inner:ty), $parse:expr) => {
        $(#[$doc])*
        #[derive(Clone, Deserialize)]
        #[serde(try_from = "toml::Value")]
        pub struct $name(pub $inner);

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $parse(text).map(Self)
            }
        }

        impl TryFrom<toml::Value> for $name {
            type Error = &'static str;

            fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
                value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
            }
        }
    };
}

setting!(
    /// A length of time.
    Span(Duration),
    span
);
setting!(
    /// An amount of money.
    Dollars(f64),
    dollars
);
setting!(
    /// A shell command.
    Script(String),
    script
);

fn span(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let span = seconds.or_else(|| humantime::parse_duration(&text.to_lowercase()).ok());
    span.filter(|span| !span.is_zero() && *span <= Duration::from_hours(30 * 24))
        .ok_or("write a time such as 90s, 10m or 1h30m, above zero and up to 30 days")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok();
    amount.filter(|usd| (0.0..f64::INFINITY).contains(usd)).ok_or("write an amount such as 12.50")
}

/// An empty command always succeeds, and is what an unset shell variable leaves.
fn script(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the command is empty") } else { Ok(text.into()) }
}
