//! Finds a part of the preprocessed text again in the source as the user wrote it.

use std::collections::HashMap;
use std::ops::Range;

use OpenCL::analysis::check::Excerpt;
use OpenCL::analysis::kernels::SourceLine;
use similar::{Algorithm, DiffOp};

use super::preprocess::{Preprocessed, marker};
use super::tokens::{Token, tokens};

/// A longer line is cut to this many characters on each side of the excerpt.
const CONTEXT: usize = 60;
/// A listing leaves out a longer run of lines that the preprocessor has dropped.
const MAX_DROPPED: u32 = 20;

pub struct Lines<'a> {
    unit: &'a Preprocessed,
    /// Where each line of the preprocessed text begins.
    starts: Vec<usize>,
    /// The lines that claim a name and a number. `#line` can make that more than one.
    written: HashMap<(String, u32), Vec<&'a [u8]>>,
    latest: Option<Alignment<'a>>,
}

/// Which tokens of a preprocessed line were there before its macros were expanded.
struct Alignment<'a> {
    line: usize,
    written: &'a [u8],
    before: Vec<Token<'a>>,
    after: Vec<Token<'a>>,
    /// For each token after, its index before.
    matches: Vec<Option<usize>>,
}

impl<'a> Lines<'a> {
    pub fn new(unit: &'a Preprocessed) -> Self {
        let mut written = HashMap::<_, Vec<_>>::new();
        for (name, text) in &unit.files {
            let mut place = (name.clone(), 1u32);
            for line in text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).split(|&byte| byte == b'\n') {
                written.entry(place.clone()).or_default().push(line.trim_ascii_end());
                place = match marker(line) {
                    Some((number, name, _)) => (name.unwrap_or(place.0), number),
                    None => (place.0, place.1.saturating_add(1)),
                };
            }
        }
        let ends = unit.text.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1);
        Self { unit, starts: [0].into_iter().chain(ends).collect(), written, latest: None }
    }

    pub fn excerpt(&mut self, span: Range<usize>) -> Excerpt {
        let line = self.starts.partition_point(|&start| start <= span.start) - 1;
        let alignment = self.latest.take().filter(|latest| latest.line == line).unwrap_or_else(|| self.align(line));
        let marked = alignment.before(span.start - self.starts[line]..span.end - self.starts[line]);
        let letters = |bytes| String::from_utf8_lossy(bytes).chars().collect::<Vec<_>>();
        let written = alignment.written;
        let [left, middle, right] =
            [&written[..marked.start], &written[marked.clone()], &written[marked.end..]].map(letters);
        self.latest = Some(alignment);

        let is_long = left.len() + middle.len() + right.len() > 3 * CONTEXT;
        let limit = if is_long { CONTEXT } else { usize::MAX };
        let dots = |part: &[char]| if part.len() > limit { "..." } else { "" };
        let before = format!("{}{}", dots(&left), String::from_iter(&left[left.len().saturating_sub(limit)..]));
        let [marked, after] = [middle, right].map(|part| String::from_iter(part.iter().take(limit)) + dots(&part));
        let (name, line) = self.unit.lines[line];
        Excerpt { file: self.file(name), line, column: left.len() as u32 + 1, before, marked, after }
    }

    /// The lines that a span came from, with the comments and directives between them.
    pub fn listing(&self, span: Range<usize>) -> Vec<SourceLine> {
        let [first, last] = [span.start, span.end - 1].map(|at| self.starts.partition_point(|&start| start <= at) - 1);
        let (mut listing, mut previous) = (Vec::new(), None);
        for (index, &(name, line)) in (first..).zip(&self.unit.lines[first..=last]) {
            let only = |line| match self.written.get(&(self.unit.names[name as usize].clone(), line))?[..] {
                [text] => Some(text),
                _ => None,
            };
            let start = match previous.replace((name, line)) {
                Some((same, before)) if same == name && before == line => continue,
                Some((same, before)) if same == name && before < line && line - before <= MAX_DROPPED => before + 1,
                _ => line,
            };
            let dropped = (start..line).filter_map(|line| Some((line, only(line)?)));
            for (line, text) in dropped.chain([(line, only(line).unwrap_or_else(|| self.align(index).written))]) {
                let text = String::from_utf8_lossy(text);
                let dots = if text.chars().count() > 3 * CONTEXT { "..." } else { "" };
                let text = text.chars().take(3 * CONTEXT).chain(dots.chars()).collect();
                listing.push(SourceLine { file: self.file(name), line, text });
            }
        }
        listing
    }

    fn file(&self, name: u32) -> String {
        let file = &self.unit.names[name as usize];
        file.strip_prefix("./").unwrap_or(file).to_owned()
    }

    fn align(&self, line: usize) -> Alignment<'a> {
        let expanded = self.unit.text[self.starts[line]..self.starts[line + 1]].trim_ascii_end();
        let (name, number) = self.unit.lines[line];
        let candidates = self.written.get(&(self.unit.names[name as usize].clone(), number)).into_iter().flatten();
        let alignments =
            candidates.filter(|text| !text.is_empty()).map(|written| Alignment::new(line, written, expanded));
        let best = alignments.max_by_key(|alignment| alignment.matches.iter().flatten().count());
        best.unwrap_or_else(|| Alignment::new(line, expanded, expanded))
    }
}

impl<'a> Alignment<'a> {
    fn new(line: usize, written: &'a [u8], expanded: &'a [u8]) -> Self {
        let (before, after) = (tokens(written), tokens(expanded));
        let [old, new] = [&before, &after].map(|all| all.iter().map(|token| token.text).collect::<Vec<_>>());
        let mut matches = vec![None; after.len()];
        for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            if let DiffOp::Equal { old_index, new_index, len } = operation {
                (0..len).for_each(|at| matches[new_index + at] = Some(old_index + at));
            }
        }
        Self { line, written, before, after, matches }
    }

    /// Where a span of the preprocessed line was. An end that came from a macro becomes that macro's end.
    fn before(&self, span: Range<usize>) -> Range<usize> {
        let first = self.after.partition_point(|token| token.start < span.start);
        let last = self.after.partition_point(|token| token.start < span.end).saturating_sub(1);
        let earlier = || self.matches[..first].iter().flatten().next_back().map_or(0, |index| index + 1);
        let later = || self.matches[last..].iter().flatten().next().map_or(self.before.len(), |index| *index);
        let start = self.matches.get(first).copied().flatten().unwrap_or_else(earlier);
        let end = self.matches.get(last).copied().flatten().map_or_else(later, |index| index + 1);
        // Nothing lies between two matched tokens if a macro's parentheses were matched; the macro's name is before them.
        let start = start.min(end.saturating_sub(1));
        let span = self.before.get(start).zip(self.before.get(end.saturating_sub(1)));
        span.map_or(0..self.written.len(), |(first, last)| first.start..last.span().end)
    }
}
