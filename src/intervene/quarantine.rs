//! Delays freeing memory, so that the driver cannot give a stale handle or address to something new.

use std::collections::VecDeque;

use super::client::Client;
use super::{CheckHooks, Intervention, Invocation, Next};
use crate::analysis::check::{Advice, QUARANTINE_BYTES};
use crate::api::{Class, Function, FunctionId, cl, id};
use crate::driver::{Table, Word};
use crate::os::lock::{self, Lock};

const MAX_FREES: usize = 1024;

/// A delayed `clReleaseMemObject`, or a free that takes a context and an address.
struct Free {
    driver: &'static Table,
    target: Option<usize>,
    function: FunctionId,
    args: [u64; 2],
    bytes: u64,
    /// A forked child must not carry out the frees of its parent.
    forks: u32,
}

struct Waiting {
    frees: VecDeque<Free>,
    bytes: u64,
}

static WAITING: Lock<Waiting> = Lock::new(Waiting { frees: VecDeque::new(), bytes: 0 });

pub struct Quarantine(pub &'static dyn CheckHooks);

impl Intervention for Quarantine {
    fn name(&self) -> &'static str {
        "the quarantine"
    }

    fn wants(&self, function: &Function) -> bool {
        function.is(Class::Memory) || matches!(function.id, id::clReleaseContext | id::clGetContextInfo)
    }

    fn waits_for_advice(&self) -> bool {
        true
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        match self.0.advice() {
            Advice::Quarantine(bytes) => {
                let ([first, second, ..], driver, function) = (*call.args, call.driver, call.function.id);
                let args = [first, second];
                let (target, forks) = (call.target, lock::fork_count());
                WAITING.with(|waiting| {
                    waiting.frees.push_back(Free { driver, target, function, args, bytes, forks });
                    waiting.bytes += bytes;
                });
                self.free_while(call, |waiting| waiting.frees.len() > MAX_FREES || waiting.bytes > QUARANTINE_BYTES);
                return cl::CL_SUCCESS.to_word();
            }
            Advice::EmptyQuarantine => self.free_while(call, |_| true),
            _ => {}
        }
        // SAFETY: the program's own arguments.
        unsafe { next.run(call.args) }
    }
}

impl Quarantine {
    fn free_while(&self, call: &Invocation<'_>, is_too_full: impl Fn(&Waiting) -> bool) {
        let oldest = |waiting: &mut Waiting| {
            is_too_full(waiting).then(|| waiting.frees.pop_front())?.inspect(|free| waiting.bytes -= free.bytes)
        };
        while let Some(free) = WAITING.with(oldest) {
            if let [_context, address] = free.args
                && free.function != id::clReleaseMemObject
            {
                self.0.leave_quarantine(address);
            }
            if free.forks == lock::fork_count() {
                // SAFETY: the program made this very call, and its context is still alive.
                unsafe { Client::new(free.driver, call.memory).at(free.target).call(free.function, &free.args) };
            }
        }
    }
}
