//! The servers to try, in the order given.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use unstall_events::printable;

use super::TargetError;
use super::params::Params;
use super::url::encode;

const DEFAULT_PORT: u16 = 5432;
/// Where Linux distributions put the server's socket. PostgreSQL's own builds use `/tmp`.
const SYSTEM_SOCKETS: &str = "/var/run/postgresql";

#[derive(Clone)]
pub(crate) struct Host {
    /// A host name, an address, or the folder of a Unix socket.
    pub name: String,
    /// Where to connect, if the name is only for checking the certificate.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Host {
    pub(super) fn list(params: &Params) -> Result<Vec<Self>, TargetError> {
        let list = |keyword| params.get(keyword).map_or(Vec::new(), |list| list.split(',').collect());
        let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
        let count = names.len().max(addresses.len()).max(1);
        let bad_port = || TargetError::Value { keyword: "port", expected: "a number, or one for each host" };
        let bad_address = || TargetError::Value { keyword: "hostaddr", expected: "an address for each host" };
        if ports.len() > 1 && ports.len() != count {
            return Err(bad_port());
        }
        if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
            return Err(bad_address());
        }
        let host = |index: usize| {
            let (name, address) = (given(names.get(index)), given(addresses.get(index)));
            let port = given(ports.get(index).or(ports.first()));
            Ok(Self {
                name: name.or(address).unwrap_or_else(|| default_sockets()).into(),
                address: address.map(str::parse).transpose().map_err(|_| bad_address())?,
                port: port.map_or(Ok(DEFAULT_PORT), str::parse).map_err(|_| bad_port())?,
            })
        };
        (0..count).map(host).collect()
    }

    pub fn is_socket(&self) -> bool {
        self.address.is_none() && self.name.starts_with('/')
    }

    /// Returns the name that this host goes by in the password file.
    pub(super) fn password_name(&self) -> &str {
        if self.name == default_sockets() { "localhost" } else { &self.name }
    }
}

fn given<'a>(item: Option<&&'a str>) -> Option<&'a str> {
    item.map(|item| item.trim()).filter(|item| !item.is_empty())
}

fn default_sockets() -> &'static str {
    if Path::new(SYSTEM_SOCKETS).is_dir() { SYSTEM_SOCKETS } else { "/tmp" }
}

/// Writes the host as it would stand in a URL.
impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.contains(':') {
            write!(f, "[{}]", printable(&self.name))?;
        } else {
            write!(f, "{}", encode(&self.name))?;
        }
        write!(f, ":{}", self.port)
    }
}
