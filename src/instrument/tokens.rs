//! Splits C into tokens, as far as is needed to find names, brackets and directives.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub begins_line: bool,
}

impl Token<'_> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn name(&self) -> Option<&str> {
        str::from_utf8(self.text).ok().filter(|_| is_in_word(self.text[0]) && !self.text[0].is_ascii_digit())
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Comments are left out, and each punctuation mark is a token of its own.
pub fn tokens(text: &[u8]) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut begins_line) = (Vec::new(), 0, true);
    while let rest @ [first, ..] = &text[start..] {
        let (length, is_token) = match rest {
            [0xEF, 0xBB, 0xBF, ..] => (3, false),
            [b'\\', b'\n', ..] => (2, false),
            [b'/', b'/', ..] => (rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()), false),
            [b'/', b'*', body @ ..] => {
                (body.windows(2).position(|end| end == b"*/").map_or(rest.len(), |at| at + 4), false)
            }
            [b'"' | b'\'', ..] => (quoted_length(rest), true),
            _ if is_in_word(*first) => (rest.iter().take_while(|&&byte| is_in_word(byte)).count(), true),
            _ => (1, !first.is_ascii_whitespace()),
        };
        if is_token {
            tokens.push(Token { text: &rest[..length], start, begins_line: std::mem::take(&mut begins_line) });
        }
        begins_line |= *first == b'\n';
        start += length;
    }
    tokens
}

/// A quote that is not closed on its line, as in the text of an `#error`, stands for itself.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        if byte == text[0] {
            return at + 1;
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    1
}

/// The tokens of each directive, after its `#`.
pub fn directives<'a, 'b>(tokens: &'a [Token<'b>]) -> impl Iterator<Item = &'a [Token<'b>]> {
    tokens.chunk_by(|_, next| !next.begins_line).filter(|line| line[0].text == b"#").map(|line| &line[1..])
}
