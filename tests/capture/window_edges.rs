//! What a window holds at its edges, and what the verbs say of one that is not as it was asked for.

use std::fs;

use crate::support::{Build, Driver, Link, Run};
use crate::{Capture, says};

fn capturing(flags: &str, way: &str) -> Run {
    let program = Build::program("capture/edges.c").link(Link::Clshim).finish();
    Run::clshim(["capture"]).args(flags.split_whitespace()).arg("--").arg(program).arg(way)
}

fn capture(flags: &str, way: &str) -> Capture {
    Capture::of(capturing(flags, way), Driver::Pocl)
}

#[test]
fn older_contents_come_only_with_a_command_that_can_use_them() {
    for (flags, way, is_used) in [
        ("--launches 2", "argument", false),
        ("--range part", "argument", false),
        ("--range part", "replaced", false),
        ("--launches 2..3", "argument", true),
        ("--launches 2..3", "clone", true),
    ] {
        let capture = capture(flags, way);
        let data = fs::read(capture.file("cldata")).unwrap();
        assert_eq!(String::from_utf8_lossy(&data).contains("private"), is_used, "{flags} {way}");
        says(capture.run("replay"), 0, &["the outputs of 1 launch"]);
    }
}

#[test]
fn a_range_keeps_hashes_of_its_last_outputs_unless_they_are_mapped() {
    let window = capture("--range part", "argument");
    let dump = window.run("replay --dump-programs kernels").succeeds();
    let kernels = dump.folder.join("kernels");
    for file in kernels.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension() == Some("cl".as_ref()) {
            fs::write(&file, fs::read_to_string(&file).unwrap().replace("+= 1", "+= 2")).unwrap();
        }
    }
    let told = ["holds different values than in the capture at the end of the window", "launch 2 (bump)"];
    says(window.run("replay --replace-programs").arg(&kernels), 1, &told);
    let [same, edited] = ["", &format!("--replace-programs {}", kernels.display())]
        .map(|flags| capture(&format!("--range part {flags}"), "argument"));
    says(window.run("diff").arg(same.path()), 0, &["the outputs of 1 launch"]);
    says(window.run("diff").arg(edited.path()), 1, &["holds different values after launch 2 (bump)"]);
    let late = ["", &format!("--replace-programs {}", kernels.display())]
        .map(|flags| capture(&format!("--launches 2 {flags}"), "argument"));
    says(late[0].run("diff").arg(late[1].path()), 1, &["already differed when the window opened"]);
    says(window.run("diff").arg(capture("", "argument").path()), 1, &["Compare only windows of the same launches"]);
    says(capture("--range part", "mapped").run("replay"), 0, &["every status and the bytes of 1 read"]);
}

#[test]
fn a_last_launch_that_waits_for_the_host_is_not_waited_for() {
    let outcome = capture("--launches 3", "flag").outcome;
    assert!(outcome.stderr.contains("1 launch (number 3)") && !outcome.stderr.contains(" seconds"), "{outcome}");
}

#[test]
fn lost_global_variables_are_named_and_fail_a_cut() {
    let cause = "if a program has global variables, they may be the cause";
    says(capture("--launches 2", "global").run("replay"), 1, &[cause]);
    let whole = capture("", "global");
    let refused = says(whole.run("pack --launches 2"), 2, &["nothing is packed, because the window alone", cause]);
    assert_eq!(refused.folder.names(), [""; 0]);
    says(whole.run("pack --launches 2 --no-verify"), 0, &["packed"]);
}

#[test]
fn a_window_with_other_launches_than_were_asked_for_says_so() {
    for (flags, way, status, told) in [
        ("--launches 2", "gate", 2, "the window has none of the launches that were asked for"),
        (
            "--launches 2..9",
            "argument",
            0,
            "only 2 of the 8 launches that were asked for, because the program ended after 3",
        ),
        ("--launches 2..3", "blocked", 0, "due to close after launch 3, but stayed open because a command was waiting"),
    ] {
        says(capturing(flags, way), status, &[told]);
    }
}

#[test]
fn readers_tell_a_window_from_its_process() {
    let mut service = capturing("--launches 3", "idle").start();
    let folder = service.folder().join("clshim-capture");
    let reading = |words: &[&str]| Run::clshim(words).arg(&folder);
    service.await_output("waiting for go");
    says(reading(&["top", "--once"]), 2, &["window has not opened yet"]);
    says(reading(&["check"]), 2, &["window has not opened yet"]);
    service.folder().write("go", "");
    service.await_output("waiting for stop");
    says(reading(&["top", "--once"]), 0, &["its window has closed"]);
    says(reading(&["extract", "--kernel", "bump", "--launch", "3"]), 2, &["the number in the whole run: 3"]);
    service.folder().write("stop", "");
    assert!(service.finish().status.success());
}
