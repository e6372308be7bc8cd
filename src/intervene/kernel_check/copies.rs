//! Copies of a launch's buffers, for a twin whose results must not reach the program.
//!
//! PoCL's compiler gets some loops and barriers wrong, and a log's code can turn a kernel that it compiles well into
//! one of those. So there the twin that logs runs on copies, and the program's own launch follows it. Copies are also
//! used where the driver chooses the local size and the kernel asks for it, since a twin may get another size,
//! and for every twin of a profile.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::KernelCheck;
use super::owned::Owned;
use super::prepare::{LEAVE_OUT, MemoryArgument, Prepared, name_of};
use super::twin::Instance;
use crate::analysis::check::{Reach, hull};
use crate::analysis::kernels::protocol::Refusal;
use crate::analysis::kernels::{Argument, Parameter, ParameterKind};
use crate::api::{cl, id, param};
use crate::intervene::Invocation;

/// One for each argument that the launch may write.
pub struct Copies(Vec<Copy>);

struct Copy {
    index: usize,
    buffer: Owned,
    /// Those that the launch can reach.
    bytes: Range<u64>,
}

impl Copies {
    /// Fails if the launch can have effects that copies do not hold back, or if nothing would order the copies.
    pub fn new(
        check: &KernelCheck,
        call: &Invocation<'_>,
        prepared: &Prepared,
        reach: Option<&[Option<Reach>]>,
    ) -> Result<Self, Refusal> {
        let Prepared { plan, launch, queue, memories, .. } = prepared;
        let (program, device) = (&plan.rewritten.program, plan.rewritten.device);
        let parameters = &program.function(plan.kernel).parameters;
        let is_unknown = |(parameter, argument): (&Parameter, &Argument)| {
            matches!(parameter.kind, ParameterKind::Pointer(..)) && *argument == Argument::Unknown
        };
        let shared = || Refusal::new("it may write to SVM or USM", "Give it buffers.");
        if !queue.is_in_order() {
            return Err(Refusal::new("its queue is out of order", "Add --in-order, or use an in-order queue."));
        } else if prepared.can_reach_other_memory || parameters.iter().zip(&launch.arguments).any(is_unknown) {
            return Err(shared());
        } else if call.get(param::num_events_in_wait_list) > 0
            && check.unset_user_events.load(Relaxed) > 0
            && device.is_pocl()
        {
            // PoCL aborts if that event fails while several commands of one queue wait for it.
            return Err(Refusal::new("it may wait for a user event", "Set the event before the launch."));
        } else if plan.has_other_effects {
            return Err(Refusal::new("it uses a pipe", LEAVE_OUT));
        }
        let mut copies = Vec::new();
        for &MemoryArgument { index, key, .. } in memories {
            let (Argument::Memory(extent), reach) =
                (launch.arguments[index], reach.and_then(|all| all[index].as_ref()))
            else {
                continue;
            };
            if reach.is_some_and(|reach| reach.writes.is_empty()) {
                continue;
            }
            key.object().ok_or_else(shared)?;
            // SAFETY: the queue keeps the context alive.
            let buffer =
                unsafe { Owned::create_buffer(call.driver, device.context, cl::CL_MEM_READ_WRITE, extent.size, 0) };
            let buffer = buffer.ok_or_else(|| {
                let reason = format!("the driver has no memory for a copy of {}", name_of(key));
                Refusal::new(reason, "Use a smaller problem.")
            })?;
            let bytes = reach.map_or(0..extent.size, |reach| hull(&reach.reads, &reach.writes));
            copies.push(Copy { index, buffer, bytes: bytes.start..bytes.end.min(extent.size) });
        }
        Ok(Self(copies))
    }

    /// Queues the copying, after all that the launch waits for, and gives the instance the copies for its arguments.
    ///
    /// # Safety
    /// The instance must have the arguments of the program's launch, which must be alive.
    pub unsafe fn fill(&self, call: &Invocation<'_>, instance: &mut Instance) -> bool {
        let [count, list] = [param::num_events_in_wait_list, param::event_wait_list].map(|name| call.get(name));
        self.0.iter().all(|Copy { index, buffer, bytes }| {
            let Some(original) = instance.replace_buffer(*index, buffer) else { return false };
            let size = bytes.end.saturating_sub(bytes.start);
            let args = [call.subject(), original, buffer.handle, bytes.start, bytes.start, size, count, list];
            // SAFETY: both buffers are alive, and the wait list is the program's own.
            size == 0 || unsafe { buffer.client().call(id::clEnqueueCopyBuffer, &args) }
        })
    }
}
