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

mod budget;
mod diagnosis;
mod findings;
mod mask;
mod scan;

pub use budget::{Budget, BudgetTooSmall};
pub use diagnosis::{Diagnosis, Location};
pub use findings::Findings;
pub use mask::mask_credentials;
pub use scan::Scanner;
