//! Finds the command that tests a Python project.
//!
//! Before Python 3.12, `unittest` passes if it finds no test. So it is chosen only for tests that it will find.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::project::{self, has, text};
use crate::cli::show;

const SETTINGS: [&str; 6] =
    ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements-dev.txt"];

/// Beside another language's suite, only settings are no sign of one in Python.
pub fn check(is_alone: bool) -> Option<String> {
    let tests: Vec<_> = project::files().filter(|path| is_test(path)).collect();
    let settings: Vec<_> = SETTINGS.into_iter().filter_map(text).collect();
    // A project in another language may have a script or two deep inside it.
    let is_near =
        |test: &PathBuf| test.iter().count() == 1 || test.starts_with("tests") || test.starts_with("test");
    if settings.is_empty() && !has("manage.py") && !tests.iter().any(is_near) || tests.is_empty() && !is_alone
    {
        return None;
    }
    let own_python = [("uv.lock", "uv run python"), ("poetry.lock", "poetry run python")]
        .into_iter()
        .chain([".venv/bin/python", "venv/bin/python"].map(|python| (python, python)))
        .find_map(|(file, python)| has(file).then_some(python));
    let python = own_python.unwrap_or("python3");
    let needs_pytest = has("pytest.ini")
        || settings.iter().any(|text| text.contains("pytest"))
        || tests.iter().any(|test| !is_for_unittest(test));
    Some(match own_python {
        _ if has("manage.py") && !needs_pytest => format!("{python} manage.py test"),
        Some(_) if needs_pytest || has(".venv/bin/pytest") || has("venv/bin/pytest") => {
            format!("{python} -m pytest")
        }
        None if has_pytest_module() => "python3 -m pytest".into(),
        None if needs_pytest || which::which("pytest").is_ok() => "pytest".into(),
        _ if tests.is_empty() => return None,
        _ => unittest(python, &tests),
    })
}

/// `uv run` installs what is new, but only `uv sync` removes what is no longer asked for.
///
/// That would remove the extras that a person has installed too, so it is proposed only where it changes nothing today.
pub fn setup(check: &str) -> Option<String> {
    let is_in_sync = || succeeds(Command::new("uv").args(["sync", "--check", "--frozen", "--offline"]));
    (check.starts_with("uv run ") && is_in_sync()).then(|| "uv sync".into())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn is_test(path: &Path) -> bool {
    name(path).strip_suffix(".py").is_some_and(|stem| stem.starts_with("test") || stem.ends_with("_test"))
}

/// It passes over another name, and over a test that is no method.
fn is_for_unittest(test: &Path) -> bool {
    let is_function = |line: &str| line.starts_with("def test") || line.starts_with("import pytest");
    name(test).starts_with("test") && !text(test).unwrap_or_default().lines().any(is_function)
}

/// Discovery does not enter a folder that is no package, so it starts in each of those.
fn unittest(python: &str, tests: &[PathBuf]) -> String {
    let is_start = |folder: &&Path| folder.as_os_str().is_empty() || !folder.join("__init__.py").exists();
    let starts: BTreeSet<_> =
        tests.iter().filter_map(|test| test.ancestors().skip(1).find(is_start)).collect();
    let commands = starts.into_iter().map(|start| match &*start.to_string_lossy() {
        "" => format!("{python} -m unittest"),
        folder => format!("{python} -m unittest discover -s {}", show::command([folder])),
    });
    commands.collect::<Vec<_>>().join(" && ")
}

/// It asks outside the project, so that none of the project's code runs.
fn has_pytest_module() -> bool {
    succeeds(Command::new("python3").args(["-c", "import pytest"]).current_dir("/"))
}

fn succeeds(command: &mut Command) -> bool {
    command.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}
