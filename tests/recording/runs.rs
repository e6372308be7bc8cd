//! Every call gets into the recording, however the program runs and ends.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::support::{Driver, Run, Scratch, command};
use crate::{calls, files_of, lines, numbers, record, show, size_of};

fn up_to(count: usize) -> Vec<usize> {
    (1..=count).collect()
}

#[test]
fn show_prints_what_the_live_log_did() {
    for flags in [&["--times", "--threads", "--entries"][..], &["--format", "jsonl"], &["--failures"]] {
        let run = Run::clshim(["trace", "--timing", "-o", "log"]).args(flags).arg("--").arg(calls()).arg("variety");
        let outcome = run.env("COUNT", "100").env("CLSHIM_RECORD", "run").driver(Driver::Mock).succeeds();
        let log = outcome.folder.read("log");
        assert!(log.lines().count() > 100);
        assert!(show(&outcome.folder.join("run"), flags).stdout == log, "{flags:?}");
    }
}

#[test]
fn the_short_way_records_what_the_long_one_logs() {
    let recorded = record(&[], "variety", 2000).succeeds();
    let logged = Run::new(calls()).arg("variety").env("COUNT", "2000").driver(Driver::Mock).logged().succeeds();
    let (shown, log) = (show(&recorded.folder.join("run"), &[]).stdout, logged.log().text);
    assert!(log.lines().count() > 18_000);
    shown.lines().zip(log.lines()).for_each(|(shown, logged)| assert_eq!(shown, logged));
    assert_eq!(shown.len(), log.len());
}

#[test]
fn a_recording_is_its_owners_alone_and_small() {
    let outcome = record(&[], "launches", 200_000).succeeds();
    let run = outcome.folder.join("run");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&run), mode(&files_of(&run)[0])), (0o700, 0o600));
    assert_eq!(outcome.stdout, "finished\n");
    assert!(outcome.stderr.contains("from 1 process in run;"), "{outcome}");
    assert!(size_of(&run) < 200_000 * 32 + (2 << 20));
    assert!(numbers(&show(&run, &[]).stdout) == up_to(200_000));
}

#[test]
fn no_ending_loses_a_call() {
    for (scenario, code, signal) in
        [("then_exit", Some(3), None), ("then_abort", None, Some(6)), ("then_kill", None, Some(9))]
    {
        let outcome = record(&[], scenario, 5000).finish();
        assert_eq!((outcome.status.code(), outcome.status.signal()), (code, signal), "{outcome}");
        assert!(!outcome.stderr.contains("OpenCL"), "{outcome}");
        let shown = show(&outcome.folder.join("run"), &[]);
        assert!(numbers(&shown.stdout) == up_to(5000) && shown.stdout.ends_with("clFinish(queue#1) = CL_SUCCESS\n"));
        assert!(shown.stderr.contains("did not exit: it crashed") && shown.stderr.lines().count() == 1, "{shown}");
    }
    assert_eq!(show(&record(&[], "launches", 1).succeeds().folder.join("run"), &[]).stderr, "");
}

#[test]
fn a_crash_inside_opencl_is_shown_with_the_calls_before_it() {
    let outcome = record(&[], "launches", 20_000).env("MOCK_CRASH_IN", "clFinish").finish();
    assert_eq!(outcome.status.signal(), Some(11));
    assert!(outcome.stderr.contains("was inside OpenCL:\n"), "{outcome}");
    assert_eq!(numbers(&outcome.stderr), [19_997, 19_998, 19_999, 20_000]);
    assert!(outcome.stderr.contains("clshim:   clFinish(queue#1) = ? (did not return)\n"), "{outcome}");
    assert_eq!(lines(&outcome.folder.join("run"), &["-e", "clFinish"])[0]["phase"], "unfinished");
}

