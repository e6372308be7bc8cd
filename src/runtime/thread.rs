//! What clshim keeps for each thread that calls it.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;

use super::live_check::CheckThread;
use super::profile::ProfileThread;
use super::recent_lines::RecentLines;
use super::recorder::ThreadWriter;
use crate::os::clock::Clock;
use crate::os::lock;
use crate::os::memory::Memory;
use crate::os::once::Once;
use crate::os::sys::{self, LastError, ThreadEnd};
use crate::trace::{Kernel, Writer};

pub struct Thread {
    /// Whether control is with clshim or the driver, and not with the program.
    inside: Cell<bool>,
    pub last_error: LastError,
    pub memory: Memory,
    /// Never borrowed across a driver call, which may come back through a callback.
    pub state: RefCell<ThreadState>,
}

/// One thread's working space.
#[derive(Default)]
pub struct ThreadState {
    pub clock: Clock,
    /// Until then, a page that was readable counts as readable.
    pub trust_ends: u64,
    /// The inputs of the calls under way; there are several when a callback makes its own.
    pub values: Writer,
    /// The handle and serial of each kernel among the values last encoded.
    pub named: Vec<(u64, u64)>,
    /// For the log and the checks: the kernels of the calls under way.
    pub kernels: Vec<Arc<Kernel>>,
    pub lines: RecentLines,
    pub writer: ThreadWriter,
    /// The thread's id, and the fork count when it was asked for.
    id: Option<(u32, u32)>,
    pub check: CheckThread,
    pub profile: ProfileThread,
    /// For each open range, the innermost in the lowest bit: whether it began in a pause.
    pub paused_ranges: u64,
}

impl ThreadState {
    /// The time, unless the pages that were readable must be checked again.
    #[inline(always)]
    pub fn now_if_trusting(&mut self) -> Option<u64> {
        Some(self.clock.now()).filter(|&now| now < self.trust_ends)
    }

    #[inline]
    pub fn thread_id(&mut self) -> u32 {
        let forks = lock::fork_count();
        self.id.take_if(|(_, then)| *then != forks);
        self.id.get_or_insert_with(|| (sys::thread_id(), forks)).0
    }
}

thread_local! {
    /// A plain pointer has no destructor, and so still works in exit handlers and in other destructors.
    static CURRENT: Cell<*const Thread> = const { Cell::new(ptr::null()) };
}

static END: Once<Option<ThreadEnd>> = Once::new();

/// Restores the `inside` flag, even when an exception or a thread cancellation unwinds through the call.
pub struct Restore<'a>(&'a Cell<bool>, bool);

impl Drop for Restore<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

impl Thread {
    #[inline(always)]
    pub fn current<'a>() -> &'a Self {
        // With MinGW, reading a thread-local variable clears the last error.
        let is_mingw = cfg!(all(windows, target_env = "gnu"));
        let current = if is_mingw { LastError::of_this_thread().kept(|| CURRENT.get()) } else { CURRENT.get() };
        // SAFETY: the state lives until its thread ends, and the reference cannot leave the thread.
        unsafe { current.as_ref().unwrap_or_else(|| &*Self::create()) }
    }

    /// `None` before the thread's first call.
    #[inline(always)]
    pub fn existing<'a>() -> Option<&'a Self> {
        // SAFETY: as above.
        unsafe { CURRENT.get().as_ref() }
    }

    #[cold]
    fn create() -> *const Self {
        unsafe extern "system" fn ended(thread: *mut c_void) {
            if ptr::eq(CURRENT.get(), thread.cast()) {
                CURRENT.set(ptr::null());
                // SAFETY: `create` boxed it, and no call is under way on a thread that is ending.
                _ = catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(thread.cast::<Thread>()) })));
            }
        }
        let last_error = LastError::of_this_thread();
        last_error.kept(|| {
            let (memory, state) = (Memory::of_this_thread(), RefCell::default());
            let thread = Box::into_raw(Box::new(Self { inside: Cell::new(false), last_error, memory, state }));
            CURRENT.set(thread);
            if let Some(end) = END.get_or_make(|| ThreadEnd::new(ended)) {
                end.arm(thread as usize);
            }
            thread
        })
    }

    #[inline(always)]
    pub fn is_inside(&self) -> bool {
        self.inside.get()
    }

    #[inline(always)]
    pub fn set_inside(&self, inside: bool) -> Restore<'_> {
        Restore(&self.inside, self.inside.replace(inside))
    }

    /// Runs clshim's own work in a callback from the driver.
    pub fn in_callback(&self, work: impl FnOnce(&Memory)) {
        let _inside = self.set_inside(true);
        self.memory.forget();
        self.guarded(|| work(&self.memory));
    }

    /// Runs clshim's own work so that the program sees neither a panic nor another `errno`.
    #[inline(always)]
    pub fn guarded<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        self.last_error.kept(|| catch_unwind(AssertUnwindSafe(work)).ok())
    }
}
