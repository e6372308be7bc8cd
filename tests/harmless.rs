//! With clshim on, a program gets what it gets without, and the log survives whatever the program does.
#![cfg(target_os = "linux")]

mod support;

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use support::{Build, Driver, Link, Log, Outcome, Run, Scratch, Way, another_group, mock_driver};

fn program(file: &str) -> PathBuf {
    Build::program(format!("harmless/{file}.c")).finish()
}

/// A scenario of `c-tests/harmless/`, on the mock driver and without clshim.
fn scenario(file: &str, name: &str) -> Run {
    Run::new(program(file)).arg(name).driver(Driver::Mock)
}

#[track_caller]
fn assert_same(outcome: &Outcome, alone: &Outcome) {
    let seen = |outcome: &Outcome| (outcome.status, outcome.stdout.clone(), outcome.stderr.clone());
    assert!(seen(outcome) == seen(alone), "with clshim: {outcome}\nwithout: {alone}");
}

/// Demands success and the same output as without clshim, in each way, idle and logging. Returns the logging runs.
#[track_caller]
fn unharmed(run: impl Fn() -> Run) -> [Outcome; 3] {
    let alone = run().succeeds();
    Way::ALL.map(|way| {
        assert_same(&run().way(way).finish(), &alone);
        let outcome = run().way(way).logged().finish();
        assert_same(&outcome, &alone);
        assert!(outcome.has_log(), "{outcome}");
        outcome
    })
}

/// Demands that the scenario is unharmed, and that its log has so many calls of a function.
#[track_caller]
fn unharmed_and_logged(file: &str, name: &str, function: &str, count: usize) {
    for outcome in unharmed(|| scenario(file, name)) {
        assert_eq!(outcome.log().count(function), count, "{outcome}");
    }
}

mod answers {
    use super::*;

    #[test]
    fn errno_is_the_drivers_or_the_programs_own() {
        for drivers_errno in ["0", "33"] {
            let run = || scenario("answers", "errno_values").env("MOCK_ERRNO", drivers_errno);
            let [outcome, ..] = unharmed(run);
            for log in ["/dev/full", "/no/such/folder/log"] {
                assert_eq!(run().way(Way::Preload).env("CLSHIM_LOG", log).succeeds().stdout, outcome.stdout, "{log}");
            }
        }
    }

    #[test]
    fn null_arguments_get_the_drivers_own_result() {
        for driver in [Driver::Pocl, Driver::Mock] {
            for outcome in unharmed(|| scenario("answers", "null_arguments").driver(driver)) {
                outcome.log().assert_contains("clCreateKernel(program#1, NULL) = CL_INVALID_VALUE\n");
            }
        }
    }

    #[test]
    fn what_the_driver_does_not_read_may_be_unreadable() {
        unharmed_and_logged("answers", "unreadable_arguments", "clEnqueueNDRangeKernel", 2);
    }

    #[test]
    fn a_failed_call_leaves_its_outputs_alone() {
        for driver in [Driver::Pocl, Driver::Mock] {
            unharmed(|| scenario("answers", "untouched_outputs").driver(driver));
        }
    }

    #[test]
    fn an_exception_from_a_callback_reaches_the_program() {
        let program = Build::program("harmless/throws.cpp").finish();
        for outcome in unharmed(|| Run::new(&program).driver(Driver::Mock)) {
            assert!(outcome.log().text.ends_with("clFinish(queue#1) = CL_SUCCESS\n"), "{outcome}");
        }
    }

    #[test]
    fn no_reference_is_kept_and_no_build_option_added() {
        unharmed(|| scenario("answers", "references").driver(Driver::Pocl));
    }
}

mod threads {
    use super::*;

    #[test]
    fn a_small_stack_is_enough() {
        // 16 KiB is the least that glibc gives. Code that is not optimised has far larger frames.
        let size = if cfg!(debug_assertions) { 64 << 10 } else { 16 << 10 };
        for outcome in unharmed(|| scenario("threads", "small_stack").env("STACK_SIZE", size.to_string())) {
            assert_eq!(outcome.log().count("clEnqueueNDRangeKernel"), 1, "{outcome}");
        }
    }

    #[test]
    fn start_up_fits_the_smallest_stack() {
        for way in Way::ALL {
            let run = scenario("threads", "small_stack").env("STACK_SIZE", "0").way(way);
            run.env("CLSHIM_TIMES", "maybe").succeeds().assert_one_message("CLSHIM_TIMES");
        }
    }

    #[test]
    fn first_calls_may_race() {
        unharmed_and_logged("threads", "racing_first_calls", "clGetPlatformIDs", 4);
    }

    #[test]
    fn a_thread_may_be_cancelled() {
        unharmed_and_logged("threads", "cancelled_threads", "clFinish", 1);
    }

    #[test]
    fn a_blocked_call_holds_up_no_other() {
        for way in Way::ALL {
            scenario("threads", "call_while_another_blocks").way(way).logged().env("CLSHIM_ENTRIES", "1").succeeds();
        }
    }

