//! Makes darktable build its kernels from source, which the checks and a capture need.
//!
//! Other programs have a variable that turns their cache off, which the command sets. darktable has none, but builds
//! from source and renews its cache when the driver refuses a binary. A program that has only binaries would fail on
//! that, so clshim does it to no other.

use super::{Intervention, Invocation, Next};
use crate::analysis::check::COLD_CACHE;
use crate::api::{CodeForm, Effect, Function, cl};

pub struct ColdCache;

impl ColdCache {
    pub fn for_this_program() -> Option<Self> {
        std::env::current_exe().ok()?.file_name()?.to_str()?.starts_with("darktable").then_some(Self)
    }
}

impl Intervention for ColdCache {
    fn wants(&self, function: &Function) -> bool {
        function.effect == Effect::Load(CodeForm::Binary)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        call.label(COLD_CACHE, next.refuse(cl::CL_INVALID_BINARY), "the binary is refused, so that the source is built")
    }
}
