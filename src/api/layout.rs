//! Sizes and offsets, as the target's C compiler lays values out.

use super::{Field, Struct, Type, cl};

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

/// The bytes of one pixel. `None` for planar formats, and those that are not known.
pub fn pixel_bytes(order: u32, data_type: u32) -> Option<u64> {
    let channel = match data_type {
        cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 => return Some(2),
        cl::CL_UNORM_INT_101010 | cl::CL_UNORM_INT_101010_2 | cl::CL_UNORM_INT_2_101010_EXT | cl::CL_UNORM_INT24 => {
            return Some(4);
        }
        cl::CL_SNORM_INT8 | cl::CL_UNORM_INT8 | cl::CL_SIGNED_INT8 | cl::CL_UNSIGNED_INT8 => 1,
        cl::CL_SNORM_INT16 | cl::CL_UNORM_INT16 | cl::CL_SIGNED_INT16 | cl::CL_UNSIGNED_INT16 | cl::CL_HALF_FLOAT => 2,
        cl::CL_UNORM_INT10X6_EXT | cl::CL_UNSIGNED_INT10X6_EXT..=cl::CL_UNORM_INT14X2_EXT => 2,
        cl::CL_SIGNED_INT32 | cl::CL_UNSIGNED_INT32 | cl::CL_FLOAT => 4,
        _ => return None,
    };
    let channels = match order {
        cl::CL_R | cl::CL_A | cl::CL_INTENSITY | cl::CL_LUMINANCE | cl::CL_DEPTH => 1,
        cl::CL_RG | cl::CL_RA | cl::CL_Rx | cl::CL_DEPTH_STENCIL | cl::CL_YUYV_INTEL..=cl::CL_VYUY_INTEL => 2,
        cl::CL_RGB | cl::CL_RGx | cl::CL_sRGB => 3,
        cl::CL_RGBA | cl::CL_BGRA | cl::CL_ARGB | cl::CL_ABGR | cl::CL_RGBx | cl::CL_sRGBx..=cl::CL_sBGRA => 4,
        _ => return None,
    };
    Some(channel * channels)
}
