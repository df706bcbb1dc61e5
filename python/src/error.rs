//! Turns the library's errors into the exceptions of `unstall._errors`.

use std::error::Error as _;
use std::iter::successors;

use pyo3::{PyErr, import_exception};
use unstall::Error;

import_exception!(unstall._errors, InputError);
import_exception!(unstall._errors, LogError);
import_exception!(unstall._errors, UnavailableError);

pub fn bad_input(message: impl ToString, hint: Option<&str>) -> PyErr {
    InputError::new_err((message.to_string(), hint.map(String::from)))
}

pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let causes = successors(error.source(), |cause| (*cause).source());
    let message = causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}"));
    let hint = error.hint().map(String::from);
    if error.is_transient() {
        UnavailableError::new_err((message, hint))
    } else if error.is_bad_input() && !matches!(error, Error::Log(_)) {
        InputError::new_err((message, hint))
    } else {
        LogError::new_err((message, hint))
    }
}
