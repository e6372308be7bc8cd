//! How far a window has come, and how many commands are on their way to the driver. Both are in one word, so that the
//! window cannot open or close just as a command slips by.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Waiting,
    /// A thread is waiting for the commands so far to end.
    Opening,
    Open,
    /// As `Opening`.
    Closing,
    Closed,
}

/// The stage is in the lowest bits, then comes the count of calls under way, and then that of all calls so far.
const UNDER_WAY: u64 = 1 << 3;
const BEGUN: u64 = 1 << 27;

#[derive(Default)]
#[repr(transparent)]
pub struct Phase(AtomicU64);

#[derive(Clone, Copy)]
pub struct Snapshot(u64);

/// A call that is under way until this is dropped.
pub struct Ticket<'a> {
    phase: &'a Phase,
    pub stage: Stage,
}

/// `Opening` or `Closing`. Dropping it goes back to the stage before.
pub struct Change<'a>(&'a Phase);

impl Stage {
    pub fn is_recorded(self) -> bool {
        matches!(self, Self::Open | Self::Closing)
    }

    pub fn is_changing(self) -> bool {
        matches!(self, Self::Opening | Self::Closing)
    }
}

impl Snapshot {
    #[inline]
    pub fn stage(self) -> Stage {
        let stages = [Stage::Waiting, Stage::Opening, Stage::Open, Stage::Closing];
        stages.get((self.0 % UNDER_WAY) as usize).copied().unwrap_or(Stage::Closed)
    }

    pub fn has_calls_under_way(self) -> bool {
        self.0 % BEGUN >= UNDER_WAY
    }
}

impl Phase {
    #[inline]
    pub fn now(&self) -> Snapshot {
        Snapshot(self.0.load(SeqCst))
    }

    #[inline]
    pub fn enter(&self) -> Ticket<'_> {
        Ticket { phase: self, stage: Snapshot(self.0.fetch_add(UNDER_WAY + BEGUN, SeqCst)).stage() }
    }

    /// `None` if another thread came first.
    pub fn leave(&self, stage: Stage) -> Option<Change<'_>> {
        let next = |word| (Snapshot(word).stage() == stage).then_some(word + 1);
        self.0.fetch_update(SeqCst, SeqCst, next).ok().map(|_| Change(self))
    }
}

impl Change<'_> {
    /// Goes on to the next stage, unless a call was under way at the time `then`, or has begun since.
    pub fn complete(self, then: Snapshot) -> Result<(), Self> {
        if then.has_calls_under_way() || self.0.0.compare_exchange(then.0, then.0 + 1, SeqCst, SeqCst).is_err() {
            return Err(self);
        }
        std::mem::forget(self);
        Ok(())
    }
}

impl Drop for Change<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticket<'_> {
    #[inline]
    fn drop(&mut self) {
        self.phase.0.fetch_sub(UNDER_WAY, SeqCst);
    }
}
