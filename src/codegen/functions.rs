//! Emits the table of functions, its indexes, and the macro that lists their signatures.

use std::collections::BTreeSet;

use super::Result;
use super::attributes::Attributes;
use super::description::{Api, Function, Member, Section, Ty, Version};
use super::tables::{module, option};
use super::types::Types;

/// The attributes that say what lies behind a pointer. Each pointer has exactly one.
pub const ROLES: [&str; 16] = [
    "address", "answer", "argument", "bytes", "callback", "colour", "errcode", "fills", "keyed", "len", "list", "one",
    "out", "sizes", "strings", "text",
];

/// The names of parameters that only `api/notices.rs` has.
const NOTICE_PARAMS: [&str; 9] =
    ["by", "errinfo", "event_command_status", "failed", "function", "name", "object", "queue", "text"];

pub fn emit(api: &Api) -> Result<String> {
    let types = Types::new(api);
    let (functions, slots) = (api.functions(), api.slots()?);
    let (mut table, mut ids, mut signatures) = (String::new(), String::new(), String::new());
    for (place, &(section, function)) in functions.iter().enumerate() {
        let name = &function.name;
        if function.id != place {
            return Err(format!("{name}: id {place} is missing or taken twice"));
        }
        let entry = Entry { types: &types, section, function };
        table += &entry.row(since(function, &slots)).map_err(|error| format!("{name}: {error}"))?;
        signatures += &signature(&types, function).map_err(|error| format!("{name}: {error}"))?;
        ids += &format!("pub const {name}: FunctionId = {place};\n");
    }
    let mut by_name: Vec<_> = functions.iter().map(|&(_, function)| function).collect();
    by_name.sort_by_key(|function| &function.name);
    let ids_of = |functions: &[&Function]| functions.iter().map(|function| function.id).collect::<Vec<_>>();
    Ok(format!(
        "pub const COUNT: usize = {};\n\
         /// Every function, indexed by id.\n\
         pub static FUNCTIONS: [Function; COUNT] = [\n{table}];\n\
         pub const SLOTS: usize = {};\n\
         /// The function in each slot of a dispatch table.\n\
         pub static BY_SLOT: [FunctionId; SLOTS] = {:?};\n\
         pub(super) static BY_NAME: [FunctionId; COUNT] = {:?};\n\
         {}\
         /// Calls a macro with `[id name exported|hidden (parameter: integer, ...) -> integer]` for each function.\n\
         macro_rules! with_functions {{ ($then:ident) => {{ $then! {{\n{signatures}}} }} }}\n\
         pub(crate) use with_functions;\n",
        functions.len(),
        slots.len(),
        ids_of(&slots),
        ids_of(&by_name),
        module("id", "The id of each function.", &ids) + &param_names(api),
    ))
}

fn param_names(api: &Api) -> String {
    let functions = api.functions();
    let params = functions.iter().flat_map(|(_, function)| &function.params);
    let names: BTreeSet<_> = params.map(|param| param.name.as_str()).chain(NOTICE_PARAMS).collect();
    let constant = |(index, name)| format!("pub const {name}: ParamName = ParamName({index});\n");
    let constants: String = names.iter().enumerate().map(constant).collect();
    format!("pub(super) const PARAM_NAMES: [&str; {}] = {:?};\n", names.len(), Vec::from_iter(&names))
        + &module("param", "The name of each parameter, as the specification spells it.", &constants)
}

/// A function's signature, in the form that `with_functions!` passes to a macro.
pub fn signature(types: &Types, function: &Function) -> Result<String> {
    let Function { name, id, export, params, returns, .. } = function;
    let params = params.iter().map(|param| Ok(format!("{}: {}", param.name, types.integer(&param.ty)?)));
    let params = params.collect::<Result<Vec<_>>>()?.join(", ");
    let returns = returns.as_ref().map_or(Ok("()"), |ty| types.integer(ty))?;
    let visibility = if export.is_some() { "exported" } else { "hidden" };
    Ok(format!("[{id} {name} {visibility} ({params}) -> {returns}]\n"))
}

/// The first OpenCL version whose dispatch table has the function. Tables grow at the end, so for an extension that is
/// the version of the newest core function in an earlier slot.
fn since(function: &Function, slots: &[&Function]) -> Version {
    let before = function.slot.map_or(&[][..], |slot| &slots[..slot]);
    before.iter().map(|other| other.attributes.since()).fold(function.attributes.since(), Version::max)
}

struct Entry<'a> {
    types: &'a Types<'a>,
    section: &'a Section,
    function: &'a Function,
}

