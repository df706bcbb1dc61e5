//! Queues that come from a command, with scripts that print what `gh` and `bd` print.

use crate::stage::{OWN_CHECK, Stage};

/// Each open issue is a file in `~/open`.
const GH: &str = r#"case $2 in
    list) test -e ~/offline && { echo 'error connecting to api.github.com' >&2; exit 1; }
        test -e ~/silent && exit
        printf '[%s]\n' "$(for n in $(ls ~/open); do printf '{"body":"Details of %s.\\r\\n- [%s] a step","notes":"%s","number":%s,"title":"Issue %s"}\n' "$n$(cat ~/open/$n)" "$(cat ~/step$n 2>/dev/null || echo ' ')" "$(cat ~/note$n 2>/dev/null)" $n $n; done | paste -sd, -)" ;;
    close) echo "$3" >> ~/closings; test -e ~/read-only && { echo 'GraphQL: Resource not accessible' >&2; exit 1; }
        test -e ~/lagging || rm -f ~/open/"$3" ;;
    esac"#;

/// `bd-2` is blocked by `bd-1`, and has the higher priority.
const BD: &str = r#"status() { if test -e ~/closed-$1; then echo closed; else echo open; fi; }
    case $1 in
    list) cat <<END
[
  {"id": "bd-2", "title": "Draw it", "description": "On a canvas.", "status": "$(status bd-2)", "priority": 0, "issue_type": "task",
   "dependencies": [{"issue_id": "bd-2", "depends_on_id": "bd-1", "type": "blocks"}]},
  {"id": "bd-1", "title": "Store it", "status": "$(status bd-1)", "priority": 2, "issue_type": "task"}
]
END
        ;;
    close) touch ~/closed-"$2" ;;
    esac"#;

/// Does its batch, and botches the records in `$bad`.
const CLAIMS: &str = r#"for task in $batch; do
        case " $bad " in *" $task "*) botch $task ;; *) work $task ;; esac
        claim $task echo "DONE: $task"
    done"#;

fn github(worker: &str) -> Stage {
    let mut stage = Stage::repository(0, worker);
    stage.install("gh", GH);
    stage.sh("mkdir ~/open; cd ~/open; touch 11 12 13");
    stage.queue = r#"--queue-command 'gh issue list --label agent --limit 500 --json number,title,body'
        --on-finish 'gh issue close "$UNSTALL_RECORD"'"#
        .into();
    stage
}

fn open_issues(stage: &Stage) -> String {
    stage.sh("ls ~/open | xargs")
}

#[test]
fn an_issue_is_closed_once_it_has_landed_and_a_botched_one_stays_open() {
    let stage = github(&format!("bad=12; {CLAIMS}"));

    let night = stage.run("--batch 3", 3);

    assert_eq!(
        (night.records("stuck").as_str(), &night["finished"], &night["total"]),
        ("12", &2.into(), &3.into())
    );
    assert_eq!([open_issues(&stage), stage.written(), stage.noted("closings")], ["12", "11 13", "11\n13\n"]);
    for words in ["Issue 11", "Details of 11.", "DONE:", "11, 12, 13"] {
        stage.assert_told(1, words);
    }
}

