//! Turns a stream's text into lines with a meaning.
//!
//! Structured output is parsed first and rewritten as short lines. The text inside it is read like any
//! other, so a traceback in a field of JSON in a string needs no code of its own.

mod above;
mod block;
mod context;
mod json;
mod junit;
mod listing;
mod packages;
mod records;
mod relay;
mod retries;
mod routine;
mod skim;

use unstall_mask::{LineMasker, Secrets};

use crate::formats::{self, vocabulary};
use crate::line::{Line, Meaning, Role};
use crate::text::clip::clip;
use crate::text::rows::{Row, Rows, visible};
use crate::text::search::split_last;
use crate::text::{payload, shape};
use context::Context;
use records::Notation;

/// How often text may lie inside structure inside text.
const MOST_DEPTH: u8 = 8;
const MOST_LINE_BYTES: usize = 2000;
/// One document yields no more entries than this.
const MOST_ENTRIES: usize = 20_000;
const MOST_LINES: usize = 100_000;
/// Fewer rows of numbers may be the values that a test compared.
const LEAST_PAYLOAD_ROWS: usize = 12;

/// What a structured document has to say.
enum Entry {
    /// A line whose meaning the structure gives.
    Known(String, Meaning),
    /// Text to read like any output. If it has a role, so does its first line.
    Text(String, Option<Role>),
}

impl Entry {
    fn meaning(&self) -> Option<&Meaning> {
        if let Self::Known(_, meaning) = self { Some(meaning) } else { None }
    }
}

/// Returns the lines of `text`, and whether it may have records in another notation than JSON's.
///
/// Those are left as text unless it `reads_records`.
pub fn lines(text: &str, secrets: &Secrets, reads_records: bool) -> (Vec<Line>, bool) {
    let (secrets, masker) = (secrets.clone(), secrets.line_masker());
    let mut reader = Reader { secrets, masker, reads_records, ..Reader::default() };
    let text = skim::skim(text);
    reader.lines.reserve(memchr::memchr_iter(b'\n', text.as_bytes()).count().min(MOST_LINES));
    reader.context.label = relay::label(&text).unwrap_or_default();
    reader.read(&text);
    above::correct(&mut reader.lines, "", &Meaning::default());
    packages::mark_libraries(&mut reader.lines);
    retries::excuse(&mut reader.lines);
    routine::discount(&mut reader.lines);
    (reader.lines, reader.has_records)
}

#[derive(Default)]
struct Reader {
    lines: Vec<Line>,
    context: Context,
    depth: u8,
    secrets: Secrets,
    masker: LineMasker,
    reads_records: bool,
    has_records: bool,
}

impl Reader {
    fn read(&mut self, text: &str) {
        let mut rows = Rows::new(text);
        // Rows that proved to be no document are not gathered again, which would take quadratic time.
        let mut gather_from = usize::MAX;
        while let Some(row) = rows.next() {
            if self.depth == MOST_DEPTH {
                self.push(&row, None);
                continue;
            }
            // Escapes are decoded wherever they stand, as they may hide a credential.
            let is_quoted = self.context.block.quotes(&row.text) && !row.text.contains('\\');
            if rows.bytes_left() < gather_from && !is_quoted {
                let mut ahead = rows.clone();
                if self.read_block(&row, &mut ahead) {
                    rows = ahead;
                    continue;
                }
                gather_from = ahead.bytes_left();
            }
            if LineMasker::needs_next(row.text.as_bytes())
                && let Some(next) = rows.clone().next()
            {
                self.masker.foresee(next.text.as_bytes());
            }
            if is_quoted && row.text.len() < MOST_LINE_BYTES {
                self.push(&row, None)
            } else {
                self.read_row(&row)
            }
        }
    }

