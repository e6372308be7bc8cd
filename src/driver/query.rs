//! clshim's own questions to a library about its platforms and devices. An error is the library's status.

use super::{Table, Word};
use crate::api::{FunctionId, cl, id};

/// Longer answers are taken for a driver's mistake.
const MOST_BYTES: usize = 1 << 24;

/// A pointer as an argument.
pub fn address<T>(pointer: *const T) -> u64 {
    pointer as usize as u64
}

/// A table whose addresses are those of real functions. Handles passed to it must be ones that it gave out.
#[derive(Clone, Copy)]
pub struct Queries<'a>(&'a Table);

impl<'a> Queries<'a> {
    /// # Safety
    /// The table holds a library's functions, and only that library's handles will be asked about.
    pub unsafe fn new(table: &'a Table) -> Self {
        Self(table)
    }

    pub fn platforms(self) -> Result<Vec<usize>, i32> {
        self.list(id::clGetPlatformIDs, &[])
    }

    /// Having no such device is not an error.
    pub fn devices(self, platform: usize, device_type: u64) -> Result<Vec<usize>, i32> {
        match self.list(id::clGetDeviceIDs, &[platform.to_word(), device_type]) {
            Err(cl::CL_DEVICE_NOT_FOUND) => Ok(Vec::new()),
            other => other,
        }
    }

    /// With the custom ones, which `CL_DEVICE_TYPE_ALL` may leave out. A platform that fails has none.
    pub fn every_device(self, platform: usize) -> Vec<usize> {
        let mut devices = self.devices(platform, cl::CL_DEVICE_TYPE_ALL).unwrap_or_default();
        for custom in self.devices(platform, cl::CL_DEVICE_TYPE_CUSTOM).unwrap_or_default() {
            if !devices.contains(&custom) {
                devices.push(custom);
            }
        }
        devices
    }

    pub fn platform_text(self, platform: usize, key: u32) -> Result<String, i32> {
        self.text(id::clGetPlatformInfo, &[platform.to_word(), key.into()])
    }

    pub fn device_text(self, device: usize, key: u32) -> Result<String, i32> {
        self.text(id::clGetDeviceInfo, &[device.to_word(), key.into()])
    }

    pub fn device_type(self, device: usize) -> Result<u64, i32> {
        let mut bits = 0u64;
        let args = [device.to_word(), cl::CL_DEVICE_TYPE.into(), size_of::<u64>().to_word(), address(&raw mut bits)];
        self.ask(id::clGetDeviceInfo, &args, [0; 3]).map(|()| bits)
    }

    /// The answer of a `clGet*Info` function whose first arguments are `subject`.
    pub fn text(self, function: FunctionId, subject: &[u64]) -> Result<String, i32> {
        let mut size = 0usize;
        self.ask(function, subject, [0, 0, address(&raw mut size)])?;
        let mut bytes = room_for::<u8>(size)?;
        if size != 0 {
            self.ask(function, subject, [size.to_word(), address(bytes.as_mut_ptr()), 0])?;
        }
        Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned())
    }

    fn list(self, function: FunctionId, subject: &[u64]) -> Result<Vec<usize>, i32> {
        let mut count = 0u32;
        self.ask(function, subject, [0, 0, address(&raw mut count)])?;
        let mut handles = room_for::<usize>(count as usize)?;
        if count != 0 {
            self.ask(function, subject, [count.into(), address(handles.as_mut_ptr()), 0])?;
        }
        handles.retain(|&handle| handle != 0);
        Ok(handles)
    }

    /// All these functions end with the room for the answer, the answer, and its size.
    fn ask(self, function: FunctionId, subject: &[u64], answer: [u64; 3]) -> Result<(), i32> {
        // SAFETY: `new`'s caller vouches for the table and the subject, and the callers above for the answer's room.
        match i32::from_word(unsafe { self.0.call(function, &[subject, &answer].concat()) }) {
            cl::CL_SUCCESS => Ok(()),
            status => Err(status),
        }
    }
}

fn room_for<T: Clone + Default>(count: usize) -> Result<Vec<T>, i32> {
    if count > MOST_BYTES / size_of::<T>() { Err(cl::CL_OUT_OF_HOST_MEMORY) } else { Ok(vec![T::default(); count]) }
}
