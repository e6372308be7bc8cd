//! `show --follow`, `--last`, and the numbers of launches.

use OpenCL::api::id;

use crate::support::made::Made;
use crate::support::{Driver, Run, Running, Scratch};
use crate::{calls, lines, numbers, record, show};

/// Follows a folder in which nothing has been recorded yet.
fn follower(flags: &[&str]) -> Running {
    let mut running = Run::clshim(["show", "--follow", "."]).args(flags).start();
    running.await_error("waiting for a process");
    running
}

/// Without the command, each process is a run of its own.
fn into(follower: &Running, scenario: &str, count: usize) -> Run {
    let run = Run::new(calls()).arg(scenario).env("CLSHIM_RECORD", follower.folder().path());
    run.env("COUNT", count.to_string()).driver(Driver::Mock)
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn following_gives_each_call_of_each_new_process_once() {
    for ring in ["", "16M"] {
        let mut following = follower(&["--threads"]);
        let start =
            |scenario, count| into(&following, scenario, count).env("CLSHIM_RUN", "all").env("CLSHIM_RING", ring);
        let mut first = start("in_two_halves", 5000).start();
        let others =
            [("threads", 500), ("short_threads", 300), ("forks", 0), ("then_kill", 50)].map(|it| start(it.0, it.1));
        following.await_output("global=[1]");
        others.into_iter().for_each(|run| _ = run.finish());
        first.folder().write("go", "");
        first.await_exit();
        let followed = following.finish();
        let whole = show(followed.folder.path(), &["--threads"]).stdout;
        assert!(
            sorted(&followed.stdout) == sorted(&whole) && whole.matches("global=[").count() == 13_355,
            "{}",
            followed.stderr
        );
        assert!(
            followed.status.success() && followed.stderr.contains("did not exit") && !followed.stderr.contains("ring")
        );
    }
}

#[test]
fn a_ring_is_followed_round_and_says_when_it_overtakes() {
    let mut following = follower(&[]);
    let mut program = into(&following, "in_two_halves", 40_000).env("CLSHIM_RING", "256K").start();
    following.await_output("global=[1]");
    following.signal("STOP");
    program.folder().write("go", "");
    program.await_exit();
    following.signal("CONT");
    let followed = following.finish();
    let found = numbers(&followed.stdout);
    assert!(found[0] == 1 && found[1] > 2 && found[1..].iter().copied().eq(found[1]..=40_000), "{}", found.len());
    assert!(followed.status.success() && followed.stderr.contains("overwrote calls before they were read"));

    let mut following = follower(&[]);
    let program = into(&following, "in_steps", 4000).env("CLSHIM_RING", "256K").start();
    for step in 1..=8 {
        following.await_output(&format!("global=[{}]", step * 4000));
        program.folder().write(&step.to_string(), "");
    }
    let followed = following.finish();
    assert!(
        numbers(&followed.stdout).into_iter().eq(1..=32_000) && !followed.stderr.contains("ring"),
        "{}",
        followed.stderr
    );
    assert!(show(followed.folder.path(), &[]).stderr.contains("has dropped its earlier calls"));
}

#[test]
fn the_last_seconds_count_back_from_the_last_call() {
    const SECOND: u64 = 1_000_000_000;
    let (folder, mut made) = (Scratch::new(), Made::new("app"));
    made.enter(id::clFinish, SECOND).call(id::clFlush, 2 * SECOND, 2 * SECOND);
    made.call(id::clRetainCommandQueue, 20 * SECOND, 20 * SECOND).call(
        id::clReleaseCommandQueue,
        25 * SECOND,
        99 * SECOND,
    );
    let file = folder.write("made.clrec", made.bytes());
    let names = |flags| lines(&file, flags).iter().map(|line| line["function"].to_string()).collect::<String>();
    assert_eq!(names(&["--last", "10s"]), r#""clRetainCommandQueue""clReleaseCommandQueue""clFinish""#);
    assert_eq!(names(&["--last", "1s", "--follow", "-e", "!sync"]), r#""clReleaseCommandQueue""#);
    let read = |words: &str| Run::clshim(words.split(' ')).arg(&file).succeeds();
    assert!(read("summary --last 10s").stdout.starts_with("app: 2 calls"));
    let exported = read("export --last 10s -o out.json").folder.read("out.json");
    assert!(exported.contains("clRetainCommandQueue") && !exported.contains("clFlush"));
}

#[test]
fn launches_keep_their_numbers_under_filters_and_have_none_after_a_gap() {
    let recorded = record(&["--timing"], "launches", 30).succeeds();
    let (run, all) = (recorded.folder.join("run"), lines(&recorded.folder.join("run"), &["--numbers"]));
    let launches: Vec<_> = all.iter().filter(|line| line["function"] == "clEnqueueNDRangeKernel").collect();
    assert!(launches.len() == 60 && launches.iter().all(|line| line["launch"] == line["args"]["global_work_size"][0]));
    let last = show(&run, &["--numbers", "--from", "1ns", "-e", "enqueue"]).stdout;
    assert!(last.contains("\nlaunch 30: clEnqueueNDRangeKernel(queue#1, kernel#1 \"step\", global=[30])"), "{last}");

    let paused = show(&record(&[], "paused", 0).succeeds().folder.join("run"), &["--numbers"]);
    assert!(!paused.stdout.contains("launch ") && paused.stderr.contains("cannot be numbered"), "{paused}");
}
