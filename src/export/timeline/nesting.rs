//! Keeps one track's slices properly nested, whatever times a recording has.

#[derive(Default)]
pub struct Nesting<T> {
    /// Outermost first, each with its start.
    open: Vec<(u64, T)>,
    latest: u64,
}

pub struct Closed<T> {
    pub depth: usize,
    pub start: u64,
    pub end: u64,
    pub held: T,
}

impl<T> Nesting<T> {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Viewers sort by time, and on a coarse clock could not tell which of two slices that begin together is inside.
    pub fn begin(&mut self, time: u64, held: T) {
        let after_parent = self.open.last().map_or(0, |(start, _)| start + 1);
        self.latest = self.latest.max(time).max(after_parent);
        self.open.push((self.latest, held));
    }

    /// Ends the innermost open slice.
    pub fn end(&mut self, time: u64) -> Option<Closed<T>> {
        let (start, held) = self.open.pop()?;
        self.latest = self.latest.max(time);
        Some(Closed { depth: self.open.len(), start, end: self.latest, held })
    }
}
