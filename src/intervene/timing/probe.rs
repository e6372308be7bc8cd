//! Finds out whether a device's commands can be timed, on a queue of our own, before the program gets its first.

use super::calibration::{self, Reading};
use super::profiling::FLAG as PROFILING;
use crate::api::{cl, id, param};
use crate::driver::client::Client;
use crate::driver::{Word, address};
use crate::intervene::Invocation;
use crate::os::sys;
use crate::trace::DeviceClock;

/// What the trial commands write. It outlives one that could not be waited for.
static WORD: u32 = 0;

/// `None` if it cannot be found out now.
///
/// # Safety
/// The program must be making `call`, which creates a queue from a context and a device.
pub unsafe fn clock(call: &Invocation<'_>) -> Option<DeviceClock> {
    let (context, device) = (call.get(param::context), call.get(param::device));
    // SAFETY: the driver would get the same handles in the program's own call, and it validates them as it makes the queue.
    unsafe {
        let client = call.client();
        let needed = [id::clGetEventInfo, id::clGetEventProfilingInfo, id::clRetainEvent, id::clReleaseEvent];
        if !needed.into_iter().all(|function| client.has(function, context)) {
            return Some(DeviceClock::NoEvents);
        }
        let create = |flags| client.create(id::clCreateCommandQueue, &[context, device, flags, 0]);
        let profiled = create(PROFILING);
        let queue = profiled.or_else(|| create(0))?;
        let supported = client.number::<u64>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_QUEUE_PROPERTIES.into()]);
        let clock = if profiled.is_none() || supported.is_some_and(|flags| flags & PROFILING == 0) {
            Some(DeviceClock::NoProfiling)
        } else if call.is_in_callback() {
            // A callback must not wait for a command.
            None
        } else {
            measure(client, context, queue)
        };
        client.call(id::clReleaseCommandQueue, &[queue]);
        clock
    }
}

/// Reads the clock with small writes, because some drivers give markers no times.
///
/// # Safety
/// `queue` must be an empty one of `context`.
unsafe fn measure(client: Client<'_>, context: u64, queue: u64) -> Option<DeviceClock> {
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
        client.call(id::clReleaseMemObject, &[buffer]);
        Some(clock)
    }
}
