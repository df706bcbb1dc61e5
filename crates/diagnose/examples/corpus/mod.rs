//! Reads a labelled corpus: `FOLDER/cases.jsonl` has a case on each line, whose output is in plain or gzip files
//! beside it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use serde::Deserialize;
use unstall_diagnose::{Diagnosis, Findings};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    pub name: String,
    #[serde(alias = "file")]
    stdout: Option<String>,
    stderr: Option<String>,
    pub exit_code: i32,
    pub must: Vec<String>,
    /// As `basename:line`.
    pub location: Option<String>,
    /// All that failed. An empty list says that the output names nothing.
    pub ids: Option<Vec<String>>,
}

pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let lines = fs::read_to_string(folder.join("cases.jsonl")).context("cannot read cases.jsonl")?;
    lines.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

impl Case {
    /// A name is its project's, with a build number after it.
    pub fn project(&self) -> &str {
        let is_numbered = |(_, build): &(&str, &str)| build.bytes().all(|byte| byte.is_ascii_digit());
        self.name.rsplit_once(['-', '_']).filter(is_numbered).map_or(&*self.name, |(project, _)| project)
    }

    /// Sets a sixth of the projects aside.
    pub fn is_held_out(&self) -> bool {
        self.project().bytes().map(u32::from).sum::<u32>() % 6 == 0
    }

    /// Returns its stdout and stderr.
    pub fn output(&self, folder: &Path) -> Result<[Vec<u8>; 2]> {
        Ok([read_output(folder, self.stdout.as_deref())?, read_output(folder, self.stderr.as_deref())?])
    }

    pub fn findings(&self, folder: &Path) -> Result<Findings> {
        let [stdout, stderr] = self.output(folder)?;
        Ok(Findings::from_bytes(&stdout, &stderr, Some(self.exit_code)))
    }

    pub fn has_error(&self, diagnosis: &Diagnosis) -> bool {
        diagnosis
            .error
            .iter()
            .chain(&diagnosis.causes)
            .any(|text| self.must.iter().any(|must| text.contains(must)))
    }

    /// Returns nothing if the case has no location.
    pub fn has_location(&self, diagnosis: &Diagnosis) -> Option<bool> {
        let wanted = format!("/{}", self.location.as_ref()?);
        let found =
            diagnosis.location.as_ref().map(|at| format!("/{}:{}", at.file.replace('\\', "/"), at.line));
        Some(found.is_some_and(|found| found.ends_with(&wanted)))
    }

    /// Returns nothing if the case has no IDs.
    pub fn has_ids(&self, diagnosis: &Diagnosis) -> Option<bool> {
        let ids = self.ids.as_ref().filter(|ids| !ids.is_empty())?;
        Some(ids.iter().all(|id| diagnosis.failure_ids.contains(id)))
    }

    /// Returns nothing if the case does not say which IDs are right.
    pub fn adds_no_id(&self, diagnosis: &Diagnosis) -> Option<bool> {
        self.ids.as_ref().map(|ids| diagnosis.failure_ids.iter().all(|id| ids.contains(id)))
    }
}

fn read_output(folder: &Path, file: Option<&str>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(file) = file {
        let source = File::open(folder.join(file)).with_context(|| format!("cannot open {file}"))?;
        let mut source: Box<dyn Read> =
            if file.ends_with(".gz") { Box::new(GzDecoder::new(source)) } else { Box::new(source) };
        source.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
