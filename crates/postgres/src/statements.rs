//! Everything that is said to the server. Each function is one round trip.
//!
//! No prepared statement or setting outlives a transaction, so a pooler may stand in between.

use std::ops::Range;
use std::time::Duration;

use futures_util::future::{try_join, try_join3};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Row};
use unstall_events::Uuid;

/// Lines that are stored in one row.
pub(crate) struct Block<'a> {
    pub id: Uuid,
    pub lines: &'a str,
}

/// Returns the SQL that starts a writer's transaction, whatever the server's defaults are.
pub(crate) fn begin_sql(lock_timeout: Duration) -> String {
    // A waiter outlasts a silent holder, and so gets the lock at its first try.
    let (hold_ms, wait_ms) = (lock_timeout.as_millis(), lock_timeout.as_millis() + 1000);
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL idle_in_transaction_session_timeout = {hold_ms};
         SET LOCAL lock_timeout = {wait_ms};
         SET LOCAL statement_timeout = 0;
         SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
    )
}

pub(crate) async fn rollback(client: &Client) -> Result<(), Error> {
    client.batch_execute("ROLLBACK").await
}

pub(crate) async fn create_tables(client: &Client, begin: &str) -> Result<(), Error> {
    // `IF NOT EXISTS` alone fails when two clients race.
    let one_at_a_time = "SELECT pg_advisory_xact_lock(hashtext('unstall_logs'))";
    client.batch_execute(&format!("{begin}; {one_at_a_time}; {} COMMIT", include_str!("schema.sql"))).await
}

pub(crate) async fn create_log(client: &Client, begin: &str, log: &str) -> Result<(), Error> {
    // Naming the other table makes this fail if only that one was dropped.
    let sql =
        "WITH _ AS (SELECT FROM unstall_blocks) INSERT INTO unstall_logs VALUES ($1) ON CONFLICT DO NOTHING";
    let insert = async { client.execute_typed(sql, &[(&log, Type::TEXT)]).await };
    try_join3(client.batch_execute(begin), insert, client.batch_execute("COMMIT")).await.map(drop)
}

/// Starts a transaction that holds the log's lock. Returns whether there is such a log.
pub(crate) async fn lock(client: &Client, begin: &str, log: &str) -> Result<bool, Error> {
    let sql = "SELECT FROM unstall_logs WHERE name = $1 FOR NO KEY UPDATE";
    let (_, rows) =
        try_join(client.batch_execute(begin), client.query_typed(sql, &[(&log, Type::TEXT)])).await?;
    Ok(!rows.is_empty())
}

/// Adds a block, between `begin` and a commit if they are asked for. Returns whether there is such a log.
pub(crate) async fn insert(
    client: &Client,
    begin: Option<&str>,
    log: &str,
    block: &Block<'_>,
    commits: bool,
) -> Result<bool, Error> {
    let sql = "WITH counter AS (UPDATE unstall_logs SET bytes = bytes + $2 WHERE name = $1 RETURNING bytes)
               INSERT INTO unstall_blocks SELECT $1, bytes - $2, bytes, $3, $4 FROM counter";
    let length = block.lines.len() as i64;
    let (_, added, _) = try_join3(
        execute_if_any(client, begin),
        client.execute_typed(
            sql,
            &[(&log, Type::TEXT), (&length, Type::INT8), (&block.id, Type::UUID), (&block.lines, Type::TEXT)],
        ),
        execute_if_any(client, commits.then_some("COMMIT")),
    )
    .await?;
    Ok(added > 0)
}

async fn execute_if_any(client: &Client, sql: Option<&str>) -> Result<(), Error> {
    match sql {
        Some(sql) => client.batch_execute(sql).await,
        None => Ok(()),
    }
}

pub(crate) async fn has_block(client: &Client, id: Uuid) -> Result<bool, Error> {
    let sql = "SELECT FROM unstall_blocks WHERE id = $1";
    Ok(!client.query_typed(sql, &[(&id, Type::UUID)]).await?.is_empty())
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

/// Returns the log's length and the blocks that start in `starts`, as of one moment, if there is such a log.
///
/// Blocks that start before `unread` come without their lines.
pub(crate) async fn read(
    client: &Client,
    log: &str,
    starts: Range<u64>,
    unread: u64,
) -> Result<Option<(u64, Vec<Stored>)>, Error> {
    let sql = "SELECT start_byte, end_byte, id, CASE WHEN start_byte >= $4 THEN lines END AS lines
               FROM unstall_blocks WHERE log = $1 AND start_byte >= $2 AND start_byte < $3
               UNION ALL SELECT 0, bytes, NULL, NULL FROM unstall_logs WHERE name = $1";
    let [from, to, unread] = [starts.start, starts.end, unread].map(u64::cast_signed);
    let params = [
        (&log as _, Type::TEXT),
        (&from as _, Type::INT8),
        (&to as _, Type::INT8),
        (&unread as _, Type::INT8),
    ];
    let (mut length, mut blocks) = (None, Vec::new());
    for row in client.query_typed(sql, &params).await? {
        let bytes = row.try_get::<_, i64>(0)?.cast_unsigned()..row.try_get::<_, i64>(1)?.cast_unsigned();
        match row.try_get(2)? {
            Some(id) => blocks.push(Stored { bytes, id, row }),
            None => length = Some(bytes.end),
        }
    }
    blocks.sort_unstable_by_key(|block| block.bytes.start);
    Ok(length.map(|length| (length, blocks)))
}

/// Ends the lock's holder if its client hung halfway through a message, where no timeout of the server's applies.
pub(crate) async fn evict_hung_holder(
    client: &Client,
    log: &str,
    lock_timeout: Duration,
) -> Result<(), Error> {
    let sql =
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN unstall_logs l ON l.xmax = backend_xid
               WHERE l.name = $1 AND state = 'active' AND wait_event_type = 'Client'
               AND query_start < now() - make_interval(secs => $2)";
    client
        .execute_typed(sql, &[(&log, Type::TEXT), (&lock_timeout.as_secs_f64(), Type::FLOAT8)])
        .await
        .map(drop)
}
