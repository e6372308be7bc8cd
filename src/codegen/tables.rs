//! Emits the constants, their groups, the structs and the property lists as Rust.

use std::collections::{BTreeMap, HashMap};

use syn::{BinOp, Expr, Lit, UnOp};

use super::Result;
use super::attributes::last_word;
use super::description::{Api, Constant, Shape, Ty};
use super::types::{Types, bytes};

pub fn emit(api: &Api) -> Result<String> {
    let types = Types::new(api);
    Ok([
        module("cl", "Every constant, typed as its group is.", &constants(&types)?),
        module("groups", "The constants that each C type can hold.", &groups(&types)?),
        module("structs", "The layout of each struct.", &structs(&types)?),
        module("lists", "The property lists, by the type of their keys.", &lists(&types)?),
    ]
    .concat())
}

pub fn module(name: &str, doc: &str, body: &str) -> String {
    format!("/// {doc}\npub mod {name} {{\n#[allow(unused_imports)]\nuse super::*;\n{body}}}\n")
}

fn constants(types: &Types) -> Result<String> {
    let mut values = HashMap::new();
    let mut out = String::new();
    for constant in types.api.constants() {
        let (Some(expression), name) = (&constant.value, &constant.name) else { continue };
        let in_context = |error| format!("{name}: {error}");
        let value = evaluate(expression, types.api).map_err(in_context)?;
        if values.insert(name, value).is_some() {
            return Err(format!("{name} is given a value twice"));
        }
        let integer = types.integer(&Ty::Name(constant.ty.clone())).map_err(in_context)?;
        out += &format!("pub const {name}: {integer} = {value}_i64 as {integer};\n");
    }
    Ok(out)
}

fn evaluate(expression: &Expr, api: &Api) -> Result<i64> {
    let unknown = || "its value may use only numbers, constants, casts, `-`, `|` and `<<`".to_string();
    Ok(match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().map_err(|e| e.to_string())?,
        Expr::Paren(inner) => evaluate(&inner.expr, api)?,
        Expr::Cast(cast) => evaluate(&cast.expr, api)?,
        Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => -evaluate(expr, api)?,
        Expr::Path(path) => match last_word(&path.path).as_str() {
            "MAX" => -1,
            name => {
                let value = api.constants().filter(|other| other.name == name).find_map(|other| other.value.as_ref());
                evaluate(value.ok_or_else(|| format!("{name} is not described"))?, api)?
            }
        },
        Expr::Binary(binary) => {
            let (left, right) = (evaluate(&binary.left, api)?, evaluate(&binary.right, api)?);
            match binary.op {
                BinOp::Shl(_) => left << right,
                BinOp::BitOr(_) => left | right,
                BinOp::Sub(_) => left - right,
                _ => return Err(unknown()),
            }
        }
        _ => return Err(unknown()),
    })
}

fn groups(types: &Types) -> Result<String> {
    let mut members: BTreeMap<&str, Vec<&Constant>> =
        types.api.types().filter_map(|def| types.group(&def.name)).map(|name| (name, Vec::new())).collect();
    for constant in types.api.constants().filter(|constant| constant.grouped) {
        let group = types.group(&constant.ty).and_then(|name| members.get_mut(name));
        group.ok_or_else(|| format!("the type {} is not described", constant.ty))?.push(constant);
    }
    let mut out = String::new();
    for (name, mut constants) in members {
        constants.sort_by_key(|constant| preference(&constant.name));
        let integer = types.integer(&Ty::Name(name.into()))?;
        let (size, signed, flags) = (bytes(integer), integer.starts_with('i'), types.is_flags(name));
        out += &format!(
            "pub static {name}: Group = Group {{ name: {name:?}, bytes: {size}, signed: {signed}, flags: {flags}, \
             constants: &[\n"
        );
        for Constant { name, holds, .. } in constants {
            let holds = holds.as_ref().map(|ty| types.shown(ty)).transpose().map_err(|e| format!("{name}: {e}"))?;
            let holds = option(holds);
            out += &format!("Constant {{ name: {name:?}, value: cl::{name} as u64, holds: {holds} }},\n");
        }
        out += "] };\n";
    }
    Ok(out)
}

/// Ranks names that share a value: the core's first, then Khronos's, then a vendor's.
fn preference(name: &str) -> u8 {
    match name.rsplit('_').next() {
        Some("KHR") => 1,
        Some("EXT") => 2,
        Some("AMD" | "APPLE" | "ARM" | "IMG" | "INTEL" | "NV" | "QCOM") => 3,
        _ => 0,
    }
}

fn structs(types: &Types) -> Result<String> {
    let mut out = String::new();
    for def in types.api.types() {
        let (Shape::Struct(fields), name) = (&def.shape, &def.name) else { continue };
        out += &format!("pub static {name}: Struct = Struct {{ name: {name:?}, fields: &[\n");
        for field in fields {
            let of = types.shown(&field.ty).map_err(|error| format!("{name}: {error}"))?;
            out += &format!("Field {{ name: {:?}, of: {of} }},\n", field.name);
        }
        out += "] };\n";
    }
    Ok(out)
}

fn lists(types: &Types) -> Result<String> {
    let mut out = String::new();
    for name in types.api.types().filter(|def| def.attributes.has("list")).map(|def| &def.name) {
        let size = bytes(types.integer(&Ty::Name(name.clone()))?);
        out += &format!("pub static {name}: PropertyList = PropertyList {{ bytes: {size}, keys: &groups::{name} }};\n");
    }
    Ok(out)
}

pub fn option(value: Option<impl std::fmt::Display>) -> String {
    value.map_or("None".into(), |value| format!("Some({value})"))
}
