//! Snapshots, and switches between them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use unstall_tree::{Change, Repo, Snapshot, Tree, TreeError};

use crate::fixture::{Fixture, WITH_SUBMODULE, rerun, round_trip, sh};

const EDITS: &str = "echo worker >> a; rm b; mkdir -p new/deep; echo c > new/deep/c";
const FILES: &str = "echo a > a; echo b > b";

#[test]
fn staged_unstaged_untracked_and_stashed_work_stays() {
    let setup = "echo a > a; echo b > b; save; echo s >> a; git stash -q; echo 1 >> a; git add a; echo 2 >> a
        echo u > u; echo i > i; git add -N i";
    round_trip(Fixture::new(setup), EDITS);
}

#[test]
fn on_an_unborn_branch() {
    round_trip(Fixture::new(FILES), EDITS);
    round_trip(Fixture::new(":"), FILES);
}

#[test]
fn on_a_detached_head() {
    round_trip(Fixture::new(&format!("{FILES}; save; git checkout -q --detach")), EDITS);
}

#[test]
fn in_a_linked_worktree_of_the_user() {
    round_trip(
        Fixture::in_folder(&format!("{FILES}; save; git worktree add -q ../linked"), "../linked"),
        EDITS,
    );
}

#[test]
fn in_a_subfolder_which_outlasts_its_last_file() {
    let mut it = Fixture::in_folder(&format!("{FILES}; save; mkdir app"), "app");
    assert_eq!(it.tree.folder(), it.root.join("app"));
    let change = it.change("echo x > app/x");
    it.park(&change);
    assert!(it.root.join("app").is_dir());
    round_trip(it, "echo x > app/x; echo outside >> a");
}

#[test]
fn with_a_split_index_and_long_hashes() {
    round_trip(Fixture::new(&format!("git config core.splitIndex true; {FILES}; save")), EDITS);
    round_trip(Fixture::new(&format!("rm -rf .git; git init -q --object-format=sha256; {FILES}")), EDITS);
}

#[test]
fn links_binary_files_modes_and_renames() {
    let setup =
        r"printf '\0\1\377' > bin; echo s > script; ln -s bin link; seq 100 > old; echo f > file; save";
    let work =
        r"printf '\0\2' > bin; chmod +x script; ln -sf nowhere link; mv old new; rm file; ln -s new file";
    round_trip(Fixture::new(setup), work);
}

#[test]
fn files_folders_and_links_swap_places() {
    let setup =
        "echo f > f; mkdir d e real; echo x > d/x; echo x > e/x; echo real > real/x; ln -s real l; save";
    let work = "rm -r f d e l; mkdir f l; echo y > f/y; echo d > d; ln -s real e; echo mine > l/x";
    round_trip(Fixture::new(setup), work);
}

#[test]
fn any_snapshot_of_a_random_history_can_be_returned_to() {
    let paths = ["a", "a/a", "a/b", "a/a/a", "b", "b/a", "c.py", "lib/code", "lib/a/a"];
    let writes = ["echo $$ >", "echo same >", "ln -s ../b", "ln -s a", "mkdir", "cp ../script", ":"];
    let seeds = std::env::var("UNSTALL_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut it = Fixture::new(&format!("{WITH_SUBMODULE}; touch ../script; chmod +x ../script"));
        let mut history = vec![(it.snapshot(), it.files())];
        for step in 0..15 {
            for _ in 0..random.usize(1..4) {
                let (path, write) = (random.choice(paths).unwrap(), random.choice(writes).unwrap());
                let parents = Path::new(path).ancestors().skip(1).filter(|it| it.file_name().is_some());
                for parent in parents.map(|parent| it.root.join(parent)).collect::<Vec<_>>().iter().rev() {
                    let _ = fs::remove_file(parent);
                }
                let git = random.choice([":", ":", "git add -A", "save"]).unwrap();
                it.sh(&format!("rm -rf {path}; mkdir -p $(dirname {path}); {write} {path}; {git} || :"));
            }
            let now = it.snapshot();
            history.push((now.clone(), it.files()));
            let (then, files) = random.choice(&history).unwrap();
            it.tree.switch(&now, then).unwrap_or_else(|error| panic!("seed {seed}, step {step}: {error}"));
            assert_eq!((&it.files(), &it.snapshot()), (files, then), "seed {seed}, step {step}");
        }
    }
}

