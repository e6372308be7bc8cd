//! Commands get their times, and the program cannot tell.

use serde_json::Value;

use crate::lines;
use crate::support::{Build, Driver, Run};

/// Demands the same output as without clshim. Returns every line of the recording.
#[track_caller]
fn timed(scenario: &str, flag: &str, driver: Driver, variables: &[(&str, &str)]) -> Vec<Value> {
    let program = Build::program("recording/timing.c").finish();
    let alone = Run::new(&program).arg(scenario).driver(driver).envs(variables).succeeds();
    let run = Run::clshim(["record", "-o", "run", flag, "--"]).arg(&program).arg(scenario);
    let outcome = run.driver(driver).envs(variables).succeeds();
    assert_eq!(outcome.stdout, alone.stdout);
    lines(&outcome.folder.join("run"), &[])
}

fn commands(lines: &[Value]) -> Vec<&Value> {
    lines.iter().filter(|line| line["phase"] == "command").collect()
}

#[track_caller]
fn count_timed(scenario: &str, driver: Driver) -> usize {
    commands(&timed(scenario, "--timing", driver, &[])).len()
}

#[test]
fn queues_and_events_answer_as_without_clshim() {
    assert_eq!([Driver::Pocl, Driver::Mock].map(|driver| count_timed("questions", driver)), [14; 2]);
    assert_eq!(count_timed("counts", Driver::Mock), 2);
}

#[test]
fn a_driver_that_times_every_queue_still_answers() {
    assert_eq!(commands(&timed("questions", "--timing", Driver::Mock, &[("MOCK_OCLGRIND", "1")])).len(), 14);
}

#[test]
fn threads_that_drop_their_events_at_once_leave_nothing_behind() {
    assert_eq!([Driver::Pocl, Driver::Mock].map(|driver| count_timed("threads", driver)), [1600; 2]);
}

#[test]
fn every_way_of_waiting_brings_the_times() {
    for scenario in ["by_callback", "by_polling", "by_event"] {
        assert_eq!(count_timed(scenario, Driver::Pocl), 10, "{scenario}");
    }
    let lines = timed("by_map", "--timing", Driver::Pocl, &[]);
    let others: Vec<_> = commands(&lines).into_iter().filter(|line| line["kernel_name"] != "often").collect();
    assert_eq!((commands(&lines).len(), others.len()), (11, 1));
    assert!(others[0]["function"] == "clEnqueueMapBuffer" && others[0]["args"]["size"] == 64);
}

#[test]
fn commands_that_finished_without_a_wait_get_their_times() {
    for scenario in ["unwaited_at_exit", "unwaited_but_flushed"] {
        assert_eq!(count_timed(scenario, Driver::Pocl), 10, "{scenario}");
    }
}

#[test]
fn a_flush_after_each_launch_does_not_cost_a_callback_each() {
    let run = Run::clshim(["record", "--timing", "-o", "run", "--"]).arg(Build::program("recording/timing.c").finish());
    let run = run.arg("flushes").driver(Driver::Mock).env("MOCK_UNTIL_FINISH", "1").env("MOCK_CALLS", "calls");
    let outcome = run.succeeds();
    let callbacks = outcome.folder.read("calls").matches("clSetEventCallback").count();
    let lines = lines(&outcome.folder.join("run"), &[]);
    let time = |name| lines.iter().find(|line| line["function"] == name).unwrap()["time"].as_f64().unwrap();
    // Some are for times and some for statuses. Each kind has a burst and a rate.
    let allowed = 33 + 513 + ((time("clFinish") - time("clFlush")) * (500.0 + 5000.0)) as usize;
    assert!((32 + 512..=allowed).contains(&callbacks) && commands(&lines).len() == 4000, "{callbacks} of {allowed}");
}

/// Its driver can deadlock on any callback.
#[test]
fn nvidia_gets_no_callbacks_and_is_polled_instead() {
    for flag in ["--timing", "--timing=256"] {
        let run = Run::clshim(["record", flag, "-o", "run", "--"]).arg(Build::program("recording/timing.c").finish());
        let run = run.arg("flushes").driver(Driver::Mock).env("MOCK_CALLS", "calls");
        let calls = run.envs(&[("MOCK_UNTIL_FINISH", "1"), ("MOCK_NVIDIA", "1")]).succeeds().folder.read("calls");
        assert!(calls.contains("clGetEventProfilingInfo") && !calls.contains("clSetEventCallback"), "{flag}");
    }
    // The program makes no call while it waits for its context's destructor, which our events would hold up.
    assert!(!commands(&timed("gated", "--timing", Driver::Pocl, &[("_CLSHIM_POLLING", "1")])).is_empty());
}

