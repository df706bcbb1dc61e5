//! Tells from a task's words whether it calls for earlier work to go.

use std::path::Path;

/// How the words begin with which a task asks for that.
const VERBS: [&str; 13] = [
    "delet",
    "remov",
    "drop",
    "revert",
    "undo",
    "merg",
    "renam",
    "move",
    "replac",
    "inlin",
    "split",
    "convert",
    "consolidat",
];

/// The lines of some tasks that have such a word.
pub struct Removals(Vec<String>);

impl Removals {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let is_verb = |word: &str| VERBS.iter().any(|verb| word.starts_with(verb));
        let lines = texts.into_iter().flat_map(str::lines).map(str::to_lowercase);
        Self(lines.filter(|line| line.split([' ', '"', '*', '(']).any(is_verb)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Says whether one of them has the name of `file`, with its ending.
    pub fn names(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_gap = |c: char| !c.is_alphanumeric() && !"._-".contains(c);
        let mut words = self.0.iter().flat_map(|line| line.split(is_gap));
        name.contains('.') && words.any(|word| word.trim_end_matches('.') == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_only_whole_and_on_a_line_that_asks_for_a_removal() {
        let removals = Removals::of(["Delete `src/Shim.py`, old_api.py.\nKeep base.py", "Fix app.py"]);
        let named = ["lib/shim.py", "old_api.py", "api.py", "base.py", "app.py", "src"];
        assert_eq!(named.map(|file| removals.names(file.as_ref())), [true, true, false, false, false, false]);
        assert!(Removals::of(["Add a hook on_delete"]).is_empty());
    }
}
