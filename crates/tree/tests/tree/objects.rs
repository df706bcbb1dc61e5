//! Work on snapshots that touches no file.

use std::fs;
use std::path::{Path, PathBuf};

use unstall_tree::{Change, ChangeKind, Repo, Snapshot};

use crate::fixture::Fixture;

#[test]
fn a_change_applies_without_an_earlier_one_unless_they_conflict() {
    let mut it = Fixture::new("seq 20 > a; save");
    let first = it.change("seq 20 | sed s/^1$/first/ > a; mkdir d; echo x > d/x");
    let second = it.change("echo second >> a");
    let third = it.change("sed s/first/third/ a > b; mv b a");
    let merged = it.repo.apply(&second, &first.before).unwrap().unwrap();
    assert_eq!(it.sh(&format!("git show {merged}:a")), it.sh("seq 20; echo second"));
    let revert = Change { before: first.after, after: first.before.clone() };
    assert_eq!(it.repo.apply(&revert, &second.after).unwrap(), Some(merged));
    assert_eq!(it.repo.apply(&third, &first.before).unwrap(), None);
    let overlaid = it.repo.overlay(&third, &first.before).unwrap();
    assert_eq!(
        it.sh(&format!("git ls-tree --name-only {overlaid}; git show {overlaid}:a")),
        it.sh("echo a; cat a")
    );
}

#[test]
fn paths_are_named_with_what_happened_to_them() {
    let mut it = Fixture::new("echo e > edited; echo g > gone; seq 50 > old; save");
    let change = it.change("echo more >> edited; rm gone; mv old moved; echo n > new");
    let paths: Vec<_> = it.repo.paths(&change).unwrap().into_iter().map(|it| (it.path, it.kind)).collect();
    let expected = [
        ("edited", ChangeKind::Modified),
        ("gone", ChangeKind::Deleted),
        ("moved", ChangeKind::Renamed),
        ("new", ChangeKind::Added),
    ];
    assert_eq!(paths, expected.map(|(path, kind)| (PathBuf::from(path), kind)));
}

