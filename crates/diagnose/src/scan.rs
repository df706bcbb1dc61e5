//! Reads one stream in bounded memory.

use std::io;

const KEPT_BYTES: usize = 64 * 1024;

/// Reads one stream, chunk by chunk, in bounded memory. Chunks may be cut anywhere.
#[derive(Debug, Default)]
pub struct Scanner {
    pub(crate) tail: Vec<u8>,
}

impl Scanner {
    /// Returns a scanner that has read nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the next bytes of the stream.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.tail.extend_from_slice(chunk);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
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
