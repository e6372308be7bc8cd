//! Emits the dispatch table of `cl_icd.h`.

use super::guards::condition;
use crate::codegen::Result;
use crate::codegen::description::{Api, Function, Section};

/// The slots in which a driver of `cl_khr_icd` 2.0 puts `CL_ICD2_TAG_KHR`.
const TAGGED: [&str; 2] = ["clGetPlatformIDs", "clUnloadCompiler"];

pub fn table(api: &Api) -> Result<String> {
    let functions = api.functions();
    let slots: Vec<_> = (api.slots()?.into_iter())
        .map(|function| (declared_if(functions[function.id].0, function), &function.name))
        .collect();
    let mut out = String::from("/* The type of each slot: a plain pointer, where the function's is not declared. */\n");
    for run in slots.chunk_by(|a, b| a.0 == b.0) {
        let typed: String = run.iter().map(|(_, name)| format!("typedef {name}_t *cl_api_{name};\n")).collect();
        let untyped: String = run.iter().map(|(_, name)| format!("typedef void *cl_api_{name};\n")).collect();
        out += &match run[0].0.as_str() {
            "" => typed,
            condition => format!("#if {condition}\n{typed}#else\n{untyped}#endif\n"),
        };
    }
    let fields: String = slots.iter().map(|(_, name)| slot(name)).collect();
    Ok(format!("{out}\ntypedef struct _cl_icd_dispatch {{\n{fields}}} cl_icd_dispatch;\n"))
}

/// The condition under which a function's type is declared. The table has the same size either way.
fn declared_if(section: &Section, function: &Function) -> String {
    let needs_windows = section.header().contains("d3d") || section.header().contains("dx9");
    if needs_windows { "defined(_WIN32)".into() } else { condition(&function.attributes) }
}

fn slot(name: &str) -> String {
    let field = format!("    cl_api_{name} {name};\n");
    if !TAGGED.contains(&name) {
        return field;
    }
    format!(
        "#if __CL_HAS_ANON_UNION__\n    __CL_ANON_UNION__ union {{\n    {field}        intptr_t {name}_icd2_tag;\n    \
         }};\n#else\n{field}#endif\n"
    )
}
