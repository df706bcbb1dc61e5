//! Whatever an agent prints, reading it does not panic, and gives only events that a log accepts.

#![no_main]

use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use unstall_agents::{Activity, Agent, Exit, Stream, TimeZone, question, statements};
use unstall_events::{Lines, Outcome, Time};

fuzz_target!(|output: &[u8]| {
    let text = String::from_utf8_lossy(output);
    assert!(question(&text).is_none_or(|question| text.contains(question)));
    assert!(statements(&text, &text).is_empty(), "an echo of the prompt says nothing");
    statements(&text, "");
    for agent in Agent::ALL {
        assert_eq!(agent.quote_prompt(&text).replace('\\', ""), text.replace('\\', ""));
        agent.permissions(&[&text]);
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
        for activity in stream.take_activity() {
            let (Activity::Said(words) | Activity::Did(words)) = activity;
            assert!(!words.contains('\u{1b}'));
        }
        let exit = if output.len().is_multiple_of(2) { Exit::Code(1) } else { Exit::Killed(Outcome::Idle) };
        let mut lines = Lines::default();
        for event in stream.finish(now, exit).events {
            assert!((start..=now).contains(&event.at));
            lines.push(event, now).expect("a log accepts the event");
        }
    }
});
