//! The addresses of a library's functions.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{address, invoke_or_refuse, pad};
use crate::api::{COUNT, FUNCTIONS, Function, FunctionId, id};

/// One address for each function. Zero stands for a missing one.
pub struct Table([AtomicUsize; COUNT]);

impl Table {
    pub const fn empty() -> Self {
        Self([const { AtomicUsize::new(0) }; COUNT])
    }

    /// A table of the addresses that `find` gives.
    pub fn of(mut find: impl FnMut(&Function) -> Option<usize>) -> Self {
        Self(FUNCTIONS.each_ref().map(|function| find(function).unwrap_or(0).into()))
    }

    #[inline]
    pub fn get(&self, id: FunctionId) -> Option<usize> {
        Some(self.0[usize::from(id)].load(Ordering::Acquire)).filter(|&address| address != 0)
    }

    pub fn set(&self, id: FunctionId, address: usize) {
        self.0[usize::from(id)].store(address, Ordering::Release);
    }

    /// Calls a function. A missing one fails with `CL_INVALID_OPERATION`.
    ///
    /// # Safety
    /// The table's addresses are those of the functions, and `args` are valid for this one.
    pub unsafe fn call(&self, id: FunctionId, args: &[u64]) -> u64 {
        // SAFETY: the caller guarantees this.
        unsafe { invoke_or_refuse(&FUNCTIONS[usize::from(id)], self.get(id), &pad(args)) }
    }

    /// A platform's address for an extension function.
    ///
    /// # Safety
    /// As [`Self::call`], and the platform is of OpenCL 1.2 or later.
    pub unsafe fn extension(&self, platform: u64, function: FunctionId) -> Option<usize> {
        let name = format!("{}\0", FUNCTIONS[usize::from(function)].name);
        // SAFETY: the caller guarantees this, and the name is terminated.
        let found =
            unsafe { self.call(id::clGetExtensionFunctionAddressForPlatform, &[platform, address(name.as_ptr())]) };
        Some(found as usize).filter(|&found| found != 0)
    }
}

impl Clone for Table {
    fn clone(&self) -> Self {
        Self::of(|function| self.get(function.id))
    }
}
