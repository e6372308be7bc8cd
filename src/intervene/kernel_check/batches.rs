//! Gets the twins' reports back to the host without waiting for them.
//!
//! A read for each launch would cost more than a small launch does, so the launches on a queue share a report. Its read
//! is queued just before the program next waits for that queue, and so has usually ended when that wait does.
//!
//! No queue is flushed before the process exits, nor released, which flushes it too. On rusticl 22.3, `clFinish` does
//! not wait for commands that were flushed earlier.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::KernelCheck;
use super::host_memory::HostMemory;
use super::log_buffer::SpareLogs;
use super::logging::Logged;
use super::owned::{self, Owned};
use super::plan::Plan;
use super::prepare::{MemoryArguments, Queue, name_of};
use super::twin::{Device, Twin};
use crate::analysis::check::{Counts, Finding, Problem, Site};
use crate::analysis::kernels::faults::{self, Context, Fault, Origin, Report};
use crate::analysis::kernels::{Launch, twin};
use crate::api::{Effect, Function, Kind, cl, id, notices, param};
use crate::driver::client::Client;
use crate::driver::{Table, address};
use crate::encode::objects;
use crate::intervene::pending::{Awaited, Command, Event, QueueTraits, Tracker, Watch};
use crate::intervene::{Invocation, Tracer};
use crate::model::{Completion, Key};
use crate::os::lock::PerProcess;
use crate::os::memory::Memory;
use crate::os::sys;
use crate::trace::Object;

/// How long the reads that are still under way get when the process exits.
const LAST_CHANCE: Duration = Duration::from_millis(250);
/// How long a read gets to follow a launch that the program has just waited for.
const CATCH_UP: Duration = Duration::from_millis(20);
/// A program that sets a callback for each launch has a batch for each.
const SPARE_REPORTS: usize = 64;

/// The batches that can take further launches, but for those that a launch is using now.
static OPEN: PerProcess<Vec<Batch>> = PerProcess::new();

pub struct Batches {
    tracker: &'static Tracker<Closed>,
    tracer: &'static dyn Tracer,
    /// Until then, the program's waits need no attention.
    has_begun: AtomicBool,
}

#[derive(Default)]
pub struct QueueState {
    facts: Option<Queue>,
    /// Empty reports.
    spares: Vec<(Owned, HostMemory)>,
    pub logs: SpareLogs,
    /// The table of SVM and USM, with the revision that it shows.
    allocations: Option<(u64, Arc<Owned>)>,
}

pub struct Launched {
    pub plan: Arc<Plan>,
    pub twin: Arc<Twin>,
    pub launch: Launch,
    pub memories: MemoryArguments,
    pub site: Site,
    pub logged: Option<Box<Logged>>,
    /// The program's own launch follows such a one, and has the same faults.
    pub is_on_copies: bool,
}

pub struct Batch {
    queue: Queue,
    report: Owned,
    /// What the report is read to.
    host: HostMemory,
    launches: Vec<Launched>,
    /// The event that the program got for the latest launch. It is only compared, since it may have been released.
    latest_event: u64,
}

/// A batch whose report is being read.
struct Closed {
    check: &'static KernelCheck,
    queue: Object,
    report: Owned,
    launches: Vec<Launched>,
    /// It is leaked unless the read is seen to end.
    host: ManuallyDrop<HostMemory>,
}

impl Batches {
    pub fn new(tracer: &'static dyn Tracer) -> Self {
        Self { tracker: Tracker::new(tracer), tracer, has_begun: false.into() }
    }

    pub fn before_callback(&self, notice: &'static Function, args: &[u64], memory: &Memory) {
        // A driver may hold any lock as it destroys an object.
        if self.has_begun.load(Relaxed) && notice.id != notices::DESTRUCTOR.id {
            self.tracker.before_callback(notice, args, memory);
        }
    }

    pub fn poll(&self, memory: &Memory) {
        self.tracker.poll(&[], memory);
    }

