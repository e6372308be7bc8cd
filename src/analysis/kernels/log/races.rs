//! Finds accesses of different work-items that nothing orders.
//!
//! The same scan runs at three levels, each with its own *owners*: the work-groups of a launch, the sub-groups of a
//! group between two barriers, and the work-items of a sub-group. One owner's accesses are scanned before the next one's,
//! so it is enough to keep each byte's first read and first write: any later conflict is with those too.

use std::collections::BTreeMap;
use std::ops::Range;

use super::events::{self, Access, Event, GLOBAL_FENCE, Group, LOCAL_FENCE, Ordering};
use super::shadow::Shadow;
use crate::analysis::kernels::{self, Part, Point, PointKind, Site};
use crate::trace::NumberMap;

/// Past this size, what earlier work-groups have done is forgotten.
const MAX_SHADOW_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    SubGroup,
    Group,
    Launch,
}

/// The later ones are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    UnlessAtomicsOrder,
    UnlessSameValue,
    UnlessInLockstep,
    /// Both accesses are of one site, which work-items in lockstep may reach together or at different times.
    UnlessInTurn,
    Certain,
}

#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub verdict: Verdict,
    pub level: Level,
    /// The site and the work-item of each access. Within a group, they are in the order of the code as it runs.
    pub sides: [(u32, u64); 2],
    pub access: Access,
    /// A barrier between the two that lacks their memory's fence.
    pub weak_barrier: Option<u32>,
}

pub struct Races<'a> {
    sites: &'a [Site],
    points: &'a [Point],
    /// How many work-items this device runs in lockstep.
    lockstep: u64,
    /// The sites that read a value only to prepare or follow up an atomic on it, as before `atomic_cmpxchg`.
    peeks: NumberMap<u32, ()>,
    across_groups: Shadow<Cell>,
    within_group: Shadow<Cell>,
    /// A work-item that writes each byte in the phase, plus one.
    writers: Shadow<u32>,
    /// The worst for each pair of sites, the lower first.
    pub found: BTreeMap<(u32, u32), Race>,
    pub has_forgotten: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    None,
    Read,
    /// It does not race with atomics.
    Peek,
    Atomic,
    Store,
    /// A write whose value is not known.
    Write,
    /// A write that depends on the old value, or several with different values.
    Update,
}

#[derive(Clone, Copy, Default)]
struct Stamp {
    item: u32,
    site: u32,
    value: u32,
    bytes: u16,
    kind: Kind,
    ordering: Ordering,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    read: Stamp,
    write: Stamp,
    /// The latest work-item that has stored the value of `write`.
    latest_writer: u32,
}

impl Cell {
    /// Adds an access by one of the work-items of `owner`, and gives the earlier one that it races with.
    #[inline]
    fn add(&mut self, new: Stamp, owner: &Range<u64>) -> Option<(Stamp, Verdict)> {
        let is_own = |item: u32| owner.contains(&item.into());
        let (Self { read, write, .. }, reads) = (*self, matches!(new.kind, Kind::Read | Kind::Peek));
        let is_plain_write = matches!(write.kind, Kind::Store | Kind::Write | Kind::Update);
        // It gets its owner's value, unless another writes a different one, which is a race of its own.
        if reads && is_plain_write && is_own(self.latest_writer) {
            return None;
        }
        let is_same_value = new.value == write.value && (new.bytes == write.bytes || new.value == 0);
        let with_write = match (write.kind, new.kind) {
            (Kind::None, _) | (Kind::Atomic, Kind::Atomic | Kind::Peek) => None,
            (Kind::Store, Kind::Store) if is_same_value => None,
            (Kind::Store, Kind::Store) if new.bytes == write.bytes => Some(Verdict::Certain),
            (Kind::Store | Kind::Write, Kind::Store | Kind::Write) => Some(Verdict::UnlessSameValue),
            _ => Some(Verdict::Certain),
        };
        let races_with_read =
            !reads && (read.kind == Kind::Read || read.kind == Kind::Peek && new.kind != Kind::Atomic);
        let race = match with_write.filter(|_| !is_own(write.item)) {
            Some(Verdict::Certain) => Some((write, Verdict::Certain)),
            _ if races_with_read && !is_own(read.item) => Some((read, Verdict::Certain)),
            other => other.map(|verdict| (write, verdict)),
        };

        if reads {
            if read.kind == Kind::None || read.kind == Kind::Peek && new.kind == Kind::Read {
                self.read = new;
            }
        } else if write.kind == Kind::None || is_own(write.item) && write.kind == Kind::Atomic {
            (self.write, self.latest_writer) = (new, new.item);
        } else if with_write.is_none() {
            self.latest_writer = new.item;
        } else if is_own(write.item) {
            self.write.kind = if with_write == Some(Verdict::Certain) { Kind::Update } else { Kind::Write };
        }
        race
    }
}

impl<'a> Races<'a> {
    pub fn new(sites: &'a [Site], points: &'a [Point], lockstep: u64) -> Self {
        let (peeks, across_groups, within_group, writers, found, has_forgotten) = Default::default();
        Self { sites, points, lockstep, peeks, across_groups, within_group, writers, found, has_forgotten }
    }