/// The real rusticl that the tests have gives no times, so it cannot show this.
#[test]
fn a_driver_that_locks_events_in_callbacks_is_asked_nothing_there() {
    let program = Build::program("harmless/callbacks.c").finish();
    let scenarios = [("completed", 2), ("submitted", 2), ("call_in_callback", 2), ("flushed", 2), ("destructor", 0)];
    for (scenario, count) in scenarios {
        let run = Run::clshim(["record", "--timing", "-o", "run", "--"]).arg(&program).arg(scenario);
        let outcome = run.driver(Driver::Mock).envs(&[("MOCK_RUSTICL", "1"), ("MOCK_UNTIL_FINISH", "1")]).succeeds();
        assert_eq!(commands(&lines(&outcome.folder.join("run"), &[])).len(), count, "{scenario}");
    }
}

#[test]
fn a_gated_command_blocks_nothing_and_keeps_no_context_alive() {
    assert!(count_timed("gated", Driver::Pocl) >= 1);
}

#[test]
fn a_driver_without_events_is_left_alone() {
    let driver = Build::library("mock").flag("-DMOCK_NO_EVENTS").finish();
    let run = Run::clshim(["trace", "--timing", "-e", "clFinish,enqueue", "--"]).drivers([driver]);
    let outcome = run.arg(Build::program("recording/timing.c").finish()).arg("rhythm").succeeds();
    assert_eq!(outcome.stderr.matches("has no events").count(), 1);
    assert!(outcome.stderr.contains("clFinish(queue#1)") && !outcome.stderr.contains("device:"));
}

#[test]
fn a_program_that_never_waits_does_not_pile_up_events() {
    assert!(count_timed("no_wait", Driver::Mock) > 7900);
}

#[test]
fn times_lie_between_the_call_and_the_wait_whatever_the_devices_clock() {
    for (offset, drift) in [("0", "0"), ("86400000000000", "300"), ("-1000000", "-300"), ("5", "200000")] {
        let variables = [
            ("MOCK_CLOCK_OFFSET", offset),
            ("MOCK_CLOCK_DRIFT", drift),
            ("MOCK_NO_TIMER", "1"),
            ("MOCK_KERNEL_NS", "5000"),
        ];
        let lines = timed("rhythm", "--timing", Driver::Mock, &variables);
        assert_eq!(commands(&lines).len(), 4040);
        // Seconds since the epoch keep a quarter of a microsecond in a double.
        let moment = |line: &Value, key: &str| line["time"].as_f64().unwrap() + line[key].as_f64().unwrap() / 1e9;
        let (mut last_end, mut shortened) = (0.0, 0);
        for line in &lines {
            if line["phase"] == "command" {
                let times = ["queued_ns", "submitted_ns", "start_ns", "end_ns"].map(|key| line[key].as_u64().unwrap());
                assert!(times.is_sorted() && times[3] - times[2] <= 5000, "{line}");
                shortened += u32::from(times[3] - times[2] < 5000);
                assert!(moment(line, "start_ns") >= last_end - 1e-6, "{line}");
                last_end = moment(line, "end_ns");
            } else if line["function"] == "clFinish" {
                assert!(last_end <= moment(line, "duration_ns") + 1e-6, "{line}");
            }
        }
        // A command is cut short if it would otherwise end after the wait for it, as the last one before a wait can.
        assert!(shortened <= 40, "{shortened}");
    }
}

#[test]
fn sampling_is_fair_to_a_rare_kernel() {
    let lines = timed("rhythm", "--timing=32", Driver::Mock, &[]);
    let weights = |name: &str| -> Vec<u64> {
        commands(&lines)
            .iter()
            .filter(|line| line["kernel_name"] == name)
            .map(|line| line["weight"].as_u64().unwrap())
            .collect()
    };
    let [often, seldom] = ["often", "seldom"].map(weights);
    assert!((125..150).contains(&often.len()) && often.iter().sum::<u64>().abs_diff(4000) < 32, "{often:?}");
    assert!(seldom.starts_with(&[1; 8]) && seldom.iter().sum::<u64>().abs_diff(40) < 10, "{seldom:?}");
}

#[test]
fn sampling_is_fair_to_a_rare_size() {
    let lines = timed("lopsided", "--timing=256", Driver::Mock, &[]);
    let all = commands(&lines);
    let is_large = |line: &&&Value| line["args"]["size"] == 4096 || line["args"]["global_work_size"][1] == 4096;
    let weights: Vec<_> = all.iter().filter(is_large).map(|line| line["weight"].as_u64()).collect();
    assert_eq!(weights, [Some(1); 12]);
    assert!(all.len() < 120, "{}", all.len());
}
