//! The OpenCL C types of kernel arguments.

use crate::api::Kind;

#[derive(Clone, Copy)]
pub enum Scalar {
    Signed,
    Unsigned,
    Float,
}

/// The kind and size of each element of an OpenCL C scalar or vector type, and how many there are.
pub type Shape = (Scalar, usize, usize);

/// The kind of object whose handle a parameter of this type takes.
pub fn handle_kind(type_name: &str) -> Option<Kind> {
    match type_name.as_bytes() {
        [.., b'*'] => Some(Kind::Buffer),
        [b'i', b'm', b'a', b'g', b'e', b'1'..=b'3', b'd', .., b'_', b't'] => Some(Kind::Image),
        b"sampler_t" => Some(Kind::Sampler),
        _ => None,
    }
}

pub fn parse(type_name: &str) -> Option<Shape> {
    let element = type_name.trim_end_matches(|c: char| c.is_ascii_digit());
    let lanes = match &type_name[element.len()..] {
        "" => 1,
        digits => digits.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?,
    };
    let (scalar, bytes) = match element {
        "char" => (Scalar::Signed, 1),
        "short" => (Scalar::Signed, 2),
        "int" => (Scalar::Signed, 4),
        "long" => (Scalar::Signed, 8),
        "uchar" | "unsigned char" => (Scalar::Unsigned, 1),
        "ushort" | "unsigned short" => (Scalar::Unsigned, 2),
        "uint" | "unsigned int" => (Scalar::Unsigned, 4),
        "ulong" | "unsigned long" => (Scalar::Unsigned, 8),
        "half" => (Scalar::Float, 2),
        "float" => (Scalar::Float, 4),
        "double" => (Scalar::Float, 8),
        _ => return None,
    };
    Some((scalar, bytes, lanes))
}

/// The bytes of a scalar or a vector. A vector of three elements has the size of four.
pub fn size_of_type(type_name: &str) -> Option<u64> {
    parse(type_name).map(|(_, bytes, lanes)| (bytes * lanes.next_power_of_two()) as u64)
}
