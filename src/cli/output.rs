//! Standard output, buffered, with colour only where it will be shown.

use std::fmt;
use std::io::{self, BufWriter, Stdout, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Standard output. Call [`finish`](Self::finish), so that a failed write is reported.
pub struct Output {
    writer: BufWriter<Stdout>,
    has_colour: bool,
}

impl Output {
    pub fn new() -> Self {
        let has_colour = AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        Self { writer: BufWriter::with_capacity(64 << 10, io::stdout()), has_colour }
    }

    /// Returns `text` in `style`. A width in the format applies to the text alone.
    pub fn paint<T: fmt::Display>(&self, style: Style, text: T) -> impl fmt::Display + use<T> {
        let has_colour = self.has_colour;
        fmt::from_fn(move |f| {
            if !has_colour {
                return text.fmt(f);
            }
            write!(f, "{style}")?;
            text.fmt(f)?;
            write!(f, "{style:#}")
        })
    }

    /// Writes a line that holds styles, without them where they would not be shown.
    pub fn styled_line(&mut self, line: &str) -> io::Result<()> {
        if self.has_colour { writeln!(self, "{line}") } else { writeln!(self, "{}", strip_str(line)) }
    }

    /// Writes `value` as one line of JSON.
    pub fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.writer, value)?;
        self.writer.write_all(b"\n")
    }

    /// Flushes, and returns `code`.
    pub fn finish(mut self, code: u8) -> anyhow::Result<u8> {
        self.writer.flush()?;
        Ok(code)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Prints `value` as JSON if `json` is set, and otherwise through `for_people`.
pub fn print<T: Serialize>(
    json: bool,
    value: &T,
    for_people: impl FnOnce(&mut Output, &T) -> io::Result<()>,
) -> anyhow::Result<u8> {
    let mut out = Output::new();
    if json {
        out.json(value)?
    } else {
        for_people(&mut out, value)?
    }
    out.finish(0)
}
