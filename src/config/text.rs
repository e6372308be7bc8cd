//! Text files as editors save them.

/// The text, as a compiler wants it. Bytes of an 8-bit encoding stay as they are. `None` if it is not plain text.
pub fn decode(file: &[u8]) -> Option<Vec<u8>> {
    // Without a byte order mark, the zeros around an ASCII first character tell the encoding.
    let text = match file {
        [0xFF, 0xFE, 0, 0, ..] | [1..=255, 0, 0, 0, ..] => utf32(file, u32::from_le_bytes)?,
        [0, 0, ..] => utf32(file, u32::from_be_bytes)?,
        [0xFF, 0xFE, ..] | [_, 0, ..] => utf16(file, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, ..] => utf16(file, u16::from_be_bytes)?,
        _ => file.to_vec(),
    };
    Some(tidy(&text)).filter(|text| !text.contains(&0) && !text.starts_with(b"{\\rtf"))
}

/// Without a byte order mark and DOS's end-of-file mark, and with a plain newline at the end of every line.
pub fn tidy(text: &[u8]) -> Vec<u8> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let text = text.strip_suffix(b"\x1a").unwrap_or(text);
    let mut tidy = Vec::with_capacity(text.len() + 1);
    for (index, &byte) in text.iter().enumerate() {
        match (byte, text.get(index + 1)) {
            (b'\r', Some(b'\n')) => {}
            (b'\r', _) => tidy.push(b'\n'),
            _ => tidy.push(byte),
        }
    }
    if !tidy.ends_with(b"\n") {
        tidy.push(b'\n');
    }
    tidy
}

fn utf16(file: &[u8], unit: fn([u8; 2]) -> u16) -> Option<Vec<u8>> {
    let (units, []) = file.as_chunks() else { return None };
    char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<String, _>>().ok().map(String::into_bytes)
}

fn utf32(file: &[u8], unit: fn([u8; 4]) -> u32) -> Option<Vec<u8>> {
    let (units, []) = file.as_chunks() else { return None };
    units.iter().copied().map(unit).map(char::from_u32).collect::<Option<String>>().map(String::into_bytes)
}
