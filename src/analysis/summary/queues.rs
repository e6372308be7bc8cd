//! How busy each queue was, and how long each device had nothing to do.

use std::cmp::Reverse;

use super::coverage::Coverage;
use super::ranking::Cost;
use super::rows::{self, Rows};
use crate::analysis::recent::Recent;
use crate::api::{id, param};
use crate::trace::{Call, Command, Object};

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
}

/// A device's time without work.
pub struct Idleness {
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

    #[inline]
    pub fn enqueued(&mut self, process: usize, call: &Call<'_>, is_launch: bool) {
        // A command buffer that runs on the queue it was made for names none here.
        let first = call.subject();
        let Some(queue) = first.or_else(|| call.input(param::queues).items().next()?.object()) else { return };
        let (queue, device) = self.find(process, queue, Cost::on_host(1));
        queue.commands += 1;
        queue.work += u64::from(does_work(call));
        if is_launch {
            device.first_launch.get_or_insert(call.start);
        }
    }

    #[inline]
    pub fn ran(&mut self, process: usize, command: &Command<'_>) {
        let Command { times, weight, .. } = *command;
        let cost = Cost::on_device(command.duration().saturating_mul(weight));
        let (queue, device) = self.find(process, command.queue, cost);
        queue.timed_work = queue.timed_work.saturating_add(if does_work(&command.call) { weight } else { 0 });
        (queue.timed, queue.represented) = (queue.timed + 1, queue.represented.saturating_add(weight));
        queue.running.add(times.start, times.end, weight);
        if let Some(first) = device.first_launch.filter(|&first| first <= times.end) {
            device.occupied.add(times.queued.max(first), times.end, weight);
        }
    }

    /// Build time is reported by itself, and not again as idleness.
    pub fn built(&mut self, process: usize, start: u64, end: u64) {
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

    pub fn finish(self, is_timed: bool, is_sampled: bool) -> (Vec<QueueRow>, Vec<Idleness>) {
        let mut queues: Vec<_> = self.queues.rows.into_iter().map(|(_, row)| row).collect();
        queues.sort_by_key(|row| (Reverse(row.cost()), row.name));
        for row in queues.iter_mut().filter(|row| is_timed && super::falls_short(row.timed_work, row.work, is_sampled))
        {
            row.untimed = row.work - row.timed_work;
        }
        let idleness = self.devices.rows.iter().enumerate().filter_map(|(place, (key, Device { occupied, .. }))| {
            let ((process, device), span) = ((*key)?, occupied.span());
            let its_queues = || queues.iter().filter(|row| row.place == Some(place) || row.name.is_none());
            // Commands without times would pass for idleness. A sample's weights come only near the count.
            let is_timed = its_queues().all(|row| {
                row.commands.saturating_sub(row.represented) <= row.commands / if row.is_estimate() { 2 } else { 10 }
            });
            let is_estimate = its_queues().any(QueueRow::is_estimate);
            is_timed.then_some(Idleness { process, device, idle: span - occupied.covered(), span, is_estimate })
        });
        let idleness = idleness.collect();
        (queues, idleness)
    }
}

/// Markers and barriers take no time, and some of them have no event or get no times from their driver.
fn does_work(call: &Call<'_>) -> bool {
    !matches!(
        call.function.id,
        id::clEnqueueMarker
            | id::clEnqueueMarkerWithWaitList
            | id::clEnqueueBarrier
            | id::clEnqueueBarrierWithWaitList
            | id::clEnqueueWaitForEvents
    )
}
