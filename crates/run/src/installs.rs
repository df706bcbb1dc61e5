//! Runs `--setup`, and installs again where what it installed is not what the tree asks for.

use std::fs;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use serde_json::{Map, Value};
use unstall_tree::{Change, Snapshot};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Result, RunError};
use crate::failure::Command;
use crate::libraries::{install_steps, is_lock, is_manifest};
use crate::link::Link;
use crate::options::Options;
use crate::output::Output;
use crate::shell::{Call, Shell};
use crate::site::{Site, change};

const CHECKOUT_VARIABLE: &str = "UNSTALL_CHECKOUT";
/// The keys of `package.json` that have one of these say what to install.
const LIBRARY_KEYS: [&str; 6] = ["ependencies", "overrides", "resolutions", "workspaces", "catalog", "pnpm"];

/// The `--setup` of one run.
pub struct Installer<'a> {
    pub options: &'a Options,
    pub shell: &'a Shell,
    pub checkout: &'a Site,
    pub link: &'a Link,
}

impl Installer<'_> {
    /// Runs `script` in `site`, which holds `tree`. Returns how that failed, if it did.
    pub fn run(
        &self,
        script: &str,
        site: &Site,
        tree: &Snapshot,
        output: &mut Output,
    ) -> Result<Option<String>> {
        // What it locked for another tree may fit this one's ranges too, and would stay installed.
        let locked = lock_edits(site, &change(tree, &site.snapshot()?))?;
        if !locked.is_empty() {
            site.keep("snapshots", &locked, "The lock files before a setup")?;
            site.merge(&locked.reversed())?;
        }
        output.heading(Command::Setup.name());
        let trouble = self.shell.trouble_with(Call {
            script,
            directory: Some(&site.directory),
            variables: &[(CHECKOUT_VARIABLE, self.checkout.directory.as_os_str())],
            time_limit: self.options.timeouts.tool,
            output: Some(output),
            link: Some(self.link),
            ..Call::default()
        })?;
        site.lock().set_up_for = Some(tree.clone());
        if !site.is_checkout {
            fs::write(installed_file(site), tree.to_string())
                .map_err(RunError::writing(&installed_file(site)))?;
        }
        Ok(trouble)
    }

    /// Runs the steps that install once more, if `tree` asks for other libraries than `site` was set up for.
    pub fn update(&self, site: &Site, tree: &Snapshot, output: &mut Output) -> Result<Option<String>> {
        let steps = self.options.setup.as_deref().and_then(|script| install_steps(script, site.is_checkout));
        let Some(steps) = steps else { return Ok(None) };
        let last = site.lock().set_up_for.clone().unwrap_or_else(|| site.repo.empty());
        if edits_manifest(site, &change(&last, tree))? {
            self.run(&steps, site, tree, output)
        } else {
            Ok(None)
        }
    }
}

/// Returns a text that changes with `--setup`, and with each file that it takes from the checkout, such as `.env`.
pub fn setup_stamp(options: &Options) -> String {
    let script = options.setup.as_deref().unwrap_or_default();
    let digest = |rest: &str| {
        let file = rest
            .trim_start_matches(['}', '"', '/'])
            .split(|c: char| c.is_whitespace() || "\"';&|)".contains(c))
            .next()?;
        Some(xxh3_64(&fs::read(options.directory.join(file)).ok()?))
    };
    let files = script.split(CHECKOUT_VARIABLE).skip(1).map(digest);
    format!("{:x?}", Vec::from_iter(files.flatten().chain([xxh3_64(script.as_bytes())])))
}

/// Returns the tree for which an earlier run set up `worktree`, unless that has been pruned.
pub fn last_set_up_for(worktree: &Site) -> Option<Snapshot> {
    let (repo, tree) = (&worktree.repo, fs::read_to_string(installed_file(worktree)).ok()?.parse().ok()?);
    repo.has(&change(&repo.empty(), &tree)).then_some(tree)
}

fn installed_file(worktree: &Site) -> PathBuf {
    worktree.root.with_extension("installed")
}

pub fn edits_manifest(site: &Site, change: &Change) -> Result<bool> {
    // An install may prune what the user has linked, so a new script is no reason for one.
    let libraries = |tree, file: &Path| {
        let bytes = site.repo.file(tree, file)?;
        let mut keys: Map<String, Value> = serde_json::from_reader(DecodeReaderBytes::new(&*bytes)).ok()?;
        keys.retain(|key, _| LIBRARY_KEYS.iter().any(|it| key.contains(it)));
        Some(keys)
    };
    let is_harmless = |file: &Path| {
        file.ends_with("package.json")
            && libraries(&change.before, file).is_some_and(|old| Some(old) == libraries(&change.after, file))
    };
    Ok(site.repo.files(change)?.iter().any(|it| is_manifest(it) && !is_harmless(it)))
}

/// Returns what `change` does to lock files. The user may be editing the others.
pub fn lock_edits(site: &Site, change: &Change) -> Result<Change> {
    let others = site.repo.files(change)?.into_iter().filter(|it| !is_lock(it));
    Ok(site.repo.without(change, &others.collect())?)
}
