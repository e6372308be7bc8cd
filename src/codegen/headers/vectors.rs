//! Emits the vector types of `cl_platform.h`.

use super::guards::guard;

const SCALARS: [(&str, usize); 11] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("half", 2),
    ("int", 4),
    ("uint", 4),
    ("long", 8),
    ("ulong", 8),
    ("float", 4),
    ("double", 8),
];

pub fn types() -> String {
    let mut out = String::new();
    for (scalar, size) in SCALARS {
        out += &format!("/* ==== cl_{scalar} ==== */\n");
        for lanes in [1, 2, 4, 8, 16] {
            out += &native(scalar, size, lanes);
            if lanes > 1 {
                out += &vector(scalar, size, lanes);
            }
        }
        out += &format!("typedef cl_{scalar}4 cl_{scalar}3;\n\n");
    }
    out
}

/// The macro that announces a processor's register of this many lanes.
fn instruction_set(scalar: &str, size: usize, lanes: usize) -> Option<&'static str> {
    match (scalar, size * lanes) {
        ("half", _) | ("double", 8) => None,
        (_, 8) => Some("__MMX__"),
        ("float", 16) => Some("__SSE__"),
        (_, 16) => Some("__SSE2__"),
        ("float" | "double", 32) => Some("__AVX__"),
        _ => None,
    }
}

fn native(scalar: &str, size: usize, lanes: usize) -> String {
    let Some(set) = instruction_set(scalar, size, lanes) else { return String::new() };
    let (upper, bytes) = (scalar.to_uppercase(), size * lanes);
    let text = format!(
        "typedef cl_{scalar} __cl_{scalar}{lanes} __attribute__((vector_size({bytes})));\n\
         #define __CL_{upper}{lanes}__ 1\n"
    );
    guard(&format!("defined(__GNUC__) && defined({set})"), &text)
}

fn vector(scalar: &str, size: usize, lanes: usize) -> String {
    let letters = match lanes {
        2 => "x, y",
        16 => "x, y, z, w, __spacer4, __spacer5, __spacer6, __spacer7, __spacer8, __spacer9, sa, sb, sc, sd, se, sf",
        _ => "x, y, z, w",
    };
    let numbers = (0..lanes).map(|lane| format!("s{lane:X}")).collect::<Vec<_>>().join(", ");
    let half = if lanes == 2 { String::new() } else { (lanes / 2).to_string() };
    let views = [format!(" {letters}"), format!(" {numbers}"), format!("{half} lo, hi")]
        .map(|fields| format!("    __CL_ANON_STRUCT__ struct {{ cl_{scalar}{fields}; }};\n"));

    let mut out = format!("typedef union {{\n    cl_{scalar} CL_ALIGNED({}) s[{lanes}];\n", size * lanes);
    out += &guard("__CL_HAS_ANON_STRUCT__", &views.concat());
    for part in [2, 4, 8, 16].into_iter().filter(|&part| part <= lanes) {
        if instruction_set(scalar, size, part).is_some() {
            let count = if part == lanes { String::new() } else { format!("[{}]", lanes / part) };
            let announced = format!("defined(__CL_{}{part}__)", scalar.to_uppercase());
            out += &guard(&announced, &format!("    __cl_{scalar}{part} v{part}{count};\n"));
        }
    }
    out + &format!("}} cl_{scalar}{lanes};\n")
}
