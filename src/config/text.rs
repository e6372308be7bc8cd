//! Decodes the text files that people edit.

use unicode_bom::Bom;

/// The reason to give for a file that cannot be used.
pub const NOT_TEXT: &str = "it is not UTF-8, or UTF-16 with a byte order mark; save it as UTF-8";

/// The [normalized](normalize) text. The bytes of a file without a byte order mark are not decoded, because a path or a
/// kernel's source may be in any encoding. `None` for invalid UTF-16, and for the mark of another encoding.
pub fn decode(file: &[u8]) -> Option<Vec<u8>> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (units, []) = file.as_chunks() else { return None };
        String::from_utf16(&Vec::from_iter(units.iter().copied().map(unit))).ok()
    };
    match Bom::from(file) {
        Bom::Null | Bom::Utf8 => Some(normalize(file)),
        Bom::Utf16Le => Some(normalize(utf16(u16::from_le_bytes)?.as_bytes())),
        Bom::Utf16Be => Some(normalize(utf16(u16::from_be_bytes)?.as_bytes())),
        _ => None,
    }
}

/// Removes a UTF-8 byte order mark, and ends every line with a plain newline.
pub fn normalize(text: &[u8]) -> Vec<u8> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut lines = Vec::with_capacity(text.len() + 1);
    for (index, &byte) in text.iter().enumerate() {
        match (byte, text.get(index + 1)) {
            (b'\r', Some(b'\n')) => {}
            (b'\r', _) => lines.push(b'\n'),
            _ => lines.push(byte),
        }
    }
    if !lines.ends_with(b"\n") {
        lines.push(b'\n');
    }
    lines
}
