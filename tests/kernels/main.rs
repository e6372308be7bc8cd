//! The checks inside kernels.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code, unused_imports)]
#[path = "../../src/instrument/mod.rs"]
mod instrument;

mod cases;
mod commands;
mod generator;
mod hosts;
mod memory_access;
mod random;
mod sources;

use std::path::PathBuf;

use serde_json::Value;
use support::{Build, Outcome, Run};

/// Makes twins check even what could be proved.
const NO_PROOFS: (&str, &str) = ("_CLSHIM_NO_PROOFS", "1");

/// Makes clshim treat any device as a GPU.
const GPU_TWINS: (&str, &str) = ("_CLSHIM_GPU_TWINS", "1");

/// The program that runs a file of kernels as its comments say.
fn runner() -> PathBuf {
    Build::program("kernels/run.c").finish()
}

fn check(flags: &[&str]) -> Run {
    Run::clshim(["check", "--format", "jsonl"]).args(flags).arg("--")
}

/// What a run of [`check`] has reported.
struct Checked {
    findings: Vec<Value>,
    summary: Value,
    outcome: Outcome,
}

impl Checked {
    #[track_caller]
    fn of(run: Run) -> Self {
        let outcome = run.finish();
        let records = outcome.stderr.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let mut findings: Vec<_> = records.filter(|record| record["type"] != "repeat").collect();
        let summary = findings.pop_if(|last| last["type"] == "summary").unwrap_or_else(|| panic!("{outcome}"));
        Self { findings, summary, outcome }
    }

    #[track_caller]
    fn assert_checked(&self, inside: usize, launches: usize) {
        assert!(self.summary["checked_inside"] == inside && self.summary["launches"] == launches, "{}", self.outcome);
    }

    /// Demands exactly these findings, each as its line in the kernel's source and a part of its text.
    #[track_caller]
    fn assert_finds(&self, expected: &[(usize, &str)]) {
        let is_it = |finding: &Value, &(line, text): &(usize, &str)| {
            finding["source"][0]["line"] == line
                && format!("{} {}", text_of(&finding["message"]), text_of(&finding["details"])).contains(text)
        };
        let missed: Vec<_> = expected.iter().filter(|it| !self.findings.iter().any(|found| is_it(found, it))).collect();
        let false_ones = self.findings.iter().filter(|found| !expected.iter().any(|it| is_it(found, it)));
        let false_ones: Vec<_> =
            false_ones.map(|it| format!("{} {} {}", it["source"][0]["line"], it["message"], it["details"])).collect();
        assert!(missed.is_empty() && false_ones.is_empty(), "missed {missed:#?}, and found {false_ones:#?}");
        assert_eq!(self.outcome.status.code(), Some(i32::from(!expected.is_empty())), "{}", self.outcome);
    }

    /// Demands one note that a kernel was left out, with these words in its reason or its remedy.
    #[track_caller]
    fn assert_left_out(&self, words: &[&str]) {
        let [note] = &self.findings[..] else { panic!("{}", self.outcome) };
        let text = format!("{} {}", text_of(&note["message"]), text_of(&note["details"]));
        let is_told = note["kind"] == "kernel-not-checked" && words.iter().all(|word| text.contains(word));
        assert!(is_told && self.outcome.status.success(), "{}", self.outcome);
    }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
