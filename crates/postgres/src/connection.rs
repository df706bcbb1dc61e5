//! One connection, used from blocking code, with a deadline on every exchange.
//!
//! The blocking `postgres` crate has no deadlines, so a silent server would hang its caller for ever.

use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;
use std::{mem, panic, process, thread};

use tokio::runtime::{self, Handle, Runtime};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::config::{LoadBalanceHosts, SslMode};
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres::{Client, Config, NoTls, Socket};
use unstall_events::{Patience, Waiting};

use crate::Target;
use crate::fault::{Fault, Kind, PASSWORD_HINT, TLS_HINT};
use crate::target::Host;

/// How long an answer may take, beyond any wait for the lock.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const GOODBYE_TIMEOUT: Duration = Duration::from_millis(100);

/// The wait of one call, over all its connections and exchanges.
pub(crate) struct Wait<'a>(pub Mutex<Waiting<'a>>);

impl Wait<'_> {
    pub fn go_on(&self) -> Result<(), Fault> {
        let goes_on = self.0.lock().is_ok_and(|mut waiting| waiting.go_on().is_ok());
        if goes_on { Ok(()) } else { Err(Fault::of(Kind::GaveUp)) }
    }

    async fn until<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let mut work = pin!(work);
        loop {
            match timeout(Patience::INTERVAL, &mut work).await {
                Ok(done) => return done,
                Err(_) => self.go_on()?,
            }
        }
    }
}

pub(crate) struct Connection {
    /// Taken only on drop.
    open: Option<(Runtime, Session)>,
    answer_timeout: Duration,
    process: u32,
}

struct Session {
    client: Client,
    /// Moves the bytes. It runs only while someone blocks on the runtime.
    driver: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Connection {
    pub fn open(target: &Target, wait: &Wait) -> Result<Self, Fault> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::new(Kind::Refused, error, None))?;
        match block_on(&runtime, wait.until(connect_to_any(target))) {
            Ok(session) => Ok(Self {
                open: Some((runtime, session)),
                answer_timeout: target.timeouts.lock + ANSWER_TIMEOUT,
                process: process::id(),
            }),
            Err(fault) => {
                // Dropping it would wait for a name lookup that timed out.
                runtime.shutdown_background();
                Err(fault)
            }
        }
    }

    /// Says whether this process was forked from the one that connected. It must then leave the socket alone.
    pub fn is_inherited(&self) -> bool {
        self.process != process::id()
    }

    /// Sends the requests that `ask` makes, and waits for their answers.
    pub fn exchange<'a, T: Send, Answer>(
        &'a self,
        wait: &Wait,
        ask: impl FnOnce(&'a Client) -> Answer,
    ) -> Result<T, Fault>
    where
        Answer: Future<Output = Result<T, tokio_postgres::Error>> + Send,
    {
        let (runtime, session) = self.open.as_ref().expect("a connection is open until it is dropped");
        let (limit, answer) = (self.answer_timeout, ask(&session.client));
        block_on(
            runtime,
            wait.until(async move { Ok(timeout(limit, answer).await.map_err(|_| Fault::timed_out())??) }),
        )
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some((runtime, session)) = self.open.take() else { return };
        if self.is_inherited() {
            return mem::forget((runtime, session));
        }
        // Without its client the driver says goodbye, which keeps complaints out of the server's log.
        drop(session.client);
        block_on(&runtime, async { drop(timeout(GOODBYE_TIMEOUT, session.driver).await) });
        runtime.shutdown_background();
    }
}

fn block_on<T: Send>(runtime: &Runtime, work: impl Future<Output = T> + Send) -> T {
    if Handle::try_current().is_err() {
        return runtime.block_on(work);
    }
    // The caller is inside a runtime of its own, where blocking on another one panics.
    thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join())
        .unwrap_or_else(|why| panic::resume_unwind(why))
}

async fn connect_to_any(target: &Target) -> Result<Session, Fault> {
    let mut hosts: Vec<&Host> = target.hosts.iter().collect();
    if target.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
        fastrand::shuffle(&mut hosts);
    }
    let mut faults = Vec::new();
    for host in hosts {
        let ways = if host.is_socket() { &[SslMode::Disable] } else { target.tls.ways() };
        for way in ways {
            let attempt = timeout(target.timeouts.connect, connect(target, host, *way)).await;
            let fault = match attempt.unwrap_or_else(|_| Err(Fault::timed_out())) {
                Ok(session) => return Ok(session),
                Err(fault) => fault,
            };
            let kind = fault.kind;
            faults.push(fault);
            if kind != Kind::TurnedAway {
                break;
            }
        }
    }
    let mut messages: Vec<&str> = faults.iter().map(|fault| fault.message.as_str()).collect();
    messages.dedup();
    let kind = faults.iter().find(|fault| fault.may_pass()).map_or(Kind::Refused, |fault| fault.kind);
    Err(Fault::new(kind, messages.join("; "), faults.iter().find_map(|fault| fault.hint)))
}

async fn connect(target: &Target, host: &Host, way: SslMode) -> Result<Session, Fault> {
    let mut config = target.config.clone();
    config.host(&host.name).port(host.port).ssl_mode(way);
    if let Some(address) = host.address {
        config.hostaddr(address);
    }
    let mut why_no_password = None;
    if config.get_password().is_none() {
        match target.stored_password(host) {
            Ok(password) => _ = config.password(password),
            Err(why) => why_no_password = Some(why),
        }
    }
    let session = if way == SslMode::Disable {
        start(&config, NoTls).await
    } else {
        let connector =
            target.tls.connector().map_err(|why| Fault::new(Kind::TurnedAway, why, Some(TLS_HINT)))?;
        start(&config, connector).await
    };
    session.map_err(|fault| match why_no_password {
        Some(why) if fault.message.ends_with("password missing") => Fault::new(
            Kind::Refused,
            format!("the server asks for a password, and {why}"),
            Some(PASSWORD_HINT),
        ),
        _ => fault,
    })
}

async fn start<Tls>(config: &Config, tls: Tls) -> Result<Session, Fault>
where
    Tls: MakeTlsConnect<Socket, Stream: Send + 'static, TlsConnect: TlsConnect<Socket>>,
{
    let (client, driver) = config.connect(tls).await?;
    Ok(Session { client, driver: tokio::spawn(driver) })
}