    pub fn check(&mut self, group: &Group, has_other_groups: bool) {
        let (items, first, points) = (group.items(), group.first_item, self.points);
        items.iter().for_each(|events| self.find_peeks(events));
        let is_barrier = |point: u32| matches!(points[point as usize].kind, PointKind::Barrier);
        let is_of_sub_group = |point: u32| matches!(points[point as usize].kind, PointKind::SubGroupBarrier);
        let sub_group = |event: &Event| match *event {
            Event::Point { point, value } if is_of_sub_group(point) => Some(u64::from(value >> 2).max(1)),
            _ => None,
        };
        let width = group.events().iter().find_map(sub_group).unwrap_or(self.lockstep);
        for fence in [LOCAL_FENCE, GLOBAL_FENCE] {
            let ends_for_group = |point, value| value & fence != 0 && is_barrier(point);
            let ends_for_sub_group = |point, value| value & fence != 0 && is_of_sub_group(point);
            events::for_each_phase(&items, ends_for_group, |phase| {
                if fence == GLOBAL_FENCE && has_other_groups {
                    self.scan(Level::Launch, fence, first, phase, items.len() as u64);
                }
                if !self.shares_written_bytes(fence, phase) {
                    return;
                }
                if items.len() as u64 > width {
                    self.scan(Level::Group, fence, first, phase, width);
                }
                for (first, members) in (first..).step_by(width as usize).zip(phase.chunks(width as usize)) {
                    let scan = |phase: &[&[Event]]| self.scan(Level::SubGroup, fence, first, phase, 1);
                    (width > 1).then(|| events::for_each_phase(members, ends_for_sub_group, scan));
                }
            });
        }
        if self.across_groups.bytes() > MAX_SHADOW_BYTES {
            self.across_groups.clear();
            self.has_forgotten = true;
        }
    }

    /// Whether one work-item writes a byte that another uses. Most phases have none, and this is cheaper than a scan.
    fn shares_written_bytes(&mut self, fence: u32, phase: &[&[Event]]) -> bool {
        let (sites, writers, mut is_shared, mut written) = (self.sites, &mut self.writers, false, 0u64);
        let accesses = |direction| {
            let is_wanted = move |it: &Access| it.fence() == fence && sites[it.site as usize].access == direction;
            events::accesses(1, phase).filter(move |(_, access)| is_wanted(access))
        };
        let bit = |access: &Access| 1 << (access.memory % 64);
        writers.clear();
        accesses(kernels::Access::Write).for_each(|(item, access)| {
            written |= bit(access);
            writers.update(access.memory, access.range(), |writer, _| {
                is_shared |= ![0, item as u32].contains(&std::mem::replace(writer, item as u32));
            });
        });
        if written != 0 && !is_shared {
            accesses(kernels::Access::Read).filter(|(_, access)| written & bit(access) != 0).for_each(
                |(item, access)| {
                    writers.update(access.memory, access.range(), |writer, _| {
                        is_shared |= ![0, item as u32].contains(writer)
                    });
                },
            );
        }
        is_shared
    }

    fn find_peeks(&mut self, events: &[Event]) {
        const NEARBY: usize = 8;
        let usage = |access: &Access| self.sites[access.site as usize].usage;
        for (at, event) in events.iter().enumerate() {
            let Some(atomic) = event.access().filter(|access| usage(access).is_atomic) else { continue };
            let end = if usage(atomic).can_acquire { events.len().min(at + NEARBY) } else { at };
            let nearby = events[at.saturating_sub(NEARBY)..end].iter().filter_map(Event::access);
            let is_same = |other: &&Access| (other.memory, other.offset) == (atomic.memory, atomic.offset);
            self.peeks.extend(nearby.filter(is_same).map(|other| (other.site, ())));
        }
    }

    /// `None` for an access whose bytes are not known exactly.
    #[inline]
    fn kind(&self, access: &Access) -> Option<Kind> {
        let Site { access: direction, usage, .. } = &self.sites[access.site as usize];
        let is_peek = || usage.is_atomic || usage.is_volatile || self.peeks.contains_key(&access.site);
        Some(match direction {
            _ if matches!(usage.part, Part::Some | Part::Unknown) => return None,
            kernels::Access::Read if is_peek() => Kind::Peek,
            kernels::Access::Read => Kind::Read,
            _ if usage.is_atomic => Kind::Atomic,
            _ if usage.reads => Kind::Update,
            _ if usage.has_value => Kind::Store,
            _ => Kind::Write,
        })
    }

