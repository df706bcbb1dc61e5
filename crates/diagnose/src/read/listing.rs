//! Linters such as ESLint name a file once, and then only positions in it.

use crate::formats::place;
use crate::line::{Meaning, Role};
use crate::text::search::has_byte;

/// How many other lines may stand between the lines of a listing.
const PATIENCE: u8 = 4;
/// A line that heads a listing says little besides its file.
const MOST_HEADING_WORDS: usize = 3;

/// The file that was last named, while positions in it may follow.
#[derive(Default)]
pub struct Listing {
    file: String,
    lines_left: u8,
}

impl Listing {
    /// Gives the next line, whose words are `text`, its place if it has only a position.
    pub fn place(&mut self, text: &str, meaning: &mut Meaning) {
        let role = meaning.role;
        if meaning.place.is_some() || role.closes_failure() {
            self.lines_left = 0;
        } else if matches!(role, Role::Noise | Role::Source) {
        } else if let Some(location) = (self.lines_left > 0).then(|| position(&self.file, text)).flatten() {
            self.lines_left = PATIENCE;
            meaning.place = Some(Box::new(place::place(location)));
            if matches!(role, Role::Plain | Role::Suspect | Role::Complaint) {
                meaning.role = Role::Finding;
            }
        } else if let Some(file) = heading(text) {
            self.file.replace_range(.., file);
            self.lines_left = PATIENCE;
        } else {
            self.lines_left = self.lines_left.saturating_sub(1);
        }
    }
}

/// Reads `src/a.js`, `FILE: a.php` and `== [a.sql] FAIL`.
fn heading(text: &str) -> Option<&str> {
    let words = || text.split_ascii_whitespace();
    (has_byte(text, |byte| byte == b'.') && words().nth(MOST_HEADING_WORDS).is_none()).then_some(())?;
    words().map(|word| word.trim_matches(['[', ']', ':'])).find(|word| place::is_path(word))
}

/// Reads `3:5`, `3 | …`, `3   …`, `Line 3` and `L: 3` at the start of `text`.
fn position(file: &str, text: &str) -> Option<crate::Location> {
    // A rule's code may come first.
    let is_code = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_uppercase()) && word.ends_with(|c: char| c.is_ascii_digit())
    };
    let text = text.split_once(' ').filter(|(first, _)| is_code(first)).map_or(text, |(_, rest)| rest);
    let labelled = ["Line ", "line ", "L:"].iter().find_map(|label| text.strip_prefix(label));
    let location = place::at_position(file, labelled.unwrap_or(text).trim_start())?;
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_column = rest.starts_with(" | ") || rest.starts_with("   ");
    let is_time = rest.starts_with(':') && rest.get(3..4) == Some(":");
    (labelled.is_some() || location.column.is_some() && !is_time || is_column).then_some(location)
}
