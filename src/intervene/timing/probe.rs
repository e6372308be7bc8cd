//! Finds out whether a device's commands can be timed and at what cost, on queues of our own, before the program gets its first.

use std::time::Duration;

use super::calibration::{self, Reading};
use crate::api::cl::CL_QUEUE_PROFILING_ENABLE as PROFILING;
use crate::api::{cl, id, param};
use crate::driver::client::Client;
use crate::driver::{Word, address};
use crate::intervene::Invocation;
use crate::os::sys;
use crate::trace::{DeviceClock, TimingCost};

/// What the trial commands write. It outlives one that could not be waited for.
static WORD: u32 = 0;
/// The cost of timing is the difference between the medians of this many writes.
const TRIALS: usize = 11;
/// How long a driver gets to let go of our objects.
const RELEASE_TIMEOUT_NS: u64 = 50_000_000;

#[derive(Clone, Copy)]
pub struct Probed {
    pub clock: DeviceClock,
    pub cost: TimingCost,
}

impl From<DeviceClock> for Probed {
    fn from(clock: DeviceClock) -> Self {
        Self { clock, cost: TimingCost::default() }
    }
}

/// `None` if it cannot be found out now.
///
/// # Safety
/// The program must be making `call`, which creates a queue from a context and a device.
pub unsafe fn device(call: &Invocation<'_>) -> Option<Probed> {
    let (context, device) = (call.get(param::context), call.get(param::device));
    // SAFETY: the driver would get the same handles in the program's own call, and it validates them as it makes the queue.
    unsafe {
        let client = call.client();
        let needed = [id::clGetEventInfo, id::clGetEventProfilingInfo, id::clRetainEvent, id::clReleaseEvent];
        if !needed.into_iter().all(|function| client.has(function, context)) {
            return Some(DeviceClock::NoEvents.into());
        }
        let references =
            || client.number::<u32>(id::clGetContextInfo, &[context, cl::CL_CONTEXT_REFERENCE_COUNT.into()]);
        let before = references();
        let create = |flags| client.create(id::clCreateCommandQueue, &[context, device, flags, 0]);
        let profiled = create(PROFILING);
        let queue = profiled.or_else(|| create(0))?;
        let supported = client.number::<u64>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_QUEUE_PROPERTIES.into()]);
        let probed = if profiled.is_none() || supported.is_some_and(|flags| flags & PROFILING == 0) {
            Some(DeviceClock::NoProfiling.into())
        } else if call.is_in_callback() {
            // A callback must not wait for a command.
            None
        } else {
            measure(client, context, queue, || create(0))
        };
        client.call(id::clReleaseCommandQueue, &[queue]);
        // PoCL frees a command a little after its wait, and the program must not see ours in its context's count.
        let deadline = sys::monotonic_ns() + RELEASE_TIMEOUT_NS;
        while references() > before && sys::monotonic_ns() < deadline {
            sys::sleep(Duration::from_micros(50));
        }
        probed
    }
}

/// Reads the clock with small writes, because some drivers give markers no times.
///
/// # Safety
/// `queue` must be an empty one of `context`, and `plain` must make another without profiling.
unsafe fn measure(client: Client<'_>, context: u64, queue: u64, plain: impl FnOnce() -> Option<u64>) -> Option<Probed> {
    let size = size_of_val(&WORD) as u64;
    // SAFETY: each object is released once, after its last use, and each pointer outlives what it is given to.
    unsafe {
        let can_wait = client.has(id::clWaitForEvents, context).then_some(context);
        let buffer = client.create(id::clCreateBuffer, &[can_wait?, cl::CL_MEM_READ_WRITE, size, 0, 0])?;
        let clock = calibration::measure(|pause| {
            sys::sleep(pause);
            let (mut event, before) = (0usize, sys::monotonic_ns());
            let write = [queue, buffer, 0, 0, size, address(&WORD), 0, 0, address(&raw mut event)];
            if !client.call(id::clEnqueueWriteBuffer, &write) || event == 0 {
                return None;
            }
            client.call(id::clWaitForEvents, &[1, address(&event)]);
            let (after, event) = (sys::monotonic_ns(), event.to_word());
            let end = client.number::<u64>(id::clGetEventProfilingInfo, &[event, cl::CL_PROFILING_COMMAND_END.into()]);
            client.call(id::clReleaseEvent, &[event]);
            // A driver may leave out the times of a write, and still time kernels.
            Some(Reading { before, ticks: end.filter(|&end| end != 0)?, after })
        });
        let cost = clock.tick().and_then(|_| plain()).and_then(|plain| {
            let cost = cost_of_timing(client, buffer, queue, plain);
            client.call(id::clReleaseCommandQueue, &[plain]);
            cost
        });
        client.call(id::clReleaseMemObject, &[buffer]);
        Some(Probed { clock, cost: cost.unwrap_or_default() })
    }
}

/// A cost is 0 unless each timed write takes longer than the median of the others.
///
/// # Safety
/// The buffer and the two queues must be ours.
unsafe fn cost_of_timing(client: Client<'_>, buffer: u64, profiled: u64, plain: u64) -> Option<TimingCost> {
    let write = |queue: u64, has_event: bool| {
        let (mut event, start) = (0usize, sys::monotonic_ns());
        let place = if has_event { address(&raw mut event) } else { 0 };
        let args = [queue, buffer, cl::CL_TRUE.into(), 0, size_of_val(&WORD) as u64, address(&WORD), 0, 0, place];
        // SAFETY: the write blocks, and any event is ours.
        unsafe {
            client.call(id::clEnqueueWriteBuffer, &args).then_some(())?;
            let event = Some(event.to_word()).filter(|&event| event != 0);
            // This is all that timing asks of an event.
            if let Some(event) = event.filter(|_| queue == profiled) {
                client.event_status(event);
                for query in cl::CL_PROFILING_COMMAND_QUEUED..=cl::CL_PROFILING_COMMAND_END {
                    client.number::<u64>(id::clGetEventProfilingInfo, &[event, query.into()]);
                }
            }
            event.map(|event| client.call(id::clReleaseEvent, &[event]));
        }
        Some(sys::monotonic_ns() - start)
    };
    let [timed, without_event, with_event] =
        [(profiled, true), (plain, false), (plain, true)].map(|(queue, has_event)| {
            let mut times = (0..TRIALS).map(|_| write(queue, has_event)).collect::<Option<Vec<_>>>()?;
            times.sort();
            Some((times[0], times[TRIALS / 2]))
        });
    let (least, usual) = timed?;
    let cost = |(_, untimed): (u64, u64)| if least > untimed { usual - untimed } else { 0 };
    Some(TimingCost { without_event: cost(without_event?), with_event: cost(with_event?) })
}
