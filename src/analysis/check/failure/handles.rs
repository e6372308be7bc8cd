//! Handles that are missing, of the wrong kind, or of different contexts.

use super::Failure;
use crate::analysis::check::arguments::{self, Bound};
use crate::analysis::check::{Finding, Problem};
use crate::api::{Kind, Role, Type, cl};
use crate::trace::Value;

pub fn bad_handle(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, status, .. } = *failure;
    call.function.params.iter().zip(call.inputs).find_map(|(param, value)| {
        let fault = |kind: Kind, value| {
            let is_meant =
                status == kind.invalid_status() || (kind, status) == (Kind::Event, cl::CL_INVALID_EVENT_WAIT_LIST);
            match value {
                _ if !is_meant => None,
                Value::NULL => Some("is NULL".to_owned()),
                Value::Number(handle) => Some(format!("is {handle:#x}, which no call has made")),
                Value::Object(object) if object.kind.invalid_status() != kind.invalid_status() => {
                    Some(format!("is {object}, where the function takes a {}", kind.noun()))
                }
                Value::Object(object) if object.kind == Kind::Buffer && param.name.ends_with("image") => {
                    Some(format!("is {object}, which is no image"))
                }
                Value::Object(object) if object.kind == Kind::Image && param.name.ends_with("buffer") => {
                    Some(format!("is {object}, which is no buffer"))
                }
                _ => None,
            }
        };
        let reason = match param.role {
            Role::Value(Type::Handle(kind)) if !(param.optional && value == Value::NULL) => {
                format!("{} {}", param.name, fault(kind, value)?)
            }
            Role::Array { of: Type::Handle(kind), .. } => {
                let (index, fault) =
                    value.items().enumerate().find_map(|(index, item)| Some((index, fault(kind, item)?)))?;
                format!("{}[{index}] {fault}", param.name)
            }
            _ => return None,
        };
        Some(failure.because(reason))
    })
}

pub fn wait_list(failure: &Failure<'_>) -> Option<Finding> {
    let count =
        failure.number("num_events_in_wait_list").filter(|_| failure.status == cl::CL_INVALID_EVENT_WAIT_LIST)?;
    match (count, failure.call.input("event_wait_list") == Value::NULL) {
        (1.., true) => Some(failure.because(format!("the wait list is NULL, and its length is {count}"))),
        (0, false) => Some(failure.because("the wait list has a length of 0, and must then be NULL")),
        _ => None,
    }
}

pub fn contexts(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, .. } = *failure;
    let passed = call.inputs.flat_map(|value| value.items().chain([value])).filter_map(Value::object);
    let arguments = arguments::launched(call).and_then(|kernel| model.arguments(kernel));
    let bound = arguments
        .into_iter()
        .flat_map(|arguments| arguments.each())
        .filter_map(|(_, argument)| if let Bound::Object(object) = argument.bound { Some(object) } else { None });
    let mut members = passed.chain(bound).filter_map(|object| Some((object, model.objects.get(&object)?.context?)));
    let (first, ours) = members.next()?;
    let (second, theirs) = members.find(|&(_, context)| context != ours)?;
    let (first_name, second_name) = (model.name(first), model.name(second));
    let message = format!("{second_name} belongs to {theirs}, but {first_name} to {ours}");
    Some(failure.about(second, Problem::ContextMismatch, message).at("other created", model.created(first)))
}
