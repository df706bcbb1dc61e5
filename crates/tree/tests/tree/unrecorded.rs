//! What goes with a switch though no snapshot holds it: empty folders, ignored files, modes and a submodule's commit.

use std::fs;
use std::os::unix::fs::MetadataExt;

use unstall_tree::Change;

use crate::fixture::{Fixture, WITH_SUBMODULE, round_trip};

#[test]
fn a_folder_that_was_empty_stays_and_one_that_the_work_made_or_emptied_goes() {
    let mut it = Fixture::new("mkdir -p logs/old pkg; echo a > pkg/a; save");
    let change = it.change("echo l > logs/old/l; mkdir new; echo n > new/n; rm -r pkg");
    for _ in 0..2 {
        it.park(&change);
        assert_eq!(it.sh("find * -type d | xargs"), "logs logs/old pkg");
        it.tree.switch(&change.before, &change.after).unwrap();
        assert_eq!(it.sh("find * -type d | xargs"), "logs logs/old new");
    }
}

#[test]
fn a_folder_that_was_renamed_leaves_no_empty_one_behind() {
    let mut it = Fixture::new("mkdir -p crates/a; echo a > crates/a/a; save");
    let change = it.change("mv crates/a crates/b");
    it.park(&change);
    assert_eq!(it.sh("ls crates"), "a");
}

#[test]
fn ignored_files_that_were_moved_with_others_go_back_and_forth_with_them() {
    let setup = "printf '%s\\n' modules '/web/*.db' > .gitignore; mkdir -p web/src web/modules/pad
        echo a > web/a; echo b > web/src/b; echo pad > web/modules/pad/index; echo mine > web/dev.db; save";
    for work in [
        "mv web front; echo more | tee -a front/a front/c front/d",
        "mkdir apps; mv web apps/web",
        "mv web/* .; rmdir web",
    ] {
        let mut it = round_trip(Fixture::new(setup), work);
        assert!(!it.listing().contains("dev.db"), "{work}");
    }
}

#[test]
fn ignored_files_that_were_not_moved_stay() {
    let setup =
        "echo '*.db' > .gitignore; mkdir old new; echo a > old/a; echo b > new/b; echo 1 > old/my.db; save";
    round_trip(Fixture::new(setup), "mkdir other; mv old/a other/a");
}

#[test]
fn a_private_file_stays_private() {
    for work in ["echo more >> key", "rm key"] {
        let mut it = Fixture::new("echo secret > key; chmod 600 key");
        let change = it.change(work);
        it.park(&change);
        assert_eq!(fs::metadata(it.root.join("key")).unwrap().mode() & 0o777, 0o600, "{work}");
    }
}

#[test]
fn a_submodule_goes_back_to_its_commit_with_its_files() {
    let mut it = Fixture::new(WITH_SUBMODULE);
    let state = |it: &Fixture| it.sh("cd lib; git rev-parse HEAD; git status --short");
    let before = state(&it);
    let change = it.change("cd lib; echo 2 > code; echo 2 > new; save");
    let after = state(&it);

    it.park(&change);
    assert_eq!(state(&it), before);
    it.tree.switch(&change.before, &change.after).unwrap();
    assert_eq!(state(&it), after);
    assert_eq!(it.sh("git -C lib branch --show-current"), "main");
}

#[test]
fn no_data_or_library_goes_with_a_file_of_its_name() {
    let mut it = Fixture::new(
        "printf '*.db\\nout\\nnode_modules' > .gitignore; mkdir out; touch out/notes.csv; save; sleep 0.05",
    );
    let files = "node_modules/notes.js notes.db out/notes.csv";
    let change = it.change(&format!("mkdir node_modules; touch notes.py {files}"));
    it.tree.outdate_builds(&Change { before: change.after, after: change.before }, &[]).unwrap();
    assert_eq!(it.sh(&format!("ls {files} | xargs")), files);
}

#[test]
fn no_installed_tool_or_clone_goes_with_a_file_of_its_name() {
    let mut it = Fixture::new("printf '.venv\\nbuild' > .gitignore; save; sleep 0.05");
    let change = it.change(
        "touch pytest.ini zlib.c; git init -q build/zlib
        mkdir -p .venv/bin; touch .venv/bin/pytest; chmod +x .venv/bin/pytest",
    );
    it.tree.outdate_builds(&change.reversed(), &[]).unwrap();
    assert_eq!(it.sh("ls -d .venv/bin/* build/* | xargs"), ".venv/bin/pytest build/zlib");
}

#[test]
fn a_program_goes_with_its_source_and_so_do_the_compilers_notes() {
    let mut it = Fixture::new("echo bin > .gitignore; mkdir bin; touch bin/a.tsbuildinfo bin/other; save");
    let change = it.change("sleep 0.05; touch bad.c bin/bad; chmod +x bin/bad");
    it.tree.outdate_builds(&change.reversed(), &[]).unwrap();
    assert_eq!(it.sh("ls bin"), "other");
}

#[test]
fn what_a_build_made_of_a_python_file_goes_with_it() {
    let mut it = Fixture::new("echo dist > .gitignore; mkdir dist; save");
    let change = it.change("echo bad > bad.py; touch -t 209901010000 bad.py; cp bad.py dist");
    it.tree.outdate_builds(&Change { before: change.after, after: change.before }, &[]).unwrap();
    assert_eq!(it.sh("ls dist"), "");
}
