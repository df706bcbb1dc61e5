//! Whole nights on real repositories, with workers that misbehave at random and runs that are killed.
//!
//! `UNSTALL_NIGHTS=100` tries that many seeds, and `UNSTALL_STRIDE=1` every step of a landing. `UNSTALL_SEED=7` starts
//! from that seed or step.

use std::env;

use fastrand::Rng;

use crate::stage::{Night, Stage, eventually};

/// What `worker.sh` can do wrong in any night.
const STEPS: &[&str] = &[
    "botch",
    "botch",
    "half",
    "never-ticks",
    "lies",
    "takes-back",
    "provider",
    "appends",
    "appends",
    "clashes",
    "weakens",
];
/// What it does to git or to the queue. A run mends that as the attempt ends; after a kill it is the user's.
const WRECKING_STEPS: &[&str] =
    &["commits", "commits-botch", "resets", "cleans", "stashes", "switches", "deletes-queue", "drops-items"];

/// Counts a step of the run: each check, and the moments before and after each call of git. Kills it at the one in `~/fuse`.
const STEP: &str = r#"step() {
    read -r last < ~/fuse || return 0
    echo >> ~/steps
    count=0
    while read -r _; do count=$((count + 1)); done < ~/steps
    test $count -ge $last && mv ~/fuse ~/blown || return 0
    kill -"$(cat ~/signal)" "$(cat ~/run)"
    test "$(cat ~/signal)" = INT || exit 1
} 2> /dev/null"#;

struct World {
    stage: Stage,
    flags: String,
    size: usize,
    /// The record that is botched at every try.
    hopeless: Option<String>,
    /// The user's uncommitted work, unless the run commits.
    evening: Option<String>,
}

impl World {
    fn new(size: usize, flags: &str) -> Self {
        let stage = Stage::repository(size, include_str!("worker.sh"));
        stage.sh("mkdir ~/plan ~/tries ~/unseen; touch ~/seen ~/users list");
        stage.commit();
        stage.note("check", &format!("{STEP}\nstep"));
        stage.identify();
        let evening = (!flags.contains("--commit")).then(|| stage.leave_work());
        Self { stage, flags: format!("{flags} --backoff 10ms"), size, hopeless: None, evening }
    }

    fn random(rng: &mut Rng, steps: &[&str]) -> Self {
        let place = rng.choice(["", "", "--worktree", "--jobs 2", "--jobs 3"]).unwrap();
        let commit = rng.choice(["", "", "--commit"]).unwrap();
        let agent = rng.choice(["", "--agent claude"]).unwrap();
        let mut world =
            Self::new(rng.usize(3..=7), &format!("--batch {} {place} {commit} {agent}", rng.u8(1..=5)));
        // The user edits the checkout only while it is theirs, and `--commit` would refuse to go on after that.
        let users_step = (!place.is_empty() && commit.is_empty()).then_some("user-edits");
        let steps: Vec<_> = steps.iter().copied().chain(users_step).collect();
        for number in 1..=world.size {
            for attempt in 1..=rng.choice([0, 1, 1, 1, 2]).unwrap() {
                world.plan(&format!("r{number}.{attempt}"), rng.choice(&steps).unwrap());
            }
        }
        if rng.bool() {
            world.plan(&format!("together.{}", rng.u8(1..=2)), "");
        }
        if rng.bool() {
            let record = format!("r{}", rng.usize(1..=world.size));
            let failing: Vec<_> = steps.iter().filter(|it| it.ends_with("botch") || **it == "half").collect();
            world.stage.sh(&format!("rm -f ~/plan/{record}.*"));
            world.plan(&record, rng.choice(&failing).unwrap());
            world.hopeless = Some(record);
        }
        world
    }

    fn plan(&self, name: &str, step: &str) {
        self.stage.note(&format!("plan/{name}"), &format!("{step}\n"));
    }

