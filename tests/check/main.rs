//! `clshim check`, and the interventions that it needs.

#[path = "../support/mod.rs"]
mod support;

mod argument_info;
mod cases;
mod command;
mod examples;
mod gate;
mod host_memory;
mod incomplete;

use std::path::{Path, PathBuf};

use OpenCL::config::glob_matches;
use serde_json::Value;
use support::{Build, Run};

/// Whether this is all that is said of a correct program.
fn is_clean(text: &str) -> bool {
    let text = text
        .split_once("because a recording runs no kernels")
        .map_or(text, |(_, rest)| rest.split_once('\n').unwrap().1);
    text.lines().count() == 1 && glob_matches("clshim: 0 findings in * calls; * of * launches checked inside\n", text)
}

fn cases() -> PathBuf {
    Build::program("check/cases.cpp").finish()
}

/// Runs the scenes whose names begin with `scenes`. `tests/kernels` has the checks inside kernels.
fn check(flags: &[&str], program: &Path, scenes: &str) -> Run {
    Run::clshim(["check", "--no-kernels"]).args(flags).arg("--").arg(program).arg(scenes)
}

/// The first line of each finding and note.
fn headlines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("error[") || line.starts_with("note[")).collect()
}

fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}
