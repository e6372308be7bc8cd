//! Explains why setting a kernel argument, or launching a kernel, failed.

use super::{Failure, sizes};
use crate::analysis::argument::{handle_kind, size_of_type};
use crate::analysis::check::finding::{Finding, Problem, counted, with_article};
use crate::analysis::check::region::product;
use crate::api::{Effect, cl, param};
use crate::trace::{AddressSpace, Object, Value};

impl Failure<'_> {
    fn argument_count(&self, kernel: Object) -> Option<u64> {
        let declared = self.call.describe(kernel).map(|kernel| kernel.arguments.len() as u64);
        self.facts.number(cl::CL_KERNEL_NUM_ARGS).or(declared.filter(|&count| count > 0))
    }
}

pub fn unset_argument(failure: &Failure<'_>) -> Option<Finding> {
    let kernel = failure.call.launched().filter(|_| failure.status == cl::CL_INVALID_KERNEL_ARGS)?;
    let arguments = &failure.model.kernel(kernel)?.arguments;
    // Even if the count is not known, an argument is missing: in a gap, or else after the last that was set.
    let known = arguments.len() + usize::from(arguments.iter().all(Option::is_some));
    let count = failure.argument_count(kernel).map_or(known, |count| count as usize);
    let unset = (0..count).filter(|&index| arguments.get(index).is_none_or(Option::is_none));
    let names = Some(unset.map(|index| failure.checker.argument_name(kernel, index)).collect::<Vec<_>>())
        .filter(|names| !names.is_empty())?;
    let message = format!("{} was launched without {}", failure.checker.name(kernel), names.join(" and "));
    Some(failure.about(kernel, Problem::UnsetArgument, message))
}

pub fn wrong_argument(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, status, .. } = *failure;
    let kernel =
        call.subject().filter(|_| matches!(call.function.effect, Effect::SetArgument | Effect::SetPointerArgument))?;
    let (arguments, index, name) =
        (model.kernel(kernel)?, failure.number(param::arg_index)?, failure.checker.name(kernel));
    let finding = |message| Some(failure.about(kernel, Problem::WrongArgument, message));
    if status == cl::CL_INVALID_ARG_INDEX {
        let count = failure.argument_count(kernel).map(|count| format!("; it has {count}, counted from 0"));
        return finding(format!("{name} has no argument {index}{}", count.unwrap_or_default()));
    }

    let (size, value, declared) =
        (failure.number(param::arg_size), call.input(param::arg_value), arguments.declared(index as usize));
    let type_name = declared.map_or("", |declared| declared.type_name.as_str());
    let is_local = declared.is_some_and(|declared| declared.space == AddressSpace::Local);
    let object = handle_kind(type_name);
    let wanted = object.map(|_| size_of::<usize>() as u64).or_else(|| size_of_type(type_name));
    let fault = match (size, wanted, object) {
        (Some(0), ..) if is_local => "is local memory, so its size must be above 0".into(),
        _ if is_local && value != Value::NULL => "is local memory: it takes a size, and NULL for the value".into(),
        (Some(size), Some(wanted), Some(kind)) if size != wanted && !is_local => {
            format!("takes {}, whose handle has {wanted} bytes, but was given {size}", with_article(kind))
        }
        (Some(size), Some(wanted), None) if size != wanted => {
            format!("takes {}, but was given {size}", counted(wanted, "byte"))
        }
        (Some(size), None, _) if status == cl::CL_INVALID_ARG_SIZE => {
            format!("was given {}, which is not the size of its type", counted(size, "byte"))
        }
        (Some(_), _, None) if value == Value::NULL => "takes a value, but was given NULL".into(),
        (Some(_), _, Some(kind)) => match value.object() {
            Some(object) if object.kind == kind => {
                format!("cannot be {object}; its access flags or its type do not match the argument")
            }
            Some(object) => format!("takes {}, but was given {object}", with_article(kind)),
            None => format!("takes {}, but arg_value does not point to a handle", with_article(kind)),
        },
        (None, ..) if status == cl::CL_INVALID_ARG_VALUE => "cannot take this pointer".into(),
        _ => return None,
    };
    finding(format!("{} of {name} {fault}", failure.checker.argument_name(kernel, index as usize)))
}

pub fn work_size(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, facts, status, .. } = *failure;
    let kernel = call.launched()?;
    let list = |name| call.input(name).items().filter_map(Value::number).collect::<Vec<_>>();
    let (global, local) = (list(param::global_work_size), list(param::local_work_size));
    let required = facts.list(cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    let first_above = |limits: &[u64]| local.iter().zip(limits).position(|(size, limit)| size > limit);
    let items = product(local.iter().copied());

    let fault = match status {
        cl::CL_INVALID_WORK_DIMENSION => {
            format!("in {} dimensions; work_dim must be 1, 2 or 3", failure.number(param::work_dim)?)
        }
        cl::CL_INVALID_GLOBAL_WORK_SIZE if global.is_empty() => "with NULL for its global size".into(),
        cl::CL_INVALID_GLOBAL_WORK_SIZE if global.contains(&0) => {
            format!("with a global size of {}; before OpenCL 2.1, no dimension may be 0", sizes(&global))
        }
        cl::CL_INVALID_GLOBAL_WORK_SIZE => {
            format!("with a global size of {}, too large for the device", sizes(&global))
        }
        cl::CL_INVALID_GLOBAL_OFFSET => {
            let offset = sizes(&list(param::global_work_offset));
            format!("with an offset of {offset}, which the device cannot add to its size")
        }
        cl::CL_INVALID_WORK_GROUP_SIZE | cl::CL_INVALID_WORK_ITEM_SIZE => {
            let limits = facts.list(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
            let uneven = global.iter().zip(&local).position(|(global, &local)| !global.is_multiple_of(local));
            let given =
                if local.is_empty() { "no local size".into() } else { format!("a local size of {}", sizes(&local)) };
            let rule = if required.iter().any(|&size| size > 0) && (local.is_empty() || !required.starts_with(&local)) {
                format!("but it was compiled for {} (reqd_work_group_size)", sizes(required))
            } else if let Some(at) = first_above(limits) {
                format!("but the device allows {} in dimension {at} (CL_DEVICE_MAX_WORK_ITEM_SIZES)", limits[at])
            } else if let Some(limit) = facts.number(cl::CL_KERNEL_WORK_GROUP_SIZE).filter(|&limit| items > limit) {
                format!(
                    "which is {items} work-items, but its limit on this device is {limit} (CL_KERNEL_WORK_GROUP_SIZE)"
                )
            } else if let Some(at) = uneven {
                format!("but {} does not divide the global size of {} in dimension {at}", local[at], global[at])
            } else {
                "which exceeds a limit of the kernel or the device".into()
            };
            format!("with {given}, {rule}")
        }
        _ => return None,
    };
    Some(failure.about(kernel, Problem::WorkSize, format!("{} was launched {fault}", failure.checker.name(kernel))))
}

pub fn local_memory(failure: &Failure<'_>) -> Option<Finding> {
    let kernel = failure.call.launched().filter(|_| failure.status == cl::CL_OUT_OF_RESOURCES)?;
    let needed = failure.facts.number(cl::CL_KERNEL_LOCAL_MEM_SIZE)?;
    let limit = failure.facts.number(cl::CL_DEVICE_LOCAL_MEM_SIZE).filter(|&limit| needed > limit)?;
    let name = failure.checker.name(kernel);
    Some(failure.because(format!("{name} needs {needed} bytes of local memory, but the device has only {limit}")))
}
