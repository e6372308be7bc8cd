//! A table in text: names on the left, figures on the right.

use crate::display::printable::{plain, shortened};
use crate::display::units;

/// Names longer than this lose their middle, unless every row is asked for.
const NAME_WIDTH: usize = 48;

pub struct Table {
    /// The headings come first.
    lines: Vec<Vec<String>>,
    max_rows: usize,
    left_out: u64,
}

impl Table {
    pub fn new(headings: &[&str], max_rows: usize) -> Self {
        Self { lines: vec![headings.iter().map(|&heading| heading.into()).collect()], max_rows, left_out: 0 }
    }

    /// As many of `rows` as are shown. The others are counted.
    pub fn shown<'a, T>(&mut self, rows: &'a [T]) -> &'a [T] {
        self.first(rows, self.max_rows)
    }

    /// As [`Self::shown`], for the rows beneath another.
    pub fn shown_beneath<'a, T>(&mut self, rows: &'a [T]) -> &'a [T] {
        self.first(rows, self.max_rows / 2)
    }

    fn first<'a, T>(&mut self, rows: &'a [T], most: usize) -> &'a [T] {
        self.left_out += rows.len().saturating_sub(most) as u64;
        &rows[..rows.len().min(most)]
    }

    pub fn row(&mut self, name: &str, figures: impl IntoIterator<Item = String>) {
        let name = if self.max_rows == usize::MAX { plain(name) } else { shortened(name, NAME_WIDTH) };
        self.lines.push([name].into_iter().chain(figures).collect());
    }

    /// Appends it after an empty line, without the columns that are empty. A table with no rows is left out.
    pub fn write(&self, out: &mut String) {
        if self.lines.len() == 1 {
            return;
        }
        let width = |column: usize| {
            let cells = || self.lines.iter().filter_map(|line| line.get(column));
            let is_used = column == 0 || cells().skip(1).any(|cell| !cell.is_empty());
            cells().map(|cell| cell.chars().count()).max().filter(|_| is_used)
        };
        let widths: Vec<_> = (0..self.lines[0].len()).map(width).collect();
        out.push('\n');
        for line in &self.lines {
            let mut text = String::new();
            for (column, (cell, width)) in line.iter().zip(&widths).enumerate() {
                let Some(width) = width else { continue };
                let padding = " ".repeat(width - cell.chars().count());
                text.extend(if column == 0 { [cell, &padding, ""] } else { ["  ", &padding, cell] });
            }
            out.extend([text.trim_end(), "\n"]);
        }
        if self.left_out > 0 {
            out.push_str(&format!("and {}; --all shows them\n", units::counted(self.left_out, "more row")));
        }
    }
}
