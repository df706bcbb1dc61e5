//! An attempt under way.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, process};

use pyo3::prelude::*;
use unstall::diagnose::Diagnosis;
use unstall::{Error, Outcome};

use crate::convert::from_json;
use crate::error::raise;

/// Once it has stopped, and in a forked child, its methods do nothing.
#[pyclass(module = "unstall._native", frozen)]
pub struct Attempt {
    running: Mutex<Option<unstall::Attempt>>,
    process: u32,
}

impl Attempt {
    pub fn new(attempt: unstall::Attempt) -> Self {
        Self { running: Mutex::new(Some(attempt)), process: process::id() }
    }

    fn own(&self) -> Option<MutexGuard<'_, Option<unstall::Attempt>>> {
        (self.process == process::id()).then(|| self.running.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn while_running(&self, py: Python, step: fn(&unstall::Attempt) -> Result<(), Error>) -> PyResult<()> {
        py.detach(|| self.own().and_then(|running| running.as_ref().map(step)))
            .unwrap_or(Ok(()))
            .map_err(raise)
    }
}

#[pymethods]
impl Attempt {
    fn begin_wait(&self, py: Python) -> PyResult<()> {
        self.while_running(py, unstall::Attempt::begin_wait)
    }

    fn end_wait(&self, py: Python) -> PyResult<()> {
        self.while_running(py, unstall::Attempt::end_wait)
    }

    fn stop(
        &self,
        py: Python,
        outcome: &str,
        diagnosis: Option<&str>,
        cost_usd: Option<f64>,
    ) -> PyResult<()> {
        let outcome: Outcome = outcome.parse().map_err(raise)?;
        let diagnosis: Option<Diagnosis> = diagnosis.map(from_json).transpose()?;
        let stop = |attempt: unstall::Attempt| attempt.stop_with(outcome, diagnosis.as_ref(), cost_usd);
        py.detach(|| self.own()?.take().map(stop)).unwrap_or(Ok(())).map_err(raise)
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        match self.own().map(|mut running| running.take()) {
            Some(attempt) => drop(attempt),
            None => mem::forget(mem::take(&mut self.running)),
        }
    }
}
