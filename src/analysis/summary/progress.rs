//! What one process's commands have been doing, which tells a call's own time from its wait for others.

use crate::trace::{Call, Command, Object};

#[derive(Default)]
pub struct Progress {
    /// How many commands were queued, less those whose times have come. A blocking call's come before it returns.
    unreported: i64,
    has_times: bool,
    /// The latest end of any command, and of any whose call did not block.
    latest_end: u64,
    latest_queued_end: u64,
    first_queue: Option<Object>,
    has_several_queues: bool,
    /// When a user event was last set. What was queued before that may have waited for it.
    pub user_event_set: u64,
}

impl Progress {
    #[inline]
    pub fn enqueued(&mut self, call: &Call<'_>) {
        self.unreported += i64::from(call.does_work());
        let queue = call.subject();
        self.has_several_queues |= self.first_queue.is_some() && self.first_queue != queue;
        self.first_queue = queue;
    }

    /// Gives how long the driver held the command back with nothing else to wait for, where that can be told.
    #[inline]
    pub fn ran(&mut self, Command { call, times, .. }: &Command<'_>) -> Option<u64> {
        self.unreported -= i64::from(call.does_work());
        // A marker or a barrier passes a user event on to the commands after it, and may have no times itself.
        let may_have_waited = self.has_several_queues && self.unreported > 0 || times.queued < self.user_event_set;
        let delay = times.start.saturating_sub(times.submitted.max(self.latest_end));
        (self.latest_end, self.has_times) = (self.latest_end.max(times.end), true);
        if !call.blocks() {
            self.latest_queued_end = self.latest_queued_end.max(times.end);
        }
        (!may_have_waited).then_some(delay)
    }

    /// Whether the times of whatever a call has just waited for have come.
    pub fn explains(&self, wait: &Call<'_>) -> bool {
        self.unreported <= 0 || self.has_times && self.latest_end > wait.start
    }

    /// A call's duration, less the time in which it waited for the commands of other calls.
    pub fn own_time(&self, call: &Call<'_>) -> u64 {
        let end = call.start.saturating_add(call.duration().unwrap_or(0));
        end - if call.blocks() { self.latest_queued_end.clamp(call.start, end) } else { call.start }
    }
}
