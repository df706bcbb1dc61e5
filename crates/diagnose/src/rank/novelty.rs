//! Tells the lines that say something new from those in a flood of their like.

use foldhash::{HashMap, HashMapExt};

use super::fading;
use crate::line::{Line, Role};
use crate::text::outline;

/// The last of its kind shows how far things got.
const LAST_OF_KIND: f32 = 0.7;

/// Returns 1 for a line unlike any other, and little for one in the middle of a flood.
pub fn of(lines: &[Line]) -> Vec<f32> {
    let by_shape = rarity(lines.iter().map(|line| line.shape).collect(), 1.5);
    let outline = |line: &Line| if line.role() == Role::Passed { 0 } else { outline(&line.text) };
    let by_outline = rarity(lines.iter().map(outline).collect(), 6.0);
    // Different failures from one tool share an outline, and each is news.
    let combine = |((line, shape), outline): ((&Line, f32), f32)| {
        if line.role().opens_failure() { shape } else { shape.min(outline) }
    };
    lines.iter().zip(by_shape).zip(by_outline).map(combine).collect()
}

/// Rates each key by how often it occurs, and how often it has before. `half` repeats halve its rating.
fn rarity(keys: Vec<u64>, half: f32) -> Vec<f32> {
    let mut counts = HashMap::<u64, (u32, u32)>::with_capacity(keys.len());
    for &key in &keys {
        counts.entry(key).or_default().0 += 1;
    }
    let rate = |key| {
        let (total, earlier) = counts.entry(key).or_default();
        let by_turn = fading(*earlier as f32, half, 0.0);
        *earlier += 1;
        let by_turn = if earlier == total { by_turn.max(LAST_OF_KIND) } else { by_turn };
        by_turn * fading((*total - 1) as f32, 5.0 * half, 0.7)
    };
    keys.into_iter().map(rate).collect()
}
