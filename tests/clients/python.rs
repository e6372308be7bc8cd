//! The lines of Python scripts in stacks, and the `clshim` module.
//!
//! `scripts/test-python` names further interpreters in `KNOWN_PYTHONS` and `UNKNOWN_PYTHONS`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Build, Driver, Link, Outcome, Run, Way, library, python_of, repository, system_loader};

const SYSTEMS: &str = "/usr/bin/python3";

fn listed(variable: &str) -> Vec<PathBuf> {
    std::env::var_os(variable).map(|list| std::env::split_paths(&list).collect()).unwrap_or_default()
}

fn known_pythons() -> Vec<PathBuf> {
    [vec![SYSTEMS.into()], listed("KNOWN_PYTHONS")].concat()
}

fn libpython_of(python: &Path) -> PathBuf {
    let ask = "import sysconfig as s; print('%s/libpython%s.so.1.0' % tuple(s.get_config_vars('LIBDIR', 'VERSION')))";
    Run::new(python).args(["-c", ask]).succeeds().stdout.trim().into()
}

fn script(name: &str) -> PathBuf {
    repository("c-tests/python").join(name)
}

fn helper() -> Build {
    Build::library("python/helper.c").link(Link::System)
}

fn check(flags: &[&str], program: impl AsRef<OsStr>) -> Run {
    Run::clshim(["check"]).args(flags).arg("--").arg(program).env("PYTHONWARNINGS", "ignore")
}

const AS_JSON: [&str; 4] = ["--format", "jsonl", "-o", "findings"];

/// The first place of each finding.
fn places(outcome: &Outcome) -> Vec<Value> {
    let text = outcome.folder.read("findings");
    let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    records.filter(|record| record["type"] != "repeat").map(|record| record["places"][0].clone()).collect()
}

/// The first lines of the first place that has this label, each with single spaces.
fn stack(outcome: &Outcome, label: &str, count: usize) -> Vec<String> {
    let (_, rest) = outcome.stderr.split_once(label).unwrap_or_else(|| panic!("no {label:?}: {outcome}"));
    rest.lines().take(count).map(|line| line.trim().to_owned()).collect()
}

fn assert_stacks_are_pythons_own(run: Run) {
    let outcome = run.arg(script("lines.py")).driver(Driver::Mock).finish();
    let expected: Vec<Value> = outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let places = places(&outcome);
    assert!(expected.len() > 90 && places.len() == expected.len(), "{} findings: {outcome}", places.len());
    for (place, expected) in places.iter().zip(expected) {
        let frames = ["stack", "hidden"].iter().flat_map(|key| place[key].as_array().into_iter().flatten());
        let of_script = frames.filter(|frame| frame["module"] == "<python>");
        let found: Value = of_script.map(|frame| json!([frame["function"], frame["file"], frame["line"]])).collect();
        assert_eq!(found, expected, "{outcome}");
        assert_eq!(place["stack"][0]["line"], expected[0][2], "{place}");
    }
}

#[test]
fn stacks_are_what_python_itself_sees() {
    known_pythons().iter().for_each(|python| assert_stacks_are_pythons_own(check(&AS_JSON, python)));
}

#[test]
fn the_interpreter_may_be_a_library_that_is_loaded_late() {
    for python in known_pythons() {
        let embed = Build::program("python/embed.c").finish();
        assert_stacks_are_pythons_own(check(&AS_JSON, embed).arg(libpython_of(&python)).arg(python));
    }
}

#[test]
fn an_unknown_interpreter_gives_native_frames() {
    // The second claims a known version, but has another layout.
    let disguises = ["-DVERSION=\"3.99.0 (main)\"", "-DVERSION=\"3.14.0 (main)\"", "-DDEBUG"];
    let library = libpython_of(SYSTEMS.as_ref());
    let disguised = disguises.map(|flag| {
        let program = Build::program("python/disguised.c").link(Link::Nothing).flag(flag).flag("-rdynamic");
        program.flag(&library).finish()
    });
    for python in disguised.into_iter().chain(listed("UNKNOWN_PYTHONS")) {
        let call = "import ctypes; ctypes.CDLL('libOpenCL.so.1').clFinish(None)";
        let outcome = check(&[], python).args(["-c", call]).driver(Driver::Mock).finish();
        assert!(
            outcome.status.code() == Some(1) && !stack(&outcome, "called at", 1)[0].starts_with("clFinish"),
            "{outcome}"
        );
        assert!(!outcome.stderr.contains("<string>") && outcome.stderr.contains("CPython 3.10 to 3.14"), "{outcome}");
    }
}

