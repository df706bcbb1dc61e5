//! What the `Log` trait promises.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;

use unstall_events::{LogError, MAX_LINE_BYTES, Patience, Position, Read, ReadEnd};

use crate::{create, open, read_all, read_on};

crate::server::on_both_kinds_of_log!(
    a_log_is_missing_until_it_is_made,
    making_a_log_again_keeps_its_lines,
    lines_come_back_byte_for_byte,
    a_position_works_in_another_handle,
    a_long_append_is_read_in_blocks_of_whole_lines,
    the_longest_line_fits,
    a_position_from_another_log_is_noticed,
    a_reader_misses_nothing_while_writers_race,
    nothing_comes_between_a_lock_and_its_append,
    a_lock_keeps_no_reader_out,
    every_way_to_end_a_lock_lets_others_in,
    a_wait_for_the_lock_is_mentioned_and_can_be_given_up,
);

fn a_log_is_missing_until_it_is_made(location: &str) {
    let mut log = open(location);
    assert_eq!(read_on(&mut *log, &mut Position::default()).1, ReadEnd::Missing);
    assert!(matches!(log.append(b"a\n"), Err(LogError::Missing { .. })));
    assert!(matches!(log.lock(), Err(LogError::Missing { .. })));

    log.create().unwrap();

    assert_eq!(read_all(location), "");
}

fn making_a_log_again_keeps_its_lines(location: &str) {
    create(location).append(b"a\n").unwrap();
    create(location).append(b"b\n").unwrap();

    assert_eq!(read_all(location), "a\nb\n");
}

fn lines_come_back_byte_for_byte(location: &str) {
    let lines =
        "{\"meta\":\"\\u0000 \\ud800 'é' 🦀\",  \"n\":1.0e400}\n\n\\.\n'); DROP TABLE unstall_logs; --\n";
    create(location).append(lines.as_bytes()).unwrap();

    assert_eq!(read_all(location), lines);
}

fn a_position_works_in_another_handle(location: &str) {
    let (mut log, mut position) = (create(location), Position::default());
    log.append(b"a\nb\n").unwrap();
    read_on(&mut *log, &mut position);
    log.append(b"c\n").unwrap();

    assert_eq!(read_on(&mut *open(location), &mut position), ("c\n".into(), ReadEnd::CaughtUp));
    assert_eq!(read_on(&mut *log, &mut position), (String::new(), ReadEnd::CaughtUp));
    assert_eq!(position.lines, 3);
}

fn a_long_append_is_read_in_blocks_of_whole_lines(location: &str) {
    let lines: String = (0..200_000).map(|number| format!("línea {number}\n")).collect();
    let (mut log, mut position, mut read) = (create(location), Position::default(), Vec::new());
    log.append(lines.as_bytes()).unwrap();

    while let Read::Lines { bytes, end_offset } = log.read(&mut position).unwrap() {
        assert!(bytes.ends_with(b"\n") && bytes.len() < 3 * Read::BLOCK_BYTES);
        read.extend(bytes);
        assert_eq!(position.offset == end_offset, read.len() == lines.len());
    }

    assert!(read == lines.as_bytes());
    assert_eq!(position.lines, 200_000);
}

fn the_longest_line_fits(location: &str) {
    let lines = format!("a\n{}\nb\n", "x".repeat(MAX_LINE_BYTES));
    create(location).append(lines.as_bytes()).unwrap();

    assert!(read_all(location) == lines);
}

fn a_position_from_another_log_is_noticed(location: &str) {
    let (mut other, mut position) = (create(&format!("{location}-other")), Position::default());
    other.append(b"a\n").unwrap();
    read_on(&mut *other, &mut position);
    let mut log = create(location);

    for lines in ["", "b\n", "c\n"] {
        log.append(lines.as_bytes()).unwrap();
        assert_eq!(read_on(&mut *log, &mut position), (String::new(), ReadEnd::OtherLog));
    }
}

fn a_reader_misses_nothing_while_writers_race(location: &str) {
    const WRITERS: usize = 8;
    const APPENDS: usize = 40;
    let (start, mut position, mut seen) = (Barrier::new(WRITERS), Position::default(), String::new());
    let mut reader = open(location);
    thread::scope(|scope| {
        let write = |writer| {
            start.wait();
            let mut log = create(location);
            for number in 0..APPENDS {
                log.append(format!("{writer} {number} first\n{writer} {number} second\n").as_bytes())
                    .unwrap();
            }
        };
        let writers: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || write(writer))).collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            seen += &read_on(&mut *reader, &mut position).0;
            thread::yield_now();
        }
    });
    seen += &read_on(&mut *reader, &mut position).0;

    assert_eq!(seen, read_all(location));
    let lines: Vec<_> = seen.lines().collect();
    assert!(lines.chunks(2).all(|pair| pair[0].replace("first", "second") == pair[1]));
    for writer in 0..WRITERS {
        let own =
            lines.iter().filter_map(|line| line.strip_prefix(&format!("{writer} "))?.strip_suffix(" first"));
        assert!(own.map(|number| number.parse::<usize>().unwrap()).eq(0..APPENDS));
    }
}

fn nothing_comes_between_a_lock_and_its_append(location: &str) {
    let count_on = || {
        let (mut log, mut position) = (create(location), Position::default());
        for _ in 0..25 {
            log.lock().unwrap();
            read_on(&mut *log, &mut position);
            log.append(format!("{}\n", position.lines).as_bytes()).unwrap();
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(count_on)));

    assert_eq!(read_all(location), (0..200).map(|number| format!("{number}\n")).collect::<String>());
}

fn a_lock_keeps_no_reader_out(location: &str) {
    let mut log = create(location);
    log.append(b"a\n").unwrap();
    log.lock().unwrap();

    assert_eq!(read_all(location), "a\n");
    log.append(b"b\n").unwrap();
}

fn every_way_to_end_a_lock_lets_others_in(location: &str) {
    // With no timeout to take it away, a lock that was kept would hang this test.
    let location = &location.replace("?#", "?lock_timeout=0#");
    let (mut holder, mut other) = (create(location), open(location));
    holder.lock().unwrap();
    holder.unlock();
    other.append(b"after unlock\n").unwrap();
    holder.lock().unwrap();
    holder.append(b"").unwrap();
    other.append(b"after append\n").unwrap();
    holder.lock().unwrap();
    drop(holder);
    other.append(b"after drop\n").unwrap();

    assert_eq!(read_all(location), "after unlock\nafter append\nafter drop\n");
}

fn a_wait_for_the_lock_is_mentioned_and_can_be_given_up(location: &str) {
    let location = &location.replace("?#", "?lock_timeout=0#");
    let (mut holder, mut waiter) = (create(location), open(location));
    let give_up = Arc::new(AtomicBool::new(false));
    let flag = give_up.clone();
    let listener = move |_: &str, _: &str| flag.store(true, Ordering::Relaxed);
    waiter.set_patience(Patience { listener: Some(Arc::new(listener)), give_up });
    holder.lock().unwrap();

    assert!(matches!(waiter.lock(), Err(LogError::GaveUp { .. })));

    holder.append(b"a\n").unwrap();
    holder.append(b"b\n").unwrap();
    assert_eq!(read_all(location), "a\nb\n");
}
