//! The ways for clshim to get into a program, and the real library that it finds from there.
#![cfg(target_os = "linux")]

mod support;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use support::{Build, Driver, Link, Log, Outcome, Run, Scratch, Way, library, mock_driver, system_loader};

const POCL: &str = "Portable Computing Language\n";
const MOCK: &str = "Mock 0\n";

/// What `ways_in/calls.c` calls.
const CALLS: [&str; 10] = [
    "clGetPlatformIDs",
    "clGetDeviceIDs",
    "clCreateContext",
    "clCreateCommandQueue",
    "clGetPlatformInfo",
    "clCreateBuffer",
    "clEnqueueReadBuffer",
    "clReleaseMemObject",
    "clReleaseCommandQueue",
    "clReleaseContext",
];

fn run(source: &str, link: Link, ways: &[Way]) -> Run {
    let program = Build::program(format!("ways_in/{source}.c")).link(link).finish();
    ways.iter().fold(Run::new(program).logged(), |run, &way| run.way(way))
}

/// Every choice of one or more of the four ways.
fn combinations() -> impl Iterator<Item = (Link, Vec<Way>)> {
    (1..16).map(|bits: u32| {
        let ways = Way::ALL.into_iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, way)| way);
        (if bits & 8 == 0 { Link::System } else { Link::Clshim }, ways.collect())
    })
}

#[track_caller]
fn assert_each_call_once(outcome: &Outcome, platform: &str) {
    assert_eq!((&*outcome.stdout, &*outcome.stderr), (platform, ""), "{outcome}");
    assert_eq!(outcome.log().functions(), CALLS, "{outcome}");
}

#[test]
fn without_clshim_there_is_no_log() {
    for (driver, name) in [(Driver::Pocl, POCL), (Driver::Mock, MOCK)] {
        let outcome = run("calls", Link::System, &[]).driver(driver).succeeds();
        assert_eq!(outcome.stdout, name);
        assert!(!outcome.has_log());
    }
}

#[test]
fn linked() {
    assert_each_call_once(&run("calls", Link::Clshim, &[]).succeeds(), POCL);
}

#[test]
fn preloaded() {
    assert_each_call_once(&run("calls", Link::System, &[Way::Preload]).succeeds(), POCL);
}

#[test]
fn in_place_of_the_loader() {
    assert_each_call_once(&run("calls", Link::System, &[Way::DropIn]).succeeds(), POCL);
}

#[test]
fn as_a_layer() {
    assert_each_call_once(&run("calls", Link::System, &[Way::Layer]).succeeds(), POCL);
}

#[test]
fn several_ways_at_once_see_and_forward_each_call_once() {
    for (link, ways) in combinations() {
        let outcome = run("calls", link, &ways).driver(Driver::Mock).env("MOCK_CALLS", "arrived").succeeds();
        assert_each_call_once(&outcome, MOCK);
        // Before the context, the loader makes calls of its own.
        let arrived = outcome.folder.read("arrived");
        let arrived: Vec<_> = arrived.lines().skip_while(|name| *name != CALLS[2]).collect();
        assert_eq!(arrived, CALLS[2..], "{outcome}");
    }
}

#[test]
fn two_copies_of_the_library_see_each_call_once() {
    let scratch = Scratch::new();
    let copy = scratch.write("libclshim.so", fs::read(library()).unwrap());
    let both = std::env::join_paths([&copy, library()]).unwrap();
    for (ways, variable, value) in [
        (&[Way::Preload][..], "OPENCL_LAYERS", copy.as_os_str()),
        (&[Way::Layer], "LD_PRELOAD", copy.as_os_str()),
        (&[Way::Layer], "LD_PRELOAD", &both),
        (&[], "OPENCL_LAYERS", &both),
    ] {
        let run = || run("calls", Link::System, ways).driver(Driver::Mock).env(variable, value);
        assert_each_call_once(&run().succeeds(), MOCK);
        run().env("CLSHIM_TIMES", "maybe").succeeds().assert_one_message("CLSHIM_TIMES");
    }
}

#[test]
fn a_programs_own_copy_leads_to_the_commands() {
    let scratch = Scratch::new();
    let copy = scratch.write("libOpenCL.so.1", fs::read(library()).unwrap());
    let program = Build::program("ways_in/own_copy.c").finish();
    let outcome = Run::clshim(["trace", "--"]).arg(program).arg(copy).driver(Driver::Mock).succeeds();
    let end = "= queue#1\nclshim_marker(\"mine\")\nclFinish(queue#1) = CL_SUCCESS\n";
    assert!(outcome.stderr.ends_with(end), "{outcome}");
}

