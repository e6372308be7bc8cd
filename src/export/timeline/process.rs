//! The tracks of one process.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;

use OpenCL::analysis::memory::DeviceMemory;
use OpenCL::analysis::transfer::Transfers;
use OpenCL::api::Class;
use OpenCL::trace::{Call, Command, NumberMap, Object};

use super::lanes::Lanes;
use super::memory::MemoryLevel;
use super::thread::Thread;
use super::{Canvas, Subject, Track, TrackKind};

/// A process's further queues share their tracks, so that one which keeps making queues takes no more memory.
const MAX_QUEUES: usize = 4096;

pub struct Process {
    track: Track,
    threads: BTreeMap<u32, Thread>,
    queues: NumberMap<Option<Object>, (Lanes, Vec<Track>)>,
    memory: DeviceMemory,
    level: MemoryLevel,
    transfers: Transfers,
    /// The time of its latest event.
    latest: u64,
}

impl Process {
    pub fn new(track: Track) -> Self {
        let (threads, queues, memory, level, transfers) = Default::default();
        Self { track, threads, queues, memory, level, transfers, latest: 0 }
    }

    pub fn entered(&mut self, canvas: &mut Canvas<'_>, call: &Call<'_>, selected: bool) -> io::Result<()> {
        let time = canvas.time(call, call.start);
        self.latest = self.latest.max(time);
        let is_marker = call.function.classes.contains(&Class::Marker);
        if !selected && !is_marker {
            return Ok(());
        }
        let thread = match self.threads.entry(call.thread) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Thread::new(canvas, self.track, call.thread, time)?),
        };
        if is_marker {
            return thread.mark(canvas, call, time, selected);
        }
        thread.enter(time);
        Ok(())
    }

    /// The call returned, or never will.
    pub fn left(&mut self, canvas: &mut Canvas<'_>, call: &Call<'_>, selected: bool) -> io::Result<()> {
        let time = call.exit.map_or(self.latest, |exit| canvas.time(call, exit.end));
        self.latest = self.latest.max(time);
        if call.exit.is_some() {
            self.level.set(canvas, self.track, time, self.memory.update(call))?;
            self.transfers.returned(call, &self.memory.model);
        }
        match self.threads.get_mut(&call.thread) {
            Some(thread) if selected && !call.function.classes.contains(&Class::Marker) => {
                thread.leave(canvas, time, Subject::Call(call))
            }
            _ => Ok(()),
        }
    }

    pub fn ran(&mut self, canvas: &mut Canvas<'_>, command: &Command<'_>) -> io::Result<()> {
        let Command { call, queue, times, .. } = command;
        let [queued, start, end] = [call.start, times.start, times.end].map(|moment| canvas.time(call, moment));
        self.latest = self.latest.max(end);
        let origin = self.threads.get(&call.thread).and_then(|thread| Some((thread.track_at(queued)?, queued)));
        let bytes = self.transfers.command(command, &self.memory.model).and_then(|transfer| transfer.bytes);

        let queue = Some(*queue).filter(|&it| self.queues.len() < MAX_QUEUES || self.queues.contains_key(&Some(it)));
        let (lanes, tracks) = self.queues.entry(queue).or_default();
        let (lane, time) = lanes.place(start..end.max(start));
        if lane == tracks.len() {
            let name = queue.map_or_else(|| "other queues".into(), |queue| queue.to_string());
            tracks.push(canvas.track(Some(self.track), TrackKind::Queue, None, &name)?);
        }
        canvas.slice(tracks[lane], 0, time, Subject::Command { command, origin, bytes })
    }

    pub fn ended(&mut self, canvas: &mut Canvas<'_>) -> io::Result<()> {
        let Self { threads, mut level, latest, .. } = std::mem::replace(self, Self::new(self.track));
        level.draw_until(canvas, self.track, latest)?;
        threads.into_values().try_for_each(|thread| thread.end_ranges(canvas, latest))
    }
}
