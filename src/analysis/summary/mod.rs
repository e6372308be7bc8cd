//! Where a run's time went. It takes calls and commands one at a time, in memory that does not grow with their number.

mod advice;
mod compare;
mod coverage;
mod evidence;
mod habits;
mod kernels;
mod lines;
mod process;
mod progress;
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
mod unread;
mod uploads;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use advice::{Advice, Basis, Fault};
pub use compare::{Change, Subject, compare, growth};
pub use coverage::Coverage;
pub use evidence::{Case, Evidence};
pub use kernels::{KernelRow, Launches, WorkSize};
pub use lines::{LineCost, StackRow};
pub use queues::QueueRow;
pub use ranges::RangeRow;
pub use report::{Build, Builds, FunctionRow, Report, Total, TransferRow};
pub use times::Times;
pub use transfers::{Bandwidth, Traffic};

use self::process::Process;
use self::ranking::Cost;
use super::memory::DeviceMemory;
use super::transfer::{Direction, Transfer};
use crate::api::{COUNT, Class, CodeForm, Effect, FUNCTIONS, Function, FunctionId, Kind, Returns, id, notices, param};
use crate::trace::{Call, Command, Fact, NumberMap, Observation};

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
    recorded: Recorded,
    lines: lines::Lines,
    /// Whether the latest call was selected. An observation follows the call that it belongs to.
    is_in_selection: bool,
    /// The fields that need no finishing.
    report: Report,
}

/// What the processes were asked to record, which their calls do not show from the start.
#[derive(Clone, Copy, Default)]
pub struct Recorded {
    pub stacks: bool,
    pub digests: bool,
    /// Whether only a sample of the commands was to be timed. Its weights need not show that.
    pub is_sampled: bool,
    /// Whether a filter or a pause left calls out.
    pub is_partial: bool,
}

impl Recorded {
    fn has_every_command(self) -> bool {
        !self.is_sampled && !self.is_partial
    }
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
    /// Some drivers compile in it.
    MayCompile,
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
            Effect::Load(_) => Self::MayCompile,
            _ => match function.id {
                id::clGetProgramInfo | id::clCreateKernel | id::clCreateKernelsInProgram => Self::MayCompile,
                id::clGetKernelWorkGroupInfo | id::clGetKernelSubGroupInfo => Self::MayCompile,
                _ => Self::None,
            },
        }
    }
}

impl Default for Summary {
    fn default() -> Self {
        Self::new(Recorded::default())
    }
}

