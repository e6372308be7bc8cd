//! Where a run's time went. It takes calls and commands one at a time, in memory that does not grow with their number.

mod advice;
mod compare;
mod coverage;
mod habits;
mod kernels;
mod queues;
mod ranges;
mod ranking;
mod report;
mod rows;
mod sources;
#[cfg(test)]
mod tests;
mod times;
mod transfers;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use advice::{Advice, Basis, Fault};
pub use compare::{Change, Subject, compare, growth};
pub use habits::TINY;
pub use kernels::{KernelRow, Launches, WorkSize};
pub use queues::QueueRow;
pub use ranges::RangeRow;
pub use report::{Build, Builds, FunctionRow, Report, Total, TransferRow};
pub use times::Times;
pub use transfers::{Bandwidth, Traffic};

use self::ranking::Cost;
use super::memory::DeviceMemory;
use super::transfer::{Direction, Transfers};
use crate::api::{
    COUNT, Class, CodeForm, Effect, FUNCTIONS, Function, FunctionId, Kind, Returns, cl, id, notices, param,
};
use crate::trace::{Call, Command, NumberMap};

/// `process` is any number that tells a process from the others. What is not `selected` counts in no table, but still
/// tells which objects there are and what came before.
pub struct Summary {
    /// By id.
    functions: Box<[(CallKind, FunctionRow); COUNT]>,
    /// Callbacks, and functions that are newer than this clshim.
    others: rows::Rows<&'static str, FunctionRow, 256>,
    /// The first start and the last end, since the Unix epoch.
    first: u64,
    last: u64,
    processes: NumberMap<usize, Process>,
    /// By all live processes together.
    allocated: u64,
    kernels: kernels::Kernels,
    transfers: BTreeMap<(FunctionId, Direction), Traffic>,
    queues: queues::Queues,
    ranges: ranges::Ranges,
    avoidable: advice::Avoidable,
    /// The fields that need no finishing.
    report: Report,
}

#[derive(Default)]
struct Process {
    memory: DeviceMemory,
    transfers: Transfers,
    sources: sources::Sources,
    habits: habits::Habits,
}

/// What a function's calls add to the summary, besides their own time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CallKind {
    None,
    Launch,
    OtherCommand,
    Wait,
    Memory,
    Source,
    Build,
    Queue,
}

impl CallKind {
    fn of(function: &Function) -> Self {
        match function.effect {
            Effect::Launch => Self::Launch,
            _ if matches!(function.id, id::clEnqueueNativeKernel | id::clEnqueueCommandBufferKHR) => Self::Launch,
            Effect::Wait => Self::Wait,
            Effect::Load(CodeForm::Source) => Self::Source,
            _ if function.returns == Returns::Object(Kind::Context) => Self::Source,
            Effect::Build | Effect::Compile | Effect::Link => Self::Build,
            _ if DeviceMemory::concerns(function) => Self::Memory,
            _ if function.classes.contains(&Class::Enqueue) => Self::OtherCommand,
            _ if function.returns == Returns::Object(Kind::Queue) => Self::Queue,
            _ => Self::None,
        }
    }
}

impl Default for Summary {
    fn default() -> Self {
        let row =
            |function| (CallKind::of(function), FunctionRow { function: Some(function), ..FunctionRow::default() });
        Self {
            functions: Box::new(FUNCTIONS.each_ref().map(row)),
            others: Default::default(),
            first: u64::MAX,
            last: 0,
            processes: Default::default(),
            allocated: 0,
            kernels: Default::default(),
            transfers: Default::default(),
            queues: Default::default(),
            ranges: Default::default(),
            avoidable: Default::default(),
            report: Default::default(),
        }
    }
}

impl Summary {
    #[inline(always)]
    pub fn returned(&mut self, process: usize, call: &Call<'_>, selected: bool) {
        let duration = call.duration().unwrap_or(0);
        if selected {
            self.extend_run(call.unix_start(), duration);
        }
        let Some((kind, row)) = self.functions.get_mut(usize::from(call.function.id)) else {
            return self.notice(process, call, selected);
        };
        let failed = call.failed();
        if selected {
            row.times.add(duration, 1);
            row.failed += u64::from(failed);
        }
        match *kind {
            CallKind::None => {}
            CallKind::Build => self.built(process, call, selected),
            _ if failed => {}
            CallKind::Launch => self.launched(process, call, selected),
            kind => self.follow(kind, process, call, selected),
        }
    }

    pub fn unfinished(&mut self, call: &Call<'_>, selected: bool) {
        if selected {
            self.extend_run(call.unix_start(), 0);
            match self.functions.get_mut(usize::from(call.function.id)) {
                Some((_, row)) => row.unfinished += 1,
                None => self.other(call.function).unfinished += 1,
            }
        }
    }

