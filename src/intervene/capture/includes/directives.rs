//! The preprocessor directives of a source text that decide which files are included.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directive {
    Include(Header),
    /// An include whose file a macro names.
    Computed,
    /// A condition, a definition or `#pragma once`, without its `#`.
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub name: String,
    pub is_quoted: bool,
    /// Whether it is named by `#include_next`.
    pub is_next: bool,
}

impl Directive {
    /// 1 if it opens a condition, and -1 if it closes one.
    pub(super) fn nesting(&self) -> isize {
        match self {
            Self::Other(text) if text.starts_with("if") => 1,
            Self::Other(text) if text.starts_with("endif") => -1,
            _ => 0,
        }
    }
}

pub fn directives(source: &[u8]) -> Vec<Directive> {
    let source = String::from_utf8_lossy(source).replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", "");
    without_comments(source.trim_start_matches('\u{FEFF}')).lines().filter_map(directive).collect()
}

fn directive(line: &str) -> Option<Directive> {
    let text = line.trim().strip_prefix('#')?.trim_start();
    let (keyword, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_alphabetic() && c != '_').unwrap_or(text.len()));
    match (keyword, rest.trim_start()) {
        ("include" | "include_next", rest) => {
            let Some(name) = rest.strip_prefix(['"', '<']) else { return Some(Directive::Computed) };
            let (is_quoted, is_next) = (rest.starts_with('"'), keyword == "include_next");
            Some(Directive::Include(Header { name: name.split_once(['"', '>'])?.0.into(), is_quoted, is_next }))
        }
        ("if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif" | "define" | "undef", _)
        | ("pragma", "once") => Some(Directive::Other(text.into())),
        _ => None,
    }
}

/// Each comment becomes one space, as it does for the compiler.
fn without_comments(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(start) = rest.find(['/', '"', '\'']) {
        text.push_str(&rest[..start]);
        rest = &rest[start..];
        let (len, is_comment) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), true),
            [b'/', b'*', ..] => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), true),
            [b'/', ..] => (1, false),
            literal => (literal_len(literal), false),
        };
        text.push_str(if is_comment { " " } else { &rest[..len] });
        rest = &rest[len..];
    }
    text + rest
}

/// Up to and with its closing quote, or else to the end of its line.
fn literal_len(text: &[u8]) -> usize {
    let mut is_escaped = false;
    let end = text[1..].iter().position(|&byte| {
        let ends = byte == b'\n' || byte == text[0] && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    end.map_or(text.len(), |end| end + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn include(name: &str, is_quoted: bool) -> Directive {
        Directive::Include(Header { name: name.into(), is_quoted, is_next: false })
    }

    #[test]
    fn includes_are_found_however_they_are_written() {
        let source = "\u{FEFF}#include \"a.h\"\r\n  #  include<b c.h> // x\n/* a */ #inc\\\nlude <d>\n#include NAME";
        let expected = [include("a.h", true), include("b c.h", false), include("d", false), Directive::Computed];
        assert_eq!(directives(source.as_bytes()), expected);
    }

    #[test]
    fn comments_hide_includes_and_strings_do_not_start_comments() {
        let source = "// #include <a>\n/*\n#include <b>\n*/\n// c \\\n#include <c>\nf(\"\\\"/*\");\n#include <d>\n/**/";
        assert_eq!(directives(source.as_bytes()), [include("d", false)]);
    }
}
