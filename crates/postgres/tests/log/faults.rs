//! Connections that break, clients that hang, and a server that goes away.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use unstall_events::{LogError, Position, Read, ReadEnd};

use crate::relay::{Break, Relay};
use crate::server::Server;
use crate::{create, open, read_all, read_on};

/// Runs `exchange` with its connection cut at one place after another, in both directions.
fn at_every_cut(relay: &Relay, stride: usize, mut exchange: impl FnMut(Break)) {
    for cut in [Break::Request, Break::Answer] {
        for bytes in (0..).step_by(stride) {
            exchange(cut(bytes));
            if !relay.has_broken() {
                assert!(bytes > 0);
                break;
            }
        }
    }
}

#[test]
fn an_append_lands_once_wherever_its_connection_breaks() {
    let Some(server) = Server::shared() else { return };
    let (relay, url) = (Relay::new(server), server.new_log(""));
    let (mut log, mut expected) = (create(&relay.reroute(&url)), String::new());

    at_every_cut(&relay, 23, |cut| {
        let line = format!("{cut:?}\n");
        relay.plan(cut);
        log.append(line.as_bytes()).unwrap();
        expected += &line;
    });

    assert_eq!(read_all(&url), expected);
}

#[test]
fn a_long_append_lands_once_and_whole() {
    let Some(server) = Server::shared() else { return };
    let (relay, url) = (Relay::new(server), server.new_log(""));
    let (mut log, lines) = (create(&relay.reroute(&url)), "0123456789\n".repeat(Read::BLOCK_BYTES / 4));

    relay.plan(Break::Request(lines.len() - 1000));
    log.append(lines.as_bytes()).unwrap();

    assert!(relay.has_broken());
    assert!(read_all(&url) == lines);
}

#[test]
fn an_append_under_the_lock_says_truly_whether_it_landed() {
    let Some(server) = Server::shared() else { return };
    let (relay, url) = (Relay::new(server), server.new_log(""));
    let (mut log, mut landed) = (create(&relay.reroute(&url)), String::new());
    let (mut lost, mut landed_despite_a_cut) = (0, 0);

    at_every_cut(&relay, 13, |cut| {
        let line = format!("{cut:?}\n");
        relay.plan(Break::Request(usize::MAX));
        log.lock().unwrap();
        relay.plan(cut);
        match log.append(line.as_bytes()) {
            Ok(()) => {
                landed += &line;
                landed_despite_a_cut += usize::from(relay.has_broken());
            }
            Err(LogError::LockLost { .. }) => lost += 1,
            Err(error) => panic!("{error}"),
        }
    });

    assert_eq!(read_all(&url), landed);
    assert!(lost > 0 && landed_despite_a_cut > 0);
}

#[test]
fn a_read_is_retried_but_not_under_a_lock_that_broke() {
    let Some(server) = Server::shared() else { return };
    let relay = Relay::new(server);
    let (mut log, mut position) = (create(&relay.reroute(&server.new_log(""))), Position::default());
    log.append(b"a\n").unwrap();

    relay.plan(Break::Answer(20));
    assert_eq!(read_on(&mut *log, &mut position), ("a\n".into(), ReadEnd::CaughtUp));

    log.lock().unwrap();
    relay.plan(Break::Answer(20));
    assert!(matches!(log.read(&mut position), Err(LogError::LockLost { .. })));
}

#[test]
fn a_silent_holder_loses_the_lock() {
    let Some(server) = Server::shared() else { return };
    let url = server.new_log("lock_timeout=0.5");
    let mut holder = create(&url);
    holder.lock().unwrap();

    open(&url).append(b"other\n").unwrap();

    assert!(matches!(holder.append(b"stale\n"), Err(LogError::LockLost { .. })));
    holder.append(b"fresh\n").unwrap();
    assert_eq!(read_all(&url), "other\nfresh\n");
}

#[test]
fn a_holder_that_hangs_in_mid_message_loses_the_lock() {
    let Some(server) = Server::shared() else { return };
    let (relay, url) = (Relay::new(server), server.new_log("lock_timeout=0.5"));
    let mut holder = create(&relay.reroute(&url.replace("=0.5", "=60")));
    holder.lock().unwrap();
    relay.plan(Break::Freeze(2000));

    let hung = thread::spawn(move || holder.append("stale\n".repeat(1000).as_bytes()));
    open(&url).append(b"other\n").unwrap();

    assert!(matches!(hung.join().unwrap(), Err(LogError::LockLost { .. })));
    assert_eq!(read_all(&url), "other\n");
}

#[test]
fn a_client_waits_out_a_crash_and_keeps_its_place() {
    let Some(server) = Server::private() else { return };
    // Even a server that does not wait for its disk must not lose what it acknowledged.
    let url = server.new_log("options=-csynchronous_commit%3Doff&retry_timeout=300");
    let (mut log, mut position) = (create(&url), Position::default());
    log.append(b"before\n").unwrap();
    read_on(&mut *log, &mut position);

    server.control("crash");
    thread::scope(|scope| {
        scope.spawn(|| log.append(b"during\n").unwrap());
        thread::sleep(Duration::from_millis(300));
        server.control("start");
    });
    assert_eq!(read_on(&mut *log, &mut position), ("during\n".into(), ReadEnd::CaughtUp));

    server.control("stop");
    let error = open(&url).append(b"never\n").unwrap_err();
    assert!(matches!(error, LogError::Server { transient: true, .. }), "{error}");
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://u@{}/db?connect_timeout=0.2&retry_timeout=0", silent.local_addr().unwrap());

    let error = open(&url).lock().unwrap_err();

    assert!(error.to_string().ends_with("the server did not answer in time"), "{error}");
}

#[test]
fn a_log_can_be_used_inside_an_async_runtime() {
    let Some(server) = Server::shared() else { return };
    let (runtime, url) = (tokio::runtime::Builder::new_current_thread().build().unwrap(), server.new_log(""));

    runtime.block_on(async { create(&url).append(b"a\n").unwrap() });

    assert_eq!(read_all(&url), "a\n");
}

#[test]
fn a_standby_in_a_list_of_hosts_is_passed_over() {
    let (Some(primary), Some(standby)) = (Server::shared(), Server::private()) else { return };
    standby.control("stop");
    std::fs::write(standby.folder.join("data/standby.signal"), "").unwrap();
    standby.control("start");
    let url = primary.new_log("");

    create(&url.replace('@', &format!("@127.0.0.1:{},", standby.port))).append(b"one\n").unwrap();

    assert_eq!(read_all(&url), "one\n");
}
