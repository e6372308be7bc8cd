//! Resolves the description's types, and writes them as `api::Type` expressions.

use std::collections::HashSet;

use super::Result;
use super::description::{Api, Shape, Ty};

pub struct Types<'a> {
    pub api: &'a Api,
    groups: HashSet<&'a str>,
}

impl<'a> Types<'a> {
    pub fn new(api: &'a Api) -> Self {
        let with_constants = api.constants().filter(|constant| constant.grouped).map(|constant| constant.ty.as_str());
        let lists = api.types().filter(|def| def.attributes.has("list")).map(|def| def.name.as_str());
        Types { api, groups: with_constants.chain(lists).map(|name| canonical(api, name)).collect() }
    }

    /// The group whose constants a type holds.
    pub fn group<'n>(&self, name: &'n str) -> Option<&'n str>
    where
        'a: 'n,
    {
        Some(canonical(self.api, name)).filter(|name| self.groups.contains(name))
    }

    /// The Rust integer type in which a value is passed. A pointer and an `intptr_t` are both `usize`.
    pub fn integer(&self, ty: &Ty) -> Result<&'static str> {
        let name = match ty {
            Ty::Name(name) => name,
            Ty::Pointer { .. } => return Ok("usize"),
            _ => return Err(format!("{ty:?} is not an integer")),
        };
        match self.api.type_def(name).map(|def| &def.shape) {
            Some(Shape::Alias(inner)) => self.integer(inner),
            Some(Shape::Callback(_)) => Ok("usize"),
            Some(Shape::Struct(_)) => Err(format!("{name} is not an integer")),
            None => primitive(name).ok_or_else(|| format!("the type {name} is not described")),
        }
    }

    pub fn is_flags(&self, name: &str) -> bool {
        let inner = self.api.type_def(name).and_then(|def| match &def.shape {
            Shape::Alias(inner) => inner.name(),
            _ => None,
        });
        name == "cl_bitfield" || inner.is_some_and(|inner| self.is_flags(inner))
    }

    /// The `Kind` of a handle's type.
    pub fn kind(&self, ty: &Ty) -> Option<&'a str> {
        self.api.type_def(ty.name()?)?.attributes.value("handle")
    }

    /// A reference to the `PropertyList` with these keys.
    pub fn list(&self, keys: &str) -> Result<String> {
        let keys = canonical(self.api, keys);
        match self.api.type_def(keys) {
            Some(def) if def.attributes.has("list") => Ok(format!("&lists::{keys}")),
            _ => Err(format!("{keys} is not marked #[list]")),
        }
    }

    /// An expression of the tables' `Type`.
    pub fn shown(&self, ty: &Ty) -> Result<String> {
        Ok(match ty {
            Ty::Pointer { .. } => "Type::Address".into(),
            Ty::Slice(of) => format!("Type::Array(&{})", self.shown(of)?),
            Ty::List(keys) => format!("Type::Properties({})", self.list(keys)?),
            Ty::Fixed(of, len) => {
                let len = if len.starts_with("CL_") { format!("cl::{len} as u16") } else { len.clone() };
                match of.name() {
                    Some("c_char") => format!("Type::Chars({len})"),
                    Some("cl_uchar") => format!("Type::Octets({len})"),
                    _ => return Err("a fixed array holds neither c_char nor cl_uchar".into()),
                }
            }
            Ty::Name(name) if name == "str" => "Type::Text".into(),
            Ty::Name(name) if name == "Blob" => "Type::Blob".into(),
            Ty::Name(name) => self.named(canonical(self.api, name), ty)?,
        })
    }

    fn named(&self, name: &str, ty: &Ty) -> Result<String> {
        let Some(def) = self.api.type_def(name) else {
            let integer = self.integer(ty)?;
            let sign = if integer.starts_with('i') { "Signed" } else { "Unsigned" };
            return Ok(format!("Type::{sign}({})", bytes(integer)));
        };
        Ok(match &def.shape {
            Shape::Struct(_) => format!("Type::Struct(&structs::{name})"),
            Shape::Callback(_) => "Type::Address".into(),
            Shape::Alias(inner) => match self.kind(ty) {
                Some(kind) => format!("Type::Handle(Kind::{kind})"),
                None if self.groups.contains(name) => format!("Type::Named(&groups::{name})"),
                None if def.attributes.has("version") => "Type::Version".into(),
                None if def.attributes.has("hex") || self.is_flags(name) => {
                    format!("Type::Hex({})", bytes(self.integer(inner)?))
                }
                None => self.shown(inner)?,
            },
        })
    }
}

/// An expression for an integer's size, so that it is evaluated for the target and not for the build machine.
pub fn bytes(integer: &str) -> String {
    format!("size_of::<{integer}>() as u8")
}

/// Follows `#[like]`.
fn canonical<'a>(api: &'a Api, name: &'a str) -> &'a str {
    api.type_def(name).and_then(|def| def.attributes.value("like")).unwrap_or(name)
}

fn primitive(name: &str) -> Option<&'static str> {
    let name = match name {
        "c_int" => "i32",
        "c_uint" => "u32",
        "isize" => "usize",
        other => other,
    };
    ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "usize"].into_iter().find(|known| *known == name)
}
