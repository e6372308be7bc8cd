//! What the checks need to know of a function, worked out once.

use std::sync::LazyLock;

use super::{arguments, footprint};
use crate::api::{COUNT, CallbackShape, Class, FUNCTIONS, Function, Role, Type, id};

/// Parameters are given by index.
#[derive(Default)]
pub struct Traits {
    pub is_command: bool,
    pub is_query: bool,
    /// It can write memory in a way that is not followed.
    pub is_foreign: bool,
    /// How many of its first parameters can hold an object, the wait list aside.
    pub leading_objects: usize,
    pub blocking_flag: Option<usize>,
    pub wait_list: Option<usize>,
    /// A function of the program's that is run once.
    pub callback: Option<usize>,
    pub host_pointer: Option<usize>,
    pub properties: Option<usize>,
}

#[inline]
pub fn of(function: &Function) -> &'static Traits {
    // The last stands for callbacks, markers and functions that are newer than this version.
    static ALL: LazyLock<Vec<Traits>> =
        LazyLock::new(|| FUNCTIONS.iter().map(work_out).chain([Traits::default()]).collect());
    &ALL[usize::from(function.id).min(COUNT)]
}

fn work_out(function: &Function) -> Traits {
    let (is, params) = (|class| function.classes.contains(&class), || function.params.iter());
    let wait_list = function.param("event_wait_list").or(function.param("event_list"));
    let holds_objects = |role: &Role| {
        matches!(
            role,
            Role::Value(Type::Handle(_))
                | Role::Array { of: Type::Handle(_), .. }
                | Role::Argument { .. }
                | Role::One(_)
        )
    };
    let leading = params().enumerate().rfind(|&(index, param)| Some(index) != wait_list && holds_objects(&param.role));
    let is_followed = is(Class::Query)
        || is(Class::Reference)
        || arguments::sets_argument(function)
        || !footprint::sides(function.id).is_empty();
    Traits {
        is_command: is(Class::Enqueue),
        is_query: is(Class::Query),
        is_foreign: (is(Class::Extension) || is(Class::Interop)) && !is_followed
            || function.id == id::clEnqueueNativeKernel,
        leading_objects: leading.map_or(0, |(index, _)| index + 1),
        blocking_flag: function.blocking_param(),
        wait_list,
        callback: params().position(
            |param| matches!(param.role, Role::Callback { shape, .. } if shape != CallbackShape::ContextError),
        ),
        host_pointer: function.param("host_ptr"),
        properties: params().position(|param| matches!(param.role, Role::Properties(_))),
    }
}
