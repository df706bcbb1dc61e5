//! `unstall decide`.

use super::{Context, output, show};
use crate::Record;

/// Print the decision for a candidate. Appends nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall decide --json lexer parser codegen | jq -r '.selected[]'")]
pub struct Args {
    /// The candidate's records, most wanted first
    #[arg(required = true, value_name = "RECORD")]
    records: Vec<Record>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    output::print(context.json, &context.open()?.decide(&args.records)?, show::decision)
}
