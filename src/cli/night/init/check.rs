//! Finds the command that tests a project.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

/// Returns the test command of each kind of project that the working directory holds.
pub fn find() -> Vec<String> {
    [rust, go, node, python, make].into_iter().filter_map(|find| find()).collect()
}

fn has(path: &str) -> bool {
    Path::new(path).exists()
}

fn text(path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').into())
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
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun run"),
        ("bun.lockb", "bun run"),
    ];
    Some(format!(
        "{} test",
        locks.into_iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, runner)| runner)
    ))
}

fn python() -> Option<String> {
    let has_tests = |folder: &&str| {
        let mut names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.any(|name| name.to_str().is_some_and(|it| it.contains("test") && it.ends_with(".py")))
    };
    let tests = ["tests", "test", "."].into_iter().find(has_tests);
    let settings =
        ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements-dev.txt"];
    let settings: Vec<_> = settings.into_iter().filter_map(text).collect();
    if tests.is_none() && settings.is_empty() {
        return None;
    }
    let python = [("uv.lock", "uv run python"), ("poetry.lock", "poetry run python")]
        .into_iter()
        .chain([".venv/bin/python", "venv/bin/python"].map(|python| (python, python)))
        .find_map(|(file, python)| has(file).then_some(python));
    let uses_pytest = has("pytest.ini") || settings.iter().any(|text| text.contains("pytest"));
    Some(match (python, tests) {
        (Some(python), _) if uses_pytest || has(".venv/bin/pytest") || has("venv/bin/pytest") => {
            format!("{python} -m pytest")
        }
        (None, _) if has_pytest_module() => "python3 -m pytest".into(),
        (None, _) if uses_pytest || which::which("pytest").is_ok() => "pytest".into(),
        (python, tests) => {
            // Discovery does not enter a folder that is no package.
            let start = tests.filter(|folder| *folder != "." && !has(&format!("{folder}/__init__.py")));
            let start = start.map(|folder| format!(" discover -s {folder}")).unwrap_or_default();
            format!("{} -m unittest{start}", python.unwrap_or("python3"))
        }
    })
}

/// It asks outside the project, so that none of the project's code runs.
fn has_pytest_module() -> bool {
    let mut python = Command::new("python3");
    python.args(["-c", "import pytest"]).current_dir("/").stdin(Stdio::null());
    python.output().is_ok_and(|output| output.status.success())
}

fn make() -> Option<String> {
    let makefile = text("Makefile")?;
    let has_target = |target: &&str| {
        makefile.lines().any(|line| line.split_once(':').is_some_and(|it| it.0.trim_end() == *target))
    };
    ["test", "check"].into_iter().find(has_target).map(|target| format!("make {target}"))
}
