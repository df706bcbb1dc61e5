//! What an administrator may do to the database.

use std::sync::Barrier;
use std::thread;

use unstall_events::{Log, Position, ReadEnd};

use crate::server::Server;
use crate::{create, open, read_all, read_on};

fn new_database(server: &Server, name: &str) -> String {
    server.sql("postgres", &format!("CREATE DATABASE {name}"));
    server.database(name)
}

fn end_of(log: &mut dyn Log) -> Position {
    let mut position = Position::default();
    read_on(log, &mut position);
    position
}

#[test]
fn first_users_may_race_to_make_the_tables_at_any_isolation_level() {
    let Some(server) = Server::shared() else { return };
    let (url, start) = (new_database(server, "raced"), Barrier::new(8));
    server.sql("raced", "ALTER DATABASE raced SET default_transaction_isolation = serializable");

    let first_use = || {
        start.wait();
        create(&format!("{url}?retry_timeout=0")).append(b"a\n").unwrap();
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(first_use)));

    assert_eq!(read_all(&format!("{url}#main")), "a\n".repeat(8));
}

#[test]
fn a_log_that_was_dropped_and_remade_is_another_log() {
    let Some(server) = Server::shared() else { return };
    let mut log = create(&new_database(server, "remade"));

    for drop in ["DELETE FROM unstall_logs", "DROP TABLE unstall_logs, unstall_blocks CASCADE"] {
        log.append(b"same\n").unwrap();
        let mut position = end_of(&mut *log);
        server.sql("remade", drop);
        assert_eq!(read_on(&mut *log, &mut position).1, ReadEnd::Missing);

        log.create().unwrap();
        log.append(b"same\n").unwrap();
        assert_eq!(read_on(&mut *log, &mut position).1, ReadEnd::OtherLog);
    }
}

#[test]
fn a_restored_log_is_another_log_to_whoever_had_read_further() {
    let Some(server) = Server::shared() else { return };
    let (url, dump) = (new_database(server, "restored"), tempfile::NamedTempFile::new().unwrap());
    let mut log = create(&url);
    log.append(b"a\n").unwrap();
    let mut at_backup = end_of(&mut *log);
    assert!(server.program("pg_dump").args(["-Fc", &url, "-f"]).arg(dump.path()).status().unwrap().success());
    log.append(b"b\n").unwrap();
    let mut after_backup = end_of(&mut *log);

    assert!(
        server.program("pg_restore").args(["-c", "-d", &url]).arg(dump.path()).status().unwrap().success()
    );

    assert_eq!(read_on(&mut *log, &mut after_backup).1, ReadEnd::OtherLog);
    log.append(b"c\n").unwrap();
    assert_eq!(read_on(&mut *log, &mut after_backup).1, ReadEnd::OtherLog);
    assert_eq!(read_on(&mut *log, &mut at_backup), ("c\n".into(), ReadEnd::CaughtUp));
}

#[test]
fn deleted_rows_are_an_error_and_not_a_shorter_history() {
    let Some(server) = Server::shared() else { return };
    let (mut log, mut position) = (create(&new_database(server, "pruned")), Position::default());
    for line in [b"a\n", b"b\n", b"c\n"] {
        log.append(line).unwrap();
    }
    server.sql("pruned", "DELETE FROM unstall_blocks WHERE lines = E'b\\n'");

    log.read(&mut position).unwrap();
    let error = log.read(&mut position).unwrap_err();

    assert!(error.to_string().ends_with("rows were deleted from unstall_blocks, after line 1"), "{error}");
}

#[test]
fn the_view_has_a_row_for_each_event() {
    let Some(server) = Server::shared() else { return };
    let url = new_database(server, "viewed");
    create(&url).append(b"a\nb\n").unwrap();
    create(&format!("{url}#it's%20mine")).append(b"x\n").unwrap();
    open(&url).append(b"c\n").unwrap();

    let rows = server.sql("viewed", "SELECT log, line, event FROM unstall_events ORDER BY 1, 2");

    assert_eq!(rows, "it's mine|1|x\nmain|1|a\nmain|2|b\nmain|3|c");
}

#[test]
fn only_the_first_user_needs_the_right_to_make_tables() {
    let Some(server) = Server::shared() else { return };
    let url = new_database(server, "granted");
    let workers_url = url.replace("tester@", "worker@") + "#other";
    server.sql("granted", "CREATE ROLE worker LOGIN; REVOKE CREATE ON SCHEMA public FROM public");
    let error = open(&workers_url).create().unwrap_err();
    assert!(error.hint().unwrap().contains("CREATE on the schema"), "{error}");

    create(&url);
    server.sql(
        "granted",
        "GRANT SELECT, INSERT, UPDATE ON unstall_logs TO worker; GRANT SELECT, INSERT ON unstall_blocks TO worker",
    );

    create(&workers_url).append(b"a\n").unwrap();
    assert_eq!(read_all(&workers_url), "a\n");
}
