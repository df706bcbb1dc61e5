//! Finds the command that tests a project.

use std::path::PathBuf;

use super::project::{self, has, text};
use super::python;

/// Returns the test commands of the working directory, best first.
///
/// That is one for all its languages, since a suite that is left out would pass broken work.
pub fn find() -> Vec<String> {
    let mut suites = Vec::from_iter([rust, go, node, java].into_iter().filter_map(|find| find()));
    suites.extend(python::check(suites.is_empty()));
    Some(suites.join(" && ")).filter(|all| !all.is_empty()).into_iter().chain(make()).chain(cmake()).collect()
}

fn rust() -> Option<String> {
    let is_workspace =
        text("Cargo.toml")?.parse::<toml::Table>().is_ok_and(|it| it.contains_key("workspace"));
    Some(if is_workspace { "cargo test --workspace" } else { "cargo test" }.into())
}

fn go() -> Option<String> {
    has("go.mod").then(|| "go test ./...".into())
}

fn java() -> Option<String> {
    let (tool, wrapper) = match () {
        () if has("pom.xml") => ("mvn", "./mvnw"),
        () if ["build.gradle", "build.gradle.kts", "gradlew"].into_iter().any(has) => ("gradle", "./gradlew"),
        () => return None,
    };
    Some(format!("{} test", if has(wrapper) { wrapper } else { tool }))
}

/// Configuring each time picks up the files that a task adds, and drops those of one that is parked.
fn cmake() -> Option<String> {
    let lists = text("CMakeLists.txt")?.to_lowercase();
    let has_tests = ["enable_testing(", "include(ctest"].iter().any(|call| lists.contains(call));
    let check = "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure --no-tests=error";
    (has_tests && text(".gitignore")?.contains("build")).then(|| check.into())
}

fn node() -> Option<String> {
    let script = match serde_json::from_str::<serde_json::Value>(&text("package.json")?) {
        // `npm init` writes a script that only fails.
        Ok(package) => {
            package["scripts"]["test"].as_str().filter(|it| !it.contains("no test specified"))?.into()
        }
        // A file that cannot be read gets the usual command, which says what is wrong with it.
        Err(_) => String::new(),
    };
    let runner = package_manager().map_or("npm", |(runner, _)| runner);
    // These would wait for edits all night.
    let once = match script.rsplit("&&").next().unwrap_or_default().trim() {
        "vitest" => " --run",
        "react-scripts test" | "craco test" => " --watchAll=false",
        _ => "",
    };
    Some(format!("{runner} test{}{once}", if runner == "npm" && !once.is_empty() { " --" } else { "" }))
}

/// Returns the command that installs the libraries which `check` needs.
///
/// It may update the lock file, since an agent that is allowed only the check adds a library by hand.
pub fn setup(check: &str) -> Option<String> {
    let install = |suite: &str| {
        let of_node = package_manager().filter(|(runner, _)| suite.starts_with(runner));
        of_node.map(|(_, install)| install.into()).or_else(|| python::setup(suite))
    };
    let mut installs = Vec::from_iter(check.split(" && ").filter_map(install));
    installs.dedup();
    Some(installs.join(" && ")).filter(|all| !all.is_empty())
}

/// Returns the commands that run a script and that install.
fn package_manager() -> Option<(&'static str, &'static str)> {
    let locks = [
        ("pnpm-lock.yaml", "pnpm", "pnpm install --no-frozen-lockfile"),
        ("yarn.lock", "yarn", "yarn install"),
        ("bun.lock", "bun run", "bun install"),
        ("bun.lockb", "bun run", "bun install"),
        ("package-lock.json", "npm", "npm install"),
    ];
    let in_folder = |folder: PathBuf| locks.into_iter().find(|(lock, ..)| folder.join(lock).exists());
    project::folders_upwards().into_iter().find_map(in_folder).map(|(_, runner, install)| (runner, install))
}

fn make() -> Option<String> {
    let makefile = text("Makefile")?;
    let has_target = |target: &&str| {
        makefile.lines().any(|line| line.split_once(':').is_some_and(|it| it.0.trim_end() == *target))
    };
    ["test", "check"].into_iter().find(has_target).map(|target| format!("make {target}"))
}
