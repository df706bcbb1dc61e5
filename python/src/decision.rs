//! A decision and a plan. Each attribute becomes a Python object only when it is read.

use std::time::{Duration, SystemTime};

use pyo3::prelude::*;
use pyo3::types::PyList;
use unstall::{Next, Time};

use crate::convert::{list, to_json};

/// Which of a candidate's records to hand over now.
#[pyclass(module = "unstall", frozen, subclass, eq)]
#[derive(PartialEq)]
pub struct Decision(pub unstall::Decision);

#[pymethods]
impl Decision {
    #[getter]
    fn action(&self) -> &str {
        self.0.action.as_str()
    }

    #[getter]
    fn limit(&self) -> usize {
        self.0.limit
    }

    #[getter]
    fn normal_limit(&self) -> usize {
        self.0.normal_limit
    }

    #[getter]
    fn candidate_id(&self) -> &str {
        self.0.candidate_id.as_str()
    }

    #[getter]
    fn batch_id(&self) -> &str {
        self.0.batch_id.as_str()
    }

    #[getter]
    fn selected<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list(py, &self.0.selected)
    }

    #[getter]
    fn deferred<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list(py, &self.0.deferred)
    }

    #[getter]
    fn ready<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list(py, &self.0.ready)
    }

    #[getter]
    fn stuck<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list(py, &self.0.stuck)
    }

    #[getter]
    fn effective_no_progress_seconds(&self) -> f64 {
        unstall::seconds(self.0.effective_no_progress)
    }

    #[getter]
    fn provider_wait_seconds(&self) -> f64 {
        unstall::seconds(self.0.provider_wait)
    }

    #[getter]
    fn last_failure<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let read = |json: &unstall::Json| {
            py.import("unstall._diagnosis")?.call_method1("from_log", (json.as_str(),))
        };
        self.0.last_failure.as_ref().map(read).transpose()
    }

    #[getter]
    fn policy(&self) -> String {
        self.0.policy.to_string()
    }

    #[getter]
    fn reason(&self) -> &str {
        &self.0.reason
    }

    /// Returns what the command line prints with `--json`.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("json")?.call_method1("loads", (to_json(&self.0),))
    }

    fn __repr__(&self) -> String {
        format!("<Decision {}: {} of {} selected>", self.0.action, self.0.limit, self.0.normal_limit)
    }
}

/// A decision, and what to do next.
#[pyclass(module = "unstall", frozen, extends = Decision, eq)]
#[derive(PartialEq)]
pub struct Plan(unstall::Plan);

impl Plan {
    pub fn wrap(py: Python, plan: unstall::Plan) -> PyResult<Bound<Self>> {
        Bound::new(py, PyClassInitializer::from(Decision(plan.decision.clone())).add_subclass(Self(plan)))
    }
}

#[pymethods]
impl Plan {
    #[getter]
    fn pending(&self) -> usize {
        self.0.pending
    }

    #[getter]
    fn next(&self) -> &str {
        self.0.next.as_str()
    }

    #[getter]
    fn not_before(&self) -> Option<SystemTime> {
        let since_epoch = |time: Time| -> Duration { time.since(Time::from_micros(0)) };
        self.0.not_before.map(|time| SystemTime::UNIX_EPOCH + since_epoch(time))
    }

    /// Returns what the command line prints with `--json`.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("json")?.call_method1("loads", (to_json(&self.0),))
    }

    fn __repr__(&self) -> String {
        match self.0.next {
            Next::Work => format!("<Plan work: {} of {} pending>", self.0.limit, self.0.pending),
            next => format!("<Plan {}: {} pending>", next.as_str(), self.0.pending),
        }
    }
}
