//! Refuses the calls that the checks know would crash or hang the driver, such as one on a destroyed object.

use super::{CheckHooks, Intervention, Invocation, Next};
use crate::analysis::check::Advice;
use crate::api::Function;

pub struct Guard(pub &'static dyn CheckHooks);

impl Intervention for Guard {
    fn wants(&self, _: &Function) -> bool {
        true
    }

    fn waits_for_advice(&self) -> bool {
        true
    }

    fn around(&self, _: &Invocation<'_>, next: Next<'_>) -> u64 {
        match self.0.advice() {
            Advice::Refuse(status) => next.refuse(status),
            _ => next.forward(),
        }
    }
}
