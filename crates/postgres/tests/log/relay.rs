//! Stands between a client and the tests' server, and breaks one connection at a chosen byte.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::server::Server;

#[derive(Clone, Copy, Debug)]
pub enum Break {
    /// Hang up after this many more bytes from the client.
    Request(usize),
    /// Hang up after this many more bytes from the server.
    Answer(usize),
    /// Go silent after this many more bytes from the client, and stay connected.
    Freeze(usize),
}

pub struct Relay {
    port: u16,
    server_port: u16,
    planned: Arc<Mutex<Option<Break>>>,
}

impl Relay {
    pub fn new(server: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            server_port: server.port,
            planned: Arc::default(),
        };
        let (server_port, planned) = (relay.server_port, relay.planned.clone());
        thread::spawn(move || {
            for client in listener.incoming() {
                let client = Arc::new(client.unwrap());
                let server = Arc::new(TcpStream::connect(("127.0.0.1", server_port)).unwrap());
                for (from, to, is_request) in [(&client, &server, true), (&server, &client, false)] {
                    let (from, to, planned) = (from.clone(), to.clone(), planned.clone());
                    thread::spawn(move || copy(&from, &to, is_request, &planned));
                }
            }
        });
        relay
    }

    /// Returns the server's `url`, changed to lead through this relay.
    pub fn reroute(&self, url: &str) -> String {
        url.replace(&format!(":{}/", self.server_port), &format!(":{}/", self.port))
    }

    pub fn plan(&self, at: Break) {
        *self.planned.lock().unwrap() = Some(at);
    }

    pub fn has_broken(&self) -> bool {
        self.planned.lock().unwrap().is_none()
    }
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, is_request: bool, planned: &Mutex<Option<Break>>) {
    to.set_nodelay(true).unwrap();
    let mut buffer = [0; 8192];
    while let Ok(mut length @ 1..) = from.read(&mut buffer) {
        let mut broken = None;
        let mut plan = planned.lock().unwrap();
        if let (Some(Break::Request(left) | Break::Freeze(left)), true) | (Some(Break::Answer(left)), false) =
            (&mut *plan, is_request)
        {
            if *left < length {
                (length, broken) = (*left, plan.take());
            } else {
                *left -= length;
            }
        }
        drop(plan);
        let _ = to.write_all(&buffer[..length]);
        match broken {
            None => {}
            // The other direction keeps both sockets open.
            Some(Break::Freeze(_)) => return,
            Some(_) => break,
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