#[test]
fn a_crash_is_shown_although_the_script_around_it_succeeds() {
    let run = Run::clshim(["record", "sh", "-c", r#""$0" launches; true"#])
        .arg(calls())
        .env("COUNT", "10")
        .driver(Driver::Mock);
    let outcome = run.env("MOCK_CRASH_IN", "clFinish").succeeds();
    assert!(outcome.stderr.contains("clshim:   clFinish(queue#1) = ? (did not return)\n"), "{outcome}");
}

#[test]
fn a_crash_between_calls_is_shown_with_the_last_ones() {
    let outcome = record(&[], "then_crash", 100).finish();
    assert!(
        outcome.status.signal() == Some(11) && outcome.stderr.contains("crashed between OpenCL calls"),
        "{outcome}"
    );
    assert_eq!(numbers(&outcome.stderr), [98, 99, 100]);
}

#[test]
fn a_rate_without_its_sign_gets_a_hint() {
    let outcome = record(&["--timing", "16"], "launches", 1).finish();
    assert!(outcome.status.code() == Some(2) && outcome.stderr.contains("as in --timing=16"), "{outcome}");
}

#[test]
fn sigkill_at_any_moment_leaves_every_completed_call() {
    for round in 0..crate::files::rounds(12) {
        let ring = if round % 2 == 0 { "" } else { "256K" };
        let run = Run::new(calls()).arg("endless").env("CLSHIM_RECORD", "run").env("CLSHIM_RING", ring);
        let mut running = run.driver(Driver::Mock).start();
        running.await_output("running");
        std::thread::sleep(Duration::from_micros(OpenCL::trace::mix_bits(round) >> 49));
        running.signal("KILL");
        let outcome = running.finish();
        let done = usize::from_ne_bytes(fs::read(outcome.folder.join("done")).unwrap().try_into().unwrap());
        let shown = show(&outcome.folder.join("run"), &[]);
        let found = numbers(&shown.stdout);
        assert!(found.is_sorted_by(|a, b| a + 1 == *b) && found.last() >= Some(&done), "round {round}");
        assert!(found[0] == 1 || !ring.is_empty());
        assert!(!shown.stderr.contains("missing"), "{shown}");
    }
}

#[test]
fn threads_are_merged_by_time() {
    let outcome = record(&[], "threads", 500).succeeds();
    let launches = lines(&outcome.folder.join("run"), &["-e", "enqueue"]);
    let threads: BTreeSet<_> = launches.iter().map(|line| line["tid"].as_u64()).collect();
    assert_eq!((threads.len(), launches.len()), (16, 8000));
    let entries = show(&outcome.folder.join("run"), &["--format=jsonl", "--entries"]).stdout;
    let times = entries.lines().filter(|line| line.contains(r#""phase":"entry""#));
    assert!(times.map(|line| line.split(r#""time":"#).nth(1).unwrap().split(',').next()).is_sorted());
}

#[test]
fn short_lived_threads_cost_neither_memory_nor_disk() {
    let outcome = record(&[], "short_threads", 5000).succeeds();
    assert!(outcome.stdout.trim().parse::<u32>().unwrap() < 1024, "{outcome}");
    assert!(size_of(&outcome.folder.join("run")) < 1 << 20);
    assert!(numbers(&show(&outcome.folder.join("run"), &[]).stdout) == up_to(5000));
}

#[test]
fn forks_have_files_of_their_own_and_merge() {
    let outcome = record(&[], "forks", 0).succeeds();
    let run = outcome.folder.join("run");
    assert_eq!((numbers(&show(&run, &[]).stdout), files_of(&run).len()), (up_to(4), 3));
    let child = lines(&run, &["-e", "enqueue"])[1]["pid"].to_string();
    assert_eq!(numbers(&show(&run, &["--process", &child]).stdout), [2]);
    let refused = Run::clshim(["show", "--process", "1"]).arg(&run).finish();
    assert!(
        refused.status.code() == Some(2) && refused.stderr.contains("has no process 1; it has process"),
        "{refused}"
    );
}

#[test]
fn mpi_ranks_merge_whoever_starts_whom() {
    let mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated", "-n", "8"];
    let record = [command().to_str().unwrap(), "record", "-o", "run", "--"];
    let variable = ["env", "CLSHIM_RECORD=run"];
    for words in [[&mpirun[..], &record].concat(), [&record[..], &mpirun].concat(), [&variable[..], &mpirun].concat()] {
        // `mpirun` would otherwise make calls of its own, to list the machine's devices.
        let run = Run::new(words[0]).env("HWLOC_COMPONENTS", "-opencl");
        let outcome = run.args(&words[1..]).arg(calls()).arg("ranks").driver(Driver::Mock).succeeds();
        let (run, shown) = (outcome.folder.join("run"), show(&outcome.folder.join("run"), &[]));
        assert_eq!((numbers(&shown.stdout).len(), files_of(&run).len(), &*shown.stderr), (21, 7, ""), "{outcome}");
        assert_eq!(numbers(&show(&run, &["--rank", "7"]).stdout), up_to(3));
    }
}

#[test]
fn runs_in_one_folder_are_kept_apart() {
    let folder = Scratch::new();
    for (count, name) in [(1, "first"), (2, "first"), (3, ""), (4, "")] {
        record(&["-o", folder.path().to_str().unwrap()], "launches", count).env("CLSHIM_RUN", name).succeeds();
    }
    let latest = show(folder.path(), &[]);
    assert_eq!(numbers(&latest.stdout), up_to(4));
    assert!(
        latest.stderr.contains("choose an earlier one with --run: ") && latest.stderr.contains("), first (/"),
        "{latest}"
    );
    assert_eq!(numbers(&show(folder.path(), &["--run", "first"]).stdout), [1, 1, 2]);
}

#[test]
fn two_runs_in_one_folder_are_compared_and_one_with_itself_is_pointed_out() {
    let folder = Scratch::new();
    for (count, name) in [(1, "good"), (2, "bad")] {
        record(&["-o", folder.path().to_str().unwrap(), "--run", name], "launches", count).succeeds();
    }
    let diff = || Run::clshim(["diff"]).arg(folder.path());
    let compared = diff().arg("--before-run=good").finish();
    assert!(compared.status.code() == Some(1) && compared.stdout.contains("global=[2]"), "{compared}");
    let twice = diff().arg(folder.path()).succeeds();
    assert!(twice.stderr.contains("both sides are the same run"), "{twice}");
}

#[test]
fn the_variable_may_be_a_switch_but_the_flag_names_a_folder() {
    let folders = |run: Run| run.driver(Driver::Mock).succeeds().folder.names();
    let direct = |word| Run::new(calls()).arg("launches").env("CLSHIM_RECORD", word);
    assert_eq!(folders(direct("1")), ["clshim-recording"]);
    assert!(folders(direct("off")).is_empty());
    assert_eq!(folders(Run::clshim(["record", "-o", "0"]).arg(calls()).arg("launches")), ["0"]);
}

#[test]
fn a_reader_tells_when_the_other_default_folder_is_newer() {
    let recorded = Run::clshim(["record", "--results"]).arg(calls()).arg("launches").driver(Driver::Mock).succeeds();
    let here = |run: Run| run.driver(Driver::Mock).with(|it| it.current_dir(recorded.folder.path())).succeeds();
    assert!(here(Run::clshim(["replay"])).stdout.contains("the replay matches the capture"));
    here(Run::clshim(["capture"]).arg(calls()).arg("launches"));
    let shown = here(Run::clshim(["show"]));
    assert_eq!(
        shown.stderr,
        "clshim: reading clshim-recording, although clshim-capture is newer; name that folder to read it\n"
    );
}

#[test]
fn a_ring_keeps_the_latest_calls_with_their_names() {
    let outcome = record(&["--ring", " 256 kb"], "launches", 50_000).succeeds();
    let shown = show(&outcome.folder.join("run"), &[]);
    let found = numbers(&shown.stdout);
    assert!(found.len() > 7000 && up_to(50_000).ends_with(&found) && found[0] > 1, "{}", found.len());
    assert!(size_of(&outcome.folder.join("run")) <= (256 + 64) << 10);
    assert!(shown.stderr.contains("has dropped its earlier calls"), "{}", shown.stderr);
}

#[test]
fn pauses_ranges_filters_and_windows_work() {
    let outcome = record(&[], "paused", 0).succeeds();
    let run = outcome.folder.join("run");
    let shown = show(&run, &[]).stdout;
    assert!(shown.starts_with("clshim_range_begin(\"solve\")\n") && shown.ends_with("clshim_range_end()\n"), "{shown}");
    assert_eq!(numbers(&shown), [2, 3, 6]);
    let times: Vec<_> = lines(&run, &[]).iter().map(|line| line["time"].as_f64().unwrap()).collect();
    let before_last = format!("{}ms", (times[3] - times[0] - 0.1) * 1000.0);
    assert_eq!(numbers(&show(&run, &["--from", &before_last]).stdout), [6]);
    assert_eq!(numbers(&show(&run, &["--to", &before_last]).stdout), [2, 3]);

    let filtered = record(&["-e", "sync,clSetKernelArg"], "launches", 9).succeeds();
    assert_eq!(show(&filtered.folder.join("run"), &[]).stdout, "clFinish(queue#1) = CL_SUCCESS\n");
}

#[test]
fn a_pause_leaves_ranges_paired() {
    let outcome = record(&[], "straddling", 0).succeeds();
    let shown = show(&outcome.folder.join("run"), &[]).stdout.replace("clshim_", "").replace('\n', " ");
    let inner = r#"marker("between") range_begin("ends in it") range_end() marker("after")"#;
    assert_eq!(shown, format!(r#"range_begin("whole") {inner} range_end() "#));
}

#[test]
fn without_room_the_recording_stops_and_the_program_runs_on() {
    let run = Run::new("bash").args(["-c", r#"ulimit -f 400 && exec "$0" launches"#]).arg(calls());
    let outcome = run.env("COUNT", "50000").env("CLSHIM_RECORD", "run").driver(Driver::Mock).succeeds();
    assert_eq!((&*outcome.stdout, outcome.stderr.lines().count()), ("finished\n", 1), "{outcome}");
    assert!(outcome.stderr.contains("stops here: File too large"), "{outcome}");
    let shown = show(&outcome.folder.join("run"), &[]);
    let found = numbers(&shown.stdout);
    assert!(found.len() > 5000 && found == up_to(found.len()));
    assert!(
        shown.stderr.contains("stopped early: the disk was full") && shown.stderr.lines().count() == 1,
        "{}",
        shown.stderr
    );
}

#[test]
fn a_ring_that_finds_no_room_has_dropped_nothing() {
    let run = Run::new("bash").args(["-c", r#"ulimit -f 400 && exec "$0" launches"#]).arg(calls()).env("COUNT", "9");
    let outcome = run.env("CLSHIM_RECORD", "run").env("CLSHIM_RING", "1M").driver(Driver::Mock).succeeds();
    let shown = show(&outcome.folder.join("run"), &[]);
    assert!(shown.stderr.contains("stopped early") && !shown.stderr.contains("dropped"), "{shown}");
}

#[test]
fn a_files_name_for_a_recording_is_refused_with_the_step_that_makes_that_file() {
    for (verb, name, step) in [
        ("profile", "out.json", "summary FOLDER --format json > out.json"),
        ("record", "Report.HTML", "export FOLDER -o Report.HTML"),
        ("capture", "bug.clpack", "pack FOLDER -o bug.clpack"),
    ] {
        let run = |name: &str| Run::clshim([verb, "-o", name]).arg(calls()).arg("launches").driver(Driver::Mock);
        let refused = run(name).finish();
        assert!(refused.status.code() == Some(2) && refused.stderr.contains(step), "{refused}");
        assert!(refused.stdout.is_empty() && !refused.folder.join(name).exists(), "{refused}");
        let meant = run(&format!("{name}/")).succeeds();
        assert_eq!(numbers(&show(&meant.folder.join(name), &[]).stdout), up_to(3));
    }
}

#[test]
fn a_folder_that_cannot_be_used_is_refused_before_the_program_starts() {
    for (flags, reason) in
        [(["-o", "/etc/passwd"], "it is a file"), (["-o", "/proc/x"], "/proc/x"), (["--ring", "1k"], "256K")]
    {
        let outcome = record(&flags, "launches", 1).finish();
        assert!(
            outcome.status.code() == Some(2) && outcome.stdout.is_empty() && outcome.stderr.contains(reason),
            "{outcome}"
        );
    }
    let idle = Run::clshim(["record", "--", "true"]).succeeds();
    assert!(idle.folder.names().is_empty() && idle.stderr.contains("no OpenCL call was seen"), "{idle}");
}
