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
        let seal = Self {
            checksum: 0,
            stamp: stamp(stat),
            origin,
            last_start: stat.len().saturating_sub((lines.len() - start) as u64),
            last_id: id_of(&lines[start..]).unwrap_or_default().into_bytes(),
        };
        Self { checksum: seal.checksum(), ..seal }
    }

    fn checksum(self) -> u64 {
        xxh3_64(bytemuck::bytes_of(&Self { checksum: 0, ..self }))
    }

    pub fn load(path: &Path) -> Option<Self> {
        SealFile(File::open(path).ok()?).read()
    }

    /// Says whether `log` still holds the last event that was appended, where it was or anywhere else.
    pub fn is_kept_by(&self, log: &File, length: u64) -> io::Result<bool> {
        let id = Uuid::from_bytes(self.last_id);
        let text = id.to_string();
        Ok(id.is_nil() || contains(log, self.last_start..length, &text)? || contains(log, 0..length, &text)?)
    }
}

fn id_of(line: &[u8]) -> Option<Uuid> {
    // Most lines end with their ID, and need no parsing while others wait for the lock.
    let last = line.strip_suffix(b"\"}\n").and_then(<[u8]>::split_last_chunk::<36>);
    match last {
        Some((before, id)) if before.ends_with(b",\"id\":\"") => Uuid::try_parse_ascii(id).ok(),
        _ => Event::parse(str::from_utf8(line).ok()?, None).ok()?.id,
    }
}

/// The open file of a seal.
#[derive(Debug)]
pub struct SealFile(File);

impl SealFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        File::options().read(true).write(true).create(true).truncate(false).open(path).map(Self)
    }

    pub fn is_deleted(&self) -> bool {
        !self.0.metadata().is_ok_and(|stat| stat.nlink() > 0)
    }

    pub fn read(&self) -> Option<Seal> {
        let mut seal = Seal::zeroed();
        self.0.read_exact_at(bytemuck::bytes_of_mut(&mut seal), 0).ok()?;
        (seal.checksum == seal.checksum()).then_some(seal)
    }

    pub fn write(&self, seal: &Seal) -> io::Result<()> {
        self.0.write_all_at(bytemuck::bytes_of(seal), 0)
    }
}