#[test]
fn odd_names() {
    let not_utf8 = if cfg!(target_os = "linux") { r#""$(printf 'caf\351')""# } else { "" };
    let write = |text| {
        format!(
            r#"for name in 'a
b' -n ':(top)x' ':!y' '*' '[a]' ' s ' '"q"' 'b\s' é HEAD {not_utf8}; do echo {text} >> "./$name"; done"#
        )
    };
    round_trip(Fixture::new("echo a > a; save"), &write("new"));
    round_trip(Fixture::new(&format!("{}; save", write("old"))), &write("new"));
    round_trip(Fixture::in_folder("init 'x\ny'; echo a > 'x\ny/a'; echo b > 'x\ny/b'", "x\ny"), EDITS);
}

#[test]
#[cfg(target_os = "linux")]
fn a_rename_that_differs_only_in_case() {
    for ignore_case in [false, true] {
        let setup = format!(
            "echo a > readme; mkdir src; echo b > src/b; save; git config core.ignoreCase {ignore_case}"
        );
        round_trip(Fixture::new(&setup), "mv readme README; mv src Src");
    }
}

#[test]
fn line_endings_come_back_as_they_were() {
    let files = r"printf 'a\r\nb\r\n' > dos; printf 'a\nb\n' > unix";
    for setting in
        ["git config core.autocrlf true", "git config core.autocrlf input", "echo '* text' > .gitattributes"]
    {
        let setup = format!("{setting}; {files}; save; git config core.safecrlf true; cat dos unix > mixed");
        round_trip(Fixture::new(&setup), r"echo c | tee -a dos unix mixed; printf 'x\r\ny\n' > new");
    }
}

#[test]
fn what_a_filter_strips_comes_back() {
    let setup = "git config filter.strip.clean 'grep -v output'; echo '*.nb filter=strip' > .gitattributes
        printf 'code\\noutput 1\\n' > a.nb; save";
    let mut it = round_trip(Fixture::new(setup), r"printf 'more\noutput 2\n' > a.nb");
    let snapshot = it.snapshot();
    assert_eq!(it.sh(&format!("git show {snapshot}:a.nb")), "more");
}

#[test]
fn what_a_filter_strips_stays_in_a_version_that_was_made_elsewhere() {
    let mut it = Fixture::new(
        r"git config filter.strip.clean 'sed /output/d'; echo '*.nb filter=strip' > .gitattributes
        printf 'new\nb\n' > a.nb; save; printf 'a\nb\noutput\n' > a.nb; save",
    );
    let (from, to): (_, Snapshot) = (it.snapshot(), it.sh("git rev-parse HEAD~^{tree}").parse().unwrap());

    it.tree.switch(&from, &to).unwrap();

    assert_eq!((it.sh("xargs < a.nb"), it.snapshot()), ("new b output".into(), to.clone()));
    assert_eq!(it.sh("ls .git/unstall/filtered"), "");

    it.tree.switch(&to, &it.repo.empty()).unwrap();

    assert_eq!(it.sh("cat .git/unstall/filtered/*-a.nb | xargs"), "new b output");
}

#[test]
fn a_filter_is_applied_both_ways() {
    let setup = "for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done
        echo 'a filter=rot' > .gitattributes; echo a > a; echo b > b; save";
    round_trip(Fixture::new(setup), EDITS);
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let setup =
            format!("mkdir in out; echo 1 | tee in/x out/x; save; git sparse-checkout set {index} in");
        let mut it = round_trip(Fixture::new(&setup), "echo 2 > in/x; mkdir out; echo new > out/new");
        assert_eq!(it.listing(), "in/x out/new out/x");
        let change = it.change("echo written > out/x");
        assert_eq!(it.sh(&format!("git show {}:out/x", change.after)), "written");
    }
}

#[test]
fn files_that_git_is_told_not_to_look_at() {
    let setup = "echo a > a; echo b > b; save; git update-index --assume-unchanged a
        git update-index --skip-worktree b; echo mine | tee -a a b";
    round_trip(Fixture::new(setup), "echo worker | tee -a a b");
}

