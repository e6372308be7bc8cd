//! The scenes of `c-tests/kernels/hosts.c`, and real clients with their caches.

use std::path::PathBuf;

use crate::support::{Build, Driver, Run, Scratch, Way};
use crate::{Checked, check};

fn program() -> PathBuf {
    Build::program("kernels/hosts.c").finish()
}

#[track_caller]
fn finds(run: Run, line: usize, launches: usize) -> Checked {
    let run = Checked::of(run);
    run.assert_finds(&[(line, "s x[4], but x has 4 elements")]);
    run.assert_checked(launches, launches);
    run
}

fn scene(name: &str) -> Run {
    check(&[]).arg(program()).arg(name)
}

#[test]
fn however_a_program_launches_and_waits() {
    for driver in [Driver::Pocl, Driver::Rusticl] {
        for (name, launches) in
            [("cloned", 2), ("gated", 71), ("in_callback", 1), ("never_waited", 2), ("threads", 1500)]
        {
            finds(scene(name).driver(driver), 1, launches);
        }
    }
    finds(scene("out_of_order"), 1, 1);
    finds(scene("two_devices").env("POCL_DEVICES", "pthread pthread"), 1, 2);
}

#[test]
fn separately_compiled_programs() {
    // Rusticl 22.3 cannot link this program even without clshim.
    assert_eq!(finds(scene("linked"), 4, 1).findings[0]["source"][0]["file"], "<program#3>");
}

#[test]
fn the_program_gets_its_own_answers_and_errors() {
    let run = Checked::of(scene("queries"));
    run.assert_checked(1, 1);
    assert_eq!(run.outcome.stdout, Run::new(program()).arg("queries").succeeds().stdout);
}

#[test]
fn memory_does_not_grow_with_the_launches_and_each_is_counted() {
    let run = finds(scene("many"), 1, 22000);
    let kilobytes: u64 = run.outcome.stdout.trim().parse().unwrap();
    assert!(kilobytes < 2000 && run.outcome.stderr.contains("\"count\":20000"), "{}", run.outcome);
}

#[test]
fn a_binary_is_checked_if_clshim_saw_it_made() {
    let folder = Scratch::new();
    let with_cache =
        |run: Run| run.env("KERNEL_CACHE", folder.join("binary")).env("XDG_CACHE_HOME", folder.join("cache"));
    let plain = || with_cache(Run::new(program()).arg("cached")).succeeds().stdout;
    assert_eq!(plain(), "cold\n");
    Checked::of(with_cache(scene("cached"))).assert_left_out(&["only its binary", "delete that cache once"]);
    std::fs::remove_file(folder.join("binary")).unwrap();
    assert_eq!([(); 2].map(|()| finds(with_cache(scene("cached")), 1, 1).outcome.stdout), ["cold\n", "warm\n"]);
    assert_eq!(plain(), "warm\n");
}

#[test]
fn darktable_is_made_to_build_from_source() {
    let folder = Scratch::new();
    let darktable = folder.join("darktable-cli");
    Run::new("cp").arg(program()).arg(&darktable).succeeds();
    let with_cache = |run: Run| run.arg(&darktable).arg("cached").env("KERNEL_CACHE", folder.join("binary"));
    assert_eq!(with_cache(Run::new("env")).succeeds().stdout, "cold\n");
    assert_eq!(finds(with_cache(check(&[])), 1, 1).outcome.stdout, "cold\n");
    let captured = with_cache(Run::clshim(["capture", "--"])).succeeds();
    let replayed = Run::clshim(["replay", "--check"]).arg(captured.folder.join("clshim-capture")).finish();
    assert!(replayed.stderr.contains("1 finding in") && replayed.stdout.contains("reads x[4]"), "{replayed}");
    assert_eq!(with_cache(Run::new("env")).succeeds().stdout, "warm\n");
}

#[test]
fn pyopencl_is_checked_and_captured_from_source_although_its_cache_is_warm() {
    let script = "import pyopencl as cl\ncontext = cl.Context(cl.get_platforms()[0].get_devices())\n\
        cl.characterize.has_src_build_cache = lambda device: None\n\
        queue, x = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=bytes(16))\n\
        program = cl.Program(context, '__kernel void k(__global int *x) { x[0] = x[x[1] + 4]; }').build()\n\
        program.k(queue, (1,), None, x).wait()\n";
    let (cache, script) = (Scratch::new(), format!("import pyopencl.characterize\n{script}"));
    let python = |run: Run| run.args(["/usr/bin/python3", "-c", &script]).env("XDG_CACHE_HOME", cache.path());
    let loads_a_binary =
        || python(Run::new("env")).way(Way::Preload).logged().succeeds().log().count("clCreateProgramWithBinary") == 1;
    assert!(!loads_a_binary() && loads_a_binary());
    finds(python(check(&[])), 1, 1);
    let captured = python(Run::clshim(["capture", "--"])).succeeds();
    assert!(!captured.stderr.contains("without source") && loads_a_binary(), "{captured}");
}

#[test]
fn without_the_command_a_note_says_that_kernels_are_not_checked() {
    let outcome = Run::new(program()).arg("queries").way(Way::Preload).env("CLSHIM_CHECK", "stderr").succeeds();
    assert!(outcome.stderr.contains("only the clshim command can rewrite kernels"), "{outcome}");
}