    /// Polls until the reads on a queue, or on all, have ended or the time is up.
    fn settle(&self, queue: Option<u64>, limit: Duration, poll: impl Fn()) {
        let deadline = sys::monotonic_ns() + limit.as_nanos() as u64;
        let is_awaited = |command: &Command<Closed>| queue.is_none_or(|queue| queue == command.queue).then_some(());
        for polls in 0u32.. {
            poll();
            if self.tracker.select(is_awaited).is_empty() || sys::monotonic_ns() > deadline {
                break;
            }
            // A read takes microseconds, and even the shortest sleep longer.
            if polls < 200 { std::thread::yield_now() } else { sys::sleep(Duration::from_micros(100)) }
        }
    }
}

impl Batch {
    pub fn report(&self) -> &Owned {
        &self.report
    }

    /// Launches of one twin from one place in the program are of one kind.
    pub fn argument_for(&self, next: &Launched) -> u32 {
        let is_alike = |it: &Launched| {
            Arc::ptr_eq(&it.plan, &next.plan)
                && it.site.stack == next.site.stack
                && it.is_on_copies == next.is_on_copies
        };
        faults::launch_argument(
            self.launches.iter().position(is_alike).unwrap_or(self.launches.len()),
            self.launches.len(),
        )
    }

    pub fn add(&mut self, launched: Launched) {
        self.launches.push(launched);
    }
}

impl KernelCheck {
    /// The queue of a launch.
    pub(super) fn queue(&self, call: &Invocation<'_>) -> Option<Queue> {
        let (handle, object) = (call.subject(), objects::name(call.subject())?);
        let (known, is_in_order) =
            self.model.with(|model| Some((model.state(object)?.queue.facts, model.queue(object)?.is_in_order())))?;
        known.filter(|known| known.traits.is_in_order == is_in_order).or_else(|| {
            // SAFETY: the model has the queue, so it is alive.
            let client = unsafe { call.client() };
            let ask = |query: u32| client.number::<usize>(id::clGetCommandQueueInfo, &[handle, query.into()]);
            let (context, device) = (ask(cl::CL_QUEUE_CONTEXT)?, ask(cl::CL_QUEUE_DEVICE)?);
            let traits = QueueTraits::of(client, device, is_in_order);
            let facts = Some(Queue { object, handle, context, device, traits });
            self.model.with(|model| model.state_mut(object).map(|state| state.queue.facts = facts)).and(facts)
        })
    }

    /// The table of all SVM and USM, in which a twin looks up the pointers that it finds in memory.
    pub(super) fn allocations(&self, call: &Invocation<'_>, queue: Queue) -> Option<Arc<Owned>> {
        let (revision, mut entries) = (self.allocations_revision.load(Relaxed), Vec::new());
        let known = self.model.with(|model| {
            let known = model.state(queue.object)?.queue.allocations.as_ref().filter(|(shown, _)| *shown == revision);
            if known.is_none() {
                let allocation = |(key, _)| {
                    if let Key::Allocation(start) = key { Some([start, model.memory(key)?.size]) } else { None }
                };
                entries.extend(model.entries().filter_map(allocation));
            }
            Some(known?.1.clone())
        });
        known.or_else(|| {
            let words = [entries.len() as u64].into_iter().chain(entries.into_iter().flatten());
            let bytes: Vec<_> = words.flat_map(u64::to_ne_bytes).collect();
            // SAFETY: the queue keeps its context alive.
            let table = Arc::new(unsafe { Owned::buffer(call.driver, queue.context, &bytes) }?);
            let _old = self
                .model
                .with(|model| model.state_mut(queue.object)?.queue.allocations.replace((revision, table.clone())));
            Some(table)
        })
    }

