//! Everything that is said to the server. Statements that go together share one round trip.
//!
//! No prepared statement or setting outlives a transaction, so a pooler may stand in between.

use std::ops::Range;
use std::time::Duration;

use futures_util::future::try_join3;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};
use unstall_events::Uuid;

use crate::connection::{Connection, Wait};
use crate::fault::{Fault, Kind};

const CREATE_LOG: &str = "
    -- Naming the other table makes this fail if only that one was dropped.
    WITH _ AS (SELECT FROM unstall_blocks) INSERT INTO unstall_logs VALUES ($1) ON CONFLICT DO NOTHING";

const APPEND: &str = "
    WITH counter AS (UPDATE unstall_logs SET bytes = bytes + $2, last_block = $3 WHERE name = $1 RETURNING bytes)
    INSERT INTO unstall_blocks SELECT $1, bytes - $2, bytes, $3, $4 FROM counter RETURNING 1";

const READ: &str = "
    SELECT start_byte, end_byte, id, CASE WHEN start_byte >= $4 THEN lines END AS lines
    FROM unstall_blocks WHERE log = $1 AND start_byte >= $2 AND start_byte < $3
    UNION ALL SELECT 0, bytes, NULL, NULL FROM unstall_logs WHERE name = $1";

const EVICT: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN unstall_logs ON unstall_logs.xmax = backend_xid
    WHERE name = $1 AND state = 'active' AND wait_event_type = 'Client'
    AND query_start < now() - make_interval(secs => $2)";

type Param<'a> = (&'a (dyn ToSql + Sync), Type);

/// Lines that are to be stored in one row.
pub(crate) struct Block<'a> {
    pub id: Uuid,
    pub lines: &'a str,
}

/// A block as it was stored.
pub(crate) struct Stored {
    pub bytes: Range<u64>,
    pub id: Uuid,
    row: Row,
}

impl Stored {
    pub fn lines(&self) -> &str {
        self.row.try_get("lines").unwrap_or_default()
    }
}

/// One log, over one connection.
pub(crate) struct Server<'a, 'w> {
    pub wait: &'a Wait<'w>,
    pub connection: &'a Connection,
    pub log: &'a str,
    pub lock_timeout: Duration,
}

impl Server<'_, '_> {
    pub fn create_tables(&self) -> Result<(), Fault> {
        // `IF NOT EXISTS` alone fails when two clients race.
        let one_at_a_time = "SELECT pg_advisory_xact_lock(hashtext('unstall_logs'))";
        self.execute(&format!("{}; {one_at_a_time}; {} COMMIT", self.begin(), include_str!("schema.sql")))
    }

    pub fn create_log(&self) -> Result<(), Fault> {
        self.query_between(Some(&self.begin()), CREATE_LOG, &[self.name()], Some("COMMIT")).map(drop)
    }

    /// Starts a transaction that holds the log's lock.
    pub fn lock(&self) -> Result<(), Fault> {
        let sql = "SELECT FROM unstall_logs WHERE name = $1 FOR NO KEY UPDATE";
        found(&self.query_between(Some(&self.begin()), sql, &[self.name()], None)?)
    }

    pub fn unlock(&self) -> Result<(), Fault> {
        self.execute("ROLLBACK")
    }

    /// Adds `blocks` and commits: in the lock's transaction, or else in a new one.
    pub fn append(&self, blocks: &[Block], is_locked: bool) -> Result<(), Fault> {
        let mut begin = (!is_locked).then(|| self.begin());
        for (block, number) in blocks.iter().zip(1..) {
            let (length, commit) = (block.lines.len() as i64, (number == blocks.len()).then_some("COMMIT"));
            let params =
                [self.name(), (&length, Type::INT8), (&block.id, Type::UUID), (&block.lines, Type::TEXT)];
            found(&self.query_between(begin.take().as_deref(), APPEND, &params, commit)?)?;
        }
        Ok(())
    }

