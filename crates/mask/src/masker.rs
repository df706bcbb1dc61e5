//! Masks a stream of any length, in bounded memory.

use crate::secrets::write_masked;
use crate::{LineMasker, Secrets};

/// A longer line is masked as text, in parts.
const MOST_LINE_BYTES: usize = 16 << 20;
/// How much of such a line waits for the next part, so that no cut falls inside a secret.
const OVERLAP: usize = 16 << 10;

/// Masks a stream, chunk by chunk. Chunks may be cut anywhere, and need not be UTF-8.
///
/// A line is written once it has ended, with `\n` or `\r`. A line of JSON of up to 16 MiB stays valid JSON.
#[derive(Debug, Default)]
pub struct Masker {
    lines: LineMasker,
    /// The line that has not ended yet.
    pending: Vec<u8>,
}

impl Secrets {
    /// Returns a masker for a stream of output.
    pub fn masker(&self) -> Masker {
        Masker { lines: self.line_masker(), pending: Vec::new() }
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
                write_line(&mut self.lines, &bytes[..end], out);
            } else {
                self.pending.extend_from_slice(&bytes[..end]);
                self.finish(out);
            }
            out.push(bytes[end]);
            bytes = &bytes[end + 1..];
        }
    }

    /// Adds the last line to `out`, if the stream ended without a line end.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        write_line(&mut self.lines, &self.pending, out);
        self.pending.clear();
    }

    fn write_part(&mut self, out: &mut Vec<u8>) {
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
    let is_bracketed = matches!(line.trim_ascii(), [b'{', .., b'}'] | [b'[', .., b']']);
    let json = is_bracketed.then(|| lines.secrets().mask_document(str::from_utf8(line).ok()?)).flatten();
    match json {
        Some(json) => out.extend_from_slice(json.as_bytes()),
        None => write_masked(line, &lines.find(line), out),
    }
}
