//! `top` and `check` say what a program waits for, and blame nothing that the recording does not convict.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Build, Driver, Run, Running};

pub fn hangs() -> PathBuf {
    Build::program("recording/hangs.c").finish()
}

/// It is killed when this is dropped.
struct Hung(Running);

impl Hung {
    fn start(scenario: &str, variables: &[(&str, &str)]) -> Self {
        Self::on(Driver::Pocl, scenario, variables)
    }

    fn on(driver: Driver, scenario: &str, variables: &[(&str, &str)]) -> Self {
        let run = Run::clshim(["record", "-o", "run", "--"]).arg(hangs()).arg(scenario);
        let mut running = run.driver(driver).envs(variables).start();
        running.await_output("waiting");
        Self(running)
    }

    fn read(&self, words: &str) -> String {
        let outcome = Run::clshim(words.split(' ')).arg(self.0.folder().join("run")).finish();
        outcome.stdout + &outcome.stderr
    }

    /// What `top` prints once the program has come so far that it has all the texts.
    #[track_caller]
    fn shows(&self, texts: &[&str]) -> String {
        let start = Instant::now();
        loop {
            let shown = self.read("top --once");
            if texts.iter().all(|text| shown.contains(text)) {
                return shown;
            }
            assert!(start.elapsed() < Duration::from_secs(120), "not all of {texts:#?} are in\n{shown}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

const TIMED: &[(&str, &str)] = &[("CLSHIM_TIMING", "1")];
const SPIN: &str = r#"the oldest unfinished command is kernel "spin" on queue#1, pending for "#;
const READ: &str = "has been blocked in clEnqueueReadBuffer(queue#1) for";

#[track_caller]
fn oldest(text: &str) -> &str {
    let lines: Vec<_> = text.lines().filter(|line| line.contains("oldest")).collect();
    assert_eq!(lines.len(), 1, "{text}");
    lines[0]
}

#[test]
fn timing_names_the_stuck_kernel_while_the_program_runs_and_after_it_is_killed() {
    let mut hung = Hung::start("stuck", TIMED);
    let chain = r#"for kernel "spin" on queue#1, which is still running"#;
    for text in [hung.shows(&[SPIN, READ, chain]), hung.read("check")] {
        assert!(oldest(&text).contains(SPIN) && text.contains(chain) && !text.contains("cannot tell"), "{text}");
    }
    let json: Value = serde_json::from_str(&hung.read("top --once --format jsonl")).unwrap();
    let states: Vec<_> = json["pending"].as_array().unwrap().iter().map(|it| it["state"].as_str().unwrap()).collect();
    assert_eq!(states, ["unfinished", "awaits_command", "awaits_command"]);
    assert_eq!(json["waits"][0]["oldest"], json["waits"][0]["threads"][0]["commands"]);
    assert!(json["waits"][0]["oldest"][0]["kernel"] == "spin" && json["pending"][0]["age_ns"].as_u64() > Some(0));

    hung.0.signal("TERM");
    hung.0.await_exit();
    for text in [hung.read("top --once"), hung.read("check")] {
        assert!(oldest(&text).contains(&format!("{SPIN}a")) && text.contains("did not exit"), "{text}");
        let is_short = oldest(&text).ends_with("us") || oldest(&text).ends_with("ms");
        assert!(!is_short && text.contains("cannot tell how long the process went on waiting"), "{text}");
        assert!(!text.contains(r#"kernel "quick""#), "{text}");
    }
}

#[test]
fn polling_names_the_stuck_kernel_where_callbacks_cannot() {
    let hung = Hung::start("stuck", &[("CLSHIM_TIMING", "1"), ("_CLSHIM_POLLING", "1")]);
    hung.shows(&[SPIN, READ, r#"for kernel "spin" on queue#1, which is still running"#]);
    drop(hung);
    // Polling stops at the exit, and so does the certainty.
    let shown = Hung::start("exiting", &[("CLSHIM_TIMING", "1"), ("_CLSHIM_POLLING", "1")]).shows(&[READ]);
    assert!(oldest(&shown).contains("the recording cannot tell"), "{shown}");
}

#[test]
fn without_timing_every_candidate_is_listed() {
    let hung = Hung::start("stuck", &[]);
    let all = r#"is kernel "quick", kernel "spin", kernel "after" or clEnqueueReadBuffer; the recording cannot tell"#;
    assert!(oldest(&hung.shows(&[READ, "record with --timing"])).contains(all));
    assert!(oldest(&hung.read("check")).contains(all));
    drop(hung);
    assert!(oldest(&Hung::start("alone", &[]).shows(&[READ])).contains(SPIN));
}

#[test]
fn a_ring_that_has_lost_the_start_says_what_it_assumes() {
    let shown = Hung::start("late", &[("CLSHIM_RING", "256K")]).shows(&[READ, "queue is taken to be in order"]);
    assert!(oldest(&shown).contains(r#"is kernel "quick", kernel "spin", kernel "after" or clEnqueueRead"#), "{shown}");
}

#[test]
fn an_out_of_order_queue_blames_only_what_is_waited_for() {
    let shown = Hung::start("out_of_order", &[]).shows(&["blocked in clWaitForEvents"]);
    assert!(oldest(&shown).contains(r#"is kernel "quick", kernel "spin" or kernel "after";"#), "{shown}");
    assert!(shown.contains(r#"  for kernel "spin" or kernel "after";"#), "{shown}");
    Hung::start("out_of_order", TIMED)
        .shows(&[SPIN, "for kernel \"after\" on queue#1, which waits\n  for kernel \"spin\""]);
}

#[test]
fn an_older_command_on_the_same_device_is_a_candidate() {
    for variables in [TIMED, &[]] {
        let waits = r#"for kernel "spin" on queue#1, which is still running, or waits for its device"#;
        let shown = Hung::start("crowded", variables).shows(&[waits, r#"may be busy with kernel "after" on queue#2"#]);
        assert!(oldest(&shown).contains(r#"is kernel "after" on queue#2 or kernel "spin" on queue#1;"#), "{shown}");
    }
}

#[test]
fn timing_names_a_kernel_of_another_queue_if_that_was_flushed() {
    Hung::start("across", TIMED).shows(&[READ, r#"command is kernel "spin" on queue#2, pending"#]);
    Hung::start("across_unflushed", TIMED).shows(&[READ, "call clFlush on queue#2", "may wait for a command"]);
}

#[test]
fn record_points_to_check_when_a_wait_is_cut_short() {
    let hung = Hung::start("alone", &[]);
    hung.shows(&[READ]);
    hung.0.signal("TERM");
    let outcome = hung.0.finish();
    assert!(outcome.stderr.contains("`clshim check run` tells what it waited for"), "{outcome}");
}

#[test]
fn a_user_event_is_found_through_two_queues_for_each_thread() {
    let hung = Hung::start("gated", &[]);
    let chain = "for kernel \"after\" on queue#1, which waits\n  for kernel \"spin\" on queue#2, which waits\n  \
                 for the user event event#3, which nobody has set";
    let shown = hung.shows(&["blocked in clFinish(queue#1)", "blocked in clFinish(queue#2)", chain]);
    for text in [shown, hung.read("check")] {
        assert!(oldest(&text).contains(r#"kernel "spin" on queue#2"#) && oldest(&text).ends_with("event#3"), "{text}");
        assert_eq!(text.matches("which nobody has set").count(), 2, "{text}");
    }
}

#[test]
fn a_queue_that_was_never_flushed_and_a_thread_that_polls_are_named() {
    let shown = Hung::start("unflushed", &[]).shows(&["blocked in clFinish(queue#1)", "queue#2 was never flushed"]);
    assert!(oldest(&shown).contains(r#"command is kernel "spin" on queue#2"#), "{shown}");
    Hung::start("polling", &[]).shows(&["has polled with clGetEventInfo(event#3)", "event#2, which nobody has set"]);
}

#[test]
fn commands_that_nobody_waits_for_are_not_called_stuck() {
    let hung = Hung::on(Driver::Mock, "unwaited", &[]);
    let json: Value = serde_json::from_str(&hung.read("top --once --format jsonl")).unwrap();
    assert!(json["pending_count"] == 70_000 && json["waits"][0]["oldest"] == Value::Array(Vec::new()), "{json}");
    assert!(json["waits"][0]["text"][0].as_str().unwrap().ends_with("it may have finished unseen"), "{json}");
}
