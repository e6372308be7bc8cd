//! A lock that a forked child never finds held.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::time::Duration;

/// `fork` waits for every such lock, so none may be taken inside another or held across a driver call.
pub struct Lock<T> {
    gate: Gate,
    value: UnsafeCell<T>,
}

// SAFETY: the gate lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for Lock<T> {}

struct Gate {
    closed: AtomicBool,
    listed: AtomicBool,
    next: AtomicPtr<Gate>,
}

/// The head of the list of gates that were ever used, and the guard of that list.
static GATES: Gate = Gate::new();
static FORKS: AtomicU32 = AtomicU32::new(0);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self { gate: Gate::new(), value: UnsafeCell::new(value) }
    }

    pub fn with<R>(&'static self, work: impl FnOnce(&mut T) -> R) -> R {
        if !self.gate.listed.load(Acquire) {
            self.gate.list();
        }
        let _held = self.gate.hold();
        // SAFETY: the gate is held until this function returns.
        work(unsafe { &mut *self.value.get() })
    }
}

struct Held<'a>(&'a Gate);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.open();
    }
}

impl Gate {
    const fn new() -> Self {
        Self { closed: AtomicBool::new(false), listed: AtomicBool::new(false), next: AtomicPtr::new(ptr::null_mut()) }
    }

    fn hold(&self) -> Held<'_> {
        self.close();
        Held(self)
    }

    fn close(&self) {
        let mut tries = 0u32;
        while self.closed.load(Relaxed) || self.closed.swap(true, Acquire) {
            match tries {
                0..100 => std::hint::spin_loop(),
                100..120 => std::thread::yield_now(),
                _ if super::sys::others_were_killed() => return,
                // Only sleeping lets a holder of lower priority run.
                _ => super::sys::nap(Duration::from_micros(50)),
            }
            tries = tries.saturating_add(1);
        }
    }

    fn open(&self) {
        self.closed.store(false, Release);
    }

    #[cold]
    fn list(&'static self) {
        watch_forks();
        let _list = GATES.hold();
        if !self.listed.load(Relaxed) {
            self.next.store(GATES.next.load(Relaxed), Relaxed);
            GATES.next.store(ptr::from_ref(self).cast_mut(), Relaxed);
            self.listed.store(true, Release);
        }
    }

    fn listed() -> impl Iterator<Item = &'static Gate> {
        // SAFETY: the list holds only statics.
        let after = |gate: &Gate| unsafe { gate.next.load(Relaxed).as_ref() };
        std::iter::successors(after(&GATES), move |gate| after(gate))
    }
}

/// A number that changes in the child of each `fork`, once [`watch_forks`] has run.
#[inline(always)]
pub fn fork_count() -> u32 {
    FORKS.load(Relaxed)
}

pub fn watch_forks() {
    extern "C" fn before() {
        GATES.close();
        Gate::listed().for_each(Gate::close);
    }
    extern "C" fn after() {
        Gate::listed().for_each(Gate::open);
        GATES.open();
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        after();
    }
    if !GATES.listed.swap(true, Acquire) {
        super::sys::around_fork(before, after, in_child);
    }
}
