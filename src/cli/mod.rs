//! The command line. Each command is a module with `Args` and `run`, which returns the exit code.

mod append;
mod context;
mod decide;
mod diagnose;
mod export;
mod failure;
mod generate;
mod help;
mod import;
mod limits;
mod names;
mod night;
mod output;
mod plan;
mod rebuild;
mod replay;
mod report;
mod retry;
mod run;
mod run_options;
mod run_settings;
mod show;
mod status;
mod tasks;
mod values;
mod verify;
mod watcher;

use std::ffi::OsString;
use std::{env, io};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::filter::LevelFilter;

use context::Context;

/// Hands a task list to coding agents overnight, and keeps the work that passes
#[derive(Parser)]
#[command(name = "unstall", bin_name = "unstall", version, max_term_width = help::WIDTH)]
#[command(after_help = "Examples:
  unstall init && unstall run
  unstall run TODO.md --check 'cargo test' --agent codex -- --sandbox workspace-write
  unstall status --watch

Exit codes: 0 done; 1 a check found a fault, or I/O failed; 2 bad usage or input. `run` adds its own.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Init(night::init::Args),
    Tasks(tasks::Args),
    Run(Box<run::Args>),
    Status(status::Args),
    #[command(flatten)]
    Night(night::Command),
    Retry(retry::Args),
    Report(report::Args),
    Plan(plan::Args),
    Resume(plan::ResumeArgs),
    Decide(decide::Args),
    Append(Box<append::Args>),
    Diagnose(diagnose::Args),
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
    // A command's summary comes with its options, which are otherwise set up only once it is called.
    let mut whole = Cli::command();
    whole.build();
    let with_summary = |command: clap::Command| {
        let summary = whole.find_subcommand(command.get_name()).and_then(clap::Command::get_about);
        command.about(summary.cloned().unwrap_or_default())
    };
    help::with_headings(Cli::command().mut_subcommands(with_summary))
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
    // The headings take time to lay out, and only a call that ends in help needs them.
    let matches =
        Cli::command().try_get_matches_from(args).or_else(|_| command().try_get_matches_from(args))?;
    let Cli { command, context } = Cli::from_arg_matches(&matches)?;
    if env::var_os("UNSTALL_DEBUG").is_some_and(|value| !value.is_empty()) {
        let subscriber = tracing_subscriber::fmt().with_max_level(LevelFilter::DEBUG).with_writer(io::stderr);
        // A program that embeds the command line may have a subscriber of its own.
        let _ = subscriber.try_init();
    }
    match command {
        Command::Run(args) => run::run(*args, matches.subcommand().expect("there is a command").1, &context),
        Command::Init(args) => night::init::run(args, &context),
        Command::Night(command) => command.run(&context),
        Command::Diagnose(args) => diagnose::run(args, &context),
        Command::Report(args) => report::run(args, &context),
        Command::Status(args) => status::run(args, &context),
        Command::Tasks(args) => tasks::run(args, &context),
        Command::Retry(args) => retry::run(args, &context),
        Command::Plan(args) => plan::run(args, &context),
        Command::Resume(args) => plan::resume(args, &context),
        Command::Decide(args) => decide::run(args, &context),
        Command::Append(args) => append::run(*args, &context),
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
