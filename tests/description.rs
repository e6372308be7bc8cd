//! Holds the description, and the headers made from it, against the system's Khronos headers.

mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use OpenCL::api::{self, FUNCTIONS, Group, Kind, Role, Struct, Type, cl, groups, id};
use support::{Headers, Scratch, TARGETS, output};

/// Parts of the names that older Khronos headers hold in a form that has since changed, most of them experimental.
const REVISED: &[&str] = &[
    "COMMAND_BUFFER",
    "MUTABLE",
    "clCommand",
    "Mutable",
    "cl_command_buffer_structure_type_khr",
    "cl_mutable_",
    "cl_ndrange_kernel_command_properties_khr",
    "CL_MEM_PROTECTED_ALLOC_ARM",
];

/// Parts of the names that older Khronos headers hide from old target versions, and newer ones show to all.
const NOW_SHOWN: &[&str] = &["CL_DEPTH", "CL_GL_NUM_SAMPLES", "CL_UNORM_INT24", "_BITS", "_MASK", "cl_version"];

/// Macros that are tools of the headers, and have no value.
const TOOLS: &[&str] = &["CL_API_", "CL_EXT_PREFIX", "CL_EXT_SUFFIX", "CL_CALLBACK", "CL_USE_", "CL_PROGRAM_STRING_"];

const BETA: &str = "-DCL_ENABLE_BETA_EXTENSIONS";

fn is_revised(name: &str) -> bool {
    REVISED.iter().any(|part| name.contains(part))
}

/// The names that a set of headers declares for one target version.
struct Names {
    /// Those that have a value.
    macros: BTreeSet<String>,
    every_macro: BTreeSet<String>,
    functions: BTreeSet<String>,
    types: BTreeSet<String>,
}

impl Names {
    fn of(headers: Headers, target: u32) -> Self {
        Self::in_text(&headers.preprocessed(&["-dD", BETA, &format!("-DCL_TARGET_OPENCL_VERSION={target}")]))
    }

    /// What a program gets by including only `header`.
    fn of_one(headers: Headers, header: &str, target: u32) -> Self {
        let mut compiler = headers.compiler("cc");
        compiler.args(["-E", "-P", "-dD", BETA, &format!("-DCL_TARGET_OPENCL_VERSION={target}")]);
        Self::in_text(&output(compiler.args(["-include", header, "-xc", "/dev/null"])))
    }

    fn in_text(text: &str) -> Self {
        let (directives, code): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with('#'));
        let undefined: BTreeSet<_> = directives.iter().filter_map(|line| line.strip_prefix("#undef ")).collect();
        let macros = directives.iter().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
        let macros = macros.filter(|(name, _)| !undefined.contains(name));
        let macros = macros.map(|(name, _)| name).filter(|name| name.starts_with("CL_") || name.starts_with("cl_"));
        let every_macro = macros.clone().filter_map(|name| name.split('(').next()).map(String::from).collect();
        let macros = macros.filter(|name| !name.contains('(') && !TOOLS.iter().any(|tool| name.starts_with(tool)));

        let code = code.join(" ");
        let words = |text: &str| -> Vec<String> {
            text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(String::from).collect()
        };
        let is_type = |word: &String| {
            let names_a_function_type = word.starts_with("cl") && (word.ends_with("_fn") || word.ends_with("_t"));
            word.starts_with("cl_") || word.starts_with("CLegl") || names_a_function_type
        };
        let prototypes = code.split(';').filter(|statement| statement.trim_start().starts_with("extern"));
        let functions = prototypes.filter_map(|prototype| words(prototype.split('(').next()?.trim_end()).pop());
        Names {
            macros: macros.map(String::from).filter(|name| name != "CL_ENABLE_BETA_EXTENSIONS").collect(),
            every_macro,
            functions: functions.filter(|name| name.starts_with("cl")).collect(),
            types: words(&code).into_iter().filter(is_type).collect(),
        }
    }

    fn all(&self) -> BTreeSet<&String> {
        self.macros.iter().chain(&self.functions).chain(&self.types).collect()
    }
}

