//! The committed headers: fresh, clean under strict compilers, and fit for Khronos's C++ bindings.

mod support;

use std::path::Path;
use std::process::{Command, Output};

use support::{Build, Headers, Run, Scratch, TARGETS, output, repository};

const STRICT: [&str; 6] = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wundef", "-Werror"];

/// Checks the syntax of a C99 or C++11 program over our headers.
fn check(standard: &str, flags: &[&str], source: &str) -> Output {
    let (compiler, file) = if standard == "c99" { ("cc", "program.c") } else { ("c++", "program.cpp") };
    let scratch = Scratch::new();
    let mut compiler = Headers::Ours.compiler(compiler);
    compiler.args([&format!("-std={standard}"), "-fsyntax-only"]).args(flags).arg(scratch.write(file, source));
    compiler.output().unwrap()
}

#[track_caller]
fn assert_clean(standard: &str, flags: &[&str], source: &str) {
    let result = check(standard, flags, source);
    let complaints = String::from_utf8_lossy(&result.stderr);
    assert!(result.status.success() && complaints.is_empty(), "{standard} {flags:?}\n{source}\n{complaints}");
}

#[track_caller]
fn assert_refused(flags: &[&str], source: &str, complaint: &str) {
    let result = check("c99", flags, source);
    let complaints = String::from_utf8_lossy(&result.stderr);
    assert!(!result.status.success() && complaints.contains(complaint), "{flags:?}\n{source}\n{complaints}");
}

#[test]
fn the_committed_headers_are_what_the_build_generates() {
    let generated = Path::new(env!("OUT_DIR")).join("include");
    let result = Command::new("diff").arg("-ru").arg(repository("include")).arg(generated).output().unwrap();
    let differences = String::from_utf8_lossy(&result.stdout);
    assert!(result.status.success(), "include/ is stale; run scripts/headers\n{differences}");
}

#[test]
fn every_target_version_is_clean_as_c99_and_cpp11() {
    let source = "#include <everything.h>\n#include <CL/cl_half.h>\n#include <clshim.h>\n";
    for target in TARGETS {
        let version = format!("-DCL_TARGET_OPENCL_VERSION={target}");
        assert_clean("c99", &[&STRICT[..], &[&version]].concat(), source);
        assert_clean("c++11", &[&STRICT[..], &[&version, "-DCL_ENABLE_BETA_EXTENSIONS"]].concat(), source);
    }
}

#[test]
fn each_header_stands_alone() {
    let listing = output(Command::new("find").args([".", "-name", "*.h"]).current_dir(repository("include")));
    assert!(listing.contains("OpenCL/opencl.h"), "{listing}");
    for header in listing.lines() {
        // On Windows the Direct3D 9 header would be included for us.
        assert_clean("c99", &STRICT, &format!("#include <d3d9.h>\n#include <{header}>\n"));
    }
}

#[test]
fn a_retired_function_warns_unless_the_program_asks_for_it() {
    let source = "#include <CL/cl.h>\nint main(void) { return clEnqueueTask(0, 0, 0, 0, 0); }\n";
    assert_refused(&["-Werror"], source, "deprecated");
    assert_clean("c99", &["-DCL_USE_DEPRECATED_OPENCL_1_2_APIS"], source);
    assert_clean("c99", &["-DCL_TARGET_OPENCL_VERSION=120"], source);
}

#[test]
fn switches_hide_what_they_name() {
    let using = |name| format!("#include <CL/opencl.h>\nint size = sizeof &{name};\n");
    for (name, hides, shows) in [
        ("clSVMAlloc", "-DCL_TARGET_OPENCL_VERSION=120", "-DCL_TARGET_OPENCL_VERSION=200"),
        ("clFinish", "-DCL_NO_PROTOTYPES", "-DCL_NO_EXTENSION_PROTOTYPES"),
        ("clCreateFromGLBuffer", "-DCL_NO_PROTOTYPES", "-DCL_NO_NON_ICD_DISPATCH_EXTENSION_PROTOTYPES"),
        ("clMemFreeINTEL", "-DCL_NO_EXTENSION_PROTOTYPES", "-DCL_NO_ICD_DISPATCH_EXTENSION_PROTOTYPES"),
        ("clCreateCommandBufferKHR", "-UCL_ENABLE_BETA_EXTENSIONS", "-DCL_ENABLE_BETA_EXTENSIONS"),
    ] {
        assert_refused(&[hides], &using(name), name);
        assert_clean("c99", &[shows], &using(name));
    }
}

#[test]
fn functions_and_callbacks_have_the_windows_calling_convention() {
    let text = Headers::Ours.preprocessed(&["-D_WIN32", "-U__aarch64__", "-DCL_ENABLE_BETA_EXTENSIONS"]);
    for function in OpenCL::api::FUNCTIONS.iter().filter(|function| function.name != "clSetCommandQueueProperty") {
        assert!(text.contains(&format!("__stdcall {}(", function.name)), "{}", function.name);
        assert!(text.contains(&format!("__stdcall {}_t(", function.name)), "{}_t", function.name);
    }
    assert!(text.contains("(__stdcall *pfn_notify)") && !text.contains("(*pfn_") && !text.contains("(*user_func"));
}

#[test]
fn half_conversions_agree_with_khronos() {
    let scratch = Scratch::new();
    let [ours, theirs] = [Headers::Ours, Headers::System].map(|headers| {
        let program = scratch.join(format!("{headers:?}"));
        output(headers.compiler("cc").arg("-O2").arg(repository("c-tests/headers/half.c")).arg("-o").arg(&program));
        output(&mut Command::new(program))
    });
    assert_eq!(ours.lines().count(), 9);
    assert_eq!(ours, theirs);
}

#[test]
fn khronos_cpp_bindings_compile() {
    let flags = ["-DCL_HPP_TARGET_OPENCL_VERSION=300", "-DCL_HPP_MINIMUM_OPENCL_VERSION=100"];
    assert_clean("c++11", &flags, "#include <CL/opencl.hpp>\n#include <clshim.h>\n");
}

#[test]
fn a_program_for_the_legacy_cpp_bindings_runs() {
    let program = Build::program("headers/legacy.cpp").flag("-std=c++11").finish();
    assert_eq!(Run::new(program).succeeds().stdout, "Portable Computing Language\n42\n50\n-46\n");
}
