//! A fast hash for tables whose keys are addresses or serial numbers.

use std::collections::HashMap;
use std::hash::BuildHasherDefault;

pub use rustc_hash::FxHasher as NumberHasher;

pub type NumberMap<K, V> = HashMap<K, V, BuildHasherDefault<NumberHasher>>;

/// Fibonacci hashing: mixes all of a number's bits into the high bits of the result.
#[inline(always)]
pub fn mix_bits(number: u64) -> u64 {
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}
