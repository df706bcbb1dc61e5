//! Any bytes give a queue whose records can all be found again, or an error with a hint.

#![no_main]

use unstall_queue::Queue;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Queue::from_reader(bytes) {
        Ok(queue) => {
            assert!(!queue.entries().is_empty());
            for entry in queue.entries() {
                assert_eq!(queue.get(&entry.id).map(|item| item.entry), Some(entry));
                assert!(entry.depends_on.iter().all(|id| *id != entry.id && queue.get(id).is_some()));
            }
        }
        Err(error) => assert!(!error.hint().is_empty() && !error.to_string().contains(char::is_control)),
    }
});
