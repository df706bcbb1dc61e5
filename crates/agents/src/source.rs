//! Finds files, turns them into blocks of lines, and tells what wrote them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;
use unstall_events::{Event, EventError};
use walkdir::WalkDir;

use crate::Agent;
use crate::signal::Signals;

/// A block of this size stays in a core's cache from reading to parsing.
const BLOCK_BYTES: usize = 256 << 10;
/// A longer line, which is an embedded image or the like, is cut and so counts as damaged.
const MAX_LINE_BYTES: u64 = 32 << 20;
/// A file that has shown nothing recognisable by now never will.
const MAX_SEARCH_BYTES: usize = 64 << 20;

/// Why a file or folder gives no events.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    /// It cannot be read or unpacked.
    #[error("cannot read {}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// It holds neither a log nor a transcript.
    #[error("nothing recognisable in {}", path.display())]
    Unrecognised {
        /// The file or folder.
        path: PathBuf,
    },
    /// It is a log, where a transcript is wanted.
    #[error("{} is an Unstall log, not a transcript", path.display())]
    Log {
        /// The file.
        path: PathBuf,
    },
}

impl SourceError {
    /// Returns a next step, if the fault is in what the user gave.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Io { source, .. } => match source.kind() {
                io::ErrorKind::NotFound => Some("check the path"),
                io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
                    Some("the file is damaged")
                }
                _ => None,
            },
            Self::Unrecognised { .. } => Some(
                "logs and transcripts have one JSON object a line, like the .jsonl files under ~/.codex/sessions, \
                 ~/.claude/projects and ~/.gemini/tmp; saved `codex exec --json` output has no times, so it \
                 cannot be read",
            ),
            Self::Log { .. } => Some("`unstall append` and `unstall report` take it as it is"),
        }
    }
}

/// What wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Unstall.
    Log,
    /// An agent, on disk or on its stdout.
    Transcript(Agent),
}

/// An open file of a known format, which may be compressed with gzip or Zstandard.
pub struct Source {
    /// Where it is.
    pub path: PathBuf,
    /// What wrote it.
    pub format: Format,
    /// How many lines come before the first block. They said nothing.
    pub lines_skipped: u64,
    first_block: Option<Vec<u8>>,
    rest: Text,
}

type Text = BufReader<DecodeReaderBytes<Box<dyn Read + Send>, Vec<u8>>>;

impl Source {
    /// Opens `path`, or stdin for `-`.
    fn open(path: &Path) -> Result<Self, SourceError> {
        let io_error = |source| SourceError::Io { path: path.into(), source };
        let mut rest = open_text(path).map_err(io_error)?;
        let (mut searched, mut lines_skipped) = (0, 0);
        while searched < MAX_SEARCH_BYTES
            && let Some(block) = read_block(&mut rest).map_err(io_error)?
        {
            let mut lines = block.split(|&byte| byte == b'\n');
            if let Some(format) = lines.find_map(|line| format_of(&String::from_utf8_lossy(line))) {
                return Ok(Self { path: path.into(), format, lines_skipped, first_block: Some(block), rest });
            }
            searched += block.len();
            lines_skipped += memchr::memchr_iter(b'\n', &block).count() as u64;
        }
        Err(SourceError::Unrecognised { path: path.into() })
    }

    /// Returns the next whole lines, as UTF-8.
    pub fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.first_block.take().map_or_else(|| read_block(&mut self.rest), |block| Ok(Some(block)))
    }
}

fn open_text(path: &Path) -> io::Result<Text> {
    let file: Box<dyn Read + Send> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut file = BufReader::new(file);
    let bytes: Box<dyn Read + Send> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file)),
        // The second is a frame to skip, as `pzstd` writes.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(file)?)
        }
        _ => Box::new(file),
    };
    Ok(BufReader::new(DecodeReaderBytes::new(bytes)))
}

fn read_block(text: &mut Text) -> io::Result<Option<Vec<u8>>> {
    if text.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut block = Vec::with_capacity(BLOCK_BYTES + BLOCK_BYTES / 4);
    text.take(BLOCK_BYTES as u64).read_to_end(&mut block)?;
    text.take(MAX_LINE_BYTES).read_until(b'\n', &mut block)?;
    if !block.ends_with(b"\n") && text.skip_until(b'\n')? > 0 {
        block.push(b'\n');
    }
    Ok(Some(block))
}

fn format_of(line: &str) -> Option<Format> {
    if line.contains("\"at\"") && matches!(Event::parse(line, None), Ok(_) | Err(EventError::Newer(_))) {
        return Some(Format::Log);
    }
    let wrote_it = |&agent: &Agent| {
        let mut signals = Signals::default();
        agent.definition().read_line(line, &mut signals);
        signals.list.iter().any(|stamped| stamped.at.is_some())
    };
    Agent::ALL.into_iter().find(wrote_it).map(Format::Transcript)
}

/// Opens each of `paths` in turn: a file, or every `.jsonl` under a folder, compressed or not.
///
/// A folder's file that is unreadable or unrecognisable goes to `passed_over`. It is an error for a named
/// file, or a whole folder, to hold nothing recognisable.
pub fn sources<'a>(
    paths: &'a [PathBuf],
    passed_over: &'a mut Vec<SourceError>,
) -> impl Iterator<Item = Result<Source, SourceError>> + Send + 'a {
    let mut paths = paths.iter();
    let mut folder: Option<(walkdir::IntoIter, Option<&PathBuf>)> = None;
    std::iter::from_fn(move || {
        loop {
            let Some((entries, still_empty)) = &mut folder else {
                let path = paths.next()?;
                if !path.is_dir() {
                    return Some(Source::open(path));
                }
                folder =
                    Some((WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter(), Some(path)));
                continue;
            };
            match entries.find_map(open_entry) {
                Some(Ok(source)) => {
                    *still_empty = None;
                    return Some(Ok(source));
                }
                Some(Err(error)) => passed_over.push(error),
                None => {
                    if let (_, Some(path)) = folder.take()? {
                        return Some(Err(SourceError::Unrecognised { path: path.clone() }));
                    }
                }
            }
        }
    })
}

fn open_entry(entry: Result<walkdir::DirEntry, walkdir::Error>) -> Option<Result<Source, SourceError>> {
    match entry {
        Ok(entry) => {
            let name = entry.file_name().to_string_lossy();
            let suffix = name.rsplit_once(".jsonl").map(|(_, suffix)| suffix);
            // Those that cannot be unpacked are opened too, so that the user hears of them.
            let is_wanted = entry.file_type().is_file()
                && matches!(suffix, Some("" | ".gz" | ".zst" | ".zstd" | ".xz" | ".bz2" | ".lz4" | ".zip"));
            is_wanted.then(|| Source::open(entry.path()))
        }
        Err(error) => Some(Err(SourceError::Io {
            path: error.path().map(Into::into).unwrap_or_default(),
            source: error.into(),
        })),
    }
}
