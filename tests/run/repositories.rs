//! Repositories and files of every shape.

use crate::stage::{DILIGENT, Stage};

const BOTCHES_ONE: &str = "botching r2";

#[track_caller]
fn assert_lands_and_parks(stage: &Stage) {
    stage.run("--batch 3 --max-attempts 2", 5);
    stage.assert_landed("r1 r3");
    stage.assert_parked("BAD r2");
}

#[test]
fn in_a_subfolder_of_a_repository() {
    for flags in ["", "--worktree"] {
        let mut stage =
            Stage::repository(3, "finish r1; botch r2; echo outside > ../beside; tick r2; finish r3");
        stage.sh("mkdir -p app/.unstall; git mv TODO.md check.sh unstall.toml app; git commit -qm Move");
        stage.folder = "app";

        stage.run(&format!("--batch 3 --max-attempts 1 {flags}"), 5);

        stage.assert_landed("r1 r3");
        assert!(!stage.path("../beside").exists());
    }
}

#[test]
fn in_a_linked_worktree() {
    let mut stage = Stage::repository(3, BOTCHES_ONE);
    stage.sh("echo linked > .git/info/exclude; git worktree add -q linked; mkdir linked/.unstall");
    stage.folder = "linked";
    assert_lands_and_parks(&stage);
    assert_eq!(stage.sh("git -C .. status --short"), "");
}

#[test]
fn on_a_detached_head() {
    let stage = Stage::repository(3, BOTCHES_ONE);
    stage.sh("git checkout -q --detach");
    assert_lands_and_parks(&stage);
    assert_eq!(stage.sh("git branch --show-current"), "");
}

#[test]
fn on_an_unborn_branch() {
    let stage = Stage::repository(3, BOTCHES_ONE);
    stage.sh("rm -rf .git; git init -q");
    assert_lands_and_parks(&stage);
    assert_eq!(stage.sh("git branch; git ls-files"), "");
}

#[test]
fn in_a_sparse_checkout() {
    let stage = Stage::repository(3, BOTCHES_ONE);
    stage.write("far/file", "far");
    stage.commit();
    stage.sh("git sparse-checkout set src");
    assert_lands_and_parks(&stage);
    assert!(!stage.path("far").exists() && !stage.unstall("diff r2").ok().stdout.contains("far"));
}

