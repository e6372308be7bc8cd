//! Real programs and bindings, on PoCL.
#![cfg(target_os = "linux")]

#[path = "clients/python.rs"]
mod python;
mod support;

use std::ffi::OsStr;
use std::path::Path;

use support::{Log, Outcome, Run, Way, cache, library, python_of, repository, system_loader};

/// Runs a program with and without `clshim trace`, and demands the same output.
fn traced(words: &[&OsStr], prepare: impl Fn(Run) -> Run) -> (Outcome, Log) {
    let alone = prepare(Run::new(words[0]).args(&words[1..])).succeeds();
    let outcome = prepare(Run::clshim(["trace", "-o", "log", "--"]).args(words)).succeeds();
    assert_eq!((&outcome.stdout, &outcome.stderr), (&alone.stdout, &alone.stderr), "{outcome}");
    let log = Log::new(outcome.folder.read("log"));
    (outcome, log)
}

#[test]
fn the_cmake_project() {
    let build = cache("c-tests");
    let choice = format!("-DCLSHIM_LINK_LIBRARY={}", library().display());
    Run::new("cmake").arg("-S").arg(repository("c-tests")).arg("-B").arg(&build).arg(choice).succeeds();
    Run::new("cmake").arg("--build").arg(&build).args(["--parallel", "2"]).succeeds();
    let ctest = Run::new("ctest").args(["--output-on-failure", "--no-tests=error", "--parallel", "2"]);
    ctest.with(|command| command.current_dir(&build)).succeeds();
}

#[test]
fn clinfo() {
    // PoCL works its memory sizes out from what is free at the moment, unless it is given a limit.
    let (_, log) = traced(&["clinfo".as_ref()], |run| run.env("POCL_MEMORY_LIMIT", "1"));
    log.assert_contains(r#"CL_PLATFORM_NAME) -> "Portable Computing Language" = CL_SUCCESS"#);
    log.assert_contains("CL_DEVICE_TYPE) -> CL_DEVICE_TYPE_CPU = CL_SUCCESS");
    // clinfo asks nearly everything that can be asked, and none of it may be left as a number or as raw bytes.
    let is_undecoded = |line: &&str| line.starts_with("clGet") && (line.contains(", 0x") || line.contains("-> <"));
    assert_eq!(log.text.lines().filter(is_undecoded).collect::<Vec<_>>(), [""; 0]);
}

fn ruby(binding: &str, library: &Path) {
    let script = repository("c-tests/clients/square.rb");
    let (outcome, log) = traced(&["ruby".as_ref(), script.as_ref(), binding.as_ref(), library.as_ref()], |run| run);
    assert_eq!(outcome.stdout, "144\n");
    assert_eq!(log.functions().len(), 12, "{}", log.text);
    log.assert_contains("clEnqueueTask(queue#1, kernel#1 \"square\") = CL_SUCCESS\n");
}

#[test]
fn ruby_with_fiddle_and_an_absolute_path() {
    ruby("fiddle", system_loader());
}

#[test]
fn ruby_with_ffi_and_the_development_name() {
    ruby("ffi", Path::new("libOpenCL.so"));
}

const LAUNCH: &str =
    "clEnqueueNDRangeKernel(queue#1, kernel#1 \"twice\", global=[100]) -> event=event#1 = CL_SUCCESS\n";

/// Demands one line that begins as `doubling`. Returns the versions of the platforms that the script saw.
fn pyopencl(python: &Path, doubling: &str, prepare: impl Fn(Run) -> Run) -> Vec<String> {
    let script = repository("c-tests/clients/double.py");
    // Warnings pass on the compiler's words, which come only when its cache is cold.
    let prepare = |run: Run| prepare(run.env("PYTHONWARNINGS", "ignore").env("PYOPENCL_NO_CACHE", "1"));
    let (outcome, log) = traced(&[python.as_ref(), script.as_ref()], prepare);
    let preloaded = prepare(Run::new(python).arg(&script)).way(Way::Preload).logged().succeeds();
    assert_eq!(preloaded.stdout, outcome.stdout);
    for log in [log, preloaded.log()] {
        assert_eq!(log.count(doubling.split('(').next().unwrap()), 1, "{}", log.text);
        log.assert_contains(doubling);
    }
    let versions = outcome.stdout.strip_suffix("9900\n").unwrap_or_else(|| panic!("wrong sum: {outcome}"));
    versions.lines().map(str::to_owned).collect()
}

#[test]
fn the_distributions_pyopencl() {
    assert_eq!(pyopencl(Path::new("/usr/bin/python3"), LAUNCH, |run| run).len(), 1);
}

#[test]
fn the_pyopencl_wheel_with_its_own_loader() {
    assert_eq!(pyopencl(&python_of("pyopencl"), LAUNCH, |run| run).len(), 1);
}

/// PoCL's wheel is built for this architecture alone.
#[cfg(target_arch = "x86_64")]
#[test]
fn the_pyopencl_wheel_with_its_own_loader_and_driver() {
    // With no driver of the system's in sight, only the wheel's own loader can find a platform.
    // Its compiler refuses processors that are newer than itself.
    let prepare = |run: Run| run.drivers([""; 0]).env("NO_KERNEL", "1");
    let versions = pyopencl(&python_of("pyopencl-pocl"), "clEnqueueWriteBuffer(queue#1, buffer#1, ", prepare);
    assert!(matches!(&versions[..], [only] if only.contains("PoCL 3.0")), "{versions:?}");
}
