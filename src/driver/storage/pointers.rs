//! The host memory that a call's pointers cover.

use super::region::Region;
use crate::api::{Class, Effect, Param, ParamName, param};
use crate::model::Image;
use crate::trace::Call;

/// The parameters that can name each end of a copy.
pub const COPY_SOURCES: [ParamName; 3] = [param::src_buffer, param::src_image, param::src_ptr];
pub const COPY_DESTINATIONS: [ParamName; 3] = [param::dst_buffer, param::dst_image, param::dst_ptr];

/// A parameter that the driver follows into the host's address space.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub param: ParamName,
    pub address: u64,
    /// `None` if the call's sizes make no sense.
    pub region: Option<Region>,
    pub flow: Flow,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    ToDriver,
    FromDriver,
    /// The pointer must lie in SVM or USM.
    InAllocation,
}

/// The call's pointers that are not NULL. `image` is the one that it reads or writes.
pub fn host_pointers(call: &Call<'_>, image: Option<Image>) -> Vec<Pointer> {
    let has = |name| call.function.param(name).is_some();
    let pointer = |&Param { id, .. }: &Param| {
        let flow = match id {
            param::host_ptr | param::src_ptr => Flow::ToDriver,
            param::ptr if has(param::blocking_write) => Flow::ToDriver,
            param::ptr if has(param::blocking_read) => Flow::FromDriver,
            param::dst_ptr if has(param::src_ptr) => Flow::FromDriver,
            param::ptr | param::dst_ptr | param::svm_ptr if call.function.is(Class::Enqueue) => Flow::InAllocation,
            param::arg_value if call.function.effect == Effect::SetPointerArgument => Flow::InAllocation,
            _ => return None,
        };
        let address = call.number(id);
        (address != 0).then(|| Pointer { param: id, address, region: region_at(call, address, image), flow })
    };
    call.function.params.iter().filter_map(pointer).collect()
}

fn region_at(call: &Call<'_>, address: u64, image: Option<Image>) -> Option<Region> {
    let has = |name| call.function.param(name).is_some();
    if has(param::host_origin) {
        let pitches = [param::host_row_pitch, param::host_slice_pitch].map(|name| call.number(name));
        Region::rectangle(address, triple(call, param::host_origin)?, triple(call, param::region)?, pitches)
    } else if has(param::image) {
        let names = match has(param::row_pitch) {
            true => [param::row_pitch, param::slice_pitch],
            false => [param::input_row_pitch, param::input_slice_pitch],
        };
        Region::pixels(address, image?, triple(call, param::region)?, names.map(|name| call.number(name)))
    } else if has(param::image_format) {
        let image = Some(Image::made_by(call)).filter(Image::has_known_layout)?;
        Region::pixels(address, image, image.extent, image.pitches)
    } else {
        Region::line(address, call.number(param::size))
    }
}

/// What a map has opened to the host at `address`. For an image, `pitches` are those that the driver gave.
pub fn mapped_region(call: &Call<'_>, address: u64, image: Option<Image>, pitches: [u64; 2]) -> Option<Region> {
    match call.function.effect {
        Effect::Map if call.function.param(param::image).is_none() => Region::line(address, call.number(param::size)),
        Effect::Map => Region::pixels(address, image?, triple(call, param::region)?, pitches),
        _ => None,
    }
}

/// An origin or a region.
pub fn triple(call: &Call<'_>, name: ParamName) -> Option<[u64; 3]> {
    let mut items = call.input(name).items();
    Some([items.number()?, items.number()?, items.number()?])
}
