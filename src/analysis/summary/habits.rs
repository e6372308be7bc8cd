//! Spots the sequences of calls that advice is about, in one process.

use crate::analysis::recent::Recent;
use crate::analysis::transfer::{Direction, Transfer};
use crate::trace::{Object, TINY_TRANSFER};

#[derive(Default)]
pub struct Habits {
    threads: Recent<u32, Thread, 4096>,
    /// By size: how many allocations were freed and not yet replaced, and how long the last took to free.
    freed: Recent<u64, (u64, u64), 4096>,
    /// How many commands were queued that are no tiny transfers.
    work: u64,
    /// The host may read SVM, USM or what is behind `CL_MEM_USE_HOST_PTR` with no call, so that any wait may be needed.
    pub shares_memory: bool,
}

#[derive(Default)]
struct Thread {
    since_wait: QueuedSinceWait,
    /// Whether there was a tiny write since the last launch, and a tiny read.
    tiny: [bool; 2],
    /// The process's `work` when this thread last waited.
    awaited_work: u64,
}

/// What a thread has queued since it last waited.
#[derive(Clone, Copy, Default)]
enum QueuedSinceWait {
    #[default]
    Nothing,
    /// Nothing, and that wait was for one launch alone.
    LoneLaunch(Round),
    OneLaunch {
        launch: Option<Launch>,
        start: u64,
    },
    More,
}

/// A launch's row and its kernel.
type Launch = (usize, Option<Object>);

/// A launch and the wait for it.
#[derive(Clone, Copy)]
pub struct Round {
    /// `None` if it is not to be counted.
    pub launch: Option<Launch>,
    pub start: u64,
    pub duration: u64,
    /// That of the wait.
    pub stack: u64,
}

impl Habits {
    /// Gives the round before this launch, if the thread took no result from it.
    #[inline]
    pub fn launched(&mut self, thread: u32, launch: Option<Launch>, start: u64) -> Option<Round> {
        let thread = self.threads.refresh(thread);
        let before = thread.since_wait;
        let is_first = matches!(before, QueuedSinceWait::Nothing | QueuedSinceWait::LoneLaunch(_));
        thread.since_wait = if is_first { QueuedSinceWait::OneLaunch { launch, start } } else { QueuedSinceWait::More };
        thread.tiny = [false; 2];
        self.work += 1;
        match before {
            QueuedSinceWait::LoneLaunch(round) if !self.shares_memory => Some(round),
            _ => None,
        }
    }

    pub fn waited(&mut self, thread: u32, end: u64, stack: u64) {
        let thread = self.threads.refresh(thread);
        thread.awaited_work = self.work;
        thread.since_wait = match thread.since_wait {
            QueuedSinceWait::OneLaunch { launch, start } => {
                QueuedSinceWait::LoneLaunch(Round { launch, start, duration: end.saturating_sub(start), stack })
            }
            QueuedSinceWait::LoneLaunch(round) => QueuedSinceWait::LoneLaunch(round),
            _ => QueuedSinceWait::Nothing,
        };
    }

    /// Takes any command but a launch. If it is a tiny transfer that could have gone with an earlier one, gives how
    /// much of its call's `duration` that would surely have saved.
    pub fn enqueued(&mut self, thread: u32, transfer: Option<Transfer>, duration: u64) -> Option<u64> {
        let thread = self.threads.refresh(thread);
        thread.since_wait = QueuedSinceWait::More;
        let way = match transfer {
            Some(Transfer { direction: Direction::HostToDevice, bytes: Some(..=TINY_TRANSFER), .. }) => Some(0),
            Some(Transfer { direction: Direction::DeviceToHost, bytes: Some(..=TINY_TRANSFER), .. }) => Some(1),
            _ => None,
        };
        self.work += u64::from(way.is_none());
        // A blocking call also waits for the kernels before it, and so would the one call that took its place.
        let waits_for_work = transfer.is_some_and(|transfer| transfer.blocking)
            && std::mem::replace(&mut thread.awaited_work, self.work) != self.work;
        std::mem::replace(&mut thread.tiny[way?], true).then_some(if waits_for_work { 0 } else { duration })
    }

    pub fn freed(&mut self, size: u64, duration: u64) {
        let (spare, latest) = self.freed.refresh(size);
        (*spare, *latest) = (*spare + 1, duration);
    }

    /// If a freed allocation would have served in place of this one, gives the time that freeing it took.
    pub fn allocated(&mut self, size: u64) -> Option<u64> {
        let (spare, latest) = self.freed.refresh(size);
        *spare = spare.checked_sub(1)?;
        Some(*latest)
    }
}
