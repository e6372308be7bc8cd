//! Launches, by kernel and work size.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use super::ranking::{Cost, Ranking};
use super::rows::{self, Rows};
use super::{Evidence, Times, sum};
use crate::analysis::recent::Recent;
use crate::api::id;
use crate::trace::{Call, NumberMap, Value};

const MAX_KERNELS: usize = 2048;
const MAX_SIZES: usize = 2048;
const MAX_SIZES_OF_ONE: usize = 256;

/// All kernels of one name, from any program or process.
#[derive(Clone, Debug, Default)]
pub struct KernelRow {
    /// `None` in the row that sums all that did not fit in the table.
    pub name: Option<String>,
    pub all: Launches,
    /// The size is `None` for those that the table had no room for, and for what has no size.
    pub sizes: Vec<(Option<WorkSize>, Launches)>,
}

#[derive(Clone, Debug, Default)]
pub struct Launches {
    /// The times of the enqueue calls.
    pub host: Times,
    pub device: Times,
    /// How many the program waited for needlessly, and the total time from their calls to the ends of those waits.
    pub(super) awaited: u64,
    pub(super) awaited_time: u64,
    pub(super) waits: Evidence,
}

impl Launches {
    fn cost(&self) -> Cost {
        Cost { device: self.device.total, host: self.host.total }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkSize {
    dimensions: usize,
    global: [u64; 3],
    /// Zeros if the driver chose.
    local: [u64; 3],
}

impl WorkSize {
    pub fn global(&self) -> &[u64] {
        &self.global[..self.dimensions]
    }

    pub fn local(&self) -> Option<&[u64]> {
        (self.local != [0; 3]).then(|| &self.local[..self.dimensions])
    }

    #[inline]
    fn new(global: Value<'_>, local: Value<'_>) -> Self {
        let (mut size, mut global, mut local) = (Self::default(), global.items(), local.items());
        while let Some(items) = global.number().filter(|_| size.dimensions < 3) {
            (size.global[size.dimensions], size.local[size.dimensions]) = (items, local.number().unwrap_or(0));
            size.dimensions += 1;
        }
        size
    }
}

/// As in `1024x768 / 16x16`.
impl fmt::Display for WorkSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |sizes: &[u64]| sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x");
        f.write_str(&joined(self.global()))?;
        self.local().map_or(Ok(()), |local| write!(f, " / {}", joined(local)))
    }
}

#[derive(Default)]
pub struct Kernels {
    /// With the places of each one's sizes among `launches`.
    names: Rows<Vec<u8>, Vec<usize>, MAX_KERNELS>,
    /// By process and serial, the place among `names` and the name's fingerprint.
    known: Recent<(usize, u64), Option<(usize, u64)>, 16_384>,
    places: NumberMap<(usize, Option<WorkSize>), usize>,
    pub launches: Vec<Launches>,
    /// For each of `launches`, its place among `names`.
    pub name_of: Vec<usize>,
    /// The sizes without a row, and those that an earlier pass chose, each with its name's fingerprint.
    ranking: Ranking<(u64, WorkSize)>,
    chosen: Option<HashSet<(u64, WorkSize)>>,
}

impl Kernels {
    /// Where among `launches` this one belongs. The caller adds `cost` there.
    #[inline]
    pub fn place(&mut self, process: usize, call: &Call<'_>, cost: Cost) -> usize {
        let mut inputs = call.inputs;
        let mut find = |name: &[u8]| (self.names.place(name), rows::fingerprint(name));
        let (name, fingerprint) = match (call.function.id, inputs.nth(1).and_then(Value::object)) {
            (id::clEnqueueNativeKernel, _) => find(b"(native kernel)"),
            (id::clEnqueueCommandBufferKHR, _) => find(b"(command buffer)"),
            (_, None) => find(b"(unknown kernel)"),
            (_, Some(kernel)) => *self.known.refresh((process, kernel.serial)).get_or_insert_with(|| {
                let name = call.describe(kernel).map_or_else(|| kernel.to_string(), |told| told.name.clone());
                find(&rows::short(name.as_bytes()))
            }),
        };
        let size = match call.function.id {
            id::clEnqueueNDRangeKernel => Some(WorkSize::new(inputs.nth(2).unwrap_or(Value::Absent), inputs.at(0))),
            id::clEnqueueTask => Some(WorkSize { dimensions: 1, global: [1, 0, 0], local: [1, 0, 0] }),
            _ => None,
        };
        self.names.charge(name, || fingerprint, cost);
        self.places.get(&(name, size)).copied().unwrap_or_else(|| self.add(name, fingerprint, size, cost))
    }

