//! Reads the file behind `append stop --diagnosis`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use serde_json::{Map, Value};
use unstall_diagnose::{Budget, Diagnosis, Findings, Scanner, mask_credentials};

use crate::Json;
use crate::cli::failure::refuse;

/// A longer file is failed output, whatever it looks like.
const MAX_STORED_BYTES: u64 = 1 << 20;

/// Returns what to store, and what it says. A diagnosis is kept as it is; anything else is diagnosed.
pub fn read(path: &Path) -> anyhow::Result<(Json, Diagnosis)> {
    let read = || {
        let file: Box<dyn Read> =
            if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let (mut input, mut start) = (DecodeReaderBytes::new(file), Vec::new());
        input.by_ref().take(MAX_STORED_BYTES).read_to_end(&mut start)?;
        if let Some(stored) = as_diagnosis(&start) {
            return Ok(stored);
        }
        let mut scanner = Scanner::new();
        io::copy(&mut start.as_slice().chain(input), &mut scanner)?;
        let diagnosis = Findings::new(scanner, Scanner::new(), None).diagnosis(Budget::DEFAULT);
        Ok((Json::of(&diagnosis)?, diagnosis))
    };
    read().map_err(|error: io::Error| {
        refuse(format_args!("cannot read {}: {error}", path.display()), "give a file, or `-` for stdin")
    })
}

fn as_diagnosis(bytes: &[u8]) -> Option<(Json, Diagnosis)> {
    let json = Json::from_text(&mask_credentials(str::from_utf8(bytes).ok()?)).ok()?;
    let (fields, diagnosis): (Map<String, Value>, Diagnosis) = (json.parse().ok()?, json.parse().ok()?);
    // A tool's own JSON may have an `error` too, behind a payload that does not belong in a prompt.
    let is_brief = diagnosis.error.is_some() && json.as_str().len() <= Budget::DEFAULT.bytes();
    (fields.contains_key("fingerprint") || is_brief).then_some((json, diagnosis))
}
