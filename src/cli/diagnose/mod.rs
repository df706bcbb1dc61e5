//! `unstall diagnose`.

mod command;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use unstall_diagnose::{Budget, Findings, Scanner, Secrets};
use unstall_events::printable;

use super::Context;
use super::failure::refuse;
use super::output::Output;

/// Get the real error out of a failed command's output, within a byte budget
///
/// Prints the error, its causes, its place in your code, the tests or records that failed, and the lines
/// that matter most. Credentials are masked. With no file and no command, it reads standard input.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unstall diagnose -- cargo test
  unstall diagnose --baseline green.log -- npm test
  make 2>&1 | unstall diagnose --budget 2048
  unstall diagnose --stdout out.log --stderr err.log --exit-code 1 --json")]
pub struct Args {
    /// The output, with both streams merged, or `-` for standard input
    #[arg(conflicts_with = "stdout")]
    file: Option<PathBuf>,
    /// What the command printed on standard output
    #[arg(long, value_name = "FILE")]
    stdout: Option<PathBuf>,
    /// What the command printed on standard error
    #[arg(long, value_name = "FILE")]
    stderr: Option<PathBuf>,
    /// The command's exit code. For a signal, 128 plus its number, or its number negated
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = exit_code)]
    exit_code: Option<i32>,
    /// The merged output of an earlier run. Its lines are no error, and its failures are told from new ones
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The most bytes to print, at least 256
    #[arg(long, value_name = "BYTES", default_value = "4096", value_parser = budget)]
    budget: Budget,
    /// A command to run first. Its exit code becomes this one's
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["file", "stdout", "stderr", "exit_code"])]
    command: Vec<OsString>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<u8> {
    let secrets = Secrets::of_environment(std::env::vars_os());
    // It is read first, so that a mistyped name does not cost a run of the command.
    let baseline = args.baseline.as_deref().map(|path| scan_file(path, &secrets)).transpose()?;
    let (mut findings, code) = match args.command.split_first() {
        Some((program, arguments)) => {
            let (stdout, stderr, code) = command::capture(program, arguments, &secrets)?;
            (Findings::new(stdout, stderr, Some(code.into())), code)
        }
        None => (read_files(&args, &secrets)?, 0),
    };
    if let Some(baseline) = baseline {
        findings = findings.against(&Findings::new(baseline, Scanner::new(), None).baseline());
    }
    let mut out = Output::new();
    let printed = if context.json {
        out.json(&findings.diagnosis(args.budget))
    } else {
        out.write_all(findings.text(args.budget).as_bytes())
    };
    match printed.and_then(|()| out.flush()) {
        // A reader that left early must not turn the command's failure into a success.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(code),
    }
}

fn read_files(args: &Args, secrets: &Secrets) -> anyhow::Result<Findings> {
    let (stdout, stderr) = (args.file.as_deref().or(args.stdout.as_deref()), args.stderr.as_deref());
    let standard_input = Some(Path::new("-"));
    if stdout == standard_input && stderr == standard_input {
        return Err(refuse("standard input cannot be both streams", "for merged output, name no file"));
    }
    let is_implicit = stdout.is_none() && stderr.is_none();
    if is_implicit && io::stdin().is_terminal() {
        return Err(refuse(
            "there is no output to diagnose",
            "name a file, pipe it in, or put a command after `--`",
        ));
    }
    let stdout = if is_implicit { standard_input } else { stdout };
    Ok(Findings::new(scan(stdout, secrets)?, scan(stderr, secrets)?, args.exit_code))
}

fn scan(path: Option<&Path>, secrets: &Secrets) -> anyhow::Result<Scanner> {
    match path {
        None => Ok(Scanner::new()),
        Some(path) if path == Path::new("-") => Ok(Scanner::hiding(secrets).read(io::stdin().lock())?),
        Some(path) => scan_file(path, secrets),
    }
}

fn scan_file(path: &Path, secrets: &Secrets) -> anyhow::Result<Scanner> {
    File::open(path).and_then(|file| Scanner::hiding(secrets).read(file)).map_err(|error| {
        let message = format!("cannot read {}: {error}", printable(&path.to_string_lossy()));
        refuse(message, "name a file of output, or put a command to run after `--`")
    })
}

fn budget(text: &str) -> anyhow::Result<Budget> {
    Ok(Budget::new(text.parse()?)?)
}

/// Windows shows a crash's code, such as 3221225477, both signed and unsigned.
fn exit_code(text: &str) -> Result<i32, std::num::ParseIntError> {
    text.parse().or_else(|_| text.parse().map(u32::cast_signed))
}
