//! Puts the accesses of a log together into the requests of warps, and adds up what those cost.
//!
//! Work-items make an access together if they are at the same site with the same *path*: through the same calls, and in
//! the same round of each loop. The twin logs a digest of that in place of a stored value. It leaves out most rounds of
//! a long loop, so a path also says how many it stands for.

use std::collections::{BTreeMap, HashMap};

use super::events::{self, Access, Event, Group};
use super::layout::{Grid, Log, PATH_WEIGHT_MASK, RawAccess};
use crate::analysis::check::Excerpt;
use crate::analysis::kernels::memory_access::{AccessFigures, Cost, MemoryModel, Operation, Stride};
use crate::analysis::kernels::{self, Instrumented, Part, Site, Space};
use crate::trace::NumberMap;

/// A regular pattern has shown its distance long before this many others.
const MAX_DISTANCES: usize = 64;

pub struct Requests<'a> {
    program: &'a Instrumented,
    model: MemoryModel,
    /// By site and object.
    tallies: BTreeMap<(u32, u16), Tally>,
    /// The first site at each place. A macro may put many there.
    sites: HashMap<(&'a str, u32, u32, &'a str, u8), u32>,
    pub groups: u64,
    pub cut_groups: u64,
    /// The most records that the work-items of a group have had on average.
    pub records_per_item: u64,
    /// Whether some access was left out, since the log does not say which bytes it used or who made it.
    pub has_other_accesses: bool,
}

#[derive(Default)]
struct Tally {
    bytes: u16,
    requests: u64,
    cost: Cost,
    stride: Distances,
    row_stride: Distances,
    step: Distances,
}

#[derive(Default)]
struct Distances {
    counts: BTreeMap<i64, u128>,
    total: u128,
}

/// One access of one work-item. Sorting brings those together that belong to the same requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Made {
    site: u32,
    object: u16,
    path: u32,
    /// How often its work-item has been here with this path before, as it has in a loop that `goto` makes.
    repeat: u32,
    item: u32,
    offset: u64,
    bytes: u16,
}

impl Distances {
    fn add(&mut self, from: u64, to: u64, weight: u64) {
        let (distance, weight) = (to.wrapping_sub(from) as i64, u128::from(weight));
        self.total += weight;
        if self.counts.len() < MAX_DISTANCES || self.counts.contains_key(&distance) {
            *self.counts.entry(distance).or_default() += weight;
        }
    }

    /// The distance that two thirds have.
    fn usual(&self) -> Stride {
        match self.counts.iter().find(|(_, count)| **count * 3 >= self.total * 2) {
            Some((&distance, _)) => Stride::Bytes(distance),
            None if self.total == 0 => Stride::Unknown,
            None => Stride::Irregular,
        }
    }
}

fn operation(site: &Site) -> Operation {
    match site.access {
        _ if site.usage.is_atomic && !site.usage.is_volatile => Operation::Atomic,
        kernels::Access::Read => Operation::Read,
        kernels::Access::Write if site.usage.reads => Operation::Update,
        kernels::Access::Write => Operation::Write,
    }
}

/// An access inside a macro may be marked by a few of the macro's arguments, which say nothing.
fn is_spelt_out(Excerpt { marked, .. }: &Excerpt) -> bool {
    marked.starts_with(|it: char| it.is_alphabetic() || "_*(".contains(it)) && marked.contains(char::is_alphabetic)
}

impl<'a> Requests<'a> {
    pub fn new(program: &'a Instrumented, model: MemoryModel) -> Self {
        let (tallies, sites, groups, cut_groups, records_per_item, has_other_accesses) = Default::default();
        Self { program, model, tallies, sites, groups, cut_groups, records_per_item, has_other_accesses }
    }

    /// `start` gives where an object begins in its allocation, which is taken to be aligned.
    pub fn read(&mut self, log: &Log<'_>, grid: &Grid, start: impl Fn(u32) -> u64) {
        let (program, mut has_other_accesses) = (self.program, false);
        let resolve = |raw: RawAccess| {
            let site = program.sites.get(raw.site as usize).filter(|site| site.usage.part != Part::Unknown);
            let known = site.zip(program.objects.get(raw.object as usize));
            has_other_accesses |= known.is_none();
            let (site, object) = known.filter(|(_, object)| object.space != Space::Private)?;
            let place = (raw.object as u16, start(raw.object));
            Some(Event::Access(raw.resolved(site.usage.part, place, object.space == Space::Local)))
        };
        let weights = log.weights(grid);
        log.for_each_group(grid, 0, false, resolve, |group| {
            let number = group.first_item / grid.group_size();
            self.add(group, grid.size_of(number), weights[&number]);
        });
        self.has_other_accesses |= has_other_accesses;
    }

