//! Small jobs on files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::error::{At, Result};

/// A file's bytes and modification time. Git tells by an index's time which of its entries to distrust.
#[derive(Clone)]
pub(crate) struct Dated {
    pub bytes: Vec<u8>,
    pub modified: SystemTime,
}

impl Dated {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let read = |mut file: File| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(Self { bytes, modified: file.metadata()?.modified()? })
        };
        if_present(File::open(path).and_then(read)).at(path)
    }

    pub fn write(&self, path: &Path) -> Result<File> {
        let mut file = File::create(path).at(path)?;
        file.write_all(&self.bytes).and_then(|()| file.set_modified(self.modified)).at(path)?;
        Ok(file)
    }
}

/// Copies an index, if there is one.
pub(crate) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    Dated::read(from)?.map(|index| index.write(to)).transpose().map(drop)
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Differs whenever the file was rewritten.
pub(crate) type Stamp = Option<(u64, u64, i64, i64)>;

pub(crate) fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().as_ref().map(stamp_of)
}

pub(crate) fn stamp_of(file: &fs::Metadata) -> (u64, u64, i64, i64) {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

pub(crate) fn born_by(path: &Path, time: SystemTime) -> bool {
    let born = path.symlink_metadata().and_then(|file| file.created().or_else(|_| file.modified()));
    born.is_ok_and(|born| born <= time)
}

pub(crate) fn has_content(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

/// Returns the folders that hold a relative path, innermost first.
pub(crate) fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty())
}

pub(crate) fn scratch() -> Result<TempDir> {
    tempfile::tempdir().at(std::env::temp_dir())
}

/// Waits for the lock on `path`, which lasts until the file is dropped.
pub(crate) fn lock(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
    let file = File::create(path).at(path)?;
    file.lock().at(path)?;
    Ok(file)
}

/// Flushes a file or a folder to the disk, if it exists.
pub(crate) fn sync(path: &Path) -> Result<()> {
    if_present(File::open(path).and_then(|file| file.sync_all())).map(drop).at(path)
}

/// Returns when the file or link at `path` was last written, if it is there.
pub fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|file| file.modified()).ok()
}

/// Returns when the file at `path` was last written, moved or dated. Unlike [`modified`], nobody can set it.
pub fn touched(path: &Path) -> Option<SystemTime> {
    let file = path.symlink_metadata().ok()?;
    Some(
        SystemTime::UNIX_EPOCH
            + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?),
    )
}
