//! Encodes a short record in the place where it is to stay, with no bounds check that could fail.

use super::{Object, put_number, tag};

/// Places wrap around here, in a record that has grown too long to be kept anyway.
const WRAP: usize = 256;

pub struct InPlaceWriter<'a> {
    room: &'a mut [u8; InPlaceWriter::ROOM],
    at: usize,
    /// Where the values start, one byte after their length.
    values: usize,
}

impl<'a> InPlaceWriter<'a> {
    pub const ROOM: usize = WRAP + tag::SHORT;
    /// The most bytes, or items of a list, that one value may have.
    pub const MAX_LEN: usize = tag::SHORT - 1;

    #[inline(always)]
    pub fn new(room: &'a mut [u8; InPlaceWriter::ROOM], kind: u64, since_last: u64) -> Self {
        let mut writer = Self { room, at: 0, values: 0 };
        writer.number(kind);
        writer.number(since_last);
        writer.at += 1;
        writer.values = writer.at;
        writer
    }

    /// Writes values that are in no record. Gives their length, unless they are too long.
    #[inline(always)]
    pub fn values(
        room: &'a mut [u8; InPlaceWriter::ROOM],
        write: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<usize> {
        let mut writer = Self { room, at: 0, values: 0 };
        write(&mut writer).map(|()| writer.at).filter(|&len| len <= WRAP)
    }

    /// The lengths of the record and of its values, unless it is too long.
    #[inline(always)]
    pub fn finish(self) -> Option<(usize, usize)> {
        let len = Some(self.at - self.values).filter(|&len| len < tag::WIDE.into())?;
        self.room[(self.values - 1) % WRAP] = len as u8;
        Some((self.at, len))
    }

    #[inline(always)]
    pub fn number(&mut self, number: u64) {
        self.at += put_number(self.next(), number);
    }

    #[inline(always)]
    pub fn object(&mut self, object: Object) {
        self.tag(tag::OBJECT + object.kind as u8);
        self.number(object.serial);
    }

    /// At most [`Self::MAX_LEN`] items.
    #[inline(always)]
    pub fn list(&mut self, count: usize) {
        self.tag(tag::SHORT_LIST + count as u8);
    }

    /// At most [`Self::MAX_LEN`] bytes.
    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.tag(tag::SHORT_BYTES + bytes.len() as u8);
        // The usual sizes are one store each, where any other is a call.
        match bytes.len() {
            4 => self.next::<4>().copy_from_slice(bytes),
            8 => self.next::<8>().copy_from_slice(bytes),
            len => self.next::<{ tag::SHORT }>()[..len].copy_from_slice(bytes),
        }
        self.at += bytes.len();
    }

    #[inline(always)]
    pub fn absent(&mut self) {
        self.tag(tag::ABSENT);
    }

    #[inline(always)]
    fn tag(&mut self, tag: u8) {
        *self.next() = [tag];
        self.at += 1;
    }

    #[inline(always)]
    fn next<const N: usize>(&mut self) -> &mut [u8; N] {
        self.room[self.at % WRAP..].first_chunk_mut().expect("no value is longer than the room past the wrap")
    }
}
