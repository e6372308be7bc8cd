//! Explains why creating, transferring or mapping memory failed.

use super::{Failure, sizes};
use crate::analysis::check::finding::{Finding, Problem, counted};
use crate::analysis::check::footprint::{Layout, Side, is_empty, sides, triple};
use crate::analysis::check::state::known_size;
use crate::analysis::render;
use crate::api::{Class, cl, groups, id, param};
use crate::model::{HOST_ACCESS, Image, KERNEL_ACCESS};
use crate::trace::Value;

fn flag_names(flags: u64) -> String {
    let mut names = String::new();
    render::name(&mut names, &groups::cl_mem_flags, flags);
    names
}

pub fn forbidden_access(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, .. } = *failure;
    let object = call.object(param::buffer).or(call.object(param::image))?;
    let flags = model.memory(object)?.flags;
    let (reading, writing) = (cl::CL_MEM_HOST_WRITE_ONLY, cl::CL_MEM_HOST_READ_ONLY);
    let (action, forbidding) = match call.function.id {
        id::clEnqueueReadBuffer | id::clEnqueueReadBufferRect | id::clEnqueueReadImage => ("read by the host", reading),
        id::clEnqueueWriteBuffer | id::clEnqueueWriteBufferRect | id::clEnqueueWriteImage => {
            ("written by the host", writing)
        }
        id::clEnqueueMapBuffer | id::clEnqueueMapImage => match failure.number(param::map_flags)? {
            wanted if wanted & cl::CL_MAP_READ != 0 && flags & writing == 0 => ("mapped for reading", reading),
            cl::CL_MAP_READ => return None,
            _ => ("mapped for writing", writing),
        },
        id::clCreateSubBuffer => {
            let wanted = failure.number(param::flags)?;
            let widens = |group: u64, free: u64, least: u64| {
                let (asked, had) = (wanted & group, flags & group & !free);
                Some(had).filter(|&had| had != 0 && asked != 0 && asked != had && asked != least).zip(Some(asked))
            };
            let kernel_access = widens(KERNEL_ACCESS, cl::CL_MEM_READ_WRITE, 0);
            let (had, asked) = kernel_access.or(widens(HOST_ACCESS, 0, cl::CL_MEM_HOST_NO_ACCESS))?;
            let message =
                format!("{object} has {}, so its sub-buffers cannot have {}", flag_names(had), flag_names(asked));
            return Some(failure.about(object, Problem::ForbiddenAccess, message));
        }
        _ => return None,
    };
    let flag = Some(flags & (forbidding | cl::CL_MEM_HOST_NO_ACCESS)).filter(|&flag| flag != 0)?;
    let message = format!("{object} cannot be {action}: it was created with {}", flag_names(flag));
    Some(failure.about(object, Problem::ForbiddenAccess, message))
}

pub fn bounds(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, .. } = *failure;
    let outside = |object, start: u64, end: u64| {
        let size = model.memory(object).map(known_size).filter(|&size| size > 0 && end > size)?;
        let message = format!("bytes {start}..{end} reach outside {object}, which has {}", counted(size, "byte"));
        Some(failure.about(object, Problem::OutOfBounds, message))
    };
    if call.function.id == id::clCreateSubBuffer {
        let mut region = call.input(param::buffer_create_info).items();
        let (start, size) = (region.number()?, region.number()?);
        return outside(call.subject()?, start, start.saturating_add(size));
    }
    sides(call.function.id).iter().find_map(|side| {
        let (span, object) = (side.region(call, model)?.span(), call.object(side.memory)?);
        let Some(Image { extent, .. }) = model.memory(object)?.image() else {
            return outside(object, span.start, span.end);
        };
        let (origin, region) = (triple(call.input(side.start?))?, triple(call.input(param::region))?);
        (0..3).find(|&at| origin[at].saturating_add(region[at]) > extent[at]).map(|_| {
            let (region, extent) = (sizes(&region), sizes(&extent));
            let message = format!("{region} pixels at {origin:?} reach outside {object}, which has {extent}");
            failure.about(object, Problem::OutOfBounds, message)
        })
    })
}

