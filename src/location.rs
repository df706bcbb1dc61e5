//! Where a log is, and where its cache goes.

use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};

use unstall_events::{FileLog, Log};

use crate::Error;

/// Returns the log at `location`, and the path of its cache.
pub(crate) fn resolve(location: &OsStr) -> Result<(Box<dyn Log>, PathBuf), Error> {
    if location.is_empty() || Path::new(location).is_dir() {
        let message = format!("`{}` does not name a log file", location.display());
        return Err(Error::Location { message, hint: "give a path such as .unstall/events.jsonl" });
    }
    // The process may change its working directory while the log is open.
    let path = path::absolute(location)?;
    let cache = path.with_added_extension("cache.sqlite");
    Ok((Box::new(FileLog::new(path)), cache))
}

/// Returns the log in the nearest `.unstall` folder at or above `folder`, or else where a new one goes.
pub(crate) fn nearest(folder: &Path) -> PathBuf {
    let found = folder.ancestors().map(|folder| folder.join(FileLog::FOLDER)).find(|folder| folder.is_dir());
    found.unwrap_or_else(|| folder.join(FileLog::FOLDER)).join("events.jsonl")
}
