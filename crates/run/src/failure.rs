//! Chooses, among the commands of an attempt that failed, the one that explains it.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unstall_diagnose::{Budget, Diagnosis, Findings};
use unstall_events::{Json, Record, distinct};

/// The rest of a failure is kept short, as it goes into the log and into a prompt.
const MAX_OTHERS: usize = 12;
const MAX_OTHER_BYTES: usize = 240;

/// One command of an attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Command {
    #[default]
    Worker,
    Build,
    /// The check of the whole tree.
    SharedCheck,
    Check(Record),
    Review,
    Commit,
    Setup,
}

impl Command {
    pub fn record(&self) -> Option<&Record> {
        if let Self::Check(record) = self { Some(record) } else { None }
    }

    /// Names the command without its record, so that an error made of it blames none.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Worker => "the worker",
            Self::Build => "the build",
            Self::SharedCheck | Self::Check(_) => "the check",
            Self::Review => "the review",
            Self::Commit => "the commit",
            Self::Setup => "the setup",
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.record().map_or(Ok(()), |record| write!(f, " of `{record}`"))
    }
}

/// Says whether a `file` that some output names is one of `files`. Either may lack its first folders.
pub fn is_among(file: &Path, files: &[PathBuf]) -> bool {
    files.iter().any(|it| file.ends_with(it) || it.ends_with(file))
}

/// How one command failed.
#[derive(Clone)]
pub struct Fault {
    pub step: Command,
    /// It always has an `error`.
    pub diagnosis: Diagnosis,
    /// The error is a cause, rather than the place where the output happens to end.
    pub explains: bool,
}

impl Fault {
    /// A command that exited with an error.
    pub fn found(step: Command, findings: &Findings) -> Self {
        let mut diagnosis = findings.diagnosis(Budget::DEFAULT);
        if diagnosis.error.is_none() {
            let said = [&diagnosis.stderr, &diagnosis.stdout]
                .into_iter()
                .find_map(|text| text.trim().lines().last());
            let end = match &diagnosis.signal {
                Some(signal) => format!("was killed by {signal}"),
                None => format!("exited with {}", diagnosis.exit_code.unwrap_or(1)),
            };
            let silence = format!("{} {end} and printed nothing", step.name());
            diagnosis.error = Some(said.map_or(silence, Into::into));
        }
        Self { step, diagnosis, explains: findings.explains_failure() }
    }

    /// A command whose output is at hand.
    pub fn of_text(step: Command, output: &str) -> Self {
        Self::found(step, &Findings::from_bytes(output.as_bytes(), b"", Some(1)))
    }

    /// A failure whose cause is known, with the command's output as its context.
    pub fn stated(step: Command, error: String, findings: Option<&Findings>) -> Self {
        let context = findings.map(|findings| findings.diagnosis(Budget::DEFAULT)).unwrap_or_default();
        let fingerprint =
            Findings::from_bytes(b"", error.as_bytes(), None).diagnosis(Budget::MIN).fingerprint;
        Self { step, diagnosis: Diagnosis { error: Some(error), fingerprint, ..context }, explains: true }
    }

    /// Names the files in `directory` from there, since a worktree's path means nothing to a person or another job.
    pub fn relative_to(mut self, directory: &Path) -> Self {
        let Diagnosis { error, causes, location, stdout, stderr, .. } = &mut self.diagnosis;
        let (prefix, file) = (format!("{}/", directory.display()), location.as_mut().map(|it| &mut it.file));
        for text in error.iter_mut().chain(causes).chain(file).chain([stdout, stderr]) {
            *text = text.replace(&format!("file://{prefix}"), "").replace(&prefix, "");
        }
        self
    }

    /// Returns the file that it lies in, as the output spells that.
    pub fn file(&self) -> Option<PathBuf> {
        self.diagnosis.location.as_ref().map(|at| at.file.clone().into())
    }

    /// Returns it as a diagnosis for the log.
    pub fn stored(&self, output: &Path) -> Option<Json> {
        Failure::of(vec![self.clone()], output).map(|failure| failure.stored())
    }

    pub fn error(&self) -> &str {
        self.diagnosis.error.as_deref().unwrap_or_default()
    }
}

/// A `stop`'s diagnosis: that of one command, and a line for each other that failed.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    #[serde(default)]
    pub step: Command,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Other>,
    /// The file with the attempt's output.
    pub output: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Other {
    pub step: Command,
    pub error: String,
}

impl Failure {
    /// Takes the first of `faults` that explains itself, or else the first.
    pub fn of(mut faults: Vec<Fault>, output: &Path) -> Option<Self> {
        let best = faults.iter().position(|fault| fault.explains).unwrap_or(0);
        let Fault { step, diagnosis, .. } = (!faults.is_empty()).then(|| faults.remove(best))?;
        let differing = faults.iter().filter(|fault| fault.diagnosis.error != diagnosis.error);
        let others = differing.take(MAX_OTHERS).map(|fault| {
            let error = fault.error();
            Other {
                step: fault.step.clone(),
                error: error[..error.floor_char_boundary(MAX_OTHER_BYTES)].into(),
            }
        });
        let output = output.to_str().map(Into::into);
        Some(Self { others: others.collect(), diagnosis, step, output })
    }

    pub fn stored(&self) -> Json {
        Json::of(self).expect("a failure is valid JSON")
    }

    pub fn read(stored: &Json) -> Option<Self> {
        stored.parse().ok().filter(|failure: &Self| failure.diagnosis.error.is_some())
    }

    /// Returns the error that says most about `record`, with its root cause.
    pub fn error_of(&self, record: &Record) -> Option<String> {
        let Diagnosis { error, causes, .. } = &self.diagnosis;
        let cause = causes.last().map(|cause| format!(", caused by {cause}")).unwrap_or_default();
        let own = self.others.iter().find(|other| other.step.record() == Some(record));
        let own = own.filter(|_| self.step.record().is_some());
        own.map(|other| other.error.clone()).or(error.clone().map(|error| error + &cause))
    }
}

/// Returns those of `unfinished` that any of `faults` names.
///
/// Twelve checks that each name their own record blame twelve records, and so set none aside.
pub fn named(faults: &[Fault], unfinished: &[Record]) -> Vec<Record> {
    let named: Vec<_> = faults.iter().flat_map(|fault| fault.diagnosis.blamed(unfinished)).cloned().collect();
    distinct(&named).into_owned()
}
