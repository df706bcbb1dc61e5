//! An open log. Every call lets other Python threads run while it works.

use std::ffi::{CString, OsString};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::{mem, process};

use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::types::PyList;
use unstall::{
    Damage, Error, InputError, Limits, PlanOptions, ReportOptions, Settings, Time, Unstall, Watcher,
};

use crate::attempt::Attempt;
use crate::convert::{from_json, list, name, records, to_json};
use crate::decision::{Decision, Plan};
use crate::error::{bad_input, raise};
use crate::limits;
use crate::queue::Queue;

import_exception!(unstall._errors, DamagedLineWarning);

/// `unstall verify` lists the rest.
const MAX_WARNINGS_PER_CALL: usize = 10;

#[pyclass(module = "unstall._native", frozen)]
pub struct Handle {
    /// Taken only on drop.
    log: Option<Unstall>,
    settings: Settings,
    limits: Limits,
    warnings: Mutex<Receiver<String>>,
    process: u32,
}

/// Keeps warnings until the call returns: the log is read without the interpreter.
struct Warner(SyncSender<String>);

impl Watcher for Warner {
    fn damaged(&mut self, log: &str, Damage { line, cause }: &Damage) {
        let _ = self.0.try_send(format!("skipped line {line} of {log}: {cause}"));
    }

    fn damaged_earlier(&mut self, log: &str, count: u64, first_line: u64) {
        let _ =
            self.0.try_send(format!("skipped line {first_line} of {log}, and {count} in all, as damaged"));
    }
}

impl Handle {
    fn open(location: OsString, settings: Settings, limits: Limits) -> Result<Self, Error> {
        let (warner, warnings) = mpsc::sync_channel(MAX_WARNINGS_PER_CALL);
        let log = Unstall::open(location)?.with_policy(settings.policy()?).with_limits(limits);
        let log = Some(log.watched_by(Warner(warner)));
        Ok(Self { log, settings, limits, warnings: warnings.into(), process: process::id() })
    }

    fn call<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Unstall) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let log = self.log.as_ref().expect("a handle has its log until it is dropped");
        let result = py.detach(|| work(log));
        let warnings: Vec<_> =
            self.warnings.lock().unwrap_or_else(PoisonError::into_inner).try_iter().collect();
        for warning in warnings {
            // The first level is the method of `Log`, and the second is its caller.
            PyErr::warn(py, &py.get_type::<DamagedLineWarning>(), &CString::new(warning)?, 2)?;
        }
        result.map_err(raise)
    }

    fn options(&self, worker: &Bound<PyAny>, at: Option<&str>, settings: &Settings) -> PyResult<PlanOptions> {
        let at = at.map(str::parse).transpose().map_err(raise)?;
        Ok(PlanOptions { worker: name(worker)?, batch: settings.or(&self.settings).batch(), at })
    }
}

#[pymethods]
impl Handle {
    /// `settings` and `limits` are JSON. The `unstall.toml` nearest to `folder` has the other settings.
    #[new]
    fn new(py: Python, location: OsString, folder: PathBuf, settings: &str, limits: &str) -> PyResult<Self> {
        let (given, limits) = (from_json::<Settings>(settings)?, limits::read(limits)?);
        py.detach(|| Self::open(location, given.or(&Settings::nearest(&folder)?), limits)).map_err(raise)
    }

    /// Returns a handle with the same settings that shares nothing with this one.
    fn reopened(&self, location: OsString) -> PyResult<Self> {
        Self::open(location, self.settings.clone(), self.limits).map_err(raise)
    }

    fn name(&self, py: Python) -> PyResult<String> {
        self.call(py, |log| Ok(log.name()))
    }

    /// Appends JSON Lines, and returns the events' IDs.
    fn append(&self, py: Python, lines: &str) -> PyResult<Vec<String>> {
        let appended = self.call(py, |log| match unstall::read_input(lines.as_bytes(), Time::now()) {
            Err(InputError::Event { line, cause }) => Ok(Err((line, cause))),
            lines => {
                let lines = lines?;
                log.append_lines(&lines).map(|()| Ok(lines.ids().iter().map(ToString::to_string).collect()))
            }
        });
        appended?.map_err(|(line, cause)| bad_input(format!("event {line}: {cause}"), Some(cause.hint())))
    }

    fn decide(&self, py: Python, candidate: &Bound<PyAny>) -> PyResult<Decision> {
        let candidate = records(candidate)?;
        self.call(py, |log| log.decide(&candidate)).map(Decision)
    }

    fn plan<'py>(
        &self,
        queue: &Queue,
        worker: &Bound<'py, PyAny>,
        at: Option<&str>,
        settings: &str,
    ) -> PyResult<Bound<'py, Plan>> {
        let options = self.options(worker, at, &from_json(settings)?)?;
        Plan::wrap(worker.py(), self.call(worker.py(), |log| log.plan(queue.entries(), &options))?)
    }

    fn resume<'py>(&self, worker: &Bound<'py, PyAny>, at: Option<&str>) -> PyResult<Bound<'py, Plan>> {
        let options = self.options(worker, at, &self.settings)?;
        Plan::wrap(worker.py(), self.call(worker.py(), |log| log.resume(&options))?)
    }

    /// Logs the handoff. Returns the attempt, and its records as text.
    fn attempt<'py>(
        &self,
        batch: &Bound<'py, PyAny>,
        worker: &Bound<PyAny>,
    ) -> PyResult<(Attempt, Bound<'py, PyList>)> {
        let (py, batch, worker) = (batch.py(), records(batch)?, name(worker)?);
        Ok((Attempt::new(self.call(py, |log| log.attempt(worker, &batch))?), list(py, &batch)?))
    }

    fn retry(&self, py: Python, stuck: &Bound<PyAny>) -> PyResult<()> {
        let stuck = records(stuck)?;
        self.call(py, |log| log.retry(&stuck))
    }

    fn rebuild(&self, py: Python) -> PyResult<()> {
        self.call(py, Unstall::rebuild)
    }

    fn status(&self, py: Python) -> PyResult<String> {
        self.call(py, |log| Ok(to_json(&log.status()?)))
    }

    /// Returns the report as JSON, as text and as Markdown.
    fn report(
        &self,
        py: Python,
        last: Option<NonZeroUsize>,
        steps: bool,
    ) -> PyResult<(String, String, String)> {
        self.call(py, |log| {
            let report = log.report(ReportOptions { last, steps })?;
            Ok((to_json(&report), report.to_text(), report.to_markdown()))
        })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let log = self.log.take();
        if self.process == process::id() {
            // This saves the cache.
            Python::attach(|py| py.detach(|| drop(log)));
        } else {
            // A forked child must leave its parent's connections alone.
            mem::forget(log);
        }
    }
}
