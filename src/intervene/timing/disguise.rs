//! Turns profiling on for the program's queues, and answers its questions as if it were off.
//!
//! Each function's safety rule is that of [`Intervention::around`](super::Intervention::around).

use super::queues::{self, Queue};
use crate::api::{cl, id};
use crate::driver::ask::Asker;
use crate::driver::{self, Word};
use crate::intervene::{Invocation, Next};
use crate::trace::DeviceClock;

const PROFILING: u64 = cl::CL_QUEUE_PROFILING_ENABLE;
const PROPERTIES_KEY: u64 = cl::CL_QUEUE_PROPERTIES as u64;

pub unsafe fn create_queue(call: &Invocation<'_>, next: Next<'_>, clock: DeviceClock) -> u64 {
    let mut args = *call.args;
    let given = match call.function.id {
        id::clCreateCommandQueue => Some(Vec::new()),
        id::clCreateCommandQueueWithProperties | id::clCreateCommandQueueWithPropertiesKHR => call.property_list(args[2]),
        _ => None,
    };
    let mut list = given.clone().unwrap_or_default();
    let is_legacy = call.function.id == id::clCreateCommandQueue;
    let flags = if is_legacy { &mut args[2] } else { flags_in(&mut list) };
    let (wanted, is_timed) = (*flags, given.is_some() && *flags & cl::CL_QUEUE_ON_DEVICE == 0);
    let forced = is_timed && clock.tick().is_some() && wanted & PROFILING == 0;
    if forced {
        *flags |= PROFILING;
        args[2] = if is_legacy { args[2] } else { driver::address(list.as_ptr()) };
    }

    // SAFETY: the list outlives the call.
    let handle = unsafe { next.run(&args) };
    if handle != 0 {
        // SAFETY: the driver has just made the queue.
        let asker = unsafe { call.asker() };
        let queue = is_timed.then(|| Queue {
            driver: call.driver,
            device: args[1],
            clock,
            locks_events: asker.locks_events_in_callbacks(args[1]),
            out_of_order: wanted & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            forced,
            properties: given.filter(|_| forced),
            references: 1,
            backlog: Default::default(),
        });
        queues::set(handle, queue);
    }
    handle
}

/// The value of `CL_QUEUE_PROPERTIES`, which is added if it is missing.
fn flags_in(list: &mut Vec<u64>) -> &mut u64 {
    let place = list.iter().step_by(2).position(|&key| key == PROPERTIES_KEY).map(|pair| 2 * pair);
    let place = place.unwrap_or_else(|| {
        list.pop();
        list.extend([PROPERTIES_KEY, 0, 0]);
        list.len() - 3
    });
    &mut list[place + 1]
}

pub unsafe fn set_queue_property(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    let [queue, flags, enable, old_flags, ..] = *call.args;
    let (was_forced, mut args) = (queues::with_one(queue, |queue| queue.forced), *call.args);
    if !queues::can_time(queue) {
        // SAFETY: the program's own arguments.
        return unsafe { next.run(&args) };
    }
    if was_forced.is_some() && enable == 0 {
        args[1] &= !PROFILING;
    }
    // SAFETY: only a number is changed.
    let result = unsafe { next.run(&args) };
    if succeeded(result) {
        if was_forced == Some(true) {
            // SAFETY: the driver has just written there.
            unsafe { hide_flag(call, old_flags) };
        }
        queues::with_one(queue, |queue| {
            queue.forced = if flags & PROFILING == 0 { queue.forced } else { enable == 0 };
            queue.out_of_order |= flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
            queues::note_forced(queue);
        });
    }
    result
}

