//! `clshim record`, `show` and `pack`, and device times.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod damage;
mod files;
mod follow;
mod hangs;
mod live;
mod outputs;
mod runs;
mod terminal;
mod timing;
mod top;

use std::path::{Path, PathBuf};

use serde_json::Value;
use support::{Build, Driver, Link, Outcome, Run};

/// It is linked to clshim, for the functions of `clshim.h`.
fn calls() -> PathBuf {
    Build::program("recording/calls.c").link(Link::Clshim).finish()
}

/// A scenario of `calls.c` on the mock driver, recorded into `run`.
fn record(flags: &[&str], scenario: &str, count: usize) -> Run {
    let run = Run::clshim(["record", "-o", "run"]).args(flags).arg("--").arg(calls()).arg(scenario);
    run.env("COUNT", count.to_string()).driver(Driver::Mock)
}

#[track_caller]
fn show(recording: &Path, flags: &[&str]) -> Outcome {
    Run::clshim(["show"]).arg(recording).args(flags).succeeds()
}

#[track_caller]
fn lines(recording: &Path, flags: &[&str]) -> Vec<Value> {
    let shown = show(recording, &[&["--format", "jsonl"], flags].concat());
    shown.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The numbers of the launches that returned, in a text log.
fn numbers(log: &str) -> Vec<usize> {
    let launches =
        log.lines().filter(|line| line.contains("kernel#1 \"step\", global=[") && line.ends_with("CL_SUCCESS"));
    launches.map(|line| line.split(['[', ']']).nth(1).unwrap().parse().unwrap()).collect()
}

fn files_of(recording: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = recording.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn size_of(recording: &Path) -> u64 {
    files_of(recording).iter().map(|file| file.metadata().unwrap().len()).sum()
}