    /// Takes a batch of the queue's for one launch.
    pub(super) fn open_batch(&'static self, device: Device, queue: Queue) -> Option<Batch> {
        self.batches.has_begun.store(true, Relaxed);
        let is_its = |batch: &Batch| batch.queue.object == queue.object;
        OPEN.with(|open| Some(open.swap_remove(open.iter().position(is_its)?))).or_else(|| {
            let spare = self.model.with(|model| model.state_mut(queue.object)?.queue.spares.pop());
            let (report, host) = spare.or_else(|| {
                let (mut empty, serial) = (vec![0; twin::BUFFER_BYTES], owned::new_serial());
                faults::initialize(&mut empty, serial as u32);
                // SAFETY: the queue is alive, and keeps its context so.
                unsafe {
                    let mut report = Owned::buffer(device.driver, queue.context, &empty)?;
                    report.serial = serial;
                    Some((report, HostMemory::new(device, faults::REPORT_BYTES)?))
                }
            })?;
            Some(Batch { queue, report, host, launches: Vec::new(), latest_event: 0 })
        })
    }

    pub(super) fn put_back(&'static self, mut batch: Batch, call: &Invocation<'_>) {
        let has_own_launch = batch.launches.last().is_some_and(|launched| !launched.is_on_copies);
        batch.latest_event =
            call.memory.number(call.get(param::event), size_of::<usize>()).filter(|_| has_own_launch).unwrap_or(0);
        if batch.launches.len() == faults::MAX_LAUNCHES {
            self.close(batch, call.memory);
            self.batches.poll(call.memory);
        } else if !batch.launches.is_empty() {
            OPEN.with(|open| open.push(batch));
        }
    }

    /// Runs a call, and reads the reports if the call can tell the program that launches have ended.
    pub(super) fn around_waits(&'static self, call: &Invocation<'_>, work: impl FnOnce() -> u64) -> u64 {
        let (function, memory, Batches { tracker, has_begun, .. }) = (call.function, call.memory, &self.batches);
        if !has_begun.load(Relaxed) {
            return work();
        }
        let counts = [cl::CL_CONTEXT_REFERENCE_COUNT, cl::CL_QUEUE_REFERENCE_COUNT]
            .contains(&(call.get(param::param_name) as u32));
        let releases = matches!(function.id, id::clReleaseCommandQueue | id::clReleaseContext);
        let blocks =
            function.effect == Effect::Wait || function.blocking.is_some_and(|flag| call.args[usize::from(flag)] != 0);
        if !(blocks
            || counts
            || releases
            || Completion::may_be_reported_by(function)
            || function.id == id::clSetEventCallback)
        {
            return work();
        }
        let events = events_in(call);
        let is_open = OPEN.with(|open| !open.is_empty());
        // SAFETY: the events have names, so they are alive.
        let client = unsafe { call.client() };
        let queue_of =
            |&event: &u64| client.number::<usize>(id::clGetEventInfo, &[event, cl::CL_EVENT_COMMAND_QUEUE.into()]);
        let queues: Vec<_> =
            events.iter().filter(|_| is_open).filter_map(queue_of).chain(call.arg(param::command_queue)).collect();
        let mut awaited = Vec::new();
        for batch in OPEN.with(|open| open.extract_if(.., |it| queues.contains(&it.queue.handle)).collect::<Vec<_>>()) {
            // A launch on copies is followed by one that the batch may not have.
            let is_for_latest = events.contains(&batch.latest_event)
                || batch.launches.last().is_some_and(|it| it.is_on_copies) && !events.is_empty();
            awaited.extend((blocks && is_for_latest).then_some(batch.queue.handle));
            self.close(batch, memory);
        }
        if counts || releases {
            tracker.poll(&[], memory);
        }
        if function.id == id::clReleaseCommandQueue && self.references(call.subject()) == 1 {
            tracker.watch(Some(call.subject()), Watch::Latest, memory);
        } else if counts && function.id == id::clGetContextInfo {
            self.release_idle_objects();
        }
        let result = work();
        // SAFETY: the driver has just returned this result for the call. With no time, the tracker asks about each read.
        unsafe { tracker.after_call(call, result, 0) };
        for queue in awaited.into_iter().filter(|_| !call.has_failed(result)) {
            self.batches.settle(Some(queue), CATCH_UP, || tracker.poll(&[], memory));
        }
        result
    }

