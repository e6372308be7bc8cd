//! `--in-order`: takes out-of-order execution from the host's queues.
//!
//! The program still sees the flag that it gave. Otherwise it might drop the very ordering that is in question.

use std::collections::BTreeSet;

use super::{Labeller, edit_flags};
use crate::api::{Function, Kind, Returns, cl, id};
use crate::driver;
use crate::intervene::{Intervention, Invocation, Next};
use crate::os::lock::Lock;

const OUT_OF_ORDER: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const CHANGE: &str = "the queue runs in order";

pub struct InOrder {
    pub(super) by: Labeller,
}

/// The queues that the program takes for out of order. A new queue takes the place of a released one.
static CHANGED: Lock<BTreeSet<u64>> = Lock::new(BTreeSet::new());

impl Intervention for InOrder {
    fn name(&self) -> &'static str {
        self.by.flag
    }

    fn wants(&self, function: &Function) -> bool {
        function.returns == Returns::Object(Kind::Queue)
            || matches!(function.id, id::clSetCommandQueueProperty | id::clGetCommandQueueInfo)
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: the program is making this call.
        unsafe {
            match call.function.id {
                id::clSetCommandQueueProperty => self.set_property(call, next),
                id::clGetCommandQueueInfo => queue_info(call, next),
                _ => self.create(call, next),
            }
        }
    }
}

impl InOrder {
    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn create(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (mut args, has_list) = (*call.args, call.function.id != id::clCreateCommandQueue);
        let mut list = has_list.then(|| call.property_list(2)).flatten().unwrap_or_default();
        let flags = if has_list { place_of_flags(&list).map(|place| &mut list[place]) } else { Some(&mut args[2]) };
        // A queue on the device must be out of order.
        let flags = flags.filter(|flags| **flags & (OUT_OF_ORDER | cl::CL_QUEUE_ON_DEVICE) == OUT_OF_ORDER);
        let is_changed = flags.map(|flags| *flags &= !OUT_OF_ORDER).is_some();
        if is_changed && has_list {
            args[2] = driver::address(list.as_ptr());
        }
        // SAFETY: the list outlives the call.
        let queue = unsafe { next.run(&args) };
        note(queue, is_changed);
        if is_changed { self.by.label(call, queue, CHANGE) } else { queue }
    }

    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn set_property(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let [queue, flags, enable, old_flags, ..] = *call.args;
        // SAFETY: only a number is changed.
        let result = unsafe { next.run(&driver::pad(&[queue, flags & !OUT_OF_ORDER, enable, old_flags])) };
        if call.has_failed(result) {
            return result;
        }
        if is_changed(queue) {
            // SAFETY: the driver has just written there.
            unsafe { edit_flags(call, old_flags, |flags| flags | OUT_OF_ORDER) };
        }
        if flags & OUT_OF_ORDER != 0 {
            note(queue, enable != 0);
        }
        if flags & OUT_OF_ORDER != 0 && enable != 0 { self.by.label(call, result, CHANGE) } else { result }
    }
}

/// # Safety
/// As [`Intervention::around`].
unsafe fn queue_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    let [queue, query, room, value, ..] = *call.args;
    // SAFETY: the program's own arguments.
    let result = unsafe { next.run(call.args) };
    let place = match query as u32 {
        _ if call.has_failed(result) || value == 0 || !is_changed(queue) => None,
        cl::CL_QUEUE_PROPERTIES => Some(0),
        // The list is empty for a queue that was made without one.
        cl::CL_QUEUE_PROPERTIES_ARRAY if call.memory.number(call.args[4], size_of::<usize>()) != Some(0) => {
            call.property_list(3).and_then(|list| place_of_flags(&list))
        }
        _ => None,
    };
    if let Some(offset) = place.map(|place| 8 * place as u64).filter(|offset| offset + 8 <= room) {
        // SAFETY: the driver has just written there.
        unsafe { edit_flags(call, value + offset, |flags| flags | OUT_OF_ORDER) };
    }
    result
}

fn place_of_flags(list: &[u64]) -> Option<usize> {
    list.iter().step_by(2).position(|&key| key == u64::from(cl::CL_QUEUE_PROPERTIES)).map(|pair| 2 * pair + 1)
}

fn note(queue: u64, is_changed: bool) {
    CHANGED.with(|changed| if is_changed { changed.insert(queue) } else { changed.remove(&queue) });
}

fn is_changed(queue: u64) -> bool {
    CHANGED.with(|changed| changed.contains(&queue))
}
