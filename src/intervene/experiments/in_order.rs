//! `--in-order`: makes the host's out-of-order queues run in order.
//!
//! The program still sees the flag that it gave. Otherwise it might leave out the very wait lists that are being tested.

use crate::api::{Function, Kind, Returns, cl, id, param};
use crate::encode::objects;
use crate::intervene::{Intervention, Invocation, LiveModel, Next, place_of_queue_flags};

const FLAG: &str = "--in-order";
const OUT_OF_ORDER: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const CHANGE: &str = "the queue runs in order";

pub struct InOrder {
    model: LiveModel,
}

impl Intervention for InOrder {
    fn wants(&self, function: &Function) -> bool {
        self.model.follows(function) || function.id == id::clGetCommandQueueInfo
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        match call.function.id {
            id::clSetCommandQueueProperty => self.set_property(call, next),
            id::clGetCommandQueueInfo => self.queue_info(call, next),
            _ if call.function.returns == Returns::Object(Kind::Queue) => self.create(call, next),
            _ => self.model.forward(next),
        }
    }
}

impl InOrder {
    pub(super) fn new() -> Self {
        Self { model: LiveModel::new(&[Kind::Queue]) }
    }

    /// Whether the program takes the queue that the call is about for out of order, while it is not.
    fn is_changed(&self, call: &Invocation<'_>) -> bool {
        let queue = objects::name(call.subject());
        self.model.with(|model| queue.and_then(|it| model.queue(it)).is_some_and(|it| needs_change(it.properties)))
    }

    fn create(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let mut properties = call.queue_properties().filter(|properties| needs_change(properties.flags));
        let args = properties.as_mut().map_or(*call.args, |given| given.with_flags(call, given.flags & !OUT_OF_ORDER));
        // SAFETY: the list outlives the call.
        let (queue, ()) = unsafe { self.model.send(call, &args, next, |_, _| ()) };
        if properties.is_some() { call.label(FLAG, queue, CHANGE) } else { queue }
    }

    fn set_property(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (flags, was_changed) = (call.get(param::properties), self.is_changed(call));
        let args = call.args_with([(param::properties, flags & !OUT_OF_ORDER)]);
        // SAFETY: only a number is changed.
        let (result, ()) = unsafe { self.model.send(call, &args, next, |_, _| ()) };
        if call.has_failed(result) {
            return result;
        } else if was_changed {
            // SAFETY: the driver has just written there.
            unsafe { call.edit_flags(call.get(param::old_properties), |flags| flags | OUT_OF_ORDER) };
        }
        let enables = flags & OUT_OF_ORDER != 0 && call.get(param::enable) != 0;
        if enables { call.label(FLAG, result, CHANGE) } else { result }
    }

    fn queue_info(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (result, query) = (next.forward(), call.query());
        let place = match query.name {
            _ if call.has_failed(result) || query.value == 0 || !self.is_changed(call) => None,
            cl::CL_QUEUE_PROPERTIES => Some(0),
            // The list is empty for a queue that was made without one.
            cl::CL_QUEUE_PROPERTIES_ARRAY if call.memory.number(query.size_ret, size_of::<usize>()) != Some(0) => {
                call.property_list(query.value).and_then(|list| place_of_queue_flags(&list))
            }
            _ => None,
        };
        if let Some(offset) = place.map(|place| 8 * place as u64).filter(|offset| offset + 8 <= query.room) {
            // SAFETY: the driver has just written there.
            unsafe { call.edit_flags(query.value + offset, |flags| flags | OUT_OF_ORDER) };
        }
        result
    }
}

/// A queue on the device must stay out of order.
fn needs_change(flags: u64) -> bool {
    flags & (OUT_OF_ORDER | cl::CL_QUEUE_ON_DEVICE) == OUT_OF_ORDER
}
