//! A log behind PgBouncer in transaction mode.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use unstall_events::{LogError, Position};

use crate::server::{Server, skip};
use crate::{create, open, read_all};

/// Listens on a socket in the server's folder.
struct Pooler(Child);

impl Pooler {
    fn start(server: &Server) -> Option<Self> {
        let (folder, port) = (server.folder.display(), server.port);
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={port}\n[pgbouncer]\nlisten_port = 6432\n\
             unix_socket_dir = {folder}\nauth_type = md5\nauth_file = users\npool_mode = transaction\n\
             server_login_retry = 1\nquery_wait_timeout = 1\n"
        );
        fs::write(server.folder.join("pooler.ini"), settings).unwrap();
        fs::write(server.folder.join("users"), r#""tester" "right""#).unwrap();
        let mut command = Command::new("pgbouncer");
        command.env("PATH", env::var("PATH").unwrap() + ":/usr/sbin").current_dir(&server.folder);
        // Like the server, it refuses to run as root.
        command.uid(server.folder.metadata().unwrap().uid()).arg("pooler.ini").stderr(Stdio::null());
        let mut pooler = command.spawn().ok().map(Self).or_else(|| skip("PgBouncer"))?;
        while UnixStream::connect(server.folder.join(".s.PGSQL.6432")).is_err() {
            assert!(pooler.0.try_wait().unwrap().is_none(), "PgBouncer did not start");
            thread::sleep(Duration::from_millis(10));
        }
        Some(pooler)
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_restart_behind_a_pooler_passes_and_a_refusal_does_not() {
    let Some(server) = Server::private() else { return };
    let Some(_pooler) = Pooler::start(&server) else { return };
    let url = format!("postgres://tester:right@/postgres?host={}&port=6432", server.folder.display());
    let is_transient = |url: &str| match open(url).read(&mut Position::default()) {
        Err(LogError::Server { transient, .. }) => transient,
        other => panic!("{other:?}"),
    };
    let mut log = create(&url);

    assert!(!is_transient(&url.replace("right", "wrong")));
    assert!(!is_transient(&url.replace("/postgres?", "/other?")));
    server.control("crash");
    assert!(is_transient(&format!("{url}&retry_timeout=0")));
    thread::scope(|scope| {
        scope.spawn(|| server.control("start"));
        log.append(b"one\n").unwrap();
    });

    assert_eq!(read_all(&url), "one\n");
}
