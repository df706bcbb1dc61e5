//! A note beside the log of how the last append left it.
//!
//! While the file is as its seal says, nothing but appends has touched it, and nobody needs to read it again.
//! Once it is not, the seal names an event that must still be there. A seal is never synced: one that is lost
//! or behind costs only a check.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

use super::content::contains;
use crate::Event;

/// Returns a number that changes with any write to the file. No program can set `ctime` back.
pub fn stamp(stat: &Metadata) -> u64 {
    let parts = [stat.ino(), stat.len(), stat.ctime().cast_unsigned(), stat.ctime_nsec().cast_unsigned()];
    xxh3_64(bytemuck::bytes_of(&parts))
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Seal {
    checksum: u64,
    /// The file's stamp after the append.
    pub stamp: u64,
    /// The stamp since which the file has only been appended to.
    pub origin: u64,
    /// Where the last line of the append starts.
    last_start: u64,
    /// That line's event ID, or zeros.
    last_id: [u8; 16],
}

impl Seal {
    /// Describes a file to which `lines` have just been appended.
    pub fn after(lines: &[u8], stat: &Metadata, origin: u64) -> Self {
        let start = memchr::memrchr(b'\n', lines.trim_ascii_end()).map_or(0, |newline| newline + 1);
        let event = str::from_utf8(&lines[start..]).ok().and_then(|line| Event::parse(line, None).ok());
        let seal = Self {
            checksum: 0,
            stamp: stamp(stat),
            origin,
            last_start: stat.len().saturating_sub((lines.len() - start) as u64),
            last_id: event.and_then(|event| event.id).unwrap_or_default().into_bytes(),
        };
        Self { checksum: seal.checksum(), ..seal }
    }

    fn checksum(self) -> u64 {
        xxh3_64(bytemuck::bytes_of(&Self { checksum: 0, ..self }))
    }

    pub fn load(path: &Path) -> Option<Self> {
        let mut seal = Self::zeroed();
        File::open(path).ok()?.read_exact_at(bytemuck::bytes_of_mut(&mut seal), 0).ok()?;
        (seal.checksum == seal.checksum()).then_some(seal)
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?
            .write_all_at(bytemuck::bytes_of(self), 0)
    }

    /// Says whether `log` still holds the last event that was appended, where it was or anywhere else.
    pub fn is_kept_by(&self, log: &File, length: u64) -> io::Result<bool> {
        let id = Uuid::from_bytes(self.last_id);
        let text = id.to_string();
        Ok(id.is_nil() || contains(log, self.last_start..length, &text)? || contains(log, 0..length, &text)?)
    }
}
