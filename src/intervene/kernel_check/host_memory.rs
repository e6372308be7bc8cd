//! The host's memory that reports and logs are read to.
//!
//! For NVIDIA's driver it is pinned. That driver needs its lock to end a read to ordinary memory, and can hold the lock
//! while a later call waits for the device. So such a read of ours could deadlock a program that makes none.

use memmap2::{MmapMut, MmapRaw};

use super::owned::Owned;
use super::server::WatchedLog;
use super::twin::Device;
use crate::api::{cl, id};
use crate::config;
use crate::driver::address;

pub enum HostMemory {
    Private(MmapRaw),
    Watched(WatchedLog),
    Pinned(Pinned),
}

/// A buffer that the driver has allocated on the host, and that stays mapped.
pub struct Pinned {
    device: Device,
    buffer: Owned,
    start: u64,
}

impl HostMemory {
    /// Unless it is pinned, it holds zeros.
    ///
    /// # Safety
    /// The device's context must be alive.
    pub unsafe fn new(device: Device, size: usize) -> Option<Self> {
        if !device.client().is_nvidia(device.handle) && !config::forces_gpu_twins() {
            return Some(Self::Private(MmapMut::map_anon(size).ok()?.into()));
        }
        let (size, flags) = (size as u64, cl::CL_MAP_READ | cl::CL_MAP_WRITE);
        // SAFETY: as the caller vouches. The queue is ours, so none of the program's commands is waited for.
        unsafe {
            let buffer = Owned::create_buffer(device.driver, device.context, cl::CL_MEM_ALLOC_HOST_PTR, size, 0)?;
            let queue = device.new_queue()?;
            let map = [queue.handle, buffer.handle, cl::CL_TRUE.into(), flags, 0, size];
            let start = buffer.client().create(id::clEnqueueMapBuffer, &map)?;
            Some(Self::Pinned(Pinned { device, buffer, start }))
        }
    }

    pub fn address(&self) -> u64 {
        match self {
            Self::Private(map) => address(map.as_mut_ptr()),
            Self::Watched(log) => address(log.start()),
            Self::Pinned(pinned) => pinned.start,
        }
    }

    /// # Safety
    /// It must have that size, and no command may be writing to it.
    pub unsafe fn bytes(&self, size: usize) -> &[u8] {
        // SAFETY: as the caller vouches.
        unsafe { std::slice::from_raw_parts(self.address() as usize as *const u8, size) }
    }

    /// # Safety
    /// As for [`Self::bytes`].
    pub unsafe fn zero(&mut self, size: usize) {
        // SAFETY: as the caller vouches.
        unsafe { std::ptr::write_bytes(self.address() as usize as *mut u8, 0, size) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the buffer keeps the context alive, and is mapped at that address.
        unsafe {
            if let Some(queue) = self.buffer.is_of_this_process().then(|| self.device.new_queue()).flatten() {
                queue.client().call(id::clEnqueueUnmapMemObject, &[queue.handle, self.buffer.handle, self.start]);
            }
        }
    }
}
