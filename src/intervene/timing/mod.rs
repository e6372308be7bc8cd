//! Device times: gives commands an event, and reads its times where the program learns that they have ended.

mod alignment;
mod budget;
mod calibration;
mod probe;
mod profiling;
mod queues;
mod report;
mod sampler;
mod statuses;
mod unwaited;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use self::probe::Probed;
use self::queues::Queue;
use self::report::Timed;
use self::sampler::Sampler;
use super::pending::{Command, Event, QueueTraits, Tracker, Watch};
use super::{Entry, Intervention, Invocation, LiveModel, Next, Tracer};
use crate::api::{Args, Class, Effect, Function, Kind, Returns, cl, id, notices, param};
use crate::config::{REPORTS_CLOCKS_VARIABLE, Settings};
use crate::driver::client::Client;
use crate::driver::{self, Word};
use crate::encode::objects;
use crate::model::Completion;
use crate::os::lock::PerProcess;
use crate::os::memory::Memory;
use crate::trace::{DeviceClock, Enqueue, Fact, Kernel, Observation, digest, record};

static SAMPLER: PerProcess<Sampler> = PerProcess::new();

pub struct Timing {
    /// One command in this many is timed.
    rate: u32,
    tracer: &'static dyn Tracer,
    /// Only of queues, so that no launch passes through it.
    model: LiveModel,
    tracker: &'static Tracker<Timed>,
    /// Whether the program has set a memory object's destructor. On some drivers our events delay that callback.
    has_destructors: AtomicBool,
    records_statuses: bool,
}

impl Intervention for Timing {
    fn wants(&self, function: &Function) -> bool {
        function.is(Class::Enqueue)
            || self.model.follows(function)
            || Completion::may_be_reported_by(function)
            || function.sets_memory_destructor()
            || matches!(function.id, id::clGetCommandQueueInfo | id::clGetContextInfo | id::clFlush)
            || matches!(function.id, id::clReleaseContext | id::clReleaseMemObject)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // A callback may run on one of the driver's threads, which ends while the driver shuts down.
        if !call.is_in_callback() {
            unwaited::poll_at_thread_end(self.tracker);
        }
        if self.records_statuses {
            statuses::before_call(self.tracker, self.tracer, call);
        }
        if call.function.is(Class::Enqueue) {
            return self.enqueue(call, next);
        }
        let start = self.tracer.now();
        self.release_events_for(call);
        let result = match call.function.id {
            id::clSetCommandQueueProperty => self.set_queue_property(call, next),
            id::clGetCommandQueueInfo => profiling::queue_info(call, next),
            id::clGetEventInfo => self.event_info(call, next),
            id::clGetEventProfilingInfo => profiling::profiling_info(call, next),
            _ if !self.model.follows(call.function) => next.forward(),
            _ if call.function.returns == Returns::Object(Kind::Queue) => self.create_queue(call, next),
            _ => self.count_references(call, next),
        };
        if call.function.id == id::clFlush && !call.has_failed(result) && unwaited::FLUSHES.take(1, start) {
            self.tracker.watch(Some(call.subject()), Watch::Latest, call.memory);
        }
        // SAFETY: the driver has just returned the result.
        unsafe { self.tracker.after_call(call, result, start) };
        result
    }

    fn before_callback(&self, notice: &'static Function, args: &[u64], memory: &Memory) {
        // A driver may hold any lock as it destroys an object, and the commands have callbacks of ours by then.
        if notice.id != notices::DESTRUCTOR.id {
            self.tracker.before_callback(notice, args, memory);
        }
    }
}

impl Timing {
    pub fn new(rate: u32, settings: &Settings, tracer: &'static dyn Tracer) -> Self {
        let (model, tracker) = (LiveModel::new(&[Kind::Queue]), Tracker::new(tracer));
        // Those of a sample would seldom tell which command is stuck, and cost more than its times do.
        let has_room = settings.ring.is_none_or(|ring| ring >= statuses::MIN_RING);
        let records_statuses = settings.record.is_some() && has_room && rate == 1;
        Self { rate, tracer, model, tracker, has_destructors: false.into(), records_statuses }
    }

    /// Our events hold references to other objects, which must be gone before the program counts or releases its own.
    fn release_events_for(&self, call: &Invocation<'_>) {
        let (tracker, memory, query) = (self.tracker, call.memory, call.get(param::param_name) as u32);
        match (call.function.id, query) {
            (id::clGetCommandQueueInfo, cl::CL_QUEUE_REFERENCE_COUNT)
            | (id::clGetContextInfo, cl::CL_CONTEXT_REFERENCE_COUNT)
            | (id::clGetEventInfo, cl::CL_EVENT_REFERENCE_COUNT)
            | (id::clReleaseContext, _) => tracker.poll(&[], memory),
            (id::clReleaseMemObject, _) if self.has_destructors.load(Relaxed) => {
                tracker.watch(None, Watch::All, memory)
            }
            _ if call.function.sets_memory_destructor() => self.has_destructors.store(true, Relaxed),
            _ => {}
        }
    }