    fn add(&mut self, name: usize, fingerprint: u64, size: Option<WorkSize>, cost: Cost) -> usize {
        let (key, sizes) = &mut self.names.rows[name];
        let has_room = |size| match &self.chosen {
            Some(chosen) => chosen.contains(&(fingerprint, size)),
            None => sizes.len() < MAX_SIZES_OF_ONE && self.launches.len() < MAX_SIZES,
        };
        let kept = size.filter(|&size| key.is_some() && has_room(size));
        if let (Some(size), None) = (size, kept) {
            self.ranking.charge((fingerprint, size), cost);
        }
        *self.places.entry((name, kept)).or_insert_with(|| {
            sizes.push(self.launches.len());
            self.launches.push(Launches::default());
            self.name_of.push(name);
            self.launches.len() - 1
        })
    }

    pub fn name(&self, place: usize) -> Option<String> {
        self.names.rows[place].0.as_deref().map(rows::text)
    }

    pub fn has_overflowed(&self) -> bool {
        self.names.has_overflowed() || !self.ranking.is_empty()
    }

    /// Empty tables for the costliest names and sizes.
    pub fn for_costliest(&mut self) -> Self {
        let names = self.names.for_costliest(|sizes| {
            let total = |clock: fn(Cost) -> u64| sum(sizes.iter().map(|&place| clock(self.launches[place].cost())));
            Cost { device: total(|cost| cost.device), host: total(|cost| cost.host) }
        });
        for (&(name, size), &place) in &self.places {
            if let (Some(name), Some(size)) = (&self.names.rows[name].0, size) {
                self.ranking.charge((rows::fingerprint(name), size), self.launches[place].cost());
            }
        }
        let mut counts = NumberMap::<u64, usize>::default();
        let has_room = |&(name, _): &(u64, WorkSize)| {
            names.admits(name) && *counts.entry(name).and_modify(|count| *count += 1).or_insert(1) <= MAX_SIZES_OF_ONE
        };
        let chosen = self.ranking.drain().map(|(key, _)| key).filter(has_room).take(MAX_SIZES).collect();
        Self { names, chosen: Some(chosen), ..Self::default() }
    }

    /// The costliest come first.
    pub fn finish(mut self, is_timed: bool, is_sampled: bool) -> Vec<KernelRow> {
        let named = |(name, _): &(Option<Vec<u8>>, _)| KernelRow {
            name: name.as_deref().map(rows::text),
            ..KernelRow::default()
        };
        let mut kernels: Vec<_> = self.names.rows.iter().map(named).collect();
        for ((name, size), place) in self.places {
            let (kernel, launches) = (&mut kernels[name], std::mem::take(&mut self.launches[place]));
            kernel.all.host.merge(&launches.host);
            kernel.all.device.merge(&launches.device);
            kernel.sizes.push((size, launches));
        }
        let cost = |launches: &Launches| Reverse(launches.cost());
        for kernel in &mut kernels {
            // A sample is drawn across sizes, so only the kernel as a whole can show that some of it is missing.
            if is_timed && kernel.all.device.falls_short_of(kernel.all.host.count(), is_sampled) {
                let sizes = kernel.sizes.iter_mut().map(|(_, launches)| launches);
                sizes.chain([&mut kernel.all]).for_each(|each| each.device.expect(each.host.count()));
            } else if is_sampled {
                let sizes = kernel.sizes.iter_mut().map(|(_, launches)| launches);
                sizes.chain([&mut kernel.all]).for_each(|each| each.device.extrapolate(each.host.count()));
                // Each size's exact count makes their sum the better estimate, and the rows add up.
                let totals = kernel.sizes.iter().map(|(_, launches)| &launches.device);
                if !totals.clone().any(Times::is_empty) {
                    kernel.all.device.total = sum(totals.map(|times| times.total));
                }
            }
            kernel.sizes.sort_by_key(|(size, launches)| (cost(launches), *size));
        }
        kernels.sort_by_key(|kernel| cost(&kernel.all));
        kernels
    }
}
