//! The parsed API description, which every generator reads.

use std::collections::HashMap;

use super::Result;
use super::attributes::Attributes;
pub use super::attributes::Version;

#[derive(Default)]
pub struct Api {
    /// The core first, then the extensions.
    pub sections: Vec<Section>,
    /// Where each named type is: its section, and its place there.
    pub(super) type_index: HashMap<String, (usize, usize)>,
}

/// A file of the core, or one extension.
#[derive(Default)]
pub struct Section {
    /// The name of the `mod`. The core has none.
    pub module: Option<String>,
    pub attributes: Attributes,
    pub types: Vec<TypeDef>,
    pub constants: Vec<Constant>,
    pub functions: Vec<Function>,
    /// Named lists of parameters, which functions share.
    pub groups: Vec<(String, Vec<Member>)>,
    /// Items that are described in another section, and that this one's header declares too.
    pub repeated: Vec<(String, Attributes)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Name(String),
    Pointer {
        mutable: bool,
        to: Box<Ty>,
    },
    /// `[T; N]`, where `N` is a number or a constant's name.
    Fixed(Box<Ty>, String),
    /// `[T]`
    Slice(Box<Ty>),
    /// `List<T>`
    List(String),
}

pub struct TypeDef {
    pub name: String,
    /// Whether C has a type of this name. For the others, headers use the underlying type.
    pub public: bool,
    pub attributes: Attributes,
    pub shape: Shape,
}

pub enum Shape {
    Alias(Ty),
    Struct(Vec<Member>),
    Callback(Vec<Member>),
}

/// A field or a parameter.
#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub ty: Ty,
    pub optional: bool,
    pub attributes: Attributes,
}

pub struct Constant {
    pub name: String,
    /// The type whose group it is in or, for a lone `const`, its own type.
    pub ty: String,
    pub grouped: bool,
    /// `None` if the constant is defined in another group, and only listed in this one.
    pub value: Option<syn::Expr>,
    pub holds: Option<Ty>,
    pub attributes: Attributes,
}

pub struct Function {
    pub name: String,
    pub id: usize,
    pub slot: Option<usize>,
    /// The symbol version that it is exported under.
    pub export: Option<Version>,
    pub classes: Vec<String>,
    pub params: Vec<Member>,
    pub returns: Option<Ty>,
    pub attributes: Attributes,
}

impl Section {
    pub fn extension(&self) -> Option<&str> {
        self.module.as_deref().filter(|_| self.attributes.has("extension"))
    }

    /// The file under `CL/` that declares it.
    pub fn header(&self) -> &str {
        let named = self.attributes.get("extension").and_then(|extension| extension.value("header"));
        named.unwrap_or(if self.module.is_some() { "cl_ext.h" } else { "cl.h" })
    }
}

impl TypeDef {
    /// Whether the generated part of a header declares it.
    pub fn is_declared(&self) -> bool {
        self.public && !self.attributes.has("foreign")
    }
}

impl Api {
    pub fn type_def(&self, name: &str) -> Option<&TypeDef> {
        self.type_index.get(name).map(|&(section, place)| &self.sections[section].types[place])
    }

    pub fn types(&self) -> impl Iterator<Item = &TypeDef> {
        self.sections.iter().flat_map(|section| &section.types)
    }

    pub fn constants(&self) -> impl Iterator<Item = &Constant> {
        self.sections.iter().flat_map(|section| &section.constants)
    }

    /// In order of id.
    pub fn functions(&self) -> Vec<(&Section, &Function)> {
        let mut all: Vec<_> =
            self.sections.iter().flat_map(|section| section.functions.iter().map(move |f| (section, f))).collect();
        all.sort_by_key(|(_, function)| function.id);
        all
    }

    /// The dispatch table, in order.
    pub fn slots(&self) -> Result<Vec<&Function>> {
        let mut slots: Vec<_> = self.functions().into_iter().map(|(_, f)| f).filter(|f| f.slot.is_some()).collect();
        slots.sort_by_key(|function| function.slot);
        match slots.iter().enumerate().find(|(place, function)| function.slot != Some(*place)) {
            Some((place, function)) => Err(format!("{}: slot {place} is missing or taken twice", function.name)),
            None => Ok(slots),
        }
    }
}

impl Ty {
    pub fn name(&self) -> Option<&str> {
        match self {
            Ty::Name(name) => Some(name),
            _ => None,
        }
    }
}