    pub fn command(&mut self, process: usize, command: &Command<'_>, selected: bool) {
        if !selected {
            return;
        }
        let Command { call, weight, .. } = *command;
        // A command that nobody waits for can outlast the last call.
        self.last = self.last.max(call.unix_start().saturating_add(command.times.end.saturating_sub(call.start)));
        self.report.is_timed = true;
        self.report.is_sampled |= weight > 1;
        self.queues.ran(process, command);
        if self.functions.get(usize::from(call.function.id)).is_some_and(|(kind, _)| *kind == CallKind::Launch) {
            let place = self.kernels.place(process, &call, Cost::on_device(command.duration().saturating_mul(weight)));
            return self.kernels.launches[place].device.add(command.duration(), weight);
        }
        let state = self.processes.entry(process).or_default();
        if let Some(transfer) = state.transfers.command(command, &state.memory.model) {
            let traffic = self.transfers.entry((call.function.id, transfer.direction)).or_default();
            traffic.ran(transfer, command.duration(), weight);
        }
    }

    /// The process has no more calls.
    pub fn end(&mut self, process: usize) {
        let freed = self.processes.remove(&process).map_or(0, |state| state.memory.model.device_bytes());
        self.allocated = self.allocated.saturating_sub(freed);
    }

    /// Some stretch of calls is missing, as in a ring: it may have allocated memory, and kept a device busy.
    pub fn allow_for_gaps(&mut self) {
        (self.report.has_gaps, self.report.peak_is_lower_bound) = (true, true);
    }

    /// Only a sample of the commands was to be timed. Its weights need not show that. Call this after the last one.
    pub fn allow_for_sampling(&mut self) {
        self.report.is_sampled |= self.report.is_timed;
    }

    /// If a table had too few rows: an empty summary that has rows for the costliest, to be given the calls again.
    pub fn for_costliest(&mut self) -> Option<Self> {
        (self.kernels.has_overflowed() || self.queues.has_overflowed() || self.ranges.has_overflowed()).then(|| Self {
            kernels: self.kernels.for_costliest(),
            queues: self.queues.for_costliest(),
            ranges: self.ranges.for_costliest(),
            ..Self::default()
        })
    }

    /// `is_filtered` says that some functions were left out, so that nothing follows from the absence of a call.
    pub fn finish(self, is_filtered: bool) -> Report {
        let others = self.others.rows.into_iter().map(|(_, row)| row);
        let mut functions: Vec<_> = self.functions.into_iter().map(|(_, row)| row).chain(others).collect();
        functions.retain(|row| !row.times.is_empty() || row.unfinished > 0);
        functions.sort_by_key(|row| Reverse(row.times.total));

        let Report { is_timed, is_sampled, has_gaps, .. } = self.report;
        let row = |((id, direction), mut traffic): ((FunctionId, _), Traffic)| {
            let (function, count) = (&FUNCTIONS[usize::from(id)], traffic.host.count());
            if is_timed
                && function.classes.contains(&Class::Enqueue)
                && traffic.device.falls_short_of(count, is_sampled)
            {
                traffic.device.expect(count);
            } else if is_sampled {
                traffic.device.extrapolate(count);
            }
            TransferRow { function: function.name, direction, traffic }
        };
        let mut transfers: Vec<_> = self.transfers.into_iter().map(row).collect();
        transfers.sort_by_key(|row| Reverse((row.traffic.device.total, row.traffic.host.total)));

        let (duration, kernels) = (self.last.saturating_sub(self.first), self.kernels.finish(is_timed, is_sampled));
        let (queues, idleness) = self.queues.finish(is_timed, is_sampled);
        let mut advice = advice::advise(&self.avoidable, &kernels, if has_gaps { &[] } else { &idleness }, duration);
        advice.retain(|one| !(is_filtered && one.fault.rests_on_absence()));
        Report { duration, functions, kernels, transfers, queues, ranges: self.ranges.finish(), advice, ..self.report }
    }

    /// Extends the run's duration to a selected call, and updates the peak of memory.
    #[inline(always)]
    fn extend_run(&mut self, start: u64, duration: u64) {
        (self.first, self.last) = (self.first.min(start), self.last.max(start.saturating_add(duration)));
        self.report.peak_memory = self.report.peak_memory.max(self.allocated);
    }

    #[inline(never)]
    fn notice(&mut self, process: usize, call: &Call<'_>, selected: bool) {
        match call.function.id {
            id if id == notices::RANGE_BEGIN.id => self.ranges.begin(process, call, selected),
            id if id == notices::RANGE_END.id => self.ranges.end(process, call),
            _ if call.function.classes.contains(&Class::Marker) || !selected => {}
            _ => {
                let row = self.other(call.function);
                row.times.add(call.duration().unwrap_or(0), 1);
                row.failed += u64::from(call.failed());
            }
        }
    }

