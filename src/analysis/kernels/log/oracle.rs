//! Holds the checks of a log against answers that are worked out pair by pair and byte by byte, on random programs.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::barriers;
use super::events::{Access, Event, GLOBAL_FENCE, Group, LOCAL_FENCE};
use super::first_reads::{Before, FirstReads};
use super::races::{Races, Verdict};
use crate::analysis::check::{Bytes, Excerpt};
use crate::analysis::kernels::{self, Point, PointKind, Site, Usage};

const GROUPS: usize = 3;
const ITEMS: usize = 4;
const SUB_GROUP: usize = 2;
const BARRIER: u32 = 0;
const SUB_GROUP_BARRIER: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Load,
    Store,
    Update,
    Atomic,
}

#[derive(Clone, Debug)]
enum Statement {
    /// With a bit for each work-item of the launch that makes it. A work-item uses the element `first + item * step`.
    Access {
        kind: Kind,
        is_local: bool,
        bytes: u64,
        first: u64,
        step: u64,
        makers: u16,
        is_value_own: bool,
    },
    Barrier {
        point: u32,
        fences: u32,
    },
}

/// One access by one work-item.
#[derive(Clone, Copy)]
struct Made {
    item: usize,
    kind: Kind,
    access: Access,
}

fn programs() -> impl Strategy<Value = Vec<Statement>> {
    let kinds = prop::sample::select(&[Kind::Load, Kind::Load, Kind::Store, Kind::Store, Kind::Update, Kind::Atomic]);
    let makers = prop_oneof![Just(u16::MAX), any::<u16>(), (0..12).prop_map(|bit| 1u16 << bit)];
    let access =
        (kinds, any::<bool>(), prop::sample::select(&[1, 4, 4, 4, 8]), 0..3u64, 0..3u64, makers, any::<bool>())
            .prop_map(|(kind, is_local, bytes, first, step, makers, is_value_own)| Statement::Access {
                kind,
                is_local,
                bytes,
                first,
                step,
                makers,
                is_value_own,
            });
    let barrier = (0..2u32, 1..4u32).prop_map(|(point, fences)| Statement::Barrier { point, fences });
    prop::collection::vec(prop_oneof![2 => access, 1 => barrier], 1..7)
}

fn points() -> Vec<Point> {
    [PointKind::Barrier, PointKind::SubGroupBarrier]
        .map(|kind| Point { function: 0, kind, excerpt: Excerpt::default() })
        .into()
}

/// Each statement is the site with its own number.
fn sites(program: &[Statement]) -> Vec<Site> {
    let site = |statement: &Statement| {
        let kind = if let Statement::Access { kind, .. } = *statement { kind } else { Kind::Load };
        let usage = Usage {
            reads: kind != Kind::Store,
            is_atomic: kind == Kind::Atomic,
            has_value: true,
            is_scalar: true,
            ..Usage::default()
        };
        let access = if kind == Kind::Load { kernels::Access::Read } else { kernels::Access::Write };
        Site {
            function: 0,
            access,
            usage,
            space: None,
            spare_bytes: 0,
            element: String::new(),
            excerpt: Excerpt::default(),
        }
    };
    program.iter().map(site).collect()
}

fn event(program: &[Statement], site: usize, item: usize) -> Option<Event> {
    match program[site] {
        Statement::Barrier { point, fences } => Some(Event::Point { point, value: fences | (SUB_GROUP as u32) << 2 }),
        Statement::Access { is_local, bytes, first, step, makers, is_value_own, .. } => {
            let (memory, (in_group, across_groups)) = (is_local.into(), Default::default());
            let offset = bytes * (first + step * if is_local { item % ITEMS } else { item } as u64);
            let (site, bytes, value) = (site as u32, bytes as u16, if is_value_own { item as u32 } else { 0 });
            let access =
                Access { site, object: memory, memory, offset, bytes, value, is_local, in_group, across_groups };
            (makers >> item & 1 != 0).then_some(Event::Access(access))
        }
    }
}

/// The work-items of a group take turns, as they may on a device.
fn groups(program: &[Statement]) -> impl Iterator<Item = Group> {
    (0..GROUPS).map(move |number| {
        let turns = (0..program.len()).flat_map(|site| (0..ITEMS).rev().map(move |local| (site, local)));
        let events =
            turns.filter_map(|(site, local)| Some((local as u32, event(program, site, number * ITEMS + local)?)));
        let mut group = Group::default();
        group.fill((number * ITEMS) as u64, ITEMS, events);
        group
    })
}

fn all_made(program: &[Statement]) -> Vec<Made> {
    let made = |(site, item)| {
        let Statement::Access { kind, .. } = program[site] else { return None };
        Some(Made { item, kind, access: *event(program, site, item)?.access()? })
    };
    (0..program.len()).flat_map(|site| (0..GROUPS * ITEMS).map(move |item| (site, item))).filter_map(made).collect()
}

fn share_bytes(a: &Made, b: &Made) -> bool {
    let is_same_memory = a.access.memory == b.access.memory && (!a.access.is_local || a.item / ITEMS == b.item / ITEMS);
    is_same_memory && a.access.range().any(|byte| b.access.range().contains(&byte))
}

fn barriers_between(program: &[Statement], a: &Made, b: &Made) -> Vec<(u32, u32)> {
    let between = &program[a.access.site.min(b.access.site) as usize..a.access.site.max(b.access.site) as usize];
    let barrier =
        |it: &Statement| if let Statement::Barrier { point, fences } = *it { Some((point, fences)) } else { None };
    between.iter().filter_map(barrier).collect()
}

