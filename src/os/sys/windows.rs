use std::ffi::{c_int, c_void};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::time::Duration;

use once_cell::race::OnceNonZeroUsize;
use windows_sys::Win32::Foundation::{CloseHandle, GetLastError, SetLastError, WAIT_TIMEOUT};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_EXECUTE, PAGE_GUARD, PAGE_NOACCESS, VirtualQuery,
};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Threading::{
    FLS_OUT_OF_INDEXES, FlsAlloc, FlsSetValue, GetCurrentThreadId, GetCurrentThreadStackLimits, OpenProcess,
    PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

#[cfg_attr(not(target_arch = "x86"), link(name = "ntdll", kind = "raw-dylib"))]
#[cfg_attr(target_arch = "x86", link(name = "ntdll", kind = "raw-dylib", import_name_type = "undecorated"))]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

pub fn is_running(process: u32) -> bool {
    // SAFETY: the handle is new, and is closed once. Waiting on NULL merely fails.
    unsafe {
        let handle = OpenProcess(PROCESS_SYNCHRONIZE, 0, process);
        let is_running = WaitForSingleObject(handle, 0) == WAIT_TIMEOUT;
        CloseHandle(handle);
        is_running
    }
}

/// Nanoseconds on a clock that never steps, and that all processes of the machine share.
#[inline]
pub fn monotonic_ns() -> u64 {
    static RATE: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let read = |query: unsafe extern "system" fn(*mut i64) -> i32| {
        let mut value = 0;
        // SAFETY: `value` is writable.
        unsafe { query(&raw mut value) };
        value as u64
    };
    let rate = || NonZeroUsize::new(read(QueryPerformanceFrequency) as usize).unwrap_or(NonZeroUsize::MIN);
    let (rate, ticks) = (RATE.get_or_init(rate).get() as u64, read(QueryPerformanceCounter));
    ticks / rate * 1_000_000_000 + ticks % rate * 1_000_000_000 / rate
}

/// The id that debuggers and profilers show.
pub fn thread_id() -> u32 {
    // SAFETY: no preconditions.
    unsafe { GetCurrentThreadId() }
}

/// The bounds of this thread's stack.
pub fn stack() -> Range<usize> {
    let mut bounds = 0..0;
    // SAFETY: both are writable.
    unsafe { GetCurrentThreadStackLimits(&raw mut bounds.start, &raw mut bounds.end) };
    bounds
}

/// Asks without touching the page: that would raise an exception, or use up a guard.
pub fn is_readable(address: usize) -> bool {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the call does not follow the address, and writes only `region`.
    let answered = unsafe { VirtualQuery(address as *const c_void, &raw mut region, size_of_val(&region)) } != 0;
    answered && region.State == MEM_COMMIT && region.Protect & (PAGE_NOACCESS | PAGE_EXECUTE | PAGE_GUARD) == 0
}

pub fn sleep(time: Duration) {
    std::thread::sleep(time);
}

/// This thread's `GetLastError`.
#[derive(Clone, Copy)]
pub struct LastError;

impl LastError {
    pub fn of_this_thread() -> Self {
        Self
    }

    #[inline(always)]
    pub fn get(self) -> u32 {
        // SAFETY: no preconditions.
        unsafe { GetLastError() }
    }

    #[inline(always)]
    pub fn set(self, error: u32) {
        // SAFETY: no preconditions.
        unsafe { SetLastError(error) }
    }
}

type OnEnd = unsafe extern "system" fn(*mut c_void);

/// Has a function called when a thread ends, with a value of that thread's. It does not run as the process ends.
pub struct ThreadEnd {
    slot: u32,
    on_end: OnEnd,
}

impl ThreadEnd {
    pub fn new(on_end: OnEnd) -> Option<Self> {
        unsafe extern "system" fn ending(armed: *const c_void) {
            if !armed.is_null() && !others_were_killed() {
                // SAFETY: `arm` boxed the function with a value that is valid for it.
                unsafe {
                    let (on_end, value) = *Box::from_raw(armed as *mut (OnEnd, usize));
                    on_end(value as *mut c_void);
                }
            }
        }
        // SAFETY: the library is never unloaded, so the callback stays mapped.
        let slot = unsafe { FlsAlloc(Some(ending)) };
        (slot != FLS_OUT_OF_INDEXES).then_some(Self { slot, on_end })
    }

    pub fn arm(&self, value: usize) {
        // SAFETY: the slot is never freed.
        unsafe { FlsSetValue(self.slot, Box::into_raw(Box::new((self.on_end, value))).cast()) };
    }
}

/// In a DLL the handler runs as that is detached, which is after the program's own.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the C runtime keeps a list for each module, and runs it while the module is mapped.
    unsafe { atexit(handler) };
}

/// Whether the system has killed all other threads, wherever they were, as it does before DLLs' destructors run.
pub fn others_were_killed() -> bool {
    RtlDllShutdownInProgress() != 0
}

/// Windows has no `fork`.
pub fn around_fork(_before: extern "C" fn(), _in_parent: extern "C" fn(), _in_child: extern "C" fn()) {}

/// Windows cancels no threads.
pub fn uncancelled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Windows has no such thread, and runs every thread's destructors under the loader's lock.
pub fn is_main_thread() -> bool {
    false
}
