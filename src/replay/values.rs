//! Compares bytes as the values that a kernel takes them for.

use std::collections::BTreeSet;
use std::fmt::Write;

use OpenCL::analysis::{Scalar, parse_type};
use OpenCL::api::cl;
use OpenCL::model::Image;
use serde::{Deserialize, Serialize};

use super::script;
use crate::display::printable::plain;
use crate::recording::Recording;

const EXAMPLES: usize = 5;
const MAX_TYPES: usize = 20;

/// How to take the bytes, and how far apart two numbers may be.
#[derive(Clone, Default)]
pub struct Rules {
    /// Without any, the bits must be the same.
    pub tolerance: Option<Tolerance>,
    /// Each name that a kernel defines for a type, and the type.
    pub types: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    pub ulps: u64,
}

/// One number of a scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    pub is_float: bool,
    pub is_signed: bool,
    pub size: usize,
    /// In vectors of three, every fourth is padding.
    pub is_padded: bool,
}

/// Adds up the elements that differ between two runs of bytes.
pub struct Difference {
    element: Element,
    tolerance: Option<Tolerance>,
    pub count: u64,
    examples: Vec<(usize, u64, u64)>,
}

impl Rules {
    /// Refuses a `--type` that no launched kernel has, since the memory that was meant would be compared as bytes.
    pub fn check_types(&self, recordings: &mut [Recording]) -> Result<(), String> {
        let mut named = self.types.iter().map(|(name, _)| name).filter(|name| *name != "*").peekable();
        let mut used = BTreeSet::new();
        for recording in recordings.iter_mut().filter(|_| named.peek().is_some()) {
            for process in 0..recording.processes.len() {
                script::for_each_call(recording, process, |captured| {
                    let arguments = captured.launch.and(captured.kernel()).into_iter().flat_map(|it| &it.arguments);
                    used.extend(arguments.map(|it| it.type_name.trim_end_matches(['*', ' ']).to_owned()));
                })?;
            }
        }
        let Some(name) = named.find(|name| !used.contains(*name)) else { return Ok(()) };
        let types: Vec<_> = used.iter().filter(|it| !it.is_empty()).take(MAX_TYPES).map(|it| plain(it)).collect();
        let advice = match types.is_empty() {
            true => "the driver reported no types, so write * in place of the name".into(),
            false => format!("the launched kernels have the types {}", types.join(", ")),
        };
        Err(format!("--type {:?} matches no argument of a kernel that was launched; {advice}", plain(name)))
    }

    /// Kernels take memory of any type as a pointer to `char` or `uchar`. Only `--type` can say that it holds bytes.
    pub fn is_plain_bytes(&self, type_name: &str) -> bool {
        let name = type_name.trim_end_matches(['*', ' ']);
        matches!(name, "char" | "uchar" | "unsigned char") && self.types.iter().all(|(own, _)| own != name)
    }

    /// The elements behind a pointer of this type, or of an image. `None` if that is not known.
    pub fn element(&self, type_name: &str, image: Option<Image>) -> Option<Element> {
        if let Some(image) = image {
            return Some(Element::of_channel(image.format[1]));
        }
        let name = type_name.trim_end_matches(['*', ' ']);
        let meant = |name| self.types.iter().rfind(|(own, _)| own == name).and_then(|(_, meant)| parse_type(meant));
        let (scalar, size, lanes) = meant(name).or_else(|| parse_type(name)).or_else(|| meant("*"))?;
        let (is_float, is_signed) = (matches!(scalar, Scalar::Float), matches!(scalar, Scalar::Signed));
        Some(Element { is_float, is_signed, size, is_padded: lanes == 3 })
    }
}

impl Element {
    pub const BYTE: Self = Self { is_float: false, is_signed: false, size: 1, is_padded: false };

    /// Of an image with this `cl_channel_type`.
    pub fn of_channel(data_type: u32) -> Self {
        let (is_float, is_signed, size) = match data_type {
            cl::CL_FLOAT => (true, false, 4),
            cl::CL_HALF_FLOAT => (true, false, 2),
            cl::CL_SIGNED_INT8 | cl::CL_SNORM_INT8 => (false, true, 1),
            cl::CL_SIGNED_INT16 | cl::CL_SNORM_INT16 => (false, true, 2),
            cl::CL_SIGNED_INT32 => (false, true, 4),
            cl::CL_UNSIGNED_INT16 | cl::CL_UNORM_INT16 => (false, false, 2),
            cl::CL_UNSIGNED_INT32 => (false, false, 4),
            _ => (false, false, 1),
        };
        Self { is_float, is_signed, size, is_padded: false }
    }

