//! Finds the reads of bytes that their own work-group has not written before.
//!
//! In local memory such a read is a bug. In global memory it is one if no earlier command has written the bytes either.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::events::{self, Event, Group};
use super::shadow::Shadow;
use crate::analysis::check::Bytes;
use crate::analysis::kernels::{self, Part, Point, PointKind, Site};

/// Further reads are not kept.
const MAX_READS: usize = 1 << 18;

/// The bytes of a read that its group has not written, and its work-item.
pub type FirstRead = (Range<u64>, u64);

#[derive(Default)]
pub struct FirstReads {
    /// By site and object.
    pub found: BTreeMap<(u32, u16), Vec<FirstRead>>,
    count: usize,
    /// The latest work-item that has written each byte, plus one.
    writers: Shadow<u32>,
}

/// What is known of a memory as the launch begins.
pub trait Before {
    /// The bytes that may be unwritten, unless there are none.
    fn unwritten(&self, memory: u16) -> Option<&Bytes>;
    fn may_be_written_by_launch(&self, memory: u16) -> bool;
}

impl FirstReads {
    pub fn check(&mut self, group: &Group, sites: &[Site], points: &[Point], before: &impl Before) {
        self.writers.clear();
        let (mut is_over, mut candidates) = (false, Vec::new());
        let is_barrier = |point: u32, _| matches!(points[point as usize].kind, PointKind::Barrier);
        events::for_each_phase(&group.items(), is_barrier, |phase| {
            if is_over {
                return;
            }
            is_over = phase.iter().any(|events| events.last().is_some_and(Event::is_cut));
            for (item, access) in events::accesses(group.first_item, phase) {
                let Some(unwritten) = before.unwritten(access.memory) else { continue };
                let Site { access: direction, usage, .. } = &sites[access.site as usize];
                // An update makes nothing of no value.
                if *direction == kernels::Access::Write && !usage.reads {
                    self.writers.update(access.memory, access.range(), |writer, _| *writer = item as u32 + 1);
                    continue;
                }
                // Another group may have written it, and said so with an atomic.
                let may_be_given = || {
                    !access.is_local
                        && access.across_groups.is_after_acquire()
                        && before.may_be_written_by_launch(access.memory)
                };
                let may_be_unwritten = access.is_local || unwritten.overlaps(&access.range());
                if usage.part != Part::Some && may_be_unwritten && !may_be_given() {
                    let missing = self.missing(access.memory, access.range(), usage.is_scalar, |writer| writer == 0);
                    candidates.extend(missing.into_iter().map(|bytes| (item, *access, bytes)));
                }
            }
            // Another work-item's write in the same phase is a race, or comes first in lockstep. A cut may hide it.
            for (item, access, bytes) in candidates.drain(..).filter(|(_, access, _)| !(is_over && access.is_local)) {
                let is_scalar = sites[access.site as usize].usage.is_scalar;
                let missing =
                    self.missing(access.memory, bytes, is_scalar, |writer| writer == 0 || writer == item as u32 + 1);
                for bytes in missing.into_iter().take(MAX_READS - self.count) {
                    self.found.entry((access.site, access.object)).or_default().push((bytes, item));
                    self.count += 1;
                }
            }
        });
    }

    /// The parts of these bytes that are missing. Those of a vector or a struct count only if all are.
    fn missing(
        &mut self,
        memory: u16,
        all: Range<u64>,
        is_scalar: bool,
        is_missing: impl Fn(u32) -> bool,
    ) -> SmallVec<[Range<u64>; 2]> {
        let mut parts = SmallVec::<[Range<u64>; 2]>::new();
        self.writers.update(memory, all.clone(), |writer, bytes| match parts.last_mut() {
            _ if !is_missing(*writer) => {}
            Some(last) if last.end == bytes.start => last.end = bytes.end,
            _ => parts.push(bytes),
        });
        parts.retain(|part| is_scalar || *part == all);
        parts
    }
}
