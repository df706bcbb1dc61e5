//! Reads the common events in the form that we write: with no spaces, and no escapes in their strings.
//!
//! A log has millions, and serde_json takes twice as long over them. All else, and every error, is left to it.

use serde::Deserialize;
use uuid::Uuid;

use super::{Field, Fields, List, Type};
use crate::MAX_RECORDS;

impl Fields {
    /// After `None`, the fields are half read.
    #[inline]
    pub(super) fn read_compact(&mut self, text: &str) -> Option<()> {
        let mut rest = Rest(text.strip_prefix("{\"type\":")?);
        let name = rest.string()?;
        let kind = Type::NAMES.iter().find(|(known, _)| *known == name)?.1;
        let mut unread = kind.fields() & !Field::Type.bit();
        self.kind = Some(kind);
        while rest.skip(b',').is_some() {
            let field = Field::named(rest.string()?).filter(|field| field.bit() & unread != 0)?;
            unread &= !field.bit();
            rest.skip(b':')?;
            match field {
                Field::At => self.at = Some(rest.string()?.parse().ok()?),
                Field::Worker => self.worker = Some(rest.string()?.parse().ok()?),
                Field::Id => self.id = Some(Uuid::try_parse(rest.string()?).ok()?),
                Field::Records | Field::Blamed => self.list = Some(rest.list()?),
                Field::Name | Field::Outcome => self.text = Some(rest.string()?.into()),
                Field::Done | Field::Ok => self.flag = rest.value()?,
                Field::Seconds | Field::CostUsd => self.number = rest.value()?,
                Field::Sizing | Field::Diagnosis => self.json = rest.value()?,
                _ => return None,
            }
        }
        (rest.0 == "}").then_some(())
    }
}

/// What is left of a line.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    #[inline(always)]
    fn skip(&mut self, byte: u8) -> Option<()> {
        (self.0.as_bytes().first() == Some(&byte)).then(|| self.0 = &self.0[1..])
    }

    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        self.skip(b'"')?;
        let (text, rest) = self.0.split_at_checked(plain_length(self.0.as_bytes()))?;
        self.0 = rest;
        self.skip(b'"').map(|()| text)
    }

    #[inline]
    fn list(&mut self) -> Option<List> {
        self.skip(b'[')?;
        let mut records = vec![self.string()?.parse().ok()?];
        while records.len() < MAX_RECORDS && self.skip(b',').is_some() {
            if records.len() == 1 {
                records.reserve(15);
            }
            records.push(self.string()?.parse().ok()?);
        }
        self.skip(b']').map(|()| List(records))
    }

    fn value<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        self.0 = &self.0[values.byte_offset()..];
        Some(value)
    }
}

/// Counts the bytes before the first quote, backslash or control character, eight at a time.
#[inline(always)]
fn plain_length(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    // The lowest bit that this sets is in the first byte that is less than `limit`.
    let below = |word: u64, limit: u64| word.wrapping_sub(EACH * limit) & !word & (EACH * 0x80);
    let (words, tail) = bytes.as_chunks();
    for (word, start) in words.iter().map(|word| u64::from_le_bytes(*word)).zip((0..).step_by(8)) {
        let is = |byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
        let stops = is(b'"') | is(b'\\') | below(word, 0x20);
        if stops != 0 {
            return start + stops.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Event, Time};

    #[test]
    fn any_line_is_read_as_the_general_parser_reads_it() {
        const END: &str =
            r#""at":"2026-01-01T00:00:00.000000Z","worker":"w","id":"67e55044-10b1-426f-9247-bb680e5fe0c8"}"#;
        let insertions =
            ["", "\"", "\\", "\\\\", "\t", " ", ",", "}", "]", "é", "1", "null", r#","name":"b""#];
        for start in [
            r#"{"type":"replan","records":["a","a_longer_name"],"sizing":{"limit":2},"#,
            r#"{"type":"progress","records":["a"],"done":true,"#,
            r#"{"type":"receipt","records":["a"],"ok":false,"#,
            r#"{"type":"phase","name":"building it","#,
            r#"{"type":"stop","outcome":"failed","blamed":["a"],"costUsd":0.5,"#,
        ] {
            let line = format!("{start}{END}");
            assert_eq!(Fields::default().read_compact(&line), Some(()), "{line}");
            for (at, removed) in (0..line.len()).flat_map(|at| [(at, 0), (at, 1), (at, line.len() - at)]) {
                for (inserted, now) in
                    insertions.iter().flat_map(|it| [(it, None), (it, Some(Time::default()))])
                {
                    let text = [&line[..at], inserted, &line[at + removed..]].concat();
                    assert_eq!(Event::parse(&text, now), Event::parse_any(&text, now), "{text}");
                }
            }
        }
    }
}
