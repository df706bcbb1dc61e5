//! Where a log is and how to reach it.
//!
//! As for `psql`, a parameter comes from the URL, else the service file, else its `PG*` variable.

mod error;
mod files;
mod host;
mod params;
mod url;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, LoadBalanceHosts, SslNegotiation, TargetSessionAttrs};

use crate::tls::Tls;
use params::Env;
use url::encode;

pub use error::TargetError;
pub(crate) use host::Host;
pub(crate) use params::Params;

const MAX_LOG_NAME_BYTES: usize = 200;
const MAX_TIMEOUT: Duration = Duration::from_hours(24);

/// A log in a database, and everything needed to connect to it.
///
/// `Display` and `Debug` give a URL that leads to the same log in the same way, but holds no password.
#[derive(Clone)]
pub struct Target {
    pub(crate) log: String,
    pub(crate) hosts: Vec<Host>,
    /// What is the same for every host.
    pub(crate) config: Config,
    pub(crate) tls: Tls,
    pub(crate) timeouts: Timeouts,
    password_file: PathBuf,
    public_query: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Timeouts {
    /// How long each host has to accept a login.
    pub connect: Duration,
    /// How long a silent client may keep the lock.
    pub lock: Duration,
    /// How long a call goes on trying after a fault that may pass.
    pub retry: Duration,
}

impl Target {
    /// Says whether `location` is a PostgreSQL URL, however malformed the rest of it is.
    pub fn is_url(location: &str) -> bool {
        url::after_scheme(location).is_some()
    }

    /// Reads `postgres://host/database#log`. What it leaves out comes from `env`, which looks up a variable.
    pub fn parse(url: &str, env: impl Fn(&str) -> Option<String>) -> Result<Self, TargetError> {
        let (mut params, log) = url::parse(url)?;
        if log.len() > MAX_LOG_NAME_BYTES || log.contains(char::is_control) {
            return Err(TargetError::LogName);
        }
        let public_query = url::public_query(&params);
        let home = PathBuf::from(env("HOME").unwrap_or_else(|| "/".into()));
        let from_env = Params::from_env(&env);
        if let Some(service) = params.get("service").or(from_env.get("service")) {
            params.fill_from(files::service(service, service_files(&env, home.clone()))?);
        }
        params.fill_from(from_env);
        refuse_unsupported(&params)?;
        let hosts = Host::list(&params)?;
        if hosts.len() > 1 && params.get("target_session_attrs").is_none() {
            // A standby takes no appends, and what it shows may be behind.
            params.set("target_session_attrs", "read-write".into());
        }
        Ok(Self {
            log: if log.is_empty() { "main".into() } else { log },
            hosts,
            config: config(&params)?,
            tls: Tls::new(&params, &home)?,
            timeouts: Timeouts::new(&params)?,
            password_file: params.get("passfile").map_or_else(|| home.join(".pgpass"), PathBuf::from),
            public_query,
        })
    }

    /// Returns text that differs between targets which may be different logs. It holds no password.
    pub fn identity(&self) -> String {
        // The user and the options choose the schema.
        let addresses: Vec<_> = self.hosts.iter().map(|host| host.address).collect();
        format!("{} {addresses:?} {}", self.url(""), self.config.get_options().unwrap_or_default())
    }

    /// Looks in the password file, afresh each time since passwords get rotated. The error says why not.
    pub(crate) fn stored_password(&self, host: &Host) -> Result<String, String> {
        let port = host.port.to_string();
        files::password(&self.password_file, [host.password_name(), &port, self.database(), self.user()])
    }

    fn url(&self, query: &str) -> String {
        let hosts: Vec<_> = self.hosts.iter().map(Host::to_string).collect();
        let [user, database, log] = [self.user(), self.database(), &self.log].map(encode);
        format!("postgres://{user}@{}/{database}{query}#{log}", hosts.join(","))
    }

    fn user(&self) -> &str {
        self.config.get_user().unwrap_or_default()
    }

