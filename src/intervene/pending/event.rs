//! Keeps an event alive while any thread may ask about it.

use std::sync::{Arc, Weak};

use crate::api::{cl, id};
use crate::driver::Table;
use crate::driver::client::Client;
use crate::os::memory::Memory;

/// A reference to an event.
pub struct Event {
    pub driver: &'static Table,
    pub handle: u64,
    /// Counts the threads that share the reference. Most events are never shared, and are spared the allocation.
    sharers: Option<Arc<()>>,
    pub(super) has_callback: bool,
}

/// It lets a thread ask about an event without having to release it, which can block.
pub struct WeakEvent {
    driver: &'static Table,
    handle: u64,
    sharers: Weak<()>,
}

impl WeakEvent {
    /// A command counts as ended once it has been reported. `None` if the driver cannot tell.
    pub fn has_ended(&self, memory: &Memory) -> Option<bool> {
        let (Self { driver, handle, .. }, sharers) = (self, self.sharers.upgrade());
        if sharers.is_none() {
            return Some(true);
        }
        let event = Event { driver, handle: *handle, sharers, has_callback: false };
        let status = is_loaded(driver, memory).then(|| event.client(memory).event_status(event.handle));
        Some(status?? <= cl::CL_COMPLETE)
    }
}

/// A program can unload the loader that clshim is a layer of.
pub(super) fn is_loaded(driver: &Table, memory: &Memory) -> bool {
    driver.get(id::clGetEventInfo).is_none_or(|code| memory.number(code as u64, 1).is_some())
}

impl Event {
    /// # Safety
    /// The caller must own a reference to the event, and gives it up.
    pub unsafe fn new(driver: &'static Table, handle: u64) -> Self {
        Self { driver, handle, sharers: None, has_callback: false }
    }

    /// Keeps the event alive for this thread, even if another reports its command.
    pub(super) fn share(&mut self) -> Self {
        Self { sharers: Some(self.sharers.get_or_insert_default().clone()), ..*self }
    }

    pub(super) fn downgrade(&mut self) -> WeakEvent {
        WeakEvent {
            driver: self.driver,
            handle: self.handle,
            sharers: Arc::downgrade(self.sharers.get_or_insert_default()),
        }
    }

    pub(super) fn client<'a>(&self, memory: &'a Memory) -> Client<'a> {
        // SAFETY: it is only asked about this event, which is alive.
        unsafe { Client::new(self.driver, memory) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.sharers.take().is_none_or(|sharers| Arc::into_inner(sharers).is_some()) {
            // SAFETY: the reference is ours, and a driver that gives events can release them.
            unsafe { Client::unchecked(self.driver).call(id::clReleaseEvent, &[self.handle]) };
        }
    }
}
