//! The memory that a twin writes its log to, on the device and on the host.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::KernelCheck;
use super::host_memory::HostMemory;
use super::mirror::Mirror;
use super::owned::Owned;
use super::prepare::{Prepared, Queue};
use super::server::{Notice, WatchedLog};
use super::twin::Device;
use crate::analysis::kernels::log::layout::{Log, Sample};
use crate::api::{FunctionId, cl, id};
use crate::driver::address;
use crate::trace::Object;

/// While the logs that have not been read take this much, no further launch is logged.
const MAX_UNREAD_BYTES: usize = 256 << 20;
/// For each queue.
const MAX_SPARE_BYTES: usize = 48 << 20;

static UNREAD_BYTES: AtomicUsize = AtomicUsize::new(0);

pub struct LogBuffer {
    pub sample: Sample,
    pub buffer: Owned,
    /// An earlier sample may have needed more bytes than this one.
    size: usize,
    /// It is leaked unless the commands that use it are seen to end.
    host: ManuallyDrop<HostMemory>,
    is_in_use: bool,
    /// Whether it is emptied on the device after its read, to serve another launch.
    is_reusable: bool,
    /// It tells the command of the mirror, for as long as a launch writes to that.
    notice: Option<Notice>,
    mirror: Option<Mirror>,
    unread: Option<Unread>,
}

/// A queue's empty logs. On a GPU a new one costs milliseconds, and NVIDIA's driver may wait for all kernels to release one.
#[derive(Default)]
pub struct SpareLogs(Vec<LogBuffer>);

/// It counts these bytes among the unread ones for as long as it lives.
struct Unread(usize);

impl LogBuffer {
    pub fn has_room() -> bool {
        UNREAD_BYTES.load(Relaxed) < MAX_UNREAD_BYTES
    }

    /// A processor writes straight to the host's memory, which is `watched` if that is given.
    ///
    /// # Safety
    /// The queue must be alive, and `watched` must have the sample's size.
    unsafe fn new(device: Device, queue: Queue, sample: Sample, watched: Option<WatchedLog>) -> Option<Self> {
        let (size, is_gpu, Device { driver, context, .. }) = (sample.bytes(), device.is_gpu(), device);
        let is_reusable = is_gpu && device.client().version(device.handle) >= Some(120);
        // SAFETY: the queue keeps the context alive. The host's memory has that size, and stays for as long as a command
        // may use it. The driver of a reusable log is new enough for a fill.
        let (host, buffer) = unsafe {
            let host = watched.map(HostMemory::Watched).or_else(|| HostMemory::new(device, size))?;
            let create = |flags, start| Owned::create_buffer(driver, context, flags, size as u64, start);
            let empty = |buffer: &Owned| {
                let args = [&[queue.handle], &fill_with_zeros(buffer, size)[..]].concat();
                buffer.client().call(id::clEnqueueFillBuffer, &args)
            };
            let buffer = match is_gpu {
                true if is_reusable && queue.is_in_order() => create(cl::CL_MEM_READ_WRITE, 0).filter(empty),
                true => Owned::buffer(driver, context, &vec![0; size]),
                false => create(cl::CL_MEM_USE_HOST_PTR, host.address()),
            };
            (host, buffer?)
        };
        Some(Self {
            sample,
            buffer,
            size,
            host: ManuallyDrop::new(host),
            is_in_use: false,
            is_reusable,
            mirror: None,
            notice: None,
            unread: None,
        })
    }

    /// Lets the launch write to a mirror too, if it can have one. `announce` takes the mirror's address.
    ///
    /// # Safety
    /// The device's context must be alive. This must not run in a callback.
    pub unsafe fn add_mirror(&mut self, device: Device, announce: impl FnOnce(u64) -> Option<Notice>) {
        if self.is_reusable && self.mirror.is_none() {
            // SAFETY: as the caller vouches, and the driver of a reusable log is new enough.
            self.mirror = unsafe { Mirror::new(device, self.size) };
        }
        self.notice = self.mirror.as_ref().and_then(|mirror| announce(mirror.address));
    }

