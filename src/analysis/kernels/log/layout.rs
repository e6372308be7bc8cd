//! The bytes of a log, as `device.cl` writes them.
//!
//! A log has a header, the records, and a table. Each logged work-group has a *slot*: an equal share of the records, and
//! two words in the table, for its count of records and its number plus one. The header has the number of slots and
//! the local size. A record is four words:
//!
//! | Word | An access | A point |
//! |---|---|---|
//! | 0 | The site, above 14 bits for the object | The point, above [`POINT`] |
//! | 1 | 8 high bits of the offset, 10 for the size, 14 for the local id | The local id |
//! | 2 | The rest of the offset | Its value |
//! | 3 | A digest of the value that it stores, or for a profile its path | |

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};

use super::events::{Access, Event, GLOBAL_FENCE, Group, LOCAL_FENCE};
use crate::analysis::kernels::descriptor::{NULL, OBJECT_MASK};
use crate::analysis::kernels::{Part, WorkSize};

const HEADER_WORDS: usize = 32;
/// No access through a null pointer is logged, so its number is free.
const POINT: u32 = NULL;
/// In place of a work-item's last record, if it has used up its share.
const CUT: u32 = u32::MAX << 14 | POINT;
/// A program with more sites or points cannot be logged.
pub const MAX_SITES: usize = (1 << 18) - 1;
const MAX_ITEMS: u32 = 1 << 14;
/// A larger access takes several records.
const MAX_BYTES: u32 = 512;
pub const MIN_SLOTS: u32 = 9;
/// The first two work-groups, the last two, and the one below the first.
const EDGE_SLOTS: usize = 5;
/// These bits of a path say for how many rounds of its loops it stands, as a power of two. With all set, it is not logged.
pub const PATH_WEIGHT_MASK: u32 = 31;

/// A twin that can tell adds this to a work-group's count of records once all its work-items have ended.
const HAS_ENDED: u32 = 1 << 31;

pub const CONSTANTS: [(&str, u64); 10] = [
    ("HAS_ENDED", HAS_ENDED as u64),
    ("PATH_WEIGHT_MASK", PATH_WEIGHT_MASK as u64),
    ("HEADER_WORDS", HEADER_WORDS as u64),
    ("POINT", POINT as u64),
    ("CUT", CUT as u64),
    ("MAX_ITEMS", MAX_ITEMS as u64),
    ("MAX_BYTES", MAX_BYTES as u64),
    ("MIN_SLOTS", MIN_SLOTS as u64),
    ("LOCAL_FENCE", LOCAL_FENCE as u64),
    ("GLOBAL_FENCE", GLOBAL_FENCE as u64),
];

/// Which work-groups a twin logs, and in how much room.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Sample {
    /// If `count` is not zero, only these work-groups run, and each has a slot.
    pub first: u32,
    pub count: u32,
    /// Otherwise all run, and the slots hold about this many work-items.
    pub budget: u32,
    /// Chooses among the work-groups.
    pub seed: u32,
    /// How many records the log has room for, and how many slots.
    pub capacity: u32,
    pub max_slots: u32,
    /// A bit for each object from `first_object` on of which one access at each site is enough.
    pub first_object: u32,
    pub needs_one: u64,
    /// Whether the twin has copies of the buffers, and so prints nothing and writes no image.
    pub is_on_copies: bool,
}

/// An access as the twin has seen it.
pub struct RawAccess {
    pub site: u32,
    pub object: u32,
    pub offset: u64,
    pub bytes: u32,
    pub value: u32,
}

/// How a launch's work-items are numbered: by their group, and then by their place in a group of the full size.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub size: WorkSize,
    pub local: [u64; 3],
}

pub struct Log<'a> {
    pub sample: Sample,
    pub bytes: &'a [u8],
}

impl Sample {
    pub fn argument(&self) -> [u32; 8] {
        let Self { first, count, budget, seed, capacity, first_object, needs_one, .. } = *self;
        let flagged = first_object | u32::from(self.is_on_copies) << 31;
        [first, count, budget, capacity, flagged, needs_one as u32, (needs_one >> 32) as u32, seed]
    }

    pub fn bytes(&self) -> usize {
        self.table().end
    }

    /// The header and the table must be zero as the twin starts.
    pub fn header(&self) -> std::ops::Range<usize> {
        0..4 * HEADER_WORDS
    }

    pub fn table(&self) -> std::ops::Range<usize> {
        let start = 4 * HEADER_WORDS + 16 * self.capacity as usize;
        start..start + 8 * self.max_slots as usize
    }
}

impl RawAccess {
    /// Takes the part that its site uses, and its object's memory with where the object begins in that.
    #[inline]
    pub(super) fn resolved(&self, part: Part, (memory, start): (u16, u64), is_local: bool) -> Access {
        let (skipped, bytes) =
            if let Part::Components(at, bytes) = part { (at, bytes) } else { (0, self.bytes as u16) };
        let (in_group, across_groups) = Default::default();
        Access {
            site: self.site,
            object: self.object as u16,
            memory,
            offset: start + self.offset + u64::from(skipped),
            bytes: bytes.max(1),
            value: self.value,
            is_local,
            in_group,
            across_groups,
        }
    }
}

