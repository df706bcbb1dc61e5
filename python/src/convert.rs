//! Values on their way between Python and Rust.

use std::str::FromStr;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyList, PyString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use unstall::{EventError, Record};

use crate::error::{bad_input, raise};

/// Reads a record's or a worker's name. An integer stands for its decimal text.
pub fn name<T: FromStr<Err = EventError>>(value: &Bound<PyAny>) -> PyResult<T> {
    if let Ok(text) = value.cast::<PyString>() {
        text.to_str().map_err(|_| raise(EventError::NotText))?.parse().map_err(raise)
    } else if value.hasattr("__index__")? && !value.is_instance_of::<PyBool>() {
        value.call_method0("__index__")?.str()?.to_str()?.parse().map_err(raise)
    } else {
        Err(bad_input(format!("a name is a str or an int, not {}", value.get_type().name()?), None))
    }
}

/// Reads any iterable of records, or a single one.
pub fn records(value: &Bound<PyAny>) -> PyResult<Vec<Record>> {
    if let Ok(list) = value.cast::<PyList>() {
        let mut records = Vec::with_capacity(list.len());
        for item in list {
            records.push(name(&item)?);
        }
        Ok(records)
    } else if value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyInt>()
        || value.is_instance_of::<PyBytes>()
    {
        Ok(vec![name(value)?])
    } else {
        value.try_iter()?.map(|item| name(&item?)).collect()
    }
}

pub fn list<'py>(py: Python<'py>, records: &[Record]) -> PyResult<Bound<'py, PyList>> {
    PyList::new(py, records.iter().map(Record::as_str))
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the library's results are valid JSON")
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    // By way of a value, so that a message names no place in text that the user never saw.
    serde_json::from_str(json).and_then(serde_json::from_value).map_err(|why| bad_input(why, None))
}
