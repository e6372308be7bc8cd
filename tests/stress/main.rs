//! The quick amounts of `scripts/stress`, in every mode.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod limits;

use support::{Run, cache, command, repository};

fn passes(parts: &str) {
    let run = Run::new(repository("scripts/stress")).args(["--quick", "--parts", parts]);
    let table = run.arg("--command").arg(command()).arg("--pocl-cache").arg(cache("pocl")).succeeds().stdout;
    assert!(parts.split(',').all(|part| table.contains(&format!("| {part} | mock |"))), "{table}");
}

#[test]
fn threads_forks_and_kills_lose_no_call() {
    passes("threads,forks,kills");
}

#[test]
fn limits_and_closed_pipes_harm_no_program_and_damage_no_reader() {
    passes("size,pipe,descriptors,fuzz");
}
