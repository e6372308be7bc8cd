//! The memory that a twin writes its log to, on the device and on the host.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::{MmapMut, MmapRaw};

use super::owned::Owned;
use super::server::WatchedLog;
use super::twin::Device;
use crate::analysis::kernels::log::layout::{Log, Sample};
use crate::api::{cl, id};
use crate::driver::address;

/// While the logs that have not been read take this much, no further launch is logged.
const MAX_UNREAD_BYTES: usize = 256 << 20;

static UNREAD_BYTES: AtomicUsize = AtomicUsize::new(0);

pub struct LogBuffer {
    pub sample: Sample,
    pub buffer: Owned,
    /// It is leaked unless the commands that use it are seen to end.
    host: ManuallyDrop<Host>,
    is_in_use: bool,
}

enum Host {
    Private(MmapRaw),
    Watched(WatchedLog),
}

impl Host {
    fn start(&self) -> *mut u8 {
        match self {
            Self::Private(map) => map.as_mut_ptr(),
            Self::Watched(log) => log.start(),
        }
    }
}

impl LogBuffer {
    pub fn has_room() -> bool {
        UNREAD_BYTES.load(Relaxed) < MAX_UNREAD_BYTES
    }

    /// A processor writes straight to the host's memory, which is `watched` if that is given.
    ///
    /// # Safety
    /// The device's context must be alive, and `watched` must have the sample's size.
    pub unsafe fn new(device: Device, sample: Sample, watched: Option<WatchedLog>) -> Option<Self> {
        let private = || Some(Host::Private(MmapMut::map_anon(sample.bytes()).ok()?.into()));
        let host = watched.map(Host::Watched).or_else(private)?;
        let flags = if device.is_gpu() { cl::CL_MEM_COPY_HOST_PTR } else { cl::CL_MEM_USE_HOST_PTR };
        let (size, start) = (sample.bytes() as u64, address(host.start()));
        // SAFETY: the host's memory has that size, and stays for as long as a command may use it.
        let buffer = unsafe { Owned::create_buffer(device.driver, device.context, flags, size, start) }?;
        UNREAD_BYTES.fetch_add(sample.bytes(), Relaxed);
        Some(Self { sample, buffer, host: ManuallyDrop::new(host), is_in_use: false })
    }

    /// Says whether a command that may not have ended uses the host's memory.
    pub fn set_in_use(&mut self, is_in_use: bool) {
        self.is_in_use = is_in_use;
    }

    /// The offset, the size and the host's address of these bytes, as a transfer takes them.
    pub fn transfer(&self, bytes: Range<usize>) -> [u64; 3] {
        [bytes.start as u64, bytes.len() as u64, address(self.host.start()) + bytes.start as u64]
    }

    /// `None` while it is in use.
    pub fn log(&self) -> Option<Log<'_>> {
        // SAFETY: the memory has that size, and nothing writes to it now.
        let bytes = || unsafe { std::slice::from_raw_parts(self.host.start(), self.sample.bytes()) };
        (!self.is_in_use).then(|| Log { sample: self.sample, bytes: bytes() })
    }

    /// Empties it for another launch, and waits for that. It must not be in use.
    ///
    /// # Safety
    /// The queue must be alive.
    pub unsafe fn clear(&mut self, queue: u64) -> bool {
        [self.sample.header(), self.sample.table()].into_iter().all(|bytes| {
            let zeros = vec![0u8; bytes.len()];
            let args = [queue, self.buffer.handle, 1, bytes.start as u64, bytes.len() as u64, address(zeros.as_ptr())];
            // SAFETY: the write blocks.
            unsafe { self.buffer.client().call(id::clEnqueueWriteBuffer, &args) }
        })
    }
}

impl Drop for LogBuffer {
    fn drop(&mut self) {
        UNREAD_BYTES.fetch_sub(self.sample.bytes(), Relaxed);
        if !self.is_in_use {
            // SAFETY: it is not used again, by this process or by a command.
            unsafe { ManuallyDrop::drop(&mut self.host) };
        }
    }
}
