//! A table in text: names on the left, figures on the right.

use comfy_table::CellAlignment;

use super::printable::{plain, shortened};
use super::units;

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
        let is_used = |&column: &usize| {
            column == 0 || self.lines[1..].iter().any(|line| line.get(column).is_some_and(|cell| !cell.is_empty()))
        };
        let columns: Vec<_> = (0..self.lines[0].len()).filter(is_used).collect();
        let mut table = comfy_table::Table::new();
        table.load_preset(comfy_table::presets::NOTHING);
        table.add_rows(
            self.lines.iter().map(|line| columns.iter().map(|&column| line.get(column).map_or("", String::as_str))),
        );
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if index == 0 { 0 } else { 2 }, 0));
            column.set_cell_alignment(if index == 0 { CellAlignment::Left } else { CellAlignment::Right });
        }
        out.extend(["\n", &table.trim_fmt(), "\n"]);
        if self.left_out > 0 {
            out.push_str(&format!("and {}; --all shows them\n", units::counted(self.left_out, "more row")));
        }
    }
}
