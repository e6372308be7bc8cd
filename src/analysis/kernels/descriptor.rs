//! The extra argument that tells a twin about one pointer, image or sampler.

use super::Argument;

/// The `info` of a pointer's bounds is the number of an object, or one of the three above [`MAX_OBJECTS`], with flags.
pub const MAX_OBJECTS: u32 = 0x3FFD;
pub const UNKNOWN: u32 = MAX_OBJECTS;
pub const NULL: u32 = MAX_OBJECTS + 1;
/// An entry in the table of SVM and USM.
pub const ALLOCATION: u32 = MAX_OBJECTS + 2;
pub const OBJECT_MASK: u32 = 0x3FFF;
pub const READ_ONLY: u32 = 0x4000;

/// The bits that describe a sampler.
pub const SAMPLER_DOES_NOT_CLAMP: u64 = 1;
pub const SAMPLER_IS_NORMALIZED: u64 = 2;

/// The twin's extra argument for a pointer or an image that is this object, or for a sampler with these bits.
pub fn of(object: u32, argument: Argument) -> [u64; 2] {
    let (size, info, offset) = match argument {
        Argument::Memory(it) => (it.size, object | if it.is_read_only { READ_ONLY } else { 0 }, it.offset),
        Argument::Null => (0, object, 0),
        Argument::Number(bits) => (bits, object, 0),
        Argument::Unknown => (0, UNKNOWN, 0),
    };
    [size | u64::from(info) << 48, offset]
}
