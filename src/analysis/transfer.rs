//! Which way a call moves memory, and how much.

use std::sync::LazyLock;

use super::recent::Recent;
use crate::api::{COUNT, Class, Effect, FUNCTIONS, Function, ParamName, cl, param};
use crate::model::{Form, Key, Model};
use crate::trace::{Call, Command, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    /// A copy between two addresses that lie in no SVM or device USM.
    HostToHost,
    Fill,
    /// With this and those below, the driver decides whether anything moves.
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
    /// Whether this function's calls can be transfers.
    pub fn concerns(function: &Function) -> bool {
        shape(function).is_some()
    }

    /// Takes any call that has returned, after `model` has. One that failed is no transfer, and making a memory
    /// object with `CL_MEM_COPY_HOST_PTR` is one.
    pub fn returned(&mut self, call: &Call<'_>, model: &Model) -> Option<Transfer> {
        let shape = shape(call.function).filter(|_| !call.failed())?;
        let transfer = self.measure(shape, call, model)?;
        if !shape.is_in_the_arguments() {
            self.awaited.insert((call.thread, call.start), transfer);
        }
        if let Some(address) = shape.mapped_address {
            let address = address.map_or(call.result(), |index| call.inputs.at(index)).number()?;
            transfer.bytes.into_iter().for_each(|bytes| self.mappings.insert(address, bytes));
        }
        Some(transfer)
    }

    pub fn command(&mut self, command: &Command<'_>, model: &Model) -> Option<Transfer> {
        let (call, shape) = (&command.call, shape(command.call.function)?);
        self.awaited.remove(&(call.thread, call.start)).or_else(|| self.measure(shape, call, model))
    }

    fn measure(&self, shape: &Shape, call: &Call<'_>, model: &Model) -> Option<Transfer> {
        let input = |index| call.inputs.at(index);
        let numbers = |index| input(index).items().filter_map(Value::number);
        let memory =
            |named: Value<'_>| model.memory(named.object().map(Key::from).or(named.number().map(Key::Allocation))?);
        let bytes = match shape.size {
            Size::Bytes(size) => input(size).number(),
            Size::Rectangle(region) => Some(numbers(region).fold(1, u64::saturating_mul)),
            Size::Pixels { region, image } => match memory(input(image)).map(|image| image.form) {
                Some(Form::Image(image)) if image.pixel_bytes > 0 => {
                    Some(numbers(region).fold(image.pixel_bytes, u64::saturating_mul))
                }
                _ => None,
            },
            Size::Mapping(address) => input(address).number().and_then(|address| self.mappings.get(&address).copied()),
            Size::Allocations { list, sizes } => {
                let mut sizes = sizes.map(input).unwrap_or(Value::Absent).items();
                input(list).items().try_fold(0_u64, |sum, each| {
                    sum.checked_add(sizes.number().filter(|&size| size > 0).or_else(|| Some(memory(each)?.size))?)
                })
            }
            Size::Created { flags } if input(flags).number()? & cl::CL_MEM_COPY_HOST_PTR == 0 => return None,
            Size::Created { .. } => memory(call.result()).map(|created| created.size),
        };
        let is_on_device = |index| {
            input(index)
                .number()
                .and_then(|address| model.allocation_at(address))
                .is_some_and(|it| it.1.device_bytes() > 0)
        };
        let direction = match shape.way {
            Way::Fixed(direction) => direction,
            Way::Between { from, to } => match (is_on_device(from), is_on_device(to)) {
                (false, true) => Direction::HostToDevice,
                (true, false) => Direction::DeviceToHost,
                (true, true) => Direction::DeviceToDevice,
                (false, false) => Direction::HostToHost,
            },
        };
        let blocking = matches!(shape.size, Size::Created { .. })
            || shape.blocking.is_some_and(|index| input(index) != Value::NULL);
        Some(Transfer { direction, bytes, blocking })
    }
}

/// Where a function's parameters tell of its transfer, by index.
struct Shape {
    way: Way,
    size: Size,
    blocking: Option<usize>,
    /// For a map: the parameter that holds the address, unless that is the result.
    mapped_address: Option<Option<usize>>,
}

enum Way {
    Fixed(Direction),
    Between { from: usize, to: usize },
}

enum Size {
    Bytes(usize),
    Rectangle(usize),
    Pixels { region: usize, image: usize },
    Mapping(usize),
    Allocations { list: usize, sizes: Option<usize> },
    Created { flags: usize },
}

#[inline]
fn shape(function: &Function) -> Option<&'static Shape> {
    static SHAPES: LazyLock<[Option<Shape>; COUNT]> = LazyLock::new(|| FUNCTIONS.each_ref().map(Shape::of));
    SHAPES.get(usize::from(function.id))?.as_ref()
}

impl Shape {
    fn of(function: &Function) -> Option<Self> {
        let find = |names: &[ParamName]| names.iter().find_map(|&name| function.param(name));
        if find(&[param::host_ptr]).is_some() {
            let size = Size::Created { flags: find(&[param::flags])? };
            return Some(Self { way: Way::Fixed(Direction::HostToDevice), size, blocking: None, mapped_address: None });
        }
        if !(function.classes.contains(&Class::Transfer) && function.classes.contains(&Class::Enqueue)) {
            return None;
        }
        let verbs = [
            ("Read", Direction::DeviceToHost),
            ("Write", Direction::HostToDevice),
            ("Copy", Direction::DeviceToDevice),
            ("Fill", Direction::Fill),
            ("Memset", Direction::Fill),
            ("Map", Direction::Map),
            ("Unmap", Direction::Unmap),
            ("Migrate", Direction::Migrate),
        ];
        let way = match verbs.iter().find(|(verb, _)| function.name.contains(verb)) {
            Some(&(_, direction)) => Way::Fixed(direction),
            None => Way::Between { from: find(&[param::src_ptr])?, to: find(&[param::dst_ptr])? },
        };
        let list = find(&[param::mem_objects, param::svm_pointers]);
        let size = match (
            find(&[param::size]),
            find(&[param::region]),
            find(&[param::image, param::src_image, param::dst_image]),
            list,
        ) {
            (Some(size), ..) => Size::Bytes(size),
            (_, Some(region), Some(image), _) => Size::Pixels { region, image },
            (_, Some(region), ..) => Size::Rectangle(region),
            (.., Some(list)) => Size::Allocations { list, sizes: find(&[param::sizes]) },
            _ => Size::Mapping(find(&[param::mapped_ptr, param::svm_ptr])?),
        };
        let mapped_address = (function.effect == Effect::Map).then(|| find(&[param::svm_ptr]));
        let blocking = function.blocking_param();
        Some(Self { way, size, blocking, mapped_address })
    }

    fn is_in_the_arguments(&self) -> bool {
        matches!((&self.way, &self.size), (Way::Fixed(_), Size::Bytes(_) | Size::Rectangle(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_queued_transfer_has_a_shape() {
        let is_one = |f: &&Function| [Class::Transfer, Class::Enqueue].iter().all(|class| f.classes.contains(class));
        let missing: Vec<_> = FUNCTIONS.iter().filter(is_one).filter(|f| shape(f).is_none()).map(|f| f.name).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
