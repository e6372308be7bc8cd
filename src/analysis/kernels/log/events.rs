//! What the work-items of one group have done, each in its own order.

use std::ops::Range;

pub const LOCAL_FENCE: u32 = 1;
pub const GLOBAL_FENCE: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Access(Access),
    /// A barrier's value is its fences, and above them a sub-group's size. A condition's is whether it holds.
    Point {
        point: u32,
        value: u32,
    },
    /// The log has nothing further of this work-item.
    Cut,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub site: u32,
    pub object: u16,
    /// Objects that share their bytes have the same memory. `offset` counts from its start.
    pub memory: u16,
    pub offset: u64,
    pub bytes: u16,
    pub value: u32,
    pub is_local: bool,
    /// Where atomics may order it against the other work-items of its group, and against other groups.
    pub in_group: Ordering,
    pub across_groups: Ordering,
}

/// Two accesses may be ordered if one comes before a release and the other after an acquire.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ordering(u8);

#[derive(Default)]
pub struct Group {
    /// The number of its first work-item in the launch.
    pub first_item: u64,
    /// How many records it has taken in the log.
    pub records: u32,
    /// In the order of the work-items.
    events: Vec<Event>,
    /// Where each work-item's events end.
    ends: Vec<usize>,
    unsorted: Vec<(u32, Event)>,
}

impl Access {
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + u64::from(self.bytes)
    }

    pub fn fence(&self) -> u32 {
        if self.is_local { LOCAL_FENCE } else { GLOBAL_FENCE }
    }
}

impl Ordering {
    pub fn new(is_after_acquire: bool, is_before_release: bool) -> Self {
        Self(u8::from(is_after_acquire) | u8::from(is_before_release) << 1)
    }

    pub fn is_after_acquire(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn may_order(self, other: Self) -> bool {
        self.0 & other.0 >> 1 | other.0 & self.0 >> 1 != 0
    }
}

impl Event {
    pub fn access(&self) -> Option<&Access> {
        if let Self::Access(access) = self { Some(access) } else { None }
    }

    pub fn is_cut(&self) -> bool {
        matches!(self, Self::Cut)
    }
}

impl Group {
    /// Takes events with their local ids. Each work-item's must be in its own order.
    pub fn fill(&mut self, first_item: u64, items: usize, events: impl Iterator<Item = (u32, Event)>) {
        self.first_item = first_item;
        self.unsorted.clear();
        self.unsorted.extend(events.filter(|(item, _)| (*item as usize) < items));
        self.ends.clear();
        self.ends.resize(items, 0);
        self.unsorted.iter().for_each(|(item, _)| self.ends[*item as usize] += 1);
        self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        self.events.resize(self.unsorted.len(), Event::Cut);
        for &(item, event) in &self.unsorted {
            self.events[self.ends[item as usize]] = event;
            self.ends[item as usize] += 1;
        }
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        [0].into_iter().chain(self.ends.iter().copied()).zip(&self.ends).map(|(start, &end)| start..end)
    }

    /// Each work-item's events.
    pub fn items(&self) -> Vec<&[Event]> {
        self.ranges().map(|range| &self.events[range]).collect()
    }

    pub fn for_each_item_mut(&mut self, mut visit: impl FnMut(&mut [Event])) {
        self.ranges().collect::<Vec<_>>().into_iter().for_each(|range| visit(&mut self.events[range]));
    }
}

/// Visits what these work-items do between the points that `ends` picks. Each part includes the point that ends it.
pub fn for_each_phase<'a>(
    items: &[&'a [Event]],
    ends: impl Fn(u32, u32) -> bool,
    mut visit: impl FnMut(&[&'a [Event]]),
) {
    let (mut rest, mut phase) = (items.to_vec(), items.to_vec());
    let is_end = |event: &Event| matches!(*event, Event::Point { point, value } if ends(point, value));
    while rest.iter().any(|events| !events.is_empty()) {
        for (part, rest) in phase.iter_mut().zip(&mut rest) {
            (*part, *rest) = rest.split_at(rest.iter().position(is_end).map_or(rest.len(), |at| at + 1));
        }
        visit(&phase);
    }
}

/// The accesses of these work-items in their order, each with its work-item's number.
pub fn accesses<'a>(first_item: u64, items: &'a [&'a [Event]]) -> impl Iterator<Item = (u64, &'a Access)> {
    (first_item..).zip(items).flat_map(|(item, events)| events.iter().filter_map(move |it| Some((item, it.access()?))))
}
