//! Encodes values.

use super::number::NUMBER_BYTES;
use super::{InPlaceWriter, Object, put_number, tag};

/// Tells apart texts that are too long to keep whole (64-bit FNV-1a).
pub fn digest(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xCBF2_9CE4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// A growing buffer of encoded values.
#[derive(Debug, Default)]
pub struct Writer {
    /// Longer than `used`, so that a number is one bounds check and one store.
    buffer: Vec<u8>,
    used: usize,
}

impl Writer {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.used
    }

    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    /// What was written since the length was `start`.
    #[inline(always)]
    pub fn since(&self, start: usize) -> &[u8] {
        &self.buffer[start..self.used]
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.used = self.used.min(len);
    }

    #[inline(always)]
    pub fn number(&mut self, number: u64) {
        self.used += put_number(self.room(), number);
    }

    #[inline(always)]
    pub fn object(&mut self, object: Object) {
        self.tagged(tag::OBJECT + object.kind as u8, object.serial);
    }

    /// An output that the call did not give.
    #[inline(always)]
    pub fn absent(&mut self) {
        self.tag(tag::ABSENT);
    }

    /// A pointer with nothing readable behind it.
    pub fn unreadable(&mut self, address: u64) {
        self.tagged(tag::UNREADABLE, address);
    }

    /// Starts a list; the next `count` values are its items.
    #[inline(always)]
    pub fn list(&mut self, count: usize) {
        self.sized(tag::SHORT_LIST, tag::LIST, count);
    }

    /// Says that the next value is only the start of `total` bytes or items.
    pub fn cut(&mut self, total: u64, digest: u64) {
        self.tagged(tag::CUT, total);
        self.number(digest);
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.sized(tag::SHORT_BYTES, tag::BYTES, bytes.len());
        self.raw(bytes);
    }

    pub fn text(&mut self, text: &[u8]) {
        self.tagged(tag::TEXT, text.len() as u64);
        self.raw(text);
    }

    /// At most `limit` bytes of `text`, marked if that is not all.
    pub fn text_within(&mut self, text: &[u8], limit: usize) {
        if text.len() > limit {
            self.cut(text.len() as u64, digest(text));
        }
        self.text(&text[..text.len().min(limit)]);
    }

    /// Appends bytes as they are, such as values that another writer encoded.
    #[inline(always)]
    pub fn raw(&mut self, bytes: &[u8]) {
        if self.buffer.len() - self.used < bytes.len() {
            self.grow(bytes.len());
        }
        self.buffer[self.used..][..bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
    }

    /// Appends a few short values, if the buffer has room already and `write` succeeds. Gives their length.
    #[inline(always)]
    pub fn append_in_place(&mut self, write: impl FnOnce(&mut InPlaceWriter<'_>) -> Option<()>) -> Option<usize> {
        InPlaceWriter::values(self.buffer.get_mut(self.used..)?.first_chunk_mut()?, write)
            .inspect(|len| self.used += len)
    }

    #[inline(always)]
    fn sized(&mut self, short: u8, long: u8, len: usize) {
        if len < tag::SHORT { self.tag(short + len as u8) } else { self.tagged(long, len as u64) }
    }

    #[inline(always)]
    fn tag(&mut self, tag: u8) {
        self.room::<1>()[0] = tag;
        self.used += 1;
    }

    #[inline(always)]
    fn tagged(&mut self, tag: u8, number: u64) {
        let [first, rest @ ..] = self.room::<{ NUMBER_BYTES + 1 }>();
        *first = tag;
        self.used += 1 + put_number(rest, number);
    }

    #[inline(always)]
    fn room<const N: usize>(&mut self) -> &mut [u8; N] {
        if self.buffer.len() < self.used + N {
            self.grow(N);
        }
        self.buffer[self.used..].first_chunk_mut().expect("the buffer has just grown")
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        self.buffer.resize((self.used + more).next_power_of_two().max(512), 0);
    }
}
