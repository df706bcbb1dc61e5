//! `unstall diagnose`.

use super::Context;
use super::failure::refuse;

/// Not built yet
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _context: &Context) -> anyhow::Result<u8> {
    Err(refuse("`diagnose` is not built yet", "see `unstall --help`"))
}
