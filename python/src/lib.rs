//! The native half of the Python package. It converts values, and leaves all logic to the `unstall` crate.

mod attempt;
mod convert;
mod decision;
mod error;
mod handle;
mod limits;
mod queue;

use pyo3::prelude::*;

// Long folds allocate and free an event at a time, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::{self, Write};

    use pyo3::prelude::*;
    use unstall::diagnose::{Budget, Diagnosis, Findings};

    use crate::convert::{from_json, to_json};
    use crate::error::{bad_input, raise};

    #[pymodule_export]
    use crate::{
        attempt::Attempt,
        decision::{Decision, Plan},
        handle::Handle,
        queue::Queue,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and returns its exit code.
    #[pyfunction]
    fn main(py: Python, args: Vec<OsString>) -> u8 {
        let code = py.detach(|| unstall::cli::main(args));
        // Only a Rust program flushes this on exit. A failure here has no one left to hear of it.
        let _ = io::stdout().flush();
        code
    }

    #[pyfunction]
    fn default_location() -> PyResult<OsString> {
        unstall::Unstall::default_location().map_err(raise)
    }

    /// Returns the diagnosis as JSON, and as text for a prompt.
    #[pyfunction]
    fn diagnose(
        py: Python,
        stdout: &[u8],
        stderr: &[u8],
        exit_code: Option<i32>,
        budget: Option<usize>,
        baseline: Option<&[u8]>,
    ) -> PyResult<(String, String)> {
        let budget = budget.map_or(Ok(Budget::DEFAULT), Budget::new).map_err(|why| bad_input(why, None))?;
        Ok(py.detach(|| {
            let mut findings = Findings::from_bytes(stdout, stderr, exit_code);
            if let Some(baseline) = baseline {
                findings = findings.against(&Findings::from_bytes(baseline, b"", None).baseline());
            }
            (to_json(&findings.diagnosis(budget)), findings.text(budget))
        }))
    }

    #[pyfunction]
    fn diagnosis_text(json: &str) -> PyResult<String> {
        Ok(from_json::<Diagnosis>(json)?.to_string())
    }
}
