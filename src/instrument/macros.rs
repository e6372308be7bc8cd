//! Finds the macros that a source tests. Clang must have the driver's definitions of those, or it would read another
//! branch of an `#if` than the driver does.

use std::collections::{BTreeMap, BTreeSet};

use OpenCL::analysis::kernels::protocol::MacroQuery;
use OpenCL::analysis::kernels::twin::HAS_GENERIC;

use super::tokens::{self, Token};

/// These say how clang must parse the source.
pub const VERSION: &str = "__OPENCL_C_VERSION__";
pub const CPP: &str = "__OPENCL_CPP_VERSION__";

/// Only the preprocessor itself gives these a meaning.
const BUILT_IN: [&str; 8] = ["__has_", "__is_", "__LINE__", "__FILE__", "__COUNTER__", "__VA_", "__DATE__", "__TIME__"];

/// `given` are the names that the build options define or undefine.
pub fn tested_in(files: &[&[u8]], given: &BTreeSet<&str>) -> Vec<MacroQuery> {
    let files: Vec<_> = files.iter().map(|text| tokens::tokens(text)).collect();
    let mut needs_value = BTreeMap::from([(VERSION, true), (HAS_GENERIC, false), (CPP, false)]);
    let (mut conditions, mut definitions) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for directive in files.iter().flat_map(|tokens| tokens::directives(tokens)) {
        match (directive.first().and_then(Token::name), directive.get(1).and_then(Token::name)) {
            (Some("if" | "elif"), _) => conditions.push(&directive[1..]),
            (Some("ifdef" | "ifndef" | "elifdef" | "elifndef"), Some(name)) => _ = needs_value.entry(name).or_default(),
            (Some("define"), Some(name)) => definitions.entry(name).or_default().push(&directive[2..]),
            _ => {}
        }
    }
    while let Some(condition) = conditions.pop() {
        let mut names = condition.iter().filter_map(Token::name);
        while let Some(name) = names.next() {
            if name == "defined" {
                names.next().map(|name| needs_value.entry(name).or_default());
            } else {
                needs_value.insert(name, true);
                conditions.extend(definitions.remove(name).into_iter().flatten());
            }
        }
    }
    needs_value.retain(|name, _| !given.contains(name) && !BUILT_IN.iter().any(|start| name.starts_with(start)));
    needs_value.into_iter().map(|(name, needs_value)| MacroQuery { name: name.into(), needs_value }).collect()
}