    /// Reads the rows that form one whole with `first`, if any do.
    fn read_block(&mut self, first: &Row, rows: &mut Rows) -> bool {
        if junit::starts_report(&first.text) {
            let mut is_open = !junit::ends_report(&first.text);
            let report =
                gather(first, rows, '\n', |row| std::mem::replace(&mut is_open, !junit::ends_report(row)));
            let entries = junit::entries(&report);
            return !entries.is_empty() && self.push_entries(entries, first);
        }
        if split_last(&first.text, "<svg").is_some_and(|(_, rest)| !rest.contains("</svg>"))
            && !first.text.contains("\\\"")
        {
            let mut is_open = true;
            let goes_on = |row: &str| {
                let is_markup = row.trim_start().starts_with('<') || row.contains("=\"");
                std::mem::replace(&mut is_open, !row.contains("</svg>")) && is_markup
            };
            let text = gather(first, rows, ' ', goes_on).into();
            self.read_row(&Row { text, ..first.clone() });
            return true;
        }
        if (self.reads_records || !self.has_records)
            && let Some(notation) = Notation::of(&first.text, rows)
        {
            self.has_records = true;
            if self.reads_records {
                return notation.read(first, rows).is_some_and(|entries| self.push_entries(entries, first));
            }
        }
        if json::starts_document(&first.text) {
            let document = gather(first, rows, '\n', json::continues_document);
            return document.len() > first.text.len()
                && json::entries_of_document(&document)
                    .is_some_and(|entries| self.push_entries(entries, first));
        }
        // Node prints an object that is logged after some words from the end of their row.
        if let Some(words) = first.text.strip_suffix(" {").filter(|words| is_complaint(words)) {
            let opening = Row { text: "{".into(), ..first.clone() };
            let entries = json::entries_of_document(&gather(&opening, rows, '\n', json::continues_document));
            return entries.is_some_and(|mut entries| {
                entries.insert(0, Entry::Known(words.to_owned(), Role::Verdict.into()));
                self.push_entries(entries, first)
            });
        }
        // Python prints a long string as one literal on each row.
        if first.text.ends_with(" '") {
            let mut is_open = true;
            let goes_on = |row: &str| {
                std::mem::replace(&mut is_open, row.ends_with(" '")) && row.trim_start().starts_with('\'')
            };
            let literals = gather(first, rows, '\n', goes_on);
            let text = literals.split("'\n").map(|row| row.trim_start().strip_prefix('\'').unwrap_or(row));
            let text = literals.split("'\n").take(1).chain(text.skip(1)).collect::<String>().into();
            self.read_row(&Row { text, ..first.clone() });
            return true;
        }
        let Some(kind) = payload::kind_of_row(&first.text).filter(|_| !self.masker.is_in_private_key())
        else {
            return false;
        };
        let data = gather(first, rows, '\n', |row| payload::kind_of_row(row) == Some(kind));
        let is_payload = kind == "base64" || data.lines().count() >= LEAST_PAYLOAD_ROWS;
        is_payload
            && self.push_entries(
                vec![Entry::Known(payload::marker(kind, data.len()), Meaning::default())],
                first,
            )
    }

    fn read_row(&mut self, row: &Row) {
        if let Some(entries) = json::entries_of_row(&row.text) {
            self.push_entries(entries, row);
        } else {
            self.push(row, None);
        }
    }

    fn push_entries(&mut self, entries: Vec<Entry>, source: &Row) -> bool {
        for entry in entries {
            match entry {
                Entry::Known(text, meaning) => {
                    let source_bytes = if text == source.text { source.source_bytes } else { text.len() };
                    self.push(
                        &Row { text: one_line(&text).into(), source_bytes, ..Row::default() },
                        Some(meaning),
                    );
                }
                Entry::Text(text, role) => self.read_inner(&text, role),
            }
        }
        true
    }

    fn read_inner(&mut self, text: &str, role: Option<Role>) {
        let first = self.lines.len();
        self.depth += 1;
        self.read(text);
        self.depth -= 1;
        let added = self.lines.get_mut(first..).unwrap_or_default();
        // Output that says by itself what failed may open with any banner.
        let says_why = |line: &Line| line.role().is_error() || line.role().opens_failure() && added.len() > 2;
        if let Some(role) = role.filter(|_| !added.iter().any(says_why)) {
            let alarming = added.iter().position(|line| line.role() == Role::Complaint && added.len() > 2);
            let first = alarming.or_else(|| added.iter().position(|line| line.role() != Role::Frame));
            first.into_iter().for_each(|first| added[first].meaning.role = role);
        }
    }

