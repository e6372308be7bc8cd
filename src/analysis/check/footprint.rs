//! Which memory a command accesses.

use smallvec::SmallVec;

use super::finding::{Finding, Problem};
use super::history::{Access, Writes};
use super::region::{Region, product};
use super::state::{Current, Model, known_size};
use crate::api::{FunctionId, ParamName, cl, id, param};
use crate::model::{Form, Key, Memory};
use crate::trace::{Call, Object, Value};

pub type Accesses = SmallVec<[Access; 4]>;

/// The source or the destination of a transfer, by the names of its parameters.
pub struct Side {
    pub memory: ParamName,
    pub layout: Layout,
    /// An offset or an origin.
    pub start: Option<ParamName>,
    /// The row pitch and the slice pitch of a rectangle.
    pub pitches: Option<[ParamName; 2]>,
    is_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Buffer,
    Image,
    Pointer,
}

const fn buffer(memory: ParamName, start: ParamName) -> Side {
    Side { start: Some(start), layout: Layout::Buffer, ..pointer(memory) }
}

const fn image(memory: ParamName, start: ParamName) -> Side {
    Side { layout: Layout::Image, ..buffer(memory, start) }
}

const fn pointer(memory: ParamName) -> Side {
    Side { memory, layout: Layout::Pointer, start: None, pitches: None, is_written: false }
}

const fn written(side: Side) -> Side {
    Side { is_written: true, ..side }
}

const fn pitched(side: Side, row: ParamName, slice: ParamName) -> Side {
    Side { pitches: Some([row, slice]), ..side }
}

pub fn sides(function: FunctionId) -> &'static [Side] {
    const BUFFER: Side = buffer(param::buffer, param::offset);
    const SOURCE_BUFFER: Side = buffer(param::src_buffer, param::src_offset);
    const TARGET_BUFFER: Side = written(buffer(param::dst_buffer, param::dst_offset));
    const IMAGE: Side = image(param::image, param::origin);
    const SOURCE_IMAGE: Side = image(param::src_image, param::src_origin);
    const TARGET_IMAGE: Side = written(image(param::dst_image, param::dst_origin));
    const HOST: Side = pointer(param::ptr);
    const BUFFER_RECT: Side =
        pitched(buffer(param::buffer, param::buffer_origin), param::buffer_row_pitch, param::buffer_slice_pitch);
    const HOST_RECT: Side =
        pitched(Side { start: Some(param::host_origin), ..HOST }, param::host_row_pitch, param::host_slice_pitch);
    macro_rules! table {
        ($($function:pat => $sides:expr,)*) => { match function { $($function => const { &$sides },)* _ => &[] } };
    }
    table! {
        id::clEnqueueReadBuffer => [BUFFER, written(HOST)],
        id::clEnqueueWriteBuffer => [written(BUFFER), HOST],
        id::clEnqueueCopyBuffer => [SOURCE_BUFFER, TARGET_BUFFER],
        id::clEnqueueFillBuffer => [written(BUFFER)],
        id::clEnqueueMapBuffer => [BUFFER],
        id::clEnqueueReadBufferRect => [BUFFER_RECT, written(HOST_RECT)],
        id::clEnqueueWriteBufferRect => [written(BUFFER_RECT), HOST_RECT],
        id::clEnqueueCopyBufferRect => [
            pitched(buffer(param::src_buffer, param::src_origin), param::src_row_pitch, param::src_slice_pitch),
            written(pitched(buffer(param::dst_buffer, param::dst_origin), param::dst_row_pitch, param::dst_slice_pitch)),
        ],
        id::clEnqueueReadImage | id::clEnqueueMapImage => [IMAGE],
        id::clEnqueueWriteImage | id::clEnqueueFillImage => [written(IMAGE)],
        id::clEnqueueCopyImage => [SOURCE_IMAGE, TARGET_IMAGE],
        id::clEnqueueCopyImageToBuffer => [SOURCE_IMAGE, TARGET_BUFFER],
        id::clEnqueueCopyBufferToImage => [SOURCE_BUFFER, TARGET_IMAGE],
        id::clEnqueueSVMMemcpy | id::clEnqueueSVMMemcpyARM | id::clEnqueueMemcpyINTEL => {
            [pointer(param::src_ptr), written(pointer(param::dst_ptr))]
        },
        id::clEnqueueSVMMemFill | id::clEnqueueSVMMemFillARM => [written(pointer(param::svm_ptr))],
        id::clEnqueueMemFillINTEL | id::clEnqueueMemsetINTEL => [written(pointer(param::dst_ptr))],
        id::clEnqueueSVMMap | id::clEnqueueSVMMapARM => [pointer(param::svm_ptr)],
    }
}

pub fn triple(value: Value<'_>) -> Option<[u64; 3]> {
    let mut items = value.items();
    Some([items.number()?, items.number()?, items.number()?])
}

