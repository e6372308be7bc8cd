//! How a number is encoded.

use super::tag;

/// The most bytes that a number takes.
pub const NUMBER_BYTES: usize = 9;

/// Encodes `number` at the start of `out`, and returns how many of the bytes count.
#[inline(always)]
pub fn put_number(out: &mut [u8; NUMBER_BYTES], number: u64) -> usize {
    if number < u64::from(tag::WIDE) {
        out[0] = number as u8;
        return 1;
    }
    let (base, stored) = if (number as i64) < 0 { (tag::FLIPPED, !number) } else { (tag::WIDE, number) };
    let last_byte = (stored | 1).ilog2() / 8;
    out[0] = base + last_byte as u8;
    out[1..].copy_from_slice(&stored.to_le_bytes());
    last_byte as usize + 2
}
