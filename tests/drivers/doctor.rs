//! `clshim doctor`.

use std::fs;
use std::path::Path;

use crate::mocks::Machine;
use crate::support::{Build, Run, system_loader};
use serde_json::Value;

/// A hang is waited for only as long as a mock may need on a busy machine.
fn timeout(fault: &str) -> &'static str {
    if fault == "hang" { "--timeout=3" } else { "--timeout=1min" }
}

fn doctor(machine: &Machine) -> Run {
    machine.install(Run::clshim(["doctor"]))
}

#[track_caller]
fn report(run: Run) -> Value {
    let outcome = run.args(["--format", "json"]).finish();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome}"));
    assert_eq!(outcome.status.code(), Some(if report["works"] == true { 0 } else { 1 }), "{outcome}");
    assert_eq!(outcome.stderr, "");
    report
}

/// Demands these problems and no others: each a kind, the end of its subject, and a part of its message or advice.
#[track_caller]
fn assert_problems(report: &Value, wanted: &[(&str, &str, &str)]) {
    // The GPUs are those of the machine that runs the tests.
    let is_about_gpus = |one: &Value| one["kind"] == "idle_gpu" || one["kind"] == "unregistered";
    let found: Vec<_> = report["problems"].as_array().unwrap().iter().filter(|one| !is_about_gpus(one)).collect();
    assert_eq!(found.len(), wanted.len(), "{report:#}");
    for (problem, (kind, subject, words)) in found.into_iter().zip(wanted) {
        let text = |key: &str| problem[key].as_str().unwrap();
        let says = format!("{} {}", text("message"), text("advice")).contains(words);
        assert!(text("kind") == *kind && text("subject").ends_with(subject) && says, "{problem:#}\n{report:#}");
    }
}

#[test]
fn pocl_works_through_the_systems_loader() {
    let report = report(Run::clshim(["doctor"]));
    assert_problems(&report, &[]);
    assert_eq!(report["works"], true);
    assert_eq!(report["loaders"][0]["path"], system_loader().to_str().unwrap());
    assert_eq!(report["drivers"][0]["platforms"][0]["name"], "Portable Computing Language");
    assert_eq!(report["platforms"][0]["devices"][0]["type"], "cpu");
    assert!(report["variables"]["OCL_ICD_VENDORS"].is_string());
}

#[test]
fn the_text_numbers_devices_and_keeps_names_on_their_line() {
    let machine = Machine::with(&["A devices=gc loud", "B\x1b[2J"]);
    let outcome = doctor(&machine).arg("--devices=!0:1").succeeds();
    for line in [
        "  CLSHIM_DEVICES=!0:1",
        "    0:0 A gpu0 (gpu): works",
        "    0:1 A cpu1 (cpu): works, but CLSHIM_PLATFORMS or CLSHIM_DEVICES hides it",
        "  1 B\\u{1b}[2J (OpenCL 3.0 mock)",
        "2 devices work.",
    ] {
        assert!(outcome.stdout.lines().any(|found| found == line), "{line:?}: {outcome}");
    }
    assert!(!outcome.stdout.contains("loaded A"), "{outcome}");
}

#[test]
fn no_driver_and_no_device_are_told_apart() {
    let none = report(doctor(&Machine::with(&[])));
    assert_problems(&none, &[("no_driver", "drivers", "Unset OCL_ICD_VENDORS")]);
    assert!(none["problems"][0]["advice"].as_str().unwrap().contains("/etc/OpenCL/vendors/pocl.icd"));
    let misspelt = report(Run::clshim(["doctor"]).env("OCL_ICD_VENDORS", "/nowhere/vendors/"));
    assert_problems(&misspelt, &[("missing_file", "OCL_ICD_VENDORS", "Correct or unset")]);
    let idle = report(doctor(&Machine::with(&["A start=none", "B devices="])));
    assert_problems(&idle, &[("no_platform", "A.icd", "CL_PLATFORM_NOT_FOUND_KHR"), ("no_device", "B.icd", "device")]);
    let hidden = report(doctor(&Machine::with(&["A"])).env("CLSHIM_DEVICES", "gpu"));
    assert_problems(&hidden, &[("setting", "settings", "leaves no device")]);
    let skipped = report(doctor(&Machine::with(&["A"])).arg("--skip-drivers=.icd"));
    assert_problems(&skipped, &[("setting", "settings", "skips every driver")]);
    assert!([none, idle, hidden, skipped].iter().all(|report| report["works"] == false));
}

