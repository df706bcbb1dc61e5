//! The options of `unstall run` that may also stand under `[run]` in `unstall.toml`.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use serde::Deserialize;
use unstall_agents::{Agent, sets_permissions};

use crate::cli::context::file_settings;
use crate::cli::failure::refuse;
use crate::cli::limits::LimitArgs;
use crate::cli::values::{Script, Span};

#[derive(clap::Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    /// A Markdown plan, a task list in JSON or YAML, or plain lines; `-` reads stdin
    #[arg(value_name = "QUEUE", conflicts_with_all = ["queue", "queue_command"])]
    #[serde(skip)]
    file: Option<PathBuf>,
    /// The same as QUEUE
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
    /// A shell command that installs the project's libraries: in each new worktree, and after they change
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

    #[command(flatten)]
    #[serde(skip)]
    pub limits: LimitArgs,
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

impl RunSettings {
    /// Returns the settings under `[run]` in `unstall.toml`.
    pub fn of_file() -> anyhow::Result<Self> {
        let table = file_settings()?.run.unwrap_or_default();
        // Serde cannot flatten one struct into another and still name an unknown key.
        let flags = LimitArgs::augment_args(clap::Command::new("limits"));
        let (limits, rest): (toml::Table, toml::Table) = table
            .into_iter()
            .map(|(key, value)| (key.replace('-', "_"), value))
            .partition(|(key, _)| flags.get_arguments().any(|flag| flag.get_id() == key));
        let read = || Ok(Self { limits: limits.try_into()?, ..rest.try_into()? });
        read().map_err(|error: toml::de::Error| {
            let cause = error.to_string().trim().replace('\n', " ");
            refuse(
                format_args!("`[run]` in unstall.toml: {cause}"),
                "its keys are the options of `unstall run`, but those for batches and stalls go above `[run]`",
            )
        })
    }

    /// Lays these settings, which were parsed from `flags`, over those of `unstall.toml`.
    pub fn over_file(self, flags: &ArgMatches) -> anyhow::Result<Self> {
        let mut settings = Self::of_file()?;
        // The file's agent and command belong together, and would not suit another worker.
        if self.agent.is_some_and(|agent| Some(agent) != settings.agent) {
            settings.command.clear();
        } else if self.command.first().is_some_and(|word| !word.starts_with('-')) {
            (settings.agent, settings.command) = (None, Vec::new());
        }
        if self.file.is_some() || self.queue.is_some() || self.queue_command.is_some() {
            (settings.queue, settings.queue_command) = (None, None);
            settings.on_finish.take_if(|_| self.queue_command.is_none());
        }
        let protect = [self.protect, settings.protect.clone()].concat();
        let keep = [self.keep, settings.keep.clone()].concat();
        // Choosing a model must not take away the permissions that the file gives.
        let is_repeated = |word: &String| {
            settings.command.iter().any(|it| option(it).is_some_and(|it| Some(it) == option(word)))
        };
        let adds = self.command.is_empty()
            || settings.agent.is_some()
                && !sets_permissions(&self.command)
                && !self.command.iter().any(is_repeated);
        let command = if adds { [settings.command.clone(), self.command].concat() } else { self.command };
        let mut given = flags.clone();
        for unset in
            flags.ids().filter(|id| flags.value_source(id.as_str()) == Some(ValueSource::DefaultValue))
        {
            given.try_clear_id(unset.as_str())?;
        }
        settings.update_from_arg_matches_mut(&mut given)?;
        Ok(Self { queue: self.file.or(settings.queue), protect, keep, command, ..settings })
    }
}

/// Returns the name of the option that `word` gives, if it gives one.
fn option(word: &str) -> Option<&str> {
    word.split('=')
        .next()
        .filter(|name| name.starts_with('-'))
        .map(|it| if it == "-m" { "--model" } else { it })
}
