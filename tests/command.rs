//! `clshim trace`, as a user runs it.

mod support;

use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use support::{Build, Driver, Link, Log, Run, command, library};

const NO_CALL: &str = "no OpenCL call was seen";

/// Makes each of its calls once, `clCreateBuffer` among them.
fn client() -> PathBuf {
    Build::program("ways_in/calls.c").finish()
}

fn trace(flags: &[&str]) -> Run {
    Run::clshim(["trace"]).args(flags).arg("--").driver(Driver::Mock)
}

fn trace_script(flags: &[&str], script: &str) -> Run {
    trace(flags).args(["sh", "-c", script]).env("CLIENT", client())
}

/// A script that runs the command itself, as `$CLSHIM`.
fn shell(script: &str) -> Run {
    Run::new("bash").args(["-c", script]).env("CLSHIM", command()).env("CLIENT", client()).driver(Driver::Mock)
}

fn runs_in(log: &str) -> usize {
    Log::new(log).count("clCreateBuffer")
}

#[test]
fn trace_logs_to_stderr_and_leaves_stdout_to_the_program() {
    let outcome = trace(&[]).arg(client()).driver(Driver::Pocl).succeeds();
    assert_eq!(outcome.stdout, Run::new(client()).succeeds().stdout);
    assert_eq!(runs_in(&outcome.stderr), 1, "{outcome}");
    assert!(!outcome.stderr.contains("clshim: "), "{outcome}");
}

#[test]
fn a_program_built_with_address_sanitizer_starts() {
    let program = Build::program("ways_in/calls.c").flag("-fsanitize=address").finish();
    let outcome = trace(&[]).arg(program).env("ASAN_OPTIONS", "detect_leaks=0").succeeds();
    assert_eq!(runs_in(&outcome.stderr), 1, "{outcome}");
}

#[test]
fn the_flag_empties_the_file_once_and_the_variable_appends() {
    let twice = r#""$CLIENT" && cd / && "$CLIENT""#;
    for (run, runs) in
        [(trace_script(&["-o", "a b"], twice), 2), (trace_script(&[], twice).env("CLSHIM_LOG", "a b"), 3)]
    {
        run.folder().write("a b", "clCreateBuffer() from before\n");
        let outcome = run.succeeds();
        assert_eq!((runs_in(&outcome.folder.read("a b")), outcome.stderr.as_str()), (runs, ""));
    }
}

#[test]
fn flags_add_up_and_win_over_their_variables() {
    let run = trace(&["-e", "clCreateBuffer", "-e", "clReleaseMem*", "--failures=no"]).arg(client());
    let outcome = run.envs(&[("CLSHIM_FILTER", "nonsense"), ("CLSHIM_FAILURES", "1")]).succeeds();
    assert_eq!(Log::new(&outcome.stderr).functions(), ["clCreateBuffer", "clReleaseMemObject"], "{outcome}");
}

#[test]
fn a_child_logs_to_the_commands_stderr_wherever_its_own_leads() {
    let script = r#"echo before >&2; parsed=$("$CLIENT" 2>&1); echo "$parsed"; "$CLIENT" 2>&- >&-; echo after >&2"#;
    let outcome = trace_script(&[], script).succeeds();
    assert_eq!(outcome.stdout.lines().count(), 1, "{outcome}");
    assert!(outcome.stderr.starts_with("before\n") && outcome.stderr.ends_with("\nafter\n"), "{outcome}");
    assert_eq!(runs_in(&outcome.stderr), 2, "{outcome}");
}

#[test]
fn the_log_may_be_a_pipe_that_the_program_closes() {
    let outcome = shell(r#""$CLSHIM" trace -o /dev/fd/7 -- sh -c '"$CLIENT" 7>data' 7>&1 >/dev/null | cat"#).succeeds();
    assert_eq!((runs_in(&outcome.stdout), outcome.folder.read("data").as_str()), (1, ""), "{outcome}");
}

#[test]
fn the_command_says_when_no_call_was_seen_and_leaves_nothing_behind() {
    let temporary = tempfile::tempdir().unwrap();
    let outcome = trace(&[]).arg("true").env("TMPDIR", temporary.path()).succeeds();
    assert!(outcome.stderr.contains(NO_CALL) && outcome.stdout.is_empty(), "{outcome}");
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);

    let outcome = trace(&["--failures"]).arg(client()).env("TMPDIR", "/no/such/folder").succeeds();
    assert_eq!(outcome.stderr, "");
}