#[test]
fn what_keeps_a_driver_from_loading_is_named() {
    let machine = Machine::with(&["A", "class", "machine"]);
    for (name, at, byte) in [("class", 4, 1), ("machine", 18, 0x15)] {
        let mut bytes = fs::read(machine.0.join(format!("lib{name}.so"))).unwrap();
        bytes[at] = byte;
        machine.0.write(&format!("lib{name}.so"), bytes);
    }
    let absent = Build::library("loader/library.c").flag("-DNAME=\"\"").flag("-Wl,-soname,libabsent.so.3").finish();
    let needy = Build::library("loader/icd.c").flag("-Wl,--no-as-needed").flag(absent).finish();
    machine.register("needy", needy.to_str().unwrap());
    machine.register("empty", "# nothing\n");
    machine.register("gone", "/nowhere/libgone.so\n");
    machine.register("gone-bare", "libgone.so\n");
    machine.register("other", "libm.so.6\n");
    machine.register("text", machine.0.write("text.so", "text ".repeat(100)).to_str().unwrap());
    machine.register("twin", machine.0.join("libA.so").to_str().unwrap());

    let report = report(doctor(&machine));
    assert_eq!(report["works"], true);
    let wanted = [
        ("wrong_architecture", "class.icd", "libclass.so"),
        ("bad_entry", "empty.icd", "names no library"),
        ("missing_file", "gone-bare.icd", "search path"),
        ("missing_file", "gone.icd", "does not exist"),
        ("wrong_architecture", "machine.icd", "libmachine.so"),
        ("missing_dependency", "needy.icd", "needs libabsent.so.3"),
        ("not_a_driver", "other.icd", "clIcdGetPlatformIDsKHR"),
        ("unloadable", "text.icd", "invalid ELF header"),
        ("twin", "twin.icd", "A.icd"),
    ];
    assert_problems(&report, &wanted);
}

#[test]
fn a_driver_that_needs_its_own_cxx_runtime_is_named_and_the_advice_works() {
    let machine = Machine::with(&[]);
    let newer = Build::library("loader/library.c").flag("-DNAME=\"\"").flag("-DclGetPlatformIDs=newer");
    let newer = newer.flag("-Wl,--default-symver,-soname,libstdc++.so.6").finish();
    let newer = machine.0.write("libstdc++.so.6", fs::read(newer).unwrap());
    let need = machine.0.write("need.c", "void newer(void);\nvoid (*needed)(void) = newer;\n");
    let driver = Build::library("loader/icd.c").flag(need).flag("-Wl,--no-as-needed,-rpath,$ORIGIN");
    let driver = machine.0.write("libA.so", fs::read(driver.flag(&newer).finish()).unwrap());
    machine.register("A", driver.to_str().unwrap());

    assert_problems(&report(doctor(&machine)), &[("missing_dependency", "A.icd", "in a C++ program")]);
    assert_problems(&report(doctor(&machine).env("LD_PRELOAD", newer)), &[]);
}

#[test]
fn a_driver_that_ends_the_process_is_named_and_the_advice_works() {
    for (fault, kind, words) in [("crash", "crash", "SIGSEGV"), ("exit", "crash", "7"), ("hang", "hang", "3 s")] {
        let machine = Machine::with(&["A", &format!("Bad start={fault}")]);
        let broken = report(doctor(&machine).arg(timeout(fault)));
        assert_problems(&broken, &[(kind, "Bad.icd", "CLSHIM_SKIP_DRIVERS=Bad.icd"), (kind, "", words)]);
        assert_eq!(broken["works"], false);
        assert_eq!(broken["drivers"][0]["platforms"][0]["devices"][0]["works"], true);

        let mended = report(doctor(&machine).env("CLSHIM_SKIP_DRIVERS", "Bad.icd"));
        assert_problems(&mended, &[]);
        assert_eq!((&mended["works"], &mended["drivers"][1]["skipped"]), (&true.into(), &true.into()));
    }
}

#[test]
fn a_device_that_fails_the_kernel_does_not_hide_the_next() {
    for (fault, kind, words) in [
        ("build", "kernel_failed", "no compiler here"),
        ("wrong", "kernel_failed", "2 times 2 as 2"),
        ("crash", "crash", "A cpu0 crashes when it builds and runs a kernel"),
        ("hang", "hang", "A cpu0 hangs"),
    ] {
        let report = report(doctor(&Machine::with(&[&format!("A devices=cg kernel={fault}")])).arg(timeout(fault)));
        assert_problems(&report, &[(kind, "A.icd", words)]);
        let devices = &report["platforms"][0]["devices"];
        assert_eq!([&devices[0]["works"], &devices[1]["works"], &report["works"]], [false, true, true]);
    }
}