    fn run(&self) -> Night {
        self.stage.start_within(r#"echo $$ > ~/run; exec "$@""#, &self.flags).wait()
    }

    /// Sends a run `signal` at that step. Returns how it ended.
    fn signal_at(&self, signal: &str, step: usize) -> Option<i32> {
        self.stage.note("steps", "");
        self.stage.note("signal", signal);
        self.stage.note("fuse", &format!("{step}\n"));
        self.stage.install(
            "git",
            &format!("{STEP}\nstep; PATH=${{PATH#*:}} git \"$@\"; code=$?; step; exit $code"),
        );
        let code = self.run().code;
        self.stage.sh("rm -f ~/fuse ~/bin/git");
        code
    }

    /// Kills a run at that step. Returns false if it ended before.
    fn kill_at(&self, step: usize) -> bool {
        let was_killed = self.signal_at("KILL", step).is_none();
        eventually("the workers' end", || {
            self.stage.noted("pids").is_empty() || self.stage.survivors().is_empty()
        });
        // What no snapshot has seen is the user's from now on, so the user clears away what is broken of it.
        self.stage.sh(r#"for token in $(cat ~/unseen/* 2> /dev/null | grep BAD); do
                file=$(grep -ls "$token" src/*) || continue
                echo "$token" >> ~/dropped; rm "$file"
                git checkout -q HEAD -- check.sh
                git reset -q -- "$file"
            done"#);
        was_killed
    }

    /// Runs to the end, and asserts the five promises.
    fn finish(&self) {
        let (stage, night) = (&self.stage, self.run());
        let all = (1..=self.size).map(|number| format!("r{number}"));
        let good: Vec<_> = all.filter(|record| Some(record) != self.hopeless.as_ref()).collect();

        stage.sh("git diff --exit-code $(git rev-list --max-parents=0 HEAD) -- check.sh");
        stage.assert_green();
        assert_eq!(stage.ticked(), good.join(" "), "one bad task costs only itself");
        for record in &good {
            assert!(stage.read(&format!("src/{record}")).starts_with("good"), "{record} is ticked falsely");
        }
        assert_eq!(stage.read("TODO.md").lines().count(), self.size);
        assert_eq!(night.code, Some(if self.hopeless.is_some() { 3 } else { 0 }));
        assert_eq!(night["finished"], good.len());
        assert_eq!(night.records("stuck"), self.hopeless.clone().unwrap_or_default());
        assert_eq!(night.reason("stuck").is_empty(), self.hopeless.is_none());

        let (kept, dropped) = (stage.kept(), stage.noted("dropped"));
        for token in stage.sh("cat ~/seen ~/unseen/*").lines() {
            assert!(kept.contains(token) || dropped.contains(token), "{token} is lost");
        }
        assert_eq!(stage.read("draft"), stage.noted("users"));
        match &self.evening {
            Some(evening) => assert_eq!(stage.users_work(), *evening),
            None => assert_eq!(
                stage.sh("git status --short; git log --merges; git branch --show-current"),
                "main"
            ),
        }
        assert_eq!(stage.survivors(), [""; 0]);
        stage.assert_sound();
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- flags {}\n{}", self.flags, self.stage.noted("story"));
        }
    }
}

fn setting(name: &str) -> Option<usize> {
    env::var(name).ok().map(|value| value.parse().unwrap())
}

/// Runs `night` for each number, each on a thread named for it, and fails at the end if any did.
fn each(numbers: impl Iterator<Item = usize>, what: &str, night: impl Fn(usize) -> bool + Sync) {
    let mut failed = Vec::new();
    for number in numbers {
        let thread = std::thread::Builder::new().name(format!("{what}-{number}"));
        match std::thread::scope(|scope| thread.spawn_scoped(scope, || night(number)).unwrap().join()) {
            Ok(true) => {}
            Ok(false) => break,
            Err(_) => failed.push(number),
        }
        if failed.len() == 10 {
            break;
        }
    }
    assert_eq!(failed, [0; 0], "these failed");
}

fn seeds() -> impl Iterator<Item = usize> {
    (setting("UNSTALL_SEED").unwrap_or(0)..).take(setting("UNSTALL_NIGHTS").unwrap_or(3))
}

fn steps() -> impl Iterator<Item = usize> {
    let stride = setting("UNSTALL_STRIDE").unwrap_or(83);
    (setting("UNSTALL_SEED").unwrap_or(stride)..).step_by(stride)
}

#[test]
fn the_promises_hold_whatever_the_workers_do() {
    each(seeds(), "seed", |seed| {
        World::random(&mut Rng::with_seed(seed as u64), &[STEPS, WRECKING_STEPS].concat()).finish();
        true
    });
}

#[test]
fn the_promises_hold_when_such_nights_are_killed() {
    each(seeds(), "killed-seed", |seed| {
        let mut rng = Rng::with_seed(!(seed as u64));
        let world = World::random(&mut rng, STEPS);
        for _ in 0..rng.u8(1..=3) {
            world.kill_at(rng.usize(1..250));
        }
        world.finish();
        true
    });
}

#[test]
fn the_promises_hold_when_such_nights_are_interrupted() {
    each(seeds(), "interrupted-seed", |seed| {
        let mut rng = Rng::with_seed(seed as u64 + (1 << 32));
        let world = World::random(&mut rng, &[STEPS, WRECKING_STEPS].concat());
        for _ in 0..rng.u8(1..=3) {
            assert!(matches!(world.signal_at("INT", rng.usize(20..250)), Some(0 | 3 | 130)));
        }
        world.finish();
        true
    });
}

/// Kills a night of three tasks, of which one is botched once, at one step after another.
fn kill_at_each_step(name: &str, flags: &str) {
    each(steps(), name, |step| {
        let world = World::new(3, flags);
        world.plan("r2.1", "botch");
        let was_killed = world.kill_at(step);
        let ticked = world.stage.noted("seen");
        world.finish();
        for record in ["r1", "r3"].into_iter().filter(|it| ticked.contains(&format!("token-{it}-"))) {
            let token = world.stage.read(&format!("src/{record}"));
            assert!(ticked.contains(token.trim_start_matches("good ")), "{record} was done again");
        }
        was_killed
    });
}

#[test]
fn a_landing_in_the_checkout_can_be_killed_at_each_step() {
    kill_at_each_step("checkout-step", "--batch 3");
}

#[test]
fn a_landing_that_commits_can_be_killed_at_each_step() {
    kill_at_each_step("commit-step", "--batch 3 --commit");
}

#[test]
fn the_mending_of_a_shared_change_can_be_killed_at_each_step() {
    each(steps(), "shared-step", |step| {
        let world = World::new(3, "--batch 3 --agent claude");
        world.plan("together.1", "");
        world.plan("r2.1", "botch");
        let was_killed = world.kill_at(step);
        world.finish();
        was_killed
    });
}

#[test]
fn a_landing_from_worktrees_can_be_killed_at_each_step() {
    kill_at_each_step("jobs-step", "--batch 2 --jobs 2");
}
