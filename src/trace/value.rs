//! Decodes values in place: nothing is copied, and no input can make it panic.

use std::fmt;

use super::tag;
use crate::api::Kind;

/// Lists nest no deeper than this, which bounds the recursion of whatever walks a value.
const MAX_DEPTH: u8 = 8;

/// An OpenCL object, named by its kind and by how many of that kind its process had before it, plus one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Object {
    pub kind: Kind,
    pub serial: u64,
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.kind.noun(), self.serial)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// An integer, a constant or an address; also a NULL pointer, and a handle that was never made.
    Number(u64),
    Object(Object),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// An array, a structure's fields, or a property list's keys and values.
    List(Values<'a>),
    /// An output that the call did not give.
    Absent,
    /// A pointer with nothing readable behind it.
    Unreadable(u64),
    /// Too long to keep: `start` holds one value, the first part of `total` bytes or items.
    Cut {
        total: u64,
        digest: u64,
        start: Values<'a>,
    },
}

impl<'a> Value<'a> {
    pub const NULL: Self = Value::Number(0);

    #[inline]
    pub fn number(self) -> Option<u64> {
        if let Value::Number(number) = self { Some(number) } else { None }
    }

    #[inline]
    pub fn object(self) -> Option<Object> {
        if let Value::Object(object) = self { Some(object) } else { None }
    }

    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Value::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// A text, or the part of it that was kept.
    pub fn text(self) -> Option<&'a [u8]> {
        if let Value::Text(text) = self.kept() { Some(text) } else { None }
    }

    /// A list's items, or those that were kept. Anything else has none.
    #[inline]
    pub fn items(self) -> Values<'a> {
        if let Value::List(items) = self.kept() { items } else { Values::default() }
    }

    /// A list's items and then the value itself, for a parameter that holds one thing or several.
    #[inline]
    pub fn flatten(self) -> impl Iterator<Item = Value<'a>> {
        self.items().chain([self])
    }

    /// The value itself or, if it was cut, the part that was kept.
    #[inline]
    pub fn kept(self) -> Self {
        if let Value::Cut { mut start, .. } = self { start.next().unwrap_or(Value::Absent) } else { self }
    }
}

/// A run of encoded values. Iteration ends early at one that is damaged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Values<'a>(&'a [u8]);

