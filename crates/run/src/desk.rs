//! One worker's folder: its lock, its batch file and its attempts' output.
//!
//! Nothing here is history. The folder may be deleted between runs.

use std::fmt::Write;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use unstall_events::{Time, Worker};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::RunError;

/// Every command of a run has this variable, with its desk's ID.
pub const MARK_VARIABLE: &str = "UNSTALL_RUN";
const LOCK: &str = "lock";

/// The right to run under one worker name. The system takes it back however the process ends.
pub struct Desk {
    folder: PathBuf,
    /// Stands for this worker name, in this folder of this machine.
    pub id: String,
    /// When a run last took this desk, or else when it was made.
    pub last_taken: Time,
    /// Children do not inherit it, as Rust opens files close-on-exec.
    lock: File,
}

impl Desk {
    /// Says whether `worker` has ever run in `folder`.
    pub fn exists(folder: &Path, worker: &Worker) -> bool {
        folder.join(file_name(worker)).join(LOCK).exists()
    }

    /// Takes the desk, unless another run keeps it for all of `patience`.
    pub fn take(folder: &Path, worker: &Worker, patience: Duration) -> Result<Option<Self>, RunError> {
        let own = folder.join(file_name(worker));
        let take = || {
            fs::create_dir_all(&own)?;
            fs::write(folder.join(".gitignore"), "*\n")?;
            let lock = File::options().create(true).append(true).open(own.join(LOCK))?;
            if !try_lock(&lock, patience)? {
                return Ok(None);
            }
            let age = lock.metadata()?.modified()?.elapsed().unwrap_or_default();
            let folder = own.canonicalize()?;
            let host = xxh3_64(rustix::system::uname().nodename().to_bytes());
            let id = format!("{:016x}", xxh3_64_with_seed(folder.as_os_str().as_encoded_bytes(), host));
            Ok(Some(Self { folder, id, last_taken: Time::now() - age, lock }))
        };
        take().map_err(RunError::writing(&own))
    }

    /// Notes that no process of an earlier run is left.
    pub fn note_cleared(&self) -> Result<(), RunError> {
        self.lock.set_modified(SystemTime::now()).map_err(RunError::writing(&self.folder))
    }

    /// Returns the entry that this desk's commands have in their environment.
    pub fn mark(&self) -> String {
        format!("{MARK_VARIABLE}={}", self.id)
    }

    pub fn batch_file(&self) -> PathBuf {
        self.folder.join("batch.json")
    }

    /// Returns where output that starts at `at` goes.
    pub fn output_file(&self, at: Time) -> PathBuf {
        self.folder.join(at.to_string().replace(':', "-") + ".log")
    }

    pub fn write_batch(&self, json: &[u8]) -> Result<(), RunError> {
        let path = self.batch_file();
        fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(&path, json))
            .map_err(RunError::writing(&path))
    }
}

fn try_lock(file: &File, patience: Duration) -> io::Result<bool> {
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if began.elapsed() >= patience => return Ok(false),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// A worker's name is any text, and macOS takes `A` and `a` for one file.
fn file_name(worker: &Worker) -> String {
    let is_safe = |c: &char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_');
    let mut name: String = worker.to_lowercase().chars().filter(is_safe).take(64).collect();
    if name != worker.as_str() {
        write!(name, "+{:016x}", xxh3_64(worker.as_bytes())).expect("a string takes any text");
    }
    name
}
