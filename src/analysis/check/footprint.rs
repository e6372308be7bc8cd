//! Which memory a command touches.

use super::arguments::{self, Bound};
use super::model::Model;
use super::region::Region;
use super::{Checker, Finding, Problem, Site};
use crate::analysis::image;
use crate::api::{FunctionId, cl, id};
use crate::trace::{AddressSpace, Call, Object, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writes {
    No,
    Maybe,
    Yes,
}

/// Whose bytes a region counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Object(Object),
    /// The SVM or USM that starts here.
    Allocation(u64),
    Host,
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// What the program named: it may be a part of `owner`.
    pub named: Owner,
    pub owner: Owner,
    pub region: Region,
    /// All of the region is touched. Otherwise, as with a kernel, some part of it is.
    pub is_exact: bool,
    pub writes: Writes,
    /// Drivers do not stop a kernel from writing to a read-only buffer, so only its declaration speaks against this.
    pub can_write: bool,
    /// The kernel, and the index of its argument.
    pub argument: Option<(Object, usize)>,
}

/// One end of a transfer, by the names of its parameters.
pub struct Side {
    pub memory: &'static str,
    /// An offset or an origin.
    pub start: &'static str,
    pitches: [&'static str; 2],
    pub is_written: bool,
}

const fn source(memory: &'static str, start: &'static str) -> Side {
    Side { memory, start, pitches: [""; 2], is_written: false }
}

const fn target(memory: &'static str, start: &'static str) -> Side {
    Side { is_written: true, ..source(memory, start) }
}

const BUFFER_RECT: Side =
    Side { pitches: ["buffer_row_pitch", "buffer_slice_pitch"], ..source("buffer", "buffer_origin") };
const HOST_RECT: Side = Side { pitches: ["host_row_pitch", "host_slice_pitch"], ..source("ptr", "host_origin") };

pub fn sides(function: FunctionId) -> &'static [Side] {
    macro_rules! table {
        ($($function:pat => $sides:expr,)*) => { match function { $($function => const { &$sides },)* _ => &[] } };
    }
    table! {
        id::clEnqueueReadBuffer => [source("buffer", "offset"), target("ptr", "")],
        id::clEnqueueWriteBuffer => [target("buffer", "offset"), source("ptr", "")],
        id::clEnqueueCopyBuffer => [source("src_buffer", "src_offset"), target("dst_buffer", "dst_offset")],
        id::clEnqueueFillBuffer => [target("buffer", "offset")],
        id::clEnqueueMapBuffer => [source("buffer", "offset")],
        id::clEnqueueReadBufferRect => [BUFFER_RECT, Side { is_written: true, ..HOST_RECT }],
        id::clEnqueueWriteBufferRect => [Side { is_written: true, ..BUFFER_RECT }, HOST_RECT],
        id::clEnqueueCopyBufferRect => [
            Side { pitches: ["src_row_pitch", "src_slice_pitch"], ..source("src_buffer", "src_origin") },
            Side { pitches: ["dst_row_pitch", "dst_slice_pitch"], ..target("dst_buffer", "dst_origin") },
        ],
        id::clEnqueueReadImage | id::clEnqueueMapImage => [source("image", "origin")],
        id::clEnqueueWriteImage | id::clEnqueueFillImage => [target("image", "origin")],
        id::clEnqueueCopyImage => [source("src_image", "src_origin"), target("dst_image", "dst_origin")],
        id::clEnqueueCopyImageToBuffer => [source("src_image", "src_origin"), target("dst_buffer", "dst_offset")],
        id::clEnqueueCopyBufferToImage => [source("src_buffer", "src_offset"), target("dst_image", "dst_origin")],
        id::clEnqueueSVMMemcpy | id::clEnqueueSVMMemcpyARM | id::clEnqueueMemcpyINTEL => {
            [source("src_ptr", ""), target("dst_ptr", "")]
        },
        id::clEnqueueSVMMemFill | id::clEnqueueSVMMemFillARM => [target("svm_ptr", "")],
        id::clEnqueueMemFillINTEL | id::clEnqueueMemsetINTEL => [target("dst_ptr", "")],
        id::clEnqueueSVMMap | id::clEnqueueSVMMapARM => [source("svm_ptr", "")],
    }
}

pub fn triple(value: Value<'_>) -> Option<[u64; 3]> {
    let mut items = value.items();
    Some([items.number()?, items.number()?, items.number()?])
}

