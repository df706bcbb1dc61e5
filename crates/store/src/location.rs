//! Where a log is, and where its cache goes.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};

use unstall_events::{FileLog, Log, Uuid};
use unstall_postgres::{PostgresLog, Target};

use crate::Error;

/// Returns the log at `location`, and the path of its cache.
pub(crate) fn resolve(location: &OsStr) -> Result<(Box<dyn Log>, PathBuf), Error> {
    let text = location.to_string_lossy();
    if Target::is_url(&text) {
        in_database(&text)
    } else if is_meant_for_a_server(&text) {
        let message = "the log is neither a path nor a URL that starts with postgres://".into();
        Err(Error::Location { message, hint: "write postgres://USER@HOST:PORT/DATABASE#NAME" })
    } else {
        in_file(location)
    }
}

/// Says whether `text` is a URL, or an attempt at one. It may hold a password, and is never taken for a path.
pub fn is_meant_for_a_server(text: &str) -> bool {
    let is_parameter = |word: &str| ["host=", "dbname=", "password="].iter().any(|it| word.starts_with(it));
    text.contains("://")
        || ["postgres:", "postgresql:"].iter().any(|scheme| text.starts_with(scheme))
        || text.split(' ').any(is_parameter)
}

fn in_database(url: &str) -> Result<(Box<dyn Log>, PathBuf), Error> {
    let target = Target::parse(url, |name| env::var(name).ok())
        .map_err(|error| Error::Location { message: error.to_string(), hint: error.hint() })?;
    let name = Uuid::new_v5(&Uuid::NAMESPACE_URL, target.identity().as_bytes());
    let cache = cache_folder().join("unstall").join(format!("{name}.sqlite"));
    Ok((Box::new(PostgresLog::new(target)), cache))
}

/// Returns the user's folder for caches.
pub fn cache_folder() -> PathBuf {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    chosen.unwrap_or_else(|| env::home_dir().unwrap_or_else(env::temp_dir).join(".cache"))
}

fn in_file(location: &OsStr) -> Result<(Box<dyn Log>, PathBuf), Error> {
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
pub fn nearest(folder: &Path) -> PathBuf {
    let found = folder.ancestors().map(|folder| folder.join(FileLog::FOLDER)).find(|folder| folder.is_dir());
    found.unwrap_or_else(|| folder.join(FileLog::FOLDER)).join("events.jsonl")
}
