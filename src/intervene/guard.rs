//! Refuses the calls that the checks know would crash or hang the driver, such as one on a destroyed object.

use super::{CheckHooks, Intervention, Invocation, Next};
use crate::analysis::check::Advice;
use crate::api::Function;
use crate::driver;

pub struct Guard(pub &'static dyn CheckHooks);

impl Intervention for Guard {
    fn name(&self) -> &'static str {
        "refusing calls on destroyed objects"
    }

    fn wants(&self, _: &Function) -> bool {
        true
    }

    fn waits_for_advice(&self) -> bool {
        true
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: the program's own arguments.
        unsafe {
            match self.0.advice() {
                Advice::Refuse(status) => driver::refuse(call.function, call.args, status),
                _ => next.run(call.args),
            }
        }
    }
}
