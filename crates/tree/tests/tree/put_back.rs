//! Telling work that was undone from work that was edited.

use unstall_tree::{Fate, PutBack};

use crate::fixture::{Fixture, WITH_SUBMODULE};

const COMMITTED: &str = "seq 20 | tee a b c; save one; git branch older; echo two >> c; echo d > d; save two
    touch -t 200101010000 a b c d; git update-index --refresh";
const USER: &str = "echo staged >> a; git add a; echo unstaged >> a; echo mine >> b; echo u > u; echo v > v";
const EDIT_TOP: &str = "top() { (echo worker; cat $1) > t; mv t $1; }";

/// Plays the user's edits, the landed changes and the worker's turn, and switches to what is put back.
fn night(mut it: Fixture, landed: &[&str], work: &str) -> (Fixture, PutBack) {
    let now = it.snapshot();
    let users = it.tree.since_head(now).unwrap();
    let landed: Vec<_> = landed.iter().map(|script| it.change(script)).collect();
    let mark = it.tree.mark().unwrap();
    let attempt = it.change(&format!("{EDIT_TOP}; {work}"));
    let found = it.tree.put_back(&mark, [&attempt.before; 2], &users, &landed, &attempt.after, &[]).unwrap();
    if let PutBack::Mended(tree) = &found {
        it.tree.switch(&attempt.after, tree).unwrap();
        assert_eq!(
            it.tree.put_back(&mark, [&attempt.before; 2], &users, &landed, tree, &[]).unwrap(),
            PutBack::Intact
        );
    }
    (it, found)
}

fn with(user: &str) -> Fixture {
    Fixture::new(&format!("{COMMITTED}; {user}"))
}

/// Checks that `undo` and then `work` end as `work` alone does.
#[track_caller]
fn is_mended(user: &str, landed: &[&str], undo: &str, work: &str) {
    let (expected, found) = night(with(user), landed, work);
    assert_eq!(found, PutBack::Intact, "{work}");
    let (it, found) = night(with(user), landed, &format!("{undo}; {work}"));
    assert_eq!(it.files(), expected.files(), "{undo}; {work}: {found:?}");
}

#[test]
fn the_users_work_and_landed_work_come_back() {
    let landed = ["echo landed >> b; echo l > l", "echo later >> b"];
    for undo in [
        "git reset -q --hard",
        "git clean -fdq",
        "git reset -q --hard; git clean -fdq",
        "git stash -q",
        "git stash -qu",
        "git checkout -q a",
        "git checkout -q HEAD b",
        "git checkout -q .",
        "git checkout -qf older",
        "git reset -q --hard HEAD~",
    ] {
        for work in ["echo w > w", "top a; top b; top c"] {
            is_mended(USER, &landed, undo, work);
        }
    }
}

#[test]
fn work_that_was_undone_by_hand_comes_back() {
    is_mended(USER, &[], "seq 20 > b", "echo w > w");
    is_mended(USER, &["echo l > l"], "rm u", "echo w > w");
    is_mended(":", &["echo 1 >> a; echo l > l", "echo 2 >> b; echo m > m"], "seq 20 > a; rm l", "top c");
    is_mended(":", &["seq 19 > a", "seq 19 > b"], "seq 20 > a", "top a");
}

#[test]
fn deletions_and_staged_files_come_back() {
    is_mended("rm a; echo n > n; git add n; echo u > u", &[], "git reset -q --hard", "top b");
}

#[test]
fn a_small_new_file_is_not_taken_for_a_rename() {
    is_mended(":", &["echo done > first"], "git clean -fdq", "echo done > second");
}

#[test]
fn another_branchs_commits_are_not_the_workers() {
    let side = "git checkout -q older; echo s > side; save; git checkout -q main";
    is_mended(side, &[], "git checkout -q older", "echo w > w; git add w; git commit -qm w");
}

