//! A queue's file: noticing that it changed, and replacing it in one step.

use std::fs::{self, Metadata};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::error::QueueError;
use crate::source::Source;

#[derive(Clone, Debug)]
pub struct File {
    pub path: PathBuf,
    /// What the file was like when it was last read.
    seen: Option<Metadata>,
    /// It was already so old then that any later write must change its times.
    is_settled: bool,
}

impl File {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), seen: None, is_settled: false }
    }

    /// Returns a file at `path` that will be made with this one's mode.
    pub fn like(&self, path: &Path) -> Self {
        Self { seen: self.seen.clone(), ..Self::new(path) }
    }

    /// Says whether it can be read again, which a pipe cannot.
    pub fn is_regular(&self) -> bool {
        self.seen.as_ref().is_some_and(Metadata::is_file)
    }

    fn looks_unchanged(&self) -> bool {
        self.seen
            .as_ref()
            .is_some_and(|seen| fs::metadata(&self.path).is_ok_and(|now| stamp(&now) == stamp(seen)))
    }

    pub fn read(&mut self) -> Result<Source, QueueError> {
        self.open(|file, size| Source::read(file, size))
    }

    /// Says, with one `stat`, that reading the file would give what it gave last time.
    pub fn is_surely_unchanged(&self) -> bool {
        self.is_settled && self.looks_unchanged()
    }

    /// Reads the file, unless it holds `known`.
    pub fn read_unless(&mut self, known: &Source) -> Result<Option<Source>, QueueError> {
        self.open(|mut file, size| {
            if size == known.bytes().len() as u64 && known.is_in(file).map_err(QueueError::unreadable)? {
                return Ok(None);
            }
            file.rewind().map_err(QueueError::unreadable)?;
            Source::read(file, size).map(Some)
        })
    }

    fn open<T>(
        &mut self,
        read: impl FnOnce(&fs::File, u64) -> Result<T, QueueError>,
    ) -> Result<T, QueueError> {
        self.is_settled = false;
        let now = SystemTime::now();
        let file = fs::File::open(&self.path).map_err(QueueError::unreadable)?;
        let metadata = file.metadata().map_err(QueueError::unreadable)?;
        let content = read(&file, metadata.len())?;
        self.is_settled = is_settled(&metadata, now);
        self.seen = Some(metadata);
        Ok(content)
    }

    /// Replaces the file, or makes it.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), QueueError> {
        self.replace(bytes, |_| true).map(drop)
    }

    /// Replaces the file, unless someone has written to it since it was read. Says whether it did.
    pub fn write_if_unchanged(&mut self, bytes: &[u8]) -> Result<bool, QueueError> {
        self.replace(bytes, Self::looks_unchanged)
    }

    fn replace(&mut self, bytes: &[u8], may: fn(&Self) -> bool) -> Result<bool, QueueError> {
        self.is_settled = false;
        let replace = || -> io::Result<bool> {
            let target = followed(&self.path)?;
            let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
            fs::create_dir_all(folder)?;
            let mut new = tempfile::Builder::new().prefix(".unstall-").tempfile_in(folder)?;
            new.write_all(bytes)?;
            if let Some(old) = fs::metadata(&target).ok().as_ref().or(self.seen.as_ref()) {
                keep_owner(new.as_file(), old);
                new.as_file().set_permissions(old.permissions())?;
            }
            new.as_file().sync_all()?;
            // Syncing is slow, so this is asked as late as it can be.
            if !may(self) {
                return Ok(false);
            }
            new.persist(&target)?;
            Ok(true)
        };
        replace().map_err(|cause| QueueError::Unwritable(cause.into()))
    }
}

/// Follows symbolic links. Unlike `canonicalize`, it also finds a target that has been deleted.
fn followed(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many symbolic links"))
}

/// Two writes within one step of the file system's clock leave the same time.
fn is_settled(metadata: &Metadata, now: SystemTime) -> bool {
    metadata.modified().is_ok_and(|modified| {
        let has_fraction =
            modified.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() > 0);
        let step = Duration::from_millis(if has_fraction { 50 } else { 2050 });
        now.duration_since(modified).unwrap_or_else(|ahead| ahead.duration()) > step
    })
}

fn stamp(metadata: &Metadata) -> impl PartialEq + use<> {
    (metadata.len(), metadata.modified().ok(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

/// A run as root, as in a container, must not take the user's file from them. Others may not give files away.
fn keep_owner(new: &fs::File, old: &Metadata) {
    fchown(new, Some(old.uid()), Some(old.gid())).ok();
}
