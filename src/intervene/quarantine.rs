//! Delays freeing memory, so that the driver cannot give a stale handle or address to something new.

use std::collections::VecDeque;

use super::{CheckHooks, Intervention, Invocation, Next};
use crate::analysis::check::{Advice, QUARANTINE_BYTES};
use crate::api::{Class, Function, FunctionId, cl, id};
use crate::driver::client::Client;
use crate::driver::{Table, Word};
use crate::os::lock::PerProcess;

const MAX_FREES: usize = 1024;

/// A delayed `clReleaseMemObject`, or a free that takes a context and an address.
struct Free {
    driver: &'static Table,
    target: Option<usize>,
    function: FunctionId,
    args: [u64; 2],
    bytes: u64,
}

#[derive(Default)]
struct Waiting {
    frees: VecDeque<Free>,
    bytes: u64,
}

/// A forked child must not carry out the frees of its parent.
static WAITING: PerProcess<Waiting> = PerProcess::new();

pub struct Quarantine(pub &'static dyn CheckHooks);

impl Intervention for Quarantine {
    fn wants(&self, function: &Function) -> bool {
        function.is(Class::Memory) || matches!(function.id, id::clReleaseContext | id::clGetContextInfo)
    }

    fn waits_for_advice(&self) -> bool {
        true
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        match self.0.advice() {
            Advice::Quarantine(bytes) => {
                let ([first, second, ..], driver, function) = (*call.args, call.driver, call.function.id);
                let (args, target) = ([first, second], call.target);
                WAITING.with(|waiting| {
                    waiting.frees.push_back(Free { driver, target, function, args, bytes });
                    waiting.bytes += bytes;
                });
                self.free_while(call, |waiting| waiting.frees.len() > MAX_FREES || waiting.bytes > QUARANTINE_BYTES);
                return cl::CL_SUCCESS.to_word();
            }
            Advice::EmptyQuarantine => self.free_while(call, |_| true),
            _ => {}
        }
        next.forward()
    }
}

impl Quarantine {
    fn free_while(&self, call: &Invocation<'_>, is_too_full: impl Fn(&Waiting) -> bool) {
        let oldest = |waiting: &mut Waiting| {
            is_too_full(waiting).then(|| waiting.frees.pop_front())?.inspect(|free| waiting.bytes -= free.bytes)
        };
        while let Some(free) = WAITING.with(oldest) {
            let [_context, address] = free.args;
            if free.function != id::clReleaseMemObject {
                self.0.with_checker(&mut |checker| checker.leave_quarantine(address));
            }
            // SAFETY: the program made this very call, and its context is still alive.
            unsafe { Client::new(free.driver, call.memory).at(free.target).call(free.function, &free.args) };
        }
    }
}