    /// Retains or releases a queue. After the last release, the program may never wait for the queue's commands.
    fn count_references(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (handle, queue) = (call.subject(), objects::name(call.subject()));
        let is_last = call.function.effect == Effect::Release
            && self.model.with(|model| Some(model.get(queue?)?.references)).is_none_or(|count| count == 1);
        if is_last {
            self.tracker.watch(Some(handle), Watch::All, call.memory);
            queues::mark_released(handle);
        }
        // SAFETY: the program's own arguments.
        let (result, is_gone) = unsafe { self.model.send(call, call.args, next, |_, it| !it.removed.is_empty()) };
        // Another thread has released it at the same time.
        if is_gone && !is_last {
            self.tracker.watch(Some(handle), Watch::All, call.memory);
        }
        result
    }

    /// Sends on a call that makes or changes a queue. Gives its result, and whether the queue is in order.
    ///
    /// # Safety
    /// As [`Next::run`].
    unsafe fn follow_queue(&self, call: &Invocation<'_>, args: &Args, next: Next<'_>) -> (u64, bool) {
        let named = objects::name(call.get(param::command_queue));
        // SAFETY: as the caller vouches.
        unsafe {
            self.model.send(call, args, next, |model, changes| {
                let queue = named.or_else(|| changes.created.first()?.object());
                queue.and_then(|queue| model.queue(queue)).is_some_and(|queue| queue.is_in_order())
            })
        }
    }

