//! Other ways to size batches, and the clairvoyant limit. None of them holds an outage against a batch.

use std::collections::VecDeque;

use unstall_events::Outcome;

use crate::scenario::Credit;
use crate::world::{MAX_BATCH, World};

/// How often a record is tried alone before it is given up.
const TRIES: u32 = 3;

/// Tries `batch` until the provider lets it run, and returns what is left of it.
fn try_fairly(world: &mut World, batch: &[usize]) -> Vec<usize> {
    while world.attempt(batch).outcome == Outcome::ProviderError {}
    batch.iter().copied().filter(|place| !world.is_finished[*place]).collect()
}

fn try_alone(world: &mut World, place: usize) {
    for _ in 0..TRIES {
        if try_fairly(world, &[place]).is_empty() {
            break;
        }
    }
}

/// One record at a time, as most agent loops do.
pub fn one_at_a_time(world: &mut World) {
    for place in 0..world.tasks.len() {
        try_alone(world, place);
    }
}

/// Full batches. What is left of a failed one is split in two, as in AWS Lambda and bors.
pub fn halving(world: &mut World) {
    fn bisect(world: &mut World, batch: &[usize]) {
        if let [place] = batch {
            return try_alone(world, *place);
        }
        let left = try_fairly(world, batch);
        for half in left.chunks(left.len().div_ceil(2).max(1)) {
            bisect(world, half);
        }
    }
    for batch in Vec::from_iter(0..world.tasks.len()).chunks(MAX_BATCH) {
        bisect(world, batch);
    }
}

/// One record more after a success, and half as many after a failure.
pub fn aimd(world: &mut World) {
    let mut queue = VecDeque::from_iter(0..world.tasks.len());
    let mut failures_alone = vec![0; queue.len()];
    let mut size = MAX_BATCH;
    while !queue.is_empty() {
        let batch: Vec<usize> = queue.drain(..size.min(queue.len())).collect();
        let left = try_fairly(world, &batch);
        size = if left.is_empty() { MAX_BATCH.min(size + 1) } else { (batch.len() / 2).max(1) };
        for place in left.into_iter().rev() {
            failures_alone[place] += u32::from(batch.len() == 1);
            if failures_alone[place] < TRIES {
                queue.push_front(place);
            }
        }
    }
}

/// Knows every cost, limit and bad record, and cuts the good ones into the best batches in the queue's order.
///
/// It still meets random failures.
pub fn clairvoyant(world: &mut World) {
    world.jitter = 0.0;
    let good: Vec<usize> = world.left_out().collect();
    if world.scenario.credit == Credit::Landing {
        return clairvoyant_with_landing(world, good);
    }
    // From each place on: the least expected time, and the size of the first batch.
    let mut best = vec![(0.0, 0); good.len() + 1];
    for start in (0..good.len()).rev() {
        let (mut seconds, mut size) = (world.scenario.overhead, 0.0);
        best[start].0 = f64::INFINITY;
        for (place, count) in good[start..].iter().zip(1..=MAX_BATCH) {
            seconds += world.tasks[*place].cost;
            size += world.tasks[*place].size;
            let total = seconds / (1.0 - world.failure_chance(count)) + best[start + count].0;
            if seconds <= world.scenario.budget && !world.overflows(size) && total <= best[start].0 + 1e-6 {
                best[start] = (total, count);
            }
        }
    }
    let mut left = Vec::new();
    let mut next = 0;
    while next < good.len() || !left.is_empty() {
        // What is left of a batch is filled up from the queue, if that fits as well as the next planned one.
        let start = next - left.len();
        let end = if good[start..next] == left { next.max(start + best[start].1) } else { next };
        left.extend(&good[next..end]);
        next = end;
        left = try_fairly(world, &left);
    }
}

/// Botched records rejoin the queue, so each batch is simply the one that fits and finishes work fastest.
fn clairvoyant_with_landing(world: &mut World, mut queue: Vec<usize>) {
    while !queue.is_empty() {
        let (mut seconds, mut size, mut finished) = (world.scenario.overhead, 0.0, 0.0);
        let mut best = (0.0, 1);
        for (place, count) in queue.iter().zip(1..=MAX_BATCH) {
            let task = &world.tasks[*place];
            seconds += task.cost;
            size += task.size;
            finished += task.cost * (1.0 - world.failure_chance(count));
            if seconds <= world.scenario.budget && !world.overflows(size) && finished / seconds > best.0 {
                best = (finished / seconds, count);
            }
        }
        let left = try_fairly(world, &queue[..best.1]);
        queue.splice(..best.1, left);
    }
}
