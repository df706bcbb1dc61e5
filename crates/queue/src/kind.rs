//! What a kind of queue has to do.

use std::fmt::Debug;

use crate::error::QueueError;
use crate::listing::{Listing, Mark, Node};

/// A way of writing a queue. Only `read` is needed for one without ticks.
pub trait Kind: Debug + Send + Sync {
    /// Lists what `text` holds. `tag` chooses among named lists.
    fn read(&self, text: &str, tag: Option<&str>) -> Result<Listing, QueueError>;

    /// Reads the mark at the start of `rest`, where `old` used to be: its length, and whether it is a tick.
    ///
    /// Returns `None` unless it is plainly open or ticked. The whole text is then read again.
    fn read_mark(&self, _old: &str, _rest: &str) -> Option<(usize, bool)> {
        None
    }

    /// Returns what replaces a mark to tick it or to clear it.
    fn write_mark(&self, text: &str, _listing: &Listing, mark: &Mark, _is_ticked: bool) -> String {
        text[mark.span].into()
    }

    /// Returns how a record stands in a prompt.
    fn show_record(&self, text: &str, node: &Node) -> String {
        text[node.text].into()
    }

    /// Returns how a section or a parent stands in a prompt, in pieces, since it may be too long to copy.
    fn show_context<'a>(&self, text: &'a str, node: &Node) -> [&'a str; 4] {
        ["", &text[node.text], "", &text[node.tail]]
    }

    /// Returns a record's own object as JSON.
    fn json<'a>(&self, _text: &'a str, _node: &'a Node) -> Option<&'a str> {
        None
    }

    /// Returns what stands between `node` and a neighbour.
    fn separator(&self, _text: &str, _node: &Node) -> String {
        "\n".into()
    }
}
