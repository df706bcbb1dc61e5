//! Feeds a reporter from files and folders, whether they hold logs or transcripts.

use std::path::PathBuf;

use unstall_agents::{DamagedLines, Format, Import, Source, SourceError, sources};
use unstall_events::{Damage, Log, LogError, Position, Read, ReadEnd, Time, read_blocks};

use crate::Reporter;

/// Why files cannot be reported on.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// A file or folder cannot be opened, or holds nothing known.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// A log cannot be read.
    #[error(transparent)]
    Log(#[from] LogError),
}

/// What was left out of a report.
#[derive(Debug)]
pub struct SkippedInput {
    /// Transcripts with lines that are not JSON.
    pub damaged_transcripts: Vec<DamagedLines>,
    /// Files in folders that are neither log nor transcript.
    pub passed_over: Vec<SourceError>,
}

impl Reporter {
    /// Takes the events of logs, transcripts and folders of them. `-` is stdin.
    ///
    /// `damaged` hears of each line of a log that is skipped, with that log's name.
    pub fn add_files(
        &mut self,
        paths: &[PathBuf],
        now: Time,
        mut damaged: impl FnMut(&str, &Damage) + Send,
    ) -> Result<SkippedInput, ReadError> {
        let (mut passed_over, mut damaged_transcripts) = (Vec::new(), Vec::new());
        let mut sources = sources(paths, &mut passed_over).peekable();
        let is_transcript =
            |source: &Result<Source, _>| !matches!(source, Ok(Source { format: Format::Log, .. }));
        loop {
            let transcripts = std::iter::from_fn(|| sources.next_if(is_transcript));
            damaged_transcripts.extend(Import { records: Vec::new(), now }.read(transcripts, |events| {
                events.iter().for_each(|event| self.add(event));
                Ok::<_, ReadError>(())
            })?);
            let Some(source) = sources.next().transpose()? else { break };
            let name = source.path.display().to_string();
            let start = Position { lines: source.lines_skipped, ..Position::default() };
            read_blocks(&mut OnePass { name: name.clone(), source }, start, |block| {
                self.add_block(block);
                block.damage.iter().for_each(|damage| damaged(&name, damage));
                Ok::<_, ReadError>(())
            })?;
        }
        drop(sources);
        Ok(SkippedInput { damaged_transcripts, passed_over })
    }
}

/// A log that can only be read once, from its start: it may be a pipe, or compressed.
struct OnePass {
    name: String,
    source: Source,
}

impl OnePass {
    fn read_only(&self) -> Result<(), LogError> {
        let source = std::io::ErrorKind::Unsupported.into();
        Err(LogError::Io { action: "write to", log: self.name.clone(), source })
    }
}

impl Log for OnePass {
    fn name(&self) -> &str {
        &self.name
    }

    fn read(&mut self, position: &mut Position) -> Result<Read, LogError> {
        let block = self.source.next_block();
        let block =
            block.map_err(|source| LogError::Io { action: "read", log: self.name.clone(), source })?;
        let Some(bytes) = block else { return Ok(Read::End(ReadEnd::CaughtUp)) };
        position.offset += bytes.len() as u64;
        position.lines += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        Ok(Read::Lines { bytes, end_offset: position.offset })
    }

    fn create(&mut self) -> Result<(), LogError> {
        self.read_only()
    }

    fn append(&mut self, _lines: &[u8]) -> Result<(), LogError> {
        self.read_only()
    }

    fn lock(&mut self) -> Result<(), LogError> {
        self.read_only()
    }

    fn unlock(&mut self) {}
}