impl Side {
    /// The bytes that it names, counted from the start of its object or from its pointer.
    pub fn region(&self, call: &Call<'_>, model: &Model) -> Option<Region> {
        let image = |name| model.memory(call.object(name)?)?.image();
        let start = self.start.map_or(Value::Absent, |start| call.input(start));
        Some(match (triple(call.input(param::region)), triple(start)) {
            (None, _) => Region::line(start.number().unwrap_or(0), call.input(param::size).number()?),
            (Some(extent), None) => {
                let image = image(param::src_image).or_else(|| image(param::dst_image))?;
                Region::line(start.number()?, product(extent).saturating_mul(image.pixel_bytes))
            }
            (Some([width, height, depth]), Some([x, y, z])) if self.layout == Layout::Image => {
                let image = image(self.memory)?;
                let [x, width, row] = [x, width, image.extent[0]].map(|it| it.saturating_mul(image.pixel_bytes));
                Region::rectangle([x, y, z], [width, height, depth], [row, row.saturating_mul(image.extent[1])])
            }
            (Some(extent), Some(origin)) => {
                Region::rectangle(origin, extent, self.pitches.map_or([0; 2], |names| names.map(|it| call.number(it))))
            }
        })
    }
}

/// Whether a transfer has no bytes.
pub fn is_empty(call: &Call<'_>) -> bool {
    call.input(param::size) == Value::NULL || triple(call.input(param::region)).is_some_and(|it| it.contains(&0))
}

/// OpenCL 1.2 makes an empty transfer with a memory object an error, and later drivers do not agree on it.
pub fn empty_transfer(&Current { call, site, .. }: &Current<'_>) -> Option<Finding> {
    sides(call.function.id).first().filter(|side| side.layout != Layout::Pointer && is_empty(call))?;
    let message = format!(
        "{} transfers 0 bytes; this driver accepts that, but some drivers refuse it with CL_INVALID_VALUE",
        call.function.name
    );
    Some(Finding::new(Problem::EmptyTransfer, message).at("called", site).note())
}

/// Adds all that a transfer or a launch accesses, as far as it is known.
#[inline]
pub fn of_command(model: &Model, &Current { call, launched, .. }: &Current<'_>, accesses: &mut Accesses) {
    if let Some(kernel) = launched {
        // Since OpenCL 2.1 a launch may have no work-items.
        let sizes = call.input(param::global_work_size);
        if sizes != Value::NULL && sizes.items().all(|size| size != Value::NULL) {
            of_kernel(model, kernel, accesses);
        }
        return;
    }
    let access = |side: &Side| {
        let (region, writes) = (side.region(call, model), if side.is_written { Writes::Yes } else { Writes::No });
        match call.input(side.memory) {
            Value::Object(object) => of_object(model, object, region, writes),
            Value::Number(address) if side.layout == Layout::Pointer => {
                of_address(model, address, Some(region?), writes)
            }
            _ => None,
        }
    };
    accesses.extend(sides(call.function.id).iter().filter(|_| !is_empty(call)).filter_map(access));
}

pub fn of_kernel(model: &Model, object: Object, accesses: &mut Accesses) {
    let Some(kernel) = model.kernel(object) else { return };
    for operand in model.direct_operands(kernel) {
        let Some((index, memory)) = operand.argument.zip(model.memory(operand.memory)) else { continue };
        let can_write = !kernel.is_constant(index);
        let writes = match if memory.is_allocation() { 0 } else { memory.flags } {
            flags if !can_write || flags & cl::CL_MEM_READ_ONLY != 0 => Writes::No,
            flags if flags & cl::CL_MEM_WRITE_ONLY != 0 => Writes::Yes,
            _ => Writes::Maybe,
        };
        // Kernels share a pipe on purpose.
        if memory.form != Form::Pipe {
            let argument = Some((object, index));
            accesses.push(Access { argument, can_write, ..of_memory(operand.memory, memory, None, writes) });
        }
    }
}

/// Without a region, the access is to an unknown part of the object.
pub fn of_object(model: &Model, object: Object, region: Option<Region>, writes: Writes) -> Option<Access> {
    Some(of_memory(object.into(), model.memory(object)?, region, writes))
}

pub fn of_address(model: &Model, address: u64, region: Option<Region>, writes: Writes) -> Option<Access> {
    if let Some((start, memory)) = model.allocation_at(address) {
        return Some(of_memory(Key::Allocation(start), memory, region.map(|it| it.moved(address - start)), writes));
    }
    let (region, can_write) = (region?.moved(address), writes != Writes::No);
    Some(Access { named: None, root: None, offset: 0, region, is_exact: true, writes, can_write, argument: None })
}

#[inline]
fn of_memory(key: Key, memory: &Memory, region: Option<Region>, writes: Writes) -> Access {
    // The layout of an image that is a view of other memory is not followed.
    let is_image_view = matches!(memory.form, Form::Image(_)) && memory.view_of.is_some();
    let size = Some(known_size(memory)).filter(|&size| size > 0 && !is_image_view).unwrap_or(u64::MAX);
    let exact = region.filter(|_| !is_image_view);
    Access {
        named: Some(key),
        root: Some(memory.root),
        offset: memory.offset,
        region: exact.unwrap_or(Region::line(0, size)).moved(memory.offset),
        is_exact: exact.is_some(),
        writes,
        can_write: writes != Writes::No,
        argument: None,
    }
}
