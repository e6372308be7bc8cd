//! The scenes of c-tests/check/cases.cpp.

use OpenCL::config::glob_matches;

use crate::support::{Driver, Outcome, Run, Way};
use crate::{cases, check, headlines};

/// Demands exactly the findings that the program announced.
#[track_caller]
pub fn assert_as_announced(outcome: &Outcome) {
    let announced: Vec<_> = outcome.stdout.lines().filter_map(|line| line.strip_prefix("finds ")).collect();
    let found = headlines(&outcome.stderr);
    for (pattern, line) in announced.iter().zip(&found) {
        assert!(glob_matches(&pattern.to_lowercase(), line), "expected {pattern}\nbut found {line}\n{outcome}");
    }
    assert!(!announced.is_empty() && announced.len() == found.len(), "{outcome}");
}

fn finds_as_announced(scenes: &str) {
    let outcome = check(&[], &cases(), scenes).finish();
    assert_as_announced(&outcome);
    assert!(
        outcome.status.code() == Some(1) && outcome.stdout.lines().last().unwrap().starts_with("ran "),
        "{outcome}"
    );
}

#[test]
fn failed_calls_are_explained() {
    finds_as_announced("failed_");
}

#[test]
fn calls_on_what_is_dead_are_refused() {
    finds_as_announced("dead_");
}

#[test]
fn races_are_found_and_guesses_are_notes() {
    finds_as_announced("racing_");
}

#[test]
fn usm_is_checked_too() {
    assert_as_announced(&check(&[], &cases(), "usm").driver(Driver::Mock).finish());
}

#[test]
fn leaks_are_grouped_with_their_sizes() {
    finds_as_announced("leaks");
}

#[test]
fn correct_programs_give_nothing_live_or_recorded() {
    let alone = Run::new(cases()).arg("sound_").succeeds();
    let checked = check(&[], &cases(), "sound_").env("CLSHIM_RECORD", "recording").succeeds();
    assert!(checked.stderr.is_empty() && checked.stdout == alone.stdout, "{checked}");
    let recorded = Run::clshim(["check"]).arg(checked.folder.join("recording")).succeeds();
    assert_eq!(recorded.stdout + &recorded.stderr, "");
}

#[test]
fn the_variable_alone_gives_modules_and_offsets_by_every_way_in() {
    for way in Way::ALL {
        let run = Run::new(cases()).arg("dead_objects").way(way).env("CLSHIM_CHECK", "1");
        let outcome = run.logged().env("CLSHIM_FILTER", "clFinish").succeeds();
        assert_as_announced(&outcome);
        assert!(outcome.stderr.contains(" cases+0x"), "{outcome}");
        assert!(outcome.log().functions().iter().all(|&function| function == "clFinish"));
    }
}

#[test]
fn memory_stays_flat() {
    let outcome = check(&[], &cases(), "long_run").driver(Driver::Mock).succeeds();
    let growth: i64 = outcome.stdout.lines().find_map(|line| line.strip_prefix("grew ")).unwrap().parse().unwrap();
    assert!(growth < 512 && outcome.stderr.is_empty(), "{outcome}");
}
