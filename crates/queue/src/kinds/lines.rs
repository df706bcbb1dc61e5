//! One record a line.

use unstall_events::Record;

use super::markdown;
use crate::error::{Fault, QueueError};
use crate::kind::Kind;
use crate::listing::{BareRecords, Listing};
use crate::source::{Span, lines, room_for_lines, trim};

#[derive(Debug)]
pub struct Lines;

impl Kind for Lines {
    fn read(&self, text: &str, _: Option<&str>) -> Result<Listing, QueueError> {
        let mut entries = Vec::with_capacity(room_for_lines(text));
        let may_have_box = text.contains('[');
        for line in lines(text).map(trim).filter(|line| !line.is_empty()) {
            let id = if may_have_box && markdown::is_item(line) {
                Err(Fault::StrayBox)
            } else {
                Record::new(line).map_err(Fault::from)
            };
            entries
                .push(BareRecords::entry(id.map_err(|fault| fault.at(text, Span::of(text, line).start()))?));
        }
        Ok(Listing { bare: BareRecords::new(entries), ..Listing::new(text) })
    }
}
