//! Going back to the user's branch, index and stash list.

use unstall_tree::Tree;

use crate::fixture::Fixture;

const BUSY_USER: &str = "echo 1 | tee a b; save one; git branch older; echo 2 >> b; save two
    for name in first second; do echo $name >> a; git stash push -qm $name; done
    echo staged >> a; git add a; echo unstaged >> a; echo u > untracked; echo i > intended; git add -N intended";

/// Runs `work` after a mark, and goes back after a restart. Returns git's state from before.
#[track_caller]
fn go_back(it: &mut Fixture, work: &str, keep_commits: bool) -> String {
    let (state, mark) = (it.git_state(), it.tree.mark().unwrap());
    it.sh(work);
    let files = it.files();
    it.tree = Tree::open(&it.repo).unwrap();
    it.tree.go_back(&mark, keep_commits).unwrap();
    let once = it.git_state();
    it.tree.go_back(&mark, keep_commits).unwrap();
    assert_eq!(it.git_state(), once, "{work}");
    assert_eq!(it.files(), files, "{work}");
    assert_eq!(it.tree.unfinished_operation(), None, "{work}");
    state
}

#[test]
fn whatever_the_worker_does_to_git_is_undone() {
    let conflict = "git reset -q --hard; git checkout -qb side older; echo side > b; save";
    for work in [
        ":",
        "git reset -q --hard",
        "git reset -q --hard HEAD~",
        "git add -A",
        "git rm -rq --cached -f .",
        "save bad",
        "git commit -q --amend -m amended",
        "git reset -q; git stash -qu",
        "git stash clear",
        "git stash drop -q 'stash@{1}'",
        "git reset -q --hard; git stash pop -q",
        "git checkout -q older",
        "git checkout -qb feature; save; git branch -qD main",
        "git checkout -q --detach; save",
        "git checkout -q --orphan fresh",
        &format!("{conflict}; git checkout -q main; git merge side || :"),
        &format!("{conflict}; git checkout -q main; git rebase side || :"),
        &format!("{conflict}; git checkout -q main; git rebase --apply side || :"),
        &format!("{conflict}; git checkout -q main; git cherry-pick side || :"),
    ] {
        let mut it = Fixture::new(BUSY_USER);
        let state = go_back(&mut it, work, false);
        assert_eq!(it.git_state(), state, "{work}");
    }
}

#[test]
fn unborn_detached_and_oddly_named_branches() {
    for setup in [
        "echo a > a",
        "echo a > a; git add a",
        "touch a; save; git checkout -q --detach",
        "git checkout -qb é\\'%",
    ] {
        let mut it = Fixture::new(setup);
        let state = go_back(&mut it, "echo w > w; save bad; git checkout -qb other", false);
        assert_eq!(it.git_state(), state, "{setup}");
    }
}

#[test]
fn the_workers_commits_and_stashes_go_under_refs() {
    let mut it = Fixture::new(BUSY_USER);
    go_back(&mut it, "save bad; echo w >> a; git stash push -qm workers", false);
    let subjects = it.sh("git for-each-ref --format='%(subject)' refs/unstall");
    assert_eq!(subjects, "bad\nOn main: workers");
}

#[test]
fn commits_that_are_kept_end_on_the_marked_branch_beside_the_staged_work() {
    for start in [":", "git checkout -qb feature", "git checkout -q --detach"] {
        let mut it = Fixture::new(BUSY_USER);
        let status = it.sh("git status --short --branch");
        go_back(&mut it, &format!("{start}; echo w > w; git reset -q; git add w; git commit -qm good"), true);
        assert_eq!(it.sh("git log --format=%s | xargs"), "good two one");
        assert_eq!(it.sh("git status --short --branch"), status);
    }
}

#[test]
fn a_reset_to_behind_the_mark_is_undone_even_if_commits_are_kept() {
    let mut it = Fixture::new(BUSY_USER);
    let state = go_back(&mut it, "git reset -q --hard HEAD~; save astray", true);
    assert_eq!(it.git_state(), state);
    assert_eq!(it.kept("dropped/").len(), 1);
}

#[test]
fn the_branch_does_not_go_behind_a_pushed_commit() {
    let mut it =
        Fixture::new("touch a; save one; git init -q --bare ../remote; git remote add origin ../remote");
    go_back(&mut it, "touch b; save pushed; git push -q origin main; touch c; save local", false);
    assert_eq!(it.sh("git log --format=%s | xargs; git status --short"), "pushed one\n?? c");
}

#[test]
fn the_lock_of_a_killed_worker_is_cleared() {
    let mut it = Fixture::new(BUSY_USER);
    let state = go_back(&mut it, "git add -A; touch .git/index.lock", false);
    assert_eq!(it.git_state(), state);
    assert!(!it.root.join(".git/index.lock").exists());
}