#[test]
fn globs_start_from_the_folder() {
    let mut it = Fixture::in_folder("mkdir -p app/ci/deep; seq 50 > app/check; save", "app");
    let change = it.change("touch top.sh app/a.sh app/ci/deep/b.sh; mv app/check app/moved");
    let touched = |globs: &[&str], files: &[PathBuf]| {
        let globs: Vec<_> = globs.iter().map(|glob| glob.to_string()).collect();
        let paths = it.repo.touched(&change, &globs, files).unwrap();
        paths.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(touched(&["*.sh"], &[]), "app/a.sh app/ci/deep/b.sh");
    assert_eq!(touched(&["./*.sh"], &[]), "app/a.sh");
    assert_eq!(touched(&["*.sh", "!a.sh"], &[]), "app/ci/deep/b.sh");
    assert_eq!(touched(&["../*.sh", "../../*"], &[]), "top.sh");
    for folder in ["ci", "ci/", "ci/**", "deep"] {
        assert_eq!(touched(&[folder], &[]), "app/ci/deep/b.sh", "{folder}");
    }
    assert_eq!(touched(&[], &[it.root.join("app/check")]), "app/check");
}

#[test]
fn a_patch_applies_whatever_the_diff_settings() {
    let mut it = Fixture::new(
        "seq 9 > a; seq 50 > old; echo '* diff=upper' > .gitattributes; save
        git config diff.noprefix true; git config diff.context 0; git config color.ui always
        git config diff.external false; git config diff.upper.textconv 'sed s/^/x/'",
    );
    let change = it.change(r"echo more >> a; chmod +x a; mv old new; printf '\0\1' > binary");
    fs::write(it.root.join("../patch"), it.repo.patch(&change).unwrap()).unwrap();
    it.park(&change);
    assert_eq!(it.change("git apply ../patch"), change);
}

#[test]
fn one_git_gives_patch_after_patch_and_passes_over_what_is_gone() {
    let mut it = Fixture::new("");
    let changes =
        [r"printf ': end\n\0' > a", "echo lost > b", "echo ': end' > c", "true"].map(|step| it.change(step));
    let mut expected = changes.each_ref().map(|change| it.repo.patch(change).ok());
    it.sh("rm -f .git/objects/$(git hash-object b | sed 's,..,&/,')");
    expected[1] = None;
    let no_tree = Change { after: "1".repeat(40).parse().unwrap(), ..changes[0].clone() };

    let mut patches = Repo::find(&it.root).unwrap().unwrap().patches();

    assert_eq!(patches.of(&no_tree), None);
    assert_eq!(changes.each_ref().map(|change| patches.of(change)), expected);
}

#[test]
fn a_kept_change_outlasts_garbage_collection_and_needs_no_identity_key_or_hook() {
    let mut it = Fixture::new(
        "git config user.name ''; git config commit.gpgSign true; git config gpg.program false
        printf '#!/bin/sh\\nfalse' > .git/hooks/reference-transaction; chmod +x .git/hooks/*",
    );
    let change = it.change("echo work > a");
    it.repo.keep("parked/one", &change, "The task").unwrap();
    it.repo.keep("other", &change, "").unwrap();
    it.park(&change);
    it.sh("git -c core.hooksPath=none gc -q --prune=now; git fsck --strict");
    assert_eq!(it.sh("git show --format=%s --name-only refs/unstall/parked/one"), "The task\n\na");
    assert_eq!(it.kept("park"), ["parked/one"]);
    it.repo.forget(&["parked/one".into(), "never".into()]).unwrap();
    assert_eq!(it.kept(""), ["other"]);
}

#[test]
fn a_union_has_the_lines_of_both_sides() {
    let it = Fixture::new(":");
    assert_eq!(it.repo.union(b"a\n", b"a\nours\n", b"a\ntheirs\n").unwrap(), b"a\nours\ntheirs\n");
    assert_eq!(it.repo.union(b"", b"ours", b"theirs").unwrap(), b"ours\ntheirs");
}

#[test]
fn only_a_whole_id_is_a_snapshot() {
    let snapshot = Fixture::new(":").snapshot();
    assert_eq!(snapshot.to_string().parse::<Snapshot>().unwrap(), snapshot);
    for text in ["", "HEAD", "abc123", "--output=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"] {
        assert!(text.parse::<Snapshot>().is_err(), "{text}");
    }
}

#[test]
fn a_snapshot_that_was_pruned_is_an_error() {
    let mut it = Fixture::new("echo a > a");
    let change = Change { before: it.snapshot(), after: "1".repeat(40).parse().unwrap() };
    assert!(it.tree.switch(&change.before, &change.after).is_err());
    assert!(it.repo.keep("lost", &change, "").is_err());
    assert!(Path::exists(&it.root.join("a")));
}

#[test]
fn lines_that_are_only_added_to_prose_apply_beside_others_that_are_gone() {
    let mut it = Fixture::new("seq 3 > a.md; printf '\\0' > b.md; save");
    let first = it.change("(echo top1; cat a.md; echo end1) > c; mv c a.md; echo 1 >> b.md");
    let second = it.change("(echo top2; cat a.md; echo end2) > c; mv c a.md");
    let merged = it.repo.apply_additions(&second, &first.before).unwrap().unwrap();
    assert_eq!(it.sh(&format!("git show {merged}:a.md")), it.sh("echo top2; seq 3; echo end2"));
    for script in ["sed s/^top2/xtop2/ a.md > c; mv c a.md", "echo 2 >> b.md", "rm a.md"] {
        let change = it.change(script);
        assert_eq!(it.repo.apply_additions(&change, &first.before).unwrap(), None, "{script}");
    }
}

#[test]
fn code_takes_such_lines_only_at_the_margin_of_its_end() {
    for (script, applies) in [
        ("printf '\\ndef b():\\n    pass\\n' >> a.py", true),
        ("echo '    purge()' >> a.py", false),
        ("(echo @skip; cat a.py) > c; mv c a.py", false),
    ] {
        let mut it = Fixture::new("seq 5 > a.py; save");
        let first = it.change("(echo import os; cat a.py; echo 'def a():') > c; mv c a.py");
        let change = it.change(script);
        assert_eq!(it.repo.apply_additions(&change, &first.before).unwrap().is_some(), applies, "{script}");
    }
}
