//! Builds and runs a small kernel, with OpenCL 1.0's calls alone.
#![allow(unsafe_code)]

use std::ffi::CStr;

use OpenCL::api::{FUNCTIONS, FunctionId, cl, id};
use OpenCL::driver::client::Client;
use OpenCL::driver::{Table, Word, address};

use super::findings::{Fault, Kind};
use super::loading::status_name;

const SOURCE: &CStr = c"__kernel void squares(__global uint *out) { uint i = get_global_id(0); out[i] = i * i; }";
const ITEMS: usize = 64;

/// # Safety
/// `table` holds the functions of the library that gave out the two handles.
pub unsafe fn run(table: &Table, platform: u64, device: u64) -> Result<(), Fault> {
    let mut session = Session { table, releases: Vec::new() };
    // SAFETY: the caller guarantees this.
    let squares = unsafe { session.compute(platform, device) };
    for (release, object) in session.releases.into_iter().rev() {
        // SAFETY: the session made the object, and is done with it.
        unsafe { table.call(release, &[object]) };
    }
    let wrong = squares?.into_iter().zip(0u32..).find(|&(found, index)| found != index * index);
    wrong.map_or(Ok(()), |(found, index)| Err(failed(format!("computes {index} times {index} as {found}"))))
}

fn failed(message: String) -> Fault {
    Fault::new(Kind::KernelFailed, message)
}

fn check(function: FunctionId, status: i32) -> Result<(), Fault> {
    let name = FUNCTIONS[usize::from(function)].name;
    if status == cl::CL_SUCCESS { Ok(()) } else { Err(failed(format!("returns {} from {name}", status_name(status)))) }
}

struct Session<'a> {
    table: &'a Table,
    releases: Vec<(FunctionId, u64)>,
}

impl Session<'_> {
    unsafe fn compute(&mut self, platform: u64, device: u64) -> Result<[u32; ITEMS], Fault> {
        let mut squares = [u32::MAX; ITEMS];
        let (bytes, items) = (size_of_val(&squares).to_word(), ITEMS);
        let (properties, devices, sources) =
            ([cl::CL_CONTEXT_PLATFORM, platform as usize, 0], [device as usize], [SOURCE.as_ptr()]);
        let devices = address(&devices);
        // SAFETY: each call has the arguments that the specification asks for, and its pointers outlive it.
        unsafe {
            let args = [address(&properties), 1, devices, 0, 0];
            let context = self.create(id::clCreateContext, &args, id::clReleaseContext)?;
            let queue = self.create(id::clCreateCommandQueue, &[context, device, 0], id::clReleaseCommandQueue)?;
            let args = [context, 1, address(&sources), 0];
            let program = self.create(id::clCreateProgramWithSource, &args, id::clReleaseProgram)?;
            self.call(id::clBuildProgram, &[program, 1, devices]).map_err(|fault| {
                let subject = [program, device, cl::CL_PROGRAM_BUILD_LOG.into()];
                let log =
                    Client::even_at_exit(self.table).string(id::clGetProgramBuildInfo, &subject).unwrap_or_default();
                failed(format!("{}; the build log is {:?}", fault.message, log.trim()))
            })?;
            let args = [program, address(c"squares".as_ptr())];
            let kernel = self.create(id::clCreateKernel, &args, id::clReleaseKernel)?;
            let args = [context, cl::CL_MEM_WRITE_ONLY, bytes, 0];
            let buffer = self.create(id::clCreateBuffer, &args, id::clReleaseMemObject)?;
            let handle = buffer as usize;
            self.call(id::clSetKernelArg, &[kernel, 0, size_of::<usize>().to_word(), address(&handle)])?;
            self.call(id::clEnqueueNDRangeKernel, &[queue, kernel, 1, 0, address(&items)])?;
            self.call(id::clEnqueueReadBuffer, &[queue, buffer, 1, 0, bytes, address(&raw mut squares)])?;
        }
        Ok(squares)
    }

    /// The arguments that are left out are zero.
    unsafe fn call(&self, function: FunctionId, args: &[u64]) -> Result<(), Fault> {
        // SAFETY: the caller guarantees this.
        check(function, i32::from_word(unsafe { self.table.call(function, args) }))
    }

    /// `args` are all but the last, which is `errcode_ret`.
    unsafe fn create(&mut self, function: FunctionId, args: &[u64], release: FunctionId) -> Result<u64, Fault> {
        let mut status = cl::CL_SUCCESS;
        // SAFETY: the caller guarantees this.
        let object = unsafe { self.table.call(function, &[args, &[address(&raw mut status)]].concat()) };
        check(function, status).inspect(|()| self.releases.push((release, object))).map(|()| object)
    }
}
