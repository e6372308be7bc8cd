//! Which way a call moves memory, and how much.

use std::sync::LazyLock;

use super::recent::Recent;
use crate::api::{COUNT, Class, Effect, FUNCTIONS, Function, ParamName, cl, param};
use crate::model::{Form, Key, Memory, Model};
use crate::trace::{Call, Command, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    /// A copy between two addresses that lie in no SVM or device USM.
    HostToHost,
    Fill,
    /// For a map, an unmap or a migration, the driver decides whether any data moves.
    Map,
    Unmap,
    Migrate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub direction: Direction,
    /// Unknown where it depends on a call that the recording lacks, such as the one that made an image.
    pub bytes: Option<u64>,
    /// Whether it is complete when its call returns.
    pub blocking: bool,
}

impl Direction {
    /// As JSON and CSV spell it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::HostToDevice => "host_to_device",
            Self::DeviceToHost => "device_to_host",
            Self::DeviceToDevice => "device_to_device",
            Self::HostToHost => "host_to_host",
            Self::Fill => "fill",
            Self::Map => "map",
            Self::Unmap => "unmap",
            Self::Migrate => "migrate",
        }
    }

    /// Whether all its bytes are sure to be written, so that it has a bandwidth.
    pub const fn moves_its_bytes(self) -> bool {
        !matches!(self, Self::Map | Self::Unmap | Self::Migrate)
    }
}

/// Measures one process's transfers.
#[derive(Default)]
pub struct Transfers {
    /// The size of the mapping at each address.
    mappings: Recent<u64, u64, 16_384>,
    /// By thread and start. When a command's times come, its image or its addresses may be gone.
    awaited: Recent<(u32, u64), Transfer, 16_384>,
}

impl Transfers {
    /// Takes any call that has returned, after `model` has. One that failed is no transfer, and making a memory
    /// object with `CL_MEM_COPY_HOST_PTR` is one.
    pub fn returned(&mut self, call: &Call<'_>, model: &Model) -> Option<Transfer> {
        let direction = direction_of(call.function).filter(|_| !call.failed())?;
        let transfer = self.measure(direction, call, model)?;
        if direction == Direction::HostToHost || call.function.param(param::size).is_none() {
            self.awaited.insert((call.thread, call.start), transfer);
        }
        if call.function.effect == Effect::Map {
            let address = call.result().number().or_else(|| call.input(param::svm_ptr).number())?;
            transfer.bytes.into_iter().for_each(|bytes| self.mappings.insert(address, bytes));
        }
        Some(transfer)
    }

    pub fn command(&mut self, Command { call, .. }: &Command<'_>, model: &Model) -> Option<Transfer> {
        let direction = direction_of(call.function)?;
        self.awaited.remove(&(call.thread, call.start)).or_else(|| self.measure(direction, call, model))
    }

    fn measure(&self, direction: Direction, call: &Call<'_>, model: &Model) -> Option<Transfer> {
        if !call.function.is(Class::Enqueue) {
            let bytes = memory(model, call.result()).map(|created| created.size);
            let copies = call.number(param::flags) & cl::CL_MEM_COPY_HOST_PTR != 0;
            return copies.then_some(Transfer { direction, bytes, blocking: true });
        }
        let is_on_device = |name| model.allocation_at(call.number(name)).is_some_and(|it| it.1.device_bytes() > 0);
        let ends = (direction == Direction::HostToHost).then(|| [param::src_ptr, param::dst_ptr].map(is_on_device));
        let direction = match ends {
            Some([false, true]) => Direction::HostToDevice,
            Some([true, false]) => Direction::DeviceToHost,
            Some([true, true]) => Direction::DeviceToDevice,
            _ => direction,
        };
        Some(Transfer { direction, bytes: self.bytes(call, model), blocking: call.blocks() })
    }

    fn bytes(&self, call: &Call<'_>, model: &Model) -> Option<u64> {
        let first_of = |names: &[ParamName]| names.iter().map(|&name| call.input(name)).find(|it| *it != Value::Absent);
        if let Some(size) = first_of(&[param::size]) {
            size.number()
        } else if let Some(region) = first_of(&[param::region]) {
            let unit = match first_of(&[param::image, param::src_image, param::dst_image]).map(|it| memory(model, it)) {
                None => 1,
                Some(Some(Memory { form: Form::Image(image), .. })) if image.pixel_bytes > 0 => image.pixel_bytes,
                Some(_) => return None,
            };
            Some(region.items().filter_map(Value::number).fold(unit, u64::saturating_mul))
        } else if let Some(list) = first_of(&[param::mem_objects, param::svm_pointers]) {
            let mut sizes = call.input(param::sizes).items();
            list.items().try_fold(0_u64, |sum, each| {
                sum.checked_add(sizes.number().filter(|&size| size > 0).or_else(|| Some(memory(model, each)?.size))?)
            })
        } else {
            self.mappings.get(&first_of(&[param::mapped_ptr, param::svm_ptr])?.number()?).copied()
        }
    }
}

fn memory<'a>(model: &'a Model, named: Value<'_>) -> Option<&'a Memory> {
    model.memory(named.object().map(Key::from).or(named.number().map(Key::Allocation))?)
}

/// A copy between two addresses counts as host to host, until the addresses are known.
#[inline]
fn direction_of(function: &Function) -> Option<Direction> {
    const VERBS: [(&str, Direction); 9] = [
        ("Read", Direction::DeviceToHost),
        ("Write", Direction::HostToDevice),
        ("Copy", Direction::DeviceToDevice),
        ("Memcpy", Direction::HostToHost),
        ("Fill", Direction::Fill),
        ("Memset", Direction::Fill),
        ("Map", Direction::Map),
        ("Unmap", Direction::Unmap),
        ("Migrate", Direction::Migrate),
    ];
    static DIRECTIONS: LazyLock<[Option<Direction>; COUNT]> = LazyLock::new(|| {
        FUNCTIONS.each_ref().map(|function| {
            let is_queued = function.is(Class::Transfer) && function.is(Class::Enqueue);
            let by_name = VERBS.iter().find(|(verb, _)| is_queued && function.name.contains(verb)).map(|it| it.1);
            function.param(param::host_ptr).map_or(by_name, |_| Some(Direction::HostToDevice))
        })
    });
    *DIRECTIONS.get(usize::from(function.id))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_queued_transfer_has_a_direction() {
        let is_one = |f: &&Function| [Class::Transfer, Class::Enqueue].iter().all(|class| f.classes.contains(class));
        let missing: Vec<_> =
            FUNCTIONS.iter().filter(is_one).filter(|f| direction_of(f).is_none()).map(|f| f.name).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