#[test]
fn a_tracked_file_that_matches_an_ignore_rule() {
    let setup = "echo '*.gen' > .gitignore; echo 1 | tee a.gen ignored.gen; git add -f a.gen; save";
    let mut it = round_trip(Fixture::new(setup), "echo 2 > a.gen");
    it.change("rm a.gen");
    it.sh("echo 3 | tee a.gen forced.gen; git add -f forced.gen");
    assert_eq!(it.listing(), ".gitignore a.gen forced.gen");
}

#[test]
fn a_file_that_a_change_stops_ignoring_is_neither_recorded_nor_deleted() {
    for work in ["echo other > .gitignore", "rm .gitignore"] {
        let it = Fixture::new(
            "printf '.env\\nbuild/\\n' > .gitignore; save; mkdir build; echo 1 | tee .env build/x",
        );
        let mut it = round_trip(it, work);
        it.tree = Tree::open(&it.repo).unwrap();
        assert!(!it.listing().contains(".env") && !it.listing().contains("build"));
        it.sh("git add .env");
        assert!(it.listing().contains(".env"));
    }
}

#[test]
fn a_new_file_under_a_rule_that_the_change_removes_is_part_of_it() {
    let it = Fixture::new("echo lib > .gitignore; save");
    round_trip(it, ": > .gitignore; mkdir lib; echo new > lib/new");
}

#[test]
fn a_file_that_a_change_starts_ignoring_stays() {
    let mut it = Fixture::new("echo a > a; save; echo mine > notes");
    let change = it.change("printf 'notes\\ndeps\\n' > .gitignore; mkdir deps; echo x > deps/x");
    it.park(&change);
    assert_eq!(it.snapshot(), change.before);
    assert_eq!(it.sh("cat notes deps/x"), "mine\nx");
}

#[test]
fn an_ignored_file_in_the_way_is_kept() {
    for (work, users) in [("echo w > x", "x"), ("mkdir x; echo w > x/y", "x"), ("echo w > x", "x/y")] {
        let mut it = Fixture::new("echo a > a; save");
        let change = it.change(work);
        let after = it.files();
        it.park(&change);
        it.sh(&format!("echo x > .git/info/exclude; mkdir -p $(dirname {users}); echo mine > {users}"));
        it.tree.switch(&change.before, &change.after).unwrap();
        assert_eq!(it.files(), after);
        let name = &it.kept("overwritten/")[0];
        assert_eq!(it.sh(&format!("git show refs/unstall/{name}:{users}")), "mine");
    }
}

#[test]
fn a_file_that_changed_meanwhile_stops_the_whole_switch() {
    for meanwhile in
        ["echo user >> a", "echo user > b", "rm a", "echo user > new/deep/c", "mkdir b; echo u > b/u"]
    {
        let mut it = Fixture::new(&format!("{FILES}; save"));
        let change = it.change(EDITS);
        it.sh(meanwhile);
        let files = it.files();
        assert!(
            matches!(it.tree.switch(&change.after, &change.before), Err(TreeError::Moved)),
            "{meanwhile}"
        );
        assert_eq!(it.files(), files);
    }
}

#[test]
fn a_touch_or_an_edit_elsewhere_does_not_stop_it() {
    let mut it = Fixture::new(&format!("{FILES}; save"));
    let change = it.change("echo worker > a");
    it.sh("touch -t 200101010000 a; echo user > b");
    it.park(&change);
    assert_eq!(it.sh("cat a b"), "a\nuser");
    it.tree = Tree::open(&it.repo).unwrap();
    it.tree.switch(&change.before, &change.after).unwrap();
    assert_eq!(it.sh("cat a b"), "worker\nuser");
}

#[test]
fn only_files_that_differ_get_a_new_time() {
    let mut it = Fixture::new(&format!("{FILES}; touch -t 200101010000 a b; save"));
    let time = |root: &Path, name| root.join(name).metadata().unwrap().mtime();
    let old = time(&it.root, "a");
    let change = it.change("echo worker > a");
    it.park(&change);
    assert!(time(&it.root, "a") > old);
    assert_eq!(time(&it.root, "b"), old);
}

