//! The linked worktrees of jobs.

use unstall_tree::Tree;

use crate::fixture::{Fixture, WITH_SUBMODULE, files, sh};

/// Opens the worktree `name`, and brings it to the state of the checkout.
fn job(it: &mut Fixture, name: &str) -> (Tree, bool) {
    let (mut tree, is_new) = Tree::worktree(&it.repo, &it.root.join("../jobs").join(name)).unwrap();
    tree.follow().unwrap();
    let from = tree.snapshot().unwrap();
    tree.switch(&from, &it.snapshot()).unwrap();
    assert_eq!(files(tree.root()), it.files());
    (tree, is_new)
}

#[test]
fn work_starts_from_the_checkouts_files_and_is_carried_back() {
    for setup in [
        "echo a > a",
        "echo a > a; save; echo mine | tee -a a u",
        "mkdir out; touch a out/x; save; git sparse-checkout set lib",
        &format!("{WITH_SUBMODULE}; echo mine >> lib/other"),
    ] {
        let mut it = Fixture::new(setup);
        let state = it.git_state();
        let (mut tree, is_new) = job(&mut it, "1");
        assert!(is_new);
        let before = tree.snapshot().unwrap();
        sh(tree.root(), "mkdir -p lib; echo work | tee -a a lib/code; save");
        let after = tree.snapshot().unwrap();
        drop(tree);
        let (mut tree, is_new) = Tree::worktree(&it.repo, &it.root.join("../jobs/1")).unwrap();
        assert_eq!((tree.snapshot().unwrap(), is_new), (after.clone(), false), "{setup}");
        it.tree.switch(&before, &after).unwrap();
        assert_eq!(it.files(), files(tree.root()));
        tree.remove().unwrap();
        assert_eq!(it.sh("ls ../jobs; git worktree list | wc -l | xargs"), "1");
        assert_eq!(it.kept("dropped/").len(), 1);
        assert_eq!(it.git_state(), state);
    }
}

#[test]
fn a_damaged_worktree_is_repaired_with_its_files() {
    for damage in [
        "rm -r .git/worktrees",
        "rm ../jobs/1/.git",
        "rm .git/worktrees/1/index",
        "rm ../jobs/1/.git; git worktree prune",
    ] {
        let mut it = Fixture::new("echo a > a; save");
        let (tree, _) = job(&mut it, "1");
        sh(tree.root(), "echo work > a");
        let path = tree.root().to_owned();
        drop(tree);
        it.sh(damage);
        let found = Tree::worktree(&it.repo, &path);
        assert_eq!(sh(&path, "cat a"), "work", "{damage}");
        if damage.ends_with("prune") {
            assert!(found.is_err(), "nothing shows that the folder is ours");
        } else {
            assert_eq!(sh(found.unwrap().0.root(), "git status --short"), " M a", "{damage}");
        }
    }
}

#[test]
fn a_deleted_worktree_is_added_again() {
    let mut it = Fixture::new("echo a > a; save");
    job(&mut it, "1");
    it.sh("rm -r ../jobs");
    assert!(job(&mut it, "1").1);
}

#[test]
fn the_checkout_or_another_repository_is_never_taken_for_a_worktree() {
    let mut it = Fixture::new(
        "touch a; save; init ../other; (cd ../other; touch b; save; git worktree add -q ../its)",
    );
    for path in [".", "../other", "../its"] {
        assert!(Tree::worktree(&it.repo, &it.root.join(path)).is_err(), "{path}");
    }
    assert!(it.tree.follow().is_err());
    assert!(it.tree.remove().is_err());
}

#[test]
fn many_are_added_at_once() {
    let it = Fixture::in_folder("touch a; save; mkdir app", "app");
    std::thread::scope(|scope| {
        for name in 0..8 {
            let (repo, path) = (&it.repo, it.root.join(format!("../jobs/{name}")));
            scope.spawn(move || {
                let (tree, _) = Tree::worktree(repo, &path).unwrap();
                assert!(tree.folder().ends_with("app") && tree.folder().is_dir());
                assert!(tree.root().join("a").exists());
            });
        }
    });
}

#[test]
fn following_moves_head_and_takes_only_the_workers_stash() {
    let mut it = Fixture::new("echo a > a; save; echo old >> a; git stash push -qm old");
    let (mut tree, _) = job(&mut it, "1");
    sh(
        tree.root(),
        "echo w >> a; git stash push -qm workers; echo w > w; save; touch staged; git add staged",
    );
    it.sh("echo new >> a; git stash push -qm new; touch b; save");
    let before = files(tree.root());
    tree.follow().unwrap();
    assert_eq!(files(tree.root()), before);
    assert_eq!(sh(tree.root(), "git rev-parse HEAD; git diff --cached"), it.sh("git rev-parse HEAD"));
    assert_eq!(it.sh("git stash list --format=%gs"), "On main: new\nOn main: old");
    assert_eq!(it.kept("").len(), 2);
}
