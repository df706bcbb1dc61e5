//! The backoff and the caps, from the arguments of `unstall.open`.

use std::time::Duration;

use pyo3::prelude::*;
use serde_json::Value;
use unstall::Limits;

use crate::convert::from_json;
use crate::error::bad_input;

/// The end of a longer wait could be no `datetime`.
const MAX_SECONDS: f64 = 1e9;

/// Reads a JSON object. What it leaves out keeps its default.
pub fn read(json: &str) -> PyResult<Limits> {
    let given: Value = from_json(json)?;
    let amount = |value: &Value| value.as_f64().filter(|amount| *amount >= 0.0);
    let time = |value: &Value| {
        value.as_f64().filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds)).map(Duration::from_secs_f64)
    };
    let seconds = |name| argument(&given, name, &format!("from 0 to {MAX_SECONDS}"), time);
    let count = |name| argument(&given, name, "a whole number from 0 up", Value::as_u64);
    Ok(Limits {
        backoff: seconds("backoff_seconds")?.unwrap_or(Limits::default().backoff),
        max_cost_usd: argument(&given, "max_cost_usd", "a number from 0 up", amount)?,
        max_tokens: count("max_tokens")?,
        max_duration: seconds("max_duration_seconds")?,
        max_attempts: count("max_attempts")?,
        max_wait: seconds("max_wait_seconds")?,
    })
}

fn argument<T>(given: &Value, name: &str, rule: &str, read: fn(&Value) -> Option<T>) -> PyResult<Option<T>> {
    let refuse = |value| bad_input(format!("{name} must be {rule}, not {value}"), None);
    given.get(name).map(|value| read(value).ok_or_else(|| refuse(value))).transpose()
}
