//! Warns when a program reads the binary of changed code, which its kernel cache would keep for later runs.

use crate::api::{Function, cl, id};
use crate::config::matches::Target;
use crate::diagnostics::is_first_time;
use crate::intervene::{Intervention, Invocation, Next};

pub struct CachedBinaries;

impl Intervention for CachedBinaries {
    fn wants(&self, function: &Function) -> bool {
        function.id == id::clGetProgramInfo
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let query = call.query();
        let is_changed = || [Target::Replacement, Target::Build].into_iter().any(|it| it.key().is_matched_here());
        if query.name == cl::CL_PROGRAM_BINARIES && query.value != 0 && is_changed() && is_first_time!() {
            log::warn!(
                "the program read a binary after its code or options were changed. If it caches binaries on disk, \
                 clear that cache, or later runs without clshim will use the changed kernels"
            );
        }
        next.forward()
    }
}
