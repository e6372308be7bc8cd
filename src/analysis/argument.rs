//! Shows the bytes of a kernel argument, or of a fill colour, as their OpenCL C type.

use std::fmt::{Debug, Write};

use super::render::{self, Style};
use crate::api::{Kind, Type};
use crate::trace::{KernelArgument, Value};

#[derive(Clone, Copy)]
pub enum Scalar {
    Signed,
    Unsigned,
    Float,
}

/// The kind and size of each element of an OpenCL C scalar or vector type, and how many there are.
type Shape = (Scalar, usize, usize);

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

pub fn write<S: Style>(style: &mut S, declared: Option<&KernelArgument>, value: Value<'_>) {
    let Value::Bytes(bytes) = value else { return render::typed(style, &Type::Blob, value) };
    // A vector of three elements has the size of four.
    let fits = |&(_, size, lanes): &Shape| bytes.len() == size * lanes.next_power_of_two();
    match declared.and_then(|argument| parse(&argument.type_name)).filter(fits) {
        Some(shape) => scalar_or_vector(style, shape, bytes),
        None if matches!(bytes.len(), 1 | 2 | 4 | 8) => {
            let is_pointer = declared.is_some_and(|argument| argument.type_name.ends_with('*'));
            render::typed(style, if is_pointer { &Type::Address } else { &Type::Hex(8) }, Value::Number(bits(bytes)));
        }
        None => render::typed(style, &Type::Blob, value),
    }
}

/// More bytes may have been kept than the image's type takes.
pub fn colour<S: Style>(style: &mut S, type_name: Option<&str>, value: Value<'_>) {
    match (type_name.and_then(parse), value) {
        (Some(shape @ (_, size, lanes)), Value::Bytes(bytes)) if bytes.len() >= size * lanes => {
            scalar_or_vector(style, shape, bytes)
        }
        _ => render::typed(style, &Type::Blob, value),
    }
}

fn scalar_or_vector<S: Style>(style: &mut S, (scalar, size, lanes): Shape, bytes: &[u8]) {
    if lanes == 1 {
        return element(style, scalar, &bytes[..size]);
    }
    style.list(['[', ']'], bytes.chunks(size).take(lanes), |style, lane| element(style, scalar, lane));
}

fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte))
}

fn element(style: &mut impl Style, scalar: Scalar, bytes: &[u8]) {
    let (bits, spare) = (bits(bytes), 64 - 8 * bytes.len());
    match (scalar, bytes.len()) {
        (Scalar::Signed, _) => _ = write!(style.out(), "{}", (bits << spare) as i64 >> spare),
        (Scalar::Unsigned, _) => _ = write!(style.out(), "{bits}"),
        (Scalar::Float, 2) => float(style, from_half(bits as u16)),
        (Scalar::Float, 4) => float(style, f32::from_bits(bits as u32)),
        (Scalar::Float, _) => float(style, f64::from_bits(bits)),
    }
}

fn float(style: &mut impl Style, number: impl Debug + Copy + Into<f64>) {
    let digits = |out: &mut String| _ = write!(out, "{number:?}");
    // JSON has no numbers for NaN and the infinities.
    if number.into().is_finite() { digits(style.out()) } else { style.symbol(digits) }
}

pub fn from_half(bits: u16) -> f32 {
    let (exponent, fraction) = (u32::from(bits >> 10 & 0x1F), u32::from(bits & 0x3FF));
    let magnitude = match exponent {
        0 => fraction as f32 / (1 << 24) as f32,
        0x1F => f32::from_bits(0xFF << 23 | fraction << 13),
        _ => f32::from_bits((exponent + 112) << 23 | fraction << 13),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}
