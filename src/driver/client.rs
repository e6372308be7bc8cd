//! clshim's own calls to the driver, made so that the program cannot notice them.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Table, Word, invoke_or_refuse, pad};
use crate::api::{self, FUNCTIONS, FunctionId, cl, id};
use crate::os::memory::{self, Memory};

const POINTER: usize = size_of::<usize>();
/// The value in the first slot of a `cl_khr_icd` 2.0 dispatch table. The loader fills the NULL entries of such drivers.
pub(super) const ICD2_TAG: u64 = if POINTER == 8 { 0x4F50_454E_434C_3331 } else { 0x434C_3331 };

static EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IN_OWN_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Stops clshim's own calls. Call it when the process exits, because the driver may be partly destroyed by then.
pub fn stop_own_calls() {
    EXITING.store(true, Relaxed);
}

/// Whether this thread is in one of clshim's own calls, whose errors must not reach the program's error callback.
pub fn is_in_own_call() -> bool {
    IN_OWN_CALL.get()
}

#[derive(Clone, Copy)]
pub struct Client<'a> {
    driver: &'a Table,
    /// If set, each call first checks that the handle's dispatch table has the function.
    memory: Option<&'a Memory>,
    stops_at_exit: bool,
    /// What to call instead of the table's function.
    target: Option<usize>,
}

impl<'a> Client<'a> {
    /// # Safety
    /// Every handle given to the client must be alive. A function must be no newer than the handle's driver.
    pub unsafe fn new(driver: &'a Table, memory: &'a Memory) -> Self {
        Self { driver, memory: Some(memory), stops_at_exit: true, target: None }
    }

    /// Skips the check of the dispatch table. Use it for frequent calls that every driver implements.
    ///
    /// # Safety
    /// As [`Self::new`], and the handles' driver must have the functions.
    pub unsafe fn unchecked(driver: &'a Table) -> Self {
        Self { driver, memory: None, stops_at_exit: true, target: None }
    }

    /// Keeps working while the process exits. Use it for queries that the program's own call depends on.
    ///
    /// # Safety
    /// As [`Self::new`], and whatever function the table has must be safe to call.
    pub unsafe fn even_at_exit(driver: &'a Table) -> Self {
        Self { driver, memory: None, stops_at_exit: false, target: None }
    }

    /// For one extension function, which the table lacks: each platform has its own.
    ///
    /// # Safety
    /// The client may be given only the function that is at `target`.
    pub unsafe fn at(self, target: Option<usize>) -> Self {
        Self { target, ..self }
    }

    /// Calls `function`, whose first argument is a handle, unless that would be unsafe. Returns whether it succeeded.
    ///
    /// # Safety
    /// Pointers among `args` must be as the function needs them.
    pub unsafe fn call(&self, function: FunctionId, args: &[u64]) -> bool {
        // SAFETY: the caller guarantees this.
        unsafe { self.attempt(function, args) }.is_ok()
    }

    /// As [`Self::call`], for a function that returns a new object.
    ///
    /// # Safety
    /// The same as for [`Self::call`].
    pub unsafe fn create(&self, function: FunctionId, args: &[u64]) -> Option<u64> {
        // SAFETY: the caller guarantees this.
        unsafe { self.invoke(function, args) }.filter(|&handle| handle != 0)
    }

    /// Whether the handle's driver has the function, as far as can be seen.
    pub fn has(&self, function: FunctionId, handle: u64) -> bool {
        self.driver.get(function).is_some()
            && !self.memory.is_some_and(|memory| has_null_entry(memory, function, handle))
    }

    /// The answer of a `clGet*Info` function. `key` holds its arguments up to and including `param_name`.
    pub fn bytes(&self, function: FunctionId, key: &[u64]) -> Option<Vec<u8>> {
        let mut size = 0usize;
        self.query(function, key, [0, 0, &raw mut size as u64])?;
        let mut answer = vec![0; Some(size).filter(|&size| size <= memory::MAX_READ)?];
        if size > 0 {
            self.query(function, key, [size as u64, answer.as_mut_ptr() as u64, 0])?;
        }
        Some(answer)
    }

    /// An answer that is a string, without its terminator.
    pub fn text(&self, function: FunctionId, key: &[u64]) -> Option<Vec<u8>> {
        let mut text = self.bytes(function, key)?;
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
        Some(text)
    }