#[test]
fn with_a_submodule() {
    let stage = Stage::repository(3, BOTCHES_ONE);
    stage.sh("git init -q ~/library; (cd ~/library; echo old > file; git add file; git commit -qm Library)
        git -c protocol.file.allow=always submodule -q add ~/library library; git commit -qm Submodule
        echo mine > library/file");
    assert_lands_and_parks(&stage);
    assert_eq!(stage.read("library/file"), "mine\n");
}

#[test]
fn with_a_queue_that_git_ignores() {
    for flags in ["", "--worktree"] {
        let stage = Stage::repository(3, BOTCHES_ONE);
        stage.sh("git rm -q --cached TODO.md; echo TODO.md > .gitignore");
        stage.commit();
        stage.run(&format!("--batch 3 --max-attempts 1 {flags}"), 5);
        stage.assert_landed("r1 r3");
    }
}

#[test]
fn a_folder_that_its_repository_ignores_is_outside_git() {
    let mut stage = Stage::repository(2, "work $batch; mark $batch");
    stage
        .sh("mkdir -p scratch/.unstall; cp TODO.md check.sh unstall.toml scratch; echo scratch > .gitignore");
    stage.folder = "scratch";
    stage.run("--batch 1", 0);
    stage.assert_landed("r1 r2");
}

#[test]
fn from_a_hook_that_has_set_gits_variables() {
    let stage = Stage::repository(3, BOTCHES_ONE);
    let mut command = stage.prepare("--batch 3 --max-attempts 1");
    stage.spawn(command.env("GIT_DIR", ".git").env("GIT_INDEX_FILE", ".git/index")).ends_with(5);
    stage.assert_landed("r1 r3");
    assert_eq!(stage.sh("git diff --cached"), "");
}

#[test]
fn every_kind_of_change_is_parked_and_given_back_exactly() {
    let script = r#"describe() { (cd odd; ls -lR . | grep -v ^total | cut -c1-10; find . -type f -exec cksum {} + | sort; readlink link); }
        describe > ~/found$call
        first try || { finish r1; exit; }
        cd odd; mv moved 'new name'; rm deleted; chmod +x script; rm link; ln -s script link
        rm folder/file; rmdir folder; echo file > folder; printf '\0\1\377\r\n' > binary
        for name in '-rf' '*' ':(top)x' 'a"b' 'ünï' 'line
break'; do echo odd > "./$name"; done; cd ..
        describe > ~/left; botching r1"#;
    let stage = Stage::repository(1, script);
    stage.sh("mkdir -p odd/folder; cd odd; for f in moved deleted script folder/file; do echo $f > $f; done; ln -s moved link");
    stage.commit();

    stage.run("--max-attempts 1", 5);
    assert_eq!(stage.sh("git status --short"), "");

    stage.run("", 0);
    assert_eq!(stage.noted("found2"), stage.noted("left"));
}

#[test]
fn the_users_filters_and_line_endings_apply() {
    let stage = Stage::repository(1, "echo changed | tee dos.txt > secret.up; botching r1");
    stage.sh(r"git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'
        printf '*.up filter=up\n*.txt eol=crlf\n' > .gitattributes; echo quiet > secret.up; printf 'a\r\n' > dos.txt");
    stage.commit();
    stage.run("--max-attempts 1", 5);
    assert_eq!([stage.read("secret.up"), stage.read("dos.txt")], ["quiet\n", "a\r\n"]);
}

#[test]
fn during_a_merge_or_a_rebase_the_run_is_refused_with_the_cause() {
    for operation in ["merge", "rebase"] {
        let stage = Stage::repository(1, DILIGENT);
        stage.sh(&format!(
            "git checkout -qb side; echo a > file; git add file; git commit -qm A
            git checkout -q main; echo b > file; git add file; git commit -qm B; ! git {operation} side"
        ));
        stage.run("", 2).says(operation);
        assert!(stage.batches().is_empty());
    }
}

#[test]
fn a_parked_change_outlasts_later_nights_and_gits_own_pruning() {
    let stage = Stage::repository(1, "botching r1");
    stage.run("", 3);
    let patch = stage.unstall("diff r1").ok().stdout;
    stage.unstall("skip r1").ok();
    stage.sh("echo '- [ ] r2' >> TODO.md");

    assert_eq!(stage.run("", 3).records("skipped"), "r1");
    stage.sh("git reflog expire --expire=now --all; git gc -q --prune=now");

    assert!(patch.contains("+BAD r1") && stage.unstall("diff r1").ok().stdout == patch);
}

#[test]
fn old_refs_and_output_are_deleted_but_for_those_of_unfinished_tasks() {
    let stage = Stage::repository(2, "if first try; then botching r1; else botching r2; fi");
    stage.run("--batch 1", 3);
    stage.sh(r#"export GIT_COMMITTER_DATE=2020-01-01T00:00:00
        for ref in $(git for-each-ref --format='%(refname)' refs/unstall); do
            git update-ref $ref $(git commit-tree $ref^{tree} -m Old)
        done
        touch -t 202001010000 .unstall/*.run/main/*.log"#);
    let old_output = || stage.sh("find .unstall -name '*.log' -mtime +100").lines().count();
    let before = old_output();
    assert!(stage.kept().contains("BAD r1"));

    stage.unstall("skip r2").ok();
    stage.run("", 3);

    stage.assert_parked("BAD r2");
    assert!(!stage.kept().contains("BAD r1"), "{}", stage.kept());
    assert!((1..before).contains(&old_output()));
}
