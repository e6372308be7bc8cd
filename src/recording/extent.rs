//! How much of a process's history its recording has.

use super::gap::{self, Cause, Gap};
use super::source::Piece;
use super::{RecordedProcess, Recording, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// A ring has dropped calls, but none from after this time on the process's clock.
    Since(u64),
    /// Calls may be missing anywhere, as with a filter or a pause.
    Partial,
    /// The last calls may be missing, so the recording does not show what the process came to.
    Broken,
}

impl Extent {
    /// The time from which on no call is missing.
    pub fn whole_since(self) -> u64 {
        match self {
            Self::Whole => 0,
            Self::Since(time) => time,
            Self::Partial | Self::Broken => u64::MAX,
        }
    }
}

impl Recording {
    /// Whether every call that is there has all those before it.
    pub fn has_all_earlier_calls(&self, process: &RecordedProcess) -> bool {
        let is_at_the_end = |gap: &Gap| gap.cause == Cause::CutShort || gap.message.contains(gap::STOPPED);
        !process.description.partial
            && process.gaps.iter().all(is_at_the_end)
            && (!self.store.is_packed(process.file) || self.gaps.iter().all(is_at_the_end))
    }

    /// Whether the process may still add to its file. A file of format 1, or one that is cut short, lacks checksums.
    pub fn may_grow(&self, process: &RecordedProcess) -> bool {
        matches!(process.state, State::Running | State::Unknown)
            && !self.store.is_packed(process.file)
            && process.pieces.iter().all(|piece| piece.checksum.is_some())
    }

    /// As far as reading has come.
    pub fn extent(&self, process: &RecordedProcess) -> Extent {
        let gaps = || self.gaps.iter().chain(&process.gaps);
        if gaps().any(|gap| gap.cause != Cause::NotKept || gap.message.contains(gap::STOPPED)) {
            Extent::Broken
        } else if process.description.partial || gaps().any(|gap| !gap.message.ends_with(gap::DROPPED)) {
            Extent::Partial
        } else if gaps().next().is_some() {
            Extent::Since(whole_since(&process.pieces))
        } else {
            Extent::Whole
        }
    }
}

/// A ring reuses first the slot that was filled first. So nothing is missing from after the moment at which a thread
/// filled a chunk that is still there, and began its next. `pieces` are by thread, and then in order.
pub(super) fn whole_since(pieces: &[Piece]) -> u64 {
    let threads = pieces.chunk_by(|a, b| a.thread == b.thread);
    let seconds = threads.filter_map(|pieces| pieces.iter().find(|piece| piece.sequence != pieces[0].sequence));
    let times = pieces.iter().map(|piece| piece.time);
    seconds.map(|piece| piece.time).min().or(times.max()).unwrap_or(0).max(1)
}
