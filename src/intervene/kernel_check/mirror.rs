//! A second copy of a GPU's log, in the host's memory, which the command can read while the kernel hangs.
//!
//! The log itself cannot be read then: NVIDIA's driver holds back the reads on all queues while the program is blocked in
//! one. Nor can it lie in the host's memory, where each of its atomics would take a microsecond.

use super::owned::Owned;
use super::twin::Device;
use crate::api::{cl, id};
use crate::driver::address;

/// From `cl_nv_create_buffer`. With this flag, a kernel's writes go straight to the host's memory.
const CL_MEM_LOCATION_HOST_NV: u64 = 1;
type CreateBufferNv = unsafe extern "system" fn(usize, u64, u64, usize, usize, *mut i32) -> usize;

pub struct Mirror {
    pub buffer: Owned,
    /// Where it was mapped. Only the command reads there, in a way that cannot fault.
    pub address: u64,
}

impl Mirror {
    /// It is filled with zeros. `None` unless the driver has the extension, and the command can read this process.
    ///
    /// # Safety
    /// The device's context must be alive, and its driver of OpenCL 1.2 or later. This must not run in a callback.
    pub unsafe fn new(device: Device, size: usize) -> Option<Self> {
        let (client, Device { driver, context, handle, .. }) = (device.client(), device);
        let extensions = client.string(id::clGetDeviceInfo, &[handle, cl::CL_DEVICE_EXTENSIONS.into()])?;
        if !cfg!(target_os = "linux") || !extensions.split(' ').any(|name| name == "cl_nv_create_buffer") {
            return None;
        }
        let lookup = [device.number::<usize>(cl::CL_DEVICE_PLATFORM)?, address(c"clCreateBufferNV".as_ptr())];
        // SAFETY: the extension gives its function that signature. Each object has just been made, and the zeros go to
        // memory that is mapped. The queue is ours, so none of the program's commands is waited for.
        unsafe {
            let create = client.create(id::clGetExtensionFunctionAddressForPlatform, &lookup)?;
            let (create, mut status) = (std::mem::transmute::<usize, CreateBufferNv>(create as usize), 0);
            let made =
                create(context as usize, cl::CL_MEM_ALLOC_HOST_PTR, CL_MEM_LOCATION_HOST_NV, size, 0, &mut status);
            let buffer = (status == cl::CL_SUCCESS).then(|| Owned::new(driver, made as u64, id::clReleaseMemObject))?;
            let queue = device.new_queue()?;
            let map = [queue.handle, buffer.handle, cl::CL_TRUE.into(), cl::CL_MAP_WRITE, 0, size as u64];
            let start = client.create(id::clEnqueueMapBuffer, &map)?;
            std::ptr::write_bytes(start as usize as *mut u8, 0, size);
            let is_unmapped = client.call(id::clEnqueueUnmapMemObject, &[queue.handle, buffer.handle, start])
                && client.call(id::clFinish, &[queue.handle]);
            is_unmapped.then_some(Self { buffer, address: start })
        }
    }
}
