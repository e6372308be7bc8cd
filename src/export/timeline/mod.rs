//! Lays a recording's events out as slices on tracks. Every format draws the same ones.

mod item;
mod lanes;
mod memory;
mod nesting;
mod process;
mod thread;

use std::collections::HashSet;
use std::io;
use std::ops::{ControlFlow, Range};

use OpenCL::api::notices;
use OpenCL::trace::Call;

use crate::recording::{EventKind, RecordedProcess, Recording};
use crate::report::Summarized;
pub use item::{Item, Slice, Subject, Track, TrackKind};
use process::Process;

/// Only a damaged file has a later time. Viewers keep times in signed numbers, and add to them.
const LAST_TIME: u64 = 1 << 60;
/// Ids from here on are made up, for the tracks to which the system gave none of their own.
const FIRST_MADE_UP_ID: u32 = 1_000_000_000;

pub struct Timeline {
    pub recording: Recording,
    /// What the format that has written it wants the user to know.
    pub notes: Vec<String>,
}

impl Timeline {
    /// Says which commands are missing from the queues' tracks, and why. Without that a queue would seem idle.
    pub fn timing_notes(&mut self) -> Vec<String> {
        let is_timed = self.recording.processes.iter().any(|process| process.description.timing > 0);
        if is_timed { Summarized::read(&mut self.recording).timing_notes() } else { Vec::new() }
    }

    /// Gives `visit` every track and slice. Memory use does not grow with the number of calls.
    pub fn read(&mut self, mut visit: impl FnMut(Item<'_>) -> io::Result<()>) -> io::Result<()> {
        let mut canvas = Canvas {
            visit: &mut visit,
            origin: self.recording.start,
            window: self.recording.selection.window.clone().unwrap_or(0..u64::MAX),
            has_ranges: self.recording.selection.filter.admits(&notices::RANGE_BEGIN),
            tracks: 0,
        };
        let (mut processes, mut pids) = (Vec::new(), HashSet::new());
        for recorded in &self.recording.processes {
            // Ranks on different hosts may share an id, and a process keeps its own across `exec`.
            let pid = Some(recorded.description.pid).filter(|&pid| pids.insert(pid));
            processes.push(Process::new(canvas.track(None, TrackKind::Process, pid, &title(recorded))?));
        }
        let stopped = self.recording.read(|event| {
            let process = &mut processes[event.process];
            let drawn = match event.what {
                EventKind::Entered(call) => process.entered(&mut canvas, call, event.selected),
                EventKind::Returned(call) | EventKind::Unfinished(call) => {
                    process.left(&mut canvas, call, event.selected)
                }
                EventKind::Command(command) if event.selected => process.ran(&mut canvas, command),
                EventKind::Command(_) | EventKind::Status(_) | EventKind::Stack(_) | EventKind::Observed(_) => Ok(()),
                EventKind::End => process.ended(&mut canvas),
            };
            drawn.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        stopped.break_value().map_or(Ok(()), Err)
    }
}

/// As in `saxpy, rank 3 (process 4211)`. There are arguments only if the user asked to keep them.
fn title(process: &RecordedProcess) -> String {
    let Some((path, arguments)) = process.description.command.split_first() else { return process.title() };
    let words = path.rsplit(['/', '\\']).take(1).chain(arguments.iter().map(String::as_str));
    format!("{}, {}", words.collect::<Vec<_>>().join(" "), process.title())
}

/// What all processes draw on.
struct Canvas<'a> {
    visit: &'a mut dyn FnMut(Item<'_>) -> io::Result<()>,
    /// When the run began, in nanoseconds since the Unix epoch.
    origin: u64,
    window: Range<u64>,
    has_ranges: bool,
    tracks: usize,
}

impl Canvas<'_> {
    /// The run's time, for a moment on the clock of the call's process.
    fn time(&self, call: &Call<'_>, moment: u64) -> u64 {
        moment.wrapping_add(call.process.clock_offset).saturating_sub(self.origin).min(LAST_TIME)
    }

    fn track(&mut self, parent: Option<Track>, kind: TrackKind, id: Option<u32>, name: &str) -> io::Result<Track> {
        let index = self.tracks;
        self.tracks += 1;
        let made_up = FIRST_MADE_UP_ID + index as u32 % FIRST_MADE_UP_ID;
        let id = id.filter(|id| (1..FIRST_MADE_UP_ID).contains(id)).unwrap_or(made_up);
        let track = Track { index, pid: parent.map_or(id, |parent| parent.pid), tid: id };
        (self.visit)(Item::Track { track, parent, kind, name }).map(|()| track)
    }

    /// Makes a track that the system has no id for, when its first slice comes.
    fn once(&mut self, track: &mut Option<Track>, parent: Track, kind: TrackKind, name: &str) -> io::Result<Track> {
        let made = track.map_or_else(|| self.track(Some(parent), kind, None, name), Ok)?;
        Ok(*track.insert(made))
    }

    fn slice(&mut self, track: Track, depth: usize, time: Range<u64>, subject: Subject<'_>) -> io::Result<()> {
        (self.visit)(Item::Slice(&Slice { track, depth, start: time.start, end: time.end, subject }))
    }
}
