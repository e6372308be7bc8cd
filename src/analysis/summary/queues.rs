//! How busy each queue was, and how long each device had nothing to do.

use std::cmp::Reverse;

use super::coverage::Coverage;
use super::evidence::{AvoidableCalls, Case, Evidence};
use super::ranking::Cost;
use super::rows::{self, Rows};
use crate::analysis::recent::Recent;
use crate::api::param;
use crate::trace::{Call, Command, Object, SlowDevice};

const MAX_QUEUES: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct QueueRow {
    /// The process's index and the queue. `None` for all those that the table had no room for.
    pub name: Option<(usize, Object)>,
    pub device: Option<Object>,
    pub commands: u64,
    /// How many commands have device times, and how many those stand for.
    pub timed: u64,
    represented: u64,
    /// How many commands lack device times, in a run that has some. Markers and barriers need none.
    pub untimed: u64,
    /// The commands that do work, and how many of them the timed ones stand for.
    work: u64,
    timed_work: u64,
    running: Coverage,
    /// Its place among the devices.
    place: Option<usize>,
}

impl QueueRow {
    /// How long some command was running, and the time from the first one's start to the last one's end.
    pub fn busy(&self) -> Option<(u64, u64)> {
        (self.timed > 0 && self.name.is_some()).then(|| (self.running.covered(), self.running.span()))
    }

    pub fn is_estimate(&self) -> bool {
        self.represented > self.timed
    }

    /// Queues of equal busy time are sorted by their number of commands.
    fn cost(&self) -> Cost {
        Cost { device: self.running.covered(), host: self.commands }
    }
}

/// One process's use of one device, from its first launch there.
#[derive(Default)]
struct Device {
    first_launch: Option<u64>,
    /// When a command was queued or running, or the process was building a program.
    occupied: Coverage,
    /// The gaps in that, each with the call that ended it.
    gaps: Evidence,
    /// If it is slow: why, and its launches.
    slow: Option<(SlowDevice, AvoidableCalls)>,
}

/// A device's time without work.
pub struct Idleness {
    pub evidence: Evidence,
    pub process: usize,
    pub device: Option<Object>,
    pub idle: u64,
    pub span: u64,
    pub is_estimate: bool,
}

#[derive(Default)]
pub struct Queues {
    queues: Rows<(usize, Object), QueueRow, MAX_QUEUES>,
    devices: Rows<(usize, Option<Object>), Device, MAX_QUEUES>,
    device_of: Recent<(usize, Object), Object, 16_384>,
}

impl Queues {
    pub fn created(&mut self, process: usize, call: &Call<'_>) {
        if let (Some(queue), Some(device)) = (call.result().object(), call.object(param::device)) {
            self.device_of.insert((process, queue), device);
        }
    }

    pub fn device_of(&self, process: usize, queue: Object) -> Option<Object> {
        self.device_of.get(&(process, queue)).copied()
    }

    /// `created` is the call that made the device's first queue.
    pub fn is_slow(&mut self, created: Case, slow: &SlowDevice) {
        let (place, mut launches) =
            (self.devices.place(&(created.process, Some(slow.device))), AvoidableCalls::default());
        launches.add_time(Case { object: Some(slow.device), time: 0, ..created });
        if let (Some(_), device) = &mut self.devices.rows[place] {
            device.slow = Some((slow.clone(), launches));
        }
    }

    #[inline]
    pub fn enqueued(&mut self, process: usize, call: &Call<'_>, is_launch: bool) {
        // A command buffer that runs on the queue it was made for names none here.
        let first = call.subject();
        let Some(queue) = first.or_else(|| call.input(param::queues).items().next()?.object()) else { return };
        let (queue, device) = self.find(process, queue, Cost::on_host(1));
        queue.commands += 1;
        queue.work += u64::from(call.does_work());
        if is_launch {
            device.first_launch.get_or_insert(call.start);
        }
    }

