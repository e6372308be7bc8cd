//! Launches, by kernel and work size.

use std::cmp::Reverse;
use std::fmt;

use super::Times;
use super::rows::{self, Rows};
use crate::analysis::recent::Recent;
use crate::api::id;
use crate::trace::{Call, NumberMap, Value};

const MAX_KERNELS: usize = 2048;
const MAX_SIZES: usize = 2048;
const MAX_SIZES_OF_ONE: usize = 256;

/// All kernels of one name, from any program or process.
#[derive(Clone, Debug, Default)]
pub struct KernelRow {
    /// `None` for all those that the table had no room for.
    pub name: Option<String>,
    pub all: Launches,
    /// The size is `None` for those that the table had no room for, and for what has no size.
    pub sizes: Vec<(Option<WorkSize>, Launches)>,
}

#[derive(Clone, Debug, Default)]
pub struct Launches {
    /// In the calls that queued them.
    pub host: Times,
    pub device: Times,
    /// Those that the program waited for to no purpose, and the time from each one's call to the end of that wait.
    pub(super) awaited: u64,
    pub(super) awaited_time: u64,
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
    /// With how many sizes each has.
    names: Rows<Vec<u8>, usize, MAX_KERNELS>,
    /// By process and serial, the place among `names`.
    known: Recent<(usize, u64), Option<usize>, 16_384>,
    places: NumberMap<(usize, Option<WorkSize>), usize>,
    pub launches: Vec<Launches>,
}

impl Kernels {
    /// Where among `launches` this one belongs.
    #[inline]
    pub fn place(&mut self, process: usize, call: &Call<'_>) -> usize {
        let mut inputs = call.inputs;
        let name = match (call.function.id, inputs.nth(1).and_then(Value::object)) {
            (id::clEnqueueNativeKernel, _) => self.names.place(b"(native kernel)".as_slice()),
            (id::clEnqueueCommandBufferKHR, _) => self.names.place(b"(command buffer)".as_slice()),
            (_, None) => self.names.place(b"(unknown kernel)".as_slice()),
            (_, Some(kernel)) => *self.known.refresh((process, kernel.serial)).get_or_insert_with(|| {
                let name = call.describe(kernel).map_or_else(|| kernel.to_string(), |told| told.name.clone());
                self.names.place(rows::short(name.as_bytes()))
            }),
        };
        let size = match call.function.id {
            id::clEnqueueNDRangeKernel => Some(WorkSize::new(inputs.nth(2).unwrap_or(Value::Absent), inputs.at(0))),
            id::clEnqueueTask => Some(WorkSize { dimensions: 1, global: [1, 0, 0], local: [1, 0, 0] }),
            _ => None,
        };
        self.places.get(&(name, size)).copied().unwrap_or_else(|| self.add(name, size))
    }

    fn add(&mut self, name: usize, size: Option<WorkSize>) -> usize {
        let (key, sizes) = &mut self.names.rows[name];
        let has_room = key.is_some() && *sizes < MAX_SIZES_OF_ONE && self.launches.len() < MAX_SIZES;
        *self.places.entry((name, size.filter(|_| has_room))).or_insert_with(|| {
            *sizes += 1;
            self.launches.push(Launches::default());
            self.launches.len() - 1
        })
    }

    /// The costliest come first.
    pub fn finish(mut self, is_sampled: bool) -> Vec<KernelRow> {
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
        let cost = |launches: &Launches| Reverse((launches.device.total, launches.host.total));
        for kernel in &mut kernels {
            if is_sampled {
                let sizes = kernel.sizes.iter_mut().map(|(_, launches)| launches);
                sizes.chain([&mut kernel.all]).for_each(|each| each.device.extrapolate(each.host.count()));
                // Each size's exact count makes their sum the better estimate, and the rows add up.
                let totals = kernel.sizes.iter().map(|(_, launches)| &launches.device);
                if !totals.clone().any(Times::is_empty) {
                    kernel.all.device.total = super::sum(totals.map(|times| times.total));
                }
            }
            kernel.sizes.sort_by_key(|(size, launches)| (cost(launches), *size));
        }
        kernels.sort_by_key(|kernel| cost(&kernel.all));
        kernels
    }
}
