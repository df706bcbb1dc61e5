//! Runs `--setup`, and runs it again where what it installed has fallen behind the tree.

use std::path::Path;

use unstall_tree::{Change, Snapshot};

use crate::error::Result;
use crate::failure::Command;
use crate::link::Link;
use crate::options::Options;
use crate::output::Output;
use crate::shell::{Call, Shell};
use crate::site::{Site, change};

const CHECKOUT_VARIABLE: &str = "UNSTALL_CHECKOUT";
/// These say which libraries a project needs. So do lock files and Python's `requirements`.
const MANIFESTS: [&str; 7] =
    ["package.json", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "Gemfile", "composer.json"];

/// The `--setup` of one run.
pub struct Installer<'a> {
    pub options: &'a Options,
    pub shell: &'a Shell,
    pub checkout: &'a Site,
    pub link: &'a Link,
}

impl Installer<'_> {
    /// Sets up `site`, which holds `tree`. Returns how that failed, if it did.
    pub fn run(&self, site: &Site, tree: &Snapshot, output: &mut Output) -> Result<Option<String>> {
        let Some(script) = &self.options.setup else { return Ok(None) };
        site.lock().set_up_for = Some(tree.clone());
        output.heading(Command::Setup.name());
        self.shell.trouble_with(Call {
            script,
            directory: Some(&site.directory),
            variables: &[(CHECKOUT_VARIABLE, self.checkout.directory.as_os_str())],
            time_limit: self.options.timeouts.tool,
            output: Some(output),
            link: Some(self.link),
            ..Call::default()
        })
    }

    /// Sets up `site` again if `tree` asks for other libraries than it was set up for. Says whether it did.
    pub fn catch_up(&self, site: &Site, tree: &Snapshot, output: &mut Output) -> Result<bool> {
        // One that copies or links from the checkout is not meant for it.
        let is_meant = |script: &String| !site.is_checkout || !script.contains(CHECKOUT_VARIABLE);
        if !self.options.setup.as_ref().is_some_and(is_meant) {
            return Ok(false);
        }
        let last = site.lock().set_up_for.clone().unwrap_or_else(|| site.repo.empty());
        let is_behind = edits_manifest(site, &change(&last, tree))?;
        if is_behind {
            site.lock().is_set_up_again = true;
            // A change may have broken the manifest, and the check is what says so.
            let _trouble = self.run(site, tree, output)?;
        }
        Ok(is_behind)
    }
}

pub fn edits_manifest(site: &Site, change: &Change) -> Result<bool> {
    Ok(site.repo.paths(change)?.iter().any(|it| is_manifest(&it.path)))
}

fn is_manifest(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    MANIFESTS.contains(&&*name)
        || name.starts_with("requirements")
        || name.contains(".lock")
        || name.contains("-lock.")
}
