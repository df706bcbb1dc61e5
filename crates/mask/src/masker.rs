//! Masks a stream of any length, in bounded memory.

use std::mem;

use crate::secrets::write_masked;
use crate::{LineMasker, Secrets};

/// A longer line is masked as text, in parts.
const MOST_LINE_BYTES: usize = 16 << 20;
/// How much of such a line waits for the next part, so that no cut falls inside a secret.
const OVERLAP: usize = 16 << 10;

/// Masks a stream, chunk by chunk. Chunks may be cut anywhere, and need not be UTF-8.
///
/// A line is written once it has ended, with `\n` or `\r`, or with the next if that may name its value. A line of
/// JSON of up to 16 MiB stays valid JSON.
#[derive(Debug, Default)]
pub struct Masker {
    lines: LineMasker,
    /// The line that has not ended yet.
    pending: Vec<u8>,
    /// A line, with its end, that waits for the next to say whether it holds a secret.
    held: Vec<u8>,
}

impl Secrets {
    /// Returns a masker for a stream of output.
    pub fn masker(&self) -> Masker {
        Masker { lines: self.line_masker(), ..Masker::default() }
    }
}

impl Masker {
    /// Reads the next `bytes`, and adds the lines that they end to `out`.
    pub fn feed(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) {
        while !bytes.is_empty() {
            let room = &bytes[..bytes.len().min(MOST_LINE_BYTES - self.pending.len())];
            let Some(end) = memchr::memchr2(b'\n', b'\r', room) else {
                self.pending.extend_from_slice(room);
                bytes = &bytes[room.len()..];
                if self.pending.len() == MOST_LINE_BYTES {
                    self.write_part(out);
                }
                continue;
            };
            if self.pending.is_empty() {
                self.take_line(&bytes[..end], Some(bytes[end]), out);
            } else {
                self.pending.extend_from_slice(&bytes[..end]);
                self.take_pending(Some(bytes[end]), out);
            }
            bytes = &bytes[end + 1..];
        }
    }

    /// Adds the last line to `out`, if the stream ended without a line end.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.take_pending(None, out);
    }

    fn take_pending(&mut self, end: Option<u8>, out: &mut Vec<u8>) {
        let mut line = mem::take(&mut self.pending);
        self.take_line(&line, end, out);
        line.clear();
        self.pending = line;
    }

    fn take_line(&mut self, line: &[u8], end: Option<u8>, out: &mut Vec<u8>) {
        if self.held.ends_with(b"\r") && line.is_empty() && end == Some(b'\n') {
            return self.held.push(b'\n');
        }
        if !self.held.is_empty() {
            let (held, ends) = self.held.split_at(self.held.trim_ascii_end().len());
            self.lines.foresee(line);
            write_masked(held, &self.lines.find(held), out);
            out.extend_from_slice(ends);
            self.held.clear();
        }
        if end.is_some() && LineMasker::needs_next(line) && !is_bracketed(line) {
            self.held.extend(line.iter().chain(&end));
        } else {
            write_line(&mut self.lines, line, out);
            out.extend(end);
        }
    }

    fn write_part(&mut self, out: &mut Vec<u8>) {
        self.take_line(b"", None, out);
        let mut found = self.lines.secrets().find(&self.pending);
        let mut cut = self.pending.len() - OVERLAP;
        if let Some(open) = found.iter().find(|secret| secret.value.end >= cut) {
            // A secret that fills the buffer cannot wait for its end.
            cut = if open.clue_start > 0 { cut.min(open.clue_start) } else { open.value.end };
        }
        found.retain(|secret| secret.value.end <= cut);
        write_masked(&self.pending[..cut], &found, out);
        self.pending.drain(..cut);
    }
}

fn write_line(lines: &mut LineMasker, line: &[u8], out: &mut Vec<u8>) {
    if line.is_empty() {
        return;
    }
    let json =
        is_bracketed(line).then(|| lines.secrets().mask_document(str::from_utf8(line).ok()?)).flatten();
    match json {
        Some(json) => out.extend_from_slice(json.as_bytes()),
        None => write_masked(line, &lines.find(line), out),
    }
}

fn is_bracketed(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [b'{', .., b'}'] | [b'[', .., b']'])
}
