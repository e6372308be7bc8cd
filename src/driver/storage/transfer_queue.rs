//! Reads and writes any storage on a queue of clshim's own, whatever its flags forbid the host.

use std::time::Duration;

use super::Storage;
use crate::api::{AllocationKind, FUNCTIONS, FunctionId, cl, id};
use crate::driver::client::Client;
use crate::driver::{Table, Word, address, invoke, pad};
use crate::model::{Form, HOST_ACCESS, Image};
use crate::os::memory::Memory;
use crate::os::sys;

pub struct TransferQueue<'a> {
    driver: &'a Table,
    client: Client<'a>,
    context: u64,
    device: u64,
    queue: u64,
    /// How long to wait for a command. [`Duration::MAX`] is no limit.
    timeout: Duration,
}

impl<'a> TransferQueue<'a> {
    /// The most of a buffer or an allocation that is transferred at a time.
    pub const CHUNK: usize = 4 << 20;

    /// Makes a queue on the first device of a context, or for that of `queue` if it is not zero.
    ///
    /// # Safety
    /// The context and the queue must be alive, as must every storage and event that the methods are given.
    pub unsafe fn new(
        driver: &'a Table,
        memory: &'a Memory,
        [context, queue]: [u64; 2],
        timeout: Duration,
    ) -> Option<Self> {
        // SAFETY: as the caller vouches.
        let client = unsafe { Client::new(driver, memory) };
        let device = match queue {
            0 => *client.handles(id::clGetContextInfo, &[context, cl::CL_CONTEXT_DEVICES.into()]).first()?,
            _ => client.number::<usize>(id::clGetCommandQueueInfo, &[queue, cl::CL_QUEUE_DEVICE.into()])?,
        };
        // SAFETY: it takes two live handles, and no pointer.
        let queue = unsafe { driver.call(id::clCreateCommandQueue, &[context, device, 0, 0]) };
        (queue != 0).then(|| Self { driver, client, context, device, queue, timeout })
    }

    /// `len` bytes from `offset` on. An image is read only whole.
    pub fn read<T>(&self, storage: &Storage<T>, offset: usize, len: usize) -> Option<Vec<u8>> {
        self.transfer(storage, offset as u64, vec![0; len], false)
    }

    pub fn write<T>(&self, storage: &Storage<T>, offset: usize, bytes: Vec<u8>) -> Option<()> {
        self.transfer(storage, offset as u64, bytes, true).map(drop)
    }

    /// Sets every byte. A write that has timed out could still overwrite the program's data later. So the timeout
    /// applies to a harmless read first, and the writes are then waited for without a limit.
    pub fn fill<T>(mut self, storage: &Storage<T>, byte: u8) -> Option<()> {
        if self.timeout != Duration::MAX {
            self.read(storage, 0, if storage.image().is_some() { storage.size as usize } else { 1 })?;
            self.timeout = Duration::MAX;
        }
        Self::chunks(storage).try_for_each(|(offset, len)| self.write(storage, offset, vec![byte; len]))
    }

    /// The parts, as offsets and lengths, in which to transfer all of it.
    pub fn chunks<T>(storage: &Storage<T>) -> impl Iterator<Item = (usize, usize)> + use<T> {
        let size = storage.size as usize;
        let step = if storage.image().is_some() { size.max(1) } else { Self::CHUNK };
        (0..size).step_by(step).map(move |at| (at, step.min(size - at)))
    }

    /// Whether the command completed in time. Its queue must have been flushed.
    pub fn wait(&self, event: u64) -> bool {
        let start = sys::monotonic_ns();
        loop {
            let waited = sys::monotonic_ns() - start;
            match self.client.event_status(event) {
                Some(1..) if Duration::from_nanos(waited) < self.timeout => {
                    sys::sleep(Duration::from_nanos((waited / 8).clamp(10_000, 1_000_000)));
                }
                status => return status == Some(cl::CL_COMPLETE),
            }
        }
    }