    /// Reads the logs that a launch's queue has so far, and waits for them. Gives up for good if that takes long, as it
    /// does behind a user event.
    pub(super) fn wait_for_logs(&'static self, call: &Invocation<'_>) {
        const LIMIT: Duration = Duration::from_secs(5);
        static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);
        if call.is_in_callback() || HAS_GIVEN_UP.load(Relaxed) {
            return;
        }
        let (queue, start) = (call.subject(), sys::monotonic_ns());
        for batch in OPEN.with(|open| open.extract_if(.., |it| it.queue.handle == queue).collect::<Vec<_>>()) {
            self.close(batch, call.memory);
        }
        // SAFETY: the launch has been prepared, so its queue is alive.
        unsafe { call.client().call(id::clFlush, &[queue]) };
        self.batches.settle(Some(queue), LIMIT, || self.batches.poll(call.memory));
        HAS_GIVEN_UP.fetch_or(sys::monotonic_ns() - start >= LIMIT.as_nanos() as u64, Relaxed);
    }

    fn references(&self, queue: u64) -> u32 {
        objects::name(queue).and_then(|queue| self.model.with(|model| Some(model.get(queue)?.references))).unwrap_or(0)
    }

    /// Queues the reads of a batch's logs, and last that of its report. If the driver refuses that, its launches count as not checked.
    fn close(&'static self, batch: Batch, memory: &Memory) -> Option<()> {
        let Batch { queue, report, host, launches, .. } = batch;
        let (client, tracer) = (report.client(), self.batches.tracer);
        let (host, sent, mut place) = (ManuallyDrop::new(host), tracer.now(), 0usize);
        let logs = launches.iter().filter_map(|launched| launched.logged.as_ref()).map(|logged| &logged.buffer);
        let read = [report.handle, cl::CL_FALSE.into(), 0, faults::REPORT_BYTES as u64, host.address()];
        let commands = logs.flat_map(|log| log.closing_commands()).chain([(id::clEnqueueReadBuffer, read)]);
        // SAFETY: the queue and the buffers are alive, each event gets its place, and the host's memory stays until the
        // last read has ended.
        let event = unsafe {
            let mut queue_with_event = |function, args: &[u64]| {
                let is_queued = client.call(function, &[args, &[address(&raw mut place)]].concat());
                is_queued.then(|| Event::new(report.driver, place as u64))
            };
            let mut latest = None;
            if !queue.traits.is_in_order {
                latest = Some(queue_with_event(id::clEnqueueMarkerWithWaitList, &[queue.handle, 0, 0])?);
            }
            for (function, args) in commands {
                let awaited = latest.as_ref().filter(|_| !queue.traits.is_in_order).map(|event| event.handle as usize);
                let waits = awaited.as_ref().map_or([0, 0], |event| [1, address(event)]);
                latest = Some(queue_with_event(function, &[&[queue.handle], &args[..], &waits].concat())?);
            }
            latest?
        };
        let data = Closed { check: self, queue: queue.object, report, launches, host };
        let command = Command { queue: queue.handle, event, sent, returned: tracer.now(), status: cl::CL_QUEUED, data };
        self.batches.tracker.add(command, queue.traits, memory);
        Some(())
    }

    /// The main thread's destructors run before every exit handler, so the driver still works then.
    pub(super) fn read_at_exit(&'static self, call: &Invocation<'_>) {
        struct AtExit(&'static KernelCheck, &'static Table);
        impl Drop for AtExit {
            fn drop(&mut self) {
                let Self(check @ KernelCheck { batches: Batches { tracker, tracer, .. }, .. }, driver) = *self;
                if !sys::is_main_thread() || tracer.is_inside() {
                    return;
                }
                tracer.in_callback(&|memory| {
                    OPEN.with(std::mem::take).into_iter().for_each(|batch| _ = check.close(batch, memory));
                    let queues = tracker.select(|command| Some(command.queue));
                    for queue in queues.into_iter().filter(|&queue| check.references(queue) > 0) {
                        // SAFETY: the program still holds the queue.
                        unsafe { Client::unchecked(driver).call(id::clFlush, &[queue]) };
                    }
                });
                check.batches.settle(None, LAST_CHANCE, || tracker.poll_outside_a_call());
            }
        }
        thread_local! {
            static AT_EXIT: OnceCell<AtExit> = const { OnceCell::new() };
        }
        _ = AT_EXIT.try_with(|at_exit| _ = at_exit.get_or_init(|| AtExit(self, call.driver)));
    }

    fn finding(&self, fault: &Fault, launches: &[Launched]) -> Option<Finding> {
        let Launched { plan, launch, memories, site, .. } =
            launches.get(fault.launch).filter(|launched| !launched.is_on_copies)?;
        let program = &plan.rewritten.program;
        let argument = program.objects.get(fault.object as usize).and_then(|object| object.argument);
        let of_argument = memories.iter().find(|it| Some(it.index as u32) == argument).map(|it| (it.key, it.created));
        let of_table = fault
            .allocation()
            .map(Key::Allocation)
            .map(|key| (key, self.model.with(|it| it.state(key)?.memory.created)));
        let origin = of_argument.or(of_table).map(|(key, created)| Origin { name: name_of(key), created });
        fault.finding(&Context { program, kernel: plan.kernel, launch, launched: *site, origin: origin.as_ref() })
    }
}

