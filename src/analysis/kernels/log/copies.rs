//! Checks a work-group's asynchronous copies.
//!
//! Any work-item may carry out any part of a copy. So a copy races with the accesses of each work-item from the last
//! barrier before it until that work-item has waited. A wait is for all copies so far, unless the log tells which events both use.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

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

/// A copy that a work-item has begun.
struct Unawaited {
    index: usize,
    point: u32,
    /// Stands for the variable or the element that has its event.
    slot: Option<u32>,
}

/// Takes the value of [`PointKind::Events`]: a variable, and a byte each for an index and a count. `None` if they do not fit.
fn slots_in(value: u32) -> Option<Range<u32>> {
    let (first, count) = (value >> 8, value & 255);
    ((first & 255) + count < 255).then_some(first..first + count)
}

impl Copies {
    pub fn check(&mut self, group: &Group, sites: &[Site], points: &[Point]) {
        let items = group.items();
        let copies = items.first().map(|events| made_by(events, sites, points)).unwrap_or_default();
        let writes = |site: u32| sites[site as usize].access == kernels::Access::Write;
        for (item, events) in (group.first_item..).zip(&items) {
            let (mut phase, mut begun, mut slots, mut unawaited) = (0, 0, None, Vec::<Unawaited>::new());
            for event in *events {
                match *event {
                    Event::Point { point, value } => match points[point as usize].kind {
                        PointKind::Barrier => phase += 1,
                        PointKind::Events => slots = slots_in(value),
                        PointKind::Copy => {
                            unawaited.push(Unawaited {
                                index: begun,
                                point,
                                slot: slots.take().map(|slots| slots.start),
                            });
                            begun += 1;
                        }
                        PointKind::Wait => {
                            self.misused.extend((begun == 0).then_some(point));
                            let named = slots.take();
                            unawaited.retain(|copy| {
                                named.as_ref().zip(copy.slot).is_some_and(|(named, slot)| !named.contains(&slot))
                            });
                        }
                        _ => {}
                    },
                    Event::Cut => unawaited.clear(),
                    Event::Access(access) => {
                        let usage = sites[access.site as usize].usage;
                        if usage.is_copy || matches!(usage.part, Part::Some | Part::Unknown) {
                            continue;
                        }
                        let indices = unawaited.iter().map(|copy| copy.index).chain(begun..).take(MAX_ACTIVE);
                        let active = indices.map_while(|index| Some((index, copies.get(index)?)));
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
            self.misused.extend(unawaited.first().map(|copy| copy.point));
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