    #[inline]
    pub fn ran(&mut self, process: usize, command: &Command<'_>, is_launch: bool) {
        let Command { times, weight, .. } = *command;
        let cost = Cost::on_device(command.duration().saturating_mul(weight));
        let (queue, device) = self.find(process, command.queue, cost);
        queue.timed_work = queue.timed_work.saturating_add(if command.call.does_work() { weight } else { 0 });
        (queue.timed, queue.represented) = (queue.timed + 1, queue.represented.saturating_add(weight));
        queue.running.add(times.start, times.end, weight);
        if let Some(first) = device.first_launch.filter(|&first| first <= times.end) {
            if let Some(end) = device.occupied.end().filter(|&end| end < times.queued) {
                let case = Case::of(process, &command.call, Some(command.queue), times.queued - end);
                device.gaps.add(Case { start: end.wrapping_add(command.call.process.clock_offset), ..case });
            }
            device.occupied.add(times.queued.max(first), times.end, weight);
        }
        if let Some((_, launches)) = device.slow.as_mut().filter(|_| is_launch) {
            launches.add(Case::of(process, &command.call, None, cost.device), 0);
        }
    }

    /// For time that is reported by itself, as that of a build is, and not again as idleness.
    pub fn occupy(&mut self, process: usize, start: u64, end: u64) {
        for (key, device) in &mut self.devices.rows {
            if let Some(first) = device.first_launch.filter(|_| key.is_some_and(|key| key.0 == process)) {
                device.occupied.add(start.max(first), end.max(first), 1);
            }
        }
    }

    #[inline]
    fn find(&mut self, process: usize, queue: Object, cost: Cost) -> (&mut QueueRow, &mut Device) {
        let (key, place) = ((process, queue), self.queues.place(&(process, queue)));
        self.queues.charge(place, || rows::fingerprint(&key), cost);
        let (name, row) = &mut self.queues.rows[place];
        if row.place.is_none() || name.is_none() {
            let device = self.device_of.get(&key).copied();
            (row.name, row.device) = (*name, name.and(device));
            row.place = Some(self.devices.place(&(process, device)));
        }
        let device = &mut self.devices.rows[row.place.unwrap_or(0)].1;
        (row, device)
    }

    pub fn has_overflowed(&self) -> bool {
        self.queues.has_overflowed()
    }

    /// An empty table for the busiest queues.
    pub fn for_costliest(&mut self) -> Self {
        Self { queues: self.queues.for_costliest(QueueRow::cost), ..Self::default() }
    }

    /// The slow device with the most time in kernels. A process that also uses another device has chosen to use both.
    pub fn slow_device(&self) -> Option<(SlowDevice, AvoidableCalls)> {
        let used = || self.devices.rows.iter().filter(|(_, device)| device.first_launch.is_some());
        let process = |key: &Option<(usize, _)>| key.map(|key| key.0);
        let is_alone = |key| used().filter(|(other, _)| process(other) == process(key)).count() == 1;
        let slow =
            used().filter_map(|(key, device)| device.slow.as_ref().filter(|it| it.0.is_simulator || is_alone(key)));
        slow.max_by_key(|(_, launches)| launches.time).cloned()
    }

    pub fn finish(self, is_timed: bool, is_sampled: bool) -> (Vec<QueueRow>, Vec<Idleness>) {
        let mut queues: Vec<_> = self.queues.rows.into_iter().map(|(_, row)| row).collect();
        queues.sort_by_key(|row| (Reverse(row.cost()), row.name));
        for row in queues.iter_mut().filter(|row| is_timed && super::falls_short(row.timed_work, row.work, is_sampled))
        {
            row.untimed = row.work - row.timed_work;
        }
        let idleness =
            self.devices.rows.iter().enumerate().filter_map(|(place, (key, Device { occupied, gaps, .. }))| {
                let ((process, device), span) = ((*key)?, occupied.span());
                let its_queues = || queues.iter().filter(|row| row.place == Some(place) || row.name.is_none());
                // Commands without times would pass for idleness. A sample's weights come only near the count.
                let is_timed = its_queues().all(|row| {
                    row.commands.saturating_sub(row.represented)
                        <= row.commands / if row.is_estimate() { 2 } else { 10 }
                });
                let is_estimate = its_queues().any(QueueRow::is_estimate);
                let idle = span - occupied.covered();
                is_timed.then(|| Idleness { process, device, idle, span, is_estimate, evidence: gaps.clone() })
            });
        let idleness = idleness.collect();
        (queues, idleness)
    }
}
