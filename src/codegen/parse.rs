//! Reads the files of the description. `src/spec/README.md` describes their syntax.

use std::collections::HashMap;
use std::fs;

use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, FnArg, GenericArgument, Item, Lit, Pat, PathArguments, ReturnType, Token, Type};

use super::Result;
use super::attributes::{Attributes, last_word};
use super::description::{Api, Constant, Function, Member, Section, Shape, Ty, TypeDef};
use super::functions::ROLES;

const GUARDS: [&str; 3] = ["since", "before", "windows"];

pub fn description() -> Result<Api> {
    let mut api = Api::default();
    for path in glob::glob("src/spec/**/*.rs").expect("the pattern is valid") {
        let path = path.map_err(|error| error.to_string())?;
        fs::read_to_string(&path)
            .map_err(|error| error.to_string())
            .and_then(|text| file(&text, &mut api.sections))
            .map_err(|error| format!("{}: {error}", path.display()))?;
    }
    expand_parameters(&mut api)?;
    api.sections.sort_by_key(|section| section.module.is_some());
    for (section_place, section) in api.sections.iter().enumerate() {
        for (place, def) in section.types.iter().enumerate() {
            if api.type_index.insert(def.name.clone(), (section_place, place)).is_some() {
                return Err(format!("the type {} is described twice", def.name));
            }
        }
    }
    Ok(api)
}

/// Replaces each `_: Name` by the parameters of the group or function of that name.
fn expand_parameters(api: &mut Api) -> Result<()> {
    let groups = api.sections.iter().flat_map(|section| section.groups.clone());
    let functions = api.functions().into_iter().map(|(_, function)| (function.name.clone(), function.params.clone()));
    let lists: HashMap<_, _> = groups.chain(functions).collect();
    for function in api.sections.iter_mut().flat_map(|section| &mut section.functions) {
        while let Some(place) = function.params.iter().position(|param| param.name == "_") {
            let name = function.params[place].ty.name().filter(|name| *name != function.name);
            let list = name.and_then(|name| lists.get(name));
            let list = list.ok_or_else(|| format!("{}: `_` must name a group or another function", function.name))?;
            function.params.splice(place..=place, list.iter().cloned());
        }
    }
    Ok(())
}

/// What a file is made of. Rust has no item for a function without a body, nor for a module that holds one.
enum Entry {
    Function(syn::ForeignItemFn),
    Module(Vec<syn::Attribute>, syn::Ident, Vec<Entry>),
    Other(Item),
}

fn entries(input: ParseStream) -> syn::Result<Vec<Entry>> {
    input.call(syn::Attribute::parse_inner)?;
    let mut all = Vec::new();
    while !input.is_empty() {
        let ahead = input.fork();
        ahead.call(syn::Attribute::parse_outer)?;
        all.push(if ahead.peek(Token![fn]) {
            Entry::Function(input.parse()?)
        } else if ahead.peek(Token![mod]) {
            let attributes = input.call(syn::Attribute::parse_outer)?;
            input.parse::<Token![mod]>()?;
            let name = input.parse()?;
            let body;
            syn::braced!(body in input);
            Entry::Module(attributes, name, entries(&body)?)
        } else {
            Entry::Other(input.parse()?)
        });
    }
    Ok(all)
}

fn file(text: &str, sections: &mut Vec<Section>) -> Result<()> {
    let entries = entries.parse_str(text).map_err(|error| error.to_string())?;
    section(None, Attributes::default(), entries, sections)
}

fn section(module: Option<String>, attributes: Attributes, entries: Vec<Entry>, all: &mut Vec<Section>) -> Result<()> {
    let mut this = Section { module, attributes, ..Section::default() };
    for entry in entries {
        match entry {
            Entry::Module(attributes, name, entries) => {
                let attributes = Attributes::parse(&attributes, &["extension", "since"])?;
                attributes.get("extension").map_or(Ok(()), |a| a.allow_only(&["version", "header", "beta"]))?;
                section(Some(name.to_string()), attributes, entries, all)?;
            }
            Entry::Function(item) if !item.sig.ident.to_string().starts_with("cl") => {
                this.groups.push((item.sig.ident.to_string(), parameters(&item.sig)?));
            }
            Entry::Function(item) => {
                let parsed = function(&item, this.module.is_none());
                this.functions.push(parsed.map_err(|error| format!("{}: {error}", item.sig.ident))?);
            }
            Entry::Other(item) => other(item, &mut this)?,
        }
    }
    all.push(this);
    Ok(())
}

