//! What passes through clshim without being an OpenCL function: callbacks, the markers of `clshim.h`, and labels.
//!
//! Each is described as a function, so that filters, logs and recordings need nothing special for it.

use super::{
    Class, Effect, FUNCTIONS, Function, FunctionId, Kind, Len, Param, ParamName, Returns, Role, Type, groups, param,
};

/// Far above the ids of OpenCL's functions. Recordings hold these, so new ones go at the end.
const FIRST_ID: FunctionId = 0x4000;

pub static ALL: [&Function; 9] =
    [&MARKER, &RANGE_BEGIN, &RANGE_END, &CONTEXT_ERROR, &BUILD_DONE, &DESTRUCTOR, &EVENT_STATUS, &SVM_FREE, &CHANGED];

pub static MARKER: Function = notice(0, "clshim_marker", &[Class::Marker], &[bare(param::text, Role::Text)]);
pub static RANGE_BEGIN: Function = notice(1, "clshim_range_begin", &[Class::Marker], &[bare(param::name, Role::Text)]);
pub static RANGE_END: Function = notice(2, "clshim_range_end", &[Class::Marker], &[]);

pub static CONTEXT_ERROR: Function = notice(
    3,
    "context_error_callback",
    &[Class::Callback],
    &[
        bare(param::errinfo, Role::Text),
        optional(param::private_info, Role::Bytes { size: 2 }),
        optional(param::cb, Role::Count),
        USER_DATA,
    ],
);
pub static BUILD_DONE: Function = notice(
    4,
    "build_callback",
    &[Class::Callback, Class::Program],
    &[bare(param::program, Role::Value(Type::Handle(Kind::Program))), USER_DATA],
);
/// For a context or a memory object.
pub static DESTRUCTOR: Function = notice(
    5,
    "destructor_callback",
    &[Class::Callback],
    &[bare(param::object, Role::Value(Type::Handle(Kind::Memory))), USER_DATA],
);
pub static EVENT_STATUS: Function = notice(
    6,
    "event_callback",
    &[Class::Callback, Class::Event],
    &[
        bare(param::event, Role::Value(Type::Handle(Kind::Event))),
        bare(param::event_command_status, Role::Value(Type::Named(&groups::cl_execution_status))),
        USER_DATA,
    ],
);
pub static SVM_FREE: Function = notice(
    7,
    "svm_free_callback",
    &[Class::Callback, Class::Memory],
    &[
        bare(param::queue, Role::Value(Type::Handle(Kind::Queue))),
        optional(param::num_svm_pointers, Role::Count),
        bare(param::svm_pointers, Role::Array { of: Type::Address, len: Len::Param { index: 1, max: u32::MAX } }),
        USER_DATA,
    ],
);
/// The label on a call that an experiment changed. It lies inside that call, and is shown whenever the call is.
pub static CHANGED: Function = notice(
    8,
    "clshim_changed",
    &[Class::Marker],
    &[
        bare(param::text, Role::Text),
        optional(param::by, Role::Text),
        optional(param::function, Role::Text),
        optional(param::failed, Role::Value(Type::Named(&groups::cl_bool))),
    ],
);

const USER_DATA: Param = optional(param::user_data, Role::Value(Type::Address));

/// The function or notice with this id.
#[inline]
pub fn by_id(id: u64) -> Option<&'static Function> {
    let id = usize::try_from(id).ok()?;
    FUNCTIONS.get(id).or_else(|| ALL.get(id.checked_sub(FIRST_ID.into())?).copied())
}

/// Stands for a function that a later version of clshim recorded: it has a name, and no known parameters.
pub fn unknown_function(id: u64, name: &str) -> Option<&'static Function> {
    let (id, name) = (id.try_into().ok()?, name.to_owned().leak());
    Some(Box::leak(Box::new(Function { id, ..notice(0, name, &[], &[]) })))
}

const fn bare(id: ParamName, role: Role) -> Param {
    Param { id, name: id.as_str(), label: "", optional: false, role }
}

const fn optional(id: ParamName, role: Role) -> Param {
    Param { id, name: id.as_str(), label: id.as_str(), optional: true, role }
}

const fn notice(index: u16, name: &'static str, classes: &'static [Class], params: &'static [Param]) -> Function {
    Function {
        id: FIRST_ID + index,
        name,
        params,
        returns: Returns::Nothing,
        classes,
        effect: Effect::None,
        since: 100,
        extension: None,
        slot: None,
        exported: false,
        dispatch: None,
        errcode: None,
        blocking: None,
        wait_list: None,
    }
}
