//! Markers of clshim's own, which tell when all of a queue's commands have ended. Unlike `clFinish`, polling them
//! cannot wait for ever.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use crate::api::{cl, id};
use crate::driver::client::Client;
use crate::driver::{Table, Word, address};
use crate::intervene::capture::memory::locked;
use crate::intervene::pending::Event;
use crate::os::memory::Memory;
use crate::os::once::Once;
use crate::trace::Object;

pub struct QueueMarkers {
    unfinished: Mutex<Vec<Arc<Marker>>>,
    /// That of the first queue.
    pub driver: Once<&'static Table>,
    /// Whether a wait for them was given up. There is no point in another until they have ended.
    pub are_stuck: AtomicBool,
    /// No wait begins before this time.
    pub next_wait: AtomicU64,
}

struct Marker {
    event: Event,
    context: Option<Object>,
}

impl Default for QueueMarkers {
    fn default() -> Self {
        Self { unfinished: Mutex::default(), driver: Once::new(), are_stuck: false.into(), next_wait: 0.into() }
    }
}

impl QueueMarkers {
    /// Gives whether the driver has accepted the marker.
    ///
    /// # Safety
    /// The queue must be alive.
    pub unsafe fn add(&self, driver: &'static Table, queue: u64, context: Option<Object>, memory: &Memory) -> bool {
        let mut event = 0usize;
        // SAFETY: as the caller vouches, and there is room for the event, whose reference is then ours.
        unsafe {
            let client = Client::new(driver, memory);
            let is_queued = client.call(id::clEnqueueMarker, &[queue, address(&raw mut event)])
                || client.call(id::clEnqueueMarkerWithWaitList, &[queue, 0, 0, address(&raw mut event)]);
            let marker = is_queued.then(|| Arc::new(Marker { event: Event::new(driver, event.to_word()), context }));
            locked(&self.unfinished).extend(marker);
            is_queued && client.call(id::clFlush, &[queue])
        }
    }

    /// Drops those that have ended, and gives whether none is left.
    pub fn have_ended(&self, memory: &Memory) -> bool {
        self.drop_those(|Marker { event, .. }| {
            // SAFETY: the event is alive.
            unsafe { Client::new(event.driver, memory) }
                .event_status(event.handle)
                .is_none_or(|it| it <= cl::CL_COMPLETE)
        })
    }

    /// A marker would keep its context alive.
    pub fn drop_unless(&self, has_context: impl Fn(Object) -> bool) {
        self.drop_those(|marker| !marker.context.is_some_and(&has_context));
    }

    /// Neither `is_dropped` nor the release of an event runs under the lock, since they call the driver.
    fn drop_those(&self, is_dropped: impl Fn(&Marker) -> bool) -> bool {
        let mut dropped = locked(&self.unfinished).clone();
        dropped.retain(|marker| is_dropped(marker));
        let mut unfinished = locked(&self.unfinished);
        unfinished.retain(|marker| !dropped.iter().any(|it| Arc::ptr_eq(it, marker)));
        unfinished.is_empty()
    }
}
