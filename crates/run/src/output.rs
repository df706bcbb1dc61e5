//! Keeps an attempt's output masked, in a private file of bounded size: all of it, or else its start and its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use unstall_mask::{Masker, Secrets};
use unstall_process::Pipe;

pub struct Output {
    path: PathBuf,
    /// The open file, or the first error. A full disk is no reason to end a worker.
    file: io::Result<File>,
    /// How much more goes straight to the file, where `tail -f` can follow it.
    room: usize,
    tail: VecDeque<u8>,
    tail_bytes: usize,
    left_out: u64,
    is_mid_line: bool,
    /// One for each pipe, so that a line of one cannot split a secret of the other.
    maskers: [Masker; 2],
}

impl Output {
    pub fn create(path: PathBuf, max_bytes: usize, secrets: &Secrets) -> Self {
        let file = File::options().create(true).append(true).mode(0o600).open(&path);
        let half = max_bytes / 2;
        Self {
            path,
            file,
            room: half,
            tail: VecDeque::new(),
            tail_bytes: half,
            left_out: 0,
            is_mid_line: false,
            maskers: [secrets.masker(), secrets.masker()],
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Starts the output of another command.
    pub fn heading(&mut self, title: &str) {
        self.flush();
        let gap = if self.is_mid_line { "\n" } else { "" };
        self.push(Pipe::Stdout, format!("{gap}==> {title}\n").as_bytes());
    }

    pub fn push(&mut self, pipe: Pipe, bytes: &[u8]) {
        let mut masked = Vec::new();
        self.maskers[pipe as usize].feed(bytes, &mut masked);
        self.keep(&masked);
    }

    /// Keeps the last line of a command that has ended.
    pub fn flush(&mut self) {
        let mut masked = Vec::new();
        self.maskers.iter_mut().for_each(|masker| masker.finish(&mut masked));
        self.keep(&masked);
    }

    fn keep(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        self.is_mid_line = !bytes.ends_with(b"\n");
        let (head, rest) = bytes.split_at(bytes.len().min(self.room));
        self.room -= head.len();
        self.write(head);

        let kept = &rest[rest.len().saturating_sub(self.tail_bytes)..];
        let displaced = (self.tail.len() + kept.len()).saturating_sub(self.tail_bytes);
        self.tail.drain(..displaced);
        self.tail.extend(kept);
        self.left_out += (displaced + rest.len() - kept.len()) as u64;
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        if self.left_out > 0 {
            self.write(format!("\n==> {} bytes left out\n", self.left_out).as_bytes());
        }
        let mut tail = std::mem::take(&mut self.tail);
        self.write(tail.make_contiguous());
        self.file.map(drop)
    }

    fn write(&mut self, bytes: &[u8]) {
        if let Ok(file) = &mut self.file
            && let Err(error) = file.write_all(bytes)
        {
            self.file = Err(error);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_keeps_both_ends_however_it_is_cut() {
        let folder = tempfile::tempdir().unwrap();
        for chunk in 1..=20 {
            let path = folder.path().join(chunk.to_string());
            let mut output = Output::create(path.clone(), 8, &Secrets::default());
            b"0123456789abcdefghij".chunks(chunk).for_each(|bytes| output.keep(bytes));
            output.finish().unwrap();
            assert_eq!(std::fs::read_to_string(path).unwrap(), "0123\n==> 12 bytes left out\nghij");
        }
    }
}