    /// As [`Self::text`], converted to UTF-8.
    pub fn string(&self, function: FunctionId, key: &[u64]) -> Option<String> {
        self.text(function, key).map(|text| String::from_utf8_lossy(&text).into_owned())
    }

    /// An answer that is one number or handle of type `T`.
    #[inline]
    pub fn number<T: Copy>(&self, function: FunctionId, key: &[u64]) -> Option<u64> {
        let mut answer = 0u64;
        self.query(function, key, [size_of::<T>().min(8) as u64, &raw mut answer as u64, 0])?;
        Some(memory::unsigned(&answer.to_ne_bytes()[..size_of::<T>().min(8)]))
    }

    /// An answer that is an array of handles.
    pub fn handles(&self, function: FunctionId, key: &[u64]) -> Vec<u64> {
        self.bytes(function, key).unwrap_or_default().chunks_exact(POINTER).map(memory::unsigned).collect()
    }

    /// Lists the platforms, or returns the error code.
    pub fn platforms(&self) -> Result<Vec<u64>, i32> {
        self.list(id::clGetPlatformIDs, &[])
    }

    pub fn devices(&self, platform: u64) -> Vec<u64> {
        self.devices_of_type(platform, cl::CL_DEVICE_TYPE_ALL).unwrap_or_default()
    }

    /// Lists the devices of these types, or returns the error code. `CL_DEVICE_NOT_FOUND` gives an empty list.
    pub fn devices_of_type(&self, platform: u64, types: u64) -> Result<Vec<u64>, i32> {
        match self.list(id::clGetDeviceIDs, &[platform, types]) {
            Err(cl::CL_DEVICE_NOT_FOUND) => Ok(Vec::new()),
            other => other,
        }
    }

    /// Lists all devices including custom ones, which `CL_DEVICE_TYPE_ALL` may leave out.
    pub fn every_device(&self, platform: u64) -> Vec<u64> {
        let usual = self.devices(platform);
        let mut custom = self.devices_of_type(platform, cl::CL_DEVICE_TYPE_CUSTOM).unwrap_or_default();
        custom.retain(|device| !usual.contains(device));
        [usual, custom].concat()
    }

    pub fn context_devices(&self, context: u64) -> Vec<u64> {
        self.handles(id::clGetContextInfo, &[context, cl::CL_CONTEXT_DEVICES.into()])
    }

