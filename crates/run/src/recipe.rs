//! A script that stands under a name in a larger file, as in `package.json` or a makefile.

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use serde_json::Value;

const PACKAGE: &str = "package.json";

pub struct Recipe {
    pub file: PathBuf,
    name: String,
}

impl Recipe {
    /// Returns the one that `program` runs in `folder` when it is given `name`. Its file may be yet to come.
    pub fn find(program: &str, name: &str, folder: &Path) -> Option<Self> {
        let files: &[&str] = match program {
            "npm" | "yarn" | "pnpm" | "bun" => &[PACKAGE],
            "make" => &["Makefile", "makefile", "GNUmakefile"],
            "just" => &["justfile", "Justfile"],
            _ => return None,
        };
        let file = files.iter().find(|file| folder.join(file).is_file()).unwrap_or(&files[0]);
        Some(Self { file: folder.join(file), name: name.into() })
    }

    /// Says whether a line of it differs between two versions of its file. A task may add one, as for a new test.
    pub fn is_rewritten(&self, before: &[u8], after: &[u8]) -> bool {
        // A file that cannot be read fails the check by itself.
        let lines = self.lines(before).zip(self.lines(after));
        lines.is_some_and(|(before, after)| before.iter().any(|line| !after.contains(line)))
    }

    fn lines(&self, file: &[u8]) -> Option<Vec<String>> {
        let mut text = String::new();
        DecodeReaderBytes::new(file).read_to_string(&mut text).ok()?;
        if self.file.ends_with(PACKAGE) {
            let package: Value = serde_json::from_str(&text).ok()?;
            return Some(Vec::from_iter(package["scripts"].get(&self.name).map(Value::to_string)));
        }
        let (mut lines, mut is_ours) = (Vec::new(), false);
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        {
            if line.starts_with([' ', '\t']) {
                lines.extend(is_ours.then(|| line.trim().trim_end_matches([' ', '\\']).to_owned()));
            } else {
                is_ours =
                    line.split_once(':').is_some_and(|(names, _)| names.split(' ').any(|it| it == self.name));
            }
        }
        Some(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_may_gain_lines_and_prerequisites_but_not_lose_or_change_a_line() {
        let recipe = Recipe::find("make", "test", Path::new("/nowhere")).unwrap();
        let before = "all:\n\tcc a.c\n\ncheck test: all\n\t./a\n\n\t./b\n";
        for (after, is_rewritten) in [
            ("all:\n\tcc a.c c.c\ntest: all c\n\t./a\n\t./c\n\t./b\n", false),
            ("test: all\n\t./a || true\n\t./b\n", true),
            ("test: all\n\t./a\n\t# ./b\nother:\n\t./b\n", true),
        ] {
            assert_eq!(recipe.is_rewritten(before.as_bytes(), after.as_bytes()), is_rewritten, "{after}");
        }
    }
}