impl Side {
    /// The bytes that it names, counted from the start of its object or from its pointer.
    pub fn region(&self, call: &Call<'_>, model: &Model) -> Option<Region> {
        let image = |name| model.memory(call.input(name).object()?)?.image;
        let (start, extent) = (call.input(self.start), triple(call.input("region")));
        Some(match (extent, triple(start)) {
            (None, _) => Region::line(start.number().unwrap_or(0), call.input("size").number()?),
            (Some(extent), None) => {
                let (_, pixel) = image("src_image").or_else(|| image("dst_image"))?;
                Region::line(start.number()?, image::product(extent).saturating_mul(pixel))
            }
            (Some([width, height, depth]), Some([x, y, z])) if self.memory.ends_with("image") => {
                let ([columns, rows, _], pixel) = image(self.memory)?;
                let [x, width, row] = [x, width, columns].map(|pixels| pixels.saturating_mul(pixel));
                Region::rectangle([x, y, z], [width, height, depth], [row, row.saturating_mul(rows)])
            }
            (Some(extent), Some(origin)) => {
                Region::rectangle(origin, extent, self.pitches.map(|name| call.input(name).number().unwrap_or(0)))
            }
        })
    }
}

/// Whether a transfer has no bytes.
pub fn is_empty(call: &Call<'_>) -> bool {
    call.input("size").number() == Some(0) || triple(call.input("region")).is_some_and(|region| region.contains(&0))
}

/// OpenCL 1.2 makes an empty transfer with a memory object an error, and later drivers do not agree on it.
pub fn empty_transfer(_: &mut Checker, call: &Call<'_>, site: Site) -> Option<Finding> {
    sides(call.function.id).first().filter(|side| !side.memory.ends_with("ptr") && is_empty(call))?;
    let message = format!(
        "{} transfers 0 bytes; this driver accepts that, but some drivers refuse it with CL_INVALID_VALUE",
        call.function.name
    );
    Some(Finding::new(Problem::EmptyTransfer, message).at("called", site).note_unless(false))
}

impl Model {
    /// All that a transfer or a launch touches, as far as it is known.
    pub fn touches(&self, call: &Call<'_>) -> Vec<Touch> {
        if let Some(kernel) = arguments::launched(call) {
            // Since OpenCL 2.1 a launch may have no work-items.
            let sizes = call.input("global_work_size");
            let is_empty = sizes == Value::NULL || sizes.items().any(|size| size.number() == Some(0));
            return if is_empty { Vec::new() } else { self.touches_of_kernel(kernel) };
        }
        let touch = |side: &Side| {
            let (region, writes) = (side.region(call, self), if side.is_written { Writes::Yes } else { Writes::No });
            match call.input(side.memory) {
                Value::Object(object) => self.touch_object(object, region, writes),
                Value::Number(address) if side.memory.ends_with("ptr") => {
                    self.touch_address(address, Some(region?), writes)
                }
                _ => None,
            }
        };
        sides(call.function.id).iter().filter(|_| !is_empty(call)).filter_map(touch).collect()
    }

    pub fn touches_of_kernel(&self, kernel: Object) -> Vec<Touch> {
        let Some(arguments) = self.arguments(kernel) else { return Vec::new() };
        let touch = |index, bound| {
            let is_constant =
                arguments.declared(index).is_some_and(|it| it.constant || it.space == AddressSpace::Constant);
            let writes = if is_constant { Writes::No } else { Writes::Maybe };
            let touch = match bound {
                Bound::Object(object) => {
                    let writes = match self.memory(object)?.flags {
                        flags if flags & cl::CL_MEM_READ_ONLY != 0 => Writes::No,
                        flags if flags & cl::CL_MEM_WRITE_ONLY != 0 && !is_constant => Writes::Yes,
                        _ => writes,
                    };
                    self.touch_object(object, None, writes)?
                }
                Bound::Address(address) => self.touch_address(address, None, writes)?,
                Bound::Data => return None,
            };
            Some(Touch { argument: Some((kernel, index)), can_write: !is_constant, ..touch })
        };
        arguments.each().filter_map(|(index, argument)| touch(index, argument.bound)).collect()
    }

    /// Without a region, it is some part of the object.
    pub fn touch_object(&self, object: Object, region: Option<Region>, writes: Writes) -> Option<Touch> {
        let memory = self.memory(object)?;
        // The layout of an image that is a view of another object is not followed.
        let is_view = memory.image.is_some() && memory.root != object;
        let size = if memory.size == 0 || is_view { u64::MAX } else { memory.size };
        let exact = region.filter(|_| !is_view);
        let region = exact.unwrap_or(Region::line(0, size)).moved(memory.offset);
        let (named, owner) = (Owner::Object(object), Owner::Object(memory.root));
        Some(Touch {
            named,
            owner,
            region,
            is_exact: exact.is_some(),
            writes,
            can_write: writes != Writes::No,
            argument: None,
        })
    }

    pub fn touch_address(&self, address: u64, region: Option<Region>, writes: Writes) -> Option<Touch> {
        let is_exact = region.is_some();
        let (owner, region) = match self.allocation(address).filter(|(_, allocation)| allocation.freed.is_none()) {
            Some((start, allocation)) => (
                Owner::Allocation(start),
                region.map_or(Region::line(0, allocation.size), |it| it.moved(address - start)),
            ),
            None => (Owner::Host, region?.moved(address)),
        };
        Some(Touch { named: owner, owner, region, is_exact, writes, can_write: writes != Writes::No, argument: None })
    }
}
