//! The lines in which two runs' sources or build options differ. Such a difference is shown, and the comparison goes on.

use similar::{Algorithm, DiffOp};

use crate::display::printable::plain;
use crate::display::units::counted;

const SOURCES_SHOWN: usize = 5;
const LINES_SHOWN: usize = 12;
/// A longer line is shown from a little before the place where it differs.
const LINE_WIDTH: usize = 120;
const CONTEXT: usize = 40;
/// Matching lines up takes quadratic time, so it stops after this many.
const LINES_MATCHED: usize = 2000;
/// pyopencl appends a line that begins so, with a random name, to defeat drivers' caches.
const RANDOM_LINE: &[u8] = b"__constant int pyopencl_defeat_cache_";

#[derive(Default)]
pub struct SourceDifferences {
    /// Those with other differences than the random line, and the first few in words.
    pub edited: u64,
    shown: Vec<String>,
    /// Those that differ only in the random line, and the first in words.
    renamed: u64,
    example: Vec<String>,
}

impl SourceDifferences {
    /// `title` names the source. A text is `None` if its run lacks a part of it.
    pub fn add(&mut self, title: &str, texts: [Option<&[u8]>; 2]) {
        let [Some(first), Some(second)] = texts else {
            return self.add_edited(title, || vec!["  the runs lack the text to show where".into()]);
        };
        let [first, second] = [first, second].map(|text| Vec::from_iter(text.split(|&byte| byte == b'\n')));
        if first == second {
        } else if without_random_line(&first) != without_random_line(&second) {
            self.add_edited(title, || differing_lines(&first, &second));
        } else {
            self.renamed += 1;
            if self.example.is_empty() {
                self.example.push(format!("{title} differs only in the random name that pyopencl adds:"));
                self.example.extend(differing_lines(&first, &second));
            }
        }
    }

    fn add_edited(&mut self, title: &str, lines: impl FnOnce() -> Vec<String>) {
        self.edited += 1;
        if self.edited <= SOURCES_SHOWN as u64 {
            self.shown.push(format!("{title} differs:"));
            self.shown.extend(lines());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.edited + self.renamed == 0
    }

    pub fn lines(self) -> Vec<String> {
        let more = |count: u64, text: &str| (count > 0).then(|| format!("{text} {}", counted(count, "more source")));
        let more_renamed = more(self.renamed.saturating_sub(1), "  the same holds for");
        let more_edited = more(self.edited.saturating_sub(SOURCES_SHOWN as u64), "the runs also differ in");
        self.example.into_iter().chain(more_renamed).chain(self.shown).chain(more_edited).collect()
    }
}

fn without_random_line<'a, 'b>(lines: &'a [&'b [u8]]) -> &'a [&'b [u8]] {
    match lines {
        [own @ .., b"", last] if last.starts_with(RANDOM_LINE) => own,
        _ => lines,
    }
}

/// As in a unified diff, with each line's number: `-` is the first run, and `+` the second.
fn differing_lines(first: &[&[u8]], second: &[&[u8]]) -> Vec<String> {
    let same = first.iter().zip(second).take_while(|(a, b)| a == b).count();
    let ends = first[same..].iter().rev().zip(second[same..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [old, new] = [first, second].map(|lines| &lines[same..lines.len() - ends]);
    let is_cut = old.len().max(new.len()) > LINES_MATCHED;
    let [old, new] = [old, new].map(|lines| &lines[..lines.len().min(LINES_MATCHED)]);

    let (mut shown, mut left_out) = (Vec::new(), 0);
    let changes = similar::capture_diff_slices(Algorithm::Myers, old, new);
    for change in changes.iter().filter(|change| !matches!(change, DiffOp::Equal { .. })) {
        // Both sides of a change get their share of the room that is left.
        let room = LINES_SHOWN.saturating_sub(shown.len()).div_ceil(2);
        let (removed, added) = (&old[change.old_range()], &new[change.new_range()]);
        for (sign, start, lines, others) in
            [('-', change.old_range().start, removed, added), ('+', change.new_range().start, added, removed)]
        {
            for (index, line) in lines.iter().enumerate().take(room) {
                let text = excerpt(line, others.get(index).copied().unwrap_or_default());
                shown.push(format!("  {sign} {:>4} | {text}", same + start + index + 1).trim_end().to_owned());
            }
            left_out += lines.len().saturating_sub(room) as u64;
        }
    }
    match is_cut {
        true => shown.push("  further lines differ".into()),
        false => shown.extend((left_out > 0).then(|| format!("  and {}", counted(left_out, "more line")))),
    }
    shown
}

/// The part of a line in which it first differs from `other`. It is quoted if it ends in white space.
fn excerpt(line: &[u8], other: &[u8]) -> String {
    let [line, other] = [line, other].map(String::from_utf8_lossy);
    let same = line.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if same + CONTEXT > LINE_WIDTH { same - CONTEXT } else { 0 };
    let kept: String = line.chars().skip(skipped).take(LINE_WIDTH).collect();
    let [before, after] =
        [skipped > 0, line.chars().count() > skipped + LINE_WIDTH].map(|cut| if cut { "…" } else { "" });
    let text = format!("{before}{}{after}", plain(&kept));
    if text.ends_with(' ') { format!("\"{text}\"") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(first: &str, second: &str) -> Vec<String> {
        let mut differences = SourceDifferences::default();
        differences.add("it", [Some(first.as_bytes()), Some(second.as_bytes())]);
        differences.lines()
    }

    #[test]
    fn lines_are_matched_up_and_numbered_in_their_own_run() {
        let shown = lines("a\nb\nc\nd\x1b", "new\na\nb \nc\nd");
        let expected = ["+    1 | new", "-    2 | b", "+    3 | \"b \"", "-    4 | d\\x1b", "+    5 | d"];
        assert_eq!(shown[1..], expected.map(|line| format!("  {line}")));
    }

    #[test]
    fn the_random_line_of_pyopencl_is_no_edit() {
        let edited = |first: &str, second: &str| {
            let texts = [(first, 1), (second, 2)]
                .map(|(own, id)| format!("{own}\n\n__constant int pyopencl_defeat_cache_{id} = 0;"));
            let mut differences = SourceDifferences::default();
            differences.add("it", texts.each_ref().map(|text| Some(text.as_bytes())));
            (differences.edited, differences.is_empty())
        };
        assert_eq!([edited("a", "a"), edited("a", "b")], [(0, false), (1, false)]);
    }

    #[test]
    fn a_long_line_is_shown_where_it_differs() {
        let [first, second] = ["2.0f", "3.0f"].map(|it| format!("{}{it}{}", "é".repeat(5000), "y".repeat(5000)));
        let shown = lines(&first, &second);
        assert!(shown[1].contains("é2.0fy") && shown[2].contains("é3.0fy") && shown[1].len() < 200, "{shown:?}");
    }

    #[test]
    fn a_rewritten_source_shows_a_little_of_both_sides() {
        let [first, second] = ["a", "b"].map(|it| (0..100).map(|line| format!("{it}{line}\n")).collect::<String>());
        let shown = lines(&first, &second);
        assert_eq!([&shown[1], &shown[7], &shown[13]], ["  -    1 | a0", "  +    1 | b0", "  and 188 more lines"]);
    }
}
