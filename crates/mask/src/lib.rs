//! Keeps secrets out of text that is stored or shown.
//!
//! ```
//! use unstall_mask::Secrets;
//!
//! let secrets = Secrets::of_environment([("DB_PASS".into(), "tr0ub4dor".into())]);
//! assert_eq!(secrets.mask("no user with tr0ub4dor"), "no user with [masked]");
//! assert_eq!(secrets.mask("['--password', 'x']"), "['--password', '[masked]']");
//! ```
//!
//! Mask text before it is shortened, so that no cut can part a secret from the words that mark it as one.
//!
//! | Module | Does |
//! | --- | --- |
//! | `name`, `value` | Judge whether a name is a secret's, and whether a value looks like one |
//! | `named`, `pair` | Find the value that follows such a name, or is in a field beside it |
//! | `command` | Finds the password that a program's flag takes |
//! | `shapes`, `private_key` | Find what gives itself away: known keys, URLs with a password, private keys |
//! | `search` | Finds the clues for all of those in one pass |
//! | `secrets` | Adds the values of the environment |
//! | `json`, `lines`, `masker` | Mask a JSON document, one line after another, and a stream of bytes |

#![warn(missing_docs)]

mod bytes;
mod command;
mod json;
mod lines;
mod masker;
mod name;
mod named;
mod pair;
mod private_key;
mod search;
mod secrets;
mod shapes;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub use lines::LineMasker;
pub use masker::Masker;
pub use name::is_secret_name;
pub use secrets::Secrets;

/// What stands in place of a secret.
pub const MASK: &str = "[masked]";

/// A secret in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    /// Where the words that give it away start.
    pub clue_start: usize,
    /// The bytes to hide. In UTF-8 they are whole characters.
    pub value: Range<usize>,
}

/// Returns `text` with a marker for each credential that its shape or its name gives away.
pub fn mask_credentials(text: &str) -> Cow<'_, str> {
    Secrets::default().mask(text)
}
