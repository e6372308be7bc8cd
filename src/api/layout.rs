//! Sizes and offsets, as the target's C compiler lays values out.

use super::{Field, Struct, Type};

impl Type {
    /// `None` for the types that fill an answer.
    #[inline(always)]
    pub fn size(&self) -> Option<usize> {
        Some(match *self {
            Type::Unsigned(bytes) | Type::Signed(bytes) | Type::Hex(bytes) => bytes.into(),
            Type::Named(group) => group.bytes.into(),
            Type::Address | Type::Handle(_) => size_of::<usize>(),
            Type::Version => size_of::<u32>(),
            Type::Chars(bytes) | Type::Octets(bytes) => bytes.into(),
            Type::Struct(layout) => {
                let (offset, last) = layout.fields_at().last()?;
                (offset + last.of.size()?).next_multiple_of(self.align())
            }
            Type::Text | Type::Array(_) | Type::Properties(_) | Type::Blob => return None,
        })
    }

    pub fn align(&self) -> usize {
        // 32-bit x86 Linux aligns eight-byte integers to four.
        let scalar = |bytes: usize| bytes.min(align_of::<u64>());
        match *self {
            Type::Chars(_) | Type::Octets(_) | Type::Text | Type::Blob => 1,
            Type::Struct(layout) => layout.fields.iter().map(|field| field.of.align()).max().unwrap_or(1),
            Type::Array(of) => of.align(),
            Type::Properties(list) => scalar(list.bytes.into()),
            _ => self.size().map_or(1, scalar),
        }
    }
}

impl Struct {
    /// Each field with its offset.
    pub fn fields_at(&self) -> impl Iterator<Item = (usize, &'static Field)> + use<> {
        self.fields.iter().scan(0_usize, |end, field| {
            let offset = end.next_multiple_of(field.of.align());
            *end = offset + field.of.size()?;
            Some((offset, field))
        })
    }
}