fn other(item: Item, section: &mut Section) -> Result<()> {
    let public = |visibility: &syn::Visibility| matches!(visibility, syn::Visibility::Public(_));
    match item {
        Item::Type(item) => {
            let known = ["since", "before", "foreign", "handle", "hex", "like", "list", "shape", "version"];
            let attributes = Attributes::parse(&item.attrs, &known)?;
            let shape = match &*item.ty {
                Type::BareFn(callback) => Shape::Callback(
                    (callback.inputs.iter())
                        .map(|input| member(input.name.as_ref().map(|name| &name.0), &input.ty, &input.attrs, &[]))
                        .collect::<Result<_>>()?,
                ),
                other => Shape::Alias(ty(other)?),
            };
            section.types.push(TypeDef { name: item.ident.to_string(), public: public(&item.vis), attributes, shape });
        }
        Item::Struct(item) => {
            let fields = item.fields.iter().map(|f| member(f.ident.as_ref(), &f.ty, &f.attrs, &["also"]));
            section.types.push(TypeDef {
                name: item.ident.to_string(),
                public: public(&item.vis),
                attributes: Attributes::parse(&item.attrs, &GUARDS)?,
                shape: Shape::Struct(fields.collect::<Result<_>>()?),
            });
        }
        Item::Enum(item) => {
            let attributes = Attributes::parse(&item.attrs, &GUARDS)?;
            for variant in item.variants {
                section.constants.push(Constant {
                    name: variant.ident.to_string(),
                    ty: item.ident.to_string(),
                    grouped: true,
                    holds: variant.fields.iter().next().map(|field| ty(&field.ty)).transpose()?,
                    value: variant.discriminant.map(|(_, value)| value),
                    attributes: attributes.clone(),
                });
            }
        }
        Item::Const(item) => section.constants.push(Constant {
            name: item.ident.to_string(),
            ty: ty(&item.ty)?.name().ok_or_else(|| format!("{}: not of an integer type", item.ident))?.into(),
            grouped: false,
            holds: None,
            value: Some(*item.expr),
            attributes: Attributes::parse(&item.attrs, &GUARDS)?,
        }),
        Item::Use(syn::ItemUse { attrs, tree: syn::UseTree::Name(name), .. }) => {
            section.repeated.push((name.ident.to_string(), Attributes::parse(&attrs, &["before", "since"])?));
        }
        _ => return Err("an item must be a type, struct, enum, const, use, fn or mod".into()),
    }
    Ok(())
}

fn function(item: &syn::ForeignItemFn, core: bool) -> Result<Function> {
    let attributes = Attributes::parse(&item.attrs, &["api", "since", "retired_after"])?;
    let api = attributes.get("api").ok_or("#[api(id = ...)] is missing")?;
    api.allow_only(&["id", "slot", "export", "class", "effect"])?;
    Ok(Function {
        name: item.sig.ident.to_string(),
        id: api.number("id")?.ok_or("the id is missing")?,
        slot: api.number("slot")?,
        export: api.version("export")?.or(core.then(|| attributes.since())),
        classes: api.get("class").map(|classes| classes.names().map(String::from).collect()).unwrap_or_default(),
        params: parameters(&item.sig)?,
        returns: match &item.sig.output {
            ReturnType::Default => None,
            ReturnType::Type(_, returned) => Some(ty(returned)?),
        },
        attributes,
    })
}

fn parameters(signature: &syn::Signature) -> Result<Vec<Member>> {
    let known = [&ROLES[..], &["creates", "dispatch", "label"]].concat();
    let param = |input: &FnArg| match input {
        FnArg::Typed(syn::PatType { attrs, pat, ty, .. }) => match &**pat {
            Pat::Ident(name) => member(Some(&name.ident), ty, attrs, &known),
            Pat::Wild(wild) => member(Some(&wild.underscore_token.into()), ty, attrs, &[]),
            _ => member(None, ty, attrs, &known),
        },
        FnArg::Receiver(_) => Err("a parameter is `self`".into()),
    };
    signature.inputs.iter().map(param).collect()
}

fn member(name: Option<&syn::Ident>, full: &Type, attributes: &[syn::Attribute], known: &[&str]) -> Result<Member> {
    let name = name.ok_or("a field or parameter has no name")?.unraw().to_string();
    let attributes = Attributes::parse(attributes, known).map_err(|error| format!("{name}: {error}"))?;
    let inner = wrapped(full, "Option");
    Ok(Member { name, ty: ty(inner.unwrap_or(full))?, optional: inner.is_some(), attributes })
}

/// The `T` in `wrapper<T>`.
fn wrapped<'a>(full: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(path) = full else { return None };
    let segment = path.path.segments.last().filter(|segment| segment.ident == wrapper)?;
    let PathArguments::AngleBracketed(generics) = &segment.arguments else { return None };
    match generics.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

fn ty(full: &Type) -> Result<Ty> {
    if let Some(Type::Path(keys)) = wrapped(full, "List") {
        return Ok(Ty::List(last_word(&keys.path)));
    }
    Ok(match full {
        Type::Path(path) => Ty::Name(last_word(&path.path)),
        Type::Ptr(pointer) => Ty::Pointer { mutable: pointer.mutability.is_some(), to: Box::new(ty(&pointer.elem)?) },
        Type::Slice(slice) => Ty::Slice(Box::new(ty(&slice.elem)?)),
        Type::Array(array) => {
            let len = match &array.len {
                Expr::Path(constant) => last_word(&constant.path),
                Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.to_string(),
                _ => return Err("an array's length is neither a number nor a constant".into()),
            };
            Ty::Fixed(Box::new(ty(&array.elem)?), len)
        }
        _ => return Err("a type must be a name, a pointer, an array or a slice".into()),
    })
}
