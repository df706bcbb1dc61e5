//! Connection parameters by keyword, and the variables that stand in for them.

use std::collections::BTreeMap;

use super::TargetError;

/// libpq's keywords and our two timeouts, each with its environment variable if it has one.
const KEYWORDS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", None),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", None),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("krbsrvname", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("lock_timeout", None),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("retry_timeout", None),
    ("service", Some("PGSERVICE")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcompression", None),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
];

/// Looks up an environment variable.
pub(crate) type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Not `Debug`: it holds the password.
#[derive(Clone, Default)]
pub(crate) struct Params(BTreeMap<&'static str, String>);

impl Params {
    pub fn keyword(text: &str) -> Option<&'static str> {
        KEYWORDS.iter().map(|(keyword, _)| *keyword).find(|keyword| *keyword == text)
    }

    pub fn from_env(env: Env) -> Self {
        let mut params = Self::default();
        if env("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            // The older spelling, which `PGSSLMODE` overrides.
            params.set("sslmode", "require".into());
        }
        for (keyword, name) in KEYWORDS {
            params.set(keyword, name.and_then(env).unwrap_or_default());
        }
        params
    }

    /// Sets a parameter, unless `value` is empty.
    pub fn set(&mut self, keyword: &'static str, value: String) {
        if !value.is_empty() {
            self.0.insert(keyword, value);
        }
    }

    /// Takes from `defaults` whatever is not set here.
    pub fn fill_from(&mut self, defaults: Self) {
        for (keyword, value) in defaults.0 {
            self.0.entry(keyword).or_insert(value);
        }
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.0.get(keyword).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(keyword, value)| (*keyword, value.as_str()))
    }

    /// Returns a parameter as `read` understands it. `expected` says what it does understand.
    pub fn read<T>(
        &self,
        keyword: &'static str,
        expected: &'static str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, TargetError> {
        self.get(keyword).map(|value| read(value).ok_or(TargetError::Value { keyword, expected })).transpose()
    }
}
