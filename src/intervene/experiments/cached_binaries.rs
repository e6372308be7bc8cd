//! Warns when a program reads the binary of changed code, which its kernel cache would keep for later runs.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{Function, cl, id};
use crate::config::matches::Target;
use crate::intervene::{Intervention, Invocation, Next};

#[derive(Default)]
pub struct CachedBinaries {
    has_warned: AtomicBool,
}

impl Intervention for CachedBinaries {
    fn name(&self) -> &'static str {
        "watching for kernel caches"
    }

    fn wants(&self, function: &Function) -> bool {
        function.id == id::clGetProgramInfo
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let query = call.query();
        let is_changed = || [Target::Replacement, Target::Build].into_iter().any(|it| it.key().is_matched_here());
        if query.name == cl::CL_PROGRAM_BINARIES
            && query.value != 0
            && is_changed()
            && !self.has_warned.swap(true, Relaxed)
        {
            log::warn!(
                "the program read a binary after its code or options were changed. If it caches binaries on disk, \
                 clear that cache, or later runs without clshim will use the changed kernels"
            );
        }
        // SAFETY: the program's own arguments.
        unsafe { next.run(call.args) }
    }
}
