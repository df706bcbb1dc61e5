//! `unstall schema`, `completions` and `man`: documents that are generated from the code.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context as _;
use schemars::generate::SchemaSettings;

use super::output::Output;
use crate::{Decision, Event, Plan};

/// Print the JSON Schema of an event, a decision or a plan
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall schema event > event.schema.json")]
pub struct SchemaArgs {
    /// What to describe
    subject: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    Event,
    Decision,
    Plan,
}

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  unstall completions bash > ~/.local/share/bash-completion/completions/unstall"
)]
pub struct CompletionsArgs {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unstall man | man -l -\n  unstall man --dir ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Write unstall.1, unstall-plan.1 and the others into this folder
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

pub fn schema(args: SchemaArgs) -> anyhow::Result<u8> {
    let settings = SchemaSettings::draft2020_12();
    let schema = match args.subject {
        Subject::Event => settings.into_generator().into_root_schema_for::<Event>(),
        Subject::Decision => settings.for_serialize().into_generator().into_root_schema_for::<Decision>(),
        Subject::Plan => settings.for_serialize().into_generator().into_root_schema_for::<Plan>(),
    };
    let mut out = Output::new();
    writeln!(out, "{}", serde_json::to_string_pretty(&schema)?)?;
    out.finish(0)
}

pub fn completions(args: CompletionsArgs) -> anyhow::Result<u8> {
    // The generator panics if a write fails, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::command(), "unstall", &mut script);
    let mut out = Output::new();
    out.write_all(&script)?;
    out.finish(0)
}

pub fn man(args: ManArgs) -> anyhow::Result<u8> {
    let mut out = Output::new();
    match args.dir {
        Some(folder) => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(super::command(), &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
        None => clap_mangen::Man::new(super::command()).render(&mut out)?,
    }
    out.finish(0)
}