#[test]
fn ordinary_work_is_intact() {
    let landed = ["echo 'landed line' >> c", "echo l > l; echo m > m"];
    for work in [
        "sed s/mine/rewritten/ b > t; mv t b",
        "sed 's/landed line/something else/' c > t; mv t c",
        "sed s/unstaged/rewritten/ a > t; mv t a; git status; git add -A",
        "mv u renamed",
        "mkdir moved; mv u v l m moved",
        "rm l",
        "rm b",
        "echo new > u",
        "echo w >> b; save",
        "echo w >> d; git commit -qa --amend -m amended",
        "git reset -q --soft HEAD~; echo w > w",
        "git stash -q; git stash pop -q; echo w >> b",
        "git checkout -qb feature; echo w >> b",
    ] {
        assert_eq!(night(with(USER), &landed, work).1, PutBack::Intact, "{work}");
    }
    assert_eq!(night(with("echo only > u"), &[], "mv u renamed").1, PutBack::Intact);
}

#[test]
fn an_edit_in_the_place_of_undone_work_is_tangled() {
    for undo in ["git reset -q --hard", "git checkout -q b", "git stash -q"] {
        for user in [USER, "echo mine >> b"] {
            let (_, found) = night(with(user), &[], &format!("{undo}; echo worker >> b"));
            assert_eq!(found, PutBack::Tangled(vec!["b".into()]), "{user}; {undo}");
        }
    }
}

#[test]
fn a_clean_in_a_subfolder_or_on_an_unborn_branch_is_mended() {
    let it = Fixture::in_folder("mkdir app; touch app/a; save; echo 1 | tee outside app/u", "app");
    assert_eq!(night(it, &[], "cd app; git clean -fdq").0.sh("cat app/u"), "1");
    assert_eq!(night(Fixture::new("echo 1 > u"), &[], "git clean -fdq").0.sh("cat u"), "1");
}

#[test]
fn submodules_and_files_that_are_left_out_hide_nothing() {
    let mut it = Fixture::new(&format!("{WITH_SUBMODULE}; touch TODO.md; save; echo mine | tee a u"));
    it.tree.leave_out(&[it.root.join("TODO.md")], &[]).unwrap();
    assert_eq!(night(it, &[], "git reset -q --hard; git clean -fdq").0.sh("cat a u"), "mine\nmine");
}

#[test]
fn a_reset_inside_a_submodule_is_mended() {
    let setup = format!("{WITH_SUBMODULE}; echo mine >> lib/code");
    let (it, _) = night(Fixture::new(&setup), &[], "git -C lib reset -q --hard; echo worker > lib/other");
    assert_eq!(it.sh("cat lib/code lib/other | xargs"), "1 mine worker");
}

#[test]
fn a_later_change_leaves_an_edit_one_of_five_fates() {
    for (later, fate) in [
        (r"git checkout -q a", Some(Fate::Gone)),
        ("rm a", Some(Fate::Gone)),
        (r"printf 'start\nuse three\n' > a", Some(Fate::Replaced)),
        (r"printf 'start\nuse one, two\nversion 3\n' > a", Some(Fate::Reworded)),
        (r"printf 'start\nuse three\nversion 1\n' > a", Some(Fate::Thinned)),
        ("mv a b", None),
        ("(seq 99; cat a) > b; git show HEAD:a > a", None),
    ] {
        let mut it = Fixture::new("echo start > a; save");
        let earlier = it.change(r"printf 'use one\nversion 1\n' >> a");
        let change = it.change(later);
        assert_eq!(it.repo.losses(&earlier, &change).unwrap().pop().map(|it| it.1), fate, "{later}");
    }
}

#[test]
fn a_checkout_that_was_seen_counts_after_a_commit_but_a_stash_that_was_popped_does_not() {
    for (seen, later, is_back) in [
        ("git restore .", "top a; git commit -qam work", true),
        ("git stash -q", "git stash pop -q; seq 20 > a; top a", false),
    ] {
        let mut it = with(":");
        let now = it.snapshot();
        let (users, landed) = (it.tree.since_head(now).unwrap(), [it.change("echo landed >> a")]);
        let (start, mark) = (&landed[0].after, it.tree.mark().unwrap());
        it.sh(&format!("sleep 0.05; {seen}"));
        it.tree.watch_index(&mark).unwrap();
        let now = it.change(&format!("{EDIT_TOP}; {later}")).after;

        let found = it.tree.put_back(&mark, [start; 2], &users, &landed, &now, &[]).unwrap();

        assert_eq!(matches!(found, PutBack::Mended(_)), is_back, "{seen}");
    }
}