impl Entry<'_> {
    fn row(&self, since: Version) -> Result<String> {
        let Function { name, id, slot, export, params, .. } = self.function;
        let rows = params.iter().map(|param| self.param(param).map_err(|error| format!("{}: {error}", param.name)));
        let marked = |attribute| params.iter().position(|param| param.attributes.has(attribute));
        let first_handle = params.first().and_then(|param| self.types.kind(&param.ty)).map(|_| 0);
        let counting = ["Retain", "Release"].into_iter().find(|verb| name[2..].starts_with(verb));
        let effect = counting.map_or_else(|| self.effect(), |verb| Ok(verb.into()))?;
        let named = |names: &[&str]| params.iter().position(|param| names.contains(&param.name.as_str()));
        Ok(format!(
            "Function {{ id: {id}, name: {name:?}, returns: Returns::{}, classes: &[{}], effect: Effect::{effect}, \
             since: {since}, extension: {:?}, slot: {slot:?}, exported: {}, dispatch: {:?}, errcode: {:?}, \
             blocking: {:?}, wait_list: {:?}, \
             params: &[\n{}] }},\n",
            self.returns()?,
            self.classes(counting.is_some()).join(", "),
            self.section.extension(),
            export.is_some(),
            marked("dispatch").or(first_handle),
            marked("errcode"),
            params.iter().position(|param| param.name.starts_with("blocking")),
            named(&["event_wait_list", "event_list"]),
            rows.collect::<Result<String>>()?,
        ))
    }

    /// `effect = Free(ptr)` names a parameter, and `effect = Load(Source)` a variant.
    fn effect(&self) -> Result<String> {
        let Some(stated) = self.function.attributes.get("api").and_then(|api| api.get("effect")) else {
            return Ok("None".into());
        };
        let effect = stated.names().next().ok_or("the effect is missing")?;
        Ok(match (effect, stated.value(effect)) {
            (_, None) => effect.into(),
            ("Allocate", Some(kind)) => format!("Allocate(AllocationKind::{kind})"),
            ("Load", Some(form)) => format!("Load(CodeForm::{form})"),
            (_, Some(param)) => self.index(param).map(|_| format!("{effect}(param::{param})"))?,
        })
    }

    fn returns(&self) -> Result<String> {
        Ok(match &self.function.returns {
            None => "Nothing".into(),
            Some(Ty::Pointer { .. }) => "Address".into(),
            Some(ty) if ty.name() == Some("cl_status") => "Status".into(),
            Some(ty) => {
                let kind = self.types.kind(ty).ok_or("it must return a status, a handle or a pointer")?;
                format!("Object(Kind::{kind})")
            }
        })
    }

    /// The classes that the function's name implies, then those that the description lists.
    fn classes(&self, counts_references: bool) -> Vec<String> {
        let Function { name, returns, classes, .. } = self.function;
        let returns_object = returns.as_ref().is_some_and(|ty| self.types.kind(ty).is_some());
        let implied = [
            ("query", name.starts_with("clGet")),
            ("create", name.starts_with("clCreate") || returns_object),
            ("reference", counts_references),
            ("enqueue", name.starts_with("clEnqueue")),
            ("extension", self.section.extension().is_some()),
        ];
        let implied = implied.into_iter().filter(|&(_, applies)| applies).map(|(class, _)| class);
        (implied.chain(classes.iter().map(String::as_str)))
            .map(|class| format!("Class::{}{}", class[..1].to_uppercase(), &class[1..]))
            .collect()
    }

    fn param(&self, param: &Member) -> Result<String> {
        let Member { name, optional, .. } = param;
        let (label, role) = (self.label(param), self.role(param)?);
        Ok(format!(
            "Param {{ id: param::{name}, name: {name:?}, label: {label:?}, optional: {optional}, role: Role::{role} }},\n"
        ))
    }

    /// The parameter's label in the log. A handle, a query's key and its answer need none.
    fn label<'p>(&self, param: &'p Member) -> &'p str {
        let is_plain = self.types.kind(&param.ty).is_some()
            || param.attributes.has("answer")
            || self.is_argument(param, "answer", 0)
            || self.is_argument(param, "keyed", 0);
        param.attributes.value("label").unwrap_or(if is_plain { "" } else { &param.name })
    }

    /// Whether another parameter's `role` names this one at `place`.
    fn is_argument(&self, param: &Member, role: &str, place: usize) -> bool {
        let mut roles = self.function.params.iter().filter_map(|other| other.attributes.get(role));
        roles.any(|arguments| arguments.word(place) == Some(&param.name))
    }

    fn is_count(&self, param: &Member) -> bool {
        [("len", 0), ("fills", 0), ("strings", 0), ("bytes", 0), ("sizes", 0), ("keyed", 1), ("answer", 1)]
            .into_iter()
            .any(|(role, place)| self.is_argument(param, role, place))
    }

    fn role(&self, param: &Member) -> Result<String> {
        let def = param.ty.name().and_then(|name| self.types.api.type_def(name));
        let shape = def.and_then(|def| def.attributes.get("shape"));
        let roles: Vec<_> = ROLES.into_iter().filter_map(|role| Some((role, param.attributes.get(role)?))).collect();
        let (role, arguments) = match roles[..] {
            [role] => role,
            [] if matches!(param.ty, Ty::Pointer { .. }) || shape.is_some() => {
                return Err(format!("a pointer needs one of the attributes {}", ROLES.join(", ")));
            }
            [] if self.is_count(param) => return Ok("Count".into()),
            [] => return Ok(format!("Value({})", self.types.shown(&param.ty)?)),
            _ => return Err("it has two roles".into()),
        };
        let target = || match &param.ty {
            Ty::Pointer { to, .. } => Ok(&**to),
            _ => Err(format!("#[{role}] needs a pointer")),
        };
        let of = || self.types.shown(target()?);
        let maybe = |place| arguments.word(place).map(|name| self.index(name)).transpose();
        let index = |place| maybe(place)?.ok_or_else(|| format!("#[{role}] lacks an argument"));
        let creates = param.attributes.has("creates");
        Ok(match role {
            "address" => "Value(Type::Address)".into(),
            "text" => "Text".into(),
            "colour" => "Colour".into(),
            "errcode" => "Errcode".into(),
            "one" => format!("One({})", of()?),
            "out" => format!("Out {{ of: {}, creates: {creates} }}", of()?),
            "len" => format!("Array {{ of: {}, len: {} }}", of()?, self.len(arguments)?),
            "fills" => {
                let (of, len, count) = (of()?, self.len(arguments)?, option(maybe(1)?));
                format!("OutArray {{ of: {of}, len: {len}, count: {count}, creates: {creates} }}")
            }
            "list" => format!("Properties({})", self.types.list(target()?.name().unwrap_or_default())?),
            "strings" => format!("Strings {{ count: {}, lengths: {:?} }}", index(0)?, maybe(1)?),
            "bytes" => format!("Bytes {{ size: {} }}", index(0)?),
            "sizes" => {
                format!("Array {{ of: Type::Unsigned(size_of::<usize>() as _), len: Len::SizesIn({}) }}", index(0)?)
            }
            "argument" => format!("Argument {{ size: {} }}", index(0)?),
            "keyed" => format!("Keyed {{ key: {}, size: {:?} }}", self.key(index(0)?)?, maybe(1)?),
            "answer" => {
                format!(
                    "Answer {{ key: Some({}), size: {}, size_ret: {} }}",
                    self.key(index(0)?)?,
                    index(1)?,
                    index(2)?
                )
            }
            _ => {
                let shape = shape.and_then(callback_shape).ok_or("its type has no #[shape]")?;
                format!("Callback {{ shape: CallbackShape::{shape}, user_data: {} }}", index(0)?)
            }
        })
    }

    fn index(&self, name: &str) -> Result<usize> {
        let found = self.function.params.iter().position(|param| param.name == name);
        found.ok_or_else(|| format!("there is no parameter {name}"))
    }

    /// Checks that a parameter that selects a type holds constants.
    fn key(&self, index: usize) -> Result<usize> {
        let key = &self.function.params[index];
        let group = key.ty.name().and_then(|name| self.types.group(name));
        group.map(|_| index).ok_or_else(|| format!("the type of {} has no constants", key.name))
    }

    fn len(&self, arguments: &Attributes) -> Result<String> {
        let word = arguments.word(0).ok_or("the length is missing")?;
        Ok(match word.parse::<u8>() {
            Ok(fixed) => format!("Len::Fixed({fixed})"),
            Err(_) => {
                let max = arguments.value("max").unwrap_or("u32::MAX");
                format!("Len::Param {{ index: {}, max: {max} }}", self.index(word)?)
            }
        })
    }
}

fn callback_shape(shape: &Attributes) -> Option<String> {
    let name = shape.names().next()?;
    Some(shape.value(name).map_or(name.into(), |kind| format!("{name}(Kind::{kind})")))
}
