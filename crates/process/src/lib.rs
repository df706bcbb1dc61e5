//! Runs commands and leaves nothing of them behind. Knows nothing of scheduling.
//!
//! Every call blocks, and any number of threads may call at once. Children that the program starts with
//! [`std::process`] are never reaped or ended here.

#![warn(missing_docs)]

mod awake;
mod children;
mod clock;
mod family;
mod interrupt;
mod open_files;
mod spawn;
mod supervise;

pub use awake::StayAwake;
pub use clock::{Clock, Elapsed};
pub use family::{MARK_VARIABLE, end_leftovers};
pub use interrupt::Interrupt;
pub use open_files::files_being_written;
pub use supervise::{End, Pipe, Watch, supervise};