#[test]
fn two_versions_of_a_python_file_never_share_a_second() {
    let mut it = Fixture::new("echo x=1 > m.py; save");
    let Change { mut before, mut after } = it.change("echo x=2 > m.py");
    let mut seen = Vec::new();
    for _ in 0..6 {
        let version = (it.root.join("m.py").metadata().unwrap().mtime(), after.clone());
        assert!(seen.iter().all(|(second, content)| *second != version.0 || *content == version.1));
        seen.push(version);
        it.tree.switch(&after, &before).unwrap();
        std::mem::swap(&mut before, &mut after);
    }
}

#[test]
fn what_is_left_out_is_neither_recorded_nor_touched() {
    let mut it = Fixture::in_folder(
        "mkdir -p app/log; echo 1 | tee a app/TODO.md app/notes.txt app/log/x; save",
        "app",
    );
    let old = it.snapshot();
    it.sh("ln -s repo ../link");
    let files = [it.root.join("../link/app/TODO.md"), it.root.join("app/log"), PathBuf::from("/elsewhere")];
    it.tree.leave_out(&files, &["*.txt".into()]).unwrap();
    it.sh("echo 2 | tee a a.txt app/TODO.md app/notes.txt app/log/y");
    assert_eq!(it.listing(), "a a.txt");
    let now = it.snapshot();
    it.tree.switch(&now, &old).unwrap();
    assert_eq!(it.sh("cat a app/TODO.md app/notes.txt app/log/y | xargs"), "1 2 2 2");
    assert_eq!(it.listing(), "a");
    assert_eq!(it.tree.files_matching(&["*.txt".into()]).unwrap(), [Path::new("app/notes.txt")]);
    it.tree.leave_out(&[], &[]).unwrap();
    assert_eq!(it.listing(), "a app/TODO.md app/log/x app/log/y app/notes.txt");
}

#[test]
fn ignored_files_match_a_glob_that_names_them() {
    let it = Fixture::new(
        "printf 'notes\\nbuild\\nA.md\\n' > .gitignore; mkdir notes build; touch notes/n.md build/b.md A.md",
    );
    let matching = |glob: &str| it.tree.files_matching(&[glob.into()]).unwrap();
    assert_eq!(matching("*.md"), [Path::new("A.md")]);
    for glob in ["notes", "notes/", "./notes/*.md"] {
        assert_eq!(matching(glob), [Path::new("notes/n.md")], "{glob}");
    }
}

#[test]
fn edits_inside_a_submodule() {
    let it = Fixture::new(&format!("{WITH_SUBMODULE}; echo mine >> lib/other"));
    let it = round_trip(it, "echo worker >> lib/code; echo new > lib/new; rm lib/other");
    assert_eq!(it.sh("git -C lib status --short | xargs"), "M code D other ?? new");
}

#[test]
fn a_submodule_that_is_checked_out_during_the_run_is_left_alone() {
    let mut it = Fixture::new(&format!("{WITH_SUBMODULE}; git submodule -q deinit lib"));
    assert!(it.change("git -c protocol.file.allow=always submodule -q update --init").is_empty());
}

#[test]
fn edits_inside_nested_repositories() {
    let it = Fixture::new(
        "echo a > a; save; init empty; init old; echo 1 > old/x; init old/inner; echo 1 > old/inner/y",
    );
    round_trip(it, "echo 2 | tee old/x old/inner/y; init new; echo 1 > new/z");
}

#[test]
fn a_worktree_inside_the_checkout_is_not_part_of_it() {
    assert_eq!(Fixture::new("echo a > a; save; git worktree add -q inside").listing(), "a");
}

