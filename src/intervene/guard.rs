//! Refuses the calls that the checks know would crash or hang the driver, such as one on a dead object.

use super::{Intervention, Invocation, Next, Referee};
use crate::analysis::check::Advice;
use crate::api::Function;
use crate::driver;

pub struct Guard(pub &'static dyn Referee);

impl Intervention for Guard {
    fn name(&self) -> &'static str {
        "the guard against dead objects"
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
