//! Follows a run, and keeps what a snapshot needs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::time::Instant;

use OpenCL::analysis::write_status;
use OpenCL::api::Effect;
use OpenCL::model::{Backlog, CommandState};
use OpenCL::trace::Object;

use super::hang::{self, Moment};
use super::snapshot::{self, DeviceTime, Snapshot};
use super::usage::Usage;
use super::window::{Slice, Sums, Window};
use crate::display::{printable, units};
use crate::recording::{self, EventKind, Extent, Follower, RecordedProcess, State};

/// A snapshot lists this many pending commands, and the processes that ended last up to this many.
const MAX_PENDING: usize = 100;
const MAX_ENDED: usize = 8;
/// Reading counts as behind from here on.
const BEHIND_NS: u64 = 1_000_000_000;

pub struct Monitor {
    pub follower: Follower,
    /// By the recording's indices. Those that ended long ago are `None`.
    processes: Vec<Option<Box<Process>>>,
    ended: Vec<usize>,
    window: Window,
    /// Whether reading has ever reached the end of the recording.
    has_caught_up: bool,
}

#[derive(Default)]
struct Process {
    usage: Usage,
    backlog: Backlog,
    /// The time of its latest call, on its own clock.
    latest: u64,
}

/// A queue's pending commands.
#[derive(Clone, Copy, Default)]
struct Load {
    count: u64,
    /// Whether one may have been running for a noticeable part of the window, which its times do not show yet.
    is_running: bool,
}

impl Monitor {
    /// `length` is the window's, in nanoseconds.
    pub fn new(follower: Follower, length: u64) -> Self {
        Self { follower, processes: Vec::new(), ended: Vec::new(), window: Window::new(length), has_caught_up: false }
    }

    /// Reads what is new, until the deadline at most. Gives whether that was all.
    pub fn update(&mut self, deadline: Instant) -> bool {
        self.follower.refresh();
        self.read(deadline)
    }

