//! `profile --memory-access` and `replay --memory-access`, against answers that are worked out by hand.

use serde_json::Value;

use crate::support::{Build, Driver, Outcome, Run, Scratch, repository};
use crate::{runner, text_of};

const FLAGS: [&str; 3] = ["--memory-access", "--memory-model", "nvidia"];

fn profile(flags: &[&str]) -> Run {
    Run::clshim(["profile", "--format", "json"]).args(FLAGS).args(flags).arg("--")
}

#[track_caller]
fn figures(output: &str) -> Value {
    // Rusticl's compiler writes a warning first.
    let json = &output[output.find('{').unwrap_or(0)..];
    serde_json::from_str::<Value>(json).unwrap_or_else(|_| panic!("{json}"))["memory_access"].take()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// As in `128 13% 256 strided`.
fn brief(access: &Value) -> String {
    let ratio = |part: &str, whole: &str| access[part].as_f64().unwrap() / access[whole].as_f64().unwrap();
    let cost = match access["passes"] == 0 {
        true => format!("{}%", (100.0 * ratio("bytes_used", "bytes_fetched")).round()),
        false => format!("{}-way", ratio("passes", "least_passes")),
    };
    let stride = access["stride_bytes"].as_i64().map_or(text_of(&access["stride"]).into(), |bytes| bytes.to_string());
    format!("{} {cost} {stride} {}", access["requests"], text_of(&access["problem"])).trim().into()
}

fn briefs(figures: &Value, name: &str) -> Vec<String> {
    let kernel = list(&figures["kernels"]).iter().find(|kernel| kernel["name"] == name);
    list(&kernel.unwrap_or_else(|| panic!("{figures:#}"))["accesses"]).iter().map(brief).collect()
}

#[test]
fn the_benchmarks_kernels_get_the_textbook_figures_in_every_format() {
    let program = Build::program("../bench/memory_access.c").finish();
    let run = profile(&["-o", "run"]).arg(program).arg(repository("bench/memory_access.cl")).args(["128", "2"]);
    let outcome = run.succeeds();
    let (found, good) = (figures(&outcome.stderr), "512 100% 4");
    assert_eq!(briefs(&found, "naive"), ["512 13% 512 transpose", good]);
    assert_eq!(briefs(&found, "tiled"), ["512 1-way 4", good, good, "512 32-way 128 bank_conflict"]);
    assert_eq!(briefs(&found, "padded"), ["512 1-way 4", good, good, "512 1-way 132"]);
    assert_eq!(briefs(&found, "array_of_structs"), ["64 13% 32 array_of_structs"; 2]);
    assert_eq!(briefs(&found, "struct_of_arrays"), ["64 100% 4"; 2]);

    Run::clshim(["pack", "-o", "run.clpack", "run"]).with(|it| it.current_dir(outcome.folder.path())).succeeds();
    let summary =
        |format| Run::clshim(["summary", "--format", format]).arg(outcome.folder.join("run.clpack")).succeeds().stdout;
    assert_eq!(figures(&summary("json")), found);
    let text = summary("text");
    for part in
        ["a warp has 32 work-items", "2 launches, and ", "32-way", "Pad the rows of \"tile\" from 32 to 33 elements."]
    {
        assert!(text.contains(part), "{text}");
    }
    let row = "<program#1>,21,tile[x][y + row],read,local,512,,,16384,512,regular,128,bank_conflict";
    assert!(summary("csv").lines().any(|line| line.starts_with("memory_access,tiled,") && line.ends_with(row)));
}

#[test]
fn work_items_are_joined_by_their_calls_and_rounds() {
    let path = repository("c-tests/kernels/patterns.cl");
    let source = std::fs::read_to_string(&path).unwrap();
    let marked = (1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once("// IS ")?.1.into())));
    let expected: Vec<(u64, String)> = marked.collect();
    for driver in [Driver::Pocl, Driver::Rusticl] {
        let outcome = profile(&[]).arg(runner()).arg(&path).driver(driver).succeeds();
        let all = figures(&outcome.stderr);
        let accesses = list(&all["kernels"]).iter().flat_map(|kernel| list(&kernel["accesses"]));
        let mut found: Vec<_> = accesses.map(|it| (it["line"].as_u64().unwrap(), brief(it))).collect();
        found.sort();
        assert_eq!(found, expected, "{driver:?}");
        assert_eq!(outcome.stdout, Run::new(runner()).arg(&path).driver(driver).succeeds().stdout);
    }
}