pub fn transfer(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, status, .. } = *failure;
    let sides = sides(call.function.id);
    let place =
        |side: &Side| Some(side.region(call, model)?.span()).map(|span| format!("{}..{}", span.start, span.end));
    let reason = match (status, sides) {
        (cl::CL_MEM_COPY_OVERLAP, [from, to]) if from.layout == Layout::Buffer => {
            format!("the source, bytes {}, and the destination, bytes {}, overlap", place(from)?, place(to)?)
        }
        (cl::CL_INVALID_VALUE, []) if call.function.id == id::clEnqueueUnmapMemObject => {
            let (object, pointer) = (call.object(param::memobj)?, failure.number(param::mapped_ptr)?);
            let history = failure.checker.history(Some(model.memory(object)?.root))?;
            let is_mapped = history.mappings.iter().any(|mapping| mapping.pointer == pointer);
            (!is_mapped).then(|| format!("{object} is not mapped at {pointer:#x}"))?
        }
        (cl::CL_INVALID_VALUE, [_, ..]) => {
            let pointers = sides.iter().filter(|side| side.layout == Layout::Pointer).map(|side| side.memory);
            let mut pointers = pointers.chain([param::ptr, param::pattern, param::origin, param::region]);
            match (pointers.find(|&name| call.input(name) == Value::NULL), failure.number(param::pattern_size)) {
                (Some(name), _) => format!("{} is NULL", name.as_str()),
                _ if failure.number(param::size) == Some(0) => "the size is 0, which this driver refuses".into(),
                _ if is_empty(call) => "the size is 0; an unused dimension of a region must be 1".into(),
                (_, Some(pattern)) if !pattern.is_power_of_two() || pattern > 128 => {
                    format!("the pattern has {pattern} bytes, but its size must be a power of two up to 128")
                }
                (_, Some(pattern)) => {
                    let name = [param::offset, param::size]
                        .into_iter()
                        .find(|&name| failure.number(name).is_some_and(|it| it % pattern != 0))?;
                    let (value, name) = (failure.number(name)?, name.as_str());
                    format!("the {name}, {value}, is not a multiple of the pattern's {pattern} bytes")
                }
                _ => {
                    let width = triple(call.input(param::region))?[0];
                    let mut pitches = sides.iter().filter_map(|side| Some(side.pitches?[0]));
                    let name =
                        pitches.find(|&name| failure.number(name).is_some_and(|pitch| (1..width).contains(&pitch)))?;
                    format!("{} is {}, less than the {width} bytes of a row", name.as_str(), failure.number(name)?)
                }
            }
        }
        _ => return None,
    };
    Some(failure.because(reason))
}

pub fn creation(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, facts, status, .. } = *failure;
    if !call.function.is(Class::Memory) || call.function.is(Class::Enqueue) {
        return None;
    }
    let (flags, size) = (failure.number(param::flags).unwrap_or(0), failure.number(param::size));
    let wants_pointer = flags & (cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR);
    let limit = facts.number(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    let use_or = |other| cl::CL_MEM_USE_HOST_PTR | other;
    let exclusive = [KERNEL_ACCESS, HOST_ACCESS, use_or(cl::CL_MEM_ALLOC_HOST_PTR), use_or(cl::CL_MEM_COPY_HOST_PTR)];
    let clash = exclusive.into_iter().map(|group| flags & group).find(|given| given.count_ones() > 1);
    let region = |field| call.input(param::buffer_create_info).items().at(field).number();
    let reason = match status {
        _ if clash.is_some() => format!("the flags {} cannot be combined", flag_names(clash?)),
        _ if size.or(region(1)) == Some(0) => "the size is 0".into(),
        _ if limit.is_some() && size > limit => {
            format!("{} bytes exceed the device's limit of {} (CL_DEVICE_MAX_MEM_ALLOC_SIZE)", size?, limit?)
        }
        cl::CL_INVALID_HOST_PTR if wants_pointer != 0 => {
            format!("the flags have {}, but host_ptr is NULL", flag_names(wants_pointer))
        }
        cl::CL_INVALID_HOST_PTR => {
            "a host_ptr needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR among the flags".into()
        }
        cl::CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            let alignment = facts.number(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? / 8;
            let origin = region(0)?;
            format!("the origin, {origin}, is not a multiple of {alignment} bytes (CL_DEVICE_MEM_BASE_ADDR_ALIGN)")
        }
        cl::CL_INVALID_MEM_OBJECT if call.function.id == id::clCreateSubBuffer => {
            let object = call.subject()?;
            let root = failure.model.memory(object)?.view_of?.object()?;
            format!("{object} is itself a sub-buffer; create the new one from {root}")
        }
        cl::CL_INVALID_IMAGE_SIZE => {
            let extent = Image::made_by(call).extent;
            let limits = match extent {
                [_, _, 1] => {
                    facts.number(cl::CL_DEVICE_IMAGE2D_MAX_WIDTH).zip(facts.number(cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT))
                }
                _ => None,
            };
            let limits = limits.map(|(width, height)| format!("; its limit for 2D images is {width} x {height}"));
            format!("the device does not support an image of {} pixels{}", sizes(&extent), limits.unwrap_or_default())
        }
        _ => return None,
    };
    Some(failure.because(reason))
}
