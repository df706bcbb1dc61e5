//! No bytes may panic the readers of events, and whatever `append` accepts must read back the same.

#![no_main]

use unstall_events::{Event, Time, follow_input, read_input};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let now = Time::from_micros(1_800_000_000_000_000);
    follow_input(bytes).for_each(drop);
    let Ok(lines) = read_input(bytes, now) else { return };
    let text = str::from_utf8(lines.as_bytes()).expect("the log is text");
    assert_eq!(text.lines().count(), lines.ids().len());
    for line in text.lines() {
        let event = Event::parse(line, None).expect("what was written can be read");
        assert_eq!(serde_json::to_string(&event).expect("an event is valid JSON"), line);
    }
});
