//! Facts about each function that only the checks need, derived once from its description.

use std::sync::LazyLock;

use super::footprint;
use crate::api::{COUNT, CallbackShape, Class, Effect, FUNCTIONS, Function, Role, id, param};

/// Parameters are given by index.
#[derive(Default)]
pub struct Traits {
    /// It can write memory in ways that the checks do not follow.
    pub has_unknown_writes: bool,
    /// A function of the program's that the driver calls once.
    pub callback: Option<usize>,
    pub host_pointer: Option<usize>,
    pub properties: Option<usize>,
}

#[inline]
pub fn of(function: &Function) -> &'static Traits {
    // The last entry is for callbacks, markers and functions that are newer than this version.
    static ALL: LazyLock<Vec<Traits>> =
        LazyLock::new(|| FUNCTIONS.iter().map(derive).chain([Traits::default()]).collect());
    &ALL[usize::from(function.id).min(COUNT)]
}

fn derive(function: &Function) -> Traits {
    let find = |is_it: fn(&Role) -> bool| function.params.iter().position(|param| is_it(&param.role));
    let is_followed = function.is(Class::Query)
        || function.is(Class::Reference)
        || matches!(function.effect, Effect::SetArgument | Effect::SetPointerArgument)
        || !footprint::sides(function.id).is_empty();
    Traits {
        has_unknown_writes: (function.is(Class::Extension) || function.is(Class::Interop)) && !is_followed
            || function.id == id::clEnqueueNativeKernel,
        callback: find(|role| matches!(role, Role::Callback { shape, .. } if *shape != CallbackShape::ContextError)),
        host_pointer: function.param(param::host_ptr),
        properties: find(|role| matches!(role, Role::Properties(_))),
    }
}