#[test]
fn a_line_that_the_sample_has_not_run_is_named() {
    let source = "//> launch k 65536 64 buffer:262144\nkernel void k(global int *x) {\nx[get_global_id(0)] = 1;\n\
        if (get_global_id(0) == 65536) x[0]++;\n}\n";
    let folder = Scratch::new();
    let outcome = profile(&[]).arg(runner()).arg(folder.write("k.cl", source)).succeeds();
    assert!(outcome.stderr.contains("The accesses at <program#1>:4 did not run in the sample"), "{outcome}");
}

/// The last kernel writes past its sub-buffer, which the runner notices.
const ODD_KERNELS: &str = "//> launch once 32 32 readonly:128
//> launch shared 32 32 svm:128+0
//> launch unwanted 32 32 buffer:128
//> launch outside 32 32 sub:64 // wrong
kernel void once(global int *x) { if (x[get_global_id(0)]++ == 0) printf(\"first\\n\"); }
kernel void shared(global int *x) { x[get_global_id(0)]++; }
kernel void unwanted(global int *x) { x[0] = 1; }
kernel void outside(global int *x) { x[get_global_id(0)] = 0; }
";

#[test]
fn the_program_does_what_it_would_and_kernels_without_figures_are_named() {
    let folder = Scratch::new();
    let finish = |run: Run| run.arg(runner()).arg(folder.write("odd.cl", ODD_KERNELS)).arg("wrong").finish();
    let [plain, profiled]: [Outcome; 2] = [Run::new("env"), profile(&["--kernels", "!unwanted"])].map(finish);
    assert!(plain.stderr.contains("memcmp") && plain.stdout.starts_with("first\nonce"), "{plain}");
    assert_eq!((&profiled.stdout, profiled.status), (&plain.stdout, plain.status));

    let found = figures(profiled.stderr.strip_prefix(&plain.stderr).unwrap());
    assert_eq!(briefs(&found, "once"), ["2 100% 4"]);
    let reasons = list(&found["not_analysed"]).iter().map(|it| [&it["name"], &it["reason"]].map(text_of));
    assert!(reasons.eq([["shared", "it may write to SVM or USM"], ["unwanted", "--kernels leaves it out"]]), "{found}");
}

#[test]
fn a_replay_gives_the_figures_and_still_compares_its_results() {
    let captured =
        Run::clshim(["capture", "--"]).arg(runner()).arg(repository("c-tests/kernels/patterns.cl")).succeeds();
    let replay =
        Run::clshim(["replay", "--keep", "run"]).args(FLAGS).arg(captured.folder.join("clshim-capture")).succeeds();
    assert!(["match", "device time", "Swap the two ids"].iter().all(|part| replay.stdout.contains(part)), "{replay}");
    let summary = Run::clshim(["summary", "--format", "json"]).arg(replay.folder.join("run")).succeeds();
    assert_eq!(briefs(&figures(&summary.stdout), "columns")[0], "256 13% 256 swapped_ids");
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    for (words, message) in [
        ("profile --memory-model amd true", "--memory-model needs --memory-access"),
        ("profile --memory-access --memory-model arm true", "expected nvidia, amd, intel, or three numbers"),
        ("profile --memory-access --ring 1M true", "a ring would lose"),
        ("replay --memory-access --check", "cannot be used with"),
    ] {
        let outcome = Run::clshim(words.split(' ')).finish();
        assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(message), "{outcome}");
    }
}

#[test]
fn a_program_that_never_waits_between_launches_loses_no_kernel() {
    const SCRIPT: &str = "import pyopencl as cl
context = cl.create_some_context(False)
queue, x = cl.CommandQueue(context), cl.Buffer(context, 0, 4096)
kernel = cl.Program(context, 'kernel void k(global int *x) { x[get_global_id(0)] = 1; }').build().k
for groups in range(1, 13):
    kernel(queue, (64 * groups,), (64,), x)
queue.finish()";
    let found = figures(&profile(&[]).args(["/usr/bin/python3", "-c", SCRIPT]).succeeds().stderr);
    assert!(found["kernels"][0]["sampled_launches"] == 12 && list(&found["not_analysed"]).is_empty(), "{found}");
    assert!(text_of(&found["kernels"][0]["notes"][0]).starts_with("The sample has 12 of 12 launches"), "{found}");
}
