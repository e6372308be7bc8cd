//! What timing records of a command while the program waits for it.

use super::{Object, Values, Writer};

/// A command's end is recorded at once if it is watched, so a watched command without that record has not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandStatus {
    pub queue: Object,
    /// A ring may have dropped the call that made the queue.
    pub is_in_order: bool,
    /// Of the call that queued it.
    pub thread: u32,
    pub start: u64,
    pub change: StatusChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusChange {
    Watched,
    Ended,
    /// Its end will not be recorded after all.
    Unwatched,
}

impl CommandStatus {
    /// The values of a [command's record](super::record::COMMAND). One with times begins with a number instead.
    pub fn encode(&self) -> Writer {
        let mut out = Writer::default();
        out.object(self.queue);
        for number in [self.is_in_order.into(), self.thread.into(), self.start, self.change as u64] {
            out.number(number);
        }
        out
    }

    pub fn decode(mut values: Values<'_>) -> Option<Self> {
        Some(Self {
            queue: values.object()?,
            is_in_order: values.number()? != 0,
            thread: values.number()?.try_into().ok()?,
            start: values.number()?,
            change: match values.number()? {
                0 => StatusChange::Watched,
                1 => StatusChange::Ended,
                _ => StatusChange::Unwatched,
            },
        })
    }
}