    pub fn program_devices(&self, program: u64) -> Vec<u64> {
        self.handles(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_DEVICES.into()])
    }

    /// The status of the program's last build, for each of its devices that reports one.
    pub fn build_statuses(&self, program: u64) -> Vec<i32> {
        let key = |device| [program, device, cl::CL_PROGRAM_BUILD_STATUS.into()];
        let status = |device| self.number::<i32>(id::clGetProgramBuildInfo, &key(device));
        self.program_devices(program).into_iter().filter_map(status).map(i32::from_word).collect()
    }

    pub fn build_log(&self, program: u64, device: u64) -> Option<Vec<u8>> {
        self.text(id::clGetProgramBuildInfo, &[program, device, cl::CL_PROGRAM_BUILD_LOG.into()])
    }

    /// Whether the program has variables that last from one launch to the next, as far as the driver tells.
    pub fn has_global_variables(&self, program: u64, device: u64) -> bool {
        let question = [program, device, cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE.into()];
        self.number::<usize>(id::clGetProgramBuildInfo, &question).is_some_and(|size| size > 0)
    }

    /// The device's type, or zero if the query fails.
    pub fn device_type(&self, device: u64) -> u64 {
        self.number::<u64>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_TYPE.into()]).unwrap_or(0)
    }

    /// The execution status of an event's command.
    pub fn event_status(&self, event: u64) -> Option<i32> {
        let status = self.number::<i32>(id::clGetEventInfo, &[event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS.into()]);
        status.map(|status| status as i32)
    }

    /// Whether a question about an event may deadlock inside any callback. Older versions of Mesa's rusticl hold an
    /// event's lock while they run its callbacks.
    pub fn locks_events_in_callbacks(&self, device: u64) -> bool {
        self.is_on_platform(device, "rusticl")
    }

    /// Whether a callback of ours could deadlock the program. NVIDIA's driver can hang in a blocking call if an event has a
    /// callback, even an empty one, while a read to ordinary memory is pending.
    pub fn shuns_callbacks(&self, device: u64) -> bool {
        self.is_nvidia(device) || crate::config::forces_polling()
    }

    /// Whether the device's platform has this name.
    pub fn is_on_platform(&self, device: u64, wanted: &str) -> bool {
        let platform = self.number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()]);
        let name = |platform| self.text(id::clGetPlatformInfo, &[platform, cl::CL_PLATFORM_NAME.into()]);
        platform.filter(|&platform| platform != 0).and_then(name).is_some_and(|name| name == wanted.as_bytes())
    }

    pub fn is_nvidia(&self, device: u64) -> bool {
        self.number::<u32>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_VENDOR_ID.into()]) == Some(0x10DE)
    }

    /// A device's OpenCL version: 120 is 1.2.
    pub fn version(&self, device: u64) -> Option<u16> {
        self.version_in(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_VERSION.into()])
    }

    pub fn platform_version(&self, platform: u64) -> Option<u16> {
        self.version_in(id::clGetPlatformInfo, &[platform, cl::CL_PLATFORM_VERSION.into()])
    }

    fn version_in(&self, function: FunctionId, key: &[u64]) -> Option<u16> {
        match self.text(function, key)?.strip_prefix(b"OpenCL")?.trim_ascii_start() {
            &[major @ b'0'..=b'9', b'.', minor @ b'0'..=b'9', ..] => {
                Some(u16::from(major - b'0') * 100 + u16::from(minor - b'0') * 10)
            }
            _ => None,
        }
    }

    fn list(&self, function: FunctionId, key: &[u64]) -> Result<Vec<u64>, i32> {
        // SAFETY: both calls give room of the size that they state.
        let query = |room: [u64; 3]| unsafe { self.attempt(function, &[key, &room].concat()) };
        let mut count = 0u32;
        query([0, 0, &raw mut count as u64])?;
        let room = Some(count as usize).filter(|&room| room <= memory::MAX_READ / POINTER);
        let mut handles = vec![0usize; room.ok_or(cl::CL_OUT_OF_HOST_MEMORY)?];
        if count > 0 {
            query([count.into(), handles.as_mut_ptr() as u64, 0])?;
        }
        Ok(handles.into_iter().filter(|&handle| handle != 0).map(Word::to_word).collect())
    }

    #[inline]
    fn query(&self, function: FunctionId, key: &[u64], room: [u64; 3]) -> Option<()> {
        let mut args = pad(key);
        args[key.len()..][..room.len()].copy_from_slice(&room);
        // SAFETY: this file's callers give room of the size that they state.
        unsafe { self.call(function, &args) }.then_some(())
    }

    #[inline]
    unsafe fn attempt(&self, function: FunctionId, args: &[u64]) -> Result<(), i32> {
        // SAFETY: the caller guarantees this.
        let status = unsafe { self.invoke(function, args) }.map_or(cl::CL_INVALID_OPERATION, i32::from_word);
        if status == cl::CL_SUCCESS { Ok(()) } else { Err(status) }
    }

    #[inline]
    unsafe fn invoke(&self, function: FunctionId, args: &[u64]) -> Option<u64> {
        let is_late = self.stops_at_exit && EXITING.load(Relaxed);
        if is_late || self.memory.is_some_and(|memory| has_null_entry(memory, function, api::subject(args))) {
            return None;
        }
        let (target, before) = (self.target.or_else(|| self.driver.get(function)), IN_OWN_CALL.replace(true));
        // SAFETY: the callers of this function and of `new` guarantee that the arguments are valid.
        let result = unsafe { invoke_or_refuse(&FUNCTIONS[usize::from(function)], target, &pad(args)) };
        IN_OWN_CALL.set(before);
        Some(result)
    }
}

/// Whether the handle's dispatch table has NULL for the function. Loaders jump to that address without checking.
fn has_null_entry(memory: &Memory, function: FunctionId, handle: u64) -> bool {
    let slot = |index: u8| {
        let table = memory.number(handle, POINTER)?;
        memory.number(table.checked_add(u64::from(index) * POINTER as u64)?, POINTER)
    };
    // Apple's handles have no dispatch table. Elsewhere, a handle without one at worst makes clshim skip a query.
    !cfg!(target_vendor = "apple")
        && FUNCTIONS[usize::from(function)].slot.and_then(slot) == Some(0)
        && slot(0) != Some(ICD2_TAG)
}
