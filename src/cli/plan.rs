//! `unstall plan` and `unstall resume`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use unstall_events::count;
use unstall_queue::Queue;

use super::context::BatchArgs;
use super::failure::refuse;
use super::limits::LimitArgs;
use super::output::{self, BAD, GOOD, Output, WARN};
use super::{Context, show};
use crate::{Batch, Next, Plan, PlanOptions, Time, Unstall, Worker};

/// Propose the next candidate from a queue, decide it, and log the plan
///
/// `next` says what to do: `work` on the selected records, `wait` and ask again, or stop because the
/// queue `needsPerson` or is `finished`. The queue is never changed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall plan --queue TODO.md --json | jq -r '.selected[]'")]
pub struct Args {
    /// A Markdown plan, a task list in JSON or YAML, or plain lines; `-` reads stdin
    #[arg(long, value_name = "FILE")]
    queue: PathBuf,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    common: ResumeArgs,
}

/// Plan what is unfinished of a worker's last candidate, as after a restart
///
/// Any `next` but `work` means: call `plan`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unstall append stop --outcome interrupted && unstall resume --json")]
pub struct ResumeArgs {
    /// Who is planning
    #[arg(long, default_value = "main", value_name = "NAME")]
    worker: Worker,
    /// Plan as if it were this time [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Time>,
    /// For shell scripts: print `next`, then each selected record on a line of its own
    #[arg(long, conflicts_with = "json")]
    lines: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let options = args.common.options(args.batch.batch()?);
    let queue = read_queue(&args.queue)?;
    args.common.print(&args.common.open(context)?.plan(queue.entries(), &options)?, context)
}

pub fn resume(args: ResumeArgs, context: &Context) -> anyhow::Result<u8> {
    args.print(&args.open(context)?.resume(&args.options(Batch::default()))?, context)
}

pub fn read_queue(path: &Path) -> anyhow::Result<Queue> {
    let (name, queue) = if path == Path::new("-") {
        ("the queue on stdin".into(), Queue::from_reader(io::stdin().lock()))
    } else {
        (path.display().to_string(), Queue::read(path))
    };
    queue.map_err(|error| refuse(format_args!("{name}: {error}"), error.hint()))
}

impl ResumeArgs {
    fn open(&self, context: &Context) -> anyhow::Result<Unstall> {
        Ok(context.open()?.with_limits(self.limits.limits()))
    }

    fn options(&self, batch: Batch) -> PlanOptions {
        PlanOptions { worker: self.worker.clone(), batch, at: self.at }
    }

    fn print(&self, plan: &Plan, context: &Context) -> anyhow::Result<u8> {
        output::print(context.json, plan, if self.lines { as_lines } else { for_people })
    }
}

fn as_lines(out: &mut Output, plan: &Plan) -> io::Result<()> {
    if plan.next == Next::NeedsPerson {
        // A broken environment is told only once, and a script reads stdout.
        super::failure::warn(&plan.reason);
    }
    writeln!(out, "{}", plan.next.as_str())?;
    plan.selected.iter().try_for_each(|record| writeln!(out, "{record}"))
}

fn for_people(out: &mut Output, plan: &Plan) -> io::Result<()> {
    let style = match plan.next {
        Next::Work => {
            show::decision(out, plan)?;
            return show::field(out, "pending", count(plan.pending, "record"));
        }
        Next::Finished => GOOD,
        Next::Wait => WARN,
        Next::NeedsPerson => BAD,
    };
    writeln!(out, "{}: {}", out.paint(style, plan.next.as_str()), plan.reason)?;
    if !plan.stuck.is_empty() {
        show::field(out, "stuck", show::names(&plan.stuck))?;
        writeln!(out, "  `unstall status` shows why, and `unstall retry --stuck` starts them afresh.")?;
    }
    Ok(())
}
