//! Emits the lists of exports that each system needs.

use std::collections::BTreeMap;

use super::Result;
use super::description::{Api, Function};
use super::functions::signature;
use super::types::Types;

/// The exports that are written by hand.
const OWN: [&str; 5] = ["clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties", "clDeinitLayer", "clshim_*"];

/// The version script for GNU ld.
pub fn version_script(api: &Api) -> String {
    let mut nodes = BTreeMap::<_, Vec<&str>>::new();
    for (_, function) in api.functions() {
        if let Some(version) = function.export {
            nodes.entry(version).or_default().push(&function.name);
        }
    }
    let globals = |names: &[&str]| names.iter().map(|name| format!("    {name};\n")).collect::<String>();
    let (mut out, mut parent) = (String::new(), String::new());
    for (version, names) in nodes {
        let node = format!("OPENCL_{}.{}", version / 100, version / 10 % 10);
        out += &format!("{node} {{\n  global:\n{}}}{parent};\n\n", globals(&names));
        parent = format!(" {node}");
    }
    out + &format!("CLSHIM_1 {{\n  global:\n{}  local:\n    *;\n}};\n", globals(&OWN))
}

/// A module definition with the names that 32-bit Windows programs link to, which end with their arguments' size.
pub fn stdcall_definition(api: &Api) -> Result<String> {
    let types = Types::new(api);
    let mut out = String::from("LIBRARY OpenCL.dll\nEXPORTS\n");
    for function in exported(api) {
        let sizes = function.params.iter().map(|param| Ok(if types.integer(&param.ty)? == "u64" { 8 } else { 4 }));
        out += &format!("{}@{}\n", function.name, sizes.sum::<Result<usize>>()?);
    }
    // clshim's own calls take only pointers.
    let own = include_str!("headers/templates/clshim.h").split("CL_API_CALL ").skip(1);
    for (name, params) in own.filter_map(|declaration| declaration.split_once(')')?.0.split_once('(')) {
        out += &format!("{name}@{}\n", if params == "void" { 0 } else { 4 * params.split(',').count() });
    }
    Ok(out)
}

/// For `src/interposer.rs`: the functions that Apple's framework has, which are OpenCL 1.2 with sharing from GL.
pub fn interposed(api: &Api) -> Result<String> {
    let types = Types::new(api);
    let is_apples = |function: &&Function| {
        function.export <= Some(120) && !function.name.ends_with("KHR") && !function.name.ends_with("EXT")
    };
    let signatures = exported(api).filter(is_apples).map(|function| signature(&types, function));
    Ok(format!("interpose! {{\n{}}}\n", signatures.collect::<Result<String>>()?))
}

fn exported(api: &Api) -> impl Iterator<Item = &Function> {
    api.functions().into_iter().map(|(_, function)| function).filter(|function| function.export.is_some())
}
