//! Text from a program, a driver or a file, made fit for a terminal.

use OpenCL::analysis::escape;

/// It cannot pass for a new line or a terminal's command.
pub fn plain(text: &str) -> String {
    let mut out = String::new();
    escape::plain(&mut out, text.as_bytes());
    out
}

/// As [`plain`]. Generated names differ at their end as often as at their start, so both are kept.
pub fn shortened(text: &str, width: usize) -> String {
    let letters: Vec<_> = plain(text).chars().collect();
    if letters.len() <= width {
        return letters.iter().collect();
    }
    letters[..width / 2].iter().chain(&['…']).chain(&letters[letters.len() + 1 - width / 2..]).collect()
}
