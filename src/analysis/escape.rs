//! Escapes a program's text, so that it cannot start a line, end a string or control a terminal.

use std::fmt::Write;

/// Controls, and the characters that break or reorder a line without being seen.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Appends `text` in double quotes, with backslash escapes.
pub fn quoted(out: &mut String, text: &[u8]) {
    out.push('"');
    escaped(out, text, |c| c == '"' || c == '\\');
    out.push('"');
}

/// Appends `text` for a place with no quotes around it.
pub fn plain(out: &mut String, text: &[u8]) {
    escaped(out, text, |_| false);
}

fn escaped(out: &mut String, text: &[u8], needs_backslash: impl Fn(char) -> bool) {
    let is_plain = |&byte: &u8| (b' '..=b'~').contains(&byte) && !needs_backslash(byte.into());
    if let Some(Ok(text)) = text.iter().all(is_plain).then(|| str::from_utf8(text)) {
        return out.push_str(text);
    }
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                _ if needs_backslash(c) => out.extend(['\\', c]),
                _ if c.is_ascii_control() => _ = write!(out, "\\x{:02x}", c as u32),
                _ if is_hidden(c) => out.extend(c.escape_unicode()),
                _ => out.push(c),
            }
        }
        for byte in chunk.invalid() {
            _ = write!(out, "\\x{byte:02x}");
        }
    }
}

/// Appends `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
pub fn json(out: &mut String, text: &[u8]) {
    out.push('"');
    for c in String::from_utf8_lossy(text).chars() {
        match c {
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '"' | '\\' => out.extend(['\\', c]),
            _ if is_hidden(c) => _ = write!(out, "\\u{:04x}", c as u32),
            _ => out.push(c),
        }
    }
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &[u8] = b"a\"b\\\n\x1b[31m\xc2\x9b\xe2\x80\xae\xff\xc3\xa9";

    #[test]
    fn text_cannot_leave_its_quotes() {
        let mut out = String::new();
        quoted(&mut out, HOSTILE);
        assert_eq!(out, r#""a\"b\\\n\x1b[31m\u{9b}\u{202e}\xffé""#);
    }

    #[test]
    fn json_reads_back() {
        let mut out = String::new();
        json(&mut out, HOSTILE);
        assert!(!out.chars().any(is_hidden));
        assert_eq!(serde_json::from_str::<String>(&out).unwrap(), String::from_utf8_lossy(HOSTILE));
    }
}
