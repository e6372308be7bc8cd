//! Every mode on a second real driver: Mesa's rusticl, whose locks and clock differ from PoCL's.
#![cfg(target_os = "linux")]

mod support;

use std::path::{Path, PathBuf};

use serde_json::Value;
use support::{Build, Driver, Outcome, Run, Way};

const SCENARIOS: [&str; 6] = ["completed", "submitted", "call_in_callback", "destructor", "released_queue", "flushed"];
/// What each scenario prints.
const RESULT: &str = "7\n";

fn program() -> PathBuf {
    Build::program("harmless/callbacks.c").finish()
}

fn clshim(words: &str) -> Run {
    Run::clshim(words.split(' ')).driver(Driver::Rusticl)
}

/// Runs each scenario under a verb, and demands the program's own result.
fn each_scenario(words: &str) -> impl Iterator<Item = Outcome> {
    SCENARIOS.into_iter().map(move |scenario| {
        let outcome = clshim(words).arg("--").arg(program()).arg(scenario).succeeds();
        assert_eq!(outcome.stdout, RESULT, "{outcome}");
        outcome
    })
}

fn read(words: &str, recording: &Path) -> Outcome {
    clshim(words).arg(recording).succeeds()
}

#[test]
fn each_way_in_sees_each_call_once() {
    let run = |way| Run::new(program()).arg("completed").driver(Driver::Rusticl).way(way).logged();
    let built_in_loader = run(Way::DropIn).env("CLSHIM_LIBRARY", "builtin");
    for run in Way::ALL.map(run).into_iter().chain([built_in_loader]) {
        let outcome = run.succeeds();
        assert!(outcome.stdout == RESULT && outcome.log().count("clSetEventCallback") == 2, "{outcome}");
    }
}

#[test]
fn trace() {
    for outcome in each_scenario("trace --timing") {
        assert!(outcome.stderr.contains("clEnqueueNDRangeKernel(queue#1, kernel#1 \"raise\""), "{outcome}");
    }
}

#[test]
fn record() {
    for outcome in each_scenario("record -o run") {
        assert!(read("show", &outcome.folder.join("run")).stdout.contains("clReleaseContext(context#1)"));
    }
}

/// Mesa 22.3 answers 0, 1, 2 and 3 for every command. Later versions have a clock, or refuse profiling.
#[test]
fn profile_gives_true_times_or_says_why_it_has_none() {
    for outcome in each_scenario("profile --format json") {
        let all: Value = serde_json::from_str(&outcome.stderr).unwrap_or_else(|error| panic!("{error}: {outcome}"));
        let kernel = &all["kernels"][0];
        assert!(kernel["name"] == "raise" && kernel["host"]["count"] == 1, "{all:#}");
        match kernel["device"]["total_ns"].as_u64() {
            Some(nanoseconds) => assert!(nanoseconds > 100, "{all:#}"),
            None => assert!(all["timing_notes"][0].is_string() && all["timing"] != "full", "{all:#}"),
        }
    }
}

#[test]
fn check() {
    for outcome in each_scenario("check") {
        assert!(outcome.stderr.contains("0 findings"), "{outcome}");
    }
}

#[test]
fn capture_and_replay() {
    for outcome in each_scenario("capture -o run") {
        let replayed = read("replay", &outcome.folder.join("run"));
        assert!(replayed.stdout.contains("the bytes of 1 ") && replayed.stderr.is_empty(), "{replayed}");
    }
}

#[test]
fn a_capture_agrees_with_pocl_and_gives_a_reproducer() {
    let captured = each_scenario("capture -o run").next().unwrap();
    let capture = captured.folder.join("run");
    let both = [Driver::Rusticl, Driver::Pocl].map(Driver::library);
    let compared = clshim("diff --device rusticl --device Portable").arg(&capture).drivers(both).succeeds();
    assert!(compared.stdout.contains("llvmpipe"), "{compared}");
    assert!(read("replay --find-nan", &capture).stdout.contains("no NaN"));

    let extracted = read("extract --launch 1 -o alone", &capture);
    let run = Run::new("sh").args(["-c", "cc *.c -lOpenCL && ./a.out"]).driver(Driver::Rusticl);
    run.with(|command| command.current_dir(extracted.folder.join("alone"))).succeeds();
}

#[test]
fn experiments() {
    let flags = "--sync --in-order --fill-buffers 0xff --build-options -DX --memory-limit 1M --dump-programs kernels";
    for outcome in each_scenario(&format!("trace {flags} --inject clEnqueueReadBuffer:delay=1ms")) {
        assert!(outcome.stderr.contains("by=\"--sync\"") && outcome.folder.join("kernels").is_dir(), "{outcome}");
    }
}

#[test]
fn doctor() {
    assert!(clshim("doctor").succeeds().stdout.contains("llvmpipe"));
}
