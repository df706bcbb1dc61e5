//! Where a log's time went.

use unstall_report::{Report, ReportOptions, Reporter, TimeZone};

use crate::{Error, Unstall};

impl Unstall {
    /// Reports where the time of this log's attempts went, by phase. It writes nothing.
    pub fn report(&self, options: ReportOptions) -> Result<Report, Error> {
        let mut reporter = Reporter::new(options).in_zone(TimeZone::system());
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