pub unsafe fn queue_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    let [queue, query, room, value, size_ret, ..] = *call.args;
    if query == u64::from(cl::CL_QUEUE_PROPERTIES_ARRAY)
        && let Some(given) = queues::with_one(queue, |queue| queue.properties.clone()).flatten()
    {
        // SAFETY: the program holds the queue.
        let given = if given == [0] { unsafe { echo_of_an_empty_list(call) }.unwrap_or(given) } else { given };
        // The driver says whether it knows the query.
        let mut its_size = 0usize;
        // SAFETY: the query is the program's, with room for a size alone.
        let result = unsafe { next.run(&driver::pad(&[queue, query, 0, 0, driver::address(&raw mut its_size)])) };
        let size = size_of_val(&given[..]);
        if !succeeded(result) {
            return result;
        } else if value != 0 && room < size as u64 {
            return cl::CL_INVALID_VALUE.to_word();
        }
        // SAFETY: the program gave room for both answers, or declined them.
        unsafe { driver::write_answer(&Vec::from_iter(given.into_iter().flat_map(u64::to_ne_bytes)), value, size_ret) };
        return result;
    }
    // SAFETY: the program's own arguments, and an answer that the driver has just written.
    unsafe {
        let result = next.run(call.args);
        if query == PROPERTIES_KEY && succeeded(result) && queues::with_one(queue, |queue| queue.forced) == Some(true) {
            hide_flag(call, value);
        }
        result
    }
}

/// Some drivers answer with the lone terminator and some with nothing, so a queue is made just to ask.
unsafe fn echo_of_an_empty_list(call: &Invocation<'_>) -> Option<Vec<u64>> {
    // SAFETY: the context and device are the living queue's, and the new queue is released once.
    unsafe {
        let asker = call.asker();
        let of_queue = |query: u32| asker.number::<usize>(id::clGetCommandQueueInfo, &[call.args[0], query.into()]);
        let args = [of_queue(cl::CL_QUEUE_CONTEXT)?, of_queue(cl::CL_QUEUE_DEVICE)?, driver::address(&0u64)];
        asker.version(args[1]).filter(|&version| version >= 300)?;
        let trial =
            Some(call.driver.call(id::clCreateCommandQueueWithProperties, &args)).filter(|&queue| queue != 0)?;
        let answer = asker.bytes(id::clGetCommandQueueInfo, &[trial, cl::CL_QUEUE_PROPERTIES_ARRAY.into()]);
        asker.call(id::clReleaseCommandQueue, &[trial]);
        Some(vec![0; answer?.len() / 8])
    }
}

pub unsafe fn event_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    let [event, query, _, value, ..] = *call.args;
    // SAFETY: the program's own arguments.
    let result = unsafe { next.run(call.args) };
    let is_held = |queues: &mut queues::Queues| {
        let mut backlogs = queues.busy.iter().filter_map(|queue| queues.by_handle.get(queue));
        backlogs.any(|queue| queue.backlog.pending.iter().any(|pending| pending.event == event))
    };
    if query == u64::from(cl::CL_EVENT_REFERENCE_COUNT)
        && succeeded(result)
        && let Some(count @ 2..) = call.memory.number(value, 4)
        && queues::with(is_held)
    {
        // SAFETY: the driver has just written there.
        unsafe { driver::write_optional(value, count as u32 - 1) };
    }
    result
}

pub unsafe fn profiling_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    // SAFETY: the driver would get the same handle in the program's own call.
    let asker = unsafe { Asker::new(call.driver, call.memory) };
    if queues::any_forced()
        && let Some(queue) =
            asker.number::<usize>(id::clGetEventInfo, &[call.args[0], cl::CL_EVENT_COMMAND_QUEUE.into()])
        && let Some((true, device)) = queues::with_one(queue, |queue| (queue.forced, queue.device))
        && !times_every_queue(asker, device)
    {
        return cl::CL_PROFILING_INFO_NOT_AVAILABLE.to_word();
    }
    // SAFETY: the program's own arguments.
    unsafe { next.run(call.args) }
}

/// Oclgrind gives times without the flag, and only a command on a queue of our own could find that out.
fn times_every_queue(asker: Asker<'_>, device: u64) -> bool {
    let name = asker.text(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_NAME.into()]);
    name.is_some_and(|name| name.starts_with(b"Oclgrind"))
}

fn succeeded(result: u64) -> bool {
    i32::from_word(result) == cl::CL_SUCCESS
}

/// # Safety
/// `flags` is zero, or the address of queue properties that may be written.
unsafe fn hide_flag(call: &Invocation<'_>, flags: u64) {
    if let Some(shown) = call.memory.number(flags, 8) {
        // SAFETY: as the caller vouches.
        unsafe { driver::write_optional(flags, shown & !PROFILING) };
    }
}
