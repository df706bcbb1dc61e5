//! `unstall run`.

use super::Context;
use super::failure::refuse;

/// Not built yet
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _context: &Context) -> anyhow::Result<u8> {
    Err(refuse("`run` is not built yet", "see `unstall --help`"))
}
