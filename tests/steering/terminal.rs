//! What a real pseudo-terminal shows.

use std::fs::File;
use std::io::Read;
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::night::{Background, Night, eventually};

const ROWS: u16 = 60;

struct Terminal {
    process: Background,
    columns: u16,
    received: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    fn start(night: &Night, command: &str, columns: u16) -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        tcsetwinsize(&theirs, Winsize { ws_row: ROWS, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let mut shell = night.shell(&format!("exec {command}"));
        shell.env("TERM", "xterm").stdout(theirs.try_clone().unwrap()).stderr(theirs);
        let received = Arc::<Mutex<Vec<u8>>>::default();
        let (mut ours, sink) = (File::from(ours), received.clone());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = ours.read(&mut bytes) {
                sink.lock().unwrap().extend(&bytes[..length]);
            }
        });
        Self { process: Background(shell.spawn().unwrap()), columns, received }
    }

    /// Returns the screen's rows, once they hold all of `parts`.
    #[track_caller]
    fn showing(&self, parts: &[&str]) -> String {
        let rows = || {
            let mut parser = vt100::Parser::new(ROWS, self.columns, 0);
            parser.process(&self.received.lock().unwrap());
            parser.screen().rows(0, self.columns).map(|row| format!("{}\n", row.trim_end())).collect()
        };
        eventually(rows, |screen| parts.iter().all(|part| screen.contains(part)))
    }
}

#[test]
fn a_run_and_its_watcher_show_it_live_at_any_width() {
    for columns in [36, 140] {
        let long =
            "Hold the 日本語 door \u{202e} for as long as it takes, and then for a little longer still";
        let night = Night::of(&["Lex strings", "Hold the door", "Export the report"]);
        night.write("TODO.md", night.read("TODO.md").replace("Hold the door", long));
        let mut watch = Terminal::start(&night, "unstall status --watch", columns);
        watch.showing(&["Waiting for a run"]);
        let mut run = Terminal::start(&night, "unstall run", columns);
        let live = ["1 of 3 tasks finished ·", "working on Hold the 日本語", "> $ sleep until", "landed "];
        run.showing(&live);
        let screen = watch.showing(&live);
        assert_eq!(screen.trim_end().lines().count(), 4, "no line wraps:\n{screen}");

        night.release();
        assert_eq!((run.process.exit_code(), watch.process.exit_code()), (Some(3), Some(0)));
        for terminal in [&run, &watch] {
            let screen = terminal.showing(&["2 of 3 tasks finished in", "unstall hint 'the report' '…'"]);
            assert!(!screen.contains("finished ·"), "the live lines are gone:\n{screen}");
            let received = String::from_utf8_lossy(&terminal.received.lock().unwrap()).into_owned();
            assert!(!received.contains("\x1b]") && !received.contains(['\x07', '\u{202e}']), "{received:?}");
        }
    }
}

#[test]
fn a_wait_is_counted_down() {
    let night = Night::of(&["Limit"]);
    let run = Terminal::start(&night, "unstall run", 100);
    let countdown = || {
        let screen = run.showing(&["\nwaiting ", "for the provider, until"]);
        screen.lines().find(|line| line.starts_with("waiting ")).unwrap().to_owned()
    };
    let first = countdown();
    eventually(countdown, |line| line != first);
}

#[test]
fn each_job_has_its_lines() {
    let night = Night::of(&["Hold one", "Hold two"]);
    let run = Terminal::start(&night, "unstall run --jobs 2", 100);
    run.showing(&["\nmain working on Hold one", "\nmain/2 working on Hold two"]);
}

#[test]
fn control_codes_never_reach_a_terminal_and_stay_in_a_patch() {
    let night = Night::empty();
    let title = r#""title": "Lex \u001b]0;owned\u0007 strings", "passes": false"#;
    night.write("prd.json", format!(r#"[{{"id": "a", {title}}}]"#));
    night.write(".unstall/worker", r"printf 'BLOCKED: \033]0;owned\007 why?\n' > file; cat file");
    for (command, code) in
        [("run prd.json -- sh .unstall/worker", 3), ("logs", 0), ("diff a", 0), ("skip a", 0)]
    {
        let mut terminal = Terminal::start(&night, &format!("unstall {command}"), 100);
        assert_eq!(terminal.process.exit_code(), Some(code));
        terminal.showing(&["strings", if command == "skip a" { "Skipped" } else { "why?" }]);
        assert!(!terminal.received.lock().unwrap().contains(&7), "{command}");
    }
    assert!(night.out("unstall diff a", 0).contains("+BLOCKED: \x1b]0;owned\x07"));
}
