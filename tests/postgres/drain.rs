//! Sixteen planners on four machines drain a queue, while clients are killed and the server is restarted.

use std::collections::{HashMap, HashSet};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use crate::common::Project;
use crate::server::Server;

const RECORDS: usize = 10_000;
const PLANNERS: usize = 16;

#[derive(Default)]
struct Tally {
    finished: AtomicUsize,
    killed: AtomicUsize,
}

struct Planner<'a> {
    machine: &'a Project,
    url: &'a str,
    name: String,
    tally: &'a Tally,
    rng: Rng,
    /// How long the last command took, so that a kill can fall anywhere within the next.
    pace: Duration,
}

impl Planner<'_> {
    /// Returns the records whose finishing was acknowledged.
    fn drain(&mut self) -> Vec<String> {
        let mut finished = Vec::new();
        loop {
            let Some(plan) = self.run(&["plan", "--queue", "queue.txt", "--batch", "50"]) else { continue };
            if plan["next"] != "work" {
                return finished;
            }
            let batch = texts(&plan["selected"]);
            if self.run(&[&["append", "progress", "--done"], &batch[..]].concat()).is_some() {
                self.tally.finished.fetch_add(batch.len(), Relaxed);
                finished.extend(batch.into_iter().map(String::from));
            }
        }
    }

    /// Runs a command, and kills one in five. Returns what it printed if it succeeded.
    fn run(&mut self, args: &[&str]) -> Option<Value> {
        let mut command = self.machine.command(args);
        command.args(["--json", "--worker", &self.name, "--log", self.url]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let start = Instant::now();
        if self.rng.u8(..5) == 0 {
            thread::sleep(self.pace.mul_f64(self.rng.f64()));
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        match output.status.code() {
            Some(0) => {
                self.pace = start.elapsed();
                return Some(serde_json::from_slice(&output.stdout).unwrap());
            }
            Some(_) => assert!(complaint.contains("check that the server is running"), "{complaint}"),
            None => _ = self.tally.killed.fetch_add(1, Relaxed),
        }
        None
    }
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

#[test]
fn sixteen_planners_drain_ten_thousand_records_with_no_overlap_and_no_loss() {
    let Some(server) = Server::private() else { return };
    let (url, tally, machines) = (server.new_log(""), Tally::default(), [(); 4].map(|()| Project::new()));
    let queue: String = (0..RECORDS).map(|number| format!("r{number}\n")).collect();
    machines.iter().for_each(|machine| machine.write("queue.txt", &queue));

    let acknowledged: Vec<String> = thread::scope(|scope| {
        let start = |number: usize| {
            let (machine, name) = (&machines[number % machines.len()], format!("w{number}"));
            let rng = Rng::with_seed(number as u64);
            let mut planner = Planner { machine, url: &url, name, tally: &tally, rng, pace: Duration::ZERO };
            scope.spawn(move || planner.drain())
        };
        let planners: Vec<_> = (0..PLANNERS).map(start).collect();
        for (fifths, ending) in [(1, "crash"), (2, "stop"), (3, "crash")] {
            while tally.finished.load(Relaxed) < RECORDS * fifths / 5 {
                assert!(!planners.iter().all(|planner| planner.is_finished()), "the planners gave up");
                thread::sleep(Duration::from_millis(10));
            }
            server.control(ending);
            server.control("start");
        }
        planners.into_iter().flat_map(|planner| planner.join().unwrap()).collect()
    });

    let exported = machines[0].run(&["export", "--log", &url]).ok().stdout;
    let events: Vec<Value> = exported.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (mut owners, mut finished) = (HashMap::new(), HashSet::new());
    for event in &events {
        for record in texts(&event["records"]) {
            let owner = *owners.entry(record).or_insert(&event["worker"]);
            assert_eq!(*owner, event["worker"], "two workers had {record}");
            if event["type"] == "progress" {
                finished.insert(record);
            } else {
                assert!(!finished.contains(record), "{record} was planned after it was finished");
            }
        }
    }
    assert_eq!(finished.len(), RECORDS);
    assert_eq!(acknowledged.iter().collect::<HashSet<_>>().len(), acknowledged.len(), "an append was lost");
    assert!(tally.killed.load(Relaxed) > PLANNERS);
    for machine in &machines {
        let verdict = machine.json(&["verify", "--log", &url]);
        assert_eq!((&verdict["ok"], &verdict["duplicates"]), (&true.into(), &0.into()));
    }
    machines[0].run(&["replay", "--check", "--log", &url]).ok();
    println!("{} events, {} clients killed, 3 restarts", events.len(), tally.killed.load(Relaxed));
}