#[test]
fn a_task_is_claimed_by_its_title_or_as_an_issue() {
    let stage = github("work 11; claim 11 echo 'DONE: issue #11'; work 12; claim 12 echo 'DONE: `Draw it`'");
    stage
        .install("gh", r#"echo '[{"number": 11, "title": "Store it"}, {"number": 12, "title": "Draw it"}]'"#);
    assert_eq!(stage.run("", 0)["finished"], 2);
}

#[test]
fn several_jobs_close_each_issue_once() {
    let stage = github(&format!("await arguments2; {CLAIMS}"));
    stage.run("--jobs 2 --batch 1", 0);
    assert_eq!([stage.written(), stage.sh("sort ~/closings | xargs")], ["11 12 13"; 2]);
}

#[test]
fn an_empty_list_is_a_finished_queue() {
    let stage = github(CLAIMS);
    assert_eq!(stage.run("--batch 2", 0)["finished"], 3);
    stage.run("", 0);
    assert_eq!(stage.batches(), ["11 12", "13"]);
}

#[test]
fn beads_go_by_their_dependencies() {
    let mut stage = Stage::repository(0, CLAIMS);
    stage.install("bd", BD);
    stage.queue = r#"--queue-command 'bd list --all --json' --on-finish 'bd close "$UNSTALL_RECORD"'"#.into();
    stage.run("--batch 2", 0);
    assert_eq!(stage.batches(), ["bd-1", "bd-2"]);
    assert!(stage.home("closed-bd-2").exists());
}

#[test]
fn a_command_that_fails_or_prints_nothing_never_means_finished() {
    for fault in ["offline", "silent"] {
        let stage = github(&format!("{CLAIMS}; touch ~/{fault}"));
        for _ in 0..2 {
            let night = stage.start("--batch 1 --backoff 10ms").wait();
            assert!(matches!(night.code, Some(2 | 4)), "{night}");
        }
    }
}

#[test]
fn an_on_finish_that_fails_is_tried_again_after_a_restart_with_no_new_attempt() {
    let stage = github(CLAIMS);
    stage.note("read-only", "");
    let night = stage.start("--batch 3 --backoff 10ms").wait();
    assert_ne!(night.says("Resource not accessible").code, Some(0));

    stage.sh("rm ~/read-only");

    stage.run("--batch 3", 0);
    assert_eq!((open_issues(&stage).as_str(), stage.batches().len()), ("", 1));
}

#[test]
fn an_on_finish_that_fails_once_is_tried_again_in_the_same_night() {
    let stage =
        github(&format!("if first time; then touch ~/read-only; else rm -f ~/read-only; fi; {CLAIMS}"));
    stage.run("--batch 2 --backoff 10ms", 0);
    assert_eq!((open_issues(&stage).as_str(), stage.batches().len()), ("", 2));
}

#[test]
fn a_list_that_lags_behind_a_closing_gets_no_issue_done_twice() {
    let stage = github(CLAIMS);
    stage.note("lagging", "");
    stage.start("--batch 2 --max-attempts 4").wait();
    assert_eq!(stage.batches(), ["11 12", "13"]);
}

#[test]
fn an_issue_that_leaves_the_list_is_no_longer_wanted_and_a_new_one_is_done() {
    let stage = github(&format!("first time && mv ~/open/12 ~/open/14; {CLAIMS}"));
    stage.run("--batch 1", 0);
    assert_eq!(stage.batches(), ["11", "13", "14"]);
}

#[test]
fn an_issue_that_is_reopened_is_done_again() {
    let stage = github(CLAIMS);
    stage.run("--batch 3", 0);
    stage.note("open/12", "");
    stage.run("--batch 3", 0);
    assert_eq!(stage.batches(), ["11 12 13", "12"]);
}

#[test]
fn only_a_line_of_the_agents_own_is_a_claim() {
    let stage = github(
        r"init; work $batch; tool; output 'DONE: 11'; say 'I will say DONE: 12 later.\nDONE: 13'; succeed",
    );
    stage.run("--agent claude --batch 3 --max-attempts 1", 5);
    assert_eq!(open_issues(&stage), "11 12");
}

#[test]
fn a_list_of_exactly_thirty_is_read_again_until_it_is_empty() {
    let stage = github("work $batch; for task in $batch; do echo DONE: $task; done");
    let mut stage = stage.checked_by(Some(OWN_CHECK));
    stage.install("gh", &GH.replace("ls ~/open", "ls ~/open | head -30"));
    stage.sh("cd ~/open; touch $(seq 11 42)");
    stage.queue = stage.queue.replace("--limit 500 ", "");
    assert_eq!(stage.run("--batch 30", 0)["finished"], 32);
}

#[test]
fn an_issue_that_its_worker_annotates_or_takes_off_the_list_is_closed_though_another_job_asks_meanwhile() {
    for edit in
        ["echo , and a note > ~/open/12; echo Begun > ~/note12; echo x > ~/step12", "mv ~/open/12 ~/started"]
    {
        let script = format!(
            "has 12 && {{ {edit}; eventually test -e ~/arguments3; }}; has 11 && await arguments2; {CLAIMS}"
        );
        let stage = github(&script);

        stage.run("--jobs 2 --batch 1", 0);

        assert_eq!(
            (stage.sh("sort ~/closings | xargs").as_str(), stage.tries("12")),
            ("11 12 13", 1),
            "{edit}"
        );
    }
}

#[test]
fn an_issue_that_is_rewritten_while_it_is_worked_on_is_done_again_but_only_once() {
    for jobs in ["", "--jobs 2"] {
        let rewrites = "has 12 && { printf \" for $call users\" > ~/open/12; echo more >> more.txt; }";
        let stage = github(&format!("{rewrites}; {CLAIMS}"));
        stage.note("open/12", " for admins");

        stage.run(&format!("--batch 1 {jobs}"), 0);

        assert_eq!((stage.sh("sort ~/closings | xargs").as_str(), stage.tries("12")), ("11 12 13", 2));
        stage.sh("grep -l 'Details of 12 for . users' ~/prompt*");
    }
}
