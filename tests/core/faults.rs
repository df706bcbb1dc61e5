//! Crashes, full disks and ruined files. Nothing that was acknowledged may be lost.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::thread;

use serde_json::{Value, json};
use unstall::{Event, Kind, Unstall};

use crate::common::{Project, UNSTALL, repository};
use crate::story::{at, failure, numbered, records};

/// Returns a project in which `a b c` have stalled, with a cache that says so.
fn stalled() -> Project {
    let project = Project::new();
    Unstall::open(project.log_path()).unwrap().append(failure(&records("a b c"), 0, 300)).unwrap();
    assert_eq!(limit(&project), 1);
    assert!(project.cache_path().exists());
    project
}

fn limit(project: &Project) -> Value {
    project.json(&["decide", "a", "b", "c"])["limit"].take()
}

fn add_to_log(project: &Project, bytes: &[u8]) {
    fs::File::options().append(true).open(project.log_path()).unwrap().write_all(bytes).unwrap();
}

#[test]
fn writers_that_are_killed_mid_append_lose_nothing_acknowledged() {
    let project = Project::new();
    let line = json!({"type": "ready", "records": ["a"], "meta": "x".repeat(20_000)}).to_string() + "\n";
    let write = |writer: usize| {
        let mut command = project.command(&["append", "--follow", "--json"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdin, stdout, line) =
            (child.stdin.take().unwrap(), child.stdout.take().unwrap(), line.clone());
        let feeder = thread::spawn(move || (0..60).try_for_each(|_| stdin.write_all(line.as_bytes())));
        let mut acknowledged = Vec::new();
        for answer in BufReader::new(stdout).lines() {
            acknowledged.push(serde_json::from_str::<Value>(&answer.unwrap()).unwrap()["ids"][0].take());
            if writer.is_multiple_of(2) && acknowledged.len() == 3 + writer * 5 {
                child.kill().unwrap();
            }
        }
        let _ = feeder.join().unwrap();
        assert!(child.wait().unwrap().success() || writer.is_multiple_of(2));
        acknowledged
    };
    let acknowledged: Vec<Value> = thread::scope(|scope| {
        let writers: Vec<_> = (0..8).map(|writer| scope.spawn(move || write(writer))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let kept: HashSet<Value> = project.events().iter().map(|event| event["id"].clone()).collect();
    assert!(acknowledged.len() > 4 * 60 && acknowledged.iter().all(|id| kept.contains(id)));
    assert_eq!(project.json(&["status"])["events"], kept.len());
}

#[test]
fn a_log_cut_at_any_byte_of_its_last_line_goes_on() {
    let whole = stalled();
    let last = Event::at(at(310), Kind::finished(records("é")));
    Unstall::open(whole.log_path()).unwrap().append([last]).unwrap();
    let bytes = fs::read(whole.log_path()).unwrap();
    let last_start = bytes[..bytes.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap() + 1;

    for length in last_start..=bytes.len() {
        let project = Project::new();
        fs::write(project.log_path(), &bytes[..length]).unwrap();
        let open = || Unstall::open(project.log_path()).unwrap();
        let is_whole = length >= bytes.len() - 1;
        assert_eq!(open().decide(&records("a b c")).unwrap().limit, 1);
        open().append([Event::at(at(320), Kind::finished(records("a")))]).unwrap();
        assert_eq!(open().status().unwrap().finished, 1 + usize::from(is_whole), "cut at {length}");
        assert!(fs::read(project.log_path()).unwrap().starts_with(&bytes[..length]));
        assert_eq!(open().verify().unwrap().ok, is_whole || length == last_start, "cut at {length}");
    }
}

#[test]
fn a_full_disk_fails_the_append_and_sending_again_is_safe() {
    let project = stalled();
    let events: String = (numbered(200).into_iter())
        .map(|record| serde_json::to_string(&Event::now(Kind::finished([record]))).unwrap() + "\n")
        .collect();
    // A limit on file size fails a write part way, as a full disk does.
    let limited = |command: &str, stdin: &str| {
        let script = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" {command}");
        project.finish(project.program("sh").args(["-c", &script, UNSTALL]), stdin.as_bytes())
    };
    let ran = limited("append", &events);
    assert!(ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains("cannot append"), "{ran}");
    assert_eq!(limited("decide --json a b c", "").json()["limit"], 1);

    project.pipe(&["append"], &events).ok();
    let status = project.json(&["status"]);
    assert_eq!((&status["events"], &status["finished"]), (&json!(202), &json!(200)));
}

#[test]
fn a_ruined_or_deleted_cache_is_rebuilt() {
    let project = stalled();
    let cache = fs::read(project.cache_path()).unwrap();
    let mut flipped = cache.clone();
    let name = flipped.windows(4).rposition(|bytes| bytes == b"main").unwrap();
    flipped[name] ^= 1;
    for ruin in [&b"not a database"[..], b"", &cache[..cache.len() / 2], &flipped] {
        fs::write(project.cache_path(), ruin).unwrap();
        assert_eq!(project.run(&["verify"]).code, 1);
        assert_eq!(project.json(&["status", "a", "b", "c"])["attempts"][0]["worker"], "main");
        assert_eq!(project.json(&["verify"])["cache"], "same");
    }
    fs::remove_file(project.cache_path()).unwrap();
    assert_eq!(limit(&project), 1);
}

/// The commands that must not go on as if nothing had happened.
const NEED_HISTORY: [&[&str]; 4] = [&["decide", "a"], &["plan", "--queue", "-"], &["rebuild"], &["verify"]];

#[test]
fn a_log_that_is_emptied_rolled_back_or_replaced_is_an_error_until_that_is_accepted() {
    let other = Project::new();
    let events = (0..50).flat_map(|_| failure(&records("x y z"), 0, 300));
    Unstall::open(other.log_path()).unwrap().append(events).unwrap();
    let other = fs::read_to_string(other.log_path()).unwrap();

    // Either of the files beside the log is enough to tell, and a live handle needs neither.
    for removed in [&[][..], &["seal"], &["cache.sqlite"], &["seal", "cache.sqlite"]] {
        for harm in ["emptied", "rolled back", "replaced"] {
            let project = stalled();
            let live = Unstall::open(project.log_path()).unwrap();
            assert_eq!(live.decide(&records("a b c")).unwrap().limit, 1);
            let whole = fs::read_to_string(project.log_path()).unwrap();
            let left = match harm {
                "emptied" => "",
                "rolled back" => whole.split_inclusive('\n').next().unwrap(),
                _ => &other,
            };
            fs::write(project.log_path(), left).unwrap();
            removed
                .iter()
                .for_each(|it| fs::remove_file(project.log_path().with_added_extension(it)).unwrap());

            for command in NEED_HISTORY.iter().chain(&NEED_HISTORY).filter(|_| removed.len() < 2) {
                let ran = project.pipe(command, "a");
                let says_why = ran.stderr.contains("history was lost") && ran.stderr.contains("--force");
                assert!(ran.code == 1 && says_why, "{harm} {removed:?} {command:?}: {ran}");
            }
            for _ in 0..2 {
                assert!(live.decide(&records("a")).unwrap_err().to_string().contains("history was lost"));
            }
            project.run(&["rebuild", "--force"]).ok();
            assert_eq!(limit(&project), 3);
        }
    }
}

#[test]
fn losing_events_that_nobody_has_read_yet_is_noticed_and_restoring_them_is_enough() {
    let project = stalled();
    let before = fs::read(project.log_path()).unwrap();
    project.run(&["append", "progress", "a"]).ok();
    let after = fs::read(project.log_path()).unwrap();

    fs::write(project.log_path(), &before).unwrap();
    for command in [&["append", "heartbeat"], &["decide", "a"]] {
        assert!(project.run(command).stderr.contains("history was lost"));
    }

    assert_eq!(fs::read(project.log_path()).unwrap(), before);
    fs::write(project.log_path(), after).unwrap();
    assert_eq!(limit(&project), 3);
}

#[test]
fn a_writer_that_lives_long_seals_the_log_that_is_there_now() {
    let project = Project::new();
    let (path, seal) = (project.log_path(), project.log_path().with_added_extension("seal"));
    let log = Unstall::open(&path).unwrap();
    let append = || log.append([Event::now(Kind::Heartbeat)]).unwrap();
    append();
    for is_moved in [false, true] {
        if is_moved {
            let copy = fs::read(&path).unwrap();
            [&path, &seal]
                .iter()
                .for_each(|file| fs::rename(file, file.with_added_extension("old")).unwrap());
            fs::write(&path, copy).unwrap();
        } else {
            fs::remove_file(&seal).unwrap();
        }
        let length = path.metadata().unwrap().len() as usize;
        append();
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[..length]).unwrap();
        assert!(project.run(&["verify"]).stderr.contains("history was lost"), "moved: {is_moved}");
        fs::write(&path, whole).unwrap();
        append();
    }
}

#[test]
fn deleting_the_whole_folder_is_a_fresh_start() {
    let project = stalled();
    fs::remove_dir_all(project.path(".unstall")).unwrap();
    project.run(&["append", "heartbeat", "--log", ".unstall/events.jsonl"]).ok();
    assert_eq!(limit(&project), 3);
}

#[test]
fn an_edit_in_the_middle_is_followed_however_the_log_has_grown() {
    for grows_by_hand in [false, true] {
        let project = Project::new();
        let live = Unstall::open(project.log_path()).unwrap();
        let padding = || (0..200).map(|_| Event::at(at(0), Kind::finished(records("other"))));
        live.append(padding().chain([Event::at(at(0), Kind::finished(records("aaa")))]).chain(padding()))
            .unwrap();
        assert_eq!(live.explain(&records("aaa")).unwrap().finished.len(), 1);

        let edited = fs::read_to_string(project.log_path()).unwrap().replace("\"aaa\"", "\"zzz\"");
        fs::write(project.log_path(), edited).unwrap();
        if grows_by_hand {
            add_to_log(&project, b"{\"type\":\"heartbeat\",\"at\":1577840000}\n");
        } else {
            project.run(&["append", "heartbeat"]).ok();
        }

        assert_eq!(project.pipe(&["plan", "--json", "--queue", "-"], "aaa").json()["next"], "work");
        assert_eq!(live.explain(&records("aaa")).unwrap().finished.len(), 0);
    }
}

#[test]
fn a_file_that_is_no_log_is_left_alone() {
    let project = Project::new();
    let gzipped = b"\x1f\x8b\x08\x00\n\xff\x03";
    for content in [&b"- [ ] a\n"[..], b"a", b"{\n  \"tasks\": []\n}\n", b"{\"id\":\"a\"}\n", gzipped] {
        project.write("other", content);
        for command in [&["append", "heartbeat"][..], &["plan", "--queue", "-"], &["decide", "a"]] {
            let ran = project.pipe(&[command, &["--log", "other"]].concat(), "a");
            assert!(ran.code == 2 && ran.stderr.contains("not an event log"), "{ran}");
        }
        assert_eq!(fs::read(project.path("other")).unwrap(), content);
    }
    project.write("other", "{\"type\":\"hea");
    project.run(&["append", "heartbeat", "--log", "other"]).ok();
}

#[test]
fn an_id_may_be_sent_again_only_with_the_same_content() {
    let project = Project::new();
    let event = |id: u8, record: &str| {
        let id = format!("00000000-0000-4000-8000-00000000000{id}");
        json!({"type": "ready", "records": [record], "id": id}).to_string() + "\n"
    };
    project.pipe(&["append"], event(1, "a").repeat(2)).ok();
    project.pipe(&["append"], event(1, "a")).ok();

    for input in [event(2, "b") + &event(1, "b"), event(2, "b") + &event(2, "c")] {
        let ran = project.pipe(&["append"], input);
        assert!(ran.code == 2 && ran.stderr.contains("other content"), "{ran}");
    }
    let followed = project.pipe(&["append", "--follow"], event(1, "b") + &event(3, "b"));

    assert_eq!((followed.code, &*followed.stdout), (2, "Refused line 1.\nAppended 1 event.\n"));
    assert_eq!(project.events().len(), 4);
}

#[test]
fn a_long_input_is_appended_whole_or_not_at_all() {
    let project = Project::new();
    let meta = "x".repeat(1 << 20);
    let line = |number: usize| format!(r#"{{"type":"ready","records":[{number}],"meta":"{meta}"}}"#) + "\n";
    let input: String = (0..18).map(line).collect();

    assert_eq!(project.pipe(&["append"], format!("{input}nonsense")).code, 2);
    assert!(!project.log_path().exists());
    project.pipe(&["append"], input).ok();

    let records = project.events().into_iter().map(|mut event| event["records"][0].take());
    assert!(records.eq((0..18).map(|number| number.to_string())));
}

#[test]
fn the_state_is_private() {
    let project = stalled();
    for path in [project.path(".unstall"), project.log_path(), project.cache_path()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn a_wait_for_the_lock_says_so() {
    let project = stalled();
    let holder = fs::File::open(project.log_path()).unwrap();
    holder.lock().unwrap();
    let mut child = project.command(&["append", "heartbeat"]).stderr(Stdio::piped()).spawn().unwrap();

    let warning = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();

    holder.unlock().unwrap();
    assert!(warning.contains("another process holds its lock") && child.wait().unwrap().success());
}

#[test]
fn a_cache_whose_log_is_gone_is_an_error() {
    let project = stalled();
    fs::remove_file(project.log_path()).unwrap();
    for command in [&["decide", "a"][..], &["append", "heartbeat"], &["plan", "--queue", "-"], &["rebuild"]] {
        let ran = project.pipe(command, "a");
        assert!(ran.code == 1 && ran.stderr.contains("history was lost"), "{ran}");
    }
    assert!(!project.log_path().exists());
    project.run(&["rebuild", "--force"]).ok();
    project.run(&["append", "heartbeat"]).ok();
}

#[test]
fn a_read_only_folder_still_answers() {
    let project = Project::new();
    fs::copy(repository("examples/techdraw/events.jsonl"), project.log_path()).unwrap();
    // Root may write anywhere, so it becomes nobody, who needs a copy of the program within reach.
    project.finish(project.program("cp").args([UNSTALL, "unstall"]), b"").ok();
    let chmod = |name, mode| fs::set_permissions(project.path(name), Permissions::from_mode(mode)).unwrap();
    chmod("", 0o755);
    chmod(".unstall/events.jsonl", 0o444);
    chmod(".unstall", 0o555);
    let run = |args: &[&str]| {
        let mut command = project.program(project.path("unstall"));
        if rustix::process::geteuid().is_root() {
            command.uid(65534);
        }
        project.finish(command.args(args), b"")
    };
    let batch: Vec<String> = (1..=12).map(|number| format!("TechDraw_Command{number:02}")).collect();
    let decide: Vec<&str> =
        ["decide", "--json"].into_iter().chain(batch.iter().map(String::as_str)).collect();
    assert_eq!(run(&decide).json()["limit"], 4);
    assert!(run(&["replay"]).ok().stdout.contains("12 -> 4"));
    assert_eq!(run(&["append", "heartbeat"]).code, 1);
    assert!(!project.cache_path().exists());
    chmod(".unstall", 0o755);
}

#[test]
fn concurrent_plans_never_select_the_same_record() {
    let project = Project::new();
    project.write("queue.txt", numbered(240).iter().map(|record| format!("{record}\n")).collect::<String>());
    let drain = |worker: String| {
        let mut taken = Vec::new();
        loop {
            let plan = project.json(&["plan", "--queue", "queue.txt", "--batch", "4", "--worker", &worker]);
            if plan["next"] != "work" {
                return taken;
            }
            taken.extend(plan["selected"].as_array().unwrap().clone());
            let done =
                json!({"type": "progress", "done": true, "worker": worker, "records": plan["selected"]});
            project.pipe(&["append"], done.to_string()).ok();
        }
    };
    let taken: Vec<Value> = thread::scope(|scope| {
        let planners: Vec<_> =
            (0..8).map(|number| scope.spawn(move || drain(format!("w{number}")))).collect();
        planners.into_iter().flat_map(|planner| planner.join().unwrap()).collect()
    });
    assert_eq!((taken.len(), taken.iter().collect::<HashSet<_>>().len()), (240, 240));
    project.run(&["verify"]).ok();
    project.run(&["replay", "--check"]).ok();
}

#[test]
fn a_damaged_line_is_skipped_with_a_warning() {
    let project = stalled();
    add_to_log(&project, b"\xff garbage\n{\"type\":\"progress\",\"at\":1577840000,\"records\":[\"a\"]}\n");
    let ran = project.run(&["decide", "--json", "a", "b", "c"]);
    assert!(ran.stderr.contains("skipped line 3"), "{ran}");
    assert_eq!(ran.json()["limit"], 3);
    let again = project.run(&["decide", "a"]).ok();
    assert!(again.stderr.contains("1 damaged line") && again.stderr.contains("line 3"), "{again}");

    let log = fs::read(project.log_path()).unwrap();
    let lines = log.split_inclusive(|byte| *byte == b'\n').filter(|line| line.is_ascii());
    fs::write(project.log_path(), lines.collect::<Vec<_>>().concat()).unwrap();
    assert_eq!(project.run(&["decide", "a"]).ok().stderr, "");
}

#[test]
fn a_line_from_a_newer_release_is_refused() {
    let project = stalled();
    add_to_log(&project, b"{\"v\":99,\"type\":\"teleport\",\"at\":{}}\n");
    for command in [&["decide", "a"][..], &["replay"], &["plan", "--queue", "-"]] {
        let ran = project.pipe(command, "a");
        assert!(ran.code == 2 && ran.stderr.contains("line 3") && ran.stderr.contains("upgrade"), "{ran}");
    }
}

#[test]
fn an_unfinished_last_line_is_never_dropped_in_silence() {
    let log = fs::read_to_string(stalled().log_path()).unwrap();
    for (text, words) in
        [(&log[..log.len() - 9], "skipped line 2"), (&log.replace('\n', "\r"), "not an event log")]
    {
        let project = Project::new();
        fs::write(project.log_path(), text).unwrap();
        let said = project.run(&["replay"]).stderr;
        assert!(said.contains(words), "{said}");
    }
}
