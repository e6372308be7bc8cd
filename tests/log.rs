//! What the log says, and its options.
#![cfg(target_os = "linux")]

mod support;

use std::fs;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use support::{Build, Driver, Log, Outcome, Run, Scratch, Way, command};

/// The log of `log/options.c`, with no option on.
const PLAIN: &str = r##"clGetPlatformIDs() -> platforms=[platform#1] = CL_SUCCESS
clGetDeviceIDs(platform#1, type=CL_DEVICE_TYPE_ALL) -> devices=[device#1] = CL_SUCCESS
clCreateContext(devices=[device#1]) = context#1
clCreateCommandQueue(context#1, device#1) = queue#1
clCreateProgramWithSource(context#1, source=["#error no"]) = program#1
clBuildProgram(program#1) = CL_BUILD_PROGRAM_FAILURE
  build log of device#1:
  | no
clCreateKernel(program#1, "k") = kernel#1 "k"
clCreateBuffer(context#1, flags=CL_MEM_READ_ONLY, size=0) = CL_INVALID_BUFFER_SIZE
clEnqueueNDRangeKernel(queue#1, kernel#1 "k", global=[8]) -> event=event#1 = CL_SUCCESS
clFinish(queue#1) = CL_SUCCESS
"##;

fn options_program() -> PathBuf {
    Build::program("log/options.c").finish()
}

fn with_variables(variables: &[(&str, &str)]) -> Run {
    Run::new(options_program()).driver(Driver::Mock).way(Way::Preload).logged().envs(variables)
}

fn with_flags(flags: &[&str]) -> Run {
    Run::clshim(["trace"]).args(flags).arg("--").arg(options_program()).driver(Driver::Mock)
}

/// The logs that an option gives as a variable and as a flag.
fn logs(variable: &str, value: &str, flags: &[&str]) -> [Log; 2] {
    [with_variables(&[(variable, value)]).succeeds().log(), Log::new(with_flags(flags).succeeds().stderr)]
}

fn json_lines(outcome: &Outcome) -> Vec<Value> {
    outcome
        .log()
        .text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|e| panic!("{e}: {line}")))
        .collect()
}

fn unix_seconds() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

#[test]
fn every_kind_of_value_is_decoded() {
    let program = Build::program("log/decoding.c").finish();
    for way in [Way::Preload, Way::Layer] {
        Run::new(&program).way(way).logged().succeeds();
    }
}

#[test]
fn names_are_stable_and_text_is_escaped() {
    let program = Build::program("log/objects.c").finish();
    for way in Way::ALL {
        Run::new(&program).driver(Driver::Mock).way(way).logged().succeeds();
    }
}

#[test]
fn decoding_reads_no_invalid_or_uninitialised_memory() {
    let valgrind = Run::new("valgrind").args(["--quiet", "--error-exitcode=1", "--leak-check=no"]);
    let run = valgrind.arg(Build::program("log/objects.c").finish()).driver(Driver::Mock);
    run.way(Way::Preload).logged().succeeds();
}

#[test]
fn every_kind_of_value_gives_valid_json() {
    for (source, driver) in [("log/decoding.c", Driver::Pocl), ("log/objects.c", Driver::Mock)] {
        let run = Run::new(Build::program(source).finish()).driver(driver).way(Way::Preload).logged();
        let outcome =
            run.env("CLSHIM_FORMAT", "jsonl").env("CLSHIM_ENTRIES", "1").env("EXPECT_NOTHING", "1").succeeds();
        let lines = json_lines(&outcome);
        let count = |phase: &str| lines.iter().filter(|line| line["phase"] == phase).count();
        assert!(count("entry") > 20 && count("entry") == count("return"), "{lines:#?}");
        assert!(lines.iter().all(|line| line["function"].is_string() && line["args"].is_object()));
    }
}

#[test]
fn the_log_goes_to_a_file_or_to_standard_error() {
    let to_a_file = with_variables(&[]).succeeds();
    assert_eq!((&*to_a_file.log().text, &*to_a_file.stderr), (PLAIN, ""));
    assert_eq!(with_variables(&[("CLSHIM_LOG", "stderr")]).succeeds().stderr, PLAIN);
    assert_eq!(with_flags(&[]).succeeds().stderr, PLAIN);
}

#[test]
fn the_variable_appends_and_the_flag_empties_the_file_once() {
    let scratch = Scratch::new();
    let earlier = "clFlush(queue#1) = CL_SUCCESS\n";
    let log = scratch.write("log", earlier);
    with_variables(&[]).env("CLSHIM_LOG", &log).succeeds();
    assert_eq!(scratch.read("log"), format!("{earlier}{PLAIN}"));

    let twice = Run::clshim(["trace", "-o"]).arg(&log).args(["--", "sh", "-c", r#""$0" && "$0""#]);
    twice.arg(options_program()).driver(Driver::Mock).succeeds();
    assert_eq!(scratch.read("log"), PLAIN.repeat(2));
}

#[test]
fn runs_at_once_keep_their_long_lines_whole() {
    const RUNS: usize = 8;
    // Far more than a pipe takes in one piece.
    let name = "k".repeat(100_000);
    let script = format!(r#"{{ {} wait; }} 2>&1 | cat"#, r#""$0" "$1" & "#.repeat(RUNS));
    let run = || {
        Run::new("sh").args(["-c", &script]).arg(options_program()).arg(&name).driver(Driver::Mock).way(Way::Preload)
    };
    let sorted = |text: &str| {
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    let one = with_variables(&[]).arg(&name).succeeds().log().text;
    assert!(one.len() > name.len());
    for text in [run().logged().succeeds().log().text, run().env("CLSHIM_LOG", "stderr").succeeds().stdout] {
        assert!(sorted(&text) == sorted(&one.repeat(RUNS)));
    }
}

#[test]
fn filters_choose_by_name_glob_and_class() {
    for (filter, expected) in [
        ("clFinish", &["clFinish"][..]),
        ("clFinish,clGetDeviceIDs", &["clGetDeviceIDs", "clFinish"]),
        ("clCreateCo*", &["clCreateContext", "clCreateCommandQueue"]),
        ("enqueue,sync", &["clEnqueueNDRangeKernel", "clFinish"]),
        ("kernel,!clCreate*", &["clEnqueueNDRangeKernel"]),
        ("!query,!create", &["clBuildProgram", "clEnqueueNDRangeKernel", "clFinish"]),
    ] {
        for log in logs("CLSHIM_FILTER", filter, &["-e", filter]) {
            assert_eq!(log.functions(), expected, "{filter}");
            // Objects have the same names, though the calls that made them are left out.
            assert!(log.text.lines().all(|line| PLAIN.contains(line)), "{}", log.text);
        }
    }
}

#[test]
fn failures_only() {
    for log in logs("CLSHIM_FAILURES", "1", &["--failures"]) {
        assert_eq!(log.functions(), ["clBuildProgram", "clCreateBuffer"]);
        log.assert_contains("  | no\n");
    }
}

#[test]
fn a_build_that_fails_only_in_its_callback_shows_its_log() {
    let program = Build::program("log/late_failure.c").finish();
    let run = |way| Run::new(&program).driver(Driver::Mock).way(way).logged().env("CLSHIM_FAILURES", "1");
    for way in Way::ALL {
        for on_another_thread in ["0", "1"] {
            let text = run(way).env("MOCK_CALLBACK_THREAD", on_another_thread).succeeds().log().text;
            let (callback, log) = text.split_once('\n').unwrap();
            assert!(callback.starts_with("build_callback(program#2, "), "{text}");
            assert_eq!(log, "  build log of device#1:\n  | too late\n");
        }
    }
    let lines = json_lines(&run(Way::Preload).env("CLSHIM_FORMAT", "jsonl").succeeds());
    assert_eq!(lines[0]["build_logs"], json!([{"device": "device#1", "log": "too late"}]));
}

#[test]
fn a_switch_takes_the_words_that_people_use() {
    for (word, lines) in [("true", 2), ("yes", 2), ("ON", 2), ("0", 10), ("false", 10), ("no", 10), ("off", 10)] {
        let outcome = with_variables(&[("CLSHIM_FAILURES", word)]).succeeds();
        assert_eq!((outcome.log().functions().len(), &*outcome.stderr), (lines, ""), "{word}");
    }
}

#[test]
fn a_line_on_entry_too() {
    for log in logs("CLSHIM_ENTRIES", "1", &["--entries"]) {
        let (entries, returns): (Vec<_>, Vec<_>) = log.text.lines().partition(|line| line.ends_with(" ..."));
        assert_eq!((entries.len(), returns), (10, PLAIN.lines().collect()));
        assert!(log.text.ends_with("clFinish(queue#1) ...\nclFinish(queue#1) = CL_SUCCESS\n"), "{}", log.text);
    }
}

#[test]
fn process_and_thread() {
    let outcome = with_variables(&[("CLSHIM_THREADS", "1")]).succeeds();
    // The main thread's id is the process's.
    let prefix = format!("[{0}:{0}] ", outcome.pid);
    assert_eq!(outcome.log().text.matches(&prefix).count(), 10);
    assert_eq!(outcome.log().text.replace(&prefix, ""), PLAIN);
    assert!(with_flags(&["--threads"]).succeeds().stderr.starts_with('['));
}

#[test]
fn times_and_durations() {
    const DAY: f64 = 86_400.0;
    let before = unix_seconds();
    let slow = |run: Run| run.env("MOCK_KERNEL_NS", "20000000").env("CLSHIM_FILTER", "enqueue").succeeds();
    let texts = [slow(with_variables(&[("CLSHIM_TIMES", "1")])).log().text, slow(with_flags(&["--times"])).stderr];
    let elapsed = unix_seconds() - before;

    for text in texts {
        let (clock, rest) = text.split_once(' ').unwrap();
        let (call, duration) = rest.strip_suffix(" us>\n").unwrap().split_once(" <").unwrap();
        assert!(PLAIN.lines().any(|line| line == call), "{text}");
        assert!((19_000.0..elapsed * 1e6).contains(&duration.parse().unwrap()), "{text}");
        let second_of_day = clock.split(':').fold(0.0, |sum, part| sum * 60.0 + part.parse::<f64>().unwrap());
        assert!((second_of_day - before).rem_euclid(DAY) < elapsed, "{text}");
    }
}

#[test]
fn json_lines_follow_the_schema() {
    let before = unix_seconds();
    let outcome = with_variables(&[("CLSHIM_FORMAT", "jsonl")]).succeeds();
    let mut lines = json_lines(&outcome);
    let functions: Vec<_> = lines.iter().map(|line| line["function"].as_str().unwrap()).collect();
    assert_eq!(functions, Log::new(PLAIN).functions());

    for line in &mut lines {
        let mut take = |key| line.as_object_mut().unwrap().remove(key).unwrap();
        assert_eq!([take("pid"), take("tid")], [outcome.pid; 2]);
        assert!((before..unix_seconds()).contains(&take("time").as_f64().unwrap()));
        assert!(take("duration_ns").is_u64());
    }
    assert_eq!(lines[5]["build_logs"], json!([{"device": "device#1", "log": "no"}]));
    assert_eq!((&lines[7]["status"], &lines[7]["code"]), (&json!("CL_INVALID_BUFFER_SIZE"), &json!(-61)));
    let args = json!({
        "command_queue": "queue#1", "kernel": "kernel#1", "work_dim": 1,
        "global_work_offset": null, "global_work_size": [8], "local_work_size": null,
        "num_events_in_wait_list": 0, "event_wait_list": null,
    });
    let launch = json!({
        "function": "clEnqueueNDRangeKernel", "phase": "return", "args": args, "kernel_name": "k",
        "outputs": {"event": "event#1"}, "status": "CL_SUCCESS", "code": 0,
    });
    assert_eq!(lines[8], launch);
    assert!(with_flags(&["--format", "jsonl"]).succeeds().stderr.starts_with(r#"{"function":"clGetPlatformIDs""#));
}

#[test]
fn a_hostile_name_stays_one_json_string() {
    let name = "k\"}\n{\"function\":\"forged\"}\x1b[31m\\\u{2028}é";
    let outcome = with_variables(&[("CLSHIM_FORMAT", "jsonl")]).arg(name).succeeds();
    let lines = json_lines(&outcome);
    assert_eq!((lines.len(), &lines[8]["kernel_name"]), (10, &json!(name)));
    assert!(!outcome.log().text.contains(['\x1b', '\u{2028}']));
}

fn without_colour(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |plain, piece| plain + piece.split_once('m').unwrap().1)
}

#[test]
fn colour_on_request() {
    for log in logs("CLSHIM_COLOR", "always", &["--color", "always"]) {
        log.assert_contains("\x1b[1;31mCL_INVALID_BUFFER_SIZE\x1b[0m");
        assert_eq!(without_colour(&log.text), PLAIN);
    }
}

#[test]
fn colour_on_a_terminal() {
    for (variable, value, coloured) in [
        ("TERM", "xterm", true),
        ("TERM", "dumb", false),
        ("NO_COLOR", "1", false),
        ("CLSHIM_COLOR", "never", false),
        ("CLSHIM_FORMAT", "jsonl", false),
    ] {
        let terminal = Run::new("script").args(["-qec", r#""$COMMAND" trace -- "$PROGRAM""#, "/dev/null"]);
        let run = terminal.env("SHELL", "/bin/sh").env("COMMAND", command()).env("PROGRAM", options_program());
        let outcome = run.driver(Driver::Mock).env("TERM", "xterm").env(variable, value).succeeds();
        assert!(outcome.stdout.contains("clFinish"), "{outcome}");
        assert_eq!(outcome.stdout.contains('\x1b'), coloured, "{outcome}");
    }
}

/// Under `trace -o`, lines reach the file through shared memory and a writer process.
mod through_the_writer {
    use super::*;

    const LAST_LINE: &str = "clFinish(queue#1) = CL_SUCCESS\n";

    fn traced(file: &str, scenario: &str) -> Run {
        let program = Build::program(format!("harmless/{file}.c")).finish();
        Run::clshim(["trace", "-o", "log", "--"]).arg(program).arg(scenario).driver(Driver::Mock)
    }

    #[test]
    fn the_program_does_not_write_the_file_itself() {
        // It could not, because it has lowered its limit on file size.
        let outcome = traced("process", "limits_file_size").succeeds();
        let log = outcome.folder.read("log");
        assert!(log.len() > 512 && log.ends_with(LAST_LINE) && outcome.stderr.is_empty(), "{log}{outcome}");
    }

    #[test]
    fn no_line_is_lost_to_a_crash() {
        for scenario in ["quick_exit_call", "aborts", "faults", "killed"] {
            let outcome = traced("endings", scenario).finish();
            assert!(!outcome.status.success() && outcome.folder.read("log").ends_with(LAST_LINE), "{outcome}");
        }
    }

    #[test]
    fn no_line_is_lost_when_the_command_is_killed_too() {
        traced("endings", "group_killed").start().await_file("log", LAST_LINE);
    }

    #[test]
    fn the_programs_descriptors_and_signals_stay_its_own() {
        for scenario in ["closes_all", "replaces_all", "clears_environment", "executes_another", "shows_state"] {
            let alone = Run::new(Build::program("harmless/process.c").finish()).arg(scenario).driver(Driver::Mock);
            let outcome = traced("process", scenario).succeeds();
            assert_eq!(outcome.stdout, alone.succeeds().stdout);
            assert!(outcome.folder.read("log").ends_with(LAST_LINE), "{outcome}");
        }
    }

    #[test]
    fn the_log_can_be_followed_truncated_and_renamed_while_the_program_runs() {
        let mut running = traced("endings", "calls_until_told").start();
        let [log, rotated] = ["log", "rotated"].map(|name| running.folder().join(name));
        running.await_file("log", "clGetPlatformIDs");
        fs::write(&log, "").unwrap();
        running.await_file("log", "clFlush");
        fs::rename(&log, &rotated).unwrap();
        running.folder().write("stop", "");
        let outcome = running.finish();
        let rest = outcome.folder.read("rotated").replace("clFlush(queue#1) = CL_SUCCESS\n", "");
        assert!(outcome.status.success() && rest.ends_with(LAST_LINE) && !rest.contains('\0'), "{rest}{outcome}");
        assert!(!rest.contains("clGetPlatformIDs"), "{rest}");
    }

    #[test]
    fn a_process_that_outlives_the_command_is_still_logged() {
        let script = r#""$0" calls_until_told & until grep -q clFlush log; do sleep 0.01; done"#;
        let run = Run::clshim(["trace", "-o", "log", "--", "sh", "-c", script]);
        let mut running = run.arg(Build::program("harmless/endings.c").finish()).driver(Driver::Mock).start();
        running.await_exit();
        running.folder().write("stop", "");
        running.await_file("log", LAST_LINE);
    }

    #[test]
    fn lines_keep_their_order_with_the_programs_output_in_the_same_file() {
        let script = r#""$0" trace -o log -- sh -c '"$0"; echo between; "$0"' "$1" > log"#;
        let run = Run::new("sh").args(["-c", script]).arg(command()).arg(options_program());
        assert_eq!(run.driver(Driver::Mock).succeeds().folder.read("log"), format!("{PLAIN}between\n{PLAIN}"));
    }
}
