//! The track of one process's device memory.

use std::io;

use super::item::MEMORY;
use super::{Canvas, Subject, Track, TrackKind};

#[derive(Default)]
pub struct MemoryLevel {
    track: Option<Track>,
    /// The time of the last change, and the bytes since then. `None` before the first allocation.
    level: Option<(u64, u64)>,
}

impl MemoryLevel {
    pub fn set(&mut self, canvas: &mut Canvas<'_>, process: Track, time: u64, bytes: u64) -> io::Result<()> {
        let (since, before) = self.level.unwrap_or_default();
        if bytes != before {
            self.draw_until(canvas, process, time)?;
            self.level = Some((time.max(since), bytes));
        }
        Ok(())
    }

    /// What was allocated before the time window still counts in it.
    pub fn draw_until(&mut self, canvas: &mut Canvas<'_>, process: Track, time: u64) -> io::Result<()> {
        let window = canvas.window.clone();
        let Some((since, bytes)) = self.level.filter(|&(since, _)| since < window.end && time >= window.start) else {
            return Ok(());
        };
        let track = canvas.once(&mut self.track, process, TrackKind::Memory, MEMORY)?;
        canvas.slice(track, 0, since.max(window.start)..time.max(since).min(window.end), Subject::Memory(bytes))
    }
}
