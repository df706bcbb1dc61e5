//! One run's folder: its lock, its batch files and its attempts' output.
//!
//! Nothing here is history. The folder may be deleted between runs.

use std::fmt::Write;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use unstall_events::{Time, Worker};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::{Result, RunError};

const LOCK: &str = "lock";
/// A run that was just killed, or a neighbour that tidies up after it, lets go of the lock within this.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(1);
/// The last pulse of a run is no further than this from its end.
const PULSE_LAG: Duration = Duration::from_secs(1);
/// Output and snapshots that no pending record needs are kept this long.
pub const KEPT_FOR: Duration = Duration::from_hours(14 * 24);

/// The right to run under one worker name. The system takes it back however the process ends.
pub struct Folder {
    pub path: PathBuf,
    /// Where the files go that `UNSTALL_BATCH` names.
    pub batches: PathBuf,
    /// Stands for this worker name, in this folder of this machine. It marks the run's processes too.
    pub host: String,
    /// The last run here had ended by then.
    pub left_by: SystemTime,
    /// Children do not inherit it, as Rust opens files close-on-exec.
    lock: Mutex<File>,
}

/// Says whether a run on this machine is using `worker`'s folder under `runs`.
pub fn is_running(runs: &Path, worker: &Worker) -> bool {
    let lock = File::open(runs.join(file_name(worker)).join(LOCK));
    lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl Folder {
    /// Says whether `worker` has ever run in `runs`.
    pub fn exists(runs: &Path, worker: &Worker) -> bool {
        runs.join(file_name(worker)).join(LOCK).exists()
    }

    /// Takes the folder, unless another run keeps it for all of `patience`.
    pub fn take(runs: &Path, worker: &Worker, patience: Duration) -> Result<Option<Self>> {
        let own = runs.join(file_name(worker));
        let take = || {
            let Some(lock) = make_and_lock(&own, patience)? else { return Ok(None) };
            let path = own.canonicalize()?;
            let machine = xxh3_64(rustix::system::uname().nodename().to_bytes());
            let host = format!("{:016x}", xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), machine));
            let left_by = lock.metadata()?.modified()? + PULSE_LAG;
            Ok(Some(Self { batches: path.clone(), path, host, left_by, lock: Mutex::new(lock) }))
        };
        take().map_err(RunError::writing(&own))
    }

    /// Makes the folder anew, if it has been deleted under the run.
    pub fn take_again(&self) -> io::Result<()> {
        let mut lock = self.lock();
        if is_deleted(&lock) {
            *lock = make_and_lock(&self.path, LOCK_PATIENCE)?.ok_or(TryLockError::WouldBlock)?;
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, File> {
        self.lock.lock().expect("no thread panics with the lock")
    }

    /// Keeps the batch files under `folder`. A check such as `prettier --check .` would find fault with them here.
    pub fn keep_batches_in(&mut self, folder: &Path) -> Result<()> {
        self.batches = folder.join("batches").join(&self.host);
        create_private(&self.batches).map_err(RunError::writing(folder))
    }

    /// Notes that the run is alive, so that the next can tell when it was killed.
    pub fn pulse(&self) {
        // Without it, more of a killed worker's edits count as the user's.
        let _ = self.lock().set_modified(SystemTime::now());
    }

    /// Returns where output that starts now goes.
    pub fn output_file(&self) -> PathBuf {
        self.path.join(now_as_name() + ".log")
    }

    /// Returns where the ignored files of worktrees that are removed now go, beside those of earlier ones.
    pub fn refuge(&self) -> PathBuf {
        self.path.join("ignored").join(now_as_name())
    }

    /// Writes a file for a command to read, and returns its path.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        written(self.path.join(name), bytes)
    }

    pub fn write_batch(&self, name: &str, json: &[u8]) -> Result<PathBuf> {
        written(self.batches.join(name), json)
    }

    /// Lists the output files that are old enough to go.
    pub fn old_output(&self) -> Vec<PathBuf> {
        let is_old = |entry: &fs::DirEntry| {
            let is_output =
                entry.path().extension().is_some_and(|ending| ending == "log" || ending == "stream");
            is_output
                && entry.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok())
                    > Some(KEPT_FOR)
        };
        fs::read_dir(&self.path)
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_old)
            .map(|entry| entry.path())
            .collect()
    }
}

/// Returns the name of the file that `UNSTALL_BATCH` names for `job`.
pub fn batch_file(job: usize) -> String {
    if job == 0 { "batch.json".into() } else { format!("batch-{}.json", job + 1) }
}

/// Makes a folder, and those above it, for its owner alone.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn is_deleted(file: &File) -> bool {
    file.metadata().is_ok_and(|it| it.nlink() == 0)
}

fn now_as_name() -> String {
    Time::now().to_string().replace(':', "-")
}

fn written(path: PathBuf, bytes: &[u8]) -> Result<PathBuf> {
    fs::write(&path, bytes).map_err(RunError::writing(&path))?;
    Ok(path)
}

fn make_and_lock(folder: &Path, patience: Duration) -> io::Result<Option<File>> {
    create_private(folder)?;
    fs::write(folder.with_file_name(".gitignore"), "*\n")?;
    let (file, began) = (File::options().create(true).append(true).open(folder.join(LOCK))?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if began.elapsed() >= patience => return Ok(None),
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
