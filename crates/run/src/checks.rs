//! Runs the build and the check on a tree, and remembers their verdicts.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;

use unstall_agents::Phase;
use unstall_diagnose::Baseline;
use unstall_events::{Record, Time};

use crate::context::Context;
use crate::error::{Result, RunError};
use crate::failure::{Command, Fault};
use crate::hangs::Hangs;
use crate::link::Link;
use crate::news::spoken;
use crate::output::Output;
use crate::protect::RECORD_VARIABLE;
use crate::shell::{Call, Ran, lacks_program};

const CHECK_PHASE: &str = "checks";

/// What `--check` is a check of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// It has not been tried yet.
    Untried,
    /// It has never passed, so it may be either of the next two.
    Unknown,
    /// The whole tree.
    Shared,
    /// One record. So is no check at all.
    Record,
}

/// What the lander knows of the checks.
pub struct Checks {
    pub scope: Scope,
    /// Each command's last verdict on each tree of this landing, and its last pass before that.
    verdicts: HashMap<(String, Command), Option<Fault>>,
    /// The last output of the build and of the check with which they passed, or began.
    baselines: [Option<Baseline>; 2],
    hangs: Hangs,
    /// A command has failed and then passed on one tree.
    pub is_flaky: bool,
    /// The files that the checks change each time they run.
    pub rewritten: Vec<PathBuf>,
    /// How the setup has failed with no change to blame, so that a check may have seen other libraries.
    pub setup_error: Option<String>,
    /// How the last review failed, if it gave no verdict at all.
    pub reviewer_error: Option<String>,
}

/// Where a command runs, and what it is told.
pub struct Place<'a> {
    pub link: &'a Link,
    pub output: &'a mut Output,
    pub directory: &'a Path,
    pub batch_file: PathBuf,
    /// The change as a patch.
    pub patch_file: PathBuf,
    /// Which of the changes that are being judged the tree lacks, as the end of a heading.
    pub lacking: &'a str,
    /// The records whose changes are being judged.
    pub changed: Vec<&'a Record>,
}

impl Checks {
    pub fn new(context: &Context<'_>) -> Self {
        let options = context.options;
        let may_be_shared = options.check.as_ref().is_some_and(|check| !check.contains(RECORD_VARIABLE));
        let scope = if may_be_shared && context.has_ticks && !options.skip_passing {
            Scope::Untried
        } else {
            Scope::Record
        };
        Self {
            scope,
            verdicts: HashMap::new(),
            baselines: [None, None],
            hangs: Hangs::default(),
            is_flaky: false,
            rewritten: Vec::new(),
            setup_error: None,
            reviewer_error: None,
        }
    }

    /// Returns the commands that a tree with `records` must pass, in order.
    pub fn commands(&self, context: &Context<'_>, records: &[Record]) -> Vec<Command> {
        let mut commands = Vec::from_iter(context.options.build.as_ref().map(|_| Command::Build));
        match self.scope {
            Scope::Shared => commands.push(Command::SharedCheck),
            _ if context.options.check.is_some() => {
                commands.extend(records.iter().cloned().map(Command::Check))
            }
            _ => {}
        }
        commands
    }

    pub fn verdict(&self, tree: &str, command: &Command) -> Option<&Option<Fault>> {
        self.verdicts.get(&(tree.into(), command.clone()))
    }

    /// Says why a record that the last review left out is to confirm.
    pub fn no_verdict(&self) -> String {
        let cause = self.reviewer_error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        format!("the reviewer gave no verdict{cause}")
    }

    pub fn forget(&mut self) {
        self.verdicts.clear();
    }

    /// Forgets all but what passed on `tree`, which counts for `successor` too: the same with a check's leavings.
    pub fn keep_only(&mut self, tree: &str, successor: &str) {
        let passed = self.verdicts.drain().filter(|((judged, _), fault)| judged == tree && fault.is_none());
        self.verdicts = passed.map(|((_, command), _)| ((successor.into(), command), None)).collect();
    }

    /// Takes the check as one of the whole tree, since it has passed on `tree` for a record that is not done.
    pub fn share(&mut self, tree: &str) {
        self.scope = Scope::Shared;
        self.verdicts.insert((tree.into(), Command::SharedCheck), None);
    }

    /// Runs `command` on `tree`, which the directory holds.
    pub fn run(
        &mut self,
        context: &Context<'_>,
        place: &mut Place<'_>,
        tree: &str,
        command: &Command,
    ) -> Result<Option<Fault>> {
        let (options, is_build) = (context.options, *command == Command::Build);
        let script = if is_build { &options.build } else { &options.check }
            .as_ref()
            .expect("only what was given is run");
        place.link.enter_phase(Time::now(), if is_build { Phase::Build.name() } else { CHECK_PHASE });
        place.output.heading(&format!("{command}{}", place.lacking));
        let mut variables = vec![
            ("UNSTALL_BATCH", place.batch_file.as_os_str()),
            ("UNSTALL_CHANGE", place.patch_file.as_os_str()),
            ("UNSTALL_WORKER", OsStr::new(place.link.worker.as_str())),
        ];
        // A shared check that does look at the record must not narrow itself to one.
        variables.extend(
            (!is_build).then(|| (RECORD_VARIABLE, OsStr::new(command.record().map_or("", |it| it.as_str())))),
        );
        let (time_limit, began) =
            (self.hangs.time_limit(options.timeouts.tool, &place.changed), Instant::now());
        let Ran { code, findings } = context.shell.run(Call {
            script,
            directory: Some(place.directory),
            variables: &variables,
            time_limit,
            output: Some(place.output),
            link: Some(place.link),
            ..Call::default()
        })?;
        self.hangs.note(&place.changed, code.map(|_| began.elapsed()));
        let baseline = &mut self.baselines[usize::from(is_build)];
        // One record's check says nothing of another's.
        let is_comparable = command.record().is_none() || self.scope != Scope::Record;
        let earlier = baseline.clone().filter(|_| is_comparable);
        if is_comparable && (code == Some(0) || baseline.is_none()) {
            *baseline = Some(findings.baseline());
        }
        let fault = match code {
            Some(0) => None,
            Some(_) => Some(Fault::found(
                command.clone(),
                &match &earlier {
                    Some(earlier) => findings.against(earlier),
                    None => findings,
                },
            )),
            None => {
                // A shorter limit only saves waiting for the same end, so the failure reads the same.
                let limit = spoken(options.timeouts.tool);
                let error = format!("{} hung, and was ended (--tool-timeout is {limit})", command.name());
                Some(Fault::stated(command.clone(), error, Some(&findings)))
            }
        };
        let is_in_worktree = options.uses_worktrees();
        let fault = fault.map(|it| if is_in_worktree { it.relative_to(place.directory) } else { it });
        if let Some(fault) = fault
            .as_ref()
            .filter(|_| matches!(code, Some(126 | 127)) && lacks_program(script, place.directory))
        {
            return Err(RunError::Broken {
                error: fault.error().into(),
                output: Some(place.output.path().into()),
            });
        }
        let earlier = self.verdicts.insert((tree.into(), command.clone()), fault.clone());
        self.is_flaky |= fault.is_none() && earlier.flatten().is_some();
        Ok(fault)
    }
}
