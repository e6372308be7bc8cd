//! Finding the real library, and the built-in ICD loader.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::mocks::{ASK, Machine, expect, expect_warning, lines};
use crate::support::{Build, Driver, Link, Run, Scratch, Way, library, system_loader};

fn builtin(run: Run) -> Run {
    run.way(Way::DropIn).env("CLSHIM_LIBRARY", "builtin")
}

fn list(paths: impl IntoIterator<Item: Into<OsString>>) -> OsString {
    std::env::join_paths(paths.into_iter().map(Into::into)).unwrap()
}

/// An OpenCL library that is no ICD, whose platform is called `name`.
fn plain_library(name: &str, soname: &str) -> PathBuf {
    Build::library("loader/library.c").flag(format!("-DNAME=\"{name}\"")).flag(format!("-Wl,-soname,{soname}")).finish()
}

fn install(scratch: &Scratch, path: &str, file: &Path) -> PathBuf {
    scratch.write(path, fs::read(file).unwrap())
}

mod real_library {
    use super::*;

    #[test]
    fn is_the_systems_loader_when_nothing_else_is_named() {
        let machine = Machine::with(&["A"]);
        let plain = machine.ask("loader names").succeeds();
        assert_ne!(lines(&plain)[0], "clshim");
        for way in [Way::Preload, Way::DropIn] {
            expect(machine.ask("loader names").way(way), &lines(&plain));
        }
    }

    #[test]
    fn is_found_by_the_programs_own_search_path() {
        for (tags, first) in [("--disable-new-dtags", "Own"), ("--enable-new-dtags", "Path")] {
            let program = Build::program("loader/ask.c").flag(format!("-Wl,{tags},-rpath,$ORIGIN/../lib")).finish();
            let place = Scratch::new();
            install(&place, "lib/libOpenCL.so.1", &plain_library("Own", "libOpenCL.so.1"));
            install(&place, "path/libOpenCL.so.1", &plain_library("Path", "libOpenCL.so.1"));
            fs::create_dir(place.join("bin")).unwrap();
            fs::hard_link(program, place.join("bin/ask")).unwrap();

            let run = || Run::new(place.join("bin/ask")).arg("names").way(Way::Preload);
            expect(run(), &["Own"]);
            expect(run().env("LD_LIBRARY_PATH", place.join("path")), &[first]);
        }
    }

    #[test]
    fn is_found_by_the_search_path_of_the_module_that_needs_it() {
        let place = Scratch::new();
        install(&place, "lib/libOpenCL.so.1", &plain_library("Own", "libOpenCL.so.1"));
        let module = Build::library("loader/ask.c").link(Link::System).flag("-Wl,-rpath,$ORIGIN/lib").finish();
        let module = install(&place, "module.so", &module);
        let host = Build::program("loader/host.c").link(Link::Nothing).finish();
        expect(Run::new(host).arg(module).arg("names").way(Way::Preload), &["Own"]);
    }

    #[test]
    fn is_a_private_loader_that_the_process_has_loaded() {
        let private = plain_library("Private", "libOpenCL-0a1b2c.so.1");
        let place = Scratch::new();
        install(&place, "libOpenCL-0a1b2c.so.1", &private);
        let program = Build::program("loader/ask.c").flag(private).finish();
        expect(Run::new(program).arg("names").env("LD_LIBRARY_PATH", place.path()).way(Way::Preload), &["Private"]);
    }

    #[test]
    fn is_a_driver_that_is_preloaded_in_the_loaders_place() {
        let driver = Build::library("mock").flag("-Wl,--defsym=clIcdGetPlatformIDsKHR=clGetPlatformIDs").finish();
        let run = Run::new(&*ASK).arg("names").env("LD_PRELOAD", list([library(), &driver]));
        let plain = Run::new(&*ASK).arg("names").driver(Driver::Mock).succeeds();
        expect(run, &lines(&plain));
    }

    #[test]
    fn is_neither_a_copy_of_clshim_nor_for_another_architecture() {
        let place = Scratch::new();
        let real = plain_library("Real", "libOpenCL.so.1");
        let mut foreign = fs::read(&real).unwrap();
        foreign[18] = 0x15;
        place.write("foreign/libOpenCL.so.1", foreign);
        install(&place, "copy/libOpenCL.so.1", library());
        install(&place, "real/libOpenCL.so.1", &real);
        let path = list(["foreign", "copy", "real"].map(|folder| place.join(folder)));
        expect(Run::new(&*ASK).arg("names").env("LD_LIBRARY_PATH", &path), &["Real"]);
        expect(Run::new(&*ASK).arg("names").env("LD_LIBRARY_PATH", &path).way(Way::Preload), &["Real"]);
    }