#[test]
fn a_snapshot_outlasts_locks_hooks_pipes_and_unreadable_files() {
    let mut it = Fixture::new(&format!("{FILES}; save"));
    it.sh("touch .git/index.lock; rm b; mkfifo b pipe; echo new | tee new secret; chmod 0 secret
        printf '#!/bin/sh\\ntouch hooked' > .git/hooks/post-index-change; chmod +x .git/hooks/*");
    let expected = if fs::read(it.root.join("secret")).is_ok() { "a new secret" } else { "a new" };
    assert_eq!(it.listing(), expected);
    assert!(!it.root.join("hooked").exists());
}

#[test]
fn a_snapshot_outlasts_files_that_come_and_go() {
    let mut it = Fixture::new(&format!("{FILES}; save"));
    let (folder, done) = (it.root.join("busy"), AtomicBool::new(false));
    let results: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                fs::create_dir(&folder).unwrap();
                (0..20)
                    .for_each(|name| fs::write(folder.join(name.to_string()), vec![name; 50_000]).unwrap());
                fs::remove_dir_all(&folder).unwrap();
            }
        });
        let results = (0..40).map(|_| it.tree.snapshot()).collect();
        done.store(true, Ordering::Relaxed);
        results
    });
    assert!(results.iter().all(Result::is_ok), "{results:?}");
    assert_eq!(it.listing(), "a b");
}

#[test]
fn a_conflict_in_the_real_index_is_recorded_as_the_file_stands() {
    let mut it = Fixture::new(
        "echo a > a; save; git checkout -qb side; echo side > a; save; git checkout -q main; echo main > a; save
        git merge side || :",
    );
    assert_eq!(it.tree.unfinished_operation(), Some("a merge"));
    let snapshot = it.snapshot();
    assert_eq!(it.sh(&format!("git show {snapshot}:a")), it.sh("cat a"));
}

#[test]
fn the_variables_of_a_hook_are_not_followed() {
    if std::env::var_os("UNSTALL_TEST_IN_HOOK").is_some() {
        round_trip(Fixture::new(&format!("{FILES}; save")), EDITS);
        return;
    }
    let other = Fixture::new("echo other > other; save");
    let (git_dir, index, state) = (other.root.join(".git"), other.root.join(".git/index"), other.git_state());
    let environment =
        [("UNSTALL_TEST_IN_HOOK", &*git_dir), ("GIT_DIR", &git_dir), ("GIT_INDEX_FILE", &index)];
    rerun("switching::the_variables_of_a_hook_are_not_followed", &environment);
    assert_eq!(other.git_state(), state);
}

#[test]
fn a_checkout_is_shared_while_another_process_has_it_open() {
    if let Some(root) = std::env::var_os("UNSTALL_TEST_SHARED") {
        let tree = Tree::open(&Repo::find(root.as_ref()).unwrap().unwrap()).unwrap();
        assert!(tree.is_shared().unwrap());
        // As after `kill -9`, its folder stays behind.
        return std::mem::forget(tree);
    }
    let it = Fixture::new(":");
    rerun(
        "switching::a_checkout_is_shared_while_another_process_has_it_open",
        &[("UNSTALL_TEST_SHARED", &it.root)],
    );
    assert!(!it.tree.is_shared().unwrap());
}

#[test]
fn there_is_no_repository_outside_git_or_in_an_ignored_folder() {
    let it = Fixture::new(
        "echo scratch > .gitignore; mkdir -p scratch/deep ../plain ':odd*'; git init -q --bare ../bare",
    );
    for folder in ["scratch", "scratch/deep", ".git", "../bare"] {
        assert!(Repo::find(&it.root.join(folder)).unwrap().is_none(), "{folder}");
    }
    let plain = it.root.join("../plain");
    let is_in_git = sh(&plain, "git rev-parse --is-inside-work-tree || :") == "true";
    assert_eq!(Repo::find(&plain).unwrap().is_some(), is_in_git);
    assert!(Repo::find(&it.root.join(":odd*")).unwrap().is_some());
}

#[test]
fn a_full_disk_is_told_from_other_failures() {
    let mut it = Fixture::new(
        "echo 'a filter=full' > .gitattributes; git config filter.full.required true; echo a > a",
    );
    for (words, is_full) in [("No space left on device", true), ("no such filter", false)] {
        it.sh(&format!("git config filter.full.clean 'echo {words} >&2; false'"));
        let error = it.tree.snapshot().unwrap_err();
        assert_eq!(error.is_disk_full(), is_full);
        assert!(error.to_string().contains(words), "{error}");
    }
}