#[test]
fn daemon_threads_may_outlive_the_interpreter() {
    for python in known_pythons() {
        let run = Run::new(python).arg(script("daemons.py")).arg(helper().finish()).driver(Driver::Mock);
        // The C library then overwrites what is freed.
        let run = run.env("MALLOC_PERTURB_", "165").env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        let outcome = run.way(Way::Preload).env("CLSHIM_CHECK", "1").logged().succeeds();
        assert!(outcome.log().count("clGetPlatformIDs") >= 3 && outcome.stderr.is_empty(), "{outcome}");
    }
}

#[test]
fn a_deep_native_stack_keeps_the_scripts_line() {
    let call = "import ctypes, sys\nctypes.CDLL(sys.argv[1]).descend(500)";
    let run = |helper: Build| check(&[], SYSTEMS).args(["-c", call]).arg(helper.finish()).driver(Driver::Mock).finish();
    let native = "descend (helper.c:11)";
    assert_eq!(stack(&run(helper()), " at ", 6), [native, native, native, native, "...", "<module> (<string>:2)"]);
    assert_eq!(stack(&run(helper().flag("-g0")), " at ", 1), ["<module> (<string>:2)"]);
}

#[test]
fn a_stripped_library_has_names_only_for_its_exports() {
    let program = |flag| Build::program("clients/exports.c").flag(flag).flag("-rdynamic").finish();
    let outcome = check(&[], program("-s")).driver(Driver::Mock).finish();
    let names: Vec<_> =
        stack(&outcome, " at ", 3).iter().map(|line| line.split('+').next().unwrap().to_owned()).collect();
    assert_eq!(names, ["exports", "exported (exports", "main (exports"], "{outcome}");
}

#[test]
fn pyopencls_findings_begin_in_the_script() {
    let manual = std::fs::read_to_string(repository("docs/python.md")).unwrap();
    let shown = manual.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    for python in [Path::new(SYSTEMS), &python_of("pyopencl")] {
        let outcome = check(&["--bounds-only"], python).arg(script("mistakes.py")).finish();
        assert_eq!(stack(&outcome, "launched at", 2), ["launch (mistakes.py:19)", "<module> (mistakes.py:22)"]);
        assert!(outcome.stderr.contains(shown), "{outcome}");
    }
}

/// Runs with a failure injected into the first launch, which is a note with the launch's stack.
fn first_launch(program: impl AsRef<OsStr>) -> Run {
    check(&["--no-kernels", "--inject", "clEnqueueNDRangeKernel:error=CL_OUT_OF_RESOURCES"], program)
}

#[test]
fn opencvs_calls_belong_to_the_scripts_lines() {
    let outcome = first_launch(SYSTEMS).arg(script("opencv.py")).env("OPENCV_OPENCL_DEVICE", ":CPU:").finish();
    assert_eq!(stack(&outcome, "launched at", 2), ["blur (opencv.py:8)", "<module> (opencv.py:11)"], "{outcome}");
}

#[test]
fn clblasts_calls_belong_to_the_programs_lines() {
    let outcome = first_launch(Build::program("clients/clblast.cpp").flag("-l:libclblast.so.1").finish()).finish();
    let lines = stack(&outcome, "launched at", 2);
    assert!(lines[0].ends_with("(clblast.cpp:10)") && lines[1] == "main (clblast.cpp:22)", "{outcome}");
}