#[test]
fn a_conflict_names_both_drivers_whichever_comes_first() {
    let builtin = |drivers| report(doctor(&Machine::with(drivers)).arg("--library=builtin"));
    let crash = builtin(&["A", "B", "C start=crash beside=A"]);
    assert_problems(
        &crash,
        &[("conflict", "C.icd", "A.icd, it crashes while it initializes"), ("crash", "builtin", "above")],
    );
    assert_problems(&builtin(&["A start=none beside=B", "B"]), &[("conflict", "A.icd", "B.icd")]);
}

#[test]
fn the_order_that_avoids_a_conflict_is_advised_if_there_is_one() {
    let builtin = |machine| doctor(machine).arg("--library=builtin");
    let one_way = Machine::with(&["A", "B start=none beside=A"]);
    let library = one_way.0.join("libB.so");
    let advice = format!("OCL_ICD_FILENAMES={}", library.display());
    assert_problems(&report(builtin(&one_way)), &[("conflict", "B.icd", &advice)]);
    let mended = report(builtin(&one_way).env("OCL_ICD_FILENAMES", library));
    assert_eq!(mended["platforms"].as_array().unwrap().len(), 2);
    assert_problems(&mended, &[("conflict", "libB.so", "current load order avoids")]);

    let both_ways = Machine::with(&["A start=none beside=B", "B start=none beside=A"]);
    let both_ways = report(builtin(&both_ways));
    assert_problems(&both_ways, &[("conflict", "B.icd", "Keep one"), ("conflict", "A.icd", "Keep one")]);
    assert!(!both_ways.to_string().contains("OCL_ICD_FILENAMES"));
}

#[test]
fn a_file_that_only_the_builtin_loader_can_read_is_named() {
    let machine = Machine::with(&[]);
    machine.register("A", format!("{}\r\n", machine.driver("A").display()));
    assert_problems(&report(doctor(&machine)), &[("not_seen", "A.icd", "CLSHIM_LIBRARY=builtin")]);
    assert_eq!(report(doctor(&machine).env("CLSHIM_LIBRARY", "builtin"))["works"], true);
}

#[test]
fn a_variable_that_the_loader_ignores_is_named() {
    let machine = Machine::with(&["A"]);
    let loader = crate::support::mock_driver();
    let report = report(doctor(&machine).env("OCL_ICD_FILENAMES", machine.driver("B")).env("CLSHIM_LIBRARY", loader));
    assert!(report["problems"].to_string().contains("Some loaders ignore OCL_ICD_FILENAMES"), "{report}");
}

#[test]
fn a_sound_file_is_not_blamed_for_a_driver_that_the_loader_misses() {
    let machine = Machine::with(&["A"]);
    let run = || doctor(&machine).env("CLSHIM_LIBRARY", crate::support::mock_driver());
    let advice = |run| report(run)["problems"].to_string();
    assert!(advice(run()).contains("Update the loader"));
    assert!(advice(run().env("OCL_ICD_VENDORS", machine.vendors().join("A.icd"))).contains("a single folder"));
}

#[test]
fn a_gpus_driver_without_a_file_is_found() {
    let machine = Machine::with(&["A"]);
    let library = "libnvidia-opencl.so.1";
    machine.0.write(&format!("{library}.traits"), "name=Green devices=g");
    fs::rename(machine.driver("Green"), machine.0.join(library)).unwrap();
    let found = || {
        let report = report(doctor(&machine).env("LD_LIBRARY_PATH", machine.0.path()));
        report["problems"].as_array().unwrap().iter().find(|one| one["subject"] == library).cloned()
    };
    let problem = found().unwrap();
    assert_eq!(problem["kind"], "unregistered");
    assert!(["Green gpu0", "/nvidia.icd"].iter().all(|words| problem.to_string().contains(words)), "{problem}");
    machine.register("green", library);
    assert_eq!(found(), None);
}

/// The problems of one kind whose subject is below the machine's folder.
fn problems_below(machine: &Machine, run: Run, kind: &str) -> Vec<Value> {
    let folder = machine.0.path().canonicalize().unwrap();
    let is_wanted =
        |one: &&Value| one["kind"] == kind && one["subject"].as_str().unwrap().starts_with(folder.to_str().unwrap());
    report(run)["problems"].as_array().unwrap().iter().filter(is_wanted).cloned().collect()
}

