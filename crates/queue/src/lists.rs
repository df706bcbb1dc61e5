//! Many short lists of numbers, kept in two long ones.

/// A list for each node.
#[derive(Clone, Debug)]
pub struct Lists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    /// Each pair is an owner, below `count`, and an item. A list keeps the order of its pairs.
    pub fn new(count: usize, pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut pairs: Vec<_> = pairs.map(|(owner, item)| (owner as u32, item as u32)).collect();
        pairs.sort_by_key(|&(owner, _)| owner);
        let mut starts = vec![0; count + 1];
        pairs.iter().for_each(|&(owner, _)| starts[owner as usize + 1] += 1);
        (0..count).for_each(|owner| starts[owner + 1] += starts[owner]);
        Self { starts, items: pairs.iter().map(|&(_, item)| item).collect() }
    }

    pub fn of(&self, owner: usize) -> &[u32] {
        &self.items[self.starts[owner] as usize..self.starts[owner + 1] as usize]
    }

    /// Returns how many items all the lists have.
    pub fn total(&self) -> usize {
        self.items.len()
    }
}
