//! libpq's service file and password file.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use unstall_events::printable;

use super::TargetError;
use super::params::Params;

fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(DecodeReaderBytes::new(File::open(path)?))
}

/// Returns the parameters of `service` from the first of `files` that defines it.
pub(super) fn service(service: &str, files: impl Iterator<Item = PathBuf>) -> Result<Params, TargetError> {
    let header = format!("[{service}]");
    for path in files.filter(|path| path.exists()) {
        let text = read_text(&path).map_err(|cause| TargetError::Io { path: path.clone(), cause })?;
        let mut lines = text.lines().map(str::trim).zip(1..);
        if !lines.any(|(text, _)| text == header) {
            continue;
        }
        let mut params = Params::default();
        for (text, line) in lines.take_while(|(text, _)| !text.starts_with('[')) {
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            let (keyword, value) = text
                .split_once('=')
                .and_then(|(keyword, value)| Some((Params::keyword(keyword.trim())?, value.trim())))
                .ok_or_else(|| TargetError::ServiceLine { path: path.clone(), line })?;
            params.set(keyword, value.into());
        }
        return Ok(params);
    }
    Err(TargetError::NoService(printable(service).into()))
}

/// Returns the password on the first line that matches `wanted`: host, port, database and user.
///
/// The error says why there is none.
pub(super) fn password(path: &Path, wanted: [&str; 4]) -> Result<String, String> {
    let shown = path.display();
    if !path.is_file() {
        return Err(format!("there is no {shown}"));
    }
    if fs::metadata(path).is_ok_and(|stat| stat.permissions().mode() & 0o077 != 0) {
        return Err(format!("{shown} is ignored until it is private (chmod 600)"));
    }
    let text = read_text(path).map_err(|error| format!("{shown} cannot be read: {error}"))?;
    let matches = |line: &Vec<String>| {
        line.len() > wanted.len() && line.iter().zip(wanted).all(|(field, it)| field == "*" || field == it)
    };
    let found = text.lines().filter(|line| !line.starts_with('#')).map(fields).find(matches);
    found.map(|mut line| line.swap_remove(wanted.len())).ok_or_else(|| format!("no line of {shown} matches"))
}

/// Splits at each `:`. A backslash makes the next character plain.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