impl<'a> Values<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes that are not yet decoded.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value at `index`, or `Absent`.
    #[inline]
    pub fn at(mut self, index: usize) -> Value<'a> {
        self.nth(index).unwrap_or(Value::Absent)
    }

    /// Takes the next value, which must be a number.
    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let tag = self.take(1)?[0];
        if tag < tag::WIDE { Some(tag.into()) } else { self.wide(tag) }
    }

    /// Takes the next value, which must be an object.
    #[inline(always)]
    pub fn object(&mut self) -> Option<Object> {
        let tag = Some(self.take(1)?[0]).filter(|tag| (tag::OBJECT..tag::SHORT_LIST).contains(tag))?;
        Some(Object { kind: *Kind::ALL.get(usize::from(tag - tag::OBJECT))?, serial: self.number()? })
    }

    /// Skips `count` values. An object's serial and a list's items are encoded as further values.
    #[inline(always)]
    pub fn pass(&mut self, mut count: usize) -> Option<()> {
        while count > 0 {
            (self.0, count) = match *self.0 {
                [..tag::WIDE, ref rest @ ..] => (rest, count - 1),
                [tag::OBJECT..tag::SHORT_LIST, ref rest @ ..] => (rest, count),
                [list @ tag::SHORT_LIST..tag::SHORT_BYTES, ref rest @ ..] => {
                    (rest, (count - 1).saturating_add((list - tag::SHORT_LIST).into()))
                }
                _ => self.next().map(|_| (self.0, count - 1))?,
            };
        }
        Some(())
    }

    /// Takes the next value, and gives its encoded bytes too.
    pub fn next_encoded(&mut self) -> Option<(Value<'a>, &'a [u8])> {
        let (before, value) = (self.0, self.next()?);
        Some((value, &before[..before.len() - self.0.len()]))
    }

    /// Takes the next `len` bytes undecoded.
    #[inline(always)]
    pub fn take(&mut self, len: u64) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(usize::try_from(len).ok()?)?;
        self.0 = rest;
        Some(taken)
    }

    #[inline(always)]
    fn wide(&mut self, tag: u8) -> Option<u64> {
        if tag >= tag::ABSENT {
            return None;
        }
        let stored = self.take(u64::from(tag & 7) + 1)?.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        Some(if tag < tag::FLIPPED { stored } else { !stored })
    }

    #[inline(always)]
    fn decode(&mut self, depth: u8) -> Option<Value<'a>> {
        let tag = self.take(1)?[0];
        Some(match tag {
            ..tag::WIDE => Value::Number(tag.into()),
            tag::WIDE..tag::ABSENT => Value::Number(self.wide(tag)?),
            tag::OBJECT..tag::SHORT_LIST => {
                let kind = *Kind::ALL.get(usize::from(tag - tag::OBJECT))?;
                Value::Object(Object { kind, serial: self.number()? })
            }
            tag::SHORT_LIST..tag::SHORT_BYTES => Value::List(self.nested((tag - tag::SHORT_LIST).into(), depth)?),
            tag::SHORT_BYTES.. => Value::Bytes(self.take((tag - tag::SHORT_BYTES).into())?),
            tag::ABSENT => Value::Absent,
            _ => {
                let number = self.number()?;
                match tag {
                    tag::TEXT => Value::Text(self.take(number)?),
                    tag::BYTES => Value::Bytes(self.take(number)?),
                    tag::LIST => Value::List(self.nested(number, depth)?),
                    tag::UNREADABLE => Value::Unreadable(number),
                    tag::CUT => Value::Cut { total: number, digest: self.number()?, start: self.nested(1, depth)? },
                    _ => return None,
                }
            }
        })
    }

    fn nested(&mut self, count: u64, depth: u8) -> Option<Values<'a>> {
        if depth == MAX_DEPTH {
            return None;
        }
        let start = self.0;
        for _ in 0..count {
            self.decode(depth + 1)?;
        }
        Some(Values(&start[..start.len() - self.0.len()]))
    }
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        let value = self.decode(0);
        if value.is_none() {
            self.0 = &[];
        }
        value
    }

    #[inline(always)]
    fn nth(&mut self, index: usize) -> Option<Value<'a>> {
        self.pass(index)?;
        self.next()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::trace::Writer;

    #[derive(Clone, Debug, PartialEq)]
    enum Owned {
        Number(u64),
        Object(Object),
        Text(Vec<u8>),
        Bytes(Vec<u8>),
        List(Vec<Owned>),
        Absent,
        Unreadable(u64),
        Cut(u64, u64, Box<Owned>),
    }

    fn write(out: &mut Writer, value: &Owned) {
        match value {
            Owned::Number(number) => out.number(*number),
            Owned::Object(object) => out.object(*object),
            Owned::Text(text) => out.text(text),
            Owned::Bytes(bytes) => out.bytes(bytes),
            Owned::Absent => out.absent(),
            Owned::Unreadable(address) => out.unreadable(*address),
            Owned::List(items) => {
                out.list(items.len());
                items.iter().for_each(|item| write(out, item));
            }
            Owned::Cut(total, digest, start) => {
                out.cut(*total, *digest);
                write(out, start);
            }
        }
    }

    fn own(value: Value) -> Owned {
        match value {
            Value::Number(number) => Owned::Number(number),
            Value::Object(object) => Owned::Object(object),
            Value::Text(text) => Owned::Text(text.into()),
            Value::Bytes(bytes) => Owned::Bytes(bytes.into()),
            Value::Absent => Owned::Absent,
            Value::Unreadable(address) => Owned::Unreadable(address),
            Value::List(items) => Owned::List(items.map(own).collect()),
            Value::Cut { total, digest, .. } => Owned::Cut(total, digest, own(value.kept()).into()),
        }
    }

    fn values() -> impl Strategy<Value = Vec<Owned>> {
        let number = || (any::<i64>(), 0..64).prop_map(|(bits, shift)| (bits >> shift) as u64);
        let bytes = || prop::collection::vec(any::<u8>(), 0..300);
        let leaf = prop_oneof![
            number().prop_map(Owned::Number),
            number().prop_map(Owned::Unreadable),
            (0..Kind::ALL.len(), number()).prop_map(|(k, serial)| Owned::Object(Object { kind: Kind::ALL[k], serial })),
            bytes().prop_map(Owned::Text),
            bytes().prop_map(Owned::Bytes),
            Just(Owned::Absent),
        ];
        let value = leaf.prop_recursive(3, 100, 40, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..40).prop_map(Owned::List),
                (number(), number(), inner).prop_map(|(total, digest, start)| Owned::Cut(total, digest, start.into())),
            ]
        });
        prop::collection::vec(value, 0..6)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn values_come_back_as_written(values in values()) {
            let mut out = Writer::default();
            values.iter().for_each(|value| write(&mut out, value));
            prop_assert_eq!(Values::new(out.since(0)).map(own).collect::<Vec<_>>(), values);
        }

        #[test]
        fn a_truncated_run_gives_its_whole_values(values in values(), lost in 1usize..50) {
            let mut out = Writer::default();
            values.iter().for_each(|value| write(&mut out, value));
            let read: Vec<_> = Values::new(&out.since(0)[..out.len().saturating_sub(lost)]).map(own).collect();
            prop_assert!(values.starts_with(&read) && (read.len() < values.len() || values.is_empty()));
        }
    }

    #[test]
    fn endless_nesting_is_damage() {
        assert_eq!(Values::new(&[tag::SHORT_LIST + 1; 100_000]).next(), None);
    }
}
