//! Checks a work-group's asynchronous copies.
//!
//! Any work-item may carry out any part of a copy. So a copy races with the accesses of each work-item from the last
//! barrier before it until that work-item has waited. A wait is taken to be for all copies so far.

use std::collections::{BTreeMap, BTreeSet};

use super::events::{Access, Event, Group};
use crate::analysis::check::Bytes;
use crate::analysis::kernels::{self, Part, Point, PointKind, Site};

/// An access is held against no more copies than this, the earliest that its work-item has not waited for.
const MAX_ACTIVE: usize = 16;

#[derive(Default)]
pub struct Copies {
    /// By the site of the access and that of the copy: the access, its work-item, and whether the copy had begun.
    pub races: BTreeMap<(u32, u32), (Access, u64, bool)>,
    /// Copies that a work-item has not waited for as it ends, and waits that no copy came before.
    pub misused: BTreeSet<u32>,
}

struct Copy {
    /// How many barriers came before it.
    phase: usize,
    /// Its source and its destination, each with its site and its memory.
    sides: BTreeMap<(u32, u16), Bytes>,
}

impl Copies {
    pub fn check(&mut self, group: &Group, sites: &[Site], points: &[Point]) {
        let items = group.items();
        let copies = items.first().map(|events| made_by(events, sites, points)).unwrap_or_default();
        let writes = |site: u32| sites[site as usize].access == kernels::Access::Write;
        for (item, events) in (group.first_item..).zip(&items) {
            let (mut phase, mut begun, mut awaited, mut unawaited) = (0, 0, 0, None);
            for event in *events {
                match *event {
                    Event::Point { point, .. } => match points[point as usize].kind {
                        PointKind::Barrier => phase += 1,
                        PointKind::Copy => (begun, unawaited) = (begun + 1, unawaited.or(Some(point))),
                        PointKind::Wait if begun == 0 => _ = self.misused.insert(point),
                        PointKind::Wait => (awaited, unawaited) = (begun, None),
                        _ => {}
                    },
                    Event::Cut => unawaited = None,
                    Event::Access(access) => {
                        let usage = sites[access.site as usize].usage;
                        if usage.is_copy || matches!(usage.part, Part::Some | Part::Unknown) {
                            continue;
                        }
                        let active = copies.iter().enumerate().skip(awaited).take(MAX_ACTIVE);
                        for (index, copy) in
                            active.filter(|(index, it)| *index < begun || it.phase <= phase && items.len() > 1)
                        {
                            for (&(site, memory), bytes) in &copy.sides {
                                if memory == access.memory
                                    && (writes(site) || writes(access.site))
                                    && bytes.overlaps(&access.range())
                                {
                                    self.races.entry((access.site, site)).or_insert((access, item, index < begun));
                                }
                            }
                        }
                    }
                }
            }
            self.misused.extend(unawaited);
        }
    }
}

/// Takes the events of the first work-item, which has logged the accesses of all copies.
fn made_by(events: &[Event], sites: &[Site], points: &[Point]) -> Vec<Copy> {
    let (mut copies, mut phase) = (Vec::<Copy>::new(), 0);
    for event in events {
        match (*event, copies.last_mut()) {
            (Event::Point { point, .. }, _) if points[point as usize].kind == PointKind::Barrier => phase += 1,
            (Event::Point { point, .. }, _) if points[point as usize].kind == PointKind::Copy => {
                copies.push(Copy { phase, sides: BTreeMap::new() })
            }
            (Event::Access(access), Some(copy)) if sites[access.site as usize].usage.is_copy => {
                copy.sides.entry((access.site, access.memory)).or_default().insert(access.range())
            }
            _ => {}
        }
    }
    copies
}