    /// The mirror, if this launch writes to it.
    pub fn mirror(&self) -> Option<&Owned> {
        self.notice.as_ref().and(self.mirror.as_ref()).map(|mirror| &mirror.buffer)
    }

    /// The commands that must follow its launch, each with its arguments between the queue and the wait list.
    pub fn closing_commands(&self) -> impl Iterator<Item = (FunctionId, [u64; 5])> {
        let bytes = self.sample.bytes();
        let [offset, size, to] = self.transfer(0..bytes);
        let written = self.is_reusable.then_some(&self.buffer).into_iter().chain(self.mirror());
        let fills = written.map(move |buffer| (id::clEnqueueFillBuffer, fill_with_zeros(buffer, bytes)));
        [(id::clEnqueueReadBuffer, [self.buffer.handle, cl::CL_FALSE.into(), offset, size, to])]
            .into_iter()
            .chain(fills)
    }

    /// Says whether a command that may not have ended uses the host's memory.
    pub fn set_in_use(&mut self, is_in_use: bool) {
        self.is_in_use = is_in_use;
    }

    /// The offset, the size and the host's address of these bytes, as a transfer takes them.
    pub fn transfer(&self, bytes: Range<usize>) -> [u64; 3] {
        [bytes.start as u64, bytes.len() as u64, self.host.address() + bytes.start as u64]
    }

    /// `None` while it is in use.
    pub fn log(&self) -> Option<Log<'_>> {
        // SAFETY: the memory has that size, and nothing writes to it now.
        let bytes = || unsafe { self.host.bytes(self.sample.bytes()) };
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

fn fill_with_zeros(buffer: &Owned, bytes: usize) -> [u64; 5] {
    static ZERO: u32 = 0;
    [buffer.handle, address(&ZERO), size_of_val(&ZERO) as u64, 0, bytes as u64]
}

impl KernelCheck {
    /// An empty log for a launch that has been prepared. `watched` is for a processor.
    ///
    /// # Safety
    /// `watched` must have the sample's size.
    pub(super) unsafe fn log_buffer(
        &self,
        Prepared { plan, queue, .. }: &Prepared,
        sample: Sample,
        watched: Option<WatchedLog>,
    ) -> Option<LogBuffer> {
        let spare = self.model.with(|model| {
            let SpareLogs(spares) = &mut model.state_mut(queue.object)?.queue.logs;
            Some(spares.remove(spares.iter().position(|spare| spare.size >= sample.bytes())?))
        });
        // SAFETY: as the caller vouches, and the queue of a prepared launch is alive.
        let mut log = spare.or_else(|| unsafe { LogBuffer::new(plan.rewritten.device, *queue, sample, watched) })?;
        (log.sample, log.unread) = (sample, Some(Unread::new(log.size)));
        Some(log)
    }

    /// Takes a log whose [closing commands](LogBuffer::closing_commands) have ended.
    pub(super) fn keep_spare_log(&self, queue: Object, mut log: LogBuffer) {
        (log.notice, log.unread) = (None, None);
        // One that is not kept is released outside the lock.
        let mut log = Some(log).filter(|log| log.is_reusable);
        self.model.with(|model| {
            let SpareLogs(spares) = &mut model.state_mut(queue)?.queue.logs;
            let bytes: usize = spares.iter().chain(&log).map(|it| it.size).sum();
            (bytes <= MAX_SPARE_BYTES).then(|| spares.extend(log.take()))
        });
    }
}

impl Unread {
    fn new(bytes: usize) -> Self {
        UNREAD_BYTES.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        UNREAD_BYTES.fetch_sub(self.0, Relaxed);
    }
}

impl Drop for LogBuffer {
    fn drop(&mut self) {
        if !self.is_in_use {
            // SAFETY: it is not used again, by this process or by a command.
            unsafe { ManuallyDrop::drop(&mut self.host) };
        }
    }
}