#[test]
fn calls_inside_callbacks_are_seen_once() {
    for (link, ways) in combinations() {
        for on_another_thread in ["0", "1"] {
            let run = run("nested", link, &ways).driver(Driver::Mock).env("MOCK_CALLBACK_THREAD", on_another_thread);
            let outcome = run.succeeds();
            assert_eq!(outcome.log().count("clFlush"), 3, "{outcome}");
        }
    }
}

#[test]
fn each_extension_pointer_reaches_its_own_platform() {
    for (link, ways) in combinations() {
        let outcome = run("extensions", link, &ways).driver(Driver::Mock).env("MOCK_PLATFORMS", "2").succeeds();
        assert_eq!(outcome.log().count("clTerminateContextKHR"), 2, "{outcome}");
        assert_eq!(outcome.log().count("clGetExtensionFunctionAddressForPlatform"), 8, "{outcome}");
        outcome.assert_one_message("calls to clWhichPlatformMOCK will not be traced");
    }
}

#[test]
fn the_command_catches_a_program_that_opens_the_library_by_any_name() {
    let program = Build::program("ways_in/opens.c").link(Link::Nothing).finish();
    let scratch = Scratch::new();
    let private = scratch.write("libOpenCL-private.so", fs::read(system_loader()).unwrap());
    for name in [Path::new("libOpenCL.so.1"), Path::new("libOpenCL.so"), system_loader(), &private] {
        let outcome = Run::clshim(["trace", "-o", "log", "--"]).arg(&program).arg(name).driver(Driver::Mock).succeeds();
        assert_eq!((&*outcome.stdout, &*outcome.stderr), (MOCK, ""), "{outcome}");
        let log = Log::new(outcome.folder.read("log"));
        assert_eq!(log.functions(), ["clGetPlatformIDs", "clGetPlatformInfo"], "{outcome}");
    }
}

#[test]
fn the_command_says_so_when_it_saw_no_call() {
    // A library that takes no layers, opened by its path, is out of reach.
    let program = Build::program("ways_in/opens.c").link(Link::Nothing).finish();
    let outcome = Run::clshim(["trace", "-o", "log", "--"]).arg(program).arg(mock_driver()).succeeds();
    assert_eq!(outcome.stdout, MOCK);
    assert!(outcome.stderr.contains("no OpenCL call"), "{outcome}");
}

#[test]
fn a_loader_that_is_closed_and_opened_again_keeps_its_layer() {
    const ROUNDS: usize = 100;
    let run = run("opens", Link::Nothing, &[Way::Layer]).arg(system_loader()).arg(ROUNDS.to_string());
    let outcome = run.driver(Driver::Mock).succeeds();
    assert_eq!((&*outcome.stdout, &*outcome.stderr), (&*MOCK.repeat(ROUNDS), ""));
    assert_eq!(outcome.log().count("clGetPlatformInfo"), ROUNDS);
}

#[test]
fn the_named_library_is_the_real_one() {
    for (link, ways) in [(Link::Clshim, &[][..]), (Link::System, &[Way::Preload]), (Link::System, &[Way::DropIn])] {
        assert_each_call_once(&run("calls", link, ways).env("CLSHIM_LIBRARY", mock_driver()).succeeds(), MOCK);
    }
}

#[test]
fn a_function_that_the_real_library_lacks_is_an_invalid_operation() {
    let outcome = run("missing", Link::Clshim, &[]).env("CLSHIM_LIBRARY", mock_driver()).succeeds();
    outcome.log().assert_contains("clEnqueueBarrier(queue#1) = CL_INVALID_OPERATION\n");
}

#[test]
fn a_preload_forwards_to_the_library_on_the_programs_own_search_path() {
    let own = support::cache("own-loader");
    fs::copy(Build::library("mock").flag("-Wl,-soname,libOpenCL.so.1").finish(), own.join("libOpenCL.so.1")).unwrap();
    let build = || Build::program("ways_in/calls.c").link(Link::Nothing).flag(own.join("libOpenCL.so.1"));
    let with_path =
        |tags: &str| build().flag(tags).flag("-Xlinker").flag("-rpath").flag("-Xlinker").flag(&own).finish();

    for run in [
        Run::new(with_path("-Wl,--enable-new-dtags")),
        Run::new(with_path("-Wl,--disable-new-dtags")),
        Run::new(build().finish()).env("LD_LIBRARY_PATH", &own),
    ] {
        assert_each_call_once(&run.way(Way::Preload).logged().succeeds(), MOCK);
    }
}

#[test]
fn the_program_sees_the_same_platforms() {
    let both = |run: Run| run.drivers([Driver::Pocl.library(), Driver::Mock.library()]).env("MOCK_PLATFORMS", "2");
    let expected = both(run("platforms", Link::System, &[])).succeeds().stdout;
    assert_eq!(expected.lines().count(), 4, "{expected}");
    for way in Way::ALL {
        let outcome = both(run("platforms", Link::System, &[way])).succeeds();
        assert_eq!(outcome.stdout, expected, "{outcome}");
        assert_eq!(outcome.log().count("clGetPlatformInfo"), 3);
    }
}

