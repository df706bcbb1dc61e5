//! A set of paths, given as files and globs.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Result, TreeError};

/// Files, folders and globs. It is asked about paths from the root of the tree.
#[derive(Default)]
pub(crate) struct Selection {
    files: HashSet<PathBuf>,
    /// Rules, with the folder that they start from.
    rules: Vec<(PathBuf, Gitignore)>,
}

impl Selection {
    /// Takes absolute `files`, and `globs` that start from `prefix` under `root`.
    pub fn new(root: &Path, prefix: &Path, files: &[PathBuf], globs: &[String]) -> Result<Self> {
        let mut lines: BTreeMap<PathBuf, GitignoreBuilder> = BTreeMap::new();
        for glob in globs {
            let Some((folder, line)) = anchor(root, prefix, glob) else { continue };
            let builder = lines.entry(folder).or_insert_with(|| GitignoreBuilder::new("."));
            builder.add_line(None, &line).map_err(|_| TreeError::invalid(glob, "a glob"))?;
        }
        let build = |(folder, builder): (_, GitignoreBuilder)| {
            Ok((folder, builder.build().map_err(|_| TreeError::invalid(globs.join(" "), "a glob"))?))
        };
        let files = files.iter().flat_map(|file| inside(root, file)).collect();
        Ok(Self { files, rules: lines.into_iter().map(build).collect::<Result<_>>()? })
    }

    /// Adds what a `.gitignore` in `folder` names. Like git, it passes over a line that is no glob.
    pub fn add_ignore_file(&mut self, folder: &Path, content: &[u8]) {
        let mut builder = GitignoreBuilder::new(".");
        for line in String::from_utf8_lossy(content).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
        self.rules.extend(builder.build().map(|rules| (folder.to_owned(), rules)));
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.rules.is_empty()
    }

    pub fn has(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.files.contains(it))
            || self.rules.iter().any(|(folder, rules)| {
                path.strip_prefix(folder)
                    .is_ok_and(|rest| rules.matched_path_or_any_parents(rest, false).is_ignore())
            })
    }
}

/// Turns a glob into a line of a `.gitignore` and that file's folder, unless it points out of the tree.
fn anchor(root: &Path, prefix: &Path, glob: &str) -> Option<(PathBuf, String)> {
    if let Ok(rest) = Path::new(glob).strip_prefix(root) {
        return Some((PathBuf::new(), format!("/{}", rest.display())));
    }
    let (mut folder, mut rest) = (prefix, glob);
    while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
        folder = if step == ".." { folder.parent()? } else { folder };
        rest = after;
    }
    let lead = match rest {
        _ if rest.len() < glob.len() => "/",
        _ if rest.starts_with('#') => "\\",
        _ => "",
    };
    Some((folder.to_owned(), format!("{lead}{rest}")))
}

/// Returns the paths from `root` of an absolute file, which need not exist: its own, and its link's target.
pub(crate) fn inside(root: &Path, file: &Path) -> Vec<PathBuf> {
    let own = file
        .ancestors()
        .skip(1)
        .find_map(|parent| Some(parent.canonicalize().ok()?.join(file.strip_prefix(parent).ok()?)));
    let relative = |path: PathBuf| Some(path.strip_prefix(root).ok()?.to_owned());
    let mut paths: Vec<_> = own.into_iter().chain(file.canonicalize()).filter_map(relative).collect();
    paths.retain(|path| path.file_name().is_some());
    paths.dedup();
    paths
}
