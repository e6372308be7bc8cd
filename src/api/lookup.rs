//! Finding things in the tables, and the names that people know them by.

use super::generated::{BY_NAME, PARAM_NAMES};
use super::{Args, Class, Constant, FUNCTIONS, Function, Group, Kind, Param, ParamIndex, ParamName, Role, Type, id};

pub fn by_name(name: &[u8]) -> Option<&'static Function> {
    let function = |id| &FUNCTIONS[usize::from(id)];
    let place = BY_NAME.binary_search_by_key(&name, |&id| function(id).name.as_bytes()).ok()?;
    Some(function(BY_NAME[place]))
}

impl ParamName {
    pub const fn as_str(self) -> &'static str {
        PARAM_NAMES[self.0 as usize]
    }
}

impl Function {
    #[inline]
    pub fn is(&self, class: Class) -> bool {
        self.classes.contains(&class)
    }

    /// The index of the parameter with this name.
    #[inline]
    pub fn param(&self, name: ParamName) -> Option<usize> {
        self.params.iter().position(|param| param.id == name)
    }

    /// The argument of the parameter with this name, if the function has one.
    #[inline]
    pub fn argument(&self, args: &Args, name: ParamName) -> Option<u64> {
        Some(args[self.param(name)?])
    }

    /// Whether it registers a callback for the destruction of a memory object.
    pub fn sets_memory_destructor(&self) -> bool {
        matches!(self.id, id::clSetMemObjectDestructorCallback | id::clSetMemObjectDestructorAPPLE)
    }

    /// Whether it returns the address of an extension's function.
    #[inline(always)]
    pub fn is_extension_lookup(&self) -> bool {
        matches!(self.id, id::clGetExtensionFunctionAddress | id::clGetExtensionFunctionAddressForPlatform)
    }

    /// The kind of object that it takes first.
    pub const fn subject_kind(&self) -> Option<Kind> {
        if let [Param { role: Role::Value(Type::Handle(kind)), .. }, ..] = self.params { Some(*kind) } else { None }
    }

    /// The type of the value that goes with `constant`, as the argument of the parameter at `key`.
    pub fn type_selected_by(&self, key: ParamIndex, constant: u64) -> Option<&'static Type> {
        let Role::Value(Type::Named(group)) = self.params[usize::from(key)].role else { return None };
        group.find(constant)?.holds.as_ref()
    }
}

impl Group {
    /// The preferred constant with this value, which is extended to 64 bits as `signed` says.
    pub fn find(&self, value: u64) -> Option<&'static Constant> {
        self.constants.iter().find(|constant| constant.value == value)
    }
}