    /// The group stands for `groups` of the launch.
    fn add(&mut self, group: &Group, local: [u64; 3], groups: u64) {
        let (items, width) = (group.items(), self.model.width);
        let is_cut = |events: &&&[Event]| events.last().is_some_and(Event::is_cut);
        let cut_in_warp: Vec<_> = items.chunks(width as usize).map(|warp| warp.iter().filter(is_cut).count()).collect();
        self.groups += 1;
        self.cut_groups += u64::from(cut_in_warp.iter().any(|&count| count > 0));
        self.records_per_item = self.records_per_item.max(u64::from(group.records).div_ceil(items.len() as u64));

        let row = local.into_iter().find(|&length| length > 1).unwrap_or(1) as u32;
        let (all, model) = (self.sorted(&items), self.model);
        let together = |it: &Made| (it.site, it.object, it.path, it.repeat);
        for made in all.chunk_by(|a, b| together(a) == together(b)) {
            let Made { site, object, path, bytes, .. } = made[0];
            let is_local = self.program.objects[usize::from(object)].space == Space::Local;
            let is_update = operation(&self.program.sites[site as usize]) == Operation::Update;
            let (tally, weight) =
                (self.tally(site, object), groups << (path & PATH_WEIGHT_MASK) << u32::from(is_update));
            tally.bytes = tally.bytes.max(bytes);
            for (at, one) in made.iter().enumerate() {
                let next = made.get(at + 1).filter(|next| next.item == one.item + 1 && next.item % row != 0);
                next.inspect(|next| tally.stride.add(one.offset, next.offset, weight));
                let below = made.binary_search_by_key(&(one.item + row), |it| it.item).ok();
                below.inspect(|&at| tally.row_stride.add(one.offset, made[at].offset, weight));
            }
            // A work-item whose log has ended may belong to any request that lacks it.
            let is_whole = |warp: &&[Made]| {
                let cut = warp.iter().filter(|it| is_cut(&&items[it.item as usize]));
                cut.count() == cut_in_warp[(warp[0].item / width) as usize]
            };
            for warp in made.chunk_by(|a, b| a.item / width == b.item / width).filter(is_whole) {
                let lane = |it: &Made| (it.item % width, it.offset..it.offset + u64::from(it.bytes));
                tally.requests = tally.requests.saturating_add(weight);
                tally.cost.add(model.cost(&warp.iter().map(lane).collect::<Vec<_>>(), is_local), weight);
            }
        }
    }

    /// Also notes each work-item's first step at each site.
    fn sorted(&mut self, items: &[&[Event]]) -> Vec<Made> {
        let (mut all, mut repeats, mut firsts) = (Vec::new(), NumberMap::default(), NumberMap::default());
        for (item, events) in (0..).zip(items) {
            repeats.clear();
            firsts.clear();
            for (_, &Access { site, object, offset, bytes, value: path, .. }) in events::accesses(0, &[*events]) {
                let repeat = repeats.entry(u64::from(site) << 32 | u64::from(path)).or_insert(0);
                all.push(Made { site, object, path, repeat: *repeat, item, offset, bytes });
                *repeat += 1;
                let (first, count) = firsts.entry(u64::from(site) << 16 | u64::from(object)).or_insert((offset, 0u32));
                *count += 1;
                if *count == 2 {
                    self.tally(site, object).step.add(*first, offset, 1);
                }
            }
        }
        all.sort_unstable();
        all
    }

    fn tally(&mut self, number: u32, object: u16) -> &mut Tally {
        let site @ Site { excerpt, .. } = &self.program.sites[number as usize];
        let (column, text) = if is_spelt_out(excerpt) { (excerpt.column, &*excerpt.marked) } else { (0, "") };
        let place = (&*excerpt.file, excerpt.line, column, text, operation(site) as u8);
        self.tallies.entry((*self.sites.entry(place).or_insert(number), object)).or_default()
    }