    /// Reads on in what the last update has found.
    pub fn read(&mut self, deadline: Instant) -> bool {
        self.processes.resize_with(self.follower.recording.processes.len(), || Some(Box::default()));
        self.allow_for_gaps();
        let is_live: Vec<_> = (0..self.processes.len()).map(|index| self.follower.is_live(index)).collect();
        let Self { follower, processes, ended, window, .. } = self;
        let mut take = |window: &mut Window, index: usize, what: EventKind<'_>| {
            let Some(Process { usage, backlog, latest }) = processes[index].as_deref_mut() else { return };
            hang::follow(backlog, &what);
            match what {
                EventKind::Entered(call) => *latest = call.start.max(*latest),
                EventKind::Returned(call) => usage.returned(index, call, window),
                EventKind::Command(command) => usage.command(index, command, window),
                EventKind::Unfinished(call) if is_live[index] => backlog.abandoned(call),
                EventKind::End => {
                    ended.push(index);
                    ended.drain(..ended.len().saturating_sub(MAX_ENDED)).for_each(|old| processes[old] = None);
                }
                _ => {}
            }
        };
        _ = follower.read_all(
            deadline,
            #[inline(always)]
            |index, what| {
                // Most calls set an argument, and only need to be counted.
                match what {
                    EventKind::Entered(call) if call.function.effect == Effect::SetArgument => {}
                    EventKind::Returned(call)
                        if call.function.effect == Effect::SetArgument && call.status() == Some(0) =>
                    {
                        window.at(call.unix_start()).into_iter().for_each(|slice| slice.calls += 1);
                    }
                    what => take(window, index, what),
                }
                ControlFlow::<()>::Continue(())
            },
        );
        self.allow_for_gaps();
        self.has_caught_up |= !self.follower.is_behind();
        !self.follower.is_behind()
    }

    fn allow_for_gaps(&mut self) {
        for (index, process) in self.processes.iter_mut().enumerate() {
            process.iter_mut().for_each(|it| it.backlog.allow_for_gaps(self.follower.extent(index).whole_since()));
        }
    }

    /// A wait is explained once it has lasted `patience` nanoseconds.
    pub fn snapshot(&self, patience: u64) -> Snapshot {
        let (recording, now) = (&self.follower.recording, self.follower.time());
        let start =
            self.window.start(now).max(recording.processes.iter().map(RecordedProcess::start).min().unwrap_or(now));
        let is_live = (0..self.processes.len()).any(|index| self.follower.is_live(index));
        let behind = if self.follower.is_behind() && is_live { recording::now().saturating_sub(now) } else { 0 };
        let mut snapshot = Snapshot {
            time: if recording.processes.is_empty() { recording::now() } else { now } as f64 / 1e9,
            window_ns: now.saturating_sub(start),
            has_ended: self.follower.has_ended(),
            behind_ns: behind,
            notes: self.notes(start, behind),
            ..Snapshot::default()
        };
        let mut loads = BTreeMap::new();
        for (index, process) in self.processes.iter().enumerate() {
            process.iter().for_each(|it| self.add_process(&mut snapshot, &mut loads, (index, it), patience));
        }
        snapshot.pending.sort_by_key(|command| Reverse(command.age_ns));
        snapshot.pending.truncate(MAX_PENDING);
        self.add_tables(&mut snapshot, self.window.total(now), &loads);
        snapshot
    }

    fn add_process(
        &self,
        snapshot: &mut Snapshot,
        loads: &mut BTreeMap<(usize, Object), Load>,
        (index, Process { usage, backlog, latest }): (usize, &Process),
        patience: u64,
    ) {
        let (process, extent) = (&self.follower.recording.processes[index], self.follower.extent(index));
        let is_live = self.follower.is_live(index) || self.follower.is_behind() && !self.ended.contains(&index);
        // The memory of a process that is gone is free, but that of a run that is over is shown as it was at the end.
        let memory_bytes = if is_live || snapshot.has_ended { usage.memory.model.device_bytes() } else { 0 };
        snapshot.memory_bytes = snapshot.memory_bytes.saturating_add(memory_bytes);
        snapshot.memory_is_lower_bound |= usage.memory.is_lower_bound || extent != Extent::Whole;
        snapshot.processes.push(snapshot::Process {
            pid: process.description.pid,
            rank: process.description.rank,
            program: process.program().into(),
            state: match process.state {
                State::Running => "running",
                // A window's files end like those of a process that exits.
                State::Exited if process.description.launches_before.is_some() => "window closed",
                State::Exited => "exited",
                State::Died => "died",
                State::Unknown => "unknown",
            },
            memory_bytes,
        });
        if process.state == State::Exited || extent == Extent::Broken {
            return;
        }
        let (offset, seen) = (process.description.clock_offset, self.follower.seen_running(index));
        let last_sign = if seen == 0 { *latest } else { seen.wrapping_sub(offset).max(*latest) };
        let now = if is_live { self.follower.time().wrapping_sub(offset) } else { last_sign };
        let (moment, by) = (Moment { process, now, is_past: !is_live }, if is_live { patience } else { 0 });
        let hang = backlog.explain(now, now.saturating_sub(by));
        for pending in &hang.pending {
            let load = loads.entry((index, pending.command.queue)).or_default();
            load.count += 1 + pending.command.omitted;
            load.is_running |= matches!(pending.state, CommandState::Unfinished | CommandState::Unknown)
                && now.saturating_sub(pending.command.start) > self.window.step();
            snapshot.pending_count += 1 + pending.command.omitted;
        }
        snapshot.pending.extend(hang.pending.iter().take(MAX_PENDING).map(|pending| moment.describe(pending)));
        let is_old = hang.pending.first().is_some_and(|oldest| now.saturating_sub(oldest.command.start) >= by);
        snapshot.waits.extend((is_old || !hang.threads.is_empty()).then(|| moment.explain(&hang)).flatten());
    }

    fn add_tables(&self, snapshot: &mut Snapshot, mut total: Slice, loads: &BTreeMap<(usize, Object), Load>) {
        let processes = &self.follower.recording.processes;
        let is_sampled = processes.iter().any(|process| process.description.timing > 1);
        let time = |sums: Sums| DeviceTime {
            device_ns: (sums.device > 0).then_some(sums.device),
            is_estimate: sums.is_sampled,
            // The latest commands always lack their times, and a sample's weights come only near the count.
            is_lower_bound: sums.count.saturating_sub(sums.timed) > sums.count / if is_sampled { 5 } else { 20 },
        };
        snapshot.calls = total.calls;
        let kernel = |(name, sums): (_, Sums)| {
            let max_ns = (sums.device > 0).then_some(sums.longest);
            snapshot::Kernel { name, launches: sums.count, time: time(sums), max_ns }
        };
        snapshot.kernels = total.kernels.into_rows().map(kernel).collect();
        snapshot.kernels.sort_by_cached_key(|it| (Reverse((it.time.device_ns, it.launches)), it.name.clone()));
        for (direction, sums) in total.transfers {
            let (direction, Sums { count, bytes, .. }) = (direction.name(), sums);
            snapshot.transfers.push(snapshot::Transfer { direction, count, bytes, time: time(sums) });
        }
        loads.keys().for_each(|key| _ = total.queues.find(key, usize::MAX));
        let mut queues: Vec<_> = total.queues.into_rows().collect();
        queues.sort_by_key(|(key, sums)| (Reverse((sums.device, sums.count)), *key));
        for (key, sums) in queues {
            let load = key.and_then(|key| loads.get(&key)).copied().unwrap_or_default();
            let is_lower_bound = time(sums).is_lower_bound || load.is_running;
            snapshot.queues.push(snapshot::Queue {
                pid: key.map(|(index, _)| processes[index].description.pid),
                queue: key.map(|(_, queue)| queue.to_string()),
                device: key.and_then(|(index, queue)| self.device_of(index, queue)),
                commands: sums.count,
                pending: load.count,
                time: DeviceTime { is_lower_bound, ..time(sums) },
            });
        }
        let mut failures: Vec<_> = total.failures.into_rows().collect();
        failures.sort_by_cached_key(|(key, sums)| (Reverse(sums.count), key.clone()));
        for (key, Sums { count, .. }) in failures {
            let status = key.as_ref().map(|key| failure_name(key.2));
            let (function, kernel) = key.map(|(function, kernel, _)| (function, kernel)).unzip();
            snapshot.failures.push(snapshot::Failure { function, kernel: kernel.flatten(), status, count });
        }
    }

    fn device_of(&self, process: usize, queue: Object) -> Option<String> {
        let device = self.processes[process].as_ref()?.usage.devices.get(&queue)?;
        let name = self.follower.recording.processes[process].device_names.get(device);
        Some(name.map_or_else(|| device.to_string(), |(name, _)| name.clone()))
    }

    /// Says what the window that begins at `start` cannot show.
    fn notes(&self, start: u64, behind: u64) -> Vec<String> {
        let (recording, (read, found)) = (&self.follower.recording, self.follower.progress());
        let mut notes = Vec::new();
        if recording.processes.is_empty() {
            notes.push("no process has made an OpenCL call yet".into());
        } else if !self.has_caught_up {
            let (share, size) = (units::share(read, found), units::bytes(found));
            notes.push(format!("reading the recording: {share} of {size}; the figures are from that point of the run"));
        } else if behind > BEHIND_NS {
            notes.push(format!(
                "the program makes calls faster than they are read, so this is {} old",
                units::time(behind)
            ));
        }
        let (mut shared, mut own) = (BTreeSet::new(), Vec::new());
        for (index, process) in
            recording.processes.iter().enumerate().filter(|it| self.processes.get(it.0).is_some_and(Option::is_some))
        {
            let title = process.title();
            own.extend(match self.follower.extent(index) {
                Extent::Since(time) if time.wrapping_add(process.description.clock_offset) > start => {
                    let cause = self.follower.overtaking(index);
                    let cause = cause.unwrap_or_else(|| format!("the ring of {title} does not reach back far enough"));
                    Some(format!("the figures are too low, because {cause}"))
                }
                Extent::Partial => {
                    Some(format!("calls of {title} were left out, so figures and pending commands may be missing"))
                }
                Extent::Broken => recording.gaps_of(index).last().map(str::to_owned),
                Extent::Whole | Extent::Since(_) => None,
            });
            own.extend(match process.state {
                State::Died => Some(format!("{title} did not exit: it crashed, was killed, or called _exit or exec. Ages count to its last sign of life")),
                State::Unknown => {
                    Some(format!("{title} is on another host, and the figures assume that it has not died there"))
                }
                State::Running | State::Exited => None,
            });
            shared.extend((process.description.timing == 0).then(|| "record with --timing to see device times".into()));
            let clocks = process.device_names.values();
            shared.extend(clocks.filter_map(|(name, clock)| clock.remark(&printable::plain(name))));
        }
        notes.into_iter().chain(own.into_iter().take(MAX_ENDED)).chain(shared).collect()
    }
}

/// A function without an error code fails by returning NULL.
fn failure_name(status: i32) -> String {
    let mut name = String::new();
    if status == 0 {
        name += "NULL"
    } else {
        write_status(&mut name, status)
    }
    name
}
