//! Explains malformed property lists.

use super::Failure;
use crate::analysis::check::finding::{Finding, Problem};
use crate::analysis::check::state::Current;
use crate::analysis::render;
use crate::api::{PropertyList, Role, cl, groups};
use crate::trace::{Call, Value};

fn property_list<'a>(call: &Call<'a>) -> Option<(&'static PropertyList, Value<'a>)> {
    call.function.params.iter().enumerate().find_map(|(index, param)| match param.role {
        Role::Properties(list) => Some((list, call.inputs.at(index))),
        _ => None,
    })
}

/// The names of the flags in `number`, if it holds only flags that programs confuse with this list.
fn flag_names(list: &PropertyList, number: u64) -> Option<(String, &'static str)> {
    let (flags, place) = match list.keys.name {
        "cl_queue_properties" => (&groups::cl_command_queue_properties, "after CL_QUEUE_PROPERTIES, and before a 0"),
        "cl_mem_properties" => (&groups::cl_mem_flags, "in the flags parameter"),
        _ => return None,
    };
    // The names of real properties begin at 0x1000.
    let known = flags.constants.iter().fold(0, |all, flag| all | flag.value) & 0xFFF;
    let mut names = String::new();
    render::name(&mut names, flags, number);
    (number & !known == 0).then_some((names, place))
}

pub fn unknown_name(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, status, .. } = *failure;
    let may_be_meant =
        matches!(status, cl::CL_INVALID_PROPERTY | cl::CL_INVALID_VALUE | cl::CL_INVALID_QUEUE_PROPERTIES);
    let (list, given) = property_list(call).filter(|_| may_be_meant)?;
    let mut keys = given.items().step_by(2).filter_map(Value::number);
    let key = keys.find(|&key| list.keys.find(key).is_none())?;
    let rule = "This call takes a list of names and values that ends with 0";
    Some(failure.because(match flag_names(list, key) {
        Some((names, place)) => {
            format!("{key:#x} is not the name of a property, but the flag {names}. {rule}; put the flag {place}")
        }
        None => format!("{key:#x} is not the name of any property that clshim knows for this call. {rule}"),
    }))
}

/// The driver will crash on a number that is passed in place of the list's address.
pub fn unreadable_list(&Current { call, site, .. }: &Current<'_>) -> Option<Finding> {
    let (list, Value::Unreadable(number)) = property_list(call)? else { return None };
    let flags = flag_names(list, number).map(|(names, _)| format!(" ({names})")).unwrap_or_default();
    let message = format!(
        "{} takes the address of a list of properties, but was given {number:#x}{flags}, which is not a readable address",
        call.function.name
    );
    Some(Finding::new(Problem::WrongArgument, message).at("called", site))
}
