//! clshim's own questions to the driver, asked so that the program cannot tell.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::api::{FUNCTIONS, FunctionId, cl, id};
use crate::driver::Table;
use crate::os::memory::{self, Memory};

const POINTER: usize = size_of::<usize>();
/// In the first slot of a `cl_khr_icd` 2 table, whose loader fills every gap itself.
const ICD2_TAG: u64 = if POINTER == 8 { 0x4F50_454E_434C_3331 } else { 0x434C_3331 };

static EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ASKING: Cell<bool> = const { Cell::new(false) };
}

/// From here on the driver may be half torn down, and only the program's own calls reach it.
pub fn stop_asking() {
    EXITING.store(true, Relaxed);
}

/// Whether this thread is in one of clshim's own calls, whose errors the program's callback must not hear of.
pub fn is_asking() -> bool {
    ASKING.get()
}

#[derive(Clone, Copy)]
pub struct Asker<'a> {
    driver: &'a Table,
    memory: &'a Memory,
}

impl<'a> Asker<'a> {
    /// # Safety
    /// Every handle given to the asker must be alive. A function must be no newer than the handle's driver.
    pub unsafe fn new(driver: &'a Table, memory: &'a Memory) -> Self {
        Self { driver, memory }
    }

    /// Calls `function`, whose first argument is a handle, unless it would be unsafe to. Gives whether it succeeded.
    ///
    /// # Safety
    /// Pointers among `args` must be as the function needs them.
    pub unsafe fn call(&self, function: FunctionId, args: &[u64]) -> bool {
        if EXITING.load(Relaxed) || self.has_gap(function, args[0]) {
            return false;
        }
        let before = ASKING.replace(true);
        // SAFETY: the callers of this function and of `new` vouch for the arguments.
        let status = unsafe { self.driver.call(function, args) };
        ASKING.set(before);
        status == 0
    }

    /// The answer of a `clGet*Info` function. `question` is its arguments up to and with the query's constant.
    pub fn bytes(&self, function: FunctionId, question: &[u64]) -> Option<Vec<u8>> {
        let mut size = 0usize;
        self.ask(function, question, [0, 0, &raw mut size as u64])?;
        let mut answer = vec![0; Some(size).filter(|&size| size <= memory::MAX_READ)?];
        if size > 0 {
            self.ask(function, question, [size as u64, answer.as_mut_ptr() as u64, 0])?;
        }
        Some(answer)
    }

    /// An answer that is a string, without its terminator.
    pub fn text(&self, function: FunctionId, question: &[u64]) -> Option<Vec<u8>> {
        let mut text = self.bytes(function, question)?;
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
        Some(text)
    }

    /// An answer that is one number or handle of type `T`.
    pub fn number<T: Copy>(&self, function: FunctionId, question: &[u64]) -> Option<u64> {
        let mut answer = 0u64;
        self.ask(function, question, [size_of::<T>().min(8) as u64, &raw mut answer as u64, 0])?;
        Some(memory::unsigned(&answer.to_ne_bytes()[..size_of::<T>().min(8)]))
    }

    /// An answer that is an array of handles.
    pub fn handles(&self, function: FunctionId, question: &[u64]) -> Vec<u64> {
        self.bytes(function, question).unwrap_or_default().chunks_exact(POINTER).map(memory::unsigned).collect()
    }

    pub fn devices(&self, platform: u64) -> Vec<u64> {
        let (mut devices, mut count) = ([0usize; 64], 0u32);
        let (room, list) = (devices.len(), devices.as_mut_ptr());
        let args = [platform, cl::CL_DEVICE_TYPE_ALL, room as u64, list as u64, &raw mut count as u64];
        // SAFETY: both outputs are as large as the call says.
        unsafe { self.call(id::clGetDeviceIDs, &args) };
        devices.iter().take(count as usize).map(|&device| device as u64).collect()
    }

    /// A device's OpenCL version: 120 is 1.2.
    pub fn version(&self, device: u64) -> Option<u16> {
        match self.text(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_VERSION.into()])?.strip_prefix(b"OpenCL ")? {
            &[major @ b'0'..=b'9', b'.', minor @ b'0'..=b'9', ..] => {
                Some(u16::from(major - b'0') * 100 + u16::from(minor - b'0') * 10)
            }
            _ => None,
        }
    }

    fn ask(&self, function: FunctionId, question: &[u64], room: [u64; 3]) -> Option<()> {
        // SAFETY: this file's callers give room of the size that they state.
        unsafe { self.call(function, &[question, &room].concat()) }.then_some(())
    }

    /// Whether the handle's driver left the function out of its table: loaders jump there without looking.
    fn has_gap(&self, function: FunctionId, handle: u64) -> bool {
        let slot = |index: u8| {
            let table = self.memory.number(handle, POINTER)?;
            self.memory.number(table.checked_add(u64::from(index) * POINTER as u64)?, POINTER)
        };
        // Apple's handles have no table. Elsewhere, one that has none costs at worst an answer.
        !cfg!(target_vendor = "apple")
            && FUNCTIONS[usize::from(function)].slot.and_then(slot) == Some(0)
            && slot(0) != Some(ICD2_TAG)
    }
}