#[test]
fn with_no_driver_or_no_library_there_are_no_platforms() {
    let bare = || run("platforms", Link::Clshim, &[]).drivers([""; 0]);
    let no_driver = bare().succeeds();
    let no_library = bare().env("CLSHIM_LIBRARY", "/no/such/library.so").succeeds();
    let no_loader = bare().env("CLSHIM_LIBRARY", "builtin").succeeds();
    assert_eq!(no_driver.stderr, "");
    no_library.assert_one_message("/no/such/library.so");
    for outcome in [no_driver, no_library, no_loader] {
        assert_eq!(outcome.stdout, "-1001\n");
        outcome.log().assert_contains("= CL_PLATFORM_NOT_FOUND_KHR\n");
    }
}

#[test]
fn clshim_as_its_own_real_library_is_refused() {
    let scratch = Scratch::new();
    let copy = scratch.write("libcopy.so", fs::read(library()).unwrap());
    for name in [library().as_os_str(), copy.as_os_str(), OsStr::new("libOpenCL.so.1")] {
        let outcome = run("platforms", Link::Clshim, &[]).driver(Driver::Mock).env("CLSHIM_LIBRARY", name).succeeds();
        outcome.assert_one_message("CLSHIM_LIBRARY");
        assert_eq!(outcome.log().count("clGetPlatformIDs"), 1);
    }
}

#[test]
fn clshim_as_a_driver_is_passed_over() {
    for ways in [&[Way::Preload][..], &[Way::DropIn], &[Way::Layer], &Way::ALL] {
        let outcome = run("platforms", Link::System, ways).drivers([library(), mock_driver()]).succeeds();
        assert_eq!(outcome.stdout, format!("0\n{MOCK}"), "{outcome}");
        assert_eq!(["clGetPlatformIDs", "clGetPlatformInfo"].map(|name| outcome.log().count(name)), [1, 1]);
        outcome.assert_one_message("driver");
    }
}

#[test]
fn a_distributions_binary_binds_every_symbol_at_once() {
    let clinfo = || Run::new("clinfo").arg("--list").env("LD_BIND_NOW", "1");
    let expected = clinfo().succeeds().stdout;
    for way in Way::ALL {
        let outcome = clinfo().way(way).logged().succeeds();
        assert_eq!((&*outcome.stdout, &*outcome.stderr), (&*expected, ""), "{outcome}");
        outcome.log().assert_contains("CL_DEVICE_NAME");
    }
}

fn readelf(option: &str, file: &Path) -> String {
    Run::new("readelf").args(["--wide", option]).arg(file).env("LC_ALL", "C").succeeds().stdout
}

/// The functions that a library defines, each with its default version or "".
fn exports(library: &Path) -> BTreeMap<String, String> {
    let symbols = readelf("--dyn-syms", library);
    let rows = symbols.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let defined = rows.filter(|row| row.len() >= 8 && row[3] == "FUNC" && !row.contains(&"UND"));
    let symbols = defined.map(|row| row[row.len() - 1]).map(|symbol| symbol.split_once("@@").unwrap_or((symbol, "")));
    symbols.map(|(name, version)| (name.into(), version.into())).collect()
}

#[test]
fn exports_have_the_versions_that_programs_ask_for() {
    let ours = exports(library());
    let theirs = exports(system_loader());
    assert!(theirs.len() > 100, "{theirs:?}");
    for (name, version) in &theirs {
        assert_eq!(ours.get(name), Some(version), "{name}");
    }
    assert_eq!(ours["clGetKernelSuggestedLocalWorkSize"], "OPENCL_3.1");

    let layer_entries = ["clDeinitLayer", "clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties"];
    let foreign: Vec<_> = ours.iter().filter(|(name, _)| !name.starts_with("clshim")).collect();
    let (layer, opencl): (Vec<_>, Vec<_>) =
        foreign.into_iter().partition(|(name, _)| layer_entries.contains(&name.as_str()));
    assert_eq!((layer.len(), opencl.len()), (layer_entries.len(), 134));
    assert!(
        opencl.iter().all(|(name, version)| name.starts_with("cl") && version.starts_with("OPENCL_")),
        "{opencl:?}"
    );
}

#[test]
fn the_library_has_the_loaders_soname_and_no_cpp_runtime() {
    let dynamic = readelf("--dynamic", library());
    assert!(dynamic.contains("Library soname: [libOpenCL.so.1]"), "{dynamic}");
    assert!(!dynamic.contains("c++"), "{dynamic}");
}
