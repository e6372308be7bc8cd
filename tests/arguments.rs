//! Every argument of every function reaches the real library intact, and the result comes back.
//!
//! The C types are those of the headers, so a wrong width in the library's own signatures shows.

mod support;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use OpenCL::api::{COUNT, FUNCTIONS, Function, Returns, Role, Type};
use support::{Build, Headers, Link, Run, cache, repository};

const FLAGS: [&str; 3] =
    ["-DCL_ENABLE_BETA_EXTENSIONS", "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS", "-Wno-deprecated-declarations"];

/// With sound arguments, with junk, and with NULL and zero.
const CALLS_EACH: usize = 3;

/// The letter of `enum role` in `trial.h`.
fn role(function: &Function, index: usize) -> char {
    let named_by_another = function.params.iter().find_map(|other| match other.role {
        Role::Answer { size_ret, .. } if usize::from(size_ret) == index => Some('s'),
        Role::OutArray { count: Some(count), .. } if usize::from(count) == index => Some('k'),
        Role::Callback { user_data, .. } if usize::from(user_data) == index => Some('u'),
        _ => None,
    });
    named_by_another.unwrap_or(match function.params[index].role {
        Role::Value(Type::Handle(_) | Type::Address) => 'a',
        Role::Value(_) | Role::Count => 'n',
        Role::Out { .. } | Role::OutArray { .. } | Role::Answer { .. } => 'o',
        Role::Errcode => 'e',
        Role::Callback { .. } => 'c',
        _ => 'i',
    })
}

/// The result's type and the parameters' declarations, from the function's `typedef` in the headers.
fn signature<'a>(headers: &'a str, name: &str) -> (&'a str, Vec<&'a str>) {
    let (before, after) = headers.split_once(&format!(" {name}_t(")).unwrap();
    let mut depth = 0;
    let params = after.split_once(");").unwrap().0.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    (before.rsplit_once("typedef ").unwrap().1, params.map(str::trim).collect())
}

fn line(headers: &str, function: &Function) -> String {
    let Function { id, name, params, .. } = function;
    let (returns, declarations) = signature(headers, name);
    let find = if function.exported { "EXPORTED" } else { "LOOKED_UP" };
    let result = match function.returns {
        Returns::Status => "STATUS",
        Returns::Object(_) | Returns::Address => "POINTER",
        Returns::Nothing => "NOTHING",
    };
    let names: Vec<_> = params.iter().map(|param| param.name).collect();
    let variables: String = declarations[..names.len()].iter().map(|declaration| format!("{declaration}; ")).collect();
    let each: String = names.iter().enumerate().map(|(index, name)| format!("EACH({index}, {name}) ")).collect();
    let roles: String = (0..names.len()).map(|index| role(function, index)).collect();
    let (declarations, names) = (declarations.join(", "), names.join(", "));
    format!(
        "FUNCTION({id}, {name}, {find}, {result}, {returns}, ({declarations}), ({names}), {variables}, {each}, {roles:?})\n"
    )
}

/// The client and the library.
static BUILT: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    let headers = Headers::Ours.preprocessed(&FLAGS);
    let folder = cache("arguments");
    let lines: String = FUNCTIONS.iter().map(|function| line(&headers, function)).collect();
    fs::write(folder.join("functions.inc"), lines).unwrap();
    // Copied beside the generated file, so that a change in it builds them again.
    let [client, library, _] = ["client.c", "library.c", "trial.h"].map(|name| {
        fs::copy(repository("c-tests/arguments").join(name), folder.join(name)).unwrap();
        folder.join(name)
    });
    [Build::program(client).link(Link::Clshim), Build::library(library)].map(|build| {
        let build = FLAGS.iter().fold(build, Build::flag);
        let folders = ["c-tests/headers", "c-tests/headers/foreign"].map(repository);
        folders.iter().fold(build, |build, folder| build.flag("-I").flag(folder)).finish()
    })
});

fn client() -> Run {
    let [client, library] = &*BUILT;
    Run::new(client).env("CLSHIM_LIBRARY", library)
}

fn all_passed() -> String {
    format!("{} calls through clshim {}\n", COUNT * CALLS_EACH, env!("CARGO_PKG_VERSION"))
}

#[test]
fn while_idle() {
    let outcome = client().succeeds();
    assert_eq!((outcome.stdout, outcome.stderr), (all_passed(), String::new()));
}

#[test]
fn while_logging() {
    let outcome = client().logged().succeeds();
    assert_eq!(outcome.stdout, all_passed());
    // The sound call of each lookup function asks for an empty name, and the library returns an address for it.
    outcome.assert_one_message("calls to  will not be traced, because clshim does not know this function");

    let log = outcome.log();
    let lookups = FUNCTIONS.iter().filter(|function| !function.exported).count();
    for function in &FUNCTIONS {
        let calls = match function.name {
            "clGetExtensionFunctionAddressForPlatform" => 1 + lookups,
            // These are between a loader and its driver, so clshim hands them over unwrapped.
            name if name.starts_with("clIcd") => 0,
            _ => 1,
        };
        assert_eq!(log.count(function.name), calls * CALLS_EACH, "lines of {}", function.name);
    }
}
