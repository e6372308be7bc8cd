//! A lock that a forked child never finds held.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::time::Duration;

/// `fork` waits for every such lock, so none may be held across a driver call, or taken inside another except as
/// [`Lock::allow_inside`] permits.
pub struct Lock<T> {
    raw: RawLock,
    value: UnsafeCell<T>,
}

// SAFETY: the lock lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for Lock<T> {}

struct RawLock {
    is_locked: AtomicBool,
    listed: AtomicBool,
    next: AtomicPtr<RawLock>,
}

/// The head of the linked list of all locks that were ever used. It also guards that list.
static ALL_LOCKS: RawLock = RawLock::new();
static FORKS: AtomicU32 = AtomicU32::new(0);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self { raw: RawLock::new(), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn with<R>(&'static self, work: impl FnOnce(&mut T) -> R) -> R {
        if !self.raw.listed.load(Acquire) {
            self.raw.list();
        }
        let _held = self.raw.guard();
        // SAFETY: the lock is held until this function returns.
        work(unsafe { &mut *self.value.get() })
    }

    /// Lets any one of `inner` be taken while this lock is held. Call it before this lock is first used.
    pub fn allow_inside<U>(&'static self, inner: &'static [Lock<U>]) {
        // `fork` takes the locks in the reverse order of their listing, and so takes this one first.
        inner.iter().for_each(|lock| lock.raw.list());
        self.raw.list();
    }
}

/// A [`Lock`] whose value starts as the default, in each process. A forked child never drops its parent's value,
/// which may own the parent's files and events, or have been left in the middle of a change.
pub struct PerProcess<T>(Lock<Option<(u32, T)>>);

impl<T: Default> PerProcess<T> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(Lock::new(None))
    }

    pub fn with<R>(&'static self, work: impl FnOnce(&mut T) -> R) -> R {
        self.0.with(|slot| {
            std::mem::forget(slot.take_if(|(forks, _)| *forks != fork_count()));
            work(&mut slot.get_or_insert_with(|| (fork_count(), T::default())).1)
        })
    }
}

struct Guard<'a>(&'a RawLock);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.unlock();
    }
}

impl RawLock {
    const fn new() -> Self {
        Self {
            is_locked: AtomicBool::new(false),
            listed: AtomicBool::new(false),
            next: AtomicPtr::new(ptr::null_mut()),
        }
    }

    fn guard(&self) -> Guard<'_> {
        self.lock();
        Guard(self)
    }

    #[inline]
    fn lock(&self) {
        if self.is_locked.swap(true, Acquire) {
            self.wait();
        }
    }

    #[cold]
    fn wait(&self) {
        let mut tries = 0u32;
        while self.is_locked.load(Relaxed) || self.is_locked.swap(true, Acquire) {
            match tries {
                0..100 => std::hint::spin_loop(),
                100..120 => std::thread::yield_now(),
                _ if super::sys::others_were_killed() => return,
                // Only sleeping lets a holder of lower priority run.
                _ => super::sys::sleep(Duration::from_micros(50)),
            }
            tries = tries.saturating_add(1);
        }
    }

    fn unlock(&self) {
        self.is_locked.store(false, Release);
    }

    #[cold]
    fn list(&'static self) {
        watch_forks();
        let _list = ALL_LOCKS.guard();
        if !self.listed.load(Relaxed) {
            self.next.store(ALL_LOCKS.next.load(Relaxed), Relaxed);
            ALL_LOCKS.next.store(ptr::from_ref(self).cast_mut(), Relaxed);
            self.listed.store(true, Release);
        }
    }

    fn listed() -> impl Iterator<Item = &'static RawLock> {
        // SAFETY: the list holds only statics.
        let after = |raw: &RawLock| unsafe { raw.next.load(Relaxed).as_ref() };
        std::iter::successors(after(&ALL_LOCKS), move |raw| after(raw))
    }
}

/// A number that changes in the child of each `fork`, once [`watch_forks`] has run.
#[inline(always)]
pub fn fork_count() -> u32 {
    FORKS.load(Relaxed)
}

pub fn watch_forks() {
    extern "C" fn before() {
        ALL_LOCKS.lock();
        RawLock::listed().for_each(RawLock::lock);
    }
    extern "C" fn after() {
        RawLock::listed().for_each(RawLock::unlock);
        ALL_LOCKS.unlock();
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        after();
    }
    if !ALL_LOCKS.listed.swap(true, Acquire) {
        super::sys::around_fork(before, after, in_child);
    }
}
