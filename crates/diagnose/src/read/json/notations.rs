//! Translates records that are printed without brackets into JSON: as YAML, by PHP, or in a table under a header.

use granit_parser::{Event, Parser};
use serde_json::Value;

use super::fields::{Field, field};
use crate::formats::name::field_length;

/// A header's words are short, and few.
const LONGEST_HEADER: usize = 300;
const BARS: [char; 2] = ['|', '│'];

/// Returns `text` as a string, unless it is a number or a flag.
fn scalar(text: &str) -> String {
    let is_word = matches!(text, "true" | "false" | "True" | "False" | "null" | "None");
    if is_word || text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() {
        text.into()
    } else {
        Value::from(text).to_string()
    }
}

/// Tells whether `row` opens an item of a YAML list with a field.
pub fn starts_item(row: &str) -> bool {
    row.trim_ascii_start().strip_prefix("- ").and_then(field_length).is_some()
}

pub fn from_yaml(text: &str) -> Option<String> {
    // For each open collection: whether it is a map, and whether a key comes next.
    let (mut json, mut open) = (String::new(), Vec::<(bool, bool)>::new());
    for event in Parser::new_from_str(text) {
        let is_key = open.last().is_some_and(|(_, is_key)| *is_key);
        match event.ok()?.0 {
            Event::Scalar { value, .. } if is_key => json += &format!("{}:", Value::from(&*value)),
            Event::Scalar { value, .. } => json += &(scalar(value.trim_start_matches('~')) + ","),
            Event::Alias { .. } => json += "null,",
            event @ (Event::SequenceStart { .. } | Event::MappingStart { .. }) => {
                let is_map = matches!(event, Event::MappingStart { .. });
                json.push(if is_map { '{' } else { '[' });
                open.push((is_map, is_map));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                json += if open.pop()?.0 { "}," } else { "]," }
            }
            _ => continue,
        }
        open.last_mut().into_iter().for_each(|(is_map, is_key)| *is_key = *is_map && !*is_key);
    }
    Some(json)
}

/// Reads what PHP's `print_r` prints. An array's bracket stands on the row after its key.
pub fn from_php(text: &str) -> String {
    let translate = |row: &str| {
        let Some((key, value)) = row.strip_prefix('[').and_then(|it| it.split_once("] =>")) else {
            return String::from(match row {
                "(" => "{",
                ")" => "},",
                _ => "",
            });
        };
        let key = if key.parse::<u64>().is_ok() { String::new() } else { format!("{}:", Value::from(key)) };
        let is_nested = value == " Array" || value.ends_with(" Object");
        if is_nested { key } else { key + &scalar(value.trim()) + "," }
    };
    text.lines().map(str::trim).map(translate).collect()
}

/// The header of a table that has a column for errors or for whether a record went well.
pub struct Header {
    /// Each column's name, and how many characters stand before it.
    columns: Vec<(String, usize)>,
    has_bars: bool,
}

impl Header {
    pub fn read(row: &str) -> Option<Self> {
        let has_bars = row.starts_with(BARS);
        let is_aligned = || row.starts_with(|c: char| c.is_ascii_alphabetic()) && row.contains("  ");
        let is_name = |c: char| c.is_ascii_alphabetic() || " _()#".contains(c) || BARS.contains(&c);
        (row.len() <= LONGEST_HEADER && row.chars().all(is_name) && (has_bars || is_aligned()))
            .then_some(())?;
        let names = if has_bars { Vec::from_iter(row.split(BARS)) } else { row.split("  ").collect() };
        let (mut columns, mut at) = (Vec::new(), 0);
        for name in names {
            let start = at + name.len() - name.trim_start().len();
            columns
                .extend((has_bars || !name.trim().is_empty()).then(|| (name.trim().to_lowercase(), start)));
            at += name.len() + "  ".len();
        }
        let tells_outcome =
            |(name, _): &(String, usize)| matches!(field(name), Field::Error | Field::Succeeded);
        (columns.len() > 2 && columns.iter().skip(1).any(tells_outcome)).then_some(Self { columns, has_bars })
    }

    /// Returns `row` as an item of a list, if it has these columns.
    pub fn record(&self, row: &str) -> Option<String> {
        let cells = if self.has_bars { row.split(BARS).collect() } else { self.aligned(row)? };
        let fields =
            self.columns.iter().zip(&cells).filter(|((name, _), _)| name.starts_with(char::is_alphabetic));
        let fields = fields
            .map(|((name, _), cell)| format!("\"{name}\": {},", scalar(cell.trim().trim_matches('\''))));
        (cells.len() == self.columns.len())
            .then(|| format!("{{\"rows\": [{{{}}}]}}", fields.collect::<String>()))
    }

    fn aligned<'a>(&self, row: &'a str) -> Option<Vec<&'a str>> {
        let offset = |column: usize| row.char_indices().nth(column).map_or(row.len(), |(at, _)| at);
        let starts =
            Vec::from_iter(self.columns.iter().map(|(_, column)| offset(*column)).chain([row.len()]));
        let is_cut = |&at: &usize| at > 0 && at < row.len() && !row[..at].ends_with(' ');
        (starts[1] < row.len() && !starts.iter().any(is_cut))
            .then(|| starts.array_windows().map(|&[from, to]| &row[from..to]).collect())
    }
}