    #[test]
    fn lends_no_function_that_it_takes_from_clshim() {
        let real = Build::library("loader/library.c").flag("-DNAME=\"Real\"").flag("-Wl,--no-as-needed");
        let run = Run::new(&*ASK).args(["names", "devices"]).way(Way::Preload);
        expect(run.env("CLSHIM_LIBRARY", real.link(Link::Clshim).finish()), &["Real", "-59"]);
    }

    #[test]
    fn that_is_wrongly_named_gets_one_message() {
        let machine = Machine::with(&["A"]);
        let cases = [
            (machine.0.join("absent.so"), "cannot be loaded"),
            (library().into(), "is clshim itself"),
            (install(&machine.0, "copy.so", library()), "is clshim itself"),
            (machine.0.join("libA.so"), "has no clGetPlatformIDs"),
        ];
        for (name, message) in cases {
            expect_warning(machine.ask("names").way(Way::Preload).env("CLSHIM_LIBRARY", name), &["A"], message);
        }
    }

    #[test]
    fn is_not_the_builtin_loader_once_another_has_started_the_drivers() {
        let machine = Machine::with(&["A"]);
        let other = install(&machine.0, "libOpenCL-other.so.1", system_loader());
        let plain = machine.ask("loader").succeeds();
        let run = builtin(machine.ask("other_loader loader")).env("OTHER_LOADER", other);
        expect_warning(run, &lines(&plain), "has already started the drivers");
    }
}

mod discovery {
    use super::*;

    #[test]
    fn with_no_driver_there_is_no_platform() {
        expect(builtin(Machine::with(&[]).ask("names defaults loader")), &["-32", "-32", "-32", "clshim"]);
    }

    #[test]
    fn files_are_read_as_people_save_them_and_broken_ones_skipped() {
        let machine = Machine::with(&["Mute mute", "Absent start=none", "Half icd2 half", "Shy exports_only"]);
        let path = |name| machine.driver(name).display().to_string();
        machine.register("a", format!("\u{feff}# a comment\r\n\r\n  {} \r\nsecond line\r\n", path("A")));
        machine.register("b", path("B"));
        machine.register("twin", path("B"));
        symlink(machine.0.join("libB.so"), machine.0.join("link.so")).unwrap();
        machine.register("link", machine.0.join("link.so").display().to_string());
        machine.register("empty", "");
        machine.register("missing", "libnowhere.so\n");
        machine.register("no-driver", "libm.so.6\n");
        machine.0.write("vendors/c.icd.bak", path("C"));
        machine.0.write("vendors/folder.icd/c", "");
        symlink("nowhere", machine.vendors().join("dangling.icd")).unwrap();
        assert!(Command::new("mkfifo").arg(machine.vendors().join("pipe.icd")).status().unwrap().success());
        expect(builtin(machine.ask("names")), &["Shy", "A", "B"]);

        for switch in ["CLSHIM_DEBUG", "OCL_ICD_ENABLE_TRACE", "OCL_ICD_DEBUG"] {
            let outcome = builtin(machine.ask("names")).env(switch, "1").succeeds();
            for (file, reason) in [
                ("Mute", "ICD suffix"),
                ("Absent", "no platform"),
                ("Half", "only part of cl_khr_icd 2.0"),
                ("twin", "already loaded"),
                ("empty", "names no library"),
                ("missing", "cannot be loaded"),
                ("no-driver", "not an OpenCL driver"),
                ("folder", "not a regular file"),
                ("dangling", "link"),
            ] {
                let explains = |line: &str| line.contains(&format!("/{file}.icd")) && line.contains(reason);
                assert!(outcome.stderr.lines().any(explains), "{file}: {outcome}");
            }
        }
    }

