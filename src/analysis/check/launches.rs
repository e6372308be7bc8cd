//! What the checks inside kernels tell the checks of commands about a launch.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::finding::{Finding, counted};
use crate::model::Key;

pub type Bytes = rangemap::RangeSet<u64>;

/// It is filled once the launch has ended, or once it is clear that no log will come.
pub type EvidenceSlot = Arc<OnceLock<Evidence>>;

/// What is known about a launch as it is queued.
pub struct LaunchFacts {
    /// By the index of the argument.
    pub reach: Option<Arc<[Option<Reach>]>>,
    /// Whether some launches of this kernel are logged.
    pub is_sampled: bool,
    /// Whether its atomics may decide where it writes, as when it appends to a list.
    pub may_append: bool,
    pub evidence: Option<EvidenceSlot>,
}

/// The bytes of an argument outside which a launch certainly reads nothing, and writes nothing.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    pub reads: Range<u64>,
    pub writes: Range<u64>,
}

/// What a launch's log has shown.
#[derive(Default)]
pub struct Evidence {
    pub seen: Vec<Seen>,
    pub first_reads: Vec<FirstReads>,
}

/// The bytes of one buffer or allocation that a launch has certainly used.
pub struct Seen {
    pub root: Key,
    pub reads: Bytes,
    pub writes: Bytes,
    pub has_all_reads: bool,
    pub has_all_writes: bool,
}

/// One site's reads of bytes that the launch had not written itself.
pub struct FirstReads {
    pub root: Key,
    pub judge: Box<Judge>,
}

/// Takes the bytes that were unwritten as the launch began.
pub type Judge = dyn Fn(&Bytes) -> Option<Finding> + Send + Sync;

impl Reach {
    pub fn add(&mut self, bytes: Range<u64>, reads: bool, writes: bool) {
        reads.then(|| self.reads = hull(&self.reads, &bytes));
        writes.then(|| self.writes = hull(&self.writes, &bytes));
    }
}

impl Evidence {
    pub fn of(&self, root: Key) -> Option<&Seen> {
        self.seen.iter().find(|seen| seen.root == root)
    }
}

/// The least range that holds both.
pub fn hull(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

pub fn intersection<'a>(bytes: &'a Bytes, range: &'a Range<u64>) -> impl Iterator<Item = Range<u64>> + 'a {
    let parts = bytes.overlapping(range).map(|part| part.start.max(range.start)..part.end.min(range.end));
    parts.filter(|part| !part.is_empty())
}

/// The first range as in `bytes 16..64`, counted from `start`, and a line about the others. `None` if there is none.
pub fn describe_bytes(bytes: &Bytes, start: u64) -> Option<(String, String)> {
    let (first, last) = (bytes.first()?, bytes.last()?);
    let others = counted(bytes.len() as u64 - 1, "more range");
    let rest = (first != last).then(|| format!("the same holds for {others}, up to byte {}\n", last.end - start));
    Some((format!("bytes {}..{}", first.start - start, first.end - start), rest.unwrap_or_default()))
}
