//! Sums a line up in a few bits, which rule most patterns out in one step.

/// How many keys there are. Triples of bytes share them.
pub const KEYS: usize = 64;
const SLOT_BITS: u32 = 13;

/// What a line holds.
pub struct Signs {
    /// A bit for the [`mark`] of each of its bytes.
    pub marks: u64,
    /// A bit for the key of each three bytes in a row.
    pub keys: u64,
}

impl Signs {
    pub fn of(line: &str, keys: &Keys) -> Self {
        static MARKS: [u64; 256] = {
            let (mut marks, mut byte) = ([0; 256], 0);
            while byte < marks.len() {
                marks[byte] = mark(byte as u8);
                byte += 1;
            }
            marks
        };
        let (mut signs, mut recent) = (Self { marks: 0, keys: 0 }, 0);
        for byte in line.bytes() {
            recent = recent << 8 | u32::from(byte);
            signs.marks |= MARKS[usize::from(byte)];
            signs.keys |= 1 << (keys.by_slot[slot(recent)] % KEYS as u8);
        }
        signs
    }
}

/// Returns a bit that stands for `byte`. Most lines have most small letters, so those get none.
pub const fn mark(byte: u8) -> u64 {
    match byte {
        b'a'..=b'z' => 0,
        b'\t' => mark(b' '),
        b'1'..=b'9' => mark(b'0'),
        b' '..=b'_' => 1 << (byte - b' '),
        // The rest share the bits that the digits left.
        _ => mark(b'0') << (1 + if byte.is_ascii() { byte % 5 } else { 5 + byte % 4 }),
    }
}

/// Gives a key to each triple of bytes that a pattern needs, and 0 to nearly all others.
pub struct Keys {
    by_slot: [u8; 1 << SLOT_BITS],
    count: usize,
}

impl Keys {
    pub const fn new() -> Self {
        Self { by_slot: [0; 1 << SLOT_BITS], count: 0 }
    }

    /// Returns the key of `triple`.
    pub const fn add(&mut self, triple: Option<[u8; 3]>) -> usize {
        let Some([first, second, third]) = triple else { return 0 };
        let key = &mut self.by_slot[slot(u32::from_be_bytes([0, first, second, third]))];
        if *key == 0 {
            *key = (1 + self.count % (KEYS - 1)) as u8;
            self.count += 1;
        }
        *key as usize
    }
}

/// Hashes the three lowest bytes, as the factor shifts the highest out.
const fn slot(bytes: u32) -> usize {
    (bytes.wrapping_mul(0x3779_b100) >> (32 - SLOT_BITS)) as usize
}
