//! Judges a line by its words, for the tools that have no format.
//!
//! A word counts only where it stands alone, so `test_error_page` and `src/errors.rs` say nothing, and only
//! where it is not denied, so neither do `0 failed` and `"error": null`.

use super::senses::{self, Sense};
use crate::line::Role;
use crate::text::words::{self, key, pair_key, words};
use crate::text::{run_length, run_length_back};

/// The strongest word of a line.
#[derive(Debug, Clone, Copy)]
pub struct Alarm {
    pub role: Role,
    pub at: usize,
}

/// Words for an error in scripts that the ASCII scan passes over.
const FOREIGN: [&str; 11] =
    ["错误", "失败", "异常", "錯誤", "失敗", "エラー", "오류", "실패", "ошибка", "Ошибка", "ОШИБКА"];
/// A level such as `INFO` counts only this near the start of a line.
const LABEL_REACH: usize = 64;

/// Returns the strongest alarm in `line`, if it has one.
pub fn alarm(line: &str) -> Option<Alarm> {
    let bytes = line.as_bytes();
    let mut strongest: Option<Alarm> = None;
    let mut is_chatter = false;
    let mut last_key = 0;
    for words::Word { span, key, may_have_capital } in words(line) {
        let previous = std::mem::replace(&mut last_key, key);
        let pair = senses::of(pair_key(previous, key));
        let sense = pair.or(senses::of(key));
        // The name of an error's type has a capital.
        if sense.is_none() && !may_have_capital {
            continue;
        }
        let at = span.start;
        let word = Word { before: &bytes[..at], after: &bytes[span.end..], text: &bytes[span] };
        let is_first_alarm = strongest.is_none_or(|alarm| alarm.role == Role::Suspect);
        let role = match sense {
            None if word.text == b"Issue" && word.after.starts_with(b": ") => Some(Role::Complaint),
            None => word.as_type_name(),
            Some(_) if word.is_part_of_name() => None,
            Some(Sense::Warning) => (is_first_alarm && !word.is_counted()).then_some(Role::Warning),
            Some(Sense::Chatter) => {
                is_chatter |= is_first_alarm && at < LABEL_REACH && word.is_label();
                None
            }
            // In `no such file`, the `no` is part of the complaint.
            Some(Sense::Complaint) if pair.is_some() && senses::of(key).is_none() => Some(Role::Complaint),
            Some(_) if word.is_denied(previous) => None,
            Some(Sense::Severity | Sense::Outcome) if word.is_counted() => Some(Role::Verdict),
            Some(Sense::Severity) if word.is_label() => Some(Role::Error),
            Some(Sense::Outcome) if matches!(word.text, b"FAILED" | b"REJECTED") => Some(Role::Error),
            Some(Sense::Severity | Sense::Outcome | Sense::Complaint) => Some(Role::Complaint),
            Some(Sense::Suspect) => Some(Role::Suspect),
        };
        if let Some(role) = role {
            let is_settled = role == Role::Error || role == Role::Warning && word.is_label();
            if is_settled || strongest.is_none_or(|alarm| role.strength() > alarm.role.strength()) {
                strongest = Some(Alarm { role, at });
            }
            if is_settled {
                break;
            }
        }
    }
    if is_chatter {
        return strongest.filter(|alarm| alarm.role.states_failure()).map(|alarm| Alarm {
            role: if alarm.role == Role::Error { Role::Complaint } else { Role::Suspect },
            ..alarm
        });
    }
    strongest.or_else(|| {
        // The bytes that these scripts start with. Ticks and lines start with another.
        let may_be_foreign = !line.is_ascii() && bytes.iter().any(|byte| matches!(byte, 0xd0 | 0xe3..=0xed));
        let at = may_be_foreign.then(|| FOREIGN.iter().find_map(|word| line.find(word)))??;
        Some(Alarm { role: Role::Complaint, at })
    })
}

/// Tells whether `line` is as bare as `*** Build failed ***` or `3 TESTS FAILED`.
pub fn says_only_that_it_failed(line: &str) -> bool {
    let has_message = line.contains("rror: ") || line.ends_with(':') && !line.contains(' ');
    !has_message && is_bare(line)
}

/// Tells whether `text` has only such words as any failure is announced with.
pub fn is_bare(text: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: [&str; 38] = [
        "failed", "failure", "failures", "fail", "error", "errors", "build", "test", "tests", "command", "job", "task", "the",
        "with", "exit", "code", "status", "some", "aborted", "compilation", "result", "following", "assertion", "execution",
        "exception", "fatal", "at", "in", "runtime", "step", "stage", "check", "checks", "script", "run", "finished", "completed",
        "problems",
    ];
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.all(|word| WORDS.iter().any(|bare| word.eq_ignore_ascii_case(bare)))
}

struct Word<'a> {
    before: &'a [u8],
    text: &'a [u8],
    after: &'a [u8],
}

