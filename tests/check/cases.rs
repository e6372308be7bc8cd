//! The scenes of c-tests/check/cases.cpp.

use OpenCL::config::glob_matches;

use crate::support::{Driver, Outcome, Run, Way, repository};
use crate::{cases, check, headlines, is_clean};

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
fn mistakes_that_the_driver_accepts_are_found() {
    finds_as_announced("accepted");
}

#[test]
fn a_stray_handle_is_named_before_the_driver_gets_it() {
    assert_as_announced(&check(&[], &cases(), "stray_handle").finish());
}

#[test]
fn a_wrong_handle_for_an_argument_is_named_before_the_driver_gets_it() {
    let outcome = check(&[], &cases(), "crossed_arguments").finish();
    assert_as_announced(&outcome);
    assert!(outcome.stderr.contains("the program crashed (signal: 11"), "{outcome}");
}

#[test]
fn a_recording_that_ends_inside_a_call_says_so() {
    let run = Run::clshim(["record", "-o", "run"]).arg(cases()).arg("staging").driver(Driver::Mock);
    let crashed = run.env("MOCK_CRASH_IN", "clSetKernelArg").finish();
    assert!(crashed.stderr.contains("the program ended with signal: 11 (SIGSEGV)"), "{crashed}");
    let checked = Run::clshim(["check"]).arg(crashed.folder.join("run")).args(["--ignore", "leak"]).finish();
    assert_eq!(checked.status.code(), Some(2), "{checked}");
    assert!(checked.stderr.contains("did not exit") && checked.stderr.contains("= ? (did not return)"), "{checked}");
}

#[test]
fn mapping_new_pinned_memory_is_only_a_note() {
    assert_as_announced(&check(&[], &cases(), "staging").succeeds());
}

#[test]
fn a_transfer_of_nothing_is_only_a_note() {
    assert_as_announced(&check(&[], &cases(), "empty_transfers").succeeds());
}

#[test]
fn a_flag_in_place_of_a_list_is_named_before_the_driver_gets_it() {
    assert_as_announced(&check(&[], &cases(), "flag_for_a_list").finish());
}

#[test]
fn a_program_without_a_platform_is_sent_to_the_doctor() {
    let outcome = check(&[], &cases(), "none").drivers([""; 0]).finish();
    let is_the_finding = |line: &str| line.contains("found no OpenCL platform; run `clshim doctor`");
    assert!(matches!(headlines(&outcome.stderr)[..], [line] if is_the_finding(line)), "{outcome}");
}

#[test]
fn a_callback_may_start_a_thread_and_kernels_may_share_an_image() {
    let outcome = check(&[], &cases(), "thread_from_a_callback").arg("two_readers").succeeds();
    assert!(is_clean(&outcome.stderr) && outcome.stdout.matches("ran ").count() == 2, "{outcome}");
}

#[test]
fn a_callback_on_the_drivers_thread_may_start_a_thread_too() {
    let run = check(&[], &cases(), "thread_from_a_callback").driver(Driver::Mock).env("MOCK_CALLBACK_THREAD", "1");
    let outcome = run.env("CLSHIM_RECORD", "recording").succeeds();
    assert!(is_clean(&outcome.stderr) && outcome.folder.join("recording").exists(), "{outcome}");
}

#[test]
fn a_failure_that_an_experiment_causes_is_a_note_live_or_recorded() {
    for flags in [["--inject", "clCreateBuffer:error=-5:when=3"], ["--memory-limit", "600"]] {
        let live = check(&flags, &cases(), "error_path").env("CLSHIM_RECORD", "recording").succeeds();
        let recorded = Run::clshim(["check"]).arg(live.folder.join("recording")).succeeds();
        for text in [&live.stderr, &recorded.stdout] {
            let is_the_note = |line: &str| line.starts_with("note[") && line.contains(flags[0]);
            assert!(matches!(headlines(text)[..], [line] if is_the_note(line)), "{text}");
        }
    }
    let delayed = check(&["--inject", "clCreateSubBuffer:delay=1us"], &cases(), "failed_memory").finish();
    assert_as_announced(&delayed);
}

#[test]
fn calls_on_destroyed_objects_are_refused() {
    finds_as_announced("dead_");
}

#[test]
fn races_are_found_and_guesses_are_notes() {
    finds_as_announced("racing_");
}

#[test]
fn mistakes_with_objects_in_a_shard_are_found() {
    finds_as_announced("sharded_");
}

#[test]
fn threads_that_launch_in_parallel_are_counted_as_in_their_recording() {
    let live = check(&[], &cases(), "parallel_launches").driver(Driver::Mock).env("CLSHIM_RECORD", "run").succeeds();
    assert!(is_clean(&live.stderr) && live.stderr.contains(" of 4650 launches"), "{live}");
    assert!(Run::clshim(["check"]).arg(live.folder.join("run")).succeeds().stderr.ends_with(&live.stderr));
}

#[test]
fn a_delay_in_format_1_is_not_the_cause_of_a_failure() {
    let outcome = Run::clshim(["check"]).arg(repository("tests/check/format-1/injected.clpack")).finish();
    let found = headlines(&outcome.stdout);
    let injected: Vec<_> = found.iter().filter(|line| line.contains("--inject")).collect();
    assert!(matches!(injected[..], [line] if line.starts_with("note[failed-call]: clCreateBuffer ")), "{outcome}");
    assert!(found.iter().any(|line| line.starts_with("error[failed-call]: clCreateSubBuffer ")), "{outcome}");
}

#[test]
fn usm_is_checked_too() {
    assert_as_announced(&check(&[], &cases(), "usm").driver(Driver::Mock).finish());
}

#[test]
fn a_command_buffer_can_leak_and_its_commands_cannot() {
    assert_as_announced(&check(&[], &cases(), "command_buffers").driver(Driver::Mock).finish());
}

#[test]
fn leaks_are_grouped_with_their_sizes() {
    finds_as_announced("leaks");
}

#[test]
fn correct_programs_give_nothing_live_or_recorded() {
    let alone = Run::new(cases()).arg("sound_").succeeds();
    let checked = check(&[], &cases(), "sound_").env("CLSHIM_RECORD", "recording").succeeds();
    assert!(is_clean(&checked.stderr) && checked.stdout == alone.stdout, "{checked}");
    let recorded = Run::clshim(["check"]).arg(checked.folder.join("recording")).succeeds();
    assert!(recorded.stdout.is_empty() && is_clean(&recorded.stderr), "{recorded}");
}

#[test]
fn the_variable_alone_gives_modules_and_offsets_by_every_way_in() {
    for way in Way::ALL {
        let run = Run::new(cases()).arg("dead_objects").way(way).env("CLSHIM_CHECK", "1");
        let outcome = run.logged().env("CLSHIM_FILTER", "clGetPlatformIDs").succeeds();
        assert_as_announced(&outcome);
        assert!(outcome.stderr.contains(" cases+0x"), "{outcome}");
        assert_eq!(outcome.log().functions(), ["clGetPlatformIDs"]);
    }
}

#[test]
fn memory_stays_flat() {
    let outcome = check(&["--ignore", "too-many-commands"], &cases(), "long_run").driver(Driver::Mock).succeeds();
    let growth: i64 = outcome.stdout.lines().find_map(|line| line.strip_prefix("grew ")).unwrap().parse().unwrap();
    assert!(growth < 512 && is_clean(&outcome.stderr), "{outcome}");
}
