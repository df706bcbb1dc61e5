//! A queue, from a file or from Python's values.

use std::path::PathBuf;

use pyo3::prelude::*;
use unstall::QueueEntry;
use unstall::queue::{self, QueueError};

use crate::convert;
use crate::error::bad_input;

#[pyclass(module = "unstall._native", frozen)]
pub struct Queue(Source);

enum Source {
    Text(Box<queue::Queue>),
    Records(Vec<QueueEntry>),
}

#[pymethods]
impl Queue {
    #[staticmethod]
    fn read(py: Python, path: PathBuf) -> PyResult<Self> {
        let queue = py.detach(|| queue::Queue::read(&path));
        let refuse = |why: QueueError| bad_input(format!("{}: {why}", path.display()), Some(why.hint()));
        Ok(Self(Source::Text(queue.map_err(refuse)?.into())))
    }

    /// Reads a JSON array that has one item a line.
    #[staticmethod]
    fn of_items(py: Python, json: &str) -> PyResult<Self> {
        let queue = py.detach(|| queue::Queue::from_reader(json.as_bytes())).map_err(|why| match &why {
            QueueError::At { line, fault } => bad_input(format!("item {line}: {fault}"), Some(why.hint())),
            _ => bad_input(&why, Some(why.hint())),
        });
        Ok(Self(Source::Text(queue?.into())))
    }

    #[staticmethod]
    fn of_records(records: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self(Source::Records(convert::records(records)?.into_iter().map(QueueEntry::from).collect())))
    }
}

impl Queue {
    pub fn entries(&self) -> &[QueueEntry] {
        match &self.0 {
            Source::Text(queue) => queue.entries(),
            Source::Records(entries) => entries,
        }
    }
}