impl Grid {
    fn groups_across(&self) -> [u64; 3] {
        [0, 1, 2].map(|at| self.size.global[at].div_ceil(self.local[at]))
    }

    pub fn groups(&self) -> u64 {
        self.groups_across().iter().product()
    }

    pub fn group_size(&self) -> u64 {
        self.local.iter().product()
    }

    pub fn group_id(&self, group: u64) -> [u64; 3] {
        coordinates(group, self.groups_across())
    }

    /// The last work-group in each dimension may be smaller.
    pub(super) fn size_of(&self, group: u64) -> [u64; 3] {
        let id = self.group_id(group);
        [0, 1, 2].map(|at| self.local[at].min(self.size.global[at] - id[at] * self.local[at]))
    }

    pub fn global_id(&self, item: u64) -> [u64; 3] {
        let group = item / self.group_size();
        let (group_id, local_id) = (self.group_id(group), coordinates(item % self.group_size(), self.size_of(group)));
        [0, 1, 2].map(|at| self.size.offset[at].wrapping_add(group_id[at] * self.local[at] + local_id[at]))
    }

    /// As in `(3, 0)`.
    pub fn name(&self, item: u64) -> String {
        self.size.tuple(self.global_id(item))
    }
}

fn coordinates(index: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [index % width, index / width % height, index / width / height]
}

fn words<const N: usize>(bytes: &[u8]) -> [u32; N] {
    std::array::from_fn(|at| u32::from_ne_bytes(bytes.as_chunks().0[at]))
}

impl Log<'_> {
    /// `None` unless the first work-group has been logged.
    pub fn grid(&self, size: WorkSize) -> Option<Grid> {
        let [_, local @ ..] = words::<4>(self.bytes).map(u64::from);
        let fits = (0..3).all(|at| (1..=size.global[at]).contains(&local[at]));
        Some(Grid { size, local }).filter(|grid| fits && grid.group_size() <= MAX_ITEMS.into())
    }

    fn slots(&self) -> usize {
        words::<1>(self.bytes)[0].clamp(1, self.sample.max_slots.max(1)) as usize
    }

    /// Each slot that is used, with its count of records and its work-group.
    fn table(&self, grid: &Grid) -> impl Iterator<Item = (usize, u32, u64)> {
        let entries = self.bytes[self.sample.table()].chunks_exact(8).take(self.slots()).map(words).enumerate();
        entries.filter_map(|(slot, [count, number])| {
            Some((slot, count, u64::from(number).checked_sub(1).filter(|&it| it < grid.groups())?))
        })
    }

    /// For how many of the launch's work-groups each logged one stands, by its number. Those at the edges are always
    /// logged, and often unlike the others, so they stand only for themselves.
    pub fn weights(&self, grid: &Grid) -> BTreeMap<u64, u64> {
        let (edges, others): (Vec<_>, Vec<_>) = self.table(grid).partition(|(slot, ..)| *slot < EDGE_SLOTS);
        let (rest, count) = (grid.groups().saturating_sub(edges.len() as u64), others.len() as u64);
        let others = (0..).zip(others).map(|(index, (.., number))| (number, (rest + index) / count));
        edges.into_iter().map(|(.., number)| (number, 1)).chain(others).collect()
    }

    /// Visits each logged work-group. `resolve` drops an access that is of no interest. In a log that `is_growing`,
    /// each work-item counts as cut until its group is known to have ended.
    pub fn for_each_group(
        &self,
        grid: &Grid,
        points: usize,
        is_growing: bool,
        mut resolve: impl FnMut(RawAccess) -> Option<Event>,
        mut visit: impl FnMut(&mut Group),
    ) {
        let (share, mut group) = (self.sample.capacity as usize / self.slots(), Group::default());
        let records = self.bytes[self.sample.header().end..self.sample.table().start].as_chunks::<16>().0;
        for (slot, count, number) in self.table(grid) {
            let (count, is_growing) = (count & !HAS_ENDED, is_growing && count & HAS_ENDED == 0);
            let own = records[slot * share..][..share.min(count as usize)].iter().map(|record| words(record));
            let decode = |[what, who, low, value]: [u32; 4]| {
                let event = match (what >> 14, what & OBJECT_MASK) {
                    _ if what == CUT => Event::Cut,
                    (point, POINT) => ((point as usize) < points).then_some(Event::Point { point, value: low })?,
                    (site, object) => {
                        let offset = u64::from(who >> 24) << 32 | u64::from(low);
                        resolve(RawAccess { site, object, offset, bytes: who >> 14 & 0x3FF, value })?
                    }
                };
                Some((who % MAX_ITEMS, event))
            };
            let items = grid.size_of(number).iter().product::<u64>() as u32;
            let cuts = (0..items).filter(|_| is_growing || count as usize > share).map(|item| (item, Event::Cut));
            let events = own.take_while(|record| record[0] | record[1] != 0).filter_map(decode);
            group.fill(number * grid.group_size(), items as usize, events.chain(cuts));
            group.records = count;
            visit(&mut group);
        }
    }
}