#[test]
fn suppressions_match_the_script_and_the_packages_that_it_calls() {
    let source = "import pyopencl as cl
def allocate():
    try: cl.Buffer(cl.create_some_context(False), 0, 1 << 60)
    except cl.Error: pass
allocate()\n";
    let run = |flags: &[&str], source: &str, known: &str| {
        let run = check(flags, SYSTEMS).arg("app.py");
        run.folder().write("app.py", source);
        run.folder().write("known", known);
        run.finish()
    };
    let accepted = run(&["--write-suppressions", "accepted"], source, "").folder.read("accepted");
    assert!(accepted.contains("clCreateBuffer allocate < app.py"), "{accepted}");
    let (moved, renamed) = (format!("\n\n{source}"), source.replace("allocate", "reserve"));
    for (source, known, status) in [(&moved, &*accepted, 0), (&renamed, &accepted, 1), (&moved, "*:pyopencl/_cl", 0)] {
        let outcome = run(&["--suppressions", "known"], source, known);
        assert!(outcome.status.code() == Some(status), "{outcome}");
        assert_eq!(outcome.stderr.contains("1 suppressed"), status == 0, "{outcome}");
    }
}

fn with_module(run: Run) -> Run {
    run.env("PYTHONPATH", repository("python")).env("PYTHONDONTWRITEBYTECODE", "1").driver(Driver::Mock)
}

#[test]
fn the_module_reaches_the_library_however_that_is_loaded() {
    for python in known_pythons() {
        let ways = Way::ALL.map(|way| Run::new(&python).way(way).env("CLSHIM_LOG", "log"));
        for run in ways.into_iter().chain([Run::clshim(["trace", "-o", "log", "--"]).arg(&python)]) {
            let outcome = with_module(run).arg(script("marks.py")).succeeds();
            assert_eq!((&*outcome.stdout, &*outcome.stderr), ("passed on\n", ""), "{outcome}");
            let log = outcome.folder.read("log");
            let step = [r#"clshim_range_begin("step")"#, "clGetPlatformIDs", "clshim_range_end"];
            let start = [r#"clshim_marker("größe\\x00\\udc80")"#, r#"clshim_range_begin("all")"#];
            let expected = [&start[..], &step, &step, &["clshim_range_end"]].concat();
            let lines: Vec<_> = log.lines().collect();
            assert_eq!(lines.len(), expected.len(), "{log}");
            assert!(lines.iter().zip(expected).all(|(line, start)| line.trim().starts_with(start)), "{log}");
        }
    }
}

#[test]
fn the_module_opens_and_closes_a_captures_window() {
    let source = "import clshim, pyopencl as cl
context = cl.create_some_context(False)
create = lambda size: cl.Buffer(context, 0, size).release()
create(111)
with clshim.capture(): create(222)
create(333)";
    let run = Run::clshim(["capture", "--on-request", "-o", "run", "--", SYSTEMS, "-c", source]);
    let outcome = with_module(run).driver(Driver::Pocl).succeeds();
    let shown = Run::clshim(["show"]).arg(outcome.folder.join("run")).succeeds();
    assert_eq!(
        [111, 222, 333].map(|size| shown.stdout.contains(&format!("size={size}"))),
        [false, true, false],
        "{shown}"
    );
}

#[test]
fn the_module_finds_a_library_that_the_program_loads_later() {
    let source = "import clshim, ctypes, sys
with clshim.range('too early'):
    ctypes.CDLL(sys.argv[1])
clshim.marker('in time')";
    let outcome = with_module(Run::new(SYSTEMS)).args(["-c", source]).arg(library()).logged().succeeds();
    assert_eq!(outcome.log().text, "clshim_marker(\"in time\")\n");
}

#[test]
fn without_clshim_the_module_loads_nothing_and_still_refuses_mistakes() {
    let source = "import clshim
with clshim.range('step'), clshim.capture():
    clshim.marker('text'), clshim.pause(), clshim.resume()
assert 'libOpenCL' not in open('/proc/self/maps').read()
def generator(): yield
decorate = [lambda it=it: clshim.range('step')(it) for it in (generator, int, staticmethod(print))]
for mistake in lambda: clshim.range(print), lambda: clshim.marker(b''), *decorate:
    try: mistake()
    except TypeError as error: print(error)";
    let folder = system_loader().parent().unwrap();
    for variables in [&[][..], &[("CLSHIM_LOG", "log")]] {
        let run = with_module(Run::new(SYSTEMS)).args(["-c", source]).env("LD_LIBRARY_PATH", folder);
        let outcome = run.envs(variables).succeeds();
        assert!(outcome.stdout.lines().count() == 5 && outcome.stderr.is_empty(), "{outcome}");
    }
}
