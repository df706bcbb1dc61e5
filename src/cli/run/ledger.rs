//! The public library, as the scheduler in `unstall-run` sees it.

use unstall_run::{Ledger, LedgerError};

use crate::{Error, Event, LogError, Plan, PlanOptions, Policy, Projection, QueueEntry, Stale, Unstall};

impl Ledger for Unstall {
    fn append(&self, events: &[Event]) -> Result<(), LedgerError> {
        Ok(self.append(events.iter().cloned()).map(drop)?)
    }

    fn plan(&self, queue: &[QueueEntry], options: &PlanOptions) -> Result<Plan, LedgerError> {
        Ok(self.plan(queue, options)?)
    }

    fn inspect(&self, question: &mut dyn FnMut(&Projection) -> Result<(), Stale>) -> Result<(), LedgerError> {
        Ok(self.inspect(question)?)
    }

    fn read(&self, sink: &mut (dyn FnMut(&Event) + Send)) -> Result<(), LedgerError> {
        let read = self.read(|block| {
            block.entries.iter().for_each(|entry| sink(&entry.event));
            Ok(())
        });
        match read {
            Err(Error::Log(LogError::Missing { .. })) => Ok(()),
            read => Ok(read?),
        }
    }

    fn policy(&self) -> &Policy {
        self.policy()
    }
}

impl From<Error> for LedgerError {
    fn from(error: Error) -> Self {
        Self { is_transient: error.is_transient(), cause: Box::new(error) }
    }
}
