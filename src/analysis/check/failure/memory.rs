//! Making and moving memory.

use super::{Failure, sizes};
use crate::analysis::check::footprint::{Side, is_empty, sides, triple};
use crate::analysis::check::model::{HOST_ACCESS, KERNEL_ACCESS};
use crate::analysis::check::{Finding, Problem, counted};
use crate::analysis::{image, render};
use crate::api::{Class, cl, groups, id};
use crate::trace::Value;

fn flag_names(flags: u64) -> String {
    let mut names = String::new();
    render::name(&mut names, &groups::cl_mem_flags, flags);
    names
}

pub fn forbidden_access(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, .. } = *failure;
    let object = call.inputs.at(usize::from(call.function.id != id::clCreateSubBuffer)).object()?;
    let flags = model.memory(object)?.flags;
    let (reading, writing) = (cl::CL_MEM_HOST_WRITE_ONLY, cl::CL_MEM_HOST_READ_ONLY);
    let (deed, forbidding) = match call.function.id {
        id::clEnqueueReadBuffer | id::clEnqueueReadBufferRect | id::clEnqueueReadImage => ("read by the host", reading),
        id::clEnqueueWriteBuffer | id::clEnqueueWriteBufferRect | id::clEnqueueWriteImage => {
            ("written by the host", writing)
        }
        id::clEnqueueMapBuffer | id::clEnqueueMapImage => match failure.number("map_flags")? {
            wanted if wanted & cl::CL_MAP_READ != 0 && flags & writing == 0 => ("mapped for reading", reading),
            cl::CL_MAP_READ => return None,
            _ => ("mapped for writing", writing),
        },
        id::clCreateSubBuffer => {
            let wanted = failure.number("flags")?;
            let widens = |group: u64, free: u64, least: u64| {
                let (asked, had) = (wanted & group, flags & group & !free);
                Some(had).filter(|&had| had != 0 && asked != 0 && asked != had && asked != least).zip(Some(asked))
            };
            let (had, asked) = widens(KERNEL_ACCESS, cl::CL_MEM_READ_WRITE, 0).or(widens(
                HOST_ACCESS,
                0,
                cl::CL_MEM_HOST_NO_ACCESS,
            ))?;
            let message = format!("{object} has {}, so no part of it can have {}", flag_names(had), flag_names(asked));
            return Some(failure.about(object, Problem::ForbiddenAccess, message));
        }
        _ => return None,
    };
    let flag = Some(flags & (forbidding | cl::CL_MEM_HOST_NO_ACCESS)).filter(|&flag| flag != 0)?;
    let message = format!("{object} cannot be {deed}: it was created with {}", flag_names(flag));
    Some(failure.about(object, Problem::ForbiddenAccess, message))
}

pub fn bounds(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, .. } = *failure;
    let outside = |object, start: u64, end: u64| {
        let size = model.memory(object).map(|memory| memory.size).filter(|&size| size > 0 && end > size)?;
        let message = format!("bytes {start}..{end} lie outside {object}, which has {}", counted(size, "byte"));
        Some(failure.about(object, Problem::OutOfBounds, message))
    };
    if call.function.id == id::clCreateSubBuffer {
        let mut region = call.input("buffer_create_info").items();
        let (start, size) = (region.number()?, region.number()?);
        return outside(call.inputs.at(0).object()?, start, start.saturating_add(size));
    }
    sides(call.function.id).iter().find_map(|side| {
        let (hull, object) = (side.region(call, model)?.hull(), call.input(side.memory).object()?);
        let Some((extent, _)) = model.memory(object)?.image else { return outside(object, hull.start, hull.end) };
        let (origin, region) = (triple(call.input(side.start))?, triple(call.input("region"))?);
        (0..3).find(|&at| origin[at].saturating_add(region[at]) > extent[at]).map(|_| {
            let (region, extent) = (sizes(&region), sizes(&extent));
            let message = format!("{region} pixels at {origin:?} lie outside {object}, which has {extent}");
            failure.about(object, Problem::OutOfBounds, message)
        })
    })
}

