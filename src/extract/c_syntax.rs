//! Values as C spells them.

use OpenCL::api::Group;

use crate::display::printable::plain;

/// A compound literal, or `NULL` if there are no items.
pub fn array(of: &str, items: &[String]) -> String {
    if items.is_empty() { "NULL".into() } else { format!("({of}[]){{{}}}", items.join(", ")) }
}

/// By its name if the core has one, since the reproducer includes no other header.
pub fn constant(group: &Group, value: u64) -> String {
    let foreign = ["_KHR", "_EXT", "_INTEL", "_IMG", "CL_s", "CL_ABGR", "CL_DEPTH", "_2", "INT24"];
    let name = group.find(value).map(|it| it.name).filter(|name| !foreign.iter().any(|it| name.contains(it)));
    name.map_or_else(|| format!("{value:#x}"), str::to_owned)
}

pub fn extent([width, height, depth]: [u64; 3]) -> String {
    format!("(size_t[]){{{width}, {height}, {depth}}}")
}

pub fn literal(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub fn comment(text: &str) -> String {
    plain(text).replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}
