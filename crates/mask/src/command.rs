//! Finds a password on a command line, where only the program says what a flag such as `-p` means.

use std::ops::Range;

use crate::Secret;
use crate::bytes::{ahead, run_length, run_length_back, starts_word};
use crate::name::{Sureness, is_name_byte};
use crate::value::{self, is_harmless};

/// How far before a flag its program may stand.
pub const REACH: usize = 512;

/// How a flag takes its password.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Without a space. The word after a bare flag is something else.
    Joined,
    /// With or without a space.
    Any,
    /// After a user's name and this byte.
    AfterUser(u8),
}

/// A flag, its form and its programs. Of two words, the second is a subcommand.
#[rustfmt::skip]
pub const FLAGS: [(&str, Form, &[&str]); 14] = [
    ("-p", Form::Joined, &[
        "mysql", "mysqladmin", "mysqlcheck", "mysqldump", "mysqlimport", "mysqlpump", "mysqlsh", "mariadb", "mariadb-admin",
        "mariadb-dump", "7z", "7za", "rar", "unrar",
    ]),
    ("-p", Form::Any, &[
        "sshpass", "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "cqlsh", "cypher-shell",
        "docker login", "podman login", "buildah login", "skopeo login", "helm login", "oras login", "az login", "oc login",
        "cf login", "twine upload",
    ]),
    ("-P", Form::Any, &["sqlcmd", "bcp", "ipmitool", "mosquitto_pub", "mosquitto_sub", "zip", "unzip"]),
    ("-a", Form::Any, &["redis-cli", "redis-benchmark", "valkey-cli"]),
    ("-w", Form::Any, &["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldappasswd", "ldapwhoami"]),
    ("-u", Form::AfterUser(b':'), &["curl"]),
    ("-U", Form::AfterUser(b':'), &["curl"]),
    ("--user", Form::AfterUser(b':'), &["curl"]),
    ("--proxy-user", Form::AfterUser(b':'), &["curl"]),
    ("-U", Form::AfterUser(b'%'), &["smbclient", "rpcclient"]),
    ("-storepass", Form::Any, &["keytool", "jarsigner"]),
    ("-keypass", Form::Any, &["keytool", "jarsigner"]),
    ("-passin", Form::AfterUser(b':'), &["openssl"]),
    ("-passout", Form::AfterUser(b':'), &["openssl"]),
];

/// Finds the password of the flag at `at`, in a line of shell or in a list of arguments.
pub fn password(text: &[u8], at: usize) -> Option<Secret> {
    let [b'-', letter, ..] = text[at..] else { return None };
    let starts = |flag: &[u8]| flag[1] == letter && text[at..].starts_with(flag);
    let mut flags = FLAGS.iter().filter(|(flag, ..)| starts(flag.as_bytes()));
    flags.find_map(|&(flag, form, programs)| {
        let clue_start = program_before(text, at, flag, programs)?;
        let (end, list_quote) = (at + flag.len(), Some(text[at - 1]).filter(|byte| *byte != b' '));
        let is_gap = |byte| b" =\"'\\\r\n".contains(&byte) || byte == b',' && list_quote.is_some();
        let gap = run_length(ahead(text, end, 32), is_gap);
        let between = &text[end..end + gap];
        let is_apart = between.iter().any(|byte| matches!(byte, b' ' | b',' | b'\n'));
        let is_on_next_line =
            between.contains(&b'\n') && !matches!(between.trim_ascii(), [b'\\', ..] | [.., b'"' | b'\'']);
        if is_on_next_line || is_apart && form == Form::Joined {
            return None;
        }
        let quote =
            if gap == 0 { list_quote } else { between.last().copied().filter(|byte| b"\"'".contains(byte)) };
        let mut span = argument(text, end + gap, quote);
        if let Form::AfterUser(sign) = form {
            span.start += memchr::memchr(sign, &text[span.clone()])? + 1;
        }
        let value = &text[span.clone()];
        let is_flag = is_apart && quote.is_none() && value.starts_with(b"-");
        // As in `docker run --name mysql -p 3306:3306`.
        let is_ports = value.contains(&b':') && value.iter().all(|byte| b"0123456789.:".contains(byte));
        (!is_flag && !is_ports && !is_harmless(value, Sureness::Sure))
            .then_some(Secret { clue_start, value: span })
    })
}

/// Measures the argument at `start`, which runs to its closing `quote` if it has one.
fn argument(text: &[u8], start: usize, quote: Option<u8>) -> Range<usize> {
    let rest = ahead(text, start, REACH);
    match quote.and_then(|quote| memchr::memchr2(quote, b'\n', rest).filter(|end| rest[*end] == quote)) {
        Some(end) => {
            start..start + rest[..end].iter().rposition(|byte| *byte != b'\\').map_or(0, |last| last + 1)
        }
        None => value::whole(text, start..start),
    }
}

/// Returns where one of `programs` is named, in the command that has `flag` at `at`.
fn program_before(text: &[u8], at: usize, flag: &str, programs: &[&str]) -> Option<usize> {
    let (mut end, mut has_subcommand) = (at, 0_u32);
    while end > at.saturating_sub(REACH) {
        let start = end - run_length_back(&text[end.saturating_sub(REACH)..end], is_word_byte);
        let word = &text[start..end];
        if word.is_empty() {
            if ends_command(&text[..end]) {
                return None;
            }
            end -= 1;
            continue;
        }
        // A password is given once, and what `ssh` is told is not for the `sshpass` before it.
        if word.starts_with(flag.as_bytes()) || matches!(word, b"ssh" | b"scp" | b"sftp" | b"rsync") {
            return None;
        }
        let word = word.strip_suffix(b".exe").unwrap_or(word);
        for (program, place) in programs.iter().zip(0..) {
            let (name, subcommand) = program.split_once(' ').unwrap_or((program, ""));
            has_subcommand |= u32::from(subcommand.is_empty() || word == subcommand.as_bytes()) << place;
            if let Some(before) = word.strip_suffix(name.as_bytes())
                && has_subcommand >> place & 1 == 1
                && (matches!(before, b"" | b"./")
                    || before.ends_with(b"bin/")
                    || before.last().is_some_and(u8::is_ascii_alphanumeric))
                && starts_word(text, start + before.len())
            {
                return Some(start);
            }
        }
        end = start;
    }
    None
}

fn is_word_byte(byte: u8) -> bool {
    is_name_byte(byte) || matches!(byte, b'.' | b'/')
}

/// A command goes on in the next line after a backslash, and a list after a comma.
fn ends_command(text: &[u8]) -> bool {
    match text {
        [.., b'\\' | b',', b'\n'] | [.., b'\\' | b',', b'\r', b'\n'] => false,
        [.., b'\n'] | [.., b'|' | b';' | b'&', b' '] => true,
        _ => false,
    }
}
