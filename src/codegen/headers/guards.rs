//! The preprocessor conditions that hide what a target version lacks.

use std::collections::BTreeSet;

use crate::codegen::attributes::Attributes;
use crate::codegen::description::{Api, Version};

/// `1_2` for OpenCL 1.2.
pub fn digits(version: Version) -> String {
    format!("{}_{}", version / 100, version / 10 % 10)
}

/// The `#if` condition under which an item is declared. It is empty if the item is always declared.
pub fn condition(attributes: &Attributes) -> String {
    let terms = [
        attributes.known_version("since").map(|version| format!("defined(CL_VERSION_{})", digits(version))),
        attributes.known_version("before").map(|version| format!("!defined(CL_VERSION_{})", digits(version))),
        attributes.has("windows").then(|| "defined(_WIN32)".into()),
        attributes.get("extension").filter(|e| e.has("beta")).map(|_| "defined(CL_ENABLE_BETA_EXTENSIONS)".into()),
    ];
    terms.into_iter().flatten().collect::<Vec<_>>().join(" && ")
}

pub fn guard(condition: &str, text: &str) -> String {
    if condition.is_empty() || text.is_empty() { text.into() } else { format!("#if {condition}\n{text}#endif\n") }
}

/// A paragraph of (condition, text) pairs, in which neighbours share one `#if`.
pub fn paragraph(items: impl IntoIterator<Item = (String, String)>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    let runs = items.chunk_by(|a, b| a.0 == b.0);
    let text: String = runs.map(|run| guard(&run[0].0, &run.iter().map(|item| &*item.1).collect::<String>())).collect();
    if text.is_empty() { text } else { text + "\n" }
}

/// The macros that follow from `CL_TARGET_OPENCL_VERSION`.
pub fn version_macros(api: &Api) -> String {
    let versions: BTreeSet<_> = api.functions().iter().map(|(_, function)| function.attributes.since()).collect();
    let newest = versions.last().copied().unwrap_or_default();
    let unknown: Vec<_> = versions.iter().map(|version| format!("CL_TARGET_OPENCL_VERSION != {version}")).collect();
    let mut out = format!(
        "#if !defined(CL_TARGET_OPENCL_VERSION)\n\
         #define CL_TARGET_OPENCL_VERSION {newest}\n\
         #elif {}\n\
         #pragma message(\"CL_TARGET_OPENCL_VERSION is none of {versions:?}; taking {newest}\")\n\
         #undef CL_TARGET_OPENCL_VERSION\n\
         #define CL_TARGET_OPENCL_VERSION {newest}\n\
         #endif\n\n",
        unknown.join(" && \\\n    "),
    );
    let mut define = |test: String, name: String, value| {
        out += &guard(
            &format!("CL_TARGET_OPENCL_VERSION {test} && !defined({name})"),
            &format!("#define {name}{value}\n"),
        );
    };
    for &version in &versions {
        define(format!(">= {version}"), format!("CL_VERSION_{}", digits(version)), " 1");
    }
    // OpenCL 3.0 and later have retired no function.
    for &version in versions.range(..300) {
        define(format!("<= {version}"), format!("CL_USE_DEPRECATED_OPENCL_{}_APIS", digits(version)), "");
    }
    for &version in &versions {
        out += &format!("\n#define CL_API_SUFFIX__VERSION_{} CL_API_SUFFIX_COMMON\n", digits(version));
        if version < 300 {
            out += &deprecation_marks(&digits(version));
        }
    }
    out
}

fn deprecation_marks(version: &str) -> String {
    let define = |end, warns: bool| {
        let warning = if warns { format!(" CL_API_{end}_DEPRECATED") } else { String::new() };
        format!("#define CL_API_{end}__VERSION_{version}_DEPRECATED CL_API_{end}_COMMON{warning}\n")
    };
    let [quiet, warning] = [false, true].map(|warns| define("PREFIX", warns) + &define("SUFFIX", warns));
    format!("#if defined(CL_USE_DEPRECATED_OPENCL_{version}_APIS)\n{quiet}#else\n{warning}#endif\n")
}
