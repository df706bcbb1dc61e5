//! The command line. Each command is a module with `Args` and `run`, which returns the exit code.

mod context;
mod diagnose;
mod failure;
mod import;
mod report;
mod run;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use context::Context;

#[derive(Parser)]
#[command(name = "unstall", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    Diagnose(diagnose::Args),
    Import(import::Args),
    Report(report::Args),
    Run(run::Args),
}

/// Runs the command line and returns its exit code.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command, context } = Cli::parse_from(args);
    let result = match command {
        Command::Diagnose(args) => diagnose::run(args, &context),
        Command::Import(args) => import::run(args, &context),
        Command::Report(args) => report::run(args, &context),
        Command::Run(args) => run::run(args, &context),
    };
    result.unwrap_or_else(|error| failure::report(&error))
}
