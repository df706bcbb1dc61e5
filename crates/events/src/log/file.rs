//! The log as a JSON Lines file.
//!
//! No handle outlives a call, except while locked. So a forked process never shares its parent's lock,
//! and a file that was replaced is noticed at once.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Read as _, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use xxhash_rust::xxh3::xxh3_64;

use super::{Log, LogError, Position, Read, ReadEnd};
use crate::MAX_LINE_BYTES;

/// How much of each end of what was read goes into a position's mark.
const SAMPLE_BYTES: u64 = 2048;

/// A log in a local file. Locks and appends are not safe on NFS.
#[derive(Debug)]
pub struct FileLog {
    path: PathBuf,
    name: String,
    locked: Option<File>,
    folder_is_synced: bool,
}

impl FileLog {
    /// The folder that holds a project's log by default.
    pub const FOLDER: &str = ".unstall";

    /// Names a log. Nothing is opened or made yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { name: path.display().to_string(), path, locked: None, folder_is_synced: false }
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn error(&self, action: &'static str, source: io::Error) -> LogError {
        LogError::Io { action, log: self.name.clone(), source }
    }

    fn open_locked(&self) -> Result<File, LogError> {
        match File::options().read(true).append(true).open(&self.path) {
            Ok(file) => file.lock().map(|()| file).map_err(|source| self.error("lock", source)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(LogError::Missing { log: self.name.clone() })
            }
            Err(source) => Err(self.error("write to", source)),
        }
    }

    fn make(&self) -> io::Result<()> {
        let folder = self.folder();
        fs::create_dir_all(folder)?;
        if folder.ends_with(Self::FOLDER) && !folder.join(".gitignore").exists() {
            fs::write(folder.join(".gitignore"), "*\n")?;
        }
        File::options().create(true).append(true).open(&self.path)?;
        // The folder may be new too. One that cannot be opened was not made here.
        File::open(folder.join("..")).map_or(Ok(()), |parent| parent.sync_all())
    }

    fn write(&mut self, mut file: File, lines: &[u8]) -> io::Result<()> {
        let written = match byte_before(&file, file.metadata()?.len())? {
            None | Some(b'\n') => file.write_all(lines),
            // A crash tore the last line: close it off.
            Some(_) => file.write_all(&[b"\n", lines].concat()),
        };
        // Syncing outside the lock lets the appends of several processes share one flush.
        file.unlock()?;
        written?;
        file.sync_data()?;
        if !self.folder_is_synced {
            // Whoever made the file may have crashed before syncing its folder.
            File::open(self.folder())?.sync_all()?;
            self.folder_is_synced = true;
        }
        Ok(())
    }

    fn read_after(&self, position: &mut Position) -> io::Result<Read> {
        let seen = fs::metadata(&self.path)?;
        if seen.len() == position.offset && [seen.ino(), modified(&seen)] == position.mark[1..] {
            return Ok(Read::End(ReadEnd::CaughtUp));
        }
        let mut file = File::open(&self.path)?;
        let mut stat = file.metadata()?;
        if !stat.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if was_edited(&stat, position) && self.locked.is_none() {
            // An append changes the time before the length. Let it finish before calling this an edit.
            file.lock_shared()?;
            stat = file.metadata()?;
            file.unlock()?;
        }
        if position.offset > 0 && !continues(&file, &stat, position)? {
            return Ok(Read::End(ReadEnd::OtherLog));
        }
        let is_mid_line = byte_before(&file, position.offset)?.is_some_and(|byte| byte != b'\n');
        file.seek(SeekFrom::Start(position.offset))?;
        let (bytes, length) = whole_lines((&file).take(stat.len() - position.offset))?;
        if length == 0 {
            return Ok(Read::End(if stat.len() > position.offset {
                ReadEnd::TornLine
            } else {
                ReadEnd::CaughtUp
            }));
        }
        if is_mid_line
            && !bytes.split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii().is_empty()
        {
            // The last line looked whole, but someone wrote more onto it.
            return Ok(Read::End(ReadEnd::OtherLog));
        }
        position.offset += length;
        position.lines += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        let at_end = position.offset == stat.len();
        position.mark =
            [sample(&file, position.offset)?, stat.ino(), if at_end { modified(&stat) } else { 0 }];
        Ok(Read::Lines { bytes, end_offset: stat.len() })
    }
}

