//! `unstall init`.

mod check;
mod project;
mod python;
mod queue;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde::Serialize;
use unstall_agents::Agent;
use unstall_events::{count, printable};
use unstall_tree::Repo;

use crate::cli::failure::{refuse, warn};
use crate::cli::output::{self, BOLD};
use crate::cli::plan::read_queue;
use crate::cli::values::Script;
use crate::cli::{Context, show};
use crate::settings::FILE_NAME;

/// A first night should not cost more than this, in US dollars.
const PROPOSED_COST: u32 = 20;
/// The same for an agent that reports no cost. Most of its tokens are cached input, which is cheap.
const PROPOSED_TOKENS: u32 = 50_000_000;

/// Find the task list, the test command and the agent, and write unstall.toml
///
/// After that, `unstall run` is enough. It overwrites nothing.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  unstall init\n  unstall init docs/plan.md --check 'make test' --agent codex"
)]
pub struct Args {
    /// The task list [default: the nearest plan with open tasks]
    queue: Option<PathBuf>,
    /// The shell command that tests the project [default: by the project's files]
    #[arg(long, value_name = "COMMAND")]
    check: Option<Script>,
    /// codex, claude, gemini or opencode [default: one that is on PATH]
    #[arg(long, value_name = "NAME")]
    agent: Option<Agent>,
}

/// The `[run]` table.
#[derive(Serialize)]
struct Chosen {
    queue: PathBuf,
    check: Option<String>,
    setup: Option<String>,
    agent: Agent,
    command: Vec<String>,
    max_cost: Option<u32>,
    max_tokens: Option<u32>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let exists =
        || refuse(format_args!("{FILE_NAME} is there already"), "edit it, or delete it to choose anew");
    if Path::new(FILE_NAME).symlink_metadata().is_ok() {
        return Err(exists());
    }
    let mut queues = args.queue.map_or_else(queue::find, |given| vec![given]);
    let mut checks = args.check.map_or_else(check::find, |given| vec![given.0]);
    let mut agents = args.agent.map_or_else(find_agents, |given| vec![given]);
    if queues.first().is_none_or(|path| path == "-") {
        let hint = "write a TODO.md with lines such as `- [ ] Add a --version flag`, or name yours: `unstall init FILE`";
        return Err(refuse("found no task list with open tasks", hint));
    }
    if agents.is_empty() {
        let hint =
            "install codex, claude, gemini or opencode, or name the one that you will use with `--agent`";
        return Err(refuse("found no agent on PATH", hint));
    }
    let (queue, agent) = (queues.remove(0), agents.remove(0));
    let (tasks, check) = (read_queue(&queue)?, (!checks.is_empty()).then(|| checks.remove(0)));
    if check.is_none() && !tasks.has_ticks() {
        return Err(refuse("the list has no boxes to tick, and found no tests", "give `--check COMMAND`"));
    }
    let chosen = Chosen {
        queue,
        command: agent.permissions(&Vec::from_iter(check.as_deref())),
        setup: check.as_deref().and_then(check::setup),
        check,
        agent,
        max_cost: agent.reports_cost().then_some(PROPOSED_COST),
        max_tokens: (!agent.reports_cost()).then_some(PROPOSED_TOKENS),
    };
    let text =
        format!("# The keys are the options of `unstall run --help`.\n[run]\n{}", toml::to_string(&chosen)?);
    match File::create_new(FILE_NAME).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(exists()),
        written => written.with_context(|| format!("cannot write {FILE_NAME}"))?,
    }
    if chosen.check.is_none() {
        warn(format_args!("found no tests, so the agent's word will be taken; set `check` in {FILE_NAME}"));
    }
    if matches!(Repo::find(Path::new(".")), Ok(None)) {
        warn("this is no git repository, so a change that fails cannot be taken out again; run `git init`");
    }

    let pending = tasks.entries().iter().filter(|entry| !entry.ticked).count();
    let Chosen { queue, check, setup, command, max_cost, max_tokens, .. } = &chosen;
    let json = serde_json::json!({
        "queue": queue, "check": check, "setup": setup, "agent": agent, "command": command,
        "maxCost": max_cost, "maxTokens": max_tokens,
    });
    output::print(context.json, &json, |out, _| {
        writeln!(out, "Wrote {FILE_NAME}:")?;
        let mut field = |label, value: String| show::field(out, label, printable(&value));
        let others = queues.iter().map(|path| path.display());
        field("tasks", format!("{}, with {}{}", queue.display(), count(pending, "open task"), also(others)))?;
        field("check", format!("{}{}", check.as_deref().unwrap_or("none"), also(checks.iter())))?;
        setup.clone().map_or(Ok(()), |it| field("setup", it))?;
        field("agent", format!("{agent}{}", also(agents.iter())))?;
        let options = show::command(command.iter().map(String::as_str));
        field("allowed", if options.is_empty() { "what its own settings allow".into() } else { options })?;
        let cap = max_cost
            .map_or(format!("{} million tokens", PROPOSED_TOKENS / 1_000_000), |usd| format!("${usd}"));
        field("stops at", cap)?;
        writeln!(out, "\nChange any of it there, and start with {}", out.paint(BOLD, "unstall run"))
    })
}

/// Names what else could have been chosen.
fn also(others: impl Iterator<Item = impl ToString>) -> String {
    let others: Vec<_> = others.map(|other| other.to_string()).collect();
    if others.is_empty() { String::new() } else { format!(" (also found: {})", show::titles(&others)) }
}

/// Returns the agents on `PATH`, first those that this project has settings or instructions for.
fn find_agents() -> Vec<Agent> {
    let mut agents: Vec<_> =
        Agent::ALL.into_iter().filter(|agent| which::which(agent.name()).is_ok()).collect();
    agents.sort_by_key(|agent| {
        let files =
            [format!(".{agent}"), format!("{}.md", agent.name().to_uppercase()), format!("{agent}.json")];
        !files.iter().any(|file| Path::new(file).exists())
    });
    agents
}
