//! Lays out the core and each extension: types, constants, structs, functions.

use syn::{BinOp, Expr, Lit};

use super::declarations::Declarations;
use super::guards::{condition, digits, guard, paragraph};
use crate::codegen::Result;
use crate::codegen::attributes::last_word;
use crate::codegen::description::{Api, Constant, Function, Member, Section, Shape, TypeDef};

const LINE: usize = 120;

pub struct Writer<'a> {
    pub api: &'a Api,
    pub declarations: Declarations,
}

impl Writer<'_> {
    pub fn core(&self) -> Result<String> {
        let core: Vec<_> = self.api.sections.iter().filter(|section| section.module.is_none()).collect();
        let prototypes: String =
            core.iter().map(|section| paragraph(section.functions.iter().map(|f| self.prototype(f)))).collect();
        let repeated: String = core.iter().map(|section| self.repeated(section)).collect::<Result<_>>()?;
        Ok(self.data(&core)? + &repeated + &guard("!defined(CL_NO_CORE_PROTOTYPES)", &format!("\n{prototypes}")))
    }

    pub fn core_function_types(&self) -> String {
        let core = self.api.functions().into_iter().filter(|(section, _)| section.module.is_none());
        paragraph(core.map(|(_, function)| self.function_type(function))).trim_end().to_string() + "\n"
    }

    pub fn extensions(&self, header: &str) -> Result<String> {
        let mine = self.api.sections.iter().filter(|section| section.header() == header);
        Ok(mine.map(|section| self.extension(section)).collect::<Result<Vec<_>>>()?.join("\n"))
    }

    fn extension(&self, section: &Section) -> Result<String> {
        let mut body = identity(section) + &self.repeated(section)? + &self.data(&[section])?;
        body += &paragraph(section.functions.iter().map(|function| self.function_type(function)));
        for (in_table, switch) in [(true, "ICD_DISPATCH"), (false, "NON_ICD_DISPATCH")] {
            let functions = section.functions.iter().filter(|function| function.slot.is_some() == in_table);
            let prototypes = paragraph(functions.map(|function| self.prototype(function)));
            body += &guard(&format!("!defined(CL_NO_{switch}_EXTENSION_PROTOTYPES)"), &prototypes);
        }
        let title = section.extension().unwrap_or("Assigned by the registry, but in no extension");
        let body = body.replace("\n\n#endif", "\n#endif").trim_end().to_string() + "\n";
        Ok(format!("/* ==== {title} ==== */\n{}", guard(&condition(&section.attributes), &body)))
    }

    fn repeated(&self, section: &Section) -> Result<String> {
        let text = |name: &String| match self.api.constants().find(|c| c.name == *name && c.value.is_some()) {
            Some(constant) => define(constant),
            None => {
                self.declarations.get(name).map(|text| format!("{text}\n")).ok_or(format!("{name} is not described"))
            }
        };
        let items = section.repeated.iter().map(|(name, attributes)| Ok((condition(attributes), text(name)?)));
        Ok(paragraph(items.collect::<Result<Vec<_>>>()?))
    }

    /// Structs come last, since they use both the other types and the constants.
    fn data(&self, sections: &[&Section]) -> Result<String> {
        let types = |structs: bool| {
            let all = sections.iter().flat_map(|section| &section.types).filter(|def| def.is_declared());
            let these = all.filter(|def| matches!(def.shape, Shape::Struct(_)) == structs);
            paragraph(these.map(|def| (condition(&def.attributes), self.type_def(def))))
        };
        let all = sections.iter().flat_map(|section| &section.constants);
        let constants: Vec<_> = all.filter(|constant| constant.value.is_some()).collect();
        let mut out = types(false);
        for group in constants.chunk_by(|a, b| (a.grouped, &a.ty) == (b.grouped, &b.ty)) {
            if group[0].grouped {
                out += &format!("/* {} */\n", group[0].ty);
            }
            let items = group.iter().map(|constant| Ok((condition(&constant.attributes), define(constant)?)));
            out += &paragraph(items.collect::<Result<Vec<_>>>()?);
        }
        Ok(out + &types(true))
    }

    fn type_def(&self, def: &TypeDef) -> String {
        let typedef = &self.declarations[&def.name];
        let Shape::Struct(fields) = &def.shape else { return format!("{typedef}\n") };
        let body = fields.iter().fold(self.declarations[&format!("_{}", def.name)].clone(), with_older_name);
        format!("{body}\n{typedef}\n")
    }

    fn function_type(&self, function: &Function) -> (String, String) {
        let name = &function.name;
        let typedef = self.declaration("typedef ", function, &format!("{name}_t"), "");
        (condition(&function.attributes), format!("{typedef}typedef {name}_t *{name}_fn;\n"))
    }

    fn prototype(&self, function: &Function) -> (String, String) {
        let retired = function.attributes.known_version("retired_after");
        let (prefix, suffix) = match retired.map(digits) {
            Some(last) => (format!("CL_API_PREFIX__VERSION_{last}_DEPRECATED "), format!("{last}_DEPRECATED")),
            None => (String::new(), digits(function.attributes.since())),
        };
        let (prefix, suffix) = (format!("extern CL_API_ENTRY {prefix}"), format!(" CL_API_SUFFIX__VERSION_{suffix}"));
        // What OpenCL 1.1 retired is unsafe, so it is hidden and not merely deprecated.
        let hidden = (retired == Some(100)).then(|| "defined(CL_USE_DEPRECATED_OPENCL_1_0_APIS)".into());
        let condition = hidden.unwrap_or_else(|| condition(&function.attributes));
        (condition, self.declaration(&prefix, function, &function.name, &suffix))
    }

    /// cbindgen's prototype, renamed to `name` and with the calling convention added.
    fn declaration(&self, prefix: &str, function: &Function, name: &str, suffix: &str) -> String {
        let text = &self.declarations[&function.name];
        let (returns, params) = text.split_once(&format!("{}(", function.name)).expect("a prototype has its name");
        let head = format!("{prefix}{returns}CL_API_CALL {name}(");
        let params = params.strip_suffix(");").unwrap_or(params);
        let one_line = format!("{head}{params}){suffix};\n");
        if one_line.len() <= LINE { one_line } else { format!("{head}\n    {}){suffix};\n", one_per_line(params)) }
    }
}

