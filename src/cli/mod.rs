//! The command line. Each command is a module with `Args` and `run`, which returns the exit code.

mod append;
mod context;
mod decide;
mod diagnose;
mod export;
mod failure;
mod generate;
mod import;
mod output;
mod plan;
mod rebuild;
mod replay;
mod report;
mod retry;
mod run;
mod show;
mod status;
mod tasks;
mod verify;
mod watcher;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use context::Context;

/// Keeps a scheduler of coding agents from retrying the same batch all night
#[derive(Parser)]
#[command(name = "unstall", bin_name = "unstall", version, max_term_width = 100)]
#[command(after_help = "Examples:
  unstall run --queue TODO.md --check 'cargo test' --agent codex -- --sandbox workspace-write
  unstall report ~/.codex/sessions
  unstall diagnose -- cargo test

Exit codes: 0 done; 1 a check found a fault, or I/O failed; 2 bad usage or input. `run` adds its own.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Diagnose(diagnose::Args),
    Report(report::Args),
    Status(status::Args),
    Tasks(tasks::Args),
    Retry(retry::Args),
    Plan(plan::Args),
    Resume(plan::ResumeArgs),
    Decide(decide::Args),
    Append(append::Args),
    Import(import::Args),
    Export(export::Args),
    Replay(replay::Args),
    Verify(verify::Args),
    Rebuild(rebuild::Args),
    Schema(generate::SchemaArgs),
    Completions(generate::CompletionsArgs),
    Man(generate::ManArgs),
}

/// Describes the command line, for documents that are generated from it.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command line and returns its exit code.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let args: Vec<OsString> = args.into_iter().collect();
    run(&args).unwrap_or_else(|error| {
        match failure::without_passwords(error, &args).downcast::<clap::Error>() {
            Ok(usage) => usage.exit(),
            Err(error) => failure::report(&error),
        }
    })
}

fn run(args: &[OsString]) -> anyhow::Result<u8> {
    let Cli { command, context } = Cli::try_parse_from(args)?;
    match command {
        Command::Run(args) => run::run(args, &context),
        Command::Diagnose(args) => diagnose::run(args, &context),
        Command::Report(args) => report::run(args, &context),
        Command::Status(args) => status::run(args, &context),
        Command::Tasks(args) => tasks::run(args, &context),
        Command::Retry(args) => retry::run(args, &context),
        Command::Plan(args) => plan::run(args, &context),
        Command::Resume(args) => plan::resume(args, &context),
        Command::Decide(args) => decide::run(args, &context),
        Command::Append(args) => append::run(args, &context),
        Command::Import(args) => import::run(args, &context),
        Command::Export(args) => export::run(args, &context),
        Command::Replay(args) => replay::run(args, &context),
        Command::Verify(args) => verify::run(args, &context),
        Command::Rebuild(args) => rebuild::run(args, &context),
        Command::Schema(args) => generate::schema(args),
        Command::Completions(args) => generate::completions(args),
        Command::Man(args) => generate::man(args),
    }
}