fn modified(stat: &Metadata) -> u64 {
    stat.mtime().wrapping_mul(1_000_000_000).wrapping_add(stat.mtime_nsec()).cast_unsigned()
}

/// Says whether the file changed without growing since `position` was its end.
fn was_edited(stat: &Metadata, position: &Position) -> bool {
    stat.len() == position.offset && ![0, modified(stat)].contains(&position.mark[2])
}

/// Says whether `file` is the one that `position` was taken from.
fn continues(file: &File, stat: &Metadata, position: &Position) -> io::Result<bool> {
    Ok(stat.len() >= position.offset
        && !was_edited(stat, position)
        && [sample(file, position.offset)?, stat.ino()] == position.mark[..2])
}

/// Hashes the start of the file and what comes just before `offset`.
fn sample(file: &File, offset: u64) -> io::Result<u64> {
    let length = offset.min(SAMPLE_BYTES);
    let mut bytes = [0; 2 * SAMPLE_BYTES as usize];
    let (head, tail) = bytes.split_at_mut(SAMPLE_BYTES as usize);
    file.read_exact_at(&mut head[..length as usize], 0)?;
    file.read_exact_at(&mut tail[..length as usize], offset - length)?;
    Ok(xxh3_64(&bytes))
}

fn byte_before(file: &File, offset: u64) -> io::Result<Option<u8>> {
    let Some(offset) = offset.checked_sub(1) else { return Ok(None) };
    let mut byte = [0];
    file.read_exact_at(&mut byte, offset)?;
    Ok(Some(byte[0]))
}

/// Reads about a block of whole lines. Returns them, and how many bytes of the file they stand for.
fn whole_lines(mut rest: io::Take<&File>) -> io::Result<(Vec<u8>, u64)> {
    /// Room for the block's last line to end without moving the block.
    const SLACK_BYTES: usize = 8 << 10;
    let wanted = rest.limit().min(Read::BLOCK_BYTES as u64);
    let mut bytes = Vec::with_capacity(wanted as usize + SLACK_BYTES);
    rest.by_ref().take(wanted).read_to_end(&mut bytes)?;
    let mut rest = BufReader::with_capacity(SLACK_BYTES / 4, rest);
    let last_start = memchr::memrchr(b'\n', &bytes).map_or(0, |newline| newline + 1);
    rest.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)?;
    let mut length = bytes.len();
    if bytes.ends_with(b"\n") {
        return Ok((bytes, length as u64));
    }
    // What is kept of an overlong line is enough for the reader to call it damaged.
    let (file, left) = (*rest.get_ref().get_ref(), rest.get_ref().limit() + rest.buffer().len() as u64);
    if left > 0 {
        let skipped = rest.skip_until(b'\n')?;
        let end = (&*file).stream_position()? - rest.buffer().len() as u64;
        if byte_before(file, end)? == Some(b'\n') {
            bytes.push(b'\n');
            return Ok((bytes, (length + skipped) as u64));
        }
    }
    // A last line without a newline may be mid-write. It counts once it is whole, or beyond repair.
    let last = &bytes[last_start..];
    let last = last.strip_prefix("\u{feff}".as_bytes()).unwrap_or(last);
    if left > 0 || serde_json::from_slice::<IgnoredAny>(last).is_err_and(|error| error.is_eof()) {
        length = last_start;
        bytes.truncate(length);
    }
    Ok((bytes, length as u64))
}

impl Log for FileLog {
    fn name(&self) -> &str {
        &self.name
    }

    fn create(&mut self) -> Result<(), LogError> {
        self.folder_is_synced = false;
        self.make().map_err(|source| self.error("create", source))
    }

    fn append(&mut self, lines: &[u8]) -> Result<(), LogError> {
        let file = self.locked.take().map_or_else(|| self.open_locked(), Ok)?;
        self.write(file, lines).map_err(|source| self.error("append to", source))
    }

    fn read(&mut self, position: &mut Position) -> Result<Read, LogError> {
        match self.read_after(position) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Read::End(ReadEnd::Missing)),
            read => read.map_err(|source| self.error("read", source)),
        }
    }

    fn lock(&mut self) -> Result<(), LogError> {
        if self.locked.is_none() {
            self.locked = Some(self.open_locked()?);
        }
        Ok(())
    }

    fn unlock(&mut self) {
        // Closing alone would leave the lock with a child that was forked meanwhile.
        if let Some(file) = self.locked.take() {
            let _ = file.unlock();
        }
    }
}
