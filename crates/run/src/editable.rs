//! Finds the folders of the checkout from which Python imports wherever it runs, as after `pip install -e .`.
//!
//! A check in a worktree would otherwise test the checkout, and pass whatever the worker had done.

use std::path::{Path, PathBuf};
use std::process::Command;

use unstall_tree::listed_paths;

/// Prints those under the folder that it is given. Setuptools may map packages instead of adding to the path.
const LIST_FOLDERS: &str = r#"
import os, sys
root = sys.argv[1]
finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
mapped = [os.path.dirname(path) for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
for path in map(os.path.realpath, filter(None, sys.path + mapped)):
    if (path + "/").startswith(root + "/") and not (path + "/").startswith(os.path.realpath(sys.prefix) + "/"):
        sys.stdout.buffer.write(os.fsencode(os.path.relpath(path)) + b"\0")
"#;

/// Returns those under `root`, from `directory`. It asks the Python on the path, and each environment's there.
pub fn imported_folders(root: &Path, directory: &Path) -> Vec<PathBuf> {
    let entries = [root, directory].into_iter().flat_map(Path::read_dir).flatten().flatten();
    let environments = entries.map(|entry| entry.path()).filter(|it| it.join("pyvenv.cfg").exists());
    let mut folders = Vec::new();
    for python in environments.map(|it| it.join("bin/python")).chain(["python3".into()]) {
        let asked = Command::new(python).args(["-c", LIST_FOLDERS]).arg(root).current_dir(directory).output();
        let listed = asked.map(|output| output.stdout).unwrap_or_default();
        for folder in listed_paths(&listed) {
            folders.extend((!folders.contains(&folder)).then_some(folder));
        }
    }
    folders
}