/// The newest version that the system's headers know.
fn newest_target() -> u32 {
    let names = Names::of(Headers::System, 310);
    if names.macros.contains("CL_VERSION_3_1") { 310 } else { 300 }
}

/// Compiles and runs statements made of the macros in `probe.hpp`.
fn probe(headers: Headers, statements: &str) -> BTreeMap<String, String> {
    let scratch = Scratch::new();
    let source = scratch.write("probe.cpp", format!("#include <probe.hpp>\nint main() {{\n{statements}}}\n"));
    let (program, target) = (scratch.join("probe"), format!("-DCL_TARGET_OPENCL_VERSION={}", newest_target()));
    output(headers.compiler("c++").args(["-w", BETA, &target]).arg(source).arg("-o").arg(&program));
    let text = output(&mut Command::new(program));
    text.lines().map(|line| line.split_once('\t').unwrap()).map(|(name, fact)| (name.into(), fact.into())).collect()
}

/// What the tables can reach, starting from the functions.
#[derive(Default)]
struct Reachable {
    groups: BTreeMap<&'static str, &'static Group>,
    structs: BTreeMap<&'static str, &'static Struct>,
}

impl Reachable {
    fn from_functions() -> Self {
        let mut found = Self::default();
        for param in FUNCTIONS.iter().flat_map(|function| function.params) {
            match param.role {
                Role::Value(of) | Role::One(of) | Role::Array { of, .. } => found.visit(of),
                Role::Out { of, .. } | Role::OutArray { of, .. } => found.visit(of),
                Role::Properties(list) => found.visit(Type::Properties(list)),
                _ => {}
            }
        }
        found
    }

    fn visit(&mut self, of: Type) {
        match of {
            Type::Array(element) => self.visit(*element),
            Type::Properties(list) => self.visit(Type::Named(list.keys)),
            Type::Named(group) if self.groups.insert(group.name, group).is_none() => {
                group.constants.iter().filter_map(|constant| constant.holds).for_each(|held| self.visit(held));
            }
            Type::Struct(layout) if self.structs.insert(layout.name, layout).is_none() => {
                layout.fields.iter().for_each(|field| self.visit(field.of));
            }
            _ => {}
        }
    }
}

/// The same questions, put to both sets of headers, about every name that they share.
struct Answers {
    ours: BTreeMap<String, String>,
    theirs: BTreeMap<String, String>,
}

static ANSWERS: LazyLock<Answers> = LazyLock::new(|| {
    let [ours, theirs] = [Headers::Ours, Headers::System].map(|headers| Names::of(headers, newest_target()));
    let ask = |question: &str, a: &BTreeSet<String>, b| -> String {
        a.intersection(b).filter(|name| !is_revised(name)).map(|name| format!("{question}({name})\n")).collect()
    };
    let mut statements = ask("MACRO", &ours.macros, &theirs.macros);
    statements += &ask("FUNCTION", &ours.functions, &theirs.functions);
    statements += &ask("TYPE", &ours.types, &theirs.types);
    statements += &layout_questions(&theirs);
    Answers { ours: probe(Headers::Ours, &statements), theirs: probe(Headers::System, &statements) }
});

