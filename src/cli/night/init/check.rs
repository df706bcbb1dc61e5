//! Finds the command that tests a project.

use super::project::{has, text};
use super::python;

/// Returns the test command of each kind of project that the working directory holds.
pub fn find() -> Vec<String> {
    [rust, go, node, python::check, make].into_iter().filter_map(|find| find()).collect()
}

fn rust() -> Option<String> {
    let is_workspace =
        text("Cargo.toml")?.parse::<toml::Table>().is_ok_and(|it| it.contains_key("workspace"));
    Some(if is_workspace { "cargo test --workspace" } else { "cargo test" }.into())
}

fn go() -> Option<String> {
    has("go.mod").then(|| "go test ./...".into())
}

fn node() -> Option<String> {
    // A file that cannot be read gets the usual command, which says what is wrong with it.
    if let Ok(package) = serde_json::from_str::<serde_json::Value>(&text("package.json")?) {
        // `npm init` writes a script that only fails.
        package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    }
    Some(format!("{} test", package_manager().map_or("npm", |(runner, _)| runner)))
}

/// Returns the command that installs the libraries which `check` needs, as they are locked.
pub fn setup(check: &str) -> Option<String> {
    package_manager().filter(|(runner, _)| check.starts_with(runner)).map(|(_, install)| install.into())
}

/// Returns the commands that run a script and that install.
fn package_manager() -> Option<(&'static str, &'static str)> {
    let locks = [
        ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn", "yarn install"),
        ("bun.lock", "bun run", "bun install --frozen-lockfile"),
        ("bun.lockb", "bun run", "bun install --frozen-lockfile"),
        // `npm ci` would first delete all that is installed.
        ("package-lock.json", "npm", "npm install --no-save"),
    ];
    locks.into_iter().find(|(lock, ..)| has(lock)).map(|(_, runner, install)| (runner, install))
}

fn make() -> Option<String> {
    let makefile = text("Makefile")?;
    let has_target = |target: &&str| {
        makefile.lines().any(|line| line.split_once(':').is_some_and(|it| it.0.trim_end() == *target))
    };
    ["test", "check"].into_iter().find(has_target).map(|target| format!("make {target}"))
}