    #[test]
    fn both_loaders_variables_name_drivers() {
        let (machine, other) = (Machine::with(&["A", "B"]), Machine::with(&["C"]));
        let (loose, file) = (machine.driver("Loose"), other.vendors().join("C.icd"));
        let run = || builtin(machine.ask("names"));
        expect(run().env("OCL_ICD_FILENAMES", list([&loose, Path::new(""), &loose])), &["Loose", "A", "B"]);
        expect(run().env("OCL_ICD_VENDORS", list([file, loose, machine.vendors()])), &["C", "Loose", "A", "B"]);
        expect(run().env("OPENCL_VENDOR_PATH", other.vendors()), &["A", "B"]);
        expect(run().env("OPENCL_VENDOR_PATH", other.vendors()).env("OCL_ICD_VENDORS", ""), &["C"]);
        expect(run().env("OPENCL_VENDOR_PATH", machine.vendors()).env("OCL_ICD_VENDORS", "B.icd"), &["B"]);
    }

    #[test]
    fn clshim_is_no_driver() {
        let machine = Machine::with(&["A"]);
        machine.register("clshim", library().display().to_string());
        expect_warning(builtin(machine.ask("names")), &["A"], "is clshim itself");
        for run in [machine.ask("names").way(Way::Preload), machine.ask("names")] {
            assert_eq!(lines(&run.succeeds()), ["A"]);
        }
    }

    #[test]
    fn a_driver_is_left_out_before_it_is_loaded() {
        let machine = Machine::with(&["Good loud", "Bad start=crash"]);
        let run = |names| machine.ask("loader names").way(Way::Preload).env("CLSHIM_SKIP_DRIVERS", names);
        symlink("libBad.so", machine.0.join("link.so")).unwrap();
        let twin = machine.register("twin", machine.0.join("link.so").to_str().unwrap());
        for names in ["bad", " BAD.icd ,", "libBad.so", twin.to_str().unwrap()] {
            expect(run(names), &["loaded Good", "clshim", "Good"]);
        }
        expect_warning(run("bad,wrose"), &["loaded Good", "clshim", "Good"], "\"wrose\"");
        let listed = run("ocl").env("OCL_ICD_VENDORS", machine.0.join("libGood.so"));
        expect_warning(listed, &["loaded Good", "clshim", "Good"], "\"ocl\"");
    }

    #[test]
    fn platforms_come_in_ocl_icds_order_and_with_its_default() {
        let machine = Machine::with(&["A devices=a", "B devices=c", "C devices=g", "D devices=gc", "E devices=gca"]);
        expect(builtin(machine.ask("names")), &["E", "D", "C", "B", "A"]);
        expect(builtin(machine.ask("names")).env("OCL_ICD_PLATFORM_SORT", "none"), &["A", "B", "C", "D", "E"]);
        for index in ["0", "3"] {
            let run = || machine.ask("defaults names").env("OCL_ICD_DEFAULT_PLATFORM", index);
            expect(builtin(run()), &lines(&run().succeeds()));
        }
        for index in ["5", "x", "", "-1"] {
            expect(builtin(machine.ask("defaults")).env("OCL_ICD_DEFAULT_PLATFORM", index), &["-32"; 3]);
        }
    }
}

mod dispatch {
    use super::*;

    /// The log makes every call take the long way, so the short one is tried without it.
    fn expect_idle_too(machine: &Machine, actions: &str, wanted: &[&str]) {
        expect(builtin(machine.ask(actions)), wanted);
        let idle = builtin(machine.ask(&format!("{actions} loader"))).succeeds();
        assert_eq!(lines(&idle), [wanted, &["clshim"]].concat(), "{idle}");
    }

    #[test]
    fn old_and_new_drivers_work_together_in_either_order() {
        for drivers in [["A icd2", "B"], ["A", "B icd2"], ["A icd2", "B icd2"]] {
            let wanted = ["A cpu0", "B cpu0", "0 0 -59", "0 0 -59", "A A", "B B"];
            let machine = Machine::with(&drivers);
            expect_idle_too(&machine, "contexts slots", &wanted[..4]);
            let run = || builtin(machine.ask("extensions"));
            expect_warning(run().logged(), &wanted[4..], "will not be traced");
            assert_eq!(lines(&run().succeeds()), wanted[4..]);
        }
    }

    #[test]
    fn a_short_table_or_a_slot_that_leads_back_is_a_missing_function() {
        let machine = Machine::with(&["A version=1.2", "B", "C bound", "D version=none"]);
        expect_idle_too(&machine, "slots", &["0 -59 -59", "0 0 -59", "-59 0 -59", "0 0 -59"]);
    }

