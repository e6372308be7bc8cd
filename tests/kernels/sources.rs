//! Where a finding points in the source, and what is said of a kernel that cannot be checked.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use OpenCL::analysis::check::Problem;

use crate::support::{Build, Run, Scratch, repository};
use crate::{Checked, check, runner};

const PAST_THE_END: &str =
    "//> launch k 8 8 buffer:16\n__kernel void k(__global int *x) { x[get_global_id(0)] = 1; }\n";
const GOOD: &str = "//> launch k 4 4 buffer:16\n__kernel void k(__global int *x) { x[x[get_global_id(0)]] += 1; }\n";

fn with_files(run: Run, files: &[(&str, &str)]) -> Run {
    for (name, text) in files {
        let path = run.folder().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    run.arg(runner()).arg("main.cl")
}

fn checked(flags: &[&str], source: &str) -> Checked {
    Checked::of(with_files(check(flags), &[("main.cl", source)]))
}

/// The runner's output for a source without clshim.
fn plain(source: &str) -> String {
    with_files(Run::new("env"), &[("main.cl", source)]).succeeds().stdout
}

#[test]
fn the_text_shows_the_line_the_launch_and_the_buffer() {
    let source = "//> launch axpy 256 256 buffer:1024 buffer:800\n#line 1 \"blas.cl\"\n\
        __kernel void axpy(__global int *x, __global int *y) {\n    size_t i = get_global_id(0);\n    y[i] += 2 * x[i];\n}\n";
    let outcome = with_files(Run::clshim(["check", "--"]), &[("main.cl", source)]).finish();
    let start = "error[kernel-out-of-bounds]: kernel \"axpy\" writes y[200], but y has 200 elements (800 bytes)
  --> blas.cl:3:5
   |
 3 |     y[i] += 2 * x[i];
   |     ^^^^
  56 work-items did so, such as (200) of a global size of (256)
  launched at  launch (run.c:";
    assert!(
        outcome.stderr.starts_with(start) && outcome.stderr.contains("\n  y is argument 1, buffer#2, created at  "),
        "{outcome}"
    );
    assert!(
        outcome.stderr.ends_with(" calls; 1 of 1 launches checked inside\n") && outcome.status.code() == Some(1),
        "{outcome}"
    );
}

#[test]
fn a_finding_points_into_a_header_and_at_a_macro() {
    let main = "//> options -I include\n//> launch k 1 1 buffer:16\n#include \"tools.h\"\n\
        __kernel void k(__global int *x) { clear(x, 4); x[N] = x[0]; }\n";
    let header = "\u{feff}#define N 5\r#define LAST(all, n) all[n]\r\nvoid clear(__global int *all, int n) {\r\n\
        \t/* é */ all[0]   =  N; LAST(all, n) = 0;\r\n}\r\n";
    let run = Checked::of(with_files(check(&[]), &[("main.cl", main), ("include/tools.h", header)]));
    run.assert_finds(&[(4, "writes x[4]"), (4, "writes x[5]")]);
    let place = |index: usize| {
        ["file", "column", "text"].map(|key| run.findings[index]["source"][0][key].to_string()).join(" ")
    };
    assert_eq!([place(0), place(1)], [r#""include/tools.h" 30 "all, n)""#, r#""<program#1>" 49 "x[N]""#]);
}

#[test]
fn a_changed_header_is_read_again_and_an_unchanged_program_starts_no_clang() {
    let folder = Scratch::new();
    let clang = folder
        .write("clang", "#!/bin/sh\necho >> \"$0.runs\"\nexec \"$(command -v clang || command -v clang-15)\" \"$@\"\n");
    fs::set_permissions(&clang, fs::Permissions::from_mode(0o755)).unwrap();
    let main = "//> launch k 1 1 buffer:16\n#include \"n.h\"\n__kernel void k(__global int *x) { x[N] = 1; }\n";
    let path = folder.write("main.cl", format!("//> options -I {}\n{main}", folder.path().display()));
    let run = |header: &str| {
        folder.write("n.h", header);
        let run = check(&["--clang", clang.to_str().unwrap()]).arg(runner()).arg(&path);
        let run = Checked::of(run.env("XDG_CACHE_HOME", folder.join("cache")).with(|it| it.current_dir("/")));
        run.assert_checked(1, 1);
        (run.findings.len(), folder.read("clang.runs").len())
    };
    let (first, second, third) = (run("#define N 3\n"), run("#define N 3\n"), run("#define N 4\n"));
    assert!(
        first.0 == 0 && first.1 > 0 && second == first && third.0 == 1 && third.1 > second.1,
        "{first:?} {second:?} {third:?}"
    );
}

#[test]
fn kernels_can_be_left_out_by_name_or_all_together() {
    let source =
        format!("{GOOD}//> launch other 1 1 sub:16\n__kernel void other(__global int *x) {{ x[0] = x[4]; }}\n");
    for (flags, inside) in [(&["--kernels", "k"][..], 1), (&["--kernels", "!ot*"], 1), (&["--no-kernels"], 0)] {
        let run = checked(flags, &source);
        run.assert_finds(&[]);
        run.assert_checked(inside, 2);
    }
    checked(&["--kernels", "other"], &source).assert_finds(&[(4, "reads x[4]")]);
    let mistyped = checked(&["--kernels", "otter"], &source).outcome;
    assert!(mistyped.status.code() == Some(2) && mistyped.stderr.contains("--kernels matched none"), "{mistyped}");
}

#[test]
fn a_finding_can_be_ignored_suppressed_or_break() {
    checked(&["--ignore", "kernel-out-of-bounds"], PAST_THE_END).assert_finds(&[]);
    let named = format!("#line 1 \"third.cl\"\n{PAST_THE_END}");
    let files = [("main.cl", &*named), ("known", "kernel-out-of-bounds:third.cl\n")];
    assert_eq!(Checked::of(with_files(check(&["--suppressions", "known"]), &files)).summary["suppressed"], 1);
    let stopped = with_files(check(&["--break"]), &[("main.cl", PAST_THE_END)]).finish();
    assert!(
        stopped.stderr.contains("kernel-out-of-bounds") && stopped.stdout.is_empty() && stopped.status.code().is_none(),
        "{stopped}"
    );
}

#[test]
fn ignored_accesses_that_work_on_the_device_are_carried_out() {
    let misaligned =
        GOOD.replace("x[x[get_global_id(0)]] += 1", "*(__global int *)((__global char *)x + x[0] + 5) = -1");
    for (kind, source) in [("kernel-read-only", GOOD.replace("buffer", "readonly")), ("kernel-misaligned", misaligned)]
    {
        assert_eq!(checked(&["--ignore", kind], &source).outcome.stdout, plain(&source));
        assert_ne!(checked(&[], &source).outcome.stdout, plain(&source));
    }
}

#[track_caller]
fn assert_runs_unchanged(run: Checked, source: &str, words: &[&str]) {
    run.assert_left_out(words);
    run.assert_checked(0, 1);
    assert_eq!(run.outcome.stdout, plain(source));
}

#[test]
fn without_clang_a_kernel_runs_unchanged() {
    let cache = Scratch::new();
    let run = |flags| with_files(check(flags), &[("main.cl", GOOD)]).env("XDG_CACHE_HOME", cache.path());
    assert_runs_unchanged(Checked::of(run(&["--clang", "/bin/true"])), GOOD, &["/bin/true is not clang 14", "--clang"]);
    // PoCL needs the linker.
    let path = Scratch::new();
    std::os::unix::fs::symlink("/usr/bin/ld", path.join("ld")).unwrap();
    assert_runs_unchanged(Checked::of(run(&[]).env("PATH", path.path())), GOOD, &["is not on PATH", "Install clang"]);
}

#[test]
fn source_that_clang_rejects_runs_unchanged() {
    let source = GOOD.replace("+= 1", "+= (int)__builtin_ia32_rdtsc() * 0");
    assert_runs_unchanged(
        checked(&[], &source),
        &source,
        &["clang rejects", "source:2: error", "__builtin_ia32_rdtsc"],
    );
}

#[test]
fn a_kernel_whose_twin_does_not_build_runs_unchanged() {
    let source = GOOD.replace("{ x[x[get_global_id(0)]] += 1", "{ int clshim = x[1]; x[clshim] += 1");
    assert_runs_unchanged(checked(&[], &source), &source, &["does not build its twin", "error", "--kernels"]);
}

#[test]
fn a_twin_that_does_not_fit_a_gpu_gives_way_to_a_lean_one() {
    let source = format!("//> launch k 8 8 buffer:16\n{PAST_THE_END}");
    let run = with_files(check(&[]), &[("main.cl", &source)]).env("_CLSHIM_GPU_TWINS", "1");
    let run = Checked::of(run.env("OPENCL_LAYERS", Build::library("kernels/few_registers.c").finish()));
    run.assert_finds(&[(3, "writes x[")]);
    run.assert_checked(2, 2);
    assert_eq!(run.outcome.stdout.matches("refused").count(), 1);
}

#[test]
fn a_header_that_drivers_would_find_in_different_places_is_not_guessed() {
    let main = format!("//> options -I other\n#include \"n.h\"\n{GOOD}");
    let run =
        Checked::of(with_files(check(&[]), &[("main.cl", &main), ("n.h", "// one\n"), ("other/n.h", "// two\n")]));
    run.assert_left_out(&["both the working folder and a folder of -I have a header n.h"]);
}

#[test]
fn an_access_with_unknown_bounds_is_carried_out_and_noted() {
    let source = "//> launch k 2 2 buffer:16\n__kernel void k(__global int *x) {\n__global int *__local shared;\n\
        if (get_local_id(0) == 0) shared = x;\nbarrier(CLK_LOCAL_MEM_FENCE);\nshared[get_local_id(0)] = 9;\n}\n";
    let run = checked(&[], source);
    run.assert_left_out(&["writes through a pointer whose bounds clshim does not know", "1 work-item"]);
    assert_eq!(run.outcome.stdout, plain(source));
}

#[test]
fn a_crash_in_a_twin_says_how_to_leave_the_kernel_out() {
    let source = GOOD.replace("+= 1;", "+= 1; *(volatile __global int *)(size_t)(x[0] + 7) = 1;");
    let outcome = with_files(Run::clshim(["check", "--"]), &[("main.cl", &source)]).finish();
    assert!(outcome.stderr.contains("twin of kernel \"k\"") && outcome.stderr.contains("--kernels '!k'"), "{outcome}");
}

#[test]
fn a_capture_is_checked_on_a_device_and_a_recording_is_not() {
    let source = "//> launch k 1 1 sub:16\n__kernel void k(__global int *x) { x[0] = x[4]; }\n";
    let captured = with_files(Run::clshim(["capture", "-o", "run", "--"]), &[("main.cl", source)]).succeeds();
    let replayed = Run::clshim(["replay", "--check"]).arg(captured.folder.join("run")).finish();
    assert!(replayed.stdout.contains("reads x[4]") && replayed.stdout.contains("x[0] = x[4];"), "{replayed}");
    assert!(
        replayed.stderr.ends_with("1 of 1 launches checked inside\n") && replayed.status.code() == Some(1),
        "{replayed}"
    );
    let read = Run::clshim(["check"]).arg(captured.folder.join("run")).succeeds();
    assert!(
        read.stderr.contains("replay --check") && read.stderr.ends_with("0 of 1 launches checked inside\n"),
        "{read}"
    );
}

#[test]
fn the_doctor_reports_on_clang() {
    let clang = |flags: &[&str]| {
        let report = Run::clshim(["doctor", "--format", "json"]).args(flags).succeeds().stdout;
        serde_json::from_str::<serde_json::Value>(&report).unwrap()["clang"].take()
    };
    assert!(clang(&[])["version"].as_u64() >= Some(14));
    assert!(crate::text_of(&clang(&["--clang", "/bin/true"])["unusable"]).contains("Install clang"));
}

#[test]
fn each_example_in_the_manual_gives_its_finding() {
    let manual = fs::read_to_string(repository("docs/kernels.md")).unwrap();
    for kind in Problem::ALL.iter().filter(|it| it.is_inside_a_kernel() && **it != Problem::KernelNotChecked) {
        let entry = manual.split_once(&format!("### {}\n", kind.name())).unwrap().1;
        let (source, shown) = (entry.split("```c\n").nth(1).unwrap(), entry.split("```text\n").nth(1).unwrap());
        let (source, shown) = (source.split("```").next().unwrap(), shown.lines().next().unwrap());
        let argument = match kind {
            Problem::KernelNullPointer => "null",
            Problem::KernelReadOnly => "readonly:64",
            Problem::KernelWriteOnly => "writeonly:64",
            Problem::KernelUninitializedRead => "unwritten:64",
            _ => "buffer:64",
        };
        let files = [("main.cl", &*format!("//> launch example 16 16 {argument}\n{source}"))];
        let outcome = with_files(Run::clshim(["check", "--"]), &files).finish();
        assert_eq!(outcome.stderr.lines().next(), Some(shown), "{outcome}");
    }
}