    pub fn finish(self) -> Vec<AccessFigures> {
        let figures = |((number, object), tally): ((u32, u16), Tally)| {
            let (site, object) = (&self.program.sites[number as usize], &self.program.objects[usize::from(object)]);
            let marked = if is_spelt_out(&site.excerpt) { &site.excerpt.marked } else { &object.name }.clone();
            AccessFigures {
                site: number,
                excerpt: Excerpt { marked, ..site.excerpt.clone() },
                array: object.name.clone(),
                space: object.space,
                operation: operation(site),
                bytes: tally.bytes.into(),
                element_bytes: object.element_bytes.filter(|_| site.element == object.element).unwrap_or(0),
                row_length: object.inner_lengths.last().copied(),
                requests: tally.requests,
                cost: tally.cost,
                stride: tally.stride.usual(),
                row_stride: tally.row_stride.usual(),
                step: tally.step.usual(),
            }
        };
        self.tallies.into_iter().filter(|(_, tally)| tally.requests > 0).map(figures).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::analysis::kernels::{Object, Usage};

    const GLOBAL: u16 = 0;
    const LOCAL: u16 = 1;

    /// One site, which reads floats from either object.
    fn program() -> Instrumented {
        let (usage, element, excerpt) = (Usage::default(), String::new(), Excerpt::default());
        let access = kernels::Access::Read;
        let site = Site { function: 0, access, usage, space: None, spare_bytes: 0, element, excerpt };
        let objects = [Space::Global, Space::Local].map(|space| Object { space, ..Object::default() });
        Instrumented { sites: vec![site], objects: objects.into(), ..Instrumented::default() }
    }

    fn access(object: u16, index: u64, round: u32, weight: u32) -> Event {
        let value = round * (PATH_WEIGHT_MASK + 1) + weight.ilog2();
        let raw = RawAccess { site: 0, object: object.into(), offset: 4 * index, bytes: 4, value };
        Event::Access(raw.resolved(Part::All, (object, 0), object == LOCAL))
    }

    fn figures(local: [u64; 2], events: impl Fn(u64) -> Vec<Event>) -> AccessFigures {
        let (program, items, mut group) = (program(), local[0] * local[1], Group::default());
        let of_item = |item: u64| events(item).into_iter().map(move |event| (item as u32, event));
        group.fill(0, items as usize, (0..items).flat_map(of_item));
        let mut requests = Requests::new(&program, MemoryModel::NVIDIA);
        requests.add(&group, [local[0], local[1], 1], 1);
        requests.finish().remove(0)
    }

    #[test]
    fn a_column_of_a_matrix_shows_both_strides() {
        let found = figures([16, 16], |item| vec![access(GLOBAL, item % 16 * 1024 + item / 16, 0, 1)]);
        // The two rows of a warp share their sectors.
        assert_eq!((found.requests, found.cost.used, found.cost.fetched), (8, 1024, 8 * 16 * 32));
        assert_eq!(
            [found.stride, found.row_stride, found.step],
            [Stride::Bytes(4096), Stride::Bytes(4), Stride::Unknown]
        );
    }

    #[test]
    fn work_items_that_skip_rounds_are_joined_with_those_in_the_same_round() {
        let rounds = |item: u64| (0..4).filter(move |round| item / 8 <= *round);
        let found =
            figures([32, 1], |item| rounds(item).map(|it| access(GLOBAL, it * 999 * 8 + item, it as u32, 1)).collect());
        assert_eq!((found.requests, found.cost.used, found.cost.fetched), (4, 320, 320));
        assert_eq!([found.stride, found.step], [Stride::Bytes(4), Stride::Bytes(999 * 32)]);
    }

    #[test]
    fn a_request_that_a_full_log_has_cut_is_left_out() {
        let found = figures([32, 1], |item| {
            let second = if item < 31 { access(GLOBAL, 1000 * item, 1, 1) } else { Event::Cut };
            vec![access(GLOBAL, item, 0, 1), second]
        });
        assert_eq!((found.requests, found.cost.fetched), (1, 128));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        /// Each round has its weight, and for each of 40 work-items perhaps an index.
        #[test]
        fn the_costs_are_those_that_sets_of_words_give(
            rounds in prop::collection::vec((0..3u32, prop::collection::vec(prop::option::of(0..200u64), 40)), 1..4),
        ) {
            let (mut words, mut sectors, mut passes) = (0, 0, 0);
            for (shift, warp) in rounds.iter().flat_map(|(shift, all)| all.chunks(32).map(move |warp| (shift, warp))) {
                let indices: BTreeSet<_> = warp.iter().flatten().collect();
                words += (indices.len() as u64) << shift;
                sectors += (indices.iter().map(|&index| index / 8).collect::<BTreeSet<_>>().len() as u64) << shift;
                let in_bank = |bank| indices.iter().filter(|&&index| index % 32 == bank).count() as u64;
                passes += (0..32).map(in_bank).max().unwrap() << shift;
            }
            let [global, local] = [GLOBAL, LOCAL].map(|object| {
                let made = |item: u64, round: usize| {
                    Some(access(object, rounds[round].1[item as usize]?, round as u32, 1 << rounds[round].0))
                };
                figures([40, 1], |item| (0..rounds.len()).filter_map(|round| made(item, round)).collect()).cost
            });
            prop_assert_eq!([global.used, global.fetched, local.passes], [4 * words, 32 * sectors, passes]);
        }
    }
}
