//! Makes a task's change fit for a page: masked, bounded, and without binary data.

use serde::Serialize;
use unstall_events::{Diff, printable};
use unstall_mask::Secrets;

use crate::words::{counted, grouped, shortened};

/// How much of one change is shown.
const MAX_BYTES: usize = 48 << 10;
/// How much of one line is.
const MAX_LINE_BYTES: usize = 500;

/// Gives a page the changes that a log only names.
pub trait PatchSource {
    /// Returns git's patch for a change that a run made in `folder`, if it can still be had.
    fn patch(&mut self, folder: &str, change: &Diff) -> Option<Vec<u8>>;

    /// Returns what to mask in patches, beside what looks like a credential.
    fn secrets(&self) -> Secrets {
        Secrets::default()
    }
}

pub(crate) struct NoPatches;

impl PatchSource for NoPatches {
    fn patch(&mut self, _: &str, _: &Diff) -> Option<Vec<u8>> {
        None
    }
}

#[derive(Serialize)]
pub(super) struct ShownPatch {
    /// Such as `2 files, +10 −3`.
    size: String,
    /// Each line's class in the style sheet, and its text.
    lines: Vec<(&'static str, String)>,
    lines_left_out: usize,
    #[serde(skip)]
    pub bytes: usize,
}

impl ShownPatch {
    pub fn of(patch: &[u8], secrets: &Secrets) -> Self {
        let mut shown = Self { size: String::new(), lines: Vec::new(), lines_left_out: 0, bytes: 0 };
        let (mut files, mut added, mut removed) = (0, 0, 0);
        let (mut is_in_hunk, mut masker) = (false, secrets.line_masker());
        for line in String::from_utf8_lossy(patch).lines() {
            let (class, sign, text) = match line.split_at_checked(1) {
                _ if line.starts_with("diff --git ") => {
                    (files, is_in_hunk) = (files + 1, false);
                    ("file", "", file_names(&line["diff --git ".len()..]))
                }
                _ if line.starts_with("@@") => {
                    is_in_hunk = true;
                    ("hunk", "", line)
                }
                Some((sign @ "+", text)) if is_in_hunk => ("added", sign, text),
                Some((sign @ "-", text)) if is_in_hunk => ("removed", sign, text),
                Some((sign, text)) if is_in_hunk => ("kept", sign, text),
                _ if line == "GIT binary patch" => ("hunk", "", "binary file"),
                _ if ["new ", "deleted ", "rename "].iter().any(|word| line.starts_with(word)) => {
                    ("hunk", "", line)
                }
                _ => continue,
            };
            added += u64::from(class == "added");
            removed += u64::from(class == "removed");
            if shown.bytes >= MAX_BYTES {
                shown.lines_left_out += 1;
                continue;
            }
            // The sign would hide that a line begins with a secret's name, or lies in a private key.
            let text = masker.mask(text);
            let text =
                format!("{sign}{}", printable(&shortened(&text, MAX_LINE_BYTES).replace('\t', "    ")));
            shown.bytes += text.len() + class.len();
            shown.lines.push((class, text));
        }
        Self {
            size: format!("{}, +{} −{}", counted(files, "file"), grouped(added), grouped(removed)),
            ..shown
        }
    }
}

/// Returns the one name in `a/NAME b/NAME`, or all of it if there are two.
fn file_names(both: &str) -> &str {
    let halves = both.split_at_checked(both.len() / 2);
    let names = halves.and_then(|(old, new)| old.strip_prefix("a/").zip(new.strip_prefix(" b/")));
    names.filter(|(old, new)| old == new).map_or(both, |(name, _)| name)
}
