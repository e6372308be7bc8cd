//! Device times: gives commands an event, and reads its times where the program learns that they have finished.

mod alignment;
mod calibration;
mod collect;
mod disguise;
mod probe;
mod queues;
mod sampler;
mod unwaited;

use std::sync::Arc;

use self::collect::{Collector, JOURNAL, Pending};
use self::queues::Watch;
use self::sampler::{Sampler, Size};
use super::ask::Asker;
use super::{Callback, Entry, Intervention, Invocation, Journal, Next, callback_kind};
use crate::api::{COUNT, Class, FUNCTIONS, Function, Kind, Returns, Role, Type, cl, id, notices};
use crate::config::REPORTS_CLOCKS_VARIABLE;
use crate::driver::{self, Word};
use crate::os::lock::Lock;
use crate::os::memory::Memory;
use crate::trace::{DeviceClock, Enqueue, Kernel, digest};

const POINTER: usize = size_of::<usize>();

static SAMPLER: Lock<Sampler> = Lock::new(Sampler::new());

pub struct Timing {
    /// One command in this many is timed.
    rate: u32,
    journal: &'static dyn Journal,
    /// For each function: whether it queues a command, which parameter makes it wait for that, and which tell its size.
    enqueues: [bool; COUNT],
    blocking: [Option<usize>; COUNT],
    sizes: [Size; COUNT],
}

impl Intervention for Timing {
    fn name(&self) -> &'static str {
        "device timing"
    }

    fn wants(&self, function: &Function) -> bool {
        self.enqueues[usize::from(function.id)]
            || function.returns == Returns::Object(Kind::Queue)
            || function.sets_memory_destructor()
            || matches!(
                function.id,
                id::clRetainCommandQueue
                    | id::clReleaseCommandQueue
                    | id::clSetCommandQueueProperty
                    | id::clGetCommandQueueInfo
                    | id::clGetContextInfo
                    | id::clGetEventInfo
                    | id::clGetEventProfilingInfo
                    | id::clFlush
                    | id::clFinish
                    | id::clWaitForEvents
                    | id::clMemBlockingFreeINTEL
                    | id::clReleaseContext
                    | id::clReleaseMemObject
            )
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // A callback may run on one of the driver's threads, which ends while the driver shuts down.
        if !call.is_in_callback() {
            unwaited::collect_at_thread_end();
        }
        if self.enqueues[usize::from(call.function.id)] {
            // SAFETY: as the caller vouches.
            return unsafe { self.enqueue(call, next) };
        }
        let (collector, args, start) = (self.collector(call.memory), call.args, self.journal.now());
        let asks = |query: u32| args[1] == u64::from(query);
        // Our events hold references, which must be gone before the program counts them or lets go of its own.
        match call.function.id {
            id::clGetCommandQueueInfo if asks(cl::CL_QUEUE_REFERENCE_COUNT) => collector.everywhere(),
            id::clGetContextInfo if asks(cl::CL_CONTEXT_REFERENCE_COUNT) => collector.everywhere(),
            id::clGetEventInfo if asks(cl::CL_EVENT_REFERENCE_COUNT) => collector.everywhere(),
            id::clReleaseContext => collector.everywhere(),
            id::clReleaseCommandQueue if queues::release(args[0]) => collector.now_or_when_done(args[0], Watch::All),
            _ if call.function.sets_memory_destructor() => queues::expect_destructors(),
            id::clReleaseMemObject if queues::expects_destructors() => {
                queues::busy().into_iter().for_each(|queue| collector.now_or_when_done(queue, Watch::All));
            }
            _ => {}
        }

        // SAFETY: each passes on the program's arguments, or stand-ins for them that outlive the call.
        let result = unsafe {
            match call.function.id {
                _ if call.function.returns == Returns::Object(Kind::Queue) => self.create_queue(call, next),
                id::clSetCommandQueueProperty => disguise::set_queue_property(call, next),
                id::clGetCommandQueueInfo => disguise::queue_info(call, next),
                id::clGetEventInfo => disguise::event_info(call, next),
                id::clGetEventProfilingInfo => disguise::profiling_info(call, next),
                _ => next.run(args),
            }
        };

        let succeeded = i32::from_word(result) == cl::CL_SUCCESS;
        let tells_of_an_end = || call.memory.number(args[3], 4).is_some_and(|status| status as i32 <= cl::CL_COMPLETE);
        match call.function.id {
            id::clFlush if succeeded && unwaited::take_callback(start) => {
                collector.now_or_when_done(args[0], Watch::Latest);
            }
            id::clRetainCommandQueue if succeeded => queues::retain(args[0]),
            id::clFinish => collector.after_waiting_for(args[0], if succeeded { start } else { 0 }),
            id::clWaitForEvents | id::clMemBlockingFreeINTEL => collector.everywhere(),
            id::clGetEventProfilingInfo if succeeded => collector.everywhere(),
            id::clGetEventInfo if succeeded && asks(cl::CL_EVENT_COMMAND_EXECUTION_STATUS) && tells_of_an_end() => {
                collector.everywhere();
            }
            _ => {}
        }
        result
    }

    fn before_callback(&self, notice: &Function, args: &[u64], memory: &Memory) {
        // A driver may hold an event's lock while it reports an earlier status.
        let is_an_end = notice.id == notices::EVENT_STATUS.id && args[1] as i32 <= cl::CL_COMPLETE;
        if is_an_end || notice.id == notices::SVM_FREE.id {
            Collector { callback: callback_kind().max(Some(Callback::Other)), ..self.collector(memory) }.everywhere();
        }
    }
}

