//! `--memory-limit`: fails the allocations that would take the process past a size.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{Function, Kind, Returns, cl};
use crate::intervene::{EncodedCall, Intervention, Invocation, LiveModel, Next};
use crate::model::Key;

const FLAG: &str = "--memory-limit";

pub struct MemoryLimit {
    limit: u64,
    model: LiveModel,
    /// The bytes of the allocations that the driver is making now. It changes only under the model's lock.
    reserved: AtomicU64,
}

impl MemoryLimit {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, model: LiveModel::new(&[Kind::Memory]), reserved: 0.into() }
    }
}

impl Intervention for MemoryLimit {
    fn wants(&self, function: &Function) -> bool {
        self.model.follows(function)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (encoded, returns, limit) = (EncodedCall::new(call), call.function.returns, self.limit);
        let (size, used) = self.model.with(|model| {
            let asked = || model.describe_memory(&encoded.as_call(), Key::Allocation(0)).device_bytes();
            let size = if matches!(returns, Returns::Object(_) | Returns::Address) { asked() } else { 0 };
            let used = model.device_bytes() + self.reserved.load(Relaxed);
            let fits = size <= limit.saturating_sub(used);
            self.reserved.fetch_add(if fits { size } else { 0 }, Relaxed);
            (size, (!fits).then_some(used))
        });
        let Some(used) = used else {
            // SAFETY: the program is making this call.
            return unsafe { self.model.send(call, call.args, next, |_, _| self.reserved.fetch_sub(size, Relaxed)).0 };
        };
        let status =
            if returns == Returns::Address { cl::CL_OUT_OF_RESOURCES } else { cl::CL_MEM_OBJECT_ALLOCATION_FAILURE };
        call.label(FLAG, next.refuse(status), format_args!("{size} bytes do not fit: {used} of {limit} are in use"))
    }
}
