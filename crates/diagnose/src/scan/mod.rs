//! Reads one stream in bounded memory.
//!
//! Output of a few megabytes is kept whole. Of longer output, the start and the end are kept, and the
//! [`sieve`] picks from the middle.

mod sieve;

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use unstall_mask::Secrets;

use sieve::Sieve;

const WHOLE_BYTES: usize = 4 << 20;
/// Room for most output, as a buffer that grows is copied again and again. More would be cleared in vain.
const USUAL_BYTES: usize = 640 << 10;
const TAIL_BYTES: usize = 256 << 10;
/// Once the sieve is at work, it is fed in batches that stay in the processor's cache.
const BATCH_BYTES: usize = 8 * TAIL_BYTES;

/// Reads one stream, chunk by chunk, in bounded memory. Chunks may be cut anywhere.
#[derive(Debug, Default)]
pub struct Scanner {
    /// The end of the stream.
    recent: Vec<u8>,
    total_bytes: u64,
    sieve: Option<Sieve>,
    secrets: Secrets,
}

impl Scanner {
    /// Returns a scanner that has read nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns a scanner that also masks the values of `secrets`, before anything is cut or hashed.
    pub fn hiding(secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), ..Self::default() }
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Reads all of `source`, which is UTF-8 unless a byte order mark says otherwise.
    pub fn from_reader(source: impl Read) -> io::Result<Self> {
        Self::new().read(source)
    }

    /// Does what [`from_reader`](Self::from_reader) does, with a scanner that is already set up.
    pub fn read(mut self, source: impl Read) -> io::Result<Self> {
        let mut decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        self.recent.reserve(USUAL_BYTES);
        loop {
            let room = self.make_room() as u64;
            match (&mut decoded).take(room).read_to_end(&mut self.recent)? as u64 {
                0 => return Ok(self),
                bytes => self.total_bytes += bytes,
            }
        }
    }

    /// Reads the next bytes of the stream.
    pub fn feed(&mut self, mut chunk: &[u8]) {
        while !chunk.is_empty() {
            let (now, later) = chunk.split_at(chunk.len().min(self.make_room()));
            self.recent.extend_from_slice(now);
            self.total_bytes += now.len() as u64;
            chunk = later;
        }
    }

    /// Returns how many more bytes the buffer takes. It is sifted only when it is exactly full, so that the
    /// result does not depend on how the stream was cut.
    fn make_room(&mut self) -> usize {
        let capacity = |scanner: &Self| if scanner.sieve.is_some() { BATCH_BYTES } else { WHOLE_BYTES };
        if self.recent.len() == capacity(self) {
            self.sift();
        }
        capacity(self) - self.recent.len()
    }

    fn sift(&mut self) {
        let offset = self.total_bytes - self.recent.len() as u64;
        let end = self.recent.len() - TAIL_BYTES;
        self.sieve.get_or_insert_with(|| Sieve::new(self.secrets.clone())).sift(&self.recent, offset, end);
        self.recent.drain(..end - sieve::MARGIN);
    }

    /// Returns the text that was kept, and the size of the whole stream.
    pub(crate) fn finish(self) -> (String, u64) {
        let bytes = match self.sieve {
            Some(sieve) => sieve.finish(&self.recent, self.total_bytes - self.recent.len() as u64),
            None => self.recent,
        };
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        (text, self.total_bytes)
    }
}

impl io::Write for Scanner {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.feed(chunk);
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
