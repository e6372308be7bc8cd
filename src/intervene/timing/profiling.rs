//! Answers the program's queries as if clshim had not turned profiling on for its queues.

use super::queues;
use crate::api::{cl, id};
use crate::driver::client::Client;
use crate::driver::{self, Word};
use crate::intervene::{Invocation, Next};

pub const FLAG: u64 = cl::CL_QUEUE_PROFILING_ENABLE;

pub fn queue_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    let (queue, query) = (call.subject(), call.query());
    if query.name == cl::CL_QUEUE_PROPERTIES_ARRAY
        && let Some(given) = queues::with_one(queue, |queue| queue.properties.clone()).flatten()
    {
        let given = if given == [0] { answer_for_an_empty_list(call).unwrap_or(given) } else { given };
        let answer = Vec::from_iter(given.into_iter().flat_map(u64::to_ne_bytes));
        return next.answer_if_known(query.name, &answer).unwrap_or_else(|failure| failure);
    }
    let result = next.forward();
    let is_forced = || queues::with_one(queue, |queue| queue.is_forced) == Some(true);
    if query.name == cl::CL_QUEUE_PROPERTIES && !call.has_failed(result) && is_forced() {
        // SAFETY: the driver has just written there.
        unsafe { call.edit_flags(query.value, |flags| flags & !FLAG) };
    }
    result
}

/// Some drivers answer with the lone terminator and some with nothing, so a queue is made just to ask.
fn answer_for_an_empty_list(call: &Invocation<'_>) -> Option<Vec<u64>> {
    // SAFETY: the context and device are the living queue's, and the new queue is released once.
    unsafe {
        let client = call.client();
        let of_queue = |query: u32| client.number::<usize>(id::clGetCommandQueueInfo, &[call.subject(), query.into()]);
        let device = of_queue(cl::CL_QUEUE_DEVICE)?;
        let args = [of_queue(cl::CL_QUEUE_CONTEXT)?, device, driver::address(&0u64)];
        client.version(device).filter(|&version| version >= 300)?;
        let trial =
            Some(call.driver.call(id::clCreateCommandQueueWithProperties, &args)).filter(|&queue| queue != 0)?;
        let answer = client.bytes(id::clGetCommandQueueInfo, &[trial, cl::CL_QUEUE_PROPERTIES_ARRAY.into()]);
        client.call(id::clReleaseCommandQueue, &[trial]);
        Some(vec![0; answer?.len() / 8])
    }
}

pub fn profiling_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    // SAFETY: the driver would get the same handle in the program's own call.
    let client = unsafe { call.client() };
    if queues::with(|queues| queues.has_forced)
        && let Some(queue) =
            client.number::<usize>(id::clGetEventInfo, &[call.subject(), cl::CL_EVENT_COMMAND_QUEUE.into()])
        && let Some((true, device)) = queues::with_one(queue, |queue| (queue.is_forced, queue.device))
        && !times_every_queue(client, device)
    {
        return cl::CL_PROFILING_INFO_NOT_AVAILABLE.to_word();
    }
    next.forward()
}

/// Oclgrind gives times without the flag, and only a command on a queue of our own could find that out.
fn times_every_queue(client: Client<'_>, device: u64) -> bool {
    let name = client.text(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_NAME.into()]);
    name.is_some_and(|name| name.starts_with(b"Oclgrind"))
}
