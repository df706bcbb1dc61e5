//! Splits `postgres://user:password@host:port,host:port/database?keyword=value#log`.
//!
//! General URL parsers refuse a list of hosts. The client library's parser knows neither the TLS keywords
//! nor that a missing port means `PGPORT`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, percent_decode_str, utf8_percent_encode};
use unstall_events::printable;

use super::TargetError;
use super::params::Params;

/// Returns what follows the scheme, if `location` is a PostgreSQL URL.
pub(super) fn after_scheme(location: &str) -> Option<&str> {
    let (scheme, rest) = location.trim().split_once("://")?;
    ["postgres", "postgresql"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then_some(rest)
}

/// Returns the URL's parameters and the log's name, which may be empty.
pub(super) fn parse(url: &str) -> Result<(Params, String), TargetError> {
    let (login, rest) = split_login(after_scheme(url).ok_or(TargetError::Url)?);
    let has_name = rest.contains('#');
    let (rest, log) = split(rest, '#');
    let (rest, query) = split(rest, '?');
    if has_name && query.rsplit('&').next().is_some_and(|last| split(last, '=').0.ends_with("password")) {
        return Err(TargetError::NameAfterPassword);
    }
    if rest.contains('@') || log.contains('@') {
        // Most likely a password holds a `/`, and what looks like the host or the name is part of it.
        return Err(TargetError::Url);
    }
    let (hosts, database) = split(rest, '/');
    let (user, password) = split(login, ':');
    let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(split_port).unzip();

    let mut params = Params::default();
    params.set("user", decode(user)?);
    params.set("password", decode(password)?);
    params.set("host", decode(&hosts.join(","))?);
    params.set("port", ports.join(","));
    params.set("dbname", decode(database)?);
    let may_hold_password = query.contains('@') || query.contains("password=");
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (keyword, value) = pair.split_once('=').ok_or(TargetError::Url)?;
        match Params::keyword(keyword) {
            Some(keyword) => params.set(keyword, decode(value)?),
            None if matches!(pair, "ssl=true" | "requiressl=1") => params.set("sslmode", "require".into()),
            None if pair == "requiressl=0" => params.set("sslmode", "prefer".into()),
            None if may_hold_password => return Err(TargetError::Url),
            None => return Err(TargetError::Keyword(printable(keyword).into())),
        }
    }
    Ok((params, decode(log)?))
}

/// Splits off `user:password@`. As for `psql`, a password may hold a bare `#` or `?`.
fn split_login(text: &str) -> (&str, &str) {
    let starts_query = |at: &usize| Params::keyword(split(&text[at + 1..], '=').0).is_some();
    let query = text.match_indices('?').map(|(at, _)| at).find(starts_query);
    let (authority, _) = split(&text[..query.unwrap_or(text.len())], '/');
    authority.rfind('@').map_or(("", text), |at| (&text[..at], &text[at + 1..]))
}

fn split_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ipv6, rest)) => (ipv6, rest.trim_start_matches(':')),
        None => split(address, ':'),
    }
}

fn split(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

/// Returns the query that gives `params` back, but for secrets and what a URL has other places for.
pub(super) fn public_query(params: &Params) -> String {
    let left_out = ["password", "sslpassword", "user", "host", "port", "dbname"];
    let pairs = params.iter().filter(|(keyword, _)| !left_out.contains(keyword));
    let pairs: Vec<_> = pairs.map(|(keyword, value)| format!("{keyword}={}", encode(value))).collect();
    if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) }
}

pub(super) fn encode(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED)
}

fn decode(text: &str) -> Result<String, TargetError> {
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|text| !text.contains('\0'));
    decoded.map(String::from).ok_or(TargetError::Url)
}
