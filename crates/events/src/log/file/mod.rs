//! The log as a JSON Lines file.
//!
//! No handle of the log outlives a call, except while locked. So a forked process never shares its parent's lock,
//! and a file that was replaced is noticed at once.
//!
//! A position's mark holds a checksum of all that lies before it, and the file's stamp and origin when that
//! was known to be right. While the origin stays the same, so do those bytes. See [`seal`].

mod content;
mod seal;

use std::fs::{self, DirBuilder, File, Metadata, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use super::{Log, LogError, Patience, Position, Read, ReadEnd};
use content::{byte_before, checksum, whole_lines, why_no_log};
use seal::{Seal, SealFile, stamp};

/// How often to ask for a lock before waiting for it.
const QUICK_TRIES: usize = 8;

/// A log in a local file. Locks and appends are not safe on NFS.
#[derive(Debug)]
pub struct FileLog {
    path: PathBuf,
    seal_path: PathBuf,
    name: String,
    locked: Option<File>,
    folder_is_synced: bool,
    patience: Patience,
    /// Where the last read ended, if the reads that led there began with a check of the whole file.
    checked: Option<Position>,
    /// The seal of our last append. While it fits the file, the next append has nothing to read.
    own_seal: Option<Seal>,
    /// Where that seal was saved.
    seal_file: Option<SealFile>,
}

impl FileLog {
    /// The folder that holds a project's log by default.
    pub const FOLDER: &str = ".unstall";

    /// Names a log. Nothing is opened or made yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self {
            name: path.display().to_string(),
            seal_path: Self::seal_path(&path),
            path,
            locked: None,
            folder_is_synced: false,
            patience: Patience::default(),
            checked: None,
            own_seal: None,
            seal_file: None,
        }
    }

    /// Returns the small file that each append to the log at `path` writes beside it.
    pub fn seal_path(path: &Path) -> PathBuf {
        path.with_added_extension("seal")
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Gives back a [`LogError`] that travelled inside `source`, or else wraps `source` in one.
    fn error(&self, action: &'static str, source: io::Error) -> LogError {
        match source.downcast() {
            Ok(error) => error,
            Err(source) => LogError::Io { action, log: self.name.clone(), source },
        }
    }

    fn open_locked(&self) -> Result<File, LogError> {
        match File::options().read(true).append(true).open(&self.path) {
            Ok(file) => (self.take_lock(&file, File::try_lock, File::lock).map(|()| file))
                .map_err(|source| self.error("lock", source)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(LogError::Missing { log: self.name.clone() })
            }
            Err(source) => Err(self.error("write to", source)),
        }
    }

    fn take_lock(
        &self,
        file: &File,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        lock: fn(&File) -> io::Result<()>,
    ) -> io::Result<()> {
        // An append holds the lock for microseconds, which is less than it takes to start a thread.
        for _ in 0..QUICK_TRIES {
            match try_lock(file) {
                Err(TryLockError::WouldBlock) => thread::yield_now(),
                done => return Ok(done?),
            }
        }
        // The system's wait has no timeout, so a thread does it. If we give up, its lock closes with its file.
        let (same_file, (sender, receiver)) = (file.try_clone()?, mpsc::channel());
        thread::Builder::new().spawn(move || sender.send(lock(&same_file)))?;
        let mut wait = self.patience.begin(&self.name, "another process holds its lock");
        loop {
            match receiver.recv_timeout(Patience::INTERVAL) {
                Err(RecvTimeoutError::Timeout) => wait.go_on().map_err(io::Error::other)?,
                done => return done.map_err(io::Error::other)?,
            }
        }
    }

    fn make(&self) -> io::Result<()> {
        let folder = self.folder();
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        if folder.ends_with(Self::FOLDER) && !folder.join(".gitignore").exists() {
            fs::write(folder.join(".gitignore"), "*\n")?;
            // Someone may have made the folder by hand. If it is another user's, that is their choice.
            let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        }
        if self.seal_path.exists() && !self.path.exists() {
            self.remove_seal()?;
        }
        File::options().create(true).append(true).mode(0o600).open(&self.path)?;
        // The folder may be new too.
        sync_folder(&folder.join(".."))
    }

    fn remove_seal(&self) -> io::Result<()> {
        match fs::remove_file(&self.seal_path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            done => done,
        }
    }

    /// Returns the stamp since which the file has only been appended to. Fails if it cannot be this log.
    fn origin(&self, file: &File, stat: &Metadata, seal: Option<Seal>) -> io::Result<u64> {
        let log = || self.name.clone();
        let fault = match seal {
            Some(seal) if seal.stamp == stamp(stat) => return Ok(seal.origin),
            _ if !stat.is_file() => return Err(io::Error::other("it is not a regular file")),
            Some(seal) => (!seal.is_kept_by(file, stat.len())?).then(|| LogError::Shortened { log: log() }),
            None => why_no_log(file, stat.len())?.map(|cause| LogError::NotALog { log: log(), cause }),
        };
        fault.map_or(Ok(stamp(stat)), |fault| Err(io::Error::other(fault)))
    }

    fn write(&mut self, file: File, lines: &[u8]) -> io::Result<()> {
        let written = if lines.is_empty() { Ok(()) } else { self.write_and_seal(&file, lines) };
        // Syncing outside the lock lets the appends of several processes share one flush.
        file.unlock()?;
        written?;
        file.sync_data()?;
        if !self.folder_is_synced {
            // Whoever made the file may have crashed before syncing its folder.
            sync_folder(self.folder())?;
            self.folder_is_synced = true;
        }
        Ok(())
    }

    fn write_and_seal(&mut self, mut file: &File, lines: &[u8]) -> io::Result<()> {
        let stat = file.metadata()?;
        let fits = |seal: &Seal| seal.stamp == stamp(&stat);
        let (own_seal, kept) = (self.own_seal.filter(fits), self.seal_file.take());
        // A file whose seal does not fit may be that of a log which was moved away.
        let known = own_seal.or_else(|| kept.as_ref()?.read().filter(fits));
        let kept = kept.filter(|file| known.is_some() && !file.is_deleted());
        let origin = self.origin(file, &stat, known.or_else(|| Seal::load(&self.seal_path)))?;
        if own_seal.is_some() || matches!(byte_before(file, stat.len())?, None | Some(b'\n')) {
            file.write_all(lines)?;
        } else {
            // A crash tore the last line: close it off.
            file.write_all(&[b"\n", lines].concat())?;
        }
        let seal = Seal::after(lines, &file.metadata()?, origin);
        self.own_seal = lines.ends_with(b"\n").then_some(seal);
        // A log works without its seal, as in a folder that we may not write to.
        let seal_file = kept.or_else(|| SealFile::create(&self.seal_path).ok());
        self.seal_file = seal_file.filter(|file| file.write(&seal).is_ok());
        Ok(())
    }

    /// Returns the file's state and its origin, as of a moment at which no append was half done.
    fn settled(&self, file: &File, position: &Position) -> io::Result<(Metadata, u64)> {
        let stat = file.metadata()?;
        if let [_, known, origin] = position.mark
            && known == stamp(&stat)
        {
            return Ok((stat, origin));
        }
        let seal = Seal::load(&self.seal_path);
        if seal.is_none_or(|seal| seal.stamp == stamp(&stat))
            && let Ok(origin) = self.origin(file, &stat, seal)
        {
            return Ok((stat, origin));
        }
        if self.locked.is_none() {
            self.take_lock(file, File::try_lock_shared, File::lock_shared)?;
        }
        let (stat, seal) = (file.metadata(), Seal::load(&self.seal_path));
        file.unlock()?;
        stat.and_then(|stat| self.origin(file, &stat, seal).map(|origin| (stat, origin)))
    }

    fn read_after(&mut self, position: &mut Position) -> io::Result<Read> {
        let was_checked = self.checked.take() == Some(*position);
        let seen = fs::metadata(&self.path)?;
        if seen.len() == position.offset && stamp(&seen) == position.mark[1] {
            return Ok(Read::End(ReadEnd::CaughtUp));
        }
        let file = File::open(&self.path)?;
        let (stat, origin) = self.settled(&file, position)?;
        let Position { offset, mark: [sum, old_stamp, old_origin], .. } = *position;
        let is_suspect = offset > 0 && origin != old_origin;
        // While another program keeps appending, a check at each block would never end. The next catch-up
        // checks again, as the mark stays the old one.
        let is_put_off = is_suspect && was_checked && stat.len() > offset;
        if stat.len() < offset
            || is_suspect && !is_put_off && u64::from(checksum(&file, 0..offset, 0)?) != sum
        {
            return Ok(Read::End(ReadEnd::OtherLog));
        }
        let (bytes, length) = whole_lines(&file, offset..stat.len())?;
        let [stamp, origin] = if is_put_off { [old_stamp, old_origin] } else { [stamp(&stat), origin] };
        // After a check, even no lines are news: the position has a new mark.
        if length == 0 && (!is_suspect || is_put_off) {
            return Ok(Read::End(if stat.len() > offset { ReadEnd::TornLine } else { ReadEnd::CaughtUp }));
        }
        if byte_before(&file, offset)?.is_some_and(|byte| byte != b'\n')
            && !bytes.split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii().is_empty()
        {
            // The last line looked whole, but someone wrote more onto it.
            return Ok(Read::End(ReadEnd::OtherLog));
        }
        let sum = if bytes.len() as u64 == length {
            let mut hasher = crc32fast::Hasher::new_with_initial(sum as u32);
            hasher.update(&bytes);
            hasher.finalize()
        } else {
            checksum(&file, offset..offset + length, sum as u32)?
        };
        position.offset += length;
        position.lines += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        position.mark = [sum.into(), stamp, origin];
        self.checked = (is_suspect || was_checked).then_some(*position);
        Ok(Read::Lines { bytes, end_offset: stat.len() })
    }
}

/// Makes a folder's entries durable, where that can be done: some file systems cannot sync a folder, and
/// one that we may not read cannot be opened.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        done => done,
    }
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

    fn set_patience(&mut self, patience: Patience) {
        self.patience = patience;
    }

    fn accept_loss(&mut self) -> Result<(), LogError> {
        self.remove_seal().map_err(|source| self.error("remove the seal of", source))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_synced_is_no_fault() {
        let refusal = File::open("/proc").unwrap().sync_all().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
        sync_folder(Path::new("/proc")).unwrap();
    }
}
