//! Gets the real error out of a failed command's output, within a byte budget.
//!
//! ```
//! use unstall_diagnose::{Budget, Findings, Scanner};
//!
//! let mut stderr = Scanner::new();
//! stderr.feed(b"main.c:3:5: error: 'r12' undeclared\n");
//! let findings = Findings::new(Scanner::new(), stderr, Some(1));
//!
//! assert!(findings.explains_failure());
//! assert!(findings.text(Budget::DEFAULT).contains("undeclared"));
//! assert_eq!(findings.diagnosis(Budget::DEFAULT).blamed(["r1", "r12"]), ["r12"]);
//! ```
//!
//! Output passes through these modules in turn:
//!
//! | Module | Does |
//! | --- | --- |
//! | `scan` | Keeps a bounded part of a stream of any length |
//! | `read` | Makes clean, masked lines of it, and rewrites JSON and JUnit XML as lines |
//! | `formats` | Gives each line a role, from tables of patterns or else from its words |
//! | `rank` | Scores the lines by role, neighbours and position |
//! | `explain` | Picks the error, its causes, its location and the failure IDs |
//! | `fingerprint`, `baseline` | Tell one failure from another, by the `steady` words of its lines |
//! | `draft`, `excerpt` | Fit those, and then the best lines, into a budget |

#![warn(missing_docs)]

mod baseline;
mod blame;
mod budget;
mod diagnosis;
mod draft;
mod excerpt;
mod explain;
mod findings;
mod fingerprint;
mod form;
mod formats;
mod line;
mod rank;
mod read;
mod scan;
mod steady;
mod stream;
mod text;

pub use baseline::Baseline;
pub use budget::{Budget, BudgetTooSmall};
pub use diagnosis::{Diagnosis, Location};
#[doc(hidden)]
pub use findings::Alternative;
pub use findings::Findings;
pub use scan::Scanner;
pub use unstall_mask::{Secrets, mask_credentials};
