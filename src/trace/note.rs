//! What a capture adds to a recording: notes among the records, and a file of data beside them.
//! `docs/format.md` describes both.

use twox_hash::{XxHash3_64, XxHash3_128};

use super::{Object, Values, Writer};
use crate::api::FunctionId;

/// The name of the range around a window's calls that make older objects. The program did not make them at that time.
pub const EARLIER_STATE: &[u8] = b"clshim: state from before the window";

pub const DATA_EXTENSION: &str = "cldata";
pub const DATA_MAGIC: [u8; 8] = *b"\x89CLDATA\n";
/// Content is hashed and stored in blocks of this size, so that what repeats in it is stored once too.
pub const BLOCK: usize = 256 << 10;

/// Bytes that crossed the API.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    pub len: u64,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub hash: u128,
    /// In the file of data. Zero where only the hash was kept.
    pub offset: u64,
}

impl Content {
    /// Stands for bytes that do not exist yet.
    pub fn unseen(len: usize) -> Self {
        Self { len: len as u64, blocks: vec![Block { hash: 0, offset: 0 }; len.div_ceil(BLOCK)] }
    }

    /// With no block stored.
    pub fn hashed(bytes: &[u8]) -> Self {
        let blocks = bytes.chunks(BLOCK).map(|block| Block { hash: hash(block), offset: 0 });
        Self { len: bytes.len() as u64, blocks: blocks.collect() }
    }

    pub fn is_stored(&self) -> bool {
        self.blocks.iter().all(|block| block.offset != 0)
    }

    pub fn has_same_bytes(&self, other: &Self) -> bool {
        self.len == other.len && self.blocks.iter().zip(&other.blocks).all(|(a, b)| a.hash == b.hash)
    }

    pub fn is_all(&self, byte: u8) -> bool {
        let filled = vec![byte; BLOCK.min(self.len as usize)];
        let whole = hash(&filled);
        self.pieces()
            .all(|(_, len, block)| block.hash == if len == filled.len() { whole } else { hash(&filled[..len]) })
    }

    /// Each block with the place and the length of its bytes in the whole.
    pub fn pieces(&self) -> impl Iterator<Item = (usize, usize, Block)> {
        let len = self.len as usize;
        (0..len).step_by(BLOCK).zip(&self.blocks).map(move |(at, block)| (at, BLOCK.min(len - at), *block))
    }
}

pub fn hash(bytes: &[u8]) -> u128 {
    XxHash3_128::oneshot(bytes)
}

/// Tells whether a call's first record is still as it was written.
pub fn entry_checksum(function: FunctionId, inputs: &[u8]) -> u64 {
    checksum(function.into(), inputs)
}

fn checksum(seed: u64, bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, bytes) & 0xFFFF_FFFF
}