    /// Says whether a block was committed. Taking the lock first waits for a transaction in doubt to end.
    pub fn has_arrived(&self, block: Uuid) -> Result<bool, Fault> {
        self.lock()?;
        let sql = "SELECT FROM unstall_blocks WHERE id = $1";
        Ok(!self.query_between(None, sql, &[(&block, Type::UUID)], Some("ROLLBACK"))?.is_empty())
    }

    pub fn ends_with(&self, block: Uuid) -> Result<bool, Fault> {
        let sql = "SELECT FROM unstall_logs WHERE name = $1 AND last_block = $2";
        Ok(!self.query(sql, &[self.name(), (&block, Type::UUID)])?.is_empty())
    }

    /// Returns the log's length and the blocks that start in `starts`, as of one moment.
    ///
    /// Blocks that start before `unread` come without their lines.
    pub fn read(&self, starts: Range<u64>, unread: u64) -> Result<(u64, Vec<Stored>), Fault> {
        let [from, to, unread] = [starts.start, starts.end, unread].map(u64::cast_signed);
        let params = [self.name(), (&from, Type::INT8), (&to, Type::INT8), (&unread, Type::INT8)];
        let (mut length, mut blocks) = (None, Vec::new());
        for row in self.query(READ, &params)? {
            let bytes = row.try_get::<_, i64>(0)?.cast_unsigned()..row.try_get::<_, i64>(1)?.cast_unsigned();
            match row.try_get(2)? {
                Some(id) => blocks.push(Stored { bytes, id, row }),
                None => length = Some(bytes.end),
            }
        }
        blocks.sort_unstable_by_key(|block| block.bytes.start);
        Ok((length.ok_or(Fault::of(Kind::Missing))?, blocks))
    }

    /// Ends the lock's holder if it hung halfway through a message, where no timeout of the server's applies.
    pub fn evict_hung_holder(&self) -> Result<(), Fault> {
        self.query(EVICT, &[self.name(), (&self.lock_timeout.as_secs_f64(), Type::FLOAT8)]).map(drop)
    }

    /// Returns the SQL that starts a writer's transaction, whatever the server's defaults are.
    fn begin(&self) -> String {
        // A waiter outlasts a silent holder, and so gets the lock at its first try.
        let (hold_ms, wait_ms) = (self.lock_timeout.as_millis(), self.lock_timeout.as_millis() + 1000);
        format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
            SET LOCAL idle_in_transaction_session_timeout = {hold_ms};
            SET LOCAL lock_timeout = {wait_ms};
            SET LOCAL statement_timeout = 0;
            SELECT set_config('synchronous_commit', 'on', true)
            WHERE current_setting('synchronous_commit') = 'off'"
        )
    }

    fn name(&self) -> Param<'_> {
        (&self.log, Type::TEXT)
    }

    fn execute(&self, sql: &str) -> Result<(), Fault> {
        self.connection.exchange(self.wait, |client| client.batch_execute(sql))
    }

    fn query(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>, Fault> {
        self.query_between(None, sql, params, None)
    }

    /// Sends `before`, the query and `after`, without waiting for an answer in between.
    fn query_between(
        &self,
        before: Option<&str>,
        sql: &str,
        params: &[Param],
        after: Option<&str>,
    ) -> Result<Vec<Row>, Fault> {
        let (_, rows, _) = self.connection.exchange(self.wait, |client| {
            try_join3(
                execute_if_any(client, before),
                client.query_typed(sql, params),
                execute_if_any(client, after),
            )
        })?;
        Ok(rows)
    }
}

async fn execute_if_any(client: &Client, sql: Option<&str>) -> Result<(), Error> {
    match sql {
        Some(sql) => client.batch_execute(sql).await,
        None => Ok(()),
    }
}

/// A statement about the log's row gives no rows if there is no such log.
fn found(rows: &[Row]) -> Result<(), Fault> {
    if rows.is_empty() { Err(Fault::of(Kind::Missing)) } else { Ok(()) }
}
