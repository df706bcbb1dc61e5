//! Ordinary commits of one change.

use std::path::Path;

use crate::fixture::{Fixture, WITH_SUBMODULE};

const LAST: &str = "git show --format='%an: %s' --name-only | xargs";

#[test]
fn a_commit_has_the_change_and_the_tick_and_nothing_of_the_users() {
    let mut it = Fixture::new(
        "seq 20 | tee a b; touch TODO.md gone; echo log > .gitignore; save
        (echo mine; seq 20) > a; echo staged >> b; git add b; touch untracked log",
    );
    let also = [it.root.join("TODO.md"), it.root.join("log"), it.root.join("absent"), "/elsewhere".into()];
    it.tree.leave_out(&also, &[]).unwrap();
    assert_eq!(it.tree.uncommitted().unwrap(), ["a", "b", "untracked"].map(Path::new));
    let change = it.change("echo work | tee -a a ./:new TODO.md; rm gone");
    for _ in 0..2 {
        it.tree.commit(&change, &also, "#1 The task").unwrap().unwrap();
    }
    assert_eq!(it.sh(LAST), "U: #1 The task :new TODO.md a gone");
    assert_eq!(it.sh("git show HEAD:a"), it.sh("seq 20; echo work"));
    assert_eq!(it.sh("git rev-list --count HEAD; git status --short"), "2\n M a\nM  b\n?? untracked");
}

#[test]
fn changes_that_landed_together_get_a_commit_each() {
    for setup in [
        ":",
        "touch a; save; git checkout -q --detach",
        "mkdir out; touch out/x; save; git sparse-checkout set in",
    ] {
        let mut it = Fixture::new(setup);
        for change in [it.change("echo 1 >> a"), it.change("echo 2 >> a")] {
            it.tree.commit(&change, &[], "Task").unwrap().unwrap();
        }
        assert_eq!(it.sh("git show HEAD~:a HEAD:a | xargs; git status --short"), "1 1 2", "{setup}");
        assert_eq!(it.sh(LAST), "U: Task a");
    }
}

#[test]
fn a_hooks_refusal_comes_with_its_words_and_changes_nothing() {
    let mut it = Fixture::new(
        "touch a; save; printf '#!/bin/sh\\necho no $(git diff --cached --name-only); false' > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit",
    );
    let (change, state) = (it.change("echo 1 > a"), it.git_state());
    assert_eq!(it.tree.commit(&change, &[], "Task").unwrap(), Err("no a".into()));
    assert_eq!(it.git_state(), state);
}

#[test]
fn what_a_hook_adds_leaves_a_clean_status() {
    let mut it = Fixture::new(
        "printf '#!/bin/sh\\necho formatted | tee a b; git add a b' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    );
    let change = it.change("echo 1 > a");
    it.tree.commit(&change, &[], "Task").unwrap().unwrap();
    assert_eq!(it.sh("git show HEAD:a; git status --short"), "formatted");
}

#[test]
fn a_change_that_builds_on_uncommitted_edits_is_refused() {
    let mut it = Fixture::new("echo 1 > a; save; echo mine > a");
    let change = it.change("echo worker > a");
    assert!(it.tree.commit(&change, &[], "Task").unwrap().unwrap_err().ends_with("uncommitted edits in a"));
}

#[test]
fn work_in_a_submodule_is_committed_there() {
    let mut it = Fixture::new(WITH_SUBMODULE);
    let change = it.change("echo 2 | tee a lib/code lib/new");
    it.tree.commit(&change, &[], "Task").unwrap().unwrap();
    assert_eq!(
        it.sh(&format!("{LAST}; git status --short; cd lib; {LAST}")),
        "U: Task a lib\nU: Task code new"
    );
}

#[test]
fn a_missing_identity_or_a_key_that_cannot_sign_is_found_beforehand() {
    let reason = |setup| Fixture::new(setup).tree.would_wait_to_commit().unwrap();
    assert_eq!(reason(":"), None);
    if std::env::var_os("GIT_AUTHOR_NAME").is_none() {
        assert!(reason("git config user.name ''").unwrap().contains("user.name"));
    }
    assert!(reason("git config commit.gpgSign true; git config gpg.program false").unwrap().contains("sign"));
}

#[test]
fn the_files_of_a_repository_that_a_generator_made_are_committed() {
    let mut it = Fixture::new("echo a > a; save");
    for work in ["init web; cd web; echo 1 > index; save", "echo 2 > web/index"] {
        let change = it.change(work);
        it.tree.commit(&change, &[], "Task").unwrap().unwrap();
        assert_eq!(it.sh(&format!("{LAST}; git status --short")), "U: Task web/index");
    }
}