    fn database(&self) -> &str {
        self.config.get_dbname().unwrap_or(self.user())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url(&self.public_query))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Timeouts {
    fn new(params: &Params) -> Result<Self, TargetError> {
        let read = |keyword, default| {
            Ok::<_, TargetError>(seconds(params, keyword)?.unwrap_or(Duration::from_secs(default)))
        };
        // To PostgreSQL, a timeout of zero means none.
        let or_none = |timeout: Duration| if timeout.as_millis() == 0 { MAX_TIMEOUT } else { timeout };
        Ok(Self {
            connect: or_none(read("connect_timeout", 10)?),
            lock: or_none(read("lock_timeout", 10)?),
            retry: read("retry_timeout", 30)?,
        })
    }
}

fn seconds(params: &Params, keyword: &'static str) -> Result<Option<Duration>, TargetError> {
    params.read(keyword, "a number of seconds, up to 86400", |text| {
        Duration::try_from_secs_f64(text.parse().ok()?).ok().filter(|time| *time <= MAX_TIMEOUT)
    })
}

fn service_files(env: Env, home: PathBuf) -> impl Iterator<Item = PathBuf> {
    let own = env("PGSERVICEFILE").map_or_else(|| home.join(".pg_service.conf"), PathBuf::from);
    let system = PathBuf::from(env("PGSYSCONFDIR").unwrap_or_else(|| "/etc/postgresql-common".into()));
    [own, system.join("pg_service.conf")].into_iter()
}

/// Ignoring one of these would give a connection that is less safe than was asked for.
fn refuse_unsupported(params: &Params) -> Result<(), TargetError> {
    params.read("gssencmode", "`disable` or `prefer`", |mode| {
        matches!(mode, "disable" | "prefer").then_some(())
    })?;
    let given = ["require_auth", "requirepeer", "sslcrldir"].into_iter().find(|it| params.get(it).is_some());
    given.map_or(Ok(()), |keyword| Err(TargetError::Unsupported(keyword)))
}

fn config(params: &Params) -> Result<Config, TargetError> {
    let mut config = Config::new();
    let user = params.get("user").map(String::from).or_else(|| whoami::username().ok());
    config.user(user.ok_or(TargetError::Value { keyword: "user", expected: "given" })?);
    let application = params.get("application_name").or(params.get("fallback_application_name"));
    config.application_name(application.unwrap_or("unstall"));
    if let Some(database) = params.get("dbname") {
        config.dbname(database);
    }
    if let Some(password) = params.get("password") {
        config.password(password);
    }
    if let Some(options) = params.get("options") {
        config.options(options);
    }
    set_choices(&mut config, params)?;
    set_tcp_options(&mut config, params)?;
    Ok(config)
}

fn set_choices(config: &mut Config, params: &Params) -> Result<(), TargetError> {
    params.read("channel_binding", "`disable`, `prefer` or `require`", |choice| match choice {
        "disable" => Some(config.channel_binding(ChannelBinding::Disable)),
        "prefer" => Some(config.channel_binding(ChannelBinding::Prefer)),
        "require" => Some(config.channel_binding(ChannelBinding::Require)),
        _ => None,
    })?;
    params.read("load_balance_hosts", "`disable` or `random`", |choice| match choice {
        "disable" => Some(config.load_balance_hosts(LoadBalanceHosts::Disable)),
        "random" => Some(config.load_balance_hosts(LoadBalanceHosts::Random)),
        _ => None,
    })?;
    params.read("sslnegotiation", "`postgres` or `direct`", |choice| match choice {
        "postgres" => Some(config.ssl_negotiation(SslNegotiation::Postgres)),
        "direct" => Some(config.ssl_negotiation(SslNegotiation::Direct)),
        _ => None,
    })?;
    let kinds = "`any`, `read-write`, `primary`, `read-only` or `standby`";
    params.read("target_session_attrs", kinds, |choice| match choice {
        "any" => Some(config.target_session_attrs(TargetSessionAttrs::Any)),
        "read-write" | "primary" => Some(config.target_session_attrs(TargetSessionAttrs::ReadWrite)),
        "read-only" | "standby" => Some(config.target_session_attrs(TargetSessionAttrs::ReadOnly)),
        _ => None,
    })?;
    Ok(())
}

fn set_tcp_options(config: &mut Config, params: &Params) -> Result<(), TargetError> {
    let number = |keyword| params.read(keyword, "a whole number", |text| text.parse::<u32>().ok());
    // Zero asks for the system's default.
    let positive = |keyword| number(keyword).map(|number| number.filter(|number| *number > 0));
    config.keepalives(number("keepalives")? != Some(0));
    if let Some(seconds) = positive("keepalives_idle")? {
        config.keepalives_idle(Duration::from_secs(seconds.into()));
    }
    if let Some(seconds) = positive("keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds.into()));
    }
    if let Some(count) = positive("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = positive("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(())
}