    /// Each `width` work-items from `first` on are one owner.
    fn scan(&mut self, level: Level, fence: u32, first: u64, phase: &[&[Event]], width: u64) {
        let is_across = level == Level::Launch;
        self.within_group.clear();
        for (start, members) in (first..).step_by(width as usize).zip(phase.chunks(width as usize)) {
            for (item, access) in events::accesses(start, members).filter(|(_, access)| access.fence() == fence) {
                // Within its group, a copy has a check of its own.
                let kind = self.kind(access).filter(|_| is_across || !self.sites[access.site as usize].usage.is_copy);
                let Some(kind) = kind else { continue };
                let (shadow, ordering) = match is_across {
                    true => (&mut self.across_groups, access.across_groups),
                    false => (&mut self.within_group, access.in_group),
                };
                let Access { site, value, bytes, .. } = *access;
                let (new, mut race) = (Stamp { item: item as u32, site, value, bytes, kind, ordering }, None);
                shadow.update(access.memory, access.range(), |cell, _| {
                    let found = cell.add(new, &(start..start + width));
                    race = race.filter(|(_, verdict)| *verdict == Verdict::Certain).or(found).or(race);
                });
                if let Some((old, verdict)) = race {
                    self.add(level, [old, new], verdict, access, (first, phase));
                }
            }
        }
    }

    #[cold]
    fn add(&mut self, level: Level, both: [Stamp; 2], verdict: Verdict, access: &Access, phase: (u64, &[&[Event]])) {
        let [old, new] = both;
        let is_in_lockstep = level == Level::SubGroup && self.lockstep > 1;
        let verdict = match verdict {
            _ if old.ordering.may_order(new.ordering) => Verdict::UnlessAtomicsOrder,
            Verdict::Certain if is_in_lockstep && old.site != new.site => Verdict::UnlessInLockstep,
            Verdict::Certain if is_in_lockstep && self.sites[new.site as usize].usage.may_repeat => {
                Verdict::UnlessInTurn
            }
            other => other,
        };
        // No barrier mends a race between groups, so that is the one to show.
        let key = (old.site.min(new.site), old.site.max(new.site));
        if self
            .found
            .get(&key)
            .is_some_and(|known| (known.verdict, known.level == Level::Launch) >= (verdict, level == Level::Launch))
        {
            return;
        }
        let mut sides = both.map(|stamp| (stamp.site, u64::from(stamp.item)));
        sides.sort();
        let mut race = Race { verdict, level, sides, access: *access, weak_barrier: None };
        if level != Level::Launch {
            self.place(&mut race, sides.map(|(_, item)| phase.1[(item - phase.0) as usize]));
        }
        self.found.insert(key, race);
    }

    /// Finds out from the events of the two work-items which access comes first, and what lies between.
    fn place(&self, race: &mut Race, events: [&[Event]; 2]) {
        let bytes = race.access.range();
        let is_it = |site: u32, event: &Event| {
            event.access().is_some_and(|it| it.site == site && it.offset < bytes.end && bytes.start < it.range().end)
        };
        let places = [0, 1].map(|side| events[side].iter().position(|it| is_it(race.sides[side].0, it)).unwrap_or(0));
        // Both pass the same barriers and their conditions, so those tell how far each has got.
        let passed = [0, 1].map(|side| {
            let point = |event: &Event| if let Event::Point { point, .. } = *event { Some(point) } else { None };
            events[side][..places[side]].iter().filter_map(point).collect::<Vec<_>>()
        });
        let is_swapped = passed[0].len() > passed[1].len();
        let [fewer, more] = if is_swapped { [&passed[1], &passed[0]] } else { [&passed[0], &passed[1]] };
        let is_barrier = |&point: &u32| self.points[point as usize].kind == PointKind::Barrier;
        race.weak_barrier = more[fewer.len()..].iter().copied().find(is_barrier);
        race.sides.rotate_left(is_swapped.into());
    }
}

/// Marks the accesses that come after an atomic whose result is used, and those that come before any atomic.
pub fn mark_orderings(group: &mut Group, sites: &[Site], points: &[Point]) {
    let usage = |event: &Event| event.access().map(|access| sites[access.site as usize].usage);
    let acquires = |event: &Event| usage(event).is_some_and(|usage| usage.can_acquire);
    // What a work-item does after its cut is not known.
    let releases = |event: &Event| event.is_cut() || usage(event).is_some_and(|usage| usage.is_atomic);
    let is_barrier = |event: &Event| match *event {
        Event::Point { point, .. } => points[point as usize].kind == PointKind::Barrier,
        _ => false,
    };
    // A barrier passes both on to the whole group.
    let (mut first_acquire, mut last_release) = (usize::MAX, 0);
    for events in group.items() {
        for (phase, events) in events.split_inclusive(is_barrier).enumerate() {
            first_acquire = if events.iter().any(acquires) { first_acquire.min(phase) } else { first_acquire };
            last_release = if events.iter().any(releases) { last_release.max(phase) } else { last_release };
        }
    }
    group.for_each_item_mut(|events| {
        for (phase, events) in events.split_inclusive_mut(is_barrier).enumerate() {
            let (acquire, release) = (events.iter().position(acquires), events.iter().rposition(releases));
            for (at, event) in events.iter_mut().enumerate() {
                let Event::Access(access) = event else { continue };
                let (is_after, is_before) = (acquire.is_some_and(|it| it < at), release.is_some_and(|it| it > at));
                access.in_group = Ordering::new(is_after, is_before);
                access.across_groups =
                    Ordering::new(is_after || first_acquire < phase, is_before || last_release > phase);
            }
        }
    });
}
