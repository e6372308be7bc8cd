//! Emits the GNU version script.

use std::collections::BTreeMap;

use super::description::Api;

/// The exports that are written by hand.
const OWN: [&str; 5] = ["clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties", "clDeinitLayer", "clshim_*"];

pub fn emit(api: &Api) -> String {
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
