//! `clshim check`, and the interventions that it needs.

#[path = "../support/mod.rs"]
mod support;

mod argument_info;
mod cases;
mod command;
mod examples;

use std::path::{Path, PathBuf};

use serde_json::Value;
use support::{Build, Run};

/// All that is said of a correct program.
const CLEAN: &str = "clshim: 0 findings\n";

fn cases() -> PathBuf {
    Build::program("check/cases.cpp").finish()
}

/// Runs the scenes whose names begin with `scenes`.
fn check(flags: &[&str], program: &Path, scenes: &str) -> Run {
    Run::clshim(["check"]).args(flags).arg("--").arg(program).arg(scenes)
}

/// The first line of each finding and note.
fn headlines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("error[") || line.starts_with("note[")).collect()
}

fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}
