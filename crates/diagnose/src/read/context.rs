//! Corrects what a line means by itself with what the lines above it say.

use super::block::{Block, Seen};
use super::listing::Listing;
use crate::formats;
use crate::line::{Meaning, Role};
use crate::text::rows::Row;

#[derive(Default)]
pub struct Context {
    pub block: Block,
    /// What a wrapper put before most lines.
    pub label: String,
    previous: Role,
    listing: Listing,
    /// The last line names the failed test, so the ID before it was only a suite's.
    pub renames_failure: bool,
}

impl Context {
    pub fn meaning(&mut self, line: &str, row: &Row) -> Meaning {
        let body = formats::body(line.strip_prefix(&self.label).unwrap_or(line));
        let text = body.trim_ascii_start();
        let indent = body.len() - text.len();
        let line = Seen { body, text, indent, follows_blank: row.follows_blank, previous: self.previous };
        let (above, mut meaning) = (self.block, formats::meaning_of_body(text));
        self.block = above.read(line, &mut meaning);
        if let Some(name) = above.test_named_by(line).filter(|_| !meaning.role.opens_failure()) {
            (meaning.role, meaning.id) = (Role::FailedTest, Some(name.into()));
            (self.block, self.renames_failure) = (Block::None, true);
        }
        // The mark under a linter's heading opens its message, and no title.
        if self.previous == Role::Heading && meaning.role == Role::FailedTest && text.starts_with(['×', '✖'])
        {
            meaning = Role::Error.into();
        }
        self.block = above.opened_by(line, &mut meaning).unwrap_or(self.block);
        if meaning.role == Role::Command && row.is_timed {
            meaning.role = Role::StepStart;
        }
        self.listing.place(text, &mut meaning);
        self.previous = meaning.role;
        meaning
    }
}
