//! Keeps a value for each byte of some memories, in little room.
//!
//! Only the pages that are used exist, and a cell stands for as many bytes as all accesses so far have had in common.

use std::ops::Range;

use crate::trace::NumberMap;

const PAGE_CELLS: u64 = 16;
const WIDEST_CELL: u32 = 4;

#[derive(Default)]
pub struct Shadow<T> {
    memories: Vec<Pages<T>>,
}

struct Pages<T> {
    /// A cell stands for two to the power of this many bytes.
    shift: u32,
    /// Where each page begins in `cells`.
    starts: NumberMap<u64, usize>,
    cells: Vec<T>,
    /// The page that was used last, and its start.
    latest: Option<(u64, usize)>,
}

impl<T: Copy + Default> Shadow<T> {
    /// Visits the cells of exactly these bytes, each with the bytes that it stands for.
    #[inline]
    pub fn update(&mut self, memory: u16, bytes: Range<u64>, mut visit: impl FnMut(&mut T, Range<u64>)) {
        if self.memories.len() <= memory.into() {
            self.memories.resize_with(usize::from(memory) + 1, || Pages::new(WIDEST_CELL));
        }
        let (pages, shift) = (&mut self.memories[usize::from(memory)], (bytes.start | bytes.end).trailing_zeros());
        if shift < pages.shift {
            pages.refine(shift);
        }
        let shift = pages.shift;
        (bytes.start >> shift..bytes.end >> shift).for_each(|at| visit(pages.cell(at), at << shift..(at + 1) << shift));
    }

    pub fn bytes(&self) -> usize {
        self.memories.iter().map(|pages| size_of_val(&pages.cells[..])).sum()
    }

    pub fn clear(&mut self) {
        for pages in &mut self.memories {
            pages.starts.clear();
            pages.cells.clear();
            pages.latest = None;
        }
    }
}

impl<T: Copy + Default> Pages<T> {
    fn new(shift: u32) -> Self {
        Self { shift, starts: NumberMap::default(), cells: Vec::new(), latest: None }
    }

    #[inline(always)]
    fn cell(&mut self, index: u64) -> &mut T {
        let page = index / PAGE_CELLS;
        let start = self.latest.filter(|(latest, _)| *latest == page).map_or_else(|| self.find(page), |it| it.1);
        &mut self.cells[start + (index % PAGE_CELLS) as usize]
    }

    #[inline(never)]
    fn find(&mut self, page: u64) -> usize {
        let start = *self.starts.entry(page).or_insert(self.cells.len());
        if start == self.cells.len() {
            self.cells.resize(start + PAGE_CELLS as usize, T::default());
        }
        self.latest = Some((page, start));
        start
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        let coarse = std::mem::replace(self, Self::new(shift));
        let parts = 1 << (coarse.shift - shift);
        for (page, start) in coarse.starts {
            for at in 0..PAGE_CELLS * parts {
                *self.cell(page * PAGE_CELLS * parts + at) = coarse.cells[start + (at / parts) as usize];
            }
        }
    }
}