    fn transfer<T>(&self, storage: &Storage<T>, offset: u64, mut bytes: Vec<u8>, writes: bool) -> Option<Vec<u8>> {
        let (host, len, handle) = (address(bytes.as_mut_ptr()), bytes.len() as u64, storage.handle);
        let image = storage.image();
        let fits = if image.is_some() { len == storage.size } else { offset + len <= storage.size };
        if !fits || storage.is_opaque() {
            return None;
        }
        let ends = |theirs: u64, ours: u64| if writes { [theirs, ours] } else { [ours, theirs] };
        let [to, from] = ends(handle + offset, host);
        let done = match storage.form {
            Form::Allocation(AllocationKind::Svm) => self.run(id::clEnqueueSVMMemcpy, &[0, to, from, len]),
            Form::Allocation(_) => self.run(id::clEnqueueMemcpyINTEL, &[0, to, from, len]),
            _ if storage.flags & HOST_ACCESS == 0 => self.directly(handle, image, [offset, len, host], writes),
            _ => {
                // SAFETY: it takes a live context, and no pointer.
                let staging =
                    unsafe { self.driver.call(id::clCreateBuffer, &[self.context, cl::CL_MEM_READ_WRITE, len]) };
                let with_host = || self.directly(staging, None, [0, len, host], writes);
                let with_object = || self.staged(handle, image, [offset, len, staging], writes);
                let steps: [&dyn Fn() -> bool; 2] =
                    if writes { [&with_host, &with_object] } else { [&with_object, &with_host] };
                let done = staging != 0 && steps.iter().all(|step| step());
                // SAFETY: the reference is ours.
                _ = staging != 0 && unsafe { self.client.call(id::clReleaseMemObject, &[staging]) };
                done
            }
        };
        if done {
            return Some(bytes);
        }
        // A command that has timed out may yet use the memory.
        bytes.leak();
        None
    }

    fn directly(&self, object: u64, image: Option<Image>, [offset, len, host]: [u64; 3], writes: bool) -> bool {
        let (origin, region) = ([0usize; 3], image.map(|image| image.extent.map(|size| size as usize)));
        match (region.as_ref().map(|region| address(region)), address(&origin), writes) {
            (None, _, true) => self.run(id::clEnqueueWriteBuffer, &[object, 0, offset, len, host]),
            (None, _, false) => self.run(id::clEnqueueReadBuffer, &[object, 0, offset, len, host]),
            (Some(all), zero, true) => self.run(id::clEnqueueWriteImage, &[object, 0, zero, all, 0, 0, host]),
            (Some(all), zero, false) => self.run(id::clEnqueueReadImage, &[object, 0, zero, all, 0, 0, host]),
        }
    }

    /// Copies between an object that the host may not access and a staging buffer.
    fn staged(&self, object: u64, image: Option<Image>, [offset, len, staging]: [u64; 3], writes: bool) -> bool {
        let (origin, region) = ([0usize; 3], image.map(|image| image.extent.map(|size| size as usize)));
        match (region.as_ref().map(|region| address(region)), address(&origin), writes) {
            (None, _, true) => self.run(id::clEnqueueCopyBuffer, &[staging, object, 0, offset, len]),
            (None, _, false) => self.run(id::clEnqueueCopyBuffer, &[object, staging, offset, 0, len]),
            (Some(all), zero, true) => self.run(id::clEnqueueCopyBufferToImage, &[staging, object, 0, zero, all]),
            (Some(all), zero, false) => self.run(id::clEnqueueCopyImageToBuffer, &[object, staging, zero, all, 0]),
        }
    }

    /// Queues a command with these arguments between the queue and the wait list, and waits for it.
    fn run(&self, function: FunctionId, args: &[u64]) -> bool {
        let mut event = 0usize;
        let args = pad(&[&[self.queue], args, &[0, 0, address(&raw mut event)]].concat());
        // SAFETY: this file's callers give the arguments that the function takes, and memory of the stated size.
        unsafe {
            let queued = match FUNCTIONS[usize::from(function)].extension {
                None => self.client.call(function, &args),
                Some(_) => self.extension(function).is_some_and(|it| i32::from_word(invoke(function, it, &args)) == 0),
            };
            if !queued {
                return false;
            }
            let done = self.client.call(id::clFlush, &[self.queue]) && self.wait(event.to_word());
            self.client.call(id::clReleaseEvent, &[event.to_word()]);
            done
        }
    }

    fn extension(&self, function: FunctionId) -> Option<usize> {
        let platform =
            self.client.number::<usize>(id::clGetDeviceInfo, &[self.device, cl::CL_DEVICE_PLATFORM.into()])?;
        // SAFETY: the platform is the driver's own answer, and has an allocation of this extension.
        unsafe { self.driver.extension(platform, function) }
    }
}

impl Drop for TransferQueue<'_> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { self.client.call(id::clReleaseCommandQueue, &[self.queue]) };
    }
}
