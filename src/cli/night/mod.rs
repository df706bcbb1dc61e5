//! Starting, watching and steering a run. All of it speaks of tasks by title, and in local time.

pub mod activity;
mod diff;
pub mod init;
pub mod live;
mod logs;
pub mod orders;
pub mod screen;
pub mod status;
mod target;
pub mod words;

use super::Context;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Logs(logs::Args),
    Diff(diff::Args),
    Hint(orders::HintArgs),
    Skip(orders::SkipArgs),
    Accept(orders::AcceptArgs),
    Stop(orders::StopArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<u8> {
        let log = &context.open()?;
        match self {
            Self::Logs(args) => logs::run(args, log, context),
            Self::Diff(args) => diff::run(args, log, context),
            Self::Hint(args) => orders::hint(args, log, context),
            Self::Skip(args) => orders::skip(args, log, context),
            Self::Accept(args) => orders::accept(args, log, context),
            Self::Stop(args) => orders::stop(args, log, context),
        }
    }
}
