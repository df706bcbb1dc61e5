//! Keeps a projection's pages in SQLite.
//!
//! The head row holds the log position and the checksum of every page. So the cache needs no syncs and no
//! journal: whatever a crash or a full disk leaves behind is noticed, and rebuilt from the log.

use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};
use unstall_events::{Position, Uuid};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::table::{PageKey, PageSource};
use crate::{Projection, Stale};

/// Changes with the layout of the state or the meaning of the fold, so that older caches are rebuilt.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " layout 27");
const HEAD_KEY: i64 = -1;
/// Waiting for a save to end beats folding the whole log.
const READER_PATIENCE: Duration = Duration::from_secs(5);
/// A save that does not happen costs only a longer catch-up.
const WRITER_PATIENCE: Duration = Duration::from_millis(50);

/// Why the cache could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the cache {}", path.display())]
pub struct CacheError {
    path: PathBuf,
    source: Box<dyn std::error::Error + Send + Sync>,
}

/// How far a log has been read, and what was met on the way.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub position: Position,
    /// The latest ID of any event.
    pub last_id: Option<Uuid>,
    pub damaged_lines: u64,
    pub first_damaged_line: u64,
}

/// The cache of one log.
pub(crate) struct Cache {
    path: PathBuf,
}

/// The saved state that a projection was loaded from, or last saved as.
pub(crate) struct Base {
    head_checksum: [u8; 8],
    reader: Arc<Reader>,
}

impl Base {
    /// Lets other processes save again. From the first page read until this, the cache stays as it is.
    pub fn release(&self) {
        let connection = self.reader.connection();
        if !connection.is_autocommit() {
            let _ = connection.execute_batch("ROLLBACK");
        }
    }
}

struct Reader(Mutex<Connection>);

impl Reader {
    fn new(connection: Connection) -> rusqlite::Result<Arc<Self>> {
        connection.busy_timeout(READER_PATIENCE)?;
        Ok(Arc::new(Self(Mutex::new(connection))))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn row(&self, key: i64) -> rusqlite::Result<Vec<u8>> {
        let connection = self.connection();
        if connection.is_autocommit() {
            connection.execute_batch("BEGIN")?;
        }
        read_row(&connection, key)
    }
}

impl PageSource for Reader {
    fn read(&self, key: PageKey) -> Result<Vec<u8>, Stale> {
        self.row(row_key(key)).map_err(|_| Stale)
    }
}

fn row_key(key: PageKey) -> i64 {
    i64::from(key.table) << 32 | i64::from(key.page)
}

fn read_row(connection: &Connection, key: i64) -> rusqlite::Result<Vec<u8>> {
    connection.prepare_cached("SELECT bytes FROM pages WHERE key = ?")?.query_row([key], |row| row.get(0))
}

fn write_row(connection: &Connection, key: i64, bytes: &[u8]) -> rusqlite::Result<()> {
    connection.prepare_cached("INSERT OR REPLACE INTO pages VALUES (?, ?)")?.execute((key, bytes)).map(drop)
}

fn head_checksum(head: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(head, xxh3_64(VERSION.as_bytes())).to_le_bytes()
}

fn attach(projection: &mut Projection, reader: Arc<Reader>, head_checksum: [u8; 8]) -> Base {
    for (number, table) in projection.tables() {
        table.attach(number, reader.clone());
    }
    Base { head_checksum, reader }
}

impl Cache {
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.path.is_file()
    }

    fn open(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        // The `./` keeps SQLite from reading a name that starts with `file:` as a URI.
        Connection::open_with_flags(Path::new(".").join(&self.path), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
    }

    /// Returns what is saved, unless that is missing, damaged or from another version.
    pub fn load(&self) -> Option<(Projection, Progress, Base)> {
        let reader = self.open(OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(Reader::new).ok()?;
        let row = reader.row(HEAD_KEY).ok()?;
        let (head, checksum) = row.split_last_chunk().filter(|(head, sum)| **sum == head_checksum(head))?;
        let (progress, mut projection) = postcard::from_bytes(head).ok()?;
        let base = attach(&mut projection, reader, *checksum);
        Some((projection, progress, base))
    }

    /// Replaces the cache with `projection`, which was folded from the start of the log.
    pub fn replace(&self, projection: &mut Projection, progress: Progress) -> Result<Base, CacheError> {
        // A large file takes a while to free, which happens as its last handle closes. Another core can do that.
        let old = self.exists().then(|| fs::File::open(&self.path));
        self.remove()?;
        thread::scope(|scope| {
            if let Some(Ok(old)) = old {
                let _ = thread::Builder::new().spawn_scoped(scope, || drop(old));
            }
            self.create(projection, progress)
        })
    }

    fn create(&self, projection: &mut Projection, progress: Progress) -> Result<Base, CacheError> {
        // A folder is missing only for a log on a server, whose contents are not for this machine's other users.
        let make_folder = |folder| fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        self.path.parent().map_or(Ok(()), make_folder).map_err(|error| self.error(error))?;
        // It holds what the log holds, such as failures' output. SQLite would let anyone read it.
        let mut private = fs::File::options();
        private
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&self.path)
            .map_err(|error| self.error(error))?;
        let mut create = || {
            let connection = self.open(OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.execute_batch("PRAGMA page_size = 16384")?;
            begin(&connection)?;
            connection.execute_batch("CREATE TABLE pages (key INTEGER PRIMARY KEY, bytes BLOB NOT NULL)")?;
            write(connection, projection, progress)
        };
        create().map_err(|error: rusqlite::Error| self.error(error))
    }

    /// Saves what changed since `base`. Returns `None` if the cache no longer holds `base`.
    pub fn update(
        &self,
        projection: &mut Projection,
        progress: Progress,
        base: &Base,
    ) -> Result<Option<Base>, CacheError> {
        base.release();
        if !self.exists() {
            return Ok(None);
        }
        let mut update = || {
            let connection = self.open(OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            begin(&connection)?;
            if !read_row(&connection, HEAD_KEY).is_ok_and(|row| row.ends_with(&base.head_checksum)) {
                return Ok(None);
            }
            write(connection, projection, progress).map(Some)
        };
        update().map_err(|error: rusqlite::Error| self.error(error))
    }

    pub fn remove(&self) -> Result<(), CacheError> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.error(error)),
            _ => Ok(()),
        }
    }

    fn error(&self, source: impl std::error::Error + Send + Sync + 'static) -> CacheError {
        CacheError { path: self.path.clone(), source: Box::new(source) }
    }
}

/// Starts a transaction, which keeps readers out until the pages and their head agree again.
fn begin(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(WRITER_PATIENCE)?;
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
}

/// Writes the changed pages and the head, and commits.
fn write(
    mut connection: Connection,
    projection: &mut Projection,
    progress: Progress,
) -> rusqlite::Result<Base> {
    projection.note_pages();
    for (table, pages) in projection.tables() {
        let writer = &mut connection;
        pages.save(&mut move |page, bytes| write_row(writer, row_key(PageKey { table, page }), bytes))?;
    }
    let mut head = postcard::to_stdvec(&(progress, &*projection)).expect("state has a binary form");
    let checksum = head_checksum(&head);
    head.extend(checksum);
    write_row(&connection, HEAD_KEY, &head)?;
    connection.execute_batch("COMMIT")?;
    Ok(attach(projection, Reader::new(connection)?, checksum))
}