impl Summary {
    pub fn new(recorded: Recorded) -> Self {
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
            recorded,
            lines: Default::default(),
            is_in_selection: false,
            report: Default::default(),
        }
    }

    #[inline(always)]
    pub fn entered(&mut self, process: usize, call: &Call<'_>, selected: bool) {
        if selected && call.function.is(Class::Enqueue) && call.does_work() {
            self.ranges.enqueues(process, call);
        } else if call.function.id == id::clSetUserEventStatus {
            self.processes.entry(process).or_default().progress.user_event_set = call.start;
        }
    }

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
        let (mut kernel, mut transfer) = (None, None);
        match *kind {
            CallKind::None => {}
            CallKind::Build => self.built(process, call, selected),
            _ if failed => {}
            CallKind::Launch => kernel = self.launched(process, call, selected),
            kind => transfer = self.follow(kind, process, call, selected),
        }
        if let Some(state) = self.processes.get_mut(&process).filter(|state| !state.unread.is_empty()) {
            state.look_for_reads(process, call, transfer, &mut self.avoidable);
        }
        self.is_in_selection = selected;
        if self.recorded.stacks && selected {
            self.charge_line(process, call, kernel, transfer);
        }
    }

    #[inline(never)]
    fn charge_line(&mut self, process: usize, call: &Call<'_>, kernel: Option<usize>, transfer: Option<Transfer>) {
        let Process { progress, ended, .. } = self.processes.entry(process).or_default();
        self.lines.returned(call, kernel, ended, self.recorded.has_every_command() && progress.explains(call));
        if let Some(bytes) = transfer.filter(|it| it.direction.moves_its_bytes()).and_then(|it| it.bytes) {
            self.lines.moved(call, bytes);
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
        let state = self.processes.entry(process).or_default();
        let delay = state.progress.ran(command).filter(|_| self.recorded.has_every_command());
        let row = selected.then(|| self.count_command(process, command, delay)).flatten();
        if self.recorded.stacks {
            self.processes.entry(process).or_default().ended.add(command, delay, row);
        }
    }

    /// Gives its row among the stacks.
    fn count_command(&mut self, process: usize, command: &Command<'_>, delay: Option<u64>) -> Option<usize> {
        let Command { call, weight, .. } = *command;
        // A command that nobody waits for can outlast the last call.
        self.last = self.last.max(call.unix_start().saturating_add(command.times.end.saturating_sub(call.start)));
        self.report.is_timed = true;
        self.report.is_sampled |= weight > 1;
        let is_launch = self.functions.get(usize::from(call.function.id)).is_some_and(|it| it.0 == CallKind::Launch);
        self.queues.ran(process, command, is_launch);
        if call.does_work() {
            self.ranges.ran(process, command);
        }
        let (state, mut kernel) = (self.processes.entry(process).or_default(), None);
        if is_launch {
            let place = self.kernels.place(process, &call, Cost::on_device(command.duration().saturating_mul(weight)));
            let device = &mut self.kernels.launches[place].device;
            if let Some(delay) = delay.filter(|&delay| delay >= advice::MIN_COMPILING && device.is_empty()) {
                self.avoidable.compiling_at_launch.add(Case::of(process, &call, call.launched(), delay), 0);
                self.report.name_kernel(process, &call);
            }
            device.add(command.duration(), weight);
            kernel = Some(self.kernels.name_of[place]);
        } else if let Some(transfer) = state.transfers.command(command, &state.memory.model) {
            let traffic = self.transfers.entry((call.function.id, transfer.direction)).or_default();
            traffic.ran(transfer, command.duration(), weight);
            state.uploads.ran(command, &mut self.avoidable);
            if let Some(written) = unread::destination(&call, transfer) {
                state.unread.ran(process, command, written, &mut self.avoidable.unread);
            }
        }
        self.recorded.stacks.then(|| self.lines.ran(command, kernel, &mut state.ended))
    }

    pub fn observed(&mut self, process: usize, observation: &Observation) {
        let Observation { thread, call, start, duration, fact } = observation;
        if self.is_in_selection {
            self.report.observing = self.report.observing.saturating_add(*duration);
            self.queues.occupy(process, *start, start.saturating_add(*duration));
        }
        let state = self.processes.entry(process).or_default();
        match fact {
            Fact::Digest(digest) => {
                state.sources.digested((*thread, *call), *digest);
                state.uploads.digested((*thread, *call), *digest, &mut self.avoidable);
            }
            Fact::TimingCost(queue, cost) => state.timing_costs.insert(*queue, *cost),
            Fact::SlowDevice(slow) => self.queues.is_slow(state.new_queue, slow),
        }
    }

    /// The process has run to its end, so what it has not read by now it never needed.
    pub fn exited(&mut self, process: usize) {
        self.processes.entry(process).or_default().unread.exited(&mut self.avoidable.unread);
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

    /// If a table had too few rows: an empty summary that has rows for the costliest, to be given the calls again.
    pub fn for_costliest(&mut self) -> Option<Self> {
        (self.kernels.has_overflowed() || self.queues.has_overflowed() || self.ranges.has_overflowed()).then(|| Self {
            kernels: self.kernels.for_costliest(),
            queues: self.queues.for_costliest(),
            ranges: self.ranges.for_costliest(),
            ..Self::new(self.recorded)
        })
    }

    /// `is_filtered` says that some functions were left out, so that nothing follows from the absence of a call.
    pub fn finish(mut self, is_filtered: bool) -> Report {
        self.report.is_sampled |= self.report.is_timed && self.recorded.is_sampled;
        let others = self.others.rows.into_iter().map(|(_, row)| row);
        let mut functions: Vec<_> = self.functions.into_iter().map(|(_, row)| row).chain(others).collect();
        functions.retain(|row| !row.times.is_empty() || row.unfinished > 0);
        functions.sort_by_key(|row| Reverse(row.times.total));

        let Report { is_timed, is_sampled, has_gaps, .. } = self.report;
        let row = |((id, direction), mut traffic): ((FunctionId, _), Traffic)| {
            let (function, count) = (&FUNCTIONS[usize::from(id)], traffic.host.count());
            if is_timed && function.classes.contains(&Class::Enqueue) {
                traffic.device.complete(count, is_sampled);
            }
            TransferRow { function: function.name, direction, traffic }
        };
        let mut transfers: Vec<_> = self.transfers.into_iter().map(row).collect();
        transfers.sort_by_key(|row| Reverse((row.traffic.device.total, row.traffic.host.total)));

        let stacks = self.lines.finish(|kernel| self.kernels.name(kernel));
        let (duration, kernels) = (self.last.saturating_sub(self.first), self.kernels.finish(is_timed, is_sampled));
        self.avoidable.slow_device = self.queues.slow_device();
        let (queues, idleness) = self.queues.finish(is_timed, is_sampled);
        // Without the times of all commands, a transfer's own time cannot be told from its wait for others.
        self.avoidable.unread.holds_needed_time = !is_timed || is_sampled || self.recorded.is_partial;
        let mut advice = advice::advise(self.avoidable, &kernels, &idleness, duration);
        advice.retain(|one| !(is_filtered && one.fault.rests_on_absence() || has_gaps && one.fault.needs_every_call()));
        let ranges = self.ranges.finish(is_timed, is_sampled);
        Report { duration, functions, kernels, transfers, queues, ranges, stacks, advice, ..self.report }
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

    /// Gives the kernel's place among the names, if the launch is selected.
    #[inline(never)]
    fn launched(&mut self, process: usize, call: &Call<'_>, selected: bool) -> Option<usize> {
        let (mut counted, mut name) = (None, None);
        if selected {
            let duration = call.duration().unwrap_or(0);
            let place = self.kernels.place(process, call, Cost::on_host(duration));
            let host = &mut self.kernels.launches[place].host;
            // Drivers compile at a kernel's first launch with a size, whether or not the program waits for it.
            (counted, name) = (Some(place).filter(|_| !host.is_empty()), Some(self.kernels.name_of[place]));
            host.add(duration, 1);
            self.enqueued(process, call, true);
        }
        let state = self.processes.entry(process).or_default();
        let cost = state.timing_cost(call);
        self.report.timing_cost = self.report.timing_cost.saturating_add(if selected { cost } else { 0 });
        state.progress.enqueued(call);
        let round = state.habits.launched(call.thread, counted.zip(Some(call.launched())), call.start);
        if let Some(habits::Round { launch: Some((place, kernel)), start, duration, stack }) = round {
            let (launches, start) = (&mut self.kernels.launches[place], start.wrapping_add(call.process.clock_offset));
            // The launch before this one is taken to have cost the same.
            let duration = duration.saturating_sub(cost);
            launches.awaited += 1;
            self.report.name_kernel(process, call);
            launches.awaited_time = launches.awaited_time.saturating_add(duration);
            launches.waits.add(Case { stack, start, ..Case::of(process, call, kernel, duration) });
        }
        name
    }

    #[inline]
    fn enqueued(&mut self, process: usize, call: &Call<'_>, is_launch: bool) {
        self.queues.enqueued(process, call, is_launch);
        if call.does_work() {
            self.ranges.enqueued(process, call);
        }
    }

    #[cold]
    fn built(&mut self, process: usize, call: &Call<'_>, selected: bool) {
        let duration = call.duration().unwrap_or(0);
        let is_repeat = !call.failed() && self.processes.entry(process).or_default().sources.is_repeat(call);
        if !selected {
            return;
        }
        let program = call.input(param::program).object().or(call.result().object());
        if is_repeat {
            self.avoidable.builds.add(Case::of(process, call, program, duration), 0);
        }
        self.queues.occupy(process, call.start, call.start.saturating_add(duration));
        let options = rows::text(&rows::short(call.input(param::options).text().unwrap_or_default()));
        self.report
            .builds
            .add(Build { process, program, function: call.function.name, options, duration }, call.failed());
    }

    /// Takes a call that succeeded, and gives its transfer.
    #[inline(never)]
    fn follow(&mut self, kind: CallKind, process: usize, call: &Call<'_>, selected: bool) -> Option<Transfer> {
        let (state, duration) = (self.processes.entry(process).or_default(), call.duration().unwrap_or(0));
        if call.function.id == id::clCreateProgramWithBinary {
            state.sources.created(call);
        }
        match kind {
            CallKind::Memory | CallKind::OtherCommand => {
                let cost = if selected && call.function.is(Class::Enqueue) { state.timing_cost(call) } else { 0 };
                self.report.timing_cost = self.report.timing_cost.saturating_add(cost);
                return self.follow_memory(kind, process, call, selected);
            }
            CallKind::Wait => state.habits.waited(call.thread, call.start.saturating_add(duration), call.stack()),
            CallKind::Source => _ = state.sources.created(call),
            CallKind::Queue => {
                state.new_queue = Case::of(process, call, None, duration);
                self.queues.created(process, call);
            }
            CallKind::MayCompile if selected && duration >= advice::MIN_COMPILING => {
                let object = call.object(param::program).or(call.object(param::kernel)).or(call.result().object());
                self.avoidable.compiling_in_calls.add(Case::of(process, call, object, duration), 0);
                self.queues.occupy(process, call.start, call.start.saturating_add(duration));
            }
            _ => {}
        }
        None
    }

    fn follow_memory(&mut self, kind: CallKind, process: usize, call: &Call<'_>, selected: bool) -> Option<Transfer> {
        let state = self.processes.entry(process).or_default();
        if kind == CallKind::Memory {
            let (before, after) = (state.memory.model.device_bytes(), state.memory.update(call));
            self.allocated = self.allocated.saturating_sub(before).saturating_add(after);
            self.report.peak_is_lower_bound |= state.memory.is_lower_bound;
            if selected {
                self.report.peak_memory = self.report.peak_memory.max(self.allocated);
            }
            state.look_at_allocation(process, call, [before, after], selected.then_some(&mut self.avoidable));
        }
        let transfer = state.transfers.returned(call, &state.memory.model);
        state.look_at_command(process, call, transfer, selected.then_some(&mut self.avoidable));
        if let Some(transfer) = transfer.filter(|_| self.recorded.digests) {
            let device = call.subject().and_then(|queue| self.queues.device_of(process, queue));
            state.await_digest(process, call, transfer, device, selected);
        }
        if call.function.is(Class::Enqueue) {
            state.progress.enqueued(call);
            selected.then(|| self.enqueued(process, call, false));
        }
        if let Some(transfer) = transfer.filter(|_| selected) {
            let traffic = self.transfers.entry((call.function.id, transfer.direction)).or_default();
            traffic.called(transfer, call.duration().unwrap_or(0));
        }
        transfer
    }
}

/// Whether times that stand for `represented` commands lack some of `count`. A sample's last run may have had no draw
/// yet, and the sampler keeps that run below a fifth of all.
fn falls_short(represented: u64, count: u64, is_sampled: bool) -> bool {
    count.saturating_sub(represented) > if is_sampled { count / 5 } else { 0 }
}

fn sum(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, u64::saturating_add)
}