    fn create_queue(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let device = call.get(param::device);
        let known = queues::with(|queues| queues.probed.get(&device).copied());
        // SAFETY: the program is making this call.
        let found = known.or_else(|| unsafe { probe::device(call) });
        let probed @ Probed { clock, cost } = found.unwrap_or(DeviceClock::Nanoseconds.into());

        let mut timed =
            call.queue_properties().filter(|given| given.flags & cl::CL_QUEUE_ON_DEVICE == 0).zip(clock.tick());
        let forced = timed.as_mut().map(|(given, _)| given).filter(|given| given.flags & profiling::FLAG == 0);
        let (is_forced, properties) = (forced.is_some(), forced.as_ref().and_then(|given| given.list.clone()));
        let args = forced.map_or(*call.args, |given| given.with_flags(call, given.flags | profiling::FLAG));
        // SAFETY: the list outlives the call.
        let (handle, is_in_order) = unsafe { self.follow_queue(call, &args, next) };
        if handle == 0 {
            return handle;
        }

        // SAFETY: the driver has just made a queue on this device.
        let client = unsafe { call.client() };
        let traits = QueueTraits::of(client, device, is_in_order);
        if traits.shuns_callbacks && self.records_statuses {
            statuses::allow_polling();
        }
        let queue =
            |(_, tick)| Queue { device, tick, traits, is_forced, properties, last_end: None, is_released: false };
        queues::set(handle, timed.map(queue));
        let name = client.string(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_NAME.into()]).unwrap_or_default();
        self.tracer.append(record::DEVICE, &clock.encode(objects::find_or_name(device, Kind::Device), &name));
        // A program that profiles its queue pays that cost without clshim too.
        if is_forced && self.rate == 1 && cost.without_event > 0 {
            let fact = Fact::TimingCost(objects::find_or_name(handle, Kind::Queue), cost);
            self.tracer.append(
                record::OBSERVATION,
                &Observation { thread: 0, call: 0, start: 0, duration: 0, fact }.encode(0),
            );
        }
        let is_new = found.is_some() && queues::with(|queues| queues.probed.insert(device, probed)).is_none();
        if is_new && std::env::var_os(REPORTS_CLOCKS_VARIABLE).is_none() {
            clock.remark(name.trim()).inspect(|remark| log::warn!("{remark}"));
        }
        handle
    }

    /// Keeps profiling on for a timed queue.
    fn set_queue_property(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (handle, flags, enables) = (call.subject(), call.get(param::properties), call.get(param::enable) != 0);
        let was_forced = queues::with_one(handle, |queue| queue.is_forced);
        let sent = if was_forced.is_some() && !enables { flags & !profiling::FLAG } else { flags };
        // SAFETY: only a number is changed.
        let (result, is_in_order) =
            unsafe { self.follow_queue(call, &call.args_with([(param::properties, sent)]), next) };
        if call.has_failed(result) {
            return result;
        } else if was_forced == Some(true) {
            // SAFETY: the driver has just written there.
            unsafe { call.edit_flags(call.get(param::old_properties), |flags| flags & !profiling::FLAG) };
        }
        queues::with(|queues| {
            let Some(queue) = queues.by_handle.get_mut(&handle) else { return };
            queue.is_forced = if flags & profiling::FLAG == 0 { queue.is_forced } else { !enables };
            queue.traits.is_in_order = is_in_order;
            queues.has_forced |= queue.is_forced;
        });
        result
    }

    /// Leaves our reference out of an event's count.
    fn event_info(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (result, event, query) = (next.forward(), call.subject(), call.query());
        if query.name == cl::CL_EVENT_REFERENCE_COUNT
            && !call.has_failed(result)
            && let Some(count @ 2..) = call.memory.number(query.value, 4)
            && !self.tracker.select(|command| (command.event.handle == event).then_some(())).is_empty()
        {
            // SAFETY: the driver has just written there.
            unsafe { driver::write_optional(query.value, count as u32 - 1) };
        }
        result
    }

    fn enqueue(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let kernel = call.arg(param::kernel).and_then(objects::kernel);
        let slot = call.event_slot().filter(|_| call.entry.is_some());
        let timed = slot.and_then(|slot| Some((slot, self.weight(call, kernel.as_deref())?)));
        // A command buffer's call has no such parameter.
        let queue = call.arg(param::command_queue);
        let known = queue.filter(|_| timed.is_some()).and_then(timed_queue);
        let timed = timed.filter(|_| known.is_some() || queue.is_none());

        let (mut ours, mut args) = (0usize, *call.args);
        if let Some((slot, _)) = timed.filter(|&(slot, _)| args[slot] == 0) {
            args[slot] = driver::address(&raw mut ours);
        }
        // SAFETY: the place for our own event outlives the call, and the driver has just made the event.
        unsafe {
            let result = next.run(&args);
            if let Some((slot, weight)) = timed.filter(|_| !call.has_failed(result)) {
                self.track(call, (call.args[slot], ours), known, weight, kernel);
            }
            self.tracker.after_call(call, result, 0);
            result
        }
    }

    /// How many commands this one is to stand for, if it is to be timed.
    fn weight(&self, call: &Invocation<'_>, kernel: Option<&Kernel>) -> Option<u32> {
        if self.rate == 1 {
            return Some(1);
        }
        let name = kernel.map_or(0, |kernel| digest(kernel.name.as_bytes()));
        let kind = (call.function.id, name, sampler::magnitude(call));
        SAMPLER.with(|sampler| sampler.next(kind, self.rate))
    }

    /// Holds the command's event until its times are read. The event is at the address `theirs`, or else it is `ours`.
    ///
    /// # Safety
    /// The call must have just made the event.
    unsafe fn track(
        &self,
        call: &Invocation<'_>,
        (theirs, ours): (u64, usize),
        known: Option<TimedQueue>,
        weight: u32,
        kernel: Option<Arc<Kernel>>,
    ) -> Option<()> {
        let returned = self.tracer.now();
        let handle = if theirs == 0 { ours.to_word() } else { call.memory.number(theirs, size_of::<usize>())? };
        // SAFETY: the event is alive, and its driver must be able to count references.
        let (client, event) = unsafe {
            let client = Client::unchecked(call.driver);
            let is_held = handle != 0 && (theirs == 0 || client.call(id::clRetainEvent, &[handle]));
            (client, is_held.then(|| Event::new(call.driver, handle))?)
        };
        let of_event = || client.number::<usize>(id::clGetEventInfo, &[handle, cl::CL_EVENT_COMMAND_QUEUE.into()]);
        let (queue, device, tick, traits) = known.or_else(|| timed_queue(of_event()?))?;
        let (function, Entry { thread, start, inputs }) = (call.function.id, call.entry?()?);
        let enqueue = Enqueue { function, thread, start, queue: objects::name(queue)?, inputs, kernel };
        let data = Timed { enqueue, weight, device, tick };
        self.tracker.add(
            Command { queue, event, sent: start, returned, status: cl::CL_QUEUED, data },
            traits,
            call.memory,
        );
        Some(())
    }
}

/// A queue's handle, its device, the tick of that device's clock, and its traits.
type TimedQueue = (u64, u64, f64, QueueTraits);

fn timed_queue(handle: u64) -> Option<TimedQueue> {
    queues::with_one(handle, |queue| (handle, queue.device, queue.tick, queue.traits))
}
