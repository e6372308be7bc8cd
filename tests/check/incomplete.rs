//! What `check` says of how much it saw, and of processes that did not exit.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::support::{Driver, Outcome, Run};
use crate::{cases, check, headlines, is_clean, records};

#[track_caller]
fn assert_incomplete(outcome: &Outcome, reason: &str) {
    let says_so = outcome.stderr.contains(reason) && outcome.stderr.ends_with("; the check is incomplete\n");
    assert!(says_so && outcome.status.code() == Some(2), "expected {reason:?}: {outcome}");
}

/// `$0` in the script is the program of the scenes.
fn check_script(script: &str) -> Run {
    Run::clshim(["check", "--", "sh", "-c", script]).arg(cases())
}

fn record(flags: &[&str], scene: &str) -> Run {
    Run::clshim(["record", "-o", "run"]).args(flags).arg("--").arg(cases()).arg(scene)
}

#[test]
fn the_last_line_counts_the_calls_and_launches_of_all_processes() {
    let run = check_script(r#""$0" three_launches && "$0" three_launches"#).env("CLSHIM_RECORD", "run");
    let live = run.env("CLSHIM_RUN", "both").logged().succeeds();
    let calls = live.log().functions().len();
    assert_eq!(live.stderr, format!("clshim: 0 findings in {calls} calls; 6 of 6 launches checked inside\n"));
    let recorded = Run::clshim(["check"]).arg(live.folder.join("run")).succeeds();
    assert!(recorded.stderr.ends_with(&live.stderr.replace("6 of", "0 of")), "{recorded}");
}

#[test]
fn a_program_that_makes_no_call_has_not_been_checked() {
    assert_incomplete(&Run::clshim(["check", "--", "true"]).finish(), "nothing was checked");
    assert_eq!(Run::clshim(["check", "--", "false"]).finish().status.code(), Some(1));

    let outcome = Run::clshim(["check", "--format", "jsonl", "--", "true"]).finish();
    let summary = &records(outcome.stderr.lines().last().unwrap())[0];
    assert!(summary["calls"] == 0 && summary["incomplete"][0].is_string(), "{outcome}");
}

#[test]
fn findings_that_cannot_be_written_are_still_shown() {
    // The limit does not apply to the pipe that stands for standard error.
    let script = r#"{ "$0" check -- sh -c 'ulimit -f 0 && exec "$0" racing_on' "$1"; echo "status $?"; } 2>&1 | cat"#;
    let run = Run::new("sh").args(["-c", script]).arg(crate::support::command()).arg(cases());
    let text = run.driver(Driver::Mock).succeeds().stdout;
    assert!(text.contains("cannot write findings") && text.contains("error[race]: "), "{text}");
    assert!(text.ends_with("; the check is incomplete\nstatus 2\n"), "{text}");
}

#[test]
fn a_program_that_empties_the_temporary_folder_may_have_lost_findings() {
    let run = check_script(r#""$0" none && rm -r "$TMPDIR"/*"#);
    let temporary = run.folder().join("tmp");
    fs::create_dir(&temporary).unwrap();
    assert_incomplete(&run.env("TMPDIR", temporary).finish(), "was deleted while the program ran");
}

#[test]
fn a_check_that_loses_track_of_commands_passes_only_on_request() {
    let run = |flags| check(flags, &cases(), "many_independent_commands").finish();
    assert_incomplete(&run(&[]), "more than 1024 independent commands are pending");
    let accepted = run(&["--ignore", "too-many-commands"]);
    assert!(accepted.status.success() && is_clean(&accepted.stderr), "{accepted}");
}

#[test]
fn a_crash_in_a_kernel_names_the_kernel_live_and_recorded() {
    let live = check(&[], &cases(), "wild_kernel").env("CLSHIM_RECORD", "run").finish();
    let recorded = Run::clshim(["check"]).arg(live.folder.join("run")).finish();
    assert_eq!(live.status.signal(), Some(libc::SIGSEGV), "{live}");
    assert!(live.stderr.contains("launched at  wild_kernel (cases.cpp:"), "{live}");
    assert_incomplete(&recorded, "did not exit");
    for text in [&live.stderr, &recorded.stderr] {
        assert!(
            text.contains(r#"had launched kernel "wild", which may not"#) && !text.contains(r#"kernel "saxpy""#),
            "{text}"
        );
    }
}

#[test]
fn a_crash_in_a_call_is_named_although_a_script_hides_it() {
    let run = check_script(r#""$0" three_launches; true"#).driver(Driver::Mock);
    let outcome = run.env("MOCK_CRASH_IN", "clEnqueueNDRangeKernel").finish();
    assert_incomplete(&outcome, r#"inside clEnqueueNDRangeKernel, launching kernel "saxpy""#);
    assert!(outcome.stderr.contains("three_launches (cases.cpp:"), "{outcome}");
}

#[test]
fn a_crash_in_a_shard_names_the_call_and_the_launch() {
    let outcome = check(&[], &cases(), "fault_in_a_shard").finish();
    assert_eq!(outcome.status.signal(), Some(libc::SIGSEGV), "{outcome}");
    for part in ["called at  fault_in_a_shard (cases.cpp:", "launch_many (cases.cpp:", "of 150 launches"] {
        assert_eq!(outcome.stderr.matches(part).count(), 1, "{part}: {outcome}");
    }
}

#[test]
fn a_process_that_calls_exit_directly_with_no_work_left_passes() {
    let outcome = check(&[], &cases(), "quick_exit_when_idle").succeeds();
    let (first, last) = outcome.stderr.split_once('\n').unwrap();
    assert!(first.contains("not checked for leaks") && is_clean(last), "{outcome}");
}

#[test]
fn a_process_that_outlives_the_program_is_named() {
    let script = r#"mkfifo said; "$0" staging >said & echo $!; read line <said"#;
    let outcome = check_script(script).driver(Driver::Mock).env("MOCK_BLOCK_IN", "clCreateKernel").finish();
    let pid = outcome.stdout.trim();
    Run::new("sh").args(["-c", r#"kill -s KILL "$0""#, pid]).succeeds();
    assert_incomplete(&outcome, &format!("process {pid} outlived the program"));
}

#[test]
fn a_running_process_has_neither_ended_nor_hung() {
    let run = record(&[], "waiting_for_a_thread").driver(Driver::Mock).env("MOCK_BLOCK_IN", "clWaitForEvents");
    let folder = run.folder().join("run");
    let mut running = run.start();
    running.await_output("blocked");
    let outcome = Run::clshim(["check"]).arg(folder).finish();
    assert_incomplete(&outcome, "is still running");
    assert!(outcome.stdout.is_empty() && !outcome.stderr.contains("ended"), "{outcome}");
    assert!(!outcome.stderr.contains("did not exit") && !outcome.stderr.contains(" 0 calls"), "{outcome}");
}

#[test]
fn a_wait_on_another_host_may_yet_end() {
    let recorded = record(&[], "hang").env("HOST_NAME", "elsewhere").finish();
    let outcome = Run::clshim(["check"]).arg(recorded.folder.join("run")).finish();
    assert_incomplete(&outcome, "may still be running");
    assert!(matches!(headlines(&outcome.stdout)[..], [line] if line.starts_with("note[endless-wait]")), "{outcome}");
}

#[test]
fn a_recording_that_lacks_calls_gives_no_false_leaks() {
    for (flags, scene) in [(&["-e", "!reference"][..], "none"), (&[], "paused")] {
        let recorded = record(flags, scene).succeeds();
        let checked = Run::clshim(["check"]).arg(recorded.folder.join("run")).finish();
        assert_incomplete(&checked, "only those that failed are checked");
        assert!(checked.stdout.is_empty(), "{checked}");
    }
}

#[test]
fn a_truncated_or_damaged_recording_neither_passes_nor_gives_a_finding() {
    let recorded = record(&[], "sound_").succeeds();
    let file = fs::read_dir(recorded.folder.join("run")).unwrap().next().unwrap().unwrap().path();
    let bytes = fs::read(file).unwrap();
    let used = bytes.iter().rposition(|&byte| byte != 0).unwrap();
    let assert_refused = |what: String, bytes: &[u8]| {
        let outcome = Run::clshim(["check"]).arg(recorded.folder.write("changed.clrec", bytes)).finish();
        assert!(outcome.status.code() == Some(2) && outcome.stdout.is_empty(), "{what}: {outcome}");
    };
    for length in [100, 4096, 1 << 16, used / 2, used - 50].into_iter().filter(|&length| length < used) {
        assert_refused(format!("cut at {length}"), &bytes[..length]);
    }
    let written: Vec<_> = (0..used).filter(|&at| bytes[at] != 0).collect();
    for &at in written.iter().step_by(written.len() / 20) {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        assert_refused(format!("flipped at {at}"), &changed);
    }
}
