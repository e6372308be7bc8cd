//! A quick hash for tables whose keys are addresses or serials.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

pub type NumberMap<K, V> = HashMap<K, V, BuildHasherDefault<NumberHasher>>;

/// Spreads a number's bits into the high ones.
#[inline(always)]
pub fn scatter(number: u64) -> u64 {
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[derive(Default)]
pub struct NumberHasher(u64);

impl Hasher for NumberHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..piece.len()].copy_from_slice(piece);
            self.write_u64(u64::from_le_bytes(word));
        }
    }

    #[inline(always)]
    fn write_u64(&mut self, number: u64) {
        self.0 = scatter(self.finish() ^ number);
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        // An address's low bits are mostly zero, and the table looks at the low bits of this.
        self.0.rotate_left(26)
    }
}