macro_rules! notes {
    ($($(#[$doc:meta])* $id:literal $name:ident { $($field:ident: $type:ty),* })*) => {
        /// Calls are numbered from 1, in the order in which they went to the driver.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Note {
            $($(#[$doc])* $name { $($field: $type),* },)*
        }

        impl Note {
            fn put_fields(&self, out: &mut Writer) {
                match self {
                    $(Self::$name { $($field),* } => {
                        out.number($id);
                        $($field.put(out);)*
                    })*
                }
            }

            /// Gives `visit` each content among its fields.
            pub fn for_each_content(&self, visit: &mut dyn FnMut(&Content)) {
                match self {
                    $(Self::$name { $($field),* } => {
                        $($field.for_each_content(visit);)*
                    })*
                }
            }

            fn take_fields(values: &mut Values<'_>) -> Option<Self> {
                Some(match values.number()? {
                    $($id => Self::$name { $($field: Field::take(values)?),* },)*
                    _ => return None,
                })
            }
        }
    };
}

notes! {
    /// The thread's open call goes to the driver now.
    0 Sent { number: u64, checksum: u64 }
    /// An input that the call's record lacks, or has only the start of, as one encoded value.
    1 Input { param: u64, value: Content }
    /// The host memory that the call hands to the driver. `feeds` are unfinished reads that will yet write into it:
    /// each call's number, and its address. For an unmap, a block that is not stored is as the map left it.
    2 Supplied { content: Content, feeds: Vec<(u64, u64)> }
    /// A `Finished` will follow if the program lives to learn of the command's end.
    3 Awaited { fills_host: bool }
    /// The call ends the mapping that an earlier one began.
    4 Unmaps { map: u64 }
    /// The files that a program's source includes, by their absolute paths, and the folders that were searched.
    5 Includes { folders: Vec<String>, files: Vec<(String, Content)> }
    /// One of the devices of the context that the call makes, or the device that it divides.
    6 Device { device: Object, name: String, platform: String, driver: String }
    /// What a launch left in one of its operands.
    7 Output { place: u64, content: Content }
    /// The call cannot be replayed or, unless it is `fatal`, may not be replayed faithfully.
    8 Unfaithful { reason: String, fatal: bool }
    /// A command has finished, and this is what it gave the program, unless a later one may have overwritten that.
    9 Finished { number: u64, seen: Option<Content> }
    /// What a memory object, or else an allocation, held before anything wrote to it.
    10 Initial { object: Option<Object>, address: u64, content: Content }
    /// The program has changed the stored blocks of an allocation that it can reach without a map.
    11 Changed { address: u64, content: Content }
    /// What such an allocation holds now that the commands on it have finished. `number` is the last of them.
    12 Settled { address: u64, number: u64, content: Content }
    /// The program has changed the stored blocks of a write's source, and is about to set a user event.
    13 Resupplied { number: u64, content: Content }
    /// Nothing has written to a memory object, or else an allocation, and clshim has set all its bytes to this one.
    14 Unwritten { object: Option<Object>, address: u64, size: u64, byte: u64 }
    /// The program has changed the stored blocks of the memory behind `CL_MEM_USE_HOST_PTR`.
    15 HostWrote { object: Object, content: Content }
    /// That memory changed while commands could write there, and holds this now. `number` is the last of them.
    16 HostSettled { object: Object, number: u64, content: Content }
    /// What the outputs of a window's last launch hold as it closes. Each is a memory object, or else an allocation.
    17 LastOutputs { number: u64, outputs: Vec<((Option<Object>, u64), Content)> }
}

impl Note {
    /// Whether the note belongs to its thread's open call. Other notes belong to no call.
    pub fn is_of_a_call(&self) -> bool {
        !matches!(
            self,
            Self::Finished { .. }
                | Self::Initial { .. }
                | Self::Changed { .. }
                | Self::Settled { .. }
                | Self::Resupplied { .. }
                | Self::Unwritten { .. }
                | Self::HostWrote { .. }
                | Self::HostSettled { .. }
                | Self::LastOutputs { .. }
        )
    }

    pub fn encode(&self) -> Writer {
        let (mut fields, mut out) = (Writer::default(), Writer::default());
        self.put_fields(&mut fields);
        out.number(checksum(0, fields.since(0)));
        out.raw(fields.since(0));
        out
    }

    /// `None` if it is damaged, or of a kind that is newer than this reader.
    pub fn decode(mut values: Values<'_>) -> Option<Self> {
        values.number().filter(|&sum| sum == checksum(0, values.as_bytes()))?;
        Self::take_fields(&mut values)
    }
}

trait Field: Sized {
    fn put(&self, out: &mut Writer);
    fn take(values: &mut Values<'_>) -> Option<Self>;
    fn for_each_content(&self, _visit: &mut dyn FnMut(&Content)) {}
}

impl Field for u64 {
    fn put(&self, out: &mut Writer) {
        out.number(*self);
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        values.number()
    }
}

impl Field for bool {
    fn put(&self, out: &mut Writer) {
        out.number((*self).into());
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        Some(values.number()? != 0)
    }
}

impl Field for String {
    fn put(&self, out: &mut Writer) {
        out.text(self.as_bytes());
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        Some(String::from_utf8_lossy(values.next()?.text()?).into_owned())
    }
}

impl Field for Object {
    fn put(&self, out: &mut Writer) {
        out.object(*self);
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        values.next()?.object()
    }
}

impl Field for Content {
    fn for_each_content(&self, visit: &mut dyn FnMut(&Content)) {
        visit(self);
    }

    fn put(&self, out: &mut Writer) {
        out.number(self.len);
        for block in &self.blocks {
            out.bytes(&block.hash.to_le_bytes());
            out.number(block.offset);
        }
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        let len = values.number().filter(|&len| isize::try_from(len).is_ok())?;
        let block = |_| {
            let hash = u128::from_le_bytes(values.next()?.bytes()?.try_into().ok()?);
            Some(Block { hash, offset: values.number()? })
        };
        Some(Self { len, blocks: (0..len.div_ceil(BLOCK as u64)).map(block).collect::<Option<_>>()? })
    }
}

impl<T: Field> Field for Option<T> {
    fn for_each_content(&self, visit: &mut dyn FnMut(&Content)) {
        self.iter().for_each(|value| value.for_each_content(visit));
    }

    fn put(&self, out: &mut Writer) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        if bool::take(values)? { T::take(values).map(Some) } else { Some(None) }
    }
}

impl<T: Field> Field for Vec<T> {
    fn for_each_content(&self, visit: &mut dyn FnMut(&Content)) {
        self.iter().for_each(|item| item.for_each_content(visit));
    }

    fn put(&self, out: &mut Writer) {
        out.number(self.len() as u64);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        (0..values.number()?).map(|_| T::take(values)).collect()
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn for_each_content(&self, visit: &mut dyn FnMut(&Content)) {
        self.0.for_each_content(visit);
        self.1.for_each_content(visit);
    }

    fn put(&self, out: &mut Writer) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(values: &mut Values<'_>) -> Option<Self> {
        Some((A::take(values)?, B::take(values)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_comes_back_whole_or_not_at_all() {
        let blocks = vec![Block { hash: hash(b"a"), offset: 8 }, Block { hash: hash(b"b"), offset: 0 }];
        let note = Note::Supplied { content: Content { len: BLOCK as u64 + 1, blocks }, feeds: vec![(3, 0x1000)] };
        let bytes = note.encode().since(0).to_vec();
        assert_eq!(Note::decode(Values::new(&bytes)), Some(note));
        for at in 0..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 4;
            assert_eq!(Note::decode(Values::new(&damaged)), None);
            assert_eq!(Note::decode(Values::new(&bytes[..at])), None);
        }
    }
}
