//! Reads JUnit and Checkstyle XML, whole or cut off.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::{Entry, MOST_ENTRIES};
use crate::line::{Meaning, Role};

pub fn starts_report(row: &str) -> bool {
    row.trim_ascii_start().starts_with('<')
        && (row.contains("<testsuite") || row.contains("<testcase") || row.contains("<checkstyle"))
}

pub fn ends_report(row: &str) -> bool {
    row.contains("</testsuite") || row.contains("</checkstyle")
}

/// Returns each failed test with its message and its trace.
pub fn entries(report: &str) -> Vec<Entry> {
    let mut reader = Reader::from_str(report);
    reader.config_mut().check_end_names = false;
    reader.config_mut().allow_unmatched_ends = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut entries, mut test, mut file, mut is_excused) = (Vec::new(), None, None, false);
    while entries.len() < MOST_ENTRIES {
        let (tag, has_body) = match reader.read_event() {
            Ok(Event::Start(tag)) => (tag, true),
            Ok(Event::Empty(tag)) => (tag, false),
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => continue,
        };
        let name = tag.local_name();
        let name = name.as_ref();
        match name {
            "testcase" => {
                (test, is_excused) = (Some((attribute(&tag, "classname"), attribute(&tag, "name"))), false)
            }
            "file" => file = attribute(&tag, "name"),
            "error" if let Some(file) = &file => {
                let [line, severity, message] =
                    ["line", "severity", "message"].map(|name| attribute(&tag, name).unwrap_or_default());
                entries.push(Entry::Text(format!("{file}:{line}: {severity}: {message}"), None));
            }
            // Node lists the failure of a test that is still to do.
            "skipped" => is_excused = true,
            "failure" | "error" if !is_excused => {
                if let Some((class, Some(test))) = test.take() {
                    let heading = format!(
                        "{name} in {test}{}",
                        class.map_or(String::new(), |class| format!(" ({class})"))
                    );
                    entries.push(Entry::Known(
                        heading,
                        Meaning { id: Some(test.into()), ..Role::FailedTest.into() },
                    ));
                }
                let rest = &report[reader.buffer_position() as usize..];
                let body = if has_body { body(rest) } else { String::new() };
                let message = attribute(&tag, "message").filter(|message| !body.contains(message.as_str()));
                entries.extend(
                    [message, Some(body)]
                        .into_iter()
                        .flatten()
                        .map(|text| Entry::Text(text, Some(Role::Error))),
                );
            }
            _ => {}
        }
    }
    entries
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    Some(decoded(&tag.try_get_attribute(name).ok()??.value))
}

/// Returns the text of the element whose start tag `rest` follows.
fn body(rest: &str) -> String {
    match rest.trim_start().strip_prefix("<![CDATA[") {
        Some(data) => data.split("]]>").next().unwrap_or_default().to_owned(),
        None => decoded(rest.split('<').next().unwrap_or_default()),
    }
}

fn decoded(text: &str) -> String {
    unescape(text).map_or_else(|_| text.to_owned(), Into::into)
}
