//! Handles that are missing, of the wrong kind, or of different contexts.

use super::Failure;
use crate::analysis::check::finding::{Finding, Problem, with_article};
use crate::api::{Kind, Role, Type, cl, param};
use crate::model::Argument;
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
                Value::Number(handle) => Some(format!("is {handle:#x}, but no call has returned that handle")),
                Value::Object(object) if object.kind.invalid_status() != kind.invalid_status() => {
                    Some(format!("is {object}, but the function takes {}", with_article(kind)))
                }
                Value::Object(object)
                    if object.kind == Kind::Buffer
                        && [param::image, param::src_image, param::dst_image].contains(&param.id) =>
                {
                    Some(format!("is {object}, but the function takes an image"))
                }
                Value::Object(object)
                    if object.kind == Kind::Image
                        && [param::buffer, param::src_buffer, param::dst_buffer].contains(&param.id) =>
                {
                    Some(format!("is {object}, but the function takes a buffer"))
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
        failure.number(param::num_events_in_wait_list).filter(|_| failure.status == cl::CL_INVALID_EVENT_WAIT_LIST)?;
    match (count, failure.call.input(param::event_wait_list) == Value::NULL) {
        (1.., true) => Some(failure.because(format!("the wait list is NULL, but its length is {count}"))),
        (0, false) => Some(failure.because("the wait list has a length of 0, so it must be NULL")),
        _ => None,
    }
}

pub fn contexts(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, .. } = *failure;
    let passed = call.inputs.flat_map(Value::flatten).filter_map(Value::object);
    let arguments = call.launched().and_then(|kernel| model.kernel(kernel)).into_iter().flat_map(|it| &it.arguments);
    let bound = arguments.filter_map(|it| if let Some(Argument::Object(object)) = it { Some(*object) } else { None });
    let mut members = passed.chain(bound).filter_map(|object| Some((object, model.get(object)?.context?)));
    let (first, ours) = members.next()?;
    let (second, theirs) = members.find(|&(_, context)| context != ours)?;
    let (first_name, second_name) = (failure.checker.name(first), failure.checker.name(second));
    let message = format!("{second_name} belongs to {theirs}, but {first_name} belongs to {ours}");
    Some(failure.about(second, Problem::ContextMismatch, message).at("other created", failure.checker.created(first)))
}
