//! Whatever an agent prints, reading it does not panic, and gives only events that a log accepts.

#![no_main]

use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use unstall_agents::{Agent, Exit, Stream, TimeZone};
use unstall_events::{Lines, Outcome, Time};

fuzz_target!(|output: &[u8]| {
    for agent in Agent::ALL {
        let start = Time::from_micros(1_800_000_000_000_000);
        let mut stream = Stream::new(agent, start, None).in_zone(TimeZone::UTC);
        let mut now = start;
        for line in output.split(|&byte| byte == b'\n') {
            now = now + Duration::from_millis(line.len() as u64 * 100);
            if line.starts_with(b"{") {
                stream.stdout(now, line)
            } else {
                stream.stderr(now, line)
            }
            assert!(stream.waited(now) <= now.since(start));
        }
        let exit = if output.len().is_multiple_of(2) { Exit::Code(1) } else { Exit::Killed(Outcome::Idle) };
        let mut lines = Lines::default();
        for event in stream.finish(now, exit).events {
            assert!((start..=now).contains(&event.at));
            lines.push(event, now).expect("a log accepts the event");
        }
    }
});
