//! Host time, device time and bytes, by the stack of the call that caused them.
//!
//! A wait is not its own line's cost. While a command runs, the time is that command's device time. While the driver
//! prepares one that has nothing else to wait for, it is host time of the line that queued it. Only what is left after the last command is the wait's own.

use super::falls_short;
use super::rows::Rows;
use crate::analysis::recent::Recent;
use crate::api::{Class, FunctionId};
use crate::trace::{Call, Command};

const MAX_ROWS: usize = 32_768;
/// A wait for more commands than this is not shared out among the earliest.
const MAX_ENDED: usize = 16_384;
/// A call that takes longer than this may have run its command, or given its processor to it.
const SLOW_ENQUEUE: u64 = 50_000;

/// The calls of one function from one stack. Launches are told apart by their kernels too.
#[derive(Clone, Debug, Default)]
pub struct StackRow {
    /// Zero if it is not known.
    pub stack: u64,
    /// Empty in the row that sums all that did not fit in the table.
    pub function: &'static str,
    pub kernel: Option<String>,
    pub cost: LineCost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineCost {
    pub calls: u64,
    pub host: u64,
    pub device: u64,
    /// The time in which its calls waited for commands, which the lines that queued them are charged with.
    pub waiting: u64,
    pub bytes: u64,
    /// How many commands it queued, and how many of them its device time stands for.
    commands: u64,
    timed: u64,
    pub is_estimate: bool,
}

impl LineCost {
    pub fn total(&self) -> u64 {
        self.host.saturating_add(self.device)
    }

    /// How many commands lack device times.
    pub fn untimed(&self, is_sampled: bool) -> u64 {
        if falls_short(self.timed, self.commands, is_sampled) { self.commands - self.timed } else { 0 }
    }

    pub fn add(&mut self, other: &Self) {
        let Self { calls, host, device, waiting, bytes, commands, timed, is_estimate } = self;
        let theirs = [other.calls, other.host, other.device, other.waiting, other.bytes, other.commands, other.timed];
        for (ours, theirs) in [calls, host, device, waiting, bytes, commands, timed].into_iter().zip(theirs) {
            *ours = ours.saturating_add(theirs);
        }
        *is_estimate |= other.is_estimate;
    }
}

#[derive(Default)]
pub struct Lines {
    /// By stack, function, and the kernel's place among the names.
    rows: Rows<(u64, FunctionId, Option<usize>), StackRow, MAX_ROWS>,
}

struct EndedCommand {
    /// The thread and the start of its call.
    call: (u32, u64),
    /// From when only the driver held it back.
    ready: u64,
    start: u64,
    end: u64,
    /// `None` if it is not selected.
    row: Option<usize>,
}

/// One process's commands that have ended since its last wait.
#[derive(Default)]
pub struct Ended {
    commands: Vec<EndedCommand>,
    /// The latest end among those that are no longer in the list.
    forgotten: u64,
    /// By thread and start: the end of each slow call that has queued a command without waiting for it.
    slow_enqueues: Recent<(u32, u64), u64, 4096>,
}

impl Ended {
    /// `delay` is how long the driver held the command back, if that is known.
    pub fn add(&mut self, Command { call, times, .. }: &Command<'_>, delay: Option<u64>, row: Option<usize>) {
        if self.commands.len() == MAX_ENDED {
            self.forgotten = self.commands.drain(..MAX_ENDED / 2).map(|it| it.end).fold(self.forgotten, u64::max);
        }
        let (ready, call) = (times.start - delay.unwrap_or(0), (call.thread, call.start));
        self.commands.push(EndedCommand { call, ready, start: times.start, end: times.end, row });
    }
}

impl Lines {
    /// `knows_every_command` says that `ended` has all the commands that a wait may have been for.
    pub fn returned(&mut self, call: &Call<'_>, kernel: Option<usize>, ended: &mut Ended, knows_every_command: bool) {
        let duration = call.duration().unwrap_or(0);
        // With --sync, every enqueue waits.
        let waits = call.blocks() || ended.commands.last().is_some_and(|it| it.call == (call.thread, call.start));
        let waiting = match waits {
            false => 0,
            true if knows_every_command => self.share_out(ended, call, call.start.saturating_add(duration)),
            true => duration,
        };
        let commands = u64::from(call.function.is(Class::Enqueue) && call.does_work() && !call.failed());
        if commands > 0 && duration >= SLOW_ENQUEUE && !waits {
            ended.slow_enqueues.insert((call.thread, call.start), call.start.saturating_add(duration));
        }
        let cost = LineCost { calls: 1, host: duration - waiting, waiting, commands, ..LineCost::default() };
        self.add(call, kernel, cost);
    }

    pub fn moved(&mut self, call: &Call<'_>, bytes: u64) {
        self.add(call, None, LineCost { bytes, ..LineCost::default() });
    }

    /// Gives the command's row.
    pub fn ran(&mut self, command: &Command<'_>, kernel: Option<usize>, ended: &mut Ended) -> usize {
        let Command { call, weight, times, .. } = *command;
        let (device, timed) = (command.duration().saturating_mul(weight), weight * u64::from(call.does_work()));
        let place = self.add(&call, kernel, LineCost { device, timed, is_estimate: weight > 1, ..LineCost::default() });
        if let Some(returned) = ended.slow_enqueues.remove(&(call.thread, call.start)) {
            let cost = &mut self.rows.rows[place].1.cost;
            let overlap = returned.min(times.end).saturating_sub(times.start).min(cost.host);
            (cost.host, cost.waiting) = (cost.host - overlap, cost.waiting.saturating_add(overlap));
        }
        place
    }

    fn add(&mut self, call: &Call<'_>, kernel: Option<usize>, cost: LineCost) -> usize {
        let place = self.rows.place(&(call.stack(), call.function.id, kernel));
        let (key, row) = &mut self.rows.rows[place];
        row.function = key.map_or("", |_| call.function.name);
        row.cost.add(&cost);
        place
    }

    /// Gives how much of a wait was for commands.
    fn share_out(&mut self, ended: &mut Ended, wait: &Call<'_>, end: u64) -> u64 {
        ended.commands.sort_by_key(|command| command.start);
        let (mut done, mut own) = (ended.forgotten.clamp(wait.start, end), 0);
        for command in ended.commands.drain(..) {
            let preparing = command.start.min(end).saturating_sub(done.max(command.ready));
            if command.call == (wait.thread, wait.start) {
                own += preparing;
            } else if let Some((_, row)) = command.row.map(|row| &mut self.rows.rows[row]) {
                row.cost.host = row.cost.host.saturating_add(preparing);
            }
            done = command.end.clamp(done, end);
            ended.forgotten = ended.forgotten.max(command.end);
        }
        done - wait.start - own
    }

    pub fn finish(self, kernel_name: impl Fn(usize) -> Option<String>) -> Vec<StackRow> {
        let named = |(key, row): (Option<(u64, FunctionId, Option<usize>)>, _)| {
            key.map_or(StackRow::clone(&row), |(stack, _, kernel)| StackRow {
                stack,
                kernel: kernel.and_then(&kernel_name),
                ..row
            })
        };
        self.rows.rows.into_iter().map(named).collect()
    }
}
