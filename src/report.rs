//! Where a log's time went.

use unstall_report::{Options, Report, Reporter};

use crate::{Error, Unstall};

impl Unstall {
    /// Reports where the time of this log's attempts went, by phase. It writes nothing.
    pub fn report(&self, options: Options) -> Result<Report, Error> {
        let mut reporter = Reporter::new(options);
        self.report_to(&mut reporter)?;
        Ok(reporter.report())
    }

    /// Gives `reporter` every event of this log, for a report that has other sources too.
    pub fn report_to(&self, reporter: &mut Reporter) -> Result<(), Error> {
        self.read(|block| {
            reporter.add_block(block);
            Ok(())
        })
    }
}