fn layout_questions(known: &Names) -> String {
    let mut out = String::new();
    let mut ask = |name: &str, fields: &[&str]| {
        out += &format!("LAYOUT({name})\n");
        out.extend(fields.iter().map(|field| format!("FIELD({name}, {field})\n")));
    };
    for (name, layout) in Reachable::from_functions().structs {
        if known.types.contains(name) && !is_revised(name) {
            ask(name, &layout.fields.iter().map(|field| field.name).collect::<Vec<_>>());
        }
    }
    if known.types.contains("cl_device_topology_amd") {
        ask("cl_device_topology_amd", &["raw.type", "raw.data", "pcie.bus", "pcie.device", "pcie.function"]);
    }
    for scalar in ["char", "uchar", "short", "ushort", "half", "int", "uint", "long", "ulong", "float", "double"] {
        for (lanes, last) in [(2, "s1"), (3, "s2"), (4, "s3"), (8, "s7"), (16, "sF")] {
            ask(&format!("cl_{scalar}{lanes}"), &["s", "x", "y", "lo", "hi", last]);
        }
    }
    // Older headers have a shorter table, so its size is not compared.
    let (slots, newest) = (api::BY_SLOT.iter().map(|&id| &FUNCTIONS[usize::from(id)]), newest_target());
    for function in slots.filter(|function| u32::from(function.since) <= newest) {
        out += &format!("FIELD(cl_icd_dispatch, {})\n", function.name);
    }
    out
}

#[test]
fn each_target_version_declares_what_khronos_declares() {
    let everything = Names::of(Headers::System, newest_target());
    let mut complaints = BTreeSet::new();
    for target in TARGETS.into_iter().filter(|&target| target <= newest_target()) {
        let [ours, theirs] = [Headers::Ours, Headers::System].map(|headers| Names::of(headers, target));
        assert!(theirs.functions.len() > 150 && theirs.macros.len() > 900 && theirs.types.len() > 200);
        for name in theirs.all().difference(&ours.all()).filter(|name| !is_revised(name)) {
            complaints.insert(format!("{name} is missing for {target}"));
        }
        let (ours, theirs) = (ours.all(), theirs.all());
        let is_excused = |name: &str| is_revised(name) || NOW_SHOWN.iter().any(|part| name.contains(part));
        for name in everything.all().difference(&theirs).filter(|name| ours.contains(*name) && !is_excused(name)) {
            complaints.insert(format!("{name} should be hidden for {target}"));
        }
    }
    assert!(complaints.is_empty(), "{complaints:#?}");
}

#[test]
fn each_header_declares_what_the_systems_header_of_that_name_declares() {
    let dependencies = output(Headers::System.compiler("cc").args(["-M", "-include", "CL/cl.h", "-xc", "/dev/null"]));
    let folder = dependencies.split_whitespace().find_map(|path| path.strip_suffix("/cl.h")).unwrap();
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let files: Vec<_> = files.filter(|file| file.ends_with(".h")).map(|file| format!("CL/{file}")).collect();
    assert!(files.len() > 15, "{files:?}");

    // The helpers of Khronos's `cl_half.h` are no part of its interface.
    let is_excused = |name: &str| is_revised(name) || name.starts_with("cl_half_handle_");
    let mut complaints = BTreeSet::new();
    let newest = newest_target();
    for (file, target) in files.iter().flat_map(|file| [(file, 120), (file, newest)]) {
        let [ours, theirs] = [Headers::Ours, Headers::System].map(|headers| Names::of_one(headers, file, target));
        let (our_names, their_names) = (ours.all(), theirs.all());
        let missing =
            their_names.difference(&our_names).copied().chain(theirs.every_macro.difference(&ours.every_macro));
        complaints
            .extend(missing.filter(|name| !is_excused(name)).map(|name| format!("{file} lacks {name} for {target}")));
    }
    assert!(complaints.is_empty(), "{complaints:#?}");
}

#[test]
fn values_types_signatures_and_layouts_are_those_of_khronos() {
    let Answers { ours, theirs } = &*ANSWERS;
    assert!(theirs.len() > 2000, "only {} facts", theirs.len());
    let different: Vec<_> = theirs.iter().filter(|&(name, fact)| ours[name] != *fact).collect();
    let different: Vec<_> =
        different.iter().map(|(name, fact)| format!("{name}: {}, not {fact}", ours[*name])).collect();
    assert!(different.is_empty(), "{different:#?}");
}