fn is_race(program: &[Statement], a: &Made, b: &Made) -> bool {
    let fence = if a.access.is_local { LOCAL_FENCE } else { GLOBAL_FENCE };
    let orders = |(point, fences): (u32, u32)| {
        let width = if point == SUB_GROUP_BARRIER { SUB_GROUP } else { ITEMS };
        fences & fence != 0 && a.item / width == b.item / width
    };
    let is_harmless = match (a.kind, b.kind) {
        (Kind::Load, Kind::Load) | (Kind::Atomic, Kind::Atomic) => true,
        (Kind::Store, Kind::Store) => {
            a.access.value == b.access.value && (a.access.bytes == b.access.bytes || a.access.value == 0)
        }
        _ => false,
    };
    a.item != b.item && share_bytes(a, b) && !is_harmless && !barriers_between(program, a, b).into_iter().any(orders)
}

/// A load is let off if its group has stored to those bytes before, or if some work-item follows it with an atomic.
fn may_be_let_off(all: &[Made], load: &Made) -> bool {
    let is_covered =
        |other: &Made| other.kind != Kind::Load && other.item / ITEMS == load.item / ITEMS && share_bytes(load, other);
    let is_peek =
        |it: &Made| all.iter().any(|next| next.kind == Kind::Atomic && next.item == it.item && share_bytes(it, next));
    load.kind == Kind::Load
        && (all.iter().any(is_covered) || all.iter().any(|it| it.access.site == load.access.site && is_peek(it)))
}

struct AllUnwritten(Bytes);

impl Before for AllUnwritten {
    fn unwritten(&self, _: u16) -> Option<&Bytes> {
        Some(&self.0)
    }

    fn may_be_written_by_launch(&self, _: u16) -> bool {
        true
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn each_reported_race_is_one_and_no_memory_with_a_race_goes_unreported(program in programs(), is_lockstep: bool) {
        let (sites, points, all) = (sites(&program), points(), all_made(&program));
        let mut races = Races::new(&sites, &points, if is_lockstep { SUB_GROUP as u64 } else { 1 });
        groups(&program).for_each(|group| races.check(&group, true));
        let pairs = || all.iter().flat_map(|a| all.iter().map(move |b| (a, b))).filter(|(a, b)| is_race(&program, a, b));

        for race in races.found.values() {
            let [a, b] = race.sides.map(|(site, item)| *all.iter().find(|it| it.access.site == site && it.item == item as usize).unwrap());
            // One owner's stores of different values count as one write, which is named by the first of them.
            let is_for_own = |(c, d): (&Made, &Made)| {
                [(a, b), (b, a)].iter().any(|(a, b)| share_bytes(a, c) && a.item / ITEMS == c.item / ITEMS && share_bytes(b, d) && b.item == d.item)
            };
            let are_stores = a.kind == Kind::Store && b.kind == Kind::Store;
            prop_assert!(is_race(&program, &a, &b) || are_stores && pairs().any(is_for_own), "{race:?}");
            prop_assert!(race.verdict != Verdict::UnlessInLockstep || is_lockstep && a.item / SUB_GROUP == b.item / SUB_GROUP);
        }
        for (a, _) in pairs().filter(|(a, b)| !may_be_let_off(&all, a) && !may_be_let_off(&all, b)) {
            prop_assert!(races.found.values().any(|race| race.access.memory == a.access.memory));
        }
    }

    #[test]
    fn first_reads_are_those_that_no_store_of_their_group_can_precede(program in programs()) {
        let (sites, points, all) = (sites(&program), points(), all_made(&program));
        let mut reads = FirstReads::default();
        let before = AllUnwritten(std::iter::once(0..u64::MAX).collect());
        groups(&program).for_each(|group| reads.check(&group, &sites, &points, &before));
        let found: BTreeSet<_> =
            reads.found.iter().flat_map(|(&(site, _), reads)| reads.iter().map(move |read| (site, read.1 as usize))).collect();

        let can_precede = |store: &Made, read: &Made| {
            let is_same_phase = barriers_between(&program, store, read).iter().all(|it| it.0 != BARRIER);
            let is_in_time = store.access.site < read.access.site || is_same_phase && store.item != read.item;
            store.kind == Kind::Store && store.item / ITEMS == read.item / ITEMS && share_bytes(store, read) && is_in_time
        };
        let is_first = |read: &&Made| {
            let is_unwritten = |byte| !all.iter().any(|it| can_precede(it, read) && it.access.range().contains(&byte));
            read.kind != Kind::Store && read.access.range().any(is_unwritten)
        };
        prop_assert_eq!(found, all.iter().filter(is_first).map(|read| (read.access.site, read.item)).collect());
    }

    #[test]
    fn a_group_diverges_if_its_items_pass_different_barriers(passed in prop::collection::vec(0..3usize, 1..5)) {
        let barrier = Event::Point { point: BARRIER, value: LOCAL_FENCE };
        let mut group = Group::default();
        group.fill(0, passed.len(), (0..).zip(&passed).flat_map(|(item, &count)| vec![(item, barrier); count]));
        let least = passed.iter().min().unwrap();
        let go_on = passed.iter().filter(|count| *count > least).count() as u64;
        let ways = barriers::check(&group, &points(), false).map(|it| it.ways.map(|way| way.count));
        prop_assert_eq!(ways, (go_on > 0).then_some([go_on, passed.len() as u64 - go_on]));
    }
}
