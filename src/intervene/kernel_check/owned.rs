//! References to OpenCL objects that are clshim's own.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{FunctionId, cl, id};
use crate::driver::client::Client;
use crate::driver::{Table, address};
use crate::os::lock;

/// Dropping it calls the driver, so no lock may be held then.
pub struct Owned {
    pub driver: &'static Table,
    pub handle: u64,
    /// A driver uses a handle again once it is released, but this number is never used again.
    pub serial: u64,
    release: FunctionId,
    forks: u32,
}

pub fn new_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Owned {
    /// # Safety
    /// The caller must own a reference to the object, and gives it up. `release` must be the function for its kind.
    pub unsafe fn new(driver: &'static Table, handle: u64, release: FunctionId) -> Self {
        Self { driver, handle, serial: new_serial(), release, forks: lock::fork_count() }
    }

    /// # Safety
    /// The context must be alive.
    pub unsafe fn buffer(driver: &'static Table, context: u64, content: &[u8]) -> Option<Self> {
        let (size, host) = (content.len() as u64, address(content.as_ptr()));
        // SAFETY: the driver copies as many bytes as there are.
        unsafe { Self::create_buffer(driver, context, cl::CL_MEM_COPY_HOST_PTR, size, host) }
    }

    /// # Safety
    /// The context must be alive, and `host` must be as the flags and the size need it.
    pub unsafe fn create_buffer(
        driver: &'static Table,
        context: u64,
        flags: u64,
        size: u64,
        host: u64,
    ) -> Option<Self> {
        // SAFETY: as the caller vouches, and the driver has just made the buffer.
        unsafe {
            let handle = Client::unchecked(driver).create(id::clCreateBuffer, &[context, flags, size, host])?;
            Some(Self::new(driver, handle, id::clReleaseMemObject))
        }
    }

    /// # Safety
    /// The context must be alive.
    pub unsafe fn program(driver: &'static Table, context: u64, source: &[u8]) -> Option<Self> {
        let (text, length) = (source.as_ptr(), source.len());
        let args = [context, 1, address(&raw const text), address(&raw const length)];
        // SAFETY: there is one string, with its length.
        let handle = unsafe { Client::unchecked(driver).create(id::clCreateProgramWithSource, &args) }?;
        // SAFETY: the driver has just made the program.
        Some(unsafe { Self::new(driver, handle, id::clReleaseProgram) })
    }

    /// What was made before a `fork` belongs to the parent.
    pub fn is_of_this_process(&self) -> bool {
        self.forks == lock::fork_count()
    }

    pub fn client(&self) -> Client<'static> {
        // SAFETY: it is used for this object and others that are held, with functions that every driver has.
        unsafe { Client::unchecked(self.driver) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if self.is_of_this_process() {
            // SAFETY: the reference is ours.
            unsafe { self.client().call(self.release, &[self.handle]) };
        }
    }
}