    fn other(&mut self, function: &'static Function) -> &mut FunctionRow {
        let place = self.others.place(&function.name);
        let (name, row) = &mut self.others.rows[place];
        row.function = name.and(Some(function));
        row
    }

    #[inline(never)]
    fn launched(&mut self, process: usize, call: &Call<'_>, selected: bool) {
        let mut counted = None;
        if selected {
            let duration = call.duration().unwrap_or(0);
            let place = self.kernels.place(process, call, Cost::on_host(duration));
            let host = &mut self.kernels.launches[place].host;
            // Drivers compile at a kernel's first launch with a size, whether or not the program waits for it.
            counted = Some(place).filter(|_| !host.is_empty());
            host.add(duration, 1);
            self.queues.enqueued(process, call, true);
        }
        let habits = &mut self.processes.entry(process).or_default().habits;
        if let Some(habits::Round { place: Some(place), duration }) = habits.launched(call.thread, counted, call.start)
        {
            let launches = &mut self.kernels.launches[place];
            launches.awaited += 1;
            launches.awaited_time = launches.awaited_time.saturating_add(duration);
        }
    }

    #[cold]
    fn built(&mut self, process: usize, call: &Call<'_>, selected: bool) {
        let duration = call.duration().unwrap_or(0);
        let is_repeat = !call.failed() && self.processes.entry(process).or_default().sources.is_repeat(call);
        if !selected {
            return;
        }
        if is_repeat {
            self.avoidable.builds.add(duration, 0);
        }
        self.queues.built(process, call.start, call.start.saturating_add(duration));
        let program = call.input(param::program).object().or(call.result().object());
        let options = rows::text(&rows::short(call.input(param::options).text().unwrap_or_default()));
        self.report
            .builds
            .add(Build { process, program, function: call.function.name, options, duration }, call.failed());
    }

    /// Takes a call that succeeded.
    #[inline(never)]
    fn follow(&mut self, kind: CallKind, process: usize, call: &Call<'_>, selected: bool) {
        let (state, duration) = (self.processes.entry(process).or_default(), call.duration().unwrap_or(0));
        match kind {
            CallKind::Wait => return state.habits.waited(call.thread, call.start.saturating_add(duration)),
            CallKind::Source => return state.sources.created(call).unwrap_or_default(),
            CallKind::Queue => return self.queues.created(process, call),
            CallKind::Memory => {
                let (before, after) = (state.memory.model.device_bytes(), state.memory.update(call));
                self.allocated = self.allocated.saturating_sub(before).saturating_add(after);
                self.report.peak_is_lower_bound |= state.memory.is_lower_bound;
                state.habits.shares_memory |= call.function.returns == Returns::Address;
                if after < before {
                    state.habits.freed(before - after, duration);
                } else if after > before
                    // Such an object cannot be kept for other data.
                    && !has_flag(call, cl::CL_MEM_USE_HOST_PTR)
                    && let Some(freeing) = state.habits.allocated(after - before).filter(|_| selected)
                {
                    self.avoidable.allocations.add(duration.saturating_add(freeing), after - before);
                    self.avoidable.allocations.holds_needed_time |= has_flag(call, cl::CL_MEM_COPY_HOST_PTR);
                }
                if selected {
                    self.report.peak_memory = self.report.peak_memory.max(self.allocated);
                }
            }
            _ => {}
        }
        let transfer = state.transfers.returned(call, &state.memory.model);
        let is_command = call.function.classes.contains(&Class::Enqueue);
        let saving = if is_command { state.habits.enqueued(call.thread, transfer, duration) } else { None };
        if selected && is_command {
            self.queues.enqueued(process, call, false);
        }
        if let Some(transfer) = transfer.filter(|_| selected) {
            self.transfers.entry((call.function.id, transfer.direction)).or_default().called(transfer, duration);
            if let Some(saving) = saving {
                self.avoidable.transfers.add(saving, transfer.bytes.unwrap_or(0));
            }
        }
    }
}

fn has_flag(call: &Call<'_>, flag: u64) -> bool {
    call.number(param::flags) & flag != 0
}

/// Whether times that stand for `represented` commands lack some of `count`. A sample's last run may have had no draw
/// yet, and the sampler keeps that run below a fifth of all.
fn falls_short(represented: u64, count: u64, is_sampled: bool) -> bool {
    count.saturating_sub(represented) > if is_sampled { count / 5 } else { 0 }
}

fn sum(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, u64::saturating_add)
}