    /// As OpenCL C spells it.
    pub fn name(self) -> &'static str {
        let names = match self {
            Self { is_float: true, .. } => ["half", "half", "float", "double"],
            Self { is_signed: true, .. } => ["char", "short", "int", "long"],
            _ => ["uchar", "ushort", "uint", "ulong"],
        };
        names[self.size.ilog2() as usize]
    }

    /// The index and the bits of each element in `bytes`, which start `offset` bytes into the whole.
    pub fn all(self, offset: usize, bytes: &[u8]) -> impl Iterator<Item = (usize, u64)> {
        let bits = |bytes: &[u8]| bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        let elements = (offset / self.size..).zip(bytes.chunks(self.size).map(bits));
        elements.filter(move |(index, _)| !self.is_padded || index % 4 != 3)
    }

    pub fn float(self, bits: u64) -> f64 {
        match self.size {
            2 => half::f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn show(self, bits: u64) -> String {
        let spare = 64 - 8 * self.size;
        match self {
            Self { is_float: true, size: 8, .. } => format!("{:?}", self.float(bits)),
            Self { is_float: true, .. } => format!("{:?}", self.float(bits) as f32),
            Self { is_signed: true, .. } => ((bits << spare) as i64 >> spare).to_string(),
            _ => bits.to_string(),
        }
    }

    fn ulps(self, a: u64, b: u64) -> u64 {
        let sign = 1 << (8 * self.size - 1);
        let rank = |bits: u64| if bits & sign == 0 { bits as i64 } else { -((bits ^ sign) as i64) };
        rank(a).abs_diff(rank(b))
    }

    fn agree(self, a: u64, b: u64, tolerance: Option<Tolerance>) -> bool {
        let Some(Tolerance { absolute, relative, ulps }) = tolerance.filter(|_| self.is_float) else { return a == b };
        let (x, y) = (self.float(a), self.float(b));
        if !(x.is_finite() && y.is_finite()) {
            return x == y || x.is_nan() && y.is_nan();
        }
        (x - y).abs() <= absolute.max(relative * x.abs().max(y.abs())) || self.ulps(a, b) <= ulps
    }
}

impl Difference {
    pub fn new(element: Option<Element>, rules: &Rules) -> Self {
        Self { element: element.unwrap_or(Element::BYTE), tolerance: rules.tolerance, count: 0, examples: Vec::new() }
    }

    /// Compares the next block of the two buffers, which starts at byte `offset` of each.
    pub fn add(&mut self, offset: usize, first: &[u8], second: &[u8]) {
        if first == second {
            return;
        }
        for ((index, a), (_, b)) in self.element.all(offset, first).zip(self.element.all(offset, second)) {
            if !self.element.agree(a, b, self.tolerance) {
                self.count += 1;
                self.examples.extend((self.examples.len() < EXAMPLES).then_some((index, a, b)));
            }
        }
    }

    /// For a whole of `len` bytes. `sides` says where each value was found, as in `on the CPU`.
    pub fn lines(&self, len: u64, sides: [&str; 2]) -> Vec<String> {
        let element = self.element;
        let noun = if element == Element::BYTE { "bytes".into() } else { format!("{} elements", element.name()) };
        let verb = if self.count == 1 { "differs" } else { "differ" };
        let example = |&(index, a, b): &(usize, u64, u64)| {
            let mut line = format!("  [{index}] {} {}, {} {}", element.show(a), sides[0], element.show(b), sides[1]);
            let (x, y) = (element.float(a), element.float(b));
            if element.is_float && x.is_finite() && y.is_finite() && x != y {
                let (apart, ulps) = ((x - y).abs(), element.ulps(a, b));
                _ = write!(line, " (absolute {apart:.1e}, relative {:.1e}, ulps {ulps})", apart / x.abs().max(y.abs()));
            } else if element.is_float && x.is_nan() && y.is_nan() {
                _ = write!(line, " (bits {a:#x} and {b:#x}; with any tolerance, NaNs agree)");
            }
            line
        };
        let head = format!("  {} of {} {noun} {verb}", self.count, len.div_ceil(element.size as u64));
        [head].into_iter().chain(self.examples.iter().map(example)).collect()
    }
}

/// Where only hashes tell that a block differs.
pub fn first_difference(offset: usize, len: usize, whole: u64) -> String {
    format!("  the first difference is in the {len} bytes from byte {offset} of {whole}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tolerance_admits_what_it_says_and_no_more() {
        let float = Rules::default().element("float*", None).unwrap();
        let agree = |a: f32, b: f32, (absolute, relative, ulps)| {
            float.agree(a.to_bits().into(), b.to_bits().into(), Some(Tolerance { absolute, relative, ulps }))
        };
        assert!(agree(1.0, 1.25, (0.25, 0.0, 0)) && !agree(1.0, 1.26, (0.25, 0.0, 0)));
        assert!(agree(99.0, 100.0, (0.0, 0.011, 0)) && !agree(98.0, 100.0, (0.0, 0.011, 0)));
        let least = f32::from_bits(1);
        assert!(agree(least, -least, (0.0, 0.0, 2)) && !agree(least, -least, (0.0, 0.0, 1)));
        assert!(agree(f32::NAN, -f32::NAN, (0.0, 0.0, 0)) && !agree(f32::MAX, f32::INFINITY, (1e99, 1.0, 9)));
        assert!(!float.agree(0, 1 << 31, None));
    }

    #[test]
    fn two_nans_are_told_apart_by_their_bits() {
        let mut difference = Difference::new(Rules::default().element("half*", None), &Rules::default());
        difference.add(0, &[0, 0x7e], &[0, 0xfe]);
        assert!(difference.lines(2, ["here", "there"])[1].contains("NaN here, NaN there (bits 0x7e00 and 0xfe00;"));
    }

    #[test]
    fn the_padding_of_a_vector_of_three_is_no_difference() {
        let mut difference = Difference::new(Rules::default().element("char3*", None), &Rules::default());
        difference.add(4, &[1, 2, 3, 4], &[1, 255, 3, 9]);
        assert_eq!(
            difference.lines(8, ["here", "there"]),
            ["  1 of 8 char elements differs", "  [5] 2 here, -1 there"]
        );
    }
}
