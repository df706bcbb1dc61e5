//! Any bytes give a queue whose records can all be found again and ticked, or an error with a hint.

#![no_main]

use unstall_queue::Queue;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for queue in [Queue::from_reader(bytes), Queue::from_tracker(bytes)] {
        match queue {
            Ok(queue) => check(queue),
            Err(error) => assert!(!error.hint().is_empty() && !error.to_string().contains(char::is_control)),
        }
    }
});

fn check(mut queue: Queue) {
    assert_eq!(queue.schedule().len(), queue.entries().len());
    for entry in queue.entries() {
        assert_eq!(queue.get(&entry.id).map(|item| item.entry), Some(entry));
        assert!(entry.depends_on.iter().all(|id| *id != entry.id && queue.get(id).is_some()));
    }
    let ids: Vec<_> = queue.entries().iter().map(|entry| entry.id.clone()).collect();
    assert_eq!(queue.prompt_text(&ids).is_empty(), ids.is_empty());
    if queue.set_ticks(&ids.iter().map(|id| (id.clone(), true)).collect::<Vec<_>>()).is_ok() {
        assert!(ids.iter().all(|id| queue.get(id).is_some()));
    }
}
