//! Lets a feature follow only the objects that it needs, so that all other calls keep their short path.

use crate::api::{COUNT, Class, Effect, FUNCTIONS, Function, Kind, Returns, Role, Type, id};

/// Kinds of objects, and the functions that can change them. [`Kind::Memory`] includes SVM and USM, and [`Kind::Event`]
/// includes commands, which need [`Kind::Queue`] too.
#[derive(Clone)]
pub struct Scope {
    kinds: [bool; Kind::ALL.len()],
    functions: [bool; COUNT],
}

impl Scope {
    pub fn of(kinds: &[Kind]) -> Self {
        let has = |kind: Kind| kinds.contains(&kind.family());
        let functions = FUNCTIONS.each_ref().map(|function| changed_by(function).any(has));
        Self { kinds: Kind::ALL.map(has), functions }
    }

    #[inline]
    pub fn includes(&self, function: &Function) -> bool {
        self.functions.get(usize::from(function.id)).is_some_and(|&is_included| is_included)
    }

    #[inline]
    pub(super) fn has(&self, kind: Kind) -> bool {
        self.kinds[kind as usize]
    }
}

impl Default for Scope {
    fn default() -> Self {
        Self::of(&Kind::ALL)
    }
}

/// The kinds of objects that a call of the function can make or change.
fn changed_by(function: &'static Function) -> impl Iterator<Item = Kind> {
    let changed = match (function.effect, function.id) {
        (Effect::Allocate(_) | Effect::Free(_), _) => Some(Kind::Memory),
        (Effect::Wait, _) | (_, id::clGetEventInfo | id::clGetEventProfilingInfo) => Some(Kind::Event),
        (Effect::Retain | Effect::Release | Effect::Build | Effect::Compile, _)
        | (Effect::SetArgument | Effect::SetPointerArgument | Effect::SetExecInfo, _)
        | (_, id::clSetUserEventStatus | id::clSetCommandQueueProperty | id::clSetProgramSpecializationConstant) => {
            function.subject_kind()
        }
        _ => None,
    };
    let returned = if let Returns::Object(kind) = function.returns { Some(kind) } else { None };
    let outputs = function.params.iter().filter_map(|param| match param.role {
        Role::Out { of: Type::Handle(kind), creates: true } => Some(kind),
        Role::OutArray { of: Type::Handle(kind), creates: true, .. } => Some(kind),
        _ => None,
    });
    [changed, returned, function.is(Class::Enqueue).then_some(Kind::Event)].into_iter().flatten().chain(outputs)
}