#[test]
fn the_tables_hold_the_values_of_khronos() {
    let mut compared = 0;
    for group in Reachable::from_functions().groups.values() {
        for constant in group.constants {
            let Some(fact) = ANSWERS.theirs.get(constant.name) else { continue };
            let value =
                if group.signed { constant.value.cast_signed().to_string() } else { constant.value.to_string() };
            assert_eq!(fact.split(' ').nth(1), Some(&*value), "{}", constant.name);
            compared += 1;
        }
    }
    assert!(compared > 700, "only {compared} constants");
}

#[test]
fn the_tables_lay_out_structs_and_slots_as_the_compiler_does() {
    let fact = |name: String| ANSWERS.theirs.get(&name);
    let mut compared = 0;
    for (name, layout) in Reachable::from_functions().structs {
        let Some(expected) = fact(format!("{name} layout")) else { continue };
        let whole = Type::Struct(layout);
        assert_eq!(&format!("{} {}", whole.size().unwrap(), whole.align()), expected, "{name}");
        for (offset, field) in layout.fields_at() {
            let place = format!("{offset} {}", field.of.size().unwrap());
            assert_eq!(Some(&place), fact(format!("{name}.{}", field.name)), "{name}.{}", field.name);
        }
        compared += 1;
    }
    for (slot, function) in api::BY_SLOT.iter().map(|&id| &FUNCTIONS[usize::from(id)]).enumerate() {
        let Some(expected) = fact(format!("cl_icd_dispatch.{}", function.name)) else { continue };
        assert_eq!(&format!("{} {}", slot * size_of::<usize>(), size_of::<usize>()), expected, "{}", function.name);
        compared += 1;
    }
    assert!(compared > 150, "only {compared} structs and slots");
}

#[test]
fn every_key_has_the_type_of_its_value() {
    for function in &FUNCTIONS {
        for param in function.params {
            let keys = match param.role {
                Role::Answer { key: Some(key), .. } | Role::Keyed { key, .. } => {
                    let Role::Value(Type::Named(keys)) = function.params[usize::from(key)].role else {
                        panic!("the key of {} is not a constant", function.name)
                    };
                    keys
                }
                Role::Properties(list) => list.keys,
                _ => continue,
            };
            let untyped: Vec<_> = keys.constants.iter().filter(|key| key.holds.is_none()).map(|key| key.name).collect();
            assert!(untyped.is_empty(), "{}: {untyped:?}", function.name);
        }
    }
}

#[test]
fn functions_are_found_by_name_and_id() {
    for (place, function) in FUNCTIONS.iter().enumerate() {
        assert_eq!(usize::from(function.id), place);
        assert_eq!(api::by_name(function.name.as_bytes()).map(|found| found.id), Some(function.id));
        assert!(function.params.len() <= api::MAX_PARAMS, "{}", function.name);
    }
    assert!(api::by_name(b"clfinish").is_none() && api::by_name(b"").is_none());
    assert_eq!(FUNCTIONS.iter().filter(|function| function.exported).count(), 134);
    assert_eq!(FUNCTIONS[usize::from(id::clSetKernelArg)].param(OpenCL::api::param::arg_size), Some(2));
    assert!(Kind::ALL.iter().enumerate().all(|(place, &kind)| kind as usize == place));
}

#[test]
fn a_value_with_several_names_gets_the_core_name() {
    let name = |group: &Group, value: u64| group.find(value).map(|constant| constant.name);
    assert_eq!(name(&groups::cl_bool, 1), Some("CL_TRUE"));
    assert_eq!(name(&groups::cl_device_info, cl::CL_DEVICE_IL_VERSION_KHR.into()), Some("CL_DEVICE_IL_VERSION"));
    assert_eq!(name(&groups::cl_status, i64::from(cl::CL_INVALID_VALUE).cast_unsigned()), Some("CL_INVALID_VALUE"));
    assert_eq!(name(&groups::cl_status, 1), None);
}
