//! Uses cbindgen to write each type and function in C. Its input is a generated Rust file of declarations.

use std::collections::HashMap;
use std::path::Path;

use cbindgen::{Builder, Config, DocumentationStyle, Language, Layout, Style};

use crate::codegen::description::{Api, Function, Member, Shape, Ty, TypeDef};
use crate::codegen::{Result, write};

/// The C text of each item by its name. A struct is two items: its tag, which starts with `_`, and its typedef.
pub type Declarations = HashMap<String, String>;

pub fn generate(api: &Api, scratch: &Path) -> Result<Declarations> {
    let types: Vec<_> = api.types().filter(|def| def.is_declared()).collect();
    let mut source: String = types.iter().map(|def| type_def(api, def)).collect();
    source.extend(api.functions().into_iter().map(|(_, item)| function(api, item)));
    write(scratch, &source)?;

    let mut config = Config {
        language: Language::C,
        style: Style::Tag,
        no_includes: true,
        tab_width: 4,
        line_length: usize::MAX,
        documentation_style: DocumentationStyle::C99,
        ..Config::default()
    };
    config.function.args = Layout::Horizontal;
    // cbindgen drops a type that no function names, unless it is listed.
    config.export.include = types.iter().map(|def| def.name.clone()).collect();
    let bindings = Builder::new().with_config(config).with_src(scratch).generate();
    let mut output = Vec::new();
    bindings.map_err(|error| format!("cbindgen: {error}"))?.write(&mut output);

    // Each item's doc comment is its name, which finds it again in the output.
    let output = String::from_utf8_lossy(&output);
    let items = output.split("// ").filter_map(|item| item.split_once('\n'));
    Ok(items.map(|(name, text)| (name.into(), text.trim_end().replace("(*", "(CL_CALLBACK *"))).collect())
}

fn type_def(api: &Api, def: &TypeDef) -> String {
    let name = &def.name;
    let (tag, meaning) = match &def.shape {
        Shape::Struct(fields) => {
            let fields = members(api, fields, "pub ");
            (format!("/// _{name}\n#[repr(C)] pub struct _{name} {{ {fields} }}\n"), format!("_{name}"))
        }
        Shape::Alias(ty) => {
            let tag = match ty {
                Ty::Pointer { to, .. } => to.name().filter(|tag| tag.starts_with('_')),
                _ => None,
            };
            (tag.map(|tag| format!("/// {tag}\npub struct {tag};\n")).unwrap_or_default(), rust(api, ty))
        }
        Shape::Callback(params) => (String::new(), callback(api, params)),
    };
    format!("{tag}/// {name}\npub type {name} = {meaning};\n")
}

fn function(api: &Api, function: &Function) -> String {
    let (name, params) = (&function.name, members(api, &function.params, ""));
    let returns = function.returns.as_ref().map_or("()".into(), |ty| rust(api, ty));
    format!("/// {name}\n#[no_mangle] pub extern \"C\" fn {name}({params}) -> {returns} {{}}\n")
}

fn members(api: &Api, members: &[Member], visibility: &str) -> String {
    let each = members.iter().map(|member| format!("{visibility}r#{}: {}", member.name, rust(api, &member.ty)));
    each.collect::<Vec<_>>().join(", ")
}

fn callback(api: &Api, params: &[Member]) -> String {
    format!("extern \"C\" fn({})", members(api, params, ""))
}

/// The Rust type that cbindgen translates to the API's C type.
fn rust(api: &Api, ty: &Ty) -> String {
    match ty {
        Ty::Pointer { mutable, to } => format!("*{} {}", if *mutable { "mut" } else { "const" }, rust(api, to)),
        Ty::Fixed(of, len) => format!("[{}; {len}]", rust(api, of)),
        Ty::Slice(of) => format!("[{}]", rust(api, of)),
        Ty::Name(name) if name == "usize" => "size_t".into(),
        Ty::Name(name) | Ty::List(name) => match api.type_def(name).filter(|def| !def.public).map(|def| &def.shape) {
            Some(Shape::Alias(inner)) => rust(api, inner),
            Some(Shape::Callback(params)) => callback(api, params),
            _ => name.clone(),
        },
    }
}