/// The living events that a call waits for or asks about.
fn events_in(call: &Invocation<'_>) -> Vec<u64> {
    let lists = [(param::event_list, param::num_events), (param::event_wait_list, param::num_events_in_wait_list)];
    let listed = lists.into_iter().filter_map(|(list, count)| call.words(call.get(list), call.get(count))).flatten();
    listed
        .chain([call.subject()])
        .filter(|&it| objects::name(it).is_some_and(|name| name.kind == Kind::Event))
        .collect()
}

impl Awaited for Closed {
    const IS_STRICT: bool = false;

    fn report(ended: &mut VecDeque<Command<Self>>, _: &'static dyn Tracer, _: &Memory) {
        for Command { status, data: Self { check, queue, report: buffer, mut launches, host }, .. } in ended.drain(..) {
            let mut host = ManuallyDrop::into_inner(host);
            // SAFETY: it was made with that size, and its read has ended.
            let report = Report(unsafe { host.bytes(faults::REPORT_BYTES) });
            launches.iter().for_each(|launched| launched.twin.mark_tried());
            if status != cl::CL_COMPLETE || !report.has_serial(buffer.serial as u32) {
                continue;
            }
            let count = |is_chosen| {
                launches.iter().filter(|it| !it.is_on_copies && it.plan.is_chosen == is_chosen).count() as u64
            };
            let (chosen, left_out) = (count(true), count(false));
            check.hooks.count_launches(Counts { checked_inside: chosen, left_out, ..Counts::default() });
            let logs: Vec<_> = launches.iter_mut().filter_map(|launched| launched.logged.take()).collect();
            if report.is_empty() {
                // SAFETY: as above. Its serial must not vouch for a later read that fails.
                unsafe { host.zero(faults::REPORT_BYTES) };
                let mut spare = Some((buffer, host));
                check.model.with(|model| {
                    let spares = &mut model.state_mut(queue)?.queue.spares;
                    (spares.len() < SPARE_REPORTS).then(|| spares.extend(spare.take()))
                });
            } else {
                let repeated =
                    |fault: Fault| Some(vec![check.finding(&fault, &launches)?; fault.launch_count as usize]);
                let mut findings: Vec<_> = report.faults().into_iter().filter_map(repeated).flatten().collect();
                let message = format!(
                    "kernels made bad accesses at more than {} places at once; fix some to see the rest",
                    faults::RECORDS
                );
                findings
                    .extend(report.has_lost_faults().then(|| Finding::new(Problem::KernelNotChecked, message).note()));
                check.hooks.report(findings);
            }
            logs.into_iter().for_each(|logged| check.keep_spare_log(queue, logged.finish()));
        }
    }
}
