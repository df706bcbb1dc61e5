//! One record a line.

use unstall_events::Record;

use super::markdown;
use crate::error::{Fault, QueueError};
use crate::kind::Kind;
use crate::listing::{Listing, Node, ROOT, Title, hash};
use crate::source::{Span, trim};

#[derive(Debug)]
pub struct Lines;

impl Kind for Lines {
    fn read(&self, text: &str, _: Option<&str>) -> Result<Listing, QueueError> {
        let mut listing = Listing::new(text);
        for line in text.lines().map(trim).filter(|line| !line.is_empty()) {
            let span = Span::of(text, line);
            let id = if markdown::is_item(line) {
                Err(Fault::StrayBox)
            } else {
                Record::new(line).map_err(Fault::from)
            };
            let id = Some(id.map_err(|fault| fault.at(text, span.start()))?);
            listing.push(Node {
                id,
                title: Title::At(span),
                hashes: (hash(0, line), 0),
                ..Node::task(ROOT, span)
            });
        }
        Ok(listing)
    }
}