#[test]
fn what_is_wrong_is_refused_before_the_program_starts() {
    for (run, cause) in [
        (trace(&["--format", "xml"]), r#"--format="xml": expected text or jsonl"#),
        (trace(&["-e", "clFinnish"]), "did you mean clFinish?"),
        (trace(&["--library", "./missing.so"]), "missing.so (--library or CLSHIM_LIBRARY) is not a file"),
        (trace(&[]).env("CLSHIM_LIBRARY", library()), "is clshim itself"),
        (trace(&[]).env("CLSHIM_LIBRARY", Build::library("loader/host.c").finish()), "has no clGetPlatformIDs"),
        (trace(&["-o", ""]), "--log is empty"),
        (trace(&["-o", "missing/log"]), "missing/log: No such file"),
        (trace(&[]).env("CLSHIM_LOG", "."), "Is a directory"),
        (trace(&["-o", "log"]).env("CLSHIM_TIMES", "maybe"), "CLSHIM_TIMES"),
        (trace(&[]).env("CLSHIM_FROMAT", "text"), "did you mean CLSHIM_FORMAT?"),
    ] {
        let outcome = run.args(["touch", "started"]).finish();
        assert!(outcome.stderr.contains(cause), "{outcome}");
        assert_eq!((outcome.status.code(), outcome.stderr.lines().count()), (Some(2), 1), "{outcome}");
        assert_eq!(outcome.folder.names(), [""; 0]);
    }
}

#[test]
fn a_program_that_cannot_run_gives_a_shells_status() {
    for (program, status, cause) in [
        ("missing", 127, "cannot run missing: No such file"),
        ("crlf", 127, "did you mean ./crlf?"),
        ("./crlf", 127, "interpreter"),
        ("./text", 126, "Permission denied"),
        ("/", 126, "it is a folder"),
        ("A=1", 127, "run sh -c"),
        ("ls -l", 127, "run sh -c"),
    ] {
        let run = trace(&[]).arg(program);
        run.folder().write("text", "");
        // Written by another process: a file that this one has open as it forks cannot be run.
        let path = run.folder().join("crlf");
        Run::new("sh").args(["-c", r#"printf '#!/bin/sh\r\n' >"$0" && chmod +x "$0""#]).arg(path).succeeds();
        let outcome = run.finish();
        assert!(outcome.stderr.contains(cause) && !outcome.stderr.contains(NO_CALL), "{outcome}");
        assert_eq!(outcome.status.code(), Some(status));
    }
}

#[test]
fn a_forgotten_name_for_the_log_does_not_cost_the_program() {
    for (word, status) in [("missing", 127), ("./input", 126), ("./app", 2)] {
        let run = trace(&["--output", "app"]).arg(word);
        run.folder().write("input", "");
        fs::set_permissions(run.folder().write("app", "precious"), Permissions::from_mode(0o755)).unwrap();
        let outcome = run.finish();
        assert_eq!((outcome.status.code(), &*outcome.folder.read("app")), (Some(status), "precious"), "{outcome}");
    }
}

#[test]
fn no_log_and_no_findings_replace_an_input_even_by_force() {
    let pack = fs::read(support::repository("tests/recording/format-1/run.clpack")).unwrap();
    let cases: [(&str, &str, &[u8]); 3] = [
        ("trace --force -o a.py -- cat ./a.py", "a.py", b"print()"),
        ("check --force --suppressions known -o known true", "known", b"leak:*"),
        ("check --force -o a.clpack a.clpack", "a.clpack", &pack),
    ];
    for (words, name, contents) in cases {
        let run = Run::clshim(words.split(' '));
        let file = run.folder().write(name, contents);
        let outcome = run.finish();
        assert!(outcome.status.code() == Some(2) && outcome.stderr.contains("it is also an input"), "{outcome}");
        assert_eq!(fs::read(file).unwrap(), contents);
    }
}

#[test]
fn a_log_in_the_file_of_the_programs_output_loses_no_line() {
    for name in ["/dev/stdout", "all"] {
        let script = format!(r#""$CLSHIM" trace -o {name} sh -c '"$CLIENT" >/dev/null && echo last' >all"#);
        let all = shell(&script).succeeds().folder.read("all");
        assert!(all.starts_with("clGetPlatformIDs(") && all.ends_with("\nlast\n") && runs_in(&all) == 1, "{all}");
    }
}

#[test]
fn a_log_named_jsonl_is_that_unless_a_format_is_given() {
    let first = |flags: &[&str]| trace(flags).arg(client()).succeeds().folder.read("a.jsonl").chars().next();
    assert_eq!(first(&["-o", "a.jsonl"]), Some('{'));
    assert_eq!(first(&["-o", "a.jsonl", "--format=text"]), Some('c'));
}

#[test]
fn a_driver_that_a_wrapper_preloads_is_traced() {
    let driver = Build::library("mock").flag("-Wl,--defsym=clIcdGetPlatformIDsKHR=clGetPlatformIDs").finish();
    let preloads = format!("libm.so.6 {}", driver.display());
    // Without the preloaded driver there would be no platform.
    let outcome = trace(&[]).arg(client()).drivers([""; 0]).env("LD_PRELOAD", &preloads).succeeds();
    assert_eq!(runs_in(&outcome.stderr), 1, "{outcome}");

    let too_late = trace(&[]).arg("env").arg(format!("LD_PRELOAD={preloads}")).arg(client()).succeeds();
    assert!(too_late.stderr.contains("put the wrapper first"), "{too_late}");
}

#[test]
fn arguments_input_and_exit_status_pass_through() {
    let words = ["trace", "sh", "-c", r#"cat; printf '[%s]' "$@"; exit 42"#, "sh", "-o", "", "a b", "--", "--help"];
    let outcome = Run::clshim(words).stdin("input").finish();
    assert_eq!((outcome.stdout.as_str(), outcome.status.code()), ("input[-o][][a b][--][--help]", Some(42)));
}

#[test]
fn the_command_dies_of_the_programs_signal() {
    for signal in [libc::SIGSEGV, libc::SIGPIPE, libc::SIGKILL] {
        let outcome = trace_script(&[], &format!("ulimit -c 0; kill -{signal} $$")).finish();
        assert_eq!((outcome.status.signal(), outcome.status.core_dumped()), (Some(signal), false), "{outcome}");
    }
}

#[test]
fn signals_sent_to_the_command_reach_the_program() {
    let script = r#"for s in USR1 ABRT; do trap "echo $s" $s; done; trap 'exit 7' TERM
        echo ready; while :; do sleep 0.01; done"#;
    let mut running = trace_script(&[], script).start();
    running.await_output("ready");
    for signal in ["USR1", "ABRT"] {
        running.signal(signal);
        running.await_output(signal);
    }
    running.signal("TERM");
    assert_eq!(running.finish().status.code(), Some(7));
}

#[test]
fn a_terminal_stops_the_job_and_interrupts_the_program_once_for_each_key() {
    let terminal = Build::program("command/terminal.c").link(Link::Nothing).flag("-lutil").finish();
    let outcome = Run::new(&terminal).arg(command()).arg("trace").arg(&terminal).succeeds();
    assert_eq!(outcome.stdout, "interrupts: 2\n");
}

#[test]
fn killing_the_command_kills_the_program() {
    let ((mut reader, output), (input, keyboard)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let temporary = tempfile::tempdir().unwrap();
    let run = trace_script(&[], "echo; read line; echo survived").env("TMPDIR", temporary.path());
    let running = run.with(|command| command.stdin(input).stdout(output)).start();
    reader.read_exact(&mut [0]).unwrap();
    running.signal("KILL");
    running.finish();
    drop(keyboard);
    assert_eq!(io::read_to_string(reader).unwrap(), "");
}

#[test]
fn the_program_inherits_closed_streams_and_ignored_and_blocked_signals() {
    // The first 32: the C library keeps the next for itself.
    let signals = r"sed -nE 's/^Sig(Ign|Blk):\s.{8}//p' /proc/self/status";
    for (setting, report) in [
        ("", signals),
        ("--ignore-signal=PIPE,CHLD,HUP --block-signal=USR1,TERM", signals),
        ("<&- 2>&- 7</dev/null", "ls /proc/self/fd"),
    ] {
        let with = shell(&format!(r#"env {setting} "$CLSHIM" trace -- {report}"#)).succeeds();
        assert_eq!(with.stdout, shell(&format!("env {setting} {report}")).succeeds().stdout, "{with}");
    }
}

#[test]
fn a_pipe_ends_when_the_program_closes_it() {
    let program = "exec >&- 7>&-; until [ -e ended ]; do sleep 0.01; done";
    shell(&format!(r#""$CLSHIM" trace -- sh -c '{program}' 7>&1 | (cat && touch ended)"#)).succeeds();
}

#[test]
fn the_users_own_variables_are_kept() {
    let folder = Run::clshim(["libdir"]).succeeds().stdout.trim().to_owned();
    let report = ["printenv", "LD_PRELOAD", "OPENCL_LAYERS", "LD_LIBRARY_PATH"];
    let theirs = [("LD_PRELOAD", "libm.so.6"), ("OPENCL_LAYERS", "a.so:b.so"), ("LD_LIBRARY_PATH", "")];
    // The inner command adds nothing more.
    let outcome = trace(&[]).arg(command()).arg("trace").args(report).envs(&theirs).succeeds();
    assert_eq!(
        outcome.stdout,
        format!("libm.so.6:{folder}/libOpenCL.so.1\na.so:b.so:{folder}/libOpenCL.so.1\n{folder}\n")
    );
}

#[test]
fn help_and_version_answer() {
    assert_eq!(Run::clshim(["--version"]).succeeds().stdout, format!("clshim {}\n", env!("CARGO_PKG_VERSION")));
    assert!(Run::clshim(["--help"]).succeeds().stdout.contains("clshim trace -- clinfo"));
    for setting in OpenCL::config::SETTINGS {
        for verb in setting.verbs {
            assert!(Run::clshim([verb, "--help"]).succeeds().stdout.contains(setting.variable), "{verb}");
        }
    }
}