    fn push(&mut self, row: &Row, known: Option<Meaning>) {
        let text = shortened(&self.masker.mask(&row.text));
        let source_bytes = if text.len() < row.text.len() { text.len() } else { row.source_bytes };
        if let Some(last) = self.lines.last_mut().filter(|last| last.text == text && known.is_none()) {
            last.count = last.count.saturating_add(1);
            last.source_bytes += source_bytes;
            return;
        }
        let meaning = match known {
            Some(meaning) => made_safe(meaning, &self.secrets),
            // A log that was copied from a web page is indented with no-break spaces.
            None if !text.is_ascii() => self.context.meaning(&text.replace('\u{a0}', " "), row),
            None => self.context.meaning(&text, row),
        };
        if std::mem::take(&mut self.context.renames_failure)
            && let Some(suite) = self.lines.iter_mut().rfind(|line| line.role() == Role::FailedTest)
        {
            suite.meaning.id = None;
        }
        above::correct(&mut self.lines, &text, &meaning);
        if self.lines.len() == MOST_LINES {
            thin(&mut self.lines);
        }
        let Row { is_red, follows_blank, .. } = *row;
        self.lines.push(Line {
            shape: shape(text.as_bytes()),
            text,
            meaning,
            source_bytes,
            count: 1,
            is_red,
            follows_blank,
            is_rewritten: self.depth > 0,
            breaks_routine: false,
        });
    }
}

/// Joins `first` and the rows after it that `belong` to it.
fn gather(first: &Row, rows: &mut Rows, separator: char, mut belongs: impl FnMut(&str) -> bool) -> String {
    let mut joined = first.text.to_string();
    let mut ahead = rows.clone();
    while let Some(row) = ahead.next().filter(|row| belongs(&row.text)) {
        joined.push(separator);
        joined += &row.text;
        *rows = ahead.clone();
    }
    joined
}

fn one_line(text: &str) -> String {
    visible(&text.replace(['\n', '\r'], " ")).into_owned()
}

/// Takes masked text, as folding and clipping could part a credential from what marks it.
fn shortened(masked: &str) -> Box<str> {
    let folded = payload::fold(masked);
    let focus = (folded.len() > MOST_LINE_BYTES).then(|| vocabulary::alarm(&folded)).flatten();
    clip(&folded, MOST_LINE_BYTES, focus.map(|alarm| alarm.at)).into()
}

fn made_safe(mut meaning: Meaning, secrets: &Secrets) -> Meaning {
    let safe = |text: &str| shortened(&secrets.mask(&one_line(text)));
    meaning.id = meaning.id.as_deref().map(safe);
    meaning.message = meaning.message.as_deref().map(safe);
    if let Some(place) = &mut meaning.place {
        place.location.file = safe(&place.location.file).into();
        place.location.function = place.location.function.as_deref().map(|function| safe(function).into());
    }
    meaning
}

/// Frees at least a quarter of `lines`, from the middle, and first those far from any failure.
fn thin(lines: &mut Vec<Line>) {
    const KEPT_AFTER_FAILURE: usize = 10;
    let middle = MOST_LINES / 10..MOST_LINES * 9 / 10;
    let mut seen = foldhash::HashSet::default();
    let (mut index, mut keep_until, mut room) = (0, 0, MOST_LINES / 2);
    lines.retain(|line| {
        index += 1;
        let is_alarming =
            line.role().states_failure() || matches!(line.role(), Role::TraceStart | Role::StepFailed);
        if is_alarming && seen.insert(line.shape) {
            keep_until = index + KEPT_AFTER_FAILURE;
        }
        !middle.contains(&index)
            || index < keep_until && room.checked_sub(1).map(|left| room = left).is_some()
    });
}

fn is_complaint(text: &str) -> bool {
    matches!(formats::meaning(text).role, Role::Complaint | Role::Verdict)
}

/// Tells whether `text` is, by itself, something other than a sign of trouble or of nothing.
fn has_own_format(text: &str) -> bool {
    !matches!(formats::meaning(text).role, Role::Plain | Role::Noise)
}