    #[test]
    fn lines_and_names_stay_apart_between_threads_and_processes() {
        const BUFFERS: usize = 2 * 4 * 200;
        let to_a_file = scenario("threads", "crowd").logged();
        let to_a_pipe = Run::new("sh").args(["-c", r#""$0" crowd 2>&1 | cat"#]).arg(program("threads"));
        let [to_a_file, to_a_pipe] = [to_a_file, to_a_pipe.driver(Driver::Mock).env("CLSHIM_LOG", "stderr")]
            .map(|run| run.way(Way::Preload).env("CLSHIM_THREADS", "1").succeeds());

        for text in [to_a_file.log().text, to_a_pipe.stdout] {
            // Each thread releases the buffer that it made, and no two buffers of a process share a name.
            let mut made = HashSet::new();
            let mut held = HashSet::new();
            for line in text.lines().filter(|line| line.contains("buffer#")) {
                let (thread, call) = line.split_once(' ').unwrap();
                if let Some(name) = call.strip_prefix("clCreateBuffer(context#1, flags=0, size=4) = ") {
                    assert!(made.insert((thread.split(':').next(), name)) && held.insert((thread, name)), "{line}");
                } else {
                    let name =
                        call.strip_prefix("clReleaseMemObject(").and_then(|rest| rest.strip_suffix(") = CL_SUCCESS"));
                    assert!(name.is_some_and(|name| held.remove(&(thread, name))), "{line}");
                }
            }
            assert_eq!((made.len(), held.len(), text.lines().count()), (BUFFERS, 0, 2 * BUFFERS + 8));
        }
    }

    #[test]
    fn the_first_call_may_come_in_a_forked_child() {
        unharmed_and_logged("threads", "first_call_in_child", "clFinish", 1);
    }

    #[test]
    fn forking_while_others_trace_neither_hangs_nor_repeats_a_line() {
        for outcome in unharmed(|| scenario("threads", "fork_while_tracing")) {
            let log = outcome.log();
            assert_eq!((log.count("clGetPlatformIDs"), log.count("clFinish")), (1, 40));
        }
    }

    #[test]
    fn the_process_may_exit_while_others_trace() {
        unharmed_and_logged("threads", "exit_while_tracing", "clFinish", 200);
    }
}

mod endings {
    use super::*;

    #[test]
    fn no_line_is_lost_to_a_sudden_end() {
        for name in ["quick_exit_call", "aborts", "faults", "killed"] {
            let alone = scenario("endings", name).finish();
            assert!(!alone.status.success());
            for way in Way::ALL {
                let outcome = scenario("endings", name).way(way).logged().finish();
                assert_same(&outcome, &alone);
                assert!(outcome.log().text.ends_with("clFinish(queue#1) = CL_SUCCESS\n"), "{outcome}");
            }
        }
    }

    #[test]
    fn the_line_on_entry_shows_the_call_that_crashed_or_hangs() {
        let run = || scenario("endings", "last_call").way(Way::Preload).logged().env("CLSHIM_ENTRIES", "1");
        let mut hanging = run().env("MOCK_BLOCK_IN", "clFinish").start();
        hanging.await_output("blocked");
        hanging.signal("KILL");
        let crashed = run().env("MOCK_CRASH_IN", "clFinish").finish();
        for (outcome, signal) in [(hanging.finish(), libc::SIGKILL), (crashed, libc::SIGSEGV)] {
            assert_eq!(outcome.status.signal(), Some(signal));
            assert!(outcome.log().text.ends_with("clFinish(queue#1) ...\n"), "{outcome}");
        }
    }

    #[test]
    fn calls_during_exit_are_forwarded_and_logged_and_none_is_added() {
        let run = || scenario("endings", "calls_during_exit").env("MOCK_CALLS", "arrived");
        let during_exit =
            |outcome: &Outcome| outcome.folder.read("arrived").split_once("clFlush\n").unwrap().1.to_owned();
        let expected = during_exit(&run().succeeds());
        for outcome in unharmed(run) {
            assert_eq!(during_exit(&outcome), expected, "{outcome}");
            // Once from the handler, once from the destructor.
            assert_eq!(outcome.log().count("clEnqueueNDRangeKernel"), 2);
        }
    }

    #[test]
    fn calls_as_a_thread_ends_are_logged() {
        unharmed_and_logged("endings", "calls_during_thread_exit", "clEnqueueNDRangeKernel", 1);
    }

    #[test]
    fn the_first_call_may_come_during_exit() {
        unharmed_and_logged("endings", "first_call_during_exit", "clFinish", 1);
    }

    #[test]
    fn the_library_may_be_unloaded() {
        let program = Build::program("harmless/unload.c").link(Link::Nothing).finish();
        for outcome in unharmed(|| Run::new(&program).arg("unload").driver(Driver::Mock)) {
            assert_eq!(outcome.log().functions(), ["clGetPlatformIDs"; 3], "{outcome}");
        }
    }
}

mod process {
    use super::*;

    #[test]
    fn descriptors_are_the_programs_own() {
        for name in ["closes_all", "replaces_all", "reopens_standard_streams", "executes_another", "clears_environment"]
        {
            unharmed_and_logged("process", name, "clFinish", 1);
        }
    }

    #[test]
    fn a_log_on_standard_error_stays_on_the_original_one() {
        for name in ["closes_all", "replaces_all", "replaces_standard_error"] {
            let outcome = scenario("process", name).way(Way::Preload).env("CLSHIM_LOG", "stderr").succeeds();
            assert!(outcome.stderr.ends_with("clFinish(queue#1) = CL_SUCCESS\n"), "{outcome}");
        }
    }

    #[test]
    fn a_relative_log_stays_put_when_the_folder_changes() {
        let outcome = scenario("process", "changes_folder").way(Way::Preload).env("CLSHIM_LOG", "log").succeeds();
        assert_eq!(Log::new(outcome.folder.read("log")).count("clFinish"), 1);
        assert!(!outcome.folder.join("elsewhere/log").exists());
    }

    #[test]
    fn no_handler_thread_or_low_descriptor_is_added() {
        unharmed_and_logged("process", "shows_state", "clFinish", 1);
    }

    #[test]
    fn a_broken_pipe_raises_no_signal() {
        let run = || scenario("process", "broken_pipe");
        assert_same(&run().way(Way::Preload).env("CLSHIM_LOG", "stderr").finish(), &run().succeeds());
    }

    #[test]
    fn a_limit_on_file_size_ends_the_log_and_not_the_program() {
        let run = || scenario("process", "limits_file_size");
        let outcome = run().way(Way::Preload).logged().succeeds();
        assert_eq!(outcome.stdout, run().succeeds().stdout);
        outcome.assert_one_message("too large");
        assert!(outcome.log().text.ends_with('\n'));
    }

    #[test]
    fn signals_and_a_full_pipe_lose_no_line() {
        let outcome =
            scenario("process", "interrupted_writes").way(Way::Preload).env("CLSHIM_LOG", "stderr").succeeds();
        assert!(outcome.stdout.ends_with(&"clFlush(queue#1) = CL_SUCCESS\n".repeat(4000)), "{outcome}");
    }

    #[test]
    fn a_process_that_makes_no_call_leaves_nothing() {
        let run = Way::ALL.into_iter().fold(scenario("process", "makes_no_call"), Run::way);
        let outcome = run.env("CLSHIM_LOG", "log").env("CLSHIM_MISSPELT", "1").succeeds();
        assert_eq!((outcome.folder.names(), &*outcome.stdout, &*outcome.stderr), (vec![], "", ""));
    }

    #[test]
    fn a_wrong_setting_or_an_unwritable_log_gets_one_message() {
        let run = || scenario("process", "shows_state");
        let alone = run().succeeds();
        for (variable, value, named) in [
            ("CLSHIM_LOGG", "stderr", "CLSHIM_LOGG"),
            ("CLSHIM_TIMES", "maybe", "CLSHIM_TIMES"),
            ("CLSHIM_FORMAT", "xml", "CLSHIM_FORMAT"),
            ("CLSHIM_FILTER", "clFinnish", "clFinnish"),
            ("CLSHIM_LOG", "/no/such/folder/log", "/no/such/folder/log"),
            ("CLSHIM_LOG", "/dev/full", "/dev/full"),
        ] {
            let outcome = Way::ALL.into_iter().fold(run(), Run::way).env(variable, value).succeeds();
            assert_eq!(outcome.stdout, alone.stdout);
            outcome.assert_one_message(named);
        }
    }

    #[test]
    fn a_set_id_process_ignores_the_variables() {
        let scratch = Scratch::new();
        let copy = scratch.join("set-id");
        // A child does the copying: a descriptor of ours could leak into another test's fork, and keep the file busy.
        Run::new("cp").arg(Build::program("harmless/process.c").link(Link::Clshim).finish()).arg(&copy).succeeds();
        let run = || Run::new(&copy).arg("shows_secure_mode").env("CLSHIM_LIBRARY", mock_driver()).logged().succeeds();

        let ordinary = run();
        assert_eq!((&*ordinary.stdout, ordinary.has_log()), ("0 Mock 0\n", true));

        let group = another_group(fs::metadata(&copy).unwrap().gid());
        chown(&copy, None, Some(group)).expect("this test needs root, or a user in two groups");
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o2750)).unwrap();
        let set_id = run();
        assert!(set_id.stdout.starts_with("1 "), "this test needs a file system that honours set-id bits: {set_id}");
        assert!(!set_id.stdout.contains("Mock") && !set_id.has_log() && set_id.stderr.is_empty(), "{set_id}");
    }
}