pub fn transfer(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, status, .. } = *failure;
    let sides = sides(call.function.id);
    let place =
        |side: &Side| Some(side.region(call, model)?.hull()).map(|hull| format!("{}..{}", hull.start, hull.end));
    let reason = match (status, sides) {
        (cl::CL_MEM_COPY_OVERLAP, [from, to]) if from.memory.ends_with("buffer") => {
            format!("the source, bytes {}, and the destination, bytes {}, share memory", place(from)?, place(to)?)
        }
        (cl::CL_INVALID_VALUE, []) if call.function.id == id::clEnqueueUnmapMemObject => {
            let (object, pointer) = (call.inputs.at(1).object()?, failure.number("mapped_ptr")?);
            let is_mapped = model.memory(model.memory(object)?.root)?.storage.is_mapped_at(pointer);
            (!is_mapped).then(|| format!("{object} has no open mapping at {pointer:#x}"))?
        }
        (cl::CL_INVALID_VALUE, [_, ..]) => {
            let mut pointers = ["ptr", "src_ptr", "dst_ptr", "svm_ptr", "pattern", "origin", "region"].into_iter();
            match (pointers.find(|&name| call.input(name) == Value::NULL), failure.number("pattern_size")) {
                (Some(name), _) => format!("{name} is NULL"),
                _ if failure.number("size") == Some(0) => "the size is 0, which this driver refuses".into(),
                _ if is_empty(call) => "the size is 0; an unused dimension of a region must be 1".into(),
                (_, Some(pattern)) if !pattern.is_power_of_two() || pattern > 128 => {
                    format!("the pattern has {pattern} bytes; it takes a power of two up to 128")
                }
                (_, Some(pattern)) => {
                    let name = ["offset", "size"]
                        .into_iter()
                        .find(|name| failure.number(name).is_some_and(|it| it % pattern != 0))?;
                    format!("the {name}, {}, is no multiple of the pattern's {pattern} bytes", failure.number(name)?)
                }
                _ => {
                    let width = triple(call.input("region"))?[0];
                    let mut pitches =
                        call.function.params.iter().map(|param| param.name).filter(|name| name.ends_with("_row_pitch"));
                    let name =
                        pitches.find(|name| failure.number(name).is_some_and(|pitch| (1..width).contains(&pitch)))?;
                    format!("{name} is {}, less than the {width} bytes of a row", failure.number(name)?)
                }
            }
        }
        _ => return None,
    };
    Some(failure.because(reason))
}

pub fn creation(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, facts, status, .. } = *failure;
    if !call.function.classes.contains(&Class::Memory) || call.function.classes.contains(&Class::Enqueue) {
        return None;
    }
    let (flags, size) = (failure.number("flags").unwrap_or(0), failure.number("size"));
    let wants_pointer = flags & (cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR);
    let limit = facts.number(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    let use_or = |other| cl::CL_MEM_USE_HOST_PTR | other;
    let exclusive = [KERNEL_ACCESS, HOST_ACCESS, use_or(cl::CL_MEM_ALLOC_HOST_PTR), use_or(cl::CL_MEM_COPY_HOST_PTR)];
    let clash = exclusive.into_iter().map(|group| flags & group).find(|given| given.count_ones() > 1);
    let region = |field| call.input("buffer_create_info").items().at(field).number();
    let reason = match status {
        _ if clash.is_some() => format!("the flags {} exclude each other", flag_names(clash?)),
        _ if size.or(region(1)) == Some(0) => "the size is 0".into(),
        _ if limit.is_some() && size > limit => {
            format!("{} bytes are more than the device's {} (CL_DEVICE_MAX_MEM_ALLOC_SIZE)", size?, limit?)
        }
        cl::CL_INVALID_HOST_PTR if wants_pointer != 0 => {
            format!("the flags have {}, but host_ptr is NULL", flag_names(wants_pointer))
        }
        cl::CL_INVALID_HOST_PTR => {
            "a host_ptr needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR among the flags".into()
        }
        cl::CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            let alignment = facts.number(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? / 8;
            format!("the origin, {}, is no multiple of {alignment} bytes (CL_DEVICE_MEM_BASE_ADDR_ALIGN)", region(0)?)
        }
        cl::CL_INVALID_MEM_OBJECT if call.function.id == id::clCreateSubBuffer => {
            let object = call.inputs.at(0).object()?;
            let root = Some(failure.model.memory(object)?.root).filter(|&root| root != object)?;
            format!("{object} is itself a sub-buffer; make the new one from {root}")
        }
        cl::CL_INVALID_IMAGE_SIZE => {
            let extent = image::extent(call);
            let limits = match extent {
                [_, _, 1] => {
                    facts.number(cl::CL_DEVICE_IMAGE2D_MAX_WIDTH).zip(facts.number(cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT))
                }
                _ => None,
            };
            let limits = limits.map(|(width, height)| format!("; its 2D images go up to {width} x {height}"));
            format!("the device has no image of {} pixels{}", sizes(&extent), limits.unwrap_or_default())
        }
        _ => return None,
    };
    Some(failure.because(reason))
}
