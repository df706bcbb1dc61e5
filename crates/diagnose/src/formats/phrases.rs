//! Phrases that tell what kind of statement a line is, whatever tool printed it.

use super::index::ones;
use crate::text::{run_length, starts_with};

/// A kind of statement.
#[derive(Clone, Copy)]
pub enum Phrase {
    /// Another program's or thread's failure, passed on.
    PassedOn,
    /// A failure that the program got over.
    Overcome,
    /// What to do, or where to read more.
    Advice,
    /// What was expected, beside what came.
    Comparison,
    /// A reason that leaves nothing to ask.
    Reason,
    /// The death of a process.
    Death,
    /// A limit of time or size that was reached.
    Limit,
}

/// Each starts a word, and is in small letters. Of two that start at one place, the first counts.
#[rustfmt::skip]
const PHRASES: &[(Phrase, &[&str])] = &[
    (Phrase::PassedOn, &[
        "command failed", "non-zero", "nonzero", "exit code", "exit status", "exited with", "failed with error", "failed with status",
        "failed with exit", "failed with code", "status code", "exit successfully", "returned error code", "returned 1", "the command",
        "tests failed", "tests unsuccessful", "test failed", "tasks failed", "build failed", "compilation failed", "test failures",
        "compilation failure", "failed to run", "failed while", "failed with return", "failed with:", "not recoverable", "giving up",
        "previous error", "not complete successfully", "not succeed", "execution failed", "look above", "could not apply", "failed to compile", "checking failed", "aborted with", "treated as error", "error compiling",
        "too many warnings", "see above", "errors occurred", "aborted!", "aborting", "poisonerror", "poisoned",
        "recverror", "senderror", "joinerror", "any { .. }", "thread panicked", "broken pipe", "no live threads", "calledprocesserror", "was canceled", "cancelled",
    ]),
    (Phrase::Overcome, &[
        "will retry", "retrying", "trying again", "falling back", "fallback", "ignoring", "ignored", "skipping", "continuing", "non-fatal",
        "optional", "will allow", "running it again", "got expected", "on purpose", "using default",
    ]),
    (Phrase::Advice, &[
        "please", "for more", "for further", "see ", "you can", "you may", "you might", "if you", "make sure", "try ", "usage:", "to fix", "consider", "refer to",
        "rerun", "re-run", "help",
    ]),
    (Phrase::Comparison, &["expected", "expect(", "assert", "want ", "want:", "got ", "but was", "actual ", "actual:", "actual=", "not equal", "mismatch", "should "]),
    (Phrase::Reason, &[
        "no such", "a directory", "already exists", "already in use", "not found", "denied", "refused", "timed out", "no space", "out of memory", "undefined", "not defined", "undeclared",
        "cannot find", "could not find", "unresolved", "not exist", "no module", "unavailable", "syntax error", "missing", "unable to", "could not", "couldn't",
        "nothing provides", "bad gateway", "not empty", "not permitted", "read-only file", "too many open", "reset by peer", "resource busy", "not divisible",
    ]),
    (Phrase::Limit, &["no output has been", "exceeded the maximum", "took longer than"]),
    (Phrase::Death, &["segmentation fault", "core dumped", "killed", "sigsegv", "sigabrt", "bus error", "crashed"]),
];
/// A line is judged by this many bytes, from both of its ends.
const MOST_BYTES: usize = 400;

/// The kinds of phrase in one line.
#[derive(Clone, Copy)]
pub struct Phrases(u8);

impl Phrases {
    pub fn has(self, phrase: Phrase) -> bool {
        self.0 & 1 << phrase as u8 != 0
    }
}

/// Room for all phrases, in words of 64.
const WORDS: usize = 3;
/// A word is looked up by this many letters. No phrase is shorter.
const KEY_BYTES: usize = 4;

/// Each phrase with its kind, in their order.
static LISTED: [(Phrase, &str); WORDS * 64] = INDEX.0;
/// For each of the first places of a word, and each letter there, a bit for each phrase that has it.
static BY_LETTERS: [[[u64; WORDS]; 32]; KEY_BYTES] = INDEX.1;

type Index = ([(Phrase, &'static str); WORDS * 64], [[[u64; WORDS]; 32]; KEY_BYTES]);
const INDEX: Index = {
    let (mut listed, mut by_letters) = ([(Phrase::Advice, ""); WORDS * 64], [[[0; WORDS]; 32]; KEY_BYTES]);
    let (mut count, mut kinds) = (0, PHRASES);
    while let [(kind, phrases), later @ ..] = kinds {
        let mut phrases = *phrases;
        while let [phrase, later @ ..] = phrases {
            listed[count] = (*kind, phrase);
            let mut at = 0;
            while at < KEY_BYTES {
                by_letters[at][phrase.as_bytes()[at] as usize % 32][count / 64] |= 1 << (count % 64);
                at += 1;
            }
            (count, phrases) = (count + 1, later);
        }
        kinds = later;
    }
    (listed, by_letters)
};

pub fn of(line: &str) -> Phrases {
    // Where errors are nested in one line, the reason comes last.
    let middle = line.floor_char_boundary(MOST_BYTES / 2);
    let end = line.ceil_char_boundary(line.len().saturating_sub(MOST_BYTES / 2).max(middle));
    let mut text = [&line[..middle], &line[end..]].concat();
    text.make_ascii_lowercase();
    let (bytes, mut found, mut at) = (text.as_bytes(), 0, 0);
    loop {
        at += run_length(&bytes[at..], |byte| !byte.is_ascii_lowercase());
        let Some(start) = bytes[at..].first_chunk::<KEY_BYTES>() else { break };
        let possible = |word: usize| {
            (0..KEY_BYTES).fold(u64::MAX, |all, at| all & BY_LETTERS[at][usize::from(start[at] % 32)][word])
        };
        let possible: [u64; WORDS] = std::array::from_fn(possible);
        if possible != [0; WORDS] {
            let mut listed =
                (0..WORDS).flat_map(|word| ones(possible[word]).map(move |bit| LISTED[word * 64 + bit]));
            found |= listed
                .find(|(_, phrase)| starts_with(&text[at..], phrase))
                .map_or(0, |(kind, _)| 1 << kind as u8);
        }
        at += run_length(&bytes[at..], |byte| byte.is_ascii_lowercase());
    }
    Phrases(found | u8::from(text.contains(" != ")) << Phrase::Comparison as u8)
}
