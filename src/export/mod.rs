//! Writes a recording as a timeline. A new format is a module and a line of [`FORMATS`].

mod chrome;
mod folded;
mod html;
mod perfetto;
mod perfetto_schema;
mod timeline;

use std::io::{self, Write};
use std::path::Path;

pub use timeline::Timeline;

pub struct Format {
    extension: &'static str,
    about: &'static str,
    pub write: fn(&mut Timeline, &mut dyn Write) -> io::Result<()>,
}

const FORMATS: &[Format] = &[
    Format { extension: "html", about: "a report", write: html::write },
    Format { extension: "pftrace", about: "a Perfetto trace", write: perfetto::write },
    Format { extension: "json", about: "a Chrome trace", write: chrome::write },
    Format { extension: "folded", about: "folded stacks", write: folded::write },
];

pub fn format_of(path: &Path) -> Result<&'static Format, String> {
    let extension = path.extension().unwrap_or_default();
    let found = FORMATS.iter().find(|format| extension.eq_ignore_ascii_case(format.extension));
    found.ok_or_else(|| format!("cannot tell a format from the name {}; end it with {}", path.display(), choices()))
}

/// Whether a file that starts so is in one of the formats, and was not written by another tool.
pub fn is_an_export(start: &[u8]) -> bool {
    let has = |within: usize, part: &[u8]| start[..start.len().min(within)].windows(part.len()).any(|it| it == part);
    let is_html = start.starts_with(b"<!DOCTYPE html>") && has(1024, b"<title>clshim report</title>");
    // Both traces begin by naming a process, as in `saxpy, process 4211`.
    let is_chrome = start.starts_with(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":")
        && has(128, br#","ts":0.000,"name":"process_name""#);
    // A packet of sequence 1, with the descriptor of a track.
    let is_perfetto = start.starts_with(b"\x0a") && has(8, b"\x50\x01\xe2\x03");
    is_html
        || start.starts_with(folded::ROOT.as_bytes()) && has(32, b";")
        || (is_chrome || is_perfetto) && has(start.len(), b"process ")
}

pub fn choices() -> String {
    let each: Vec<_> = FORMATS.iter().map(|format| format!(".{} for {}", format.extension, format.about)).collect();
    each.join(", ")
}