impl Timing {
    pub fn new(rate: u32, journal: &'static dyn Journal) -> Self {
        JOURNAL.get_or_make(|| journal);
        let enqueues = FUNCTIONS.each_ref().map(|function| function.classes.contains(&Class::Enqueue));
        let blocking = FUNCTIONS.each_ref().map(Function::blocking_param);
        Self { rate, journal, enqueues, blocking, sizes: FUNCTIONS.each_ref().map(Size::of) }
    }

    fn collector<'a>(&self, memory: &'a Memory) -> Collector<'a> {
        Collector { journal: self.journal, memory, callback: callback_kind() }
    }

    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn create_queue(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let device = call.args[1];
        let known = queues::with(|queues| queues.clocks.get(&device).copied());
        // SAFETY: as the caller vouches.
        let found = known.or_else(|| unsafe { probe::clock(call) });
        let clock = found.unwrap_or(DeviceClock::Nanoseconds);
        // SAFETY: as above.
        let queue = unsafe { disguise::create_queue(call, next, clock) };
        if queue == 0 {
            return queue;
        }
        // SAFETY: the driver has just made a queue on this device.
        let name = unsafe { call.asker() }.string(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_NAME.into()]);
        let name = name.unwrap_or_default();
        self.journal.describe_device(device, name.as_bytes(), clock);
        let is_news = found.is_some() && queues::with(|queues| queues.clocks.insert(device, clock)).is_none();
        if is_news && std::env::var_os(REPORTS_CLOCKS_VARIABLE).is_none() {
            clock.remark(name.trim()).inspect(|remark| log::warn!("{remark}"));
        }
        queue
    }

    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn enqueue(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let Invocation { function, args, memory, .. } = *call;
        let (slot, kernel) = (call.event_slot(), call.kernel().and_then(|kernel| self.journal.kernel(kernel)));
        let timed = slot
            .filter(|_| call.entry.is_some() && queues::can_time(args[0]))
            .and_then(|slot| Some((slot, self.weight(call, kernel.as_deref())?)));

        let (mut ours, mut args) = (0usize, *args);
        if let Some((slot, _)) = timed.filter(|&(slot, _)| args[slot] == 0) {
            args[slot] = driver::address(&raw mut ours);
        }
        // SAFETY: the stand-in for the event outlives the call.
        let result = unsafe { next.run(&args) };
        if call.has_failed(result) {
            return result;
        }

        if let Some((slot, weight)) = timed {
            let is_ours = call.args[slot] == 0;
            let event = if is_ours { ours.to_word() } else { memory.number(args[slot], POINTER).unwrap_or(0) };
            // SAFETY: the driver has just made the event.
            unsafe { self.keep(call, event, is_ours, weight, kernel) };
        }
        if self.blocking[usize::from(function.id)].is_some_and(|index| args[index] != 0) {
            self.collector(memory).after_waiting_for(args[0], 0);
        }
        result
    }

    /// How many commands this one is to stand for, if it is to be timed.
    fn weight(&self, call: &Invocation<'_>, kernel: Option<&Kernel>) -> Option<u32> {
        if self.rate == 1 {
            return Some(1);
        }
        let magnitude = self.sizes[usize::from(call.function.id)].magnitude(call.args, call.memory);
        let kind = (call.function.id, kernel.map_or(0, |kernel| digest(kernel.name.as_bytes())), magnitude);
        SAMPLER.with(|sampler| sampler.next(kind, self.rate))
    }

    /// Holds a reference to the event until its times are read.
    ///
    /// # Safety
    /// `event` must be zero, or what the call has just made.
    unsafe fn keep(&self, call: &Invocation<'_>, event: u64, is_ours: bool, weight: u32, kernel: Option<Arc<Kernel>>) {
        let returned = self.journal.now();
        // SAFETY: the event is alive, its driver must be able to count references, and those calls take nothing else.
        let (asker, count) = unsafe {
            let asker = Asker::trusting(call.driver);
            (asker, move |function| asker.call(function, &[event]))
        };
        if event == 0 || !(is_ours || count(id::clRetainEvent)) {
            return;
        }
        let queue = match call.function.params[0].role {
            Role::Value(Type::Handle(Kind::Queue)) => Some(call.args[0]),
            _ => asker.number::<usize>(id::clGetEventInfo, &[event, cl::CL_EVENT_COMMAND_QUEUE.into()]),
        };
        let pending = |queue| {
            let (function, Entry { thread, start, inputs }) = (call.function.id, call.entry?()?);
            let enqueue = Enqueue { function, thread, start, queue: self.journal.object(queue)?, inputs, kernel };
            Some(Pending { event, enqueue, returned, weight, watched: false })
        };
        if !queue.is_some_and(|queue| pending(queue).is_some_and(|it| self.collector(call.memory).add(queue, it))) {
            count(id::clReleaseEvent);
        }
    }
}