impl Word<'_> {
    /// Reads `KeyError: …` and `java.io.IOException` as errors, but not `TestParseError` in a sentence.
    fn as_type_name(&self) -> Option<Role> {
        let ends_with = |ending: &[u8]| self.text.len() > ending.len() && self.text.ends_with(ending);
        let has_message =
            self.after.starts_with(b": ") || self.after == b":" || self.after.starts_with(b" [ERR");
        if ends_with(b"Warning") && has_message {
            return Some(Role::Warning);
        }
        // A level may carry its library's name, as `UVM_ERROR` does.
        if (ends_with(b"_ERROR") || ends_with(b"_FATAL"))
            && self.before.is_empty()
            && self.after.starts_with(b" ")
        {
            let is_setting = self.after.trim_ascii_start().starts_with(b"=") || self.is_counted();
            return (!is_setting).then_some(Role::Error);
        }
        if !(ends_with(b"Error") || ends_with(b"Exception") || ends_with(b"Failure"))
            || !self.text[0].is_ascii_uppercase()
        {
            return None;
        }
        let is_alone = self.after.is_empty() && !self.before.contains(&b' ') && !self.before.contains(&b'/');
        if has_message && !self.is_denied(0) || is_alone {
            Some(Role::Error)
        } else {
            (!self.text.starts_with(b"Test") && !self.after.starts_with(b".")).then_some(Role::Suspect)
        }
    }

    fn is_part_of_name(&self) -> bool {
        let joined_before = match self.before {
            [.., b'/' | b'\\' | b'_' | b'$' | b'@'] | [.., b':', b':'] => !self.after.starts_with(b"::"),
            // Monolog puts its channel before a level.
            [.., b'.'] if self.after.starts_with(b": ") && self.text.iter().all(u8::is_ascii_uppercase) => {
                false
            }
            [.., other, b'-' | b'.' | b'|'] => other.is_ascii_alphanumeric() || self.before.ends_with(b"--"),
            _ => false,
        };
        let joined_after = match self.after {
            [b'/', ..] => !self.before.ends_with(b"["),
            [b'(', b')', ..] => true,
            after if after.starts_with(b" rate") => true,
            [b'-', other, ..] => other.is_ascii_alphanumeric(),
            [b'.', other, ..] => other.is_ascii_alphabetic(),
            [b'|', other, ..] => other.is_ascii_lowercase(),
            [b':', b':', ..] => !self.before.ends_with(b"::"),
            _ => false,
        };
        joined_before && self.text != b"zero" || joined_after
    }

    fn is_label(&self) -> bool {
        let is_shouted = self.text.iter().all(u8::is_ascii_uppercase);
        let is_level = [&b"level="[..], b"npm ", b"::"].iter().any(|lead| self.before.ends_with(lead));
        // As in `error TS2322:`, `error[E0308]:` and ESLint's columns.
        let code = self.after.strip_prefix(b" ").map_or(0, |rest| {
            let length = run_length(rest, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
            if matches!(rest.get(length), Some(b':')) { length + 1 } else { 0 }
        });
        let is_marked = matches!(
            self.after,
            [b':' | b']' | b'!' | b'[' | b'/', ..] | [b' ', b' ', ..] | [b' ', b'-', b' ', ..]
        );
        let opens_line = self.before.is_empty() && self.after.starts_with(b" ") && self.text != b"fail";
        is_shouted || is_level || is_marked || code > 0 || opens_line
    }

    /// Returns the number just before the word, or the value that it is given.
    fn values(&self) -> [&[u8]; 2] {
        let before = self.before.strip_suffix(b" ").unwrap_or_default();
        let (lead, count) =
            before.split_at(before.len() - run_length_back(before, |byte| byte.is_ascii_digit()));
        let stands_alone = matches!(lead.last(), None | Some(b' ' | b'(' | b'[' | b'\t'));
        let gap = run_length(self.after, |byte| matches!(byte, b'"' | b'\'' | b'\\' | b':' | b'=' | b' '));
        // A quoted value is a message, whatever it starts with.
        let is_assigned = matches!(self.after[..gap].trim_ascii_end().last(), Some(b':' | b'='));
        let value = &self.after[gap..];
        let (value, rest) = value
            .split_at(run_length(value, |byte| !matches!(byte, b' ' | b',' | b';' | b')' | b'}' | b'"')));
        // In `error: 0 is not a size`, the zero opens a message.
        let is_whole = !matches!(rest, [b' ', next, ..] if !next.is_ascii_uppercase() && !b" |]".contains(next))
            || self.after.starts_with(b"=");
        [if stands_alone { count } else { b"" }, if is_assigned && is_whole { value } else { b"" }]
    }

    fn is_counted(&self) -> bool {
        let [count, value] = self.values();
        let is_label = self.after.starts_with(b":") || self.text == b"ERROR" || self.after.starts_with(b"  ");
        !count.is_empty() && !is_label || !value.is_empty() && value.iter().all(u8::is_ascii_digit)
    }

    fn is_denied(&self, previous: u64) -> bool {
        let [count, value] = self.values();
        let is_measure =
            value.contains(&b'.') && value.iter().all(|byte| byte.is_ascii_digit() || b".e-]".contains(byte));
        count == b"0" && !self.after.starts_with(b":")
            || is_measure
            || self.text == b"error" && matches!(self.after, [b' ', b'0'..=b'9', b'.', b'0'..=b'9', ..])
            || matches!(
                value,
                b"0" | b"null" | b"None" | b"none" | b"nil" | b"<nil>" | b"false" | b"False" | b"[]" | b"{"
            ) && !self.after.starts_with(b": {")
            || const { [key(b"no"), key(b"without"), key(b"zero")] }.contains(&previous)
                && self.before.ends_with(b" ")
            || previous == const { key(b"for") } && self.text == b"errors"
    }
}