#[test]
fn a_driver_in_the_active_environment_is_named_and_the_advice_works() {
    for (variable, folder, is_bare) in [
        ("VIRTUAL_ENV", "env/lib/python3.11/site-packages/pyopencl/.libs", true),
        ("VIRTUAL_ENV", "env/lib/site-packages/pyopencl/.libs", false),
        ("CONDA_PREFIX", "env/etc/OpenCL/vendors", false),
    ] {
        let machine = Machine::with(&[]);
        fs::create_dir_all(machine.0.join(folder)).unwrap();
        machine.0.write(&format!("{folder}/libA.so.traits"), "name=A");
        let library = machine.0.join(format!("{folder}/libA.so"));
        fs::rename(machine.driver("A"), &library).unwrap();
        machine.0.write(&format!("{folder}/A.icd"), if is_bare { "libA.so" } else { library.to_str().unwrap() });
        let active = || doctor(&machine).env(variable, machine.0.join("env"));

        let [problem] = &problems_below(&machine, active(), "unregistered")[..] else { panic!("{folder}") };
        assert!(
            problem["subject"].as_str().unwrap().ends_with("/A.icd") && problem.to_string().contains("provides A cpu0"),
            "{problem}"
        );
        let advice = problem["advice"].as_str().unwrap().rsplit("OCL_ICD_VENDORS=").next().unwrap();
        let mended = report(active().env("OCL_ICD_VENDORS", advice.split(", which").next().unwrap()));
        assert!(mended["works"] == true && !mended.to_string().contains("active environment"), "{mended:#}");

        fs::remove_file(library).unwrap();
        let [problem] = &problems_below(&machine, active(), "unregistered")[..] else { panic!("{folder}") };
        assert!(problem["advice"].as_str().unwrap().starts_with("Reinstall"), "{problem}");
    }
}

#[test]
fn an_environments_loader_that_misses_a_driver_is_named() {
    let machine = Machine::with(&["A"]);
    fs::create_dir_all(machine.0.join("env/lib")).unwrap();
    let problems_with = |loader: &Path| {
        fs::copy(loader, machine.0.join("env/lib/libOpenCL.so.1")).unwrap();
        problems_below(&machine, doctor(&machine).env("CONDA_PREFIX", machine.0.join("env")), "not_seen")
    };
    let problems = problems_with(crate::support::mock_driver());
    assert!(problems.len() == 1 && problems[0].to_string().contains("does not list A"), "{problems:?}");
    assert!(problems_with(system_loader()).is_empty());
}

#[test]
fn a_dependency_of_another_width_is_not_taken_for_the_driver() {
    let machine = Machine::with(&[]);
    let narrow = Build::library("loader/library.c").flag("-DNAME=\"\"").flag("-Wl,-soname,libabsent.so.3").finish();
    let needy = Build::library("loader/icd.c").flag("-Wl,--no-as-needed").flag(&narrow).finish();
    machine.register("needy", needy.to_str().unwrap());
    let mut bytes = fs::read(narrow).unwrap();
    bytes[4] = 1;
    machine.0.write("libabsent.so.3", bytes);
    let report = report(doctor(&machine).env("LD_LIBRARY_PATH", machine.0.path()));
    assert_problems(&report, &[("missing_dependency", "needy.icd", "libabsent.so.3, which is found only for another")]);
}

#[test]
fn a_default_platform_that_is_not_there_is_named() {
    let machine = Machine::with(&["A", "B"]);
    let run = |index| doctor(&machine).env("OCL_ICD_DEFAULT_PLATFORM", index);
    assert_problems(&report(run("2")), &[("setting", "settings", "OCL_ICD_DEFAULT_PLATFORM")]);
    assert_problems(&report(run("1")), &[]);
    assert_problems(&report(run("2").arg("--platforms=0")), &[]);
}

#[test]
fn a_probe_that_hangs_ends_with_the_doctor() {
    let machine = Machine::with(&["A start=hang"]);
    let library = machine.0.join("libA.so");
    let is_loaded = || {
        let mut maps = fs::read_dir("/proc").unwrap().flatten().map(|one| fs::read_to_string(one.path().join("maps")));
        maps.any(|map| map.is_ok_and(|map| map.contains(library.to_str().unwrap())))
    };
    let comes_to = |wanted| {
        (0..6000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            is_loaded() == wanted
        })
    };
    for signal in ["KILL", "TERM"] {
        let temporary = crate::support::Scratch::new();
        let running = doctor(&machine).arg("--timeout=1h").env("TMPDIR", temporary.path()).start();
        assert!(comes_to(true) && !temporary.names().is_empty());
        running.signal(signal);
        assert!(comes_to(false));
        assert!(signal == "KILL" || temporary.names().is_empty());
    }
}

#[test]
fn a_wrong_flag_is_refused() {
    for flag in ["--timeout=0", "--timeout=soon", "--format=xml", "--platforms=0:1"] {
        let outcome = Run::clshim(["doctor", flag]).finish();
        assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(&flag[..8]), "{outcome}");
    }
}