fn one_per_line(params: &str) -> String {
    let mut depth = 0;
    let at_top = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    params.split(at_top).map(str::trim).collect::<Vec<_>>().join(",\n    ")
}

/// A field that OpenCL 2.0 renamed has both names where the compiler has anonymous unions.
fn with_older_name(body: String, field: &Member) -> String {
    let Some(older) = field.attributes.value("also") else { return body };
    let Some(line) = body.lines().find(|line| line.ends_with(&format!(" {};", field.name))) else { return body };
    let older = line.replace(&format!(" {};", field.name), &format!(" {older};"));
    let both = format!(
        "#if defined(CL_VERSION_2_0) && __CL_HAS_ANON_UNION__\n    __CL_ANON_UNION__ union {{\n    {older}\n    {line}\n    \
         }};\n#else\n{older}\n#endif"
    );
    body.replace(line, &both)
}

/// The macros by which a program asks whether the headers know an extension.
fn identity(section: &Section) -> String {
    let (Some(name), Some(extension)) = (section.extension(), section.attributes.get("extension")) else {
        return String::new();
    };
    let (upper, version) = (name.to_uppercase(), extension.value("version").unwrap_or("0.0.0").replace('.', ", "));
    format!(
        "#define {name} 1\n#define {upper}_EXTENSION_NAME \"{name}\"\n\
         #define {upper}_EXTENSION_VERSION CL_MAKE_VERSION({version})\n\n"
    )
}

/// A macro has the C type of its expression, so the expression is kept as it is written.
fn define(constant: &Constant) -> Result<String> {
    let name = &constant.name;
    let text = match &constant.value {
        Some(value @ (Expr::Binary(_) | Expr::Cast(_))) => expression(value).map(|text| format!("({text})")),
        other => other.as_ref().and_then(expression),
    };
    Ok(format!("#define {name} {}\n", text.ok_or_else(|| format!("{name}: its value cannot be written in C"))?))
}

fn expression(value: &Expr) -> Option<String> {
    Some(match value {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.to_string(),
        Expr::Path(path) if last_word(&path.path) == "MAX" => "SIZE_MAX".into(),
        Expr::Path(path) => last_word(&path.path),
        Expr::Unary(negated) => format!("-{}", expression(&negated.expr)?),
        Expr::Paren(inner) => format!("({})", expression(&inner.expr)?),
        Expr::Cast(cast) => {
            let syn::Type::Path(to) = &*cast.ty else { return None };
            format!("({}){}", last_word(&to.path), expression(&cast.expr)?)
        }
        Expr::Binary(binary) => {
            let operator = match binary.op {
                BinOp::Shl(_) => "<<",
                BinOp::Sub(_) => "-",
                BinOp::BitOr(_) => "| \\\n   ",
                _ => return None,
            };
            format!("{} {operator} {}", expression(&binary.left)?, expression(&binary.right)?)
        }
        _ => return None,
    })
}
