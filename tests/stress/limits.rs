//! Past a limit of `docs/limits.md`, clshim says what it has left out, and the program runs on.

use std::os::unix::process::ExitStatusExt;

use crate::support::{Build, Driver, Outcome, Run, command};

fn under(words: &[&str], scenario: &str) -> Run {
    Run::clshim(words).arg("--").arg(Build::program("stress/limits.c").finish()).arg(scenario).driver(Driver::Mock)
}

fn read(words: &[&str], recorded: &Outcome) -> Outcome {
    Run::clshim(words).arg(recorded.folder.join("run")).driver(Driver::Mock).finish()
}

#[test]
fn long_values_are_cut_with_their_length_and_a_capture_keeps_them_whole() {
    for words in [&["capture", "-o", "run"][..], &["record", "-o", "run", "--ring", "256K"]] {
        let recorded = under(words, "long_values").succeeds();
        let shown = read(&["show"], &recorded).stdout;
        for mark in ["... (5000 items)", "... (2000 bytes)", "... (2097152 bytes)"] {
            assert!(shown.contains(mark), "{words:?}: no {mark}");
        }
        assert_eq!(shown.matches("CL_QUEUE_PROPERTIES=0").count(), 40);
        assert_eq!(read(&["replay"], &recorded).status.success(), words[0] == "capture");
    }
}

#[test]
fn what_is_too_long_for_a_capture_is_refused_at_replay() {
    let captured = under(&["capture", "-o", "run"], "longer_values").succeeds();
    let shown = read(&["show"], &captured).stdout;
    assert!(shown.contains("}... (5000 items)") && shown.contains("source=[unreadable@"));
    let replayed = read(&["replay"], &captured);
    assert!(replayed.status.code() == Some(2) && replayed.stderr.contains("all of its strings"), "{replayed}");
}

#[test]
fn a_long_command_line_ends_in_dots() {
    let recorded = under(&["record", "-o", "run"], "long_values").arg("x".repeat(5000)).succeeds();
    let summary = read(&["summary"], &recorded);
    assert!(summary.stdout.contains("long_values ..."), "{summary}");
}

#[test]
fn calls_that_nest_too_deep_for_a_reader_are_still_listed() {
    for (depth, is_whole) in [(2048, true), (2049, false)] {
        let recorded = under(&["record", "-o", "run"], "nested").env("DEPTH", depth.to_string()).succeeds();
        let shown = read(&["show"], &recorded).stdout;
        assert_eq!((shown.matches("clSetEventCallback").count(), !shown.contains("did not return")), (depth, is_whole));
    }
}

#[test]
fn too_many_findings_get_a_message() {
    let checked = under(&["check", "--ignore", "leak", "--format", "jsonl", "-o", "found"], "findings").finish();
    assert!(checked.stderr.contains("more than 1000 different findings"), "{checked}");
    assert_eq!(checked.folder.read("found").matches(r#""kind":"failed-call""#).count(), 1000);
}

#[test]
fn a_limit_on_file_size_is_an_error_for_the_command_and_still_a_signal_for_its_program() {
    let recorded = under(&["record", "-o", "run"], "long_values").succeeds();
    let limited = || Run::new("sh").args(["-c", r#"ulimit -f 1 && exec "$@""#, "sh"]).arg(command());
    for words in [["export", "-o", "x.html"], ["pack", "-o", "x.clpack"]] {
        let refused = limited().args(words).arg(recorded.folder.join("run")).finish();
        refused.assert_one_message("File too large");
        assert!(refused.status.code() == Some(2) && refused.folder.names().is_empty(), "{refused}");
    }
    let killed = limited().args(["run", "--", "truncate", "-s", "1M", "file"]).finish();
    assert_eq!(killed.status.signal(), Some(libc::SIGXFSZ), "{killed}");
}

#[test]
fn a_full_quarantine_gives_the_oldest_allocations_back_to_the_driver() {
    let calls = under(&["check", "--no-kernels"], "frees").env("MOCK_CALLS", "calls").succeeds().folder.read("calls");
    let (early, late) = calls.split_once("clFlush").unwrap();
    assert_eq!([early, late].map(|calls| calls.matches("clMemFreeINTEL").count()), [1100 - 1024, 1024]);
}