    #[test]
    fn a_table_that_goes_on_past_its_version_is_told_from_one_that_does_not() {
        let machine = Machine::with(&["A version=1.2 tail=rest", "B version=1.2 tail=code", "C version=1.2 tail=data"]);
        expect_idle_too(&machine, "slots", &["0 0 -59", "0 -59 -59", "0 -59 -59"]);
    }

    #[test]
    fn bad_arguments_are_refused() {
        expect_idle_too(&Machine::with(&["A"]), "bad_arguments no_properties", &["refused", "-32"]);
    }

    #[test]
    fn a_driver_may_call_back_while_it_starts() {
        let machine = Machine::with(&["A reenter", "B reenter"]);
        expect_idle_too(&machine, "names", &["A", "B"]);
        let outcome = builtin(machine.ask("names")).env("OPENCL_LAYERS", machine.layer("OLD", "L")).succeeds();
        assert_eq!(lines(&outcome), ["L: old start over 2 platforms", "A", "B"]);
    }

    #[test]
    fn threads_that_come_during_the_start_wait_for_it() {
        expect_idle_too(&Machine::with(&["A", "B start=dawdle"]), "race", &["22222222"]);
    }

    #[test]
    fn clinfo_sees_pocl_as_under_the_systems_loader() {
        let report = |run: Run| {
            let outcome = run.arg("--raw").env("POCL_MEMORY_LIMIT", "1").succeeds();
            let is_steady = |line: &&str| !line.contains("CL_DEVICE_MAX_CLOCK_FREQUENCY");
            let lines = outcome.stdout.lines().filter(is_steady).map(str::to_owned);
            lines.partition::<Vec<_>, _>(|line| line.contains("CL_ICDL_"))
        };
        let ((_, theirs), (about_loader, ours)) = (report(Run::new("clinfo")), report(builtin(Run::new("clinfo"))));
        assert!(about_loader.iter().any(|line| line.contains("CL_ICDL_NAME") && line.ends_with(" clshim")));
        assert!(ours.iter().any(|line| line.contains("CL_DEVICE_NAME")));
        assert_eq!(ours, theirs);
    }
}

mod layers {
    use super::*;

    #[test]
    fn old_and_new_ones_load_with_the_last_nearest_the_program() {
        let machine = Machine::with(&["A"]);
        machine.0.write("layers/2.lay", format!("{}\r\n", machine.layer("NEW", "Second").display()));
        machine.0.write("layers/1.lay", machine.layer("OLD", "First").display().to_string());
        let last = machine.layer("BOTH", "Last");
        let run = builtin(machine.ask("slots_at_exit names")).env("OPENCL_LAYER_PATH", machine.0.join("layers"));
        let wanted = [
            "First: old start over 1 platforms",
            "Second: new start over 1 platforms",
            "Last: new start over 1 platforms",
            "A",
            "Last: clFlush",
            "Second: clFlush",
            "First: clFlush",
            "0 0 -59",
            "Last: end over 1 platforms",
            "Second: end over 1 platforms",
        ];
        expect(run.env("OPENCL_LAYERS", list([&last, &last])), &wanted);
    }

    #[test]
    fn unfit_ones_and_clshim_are_skipped() {
        let machine = Machine::with(&["A"]);
        let unfit = ["Fails fails", "Future version=200", "Short short"].map(|layer| machine.layer("OLD", layer));
        let others = [machine.0.join("absent.so"), machine.0.join("libA.so"), library().into()];
        let run = builtin(machine.ask("slots")).env("OPENCL_LAYERS", list([unfit, others].concat()));
        let outcome = run.logged().succeeds();
        assert_eq!(lines(&outcome), ["Short: old start over 1 platforms", "0 0 -59"]);
        assert_eq!((outcome.log().count("clFlush"), outcome.stderr.as_str()), (1, ""));
    }

    #[test]
    fn legacy_termination_starts_them_the_old_way_and_never_ends_them() {
        let machine = Machine::with(&[]);
        let run = builtin(machine.ask("names")).env("OPENCL_LAYERS", machine.layer("BOTH", "L"));
        expect(run.env("OCL_ICD_FORCE_LEGACY_TERMINATION", "T"), &["L: old start over 0 platforms"]);
    }
}
