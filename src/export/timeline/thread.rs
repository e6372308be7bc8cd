//! The tracks of one thread: its calls and markers, and its ranges.

use std::io;

use OpenCL::api::notices;
use OpenCL::trace::Call;

use super::item::label;
use super::nesting::{Closed, Nesting};
use super::{Canvas, Subject, Track, TrackKind};

/// A program may begin a range in every round of a loop, and end none.
const MAX_RANGE_DEPTH: usize = 32;

pub struct Thread {
    id: u32,
    track: Track,
    /// When its first call began. A ring may have dropped earlier ones.
    first: u64,
    calls: Nesting<()>,
    ranges_track: Option<Track>,
    ranges: Nesting<String>,
    /// Open ranges that are not in `ranges`, being too deep or after the time window.
    undrawn: u64,
}

impl Thread {
    pub fn new(canvas: &mut Canvas<'_>, process: Track, id: u32, first: u64) -> io::Result<Self> {
        let track = canvas.track(Some(process), TrackKind::Thread, Some(id), &format!("thread {id}"))?;
        let (calls, ranges) = Default::default();
        Ok(Self { id, track, first, calls, ranges_track: None, ranges, undrawn: 0 })
    }

    /// Its track, if that goes back to `time`.
    pub fn track_at(&self, time: u64) -> Option<Track> {
        (self.first <= time).then_some(self.track)
    }

    pub fn enter(&mut self, time: u64) {
        self.calls.begin(time, ());
    }

    pub fn leave(&mut self, canvas: &mut Canvas<'_>, time: u64, subject: Subject<'_>) -> io::Result<()> {
        let Some(Closed { depth, start, end, .. }) = self.calls.end(time) else { return Ok(()) };
        canvas.slice(self.track, depth, start..end, subject)
    }

    /// Takes one of `clshim.h`'s calls. A range is cut to the time window, wherever it began.
    pub fn mark(&mut self, canvas: &mut Canvas<'_>, call: &Call<'_>, time: u64, selected: bool) -> io::Result<()> {
        if call.function.id == notices::RANGE_BEGIN.id && canvas.has_ranges {
            if self.undrawn == 0 && self.ranges.depth() < MAX_RANGE_DEPTH && time < canvas.window.end {
                self.ranges.begin(time.max(canvas.window.start), label(call).into_owned());
                return Ok(());
            }
            self.undrawn += 1;
        } else if call.function.id == notices::RANGE_END.id {
            if self.undrawn == 0 && self.ranges.depth() > 0 {
                return self.end_range(canvas, time, true);
            }
            self.undrawn = self.undrawn.saturating_sub(1);
        }
        if !selected {
            return Ok(());
        }
        self.enter(time);
        self.leave(canvas, time, Subject::Marker(call))
    }

    /// Ends the ranges that the program left open.
    pub fn end_ranges(mut self, canvas: &mut Canvas<'_>, time: u64) -> io::Result<()> {
        (0..self.ranges.depth()).try_for_each(|_| self.end_range(canvas, time, false))
    }

    fn end_range(&mut self, canvas: &mut Canvas<'_>, time: u64, ended: bool) -> io::Result<()> {
        let closed = self.ranges.end(time.min(canvas.window.end)).filter(|_| time >= canvas.window.start);
        let Some(Closed { depth, start, end, held: name }) = closed else { return Ok(()) };
        let title = format!("thread {} ranges", self.id);
        let track = canvas.once(&mut self.ranges_track, self.track, TrackKind::Ranges, &title)?;
        canvas.slice(track, depth, start..end, Subject::Range { name: &name, ended })
    }
}
