//! `clshim top`, on a terminal and as a stream.

use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::Duration;

use OpenCL::api::id;
use serde_json::{Value, json};

use crate::hangs::hangs;
use crate::support::made::Made;
use crate::support::{Driver, Run, Running, Scratch};
use crate::terminal::Terminal;

const SECOND: u64 = 1_000_000_000;

fn top(words: &str) -> Run {
    Run::clshim(["top"]).args(words.split(' ')).driver(Driver::Mock).env("MOCK_KERNEL_NS", "1000")
}

fn service() -> Running {
    let run = Run::clshim(["record", "--timing", "--ring", "4M", "-o", "run", "--"]).arg(hangs()).arg("service");
    run.driver(Driver::Mock).env("MOCK_KERNEL_NS", "1000").start()
}

fn is_before(screen: &str, first: &str, second: &str) -> bool {
    screen.find(first).zip(screen.find(second)).is_some_and(|(first, second)| first < second)
}

#[test]
fn the_figures_are_those_of_the_last_seconds() {
    let (folder, mut made) = (Scratch::new(), Made::new("app"));
    made.buffer(1, 4096).ran(SECOND, "old", [1, 1, SECOND]).enter(id::clFlush, SECOND).leave(SECOND, -5);
    made.ran(13 * SECOND, "long", [2 * SECOND, 2 * SECOND, 13 * SECOND]);
    made.ran(16 * SECOND, "short\x1b", [15 * SECOND, 15 * SECOND, 16 * SECOND]);
    made.enter(id::clFlush, 17 * SECOND).leave(17 * SECOND, -36).call(id::clFinish, 18 * SECOND, 20 * SECOND - 1);
    let file = folder.write("made.clrec", made.bytes());
    let json: Value = serde_json::from_str(&top("--format jsonl").arg(&file).succeeds().stdout).unwrap();
    let times: Vec<_> =
        json["kernels"].as_array().unwrap().iter().map(|it| json!([it["name"], it["device_ns"]])).collect();
    assert_eq!(times, [json!(["long", 3 * SECOND]), json!(["short\x1b", SECOND])]);
    assert_eq!(
        json["failures"],
        json!([{"function": "clFlush", "kernel": null, "status": "CL_INVALID_COMMAND_QUEUE", "count": 1}])
    );
    assert_eq!([&json["calls"], &json["memory_bytes"], &json["queues"][0]["device_ns"]], [2, 4096, 4 * SECOND]);

    let text = top("--once --last 1min --sort name").arg(&file).succeeds().stdout;
    assert!(
        text.starts_with("app (process 5, exited): 4 calls in its last 20.0 s; 4.00 KiB of device memory\n"),
        "{text}"
    );
    assert!(is_before(&text, "long", "old") && text.contains("short\\x1b") && text.contains("65%"), "{text}");
}

#[test]
fn the_screen_sorts_pauses_fits_any_size_and_is_given_back() {
    let service = service();
    let mut terminal = Terminal::start(top("--interval 20ms").arg(service.folder().join("run")), 100, 30);
    let parts = ["Kernels", "device to host", "queue#1", "CL_INVALID_MEM_OBJECT", "4 B of device memory", "q quit"];
    terminal
        .await_screen(|screen| parts.iter().all(|part| screen.contains(part)) && is_before(screen, "quick", "after"));
    terminal.press("ss");
    terminal.await_screen(|screen| screen.contains("by name") && is_before(screen, "after", "quick"));
    terminal.press("p");
    let paused = terminal.await_screen(|screen| screen.contains("PAUSED") && screen.ends_with("Tab enlarge a part\n"));
    thread::sleep(Duration::from_millis(100));
    let heading = |screen: &str| screen.lines().next().unwrap().to_owned();
    assert_eq!(heading(&terminal.await_screen(|_| true)), heading(&paused));
    terminal.press("p\t");
    terminal.await_screen(|screen| heading(screen) != heading(&paused) && !screen.contains("Transfers"));
    for (columns, rows) in [(1, 1), (3, 2), (12, 4)] {
        terminal.resize(columns, rows);
        terminal.await_screen(|screen| screen.lines().last().unwrap().starts_with('q'));
    }
    terminal.resize(34, 9);
    terminal
        .await_screen(|screen| screen.contains("launches") && screen.contains("quick") && screen.contains("q quit"));
    terminal.press("q");
    terminal.await_restored("");
    assert!(terminal.running.await_exit().success());

    for (name, signal) in [("TERM", libc::SIGTERM), ("HUP", libc::SIGHUP)] {
        let mut terminal = Terminal::start(top("--last 1s").arg(service.folder().join("run")), 80, 24);
        terminal.await_screen(|screen| screen.contains("q quit"));
        terminal.running.signal(name);
        terminal.await_restored("");
        assert_eq!(terminal.running.await_exit().signal(), Some(signal));
    }
}

#[test]
fn a_started_program_keeps_its_output_and_its_status() {
    let start = |temporary: &Scratch| {
        let run = top("--interval 20ms --").arg(hangs()).arg("service").env("TMPDIR", temporary.path());
        let terminal = Terminal::start(run.env("CLSHIM_DEBUG", "1"), 100, 40);
        terminal.await_screen(|screen| screen.contains("\nserving\nto standard error\n") && screen.contains("quick"));
        terminal
    };
    let temporary = Scratch::new();
    let mut terminal = start(&temporary);
    terminal.running.folder().write("go", "");
    let printed = terminal.await_restored("Failing calls");
    assert!(printed.contains("\x1b[31mserving\x1b[0m\nto standard error\nfinished\n"), "{printed:?}");
    assert!(is_before(&printed, "clshim: ", "serving") && printed.contains("exited"), "{printed}");
    assert_eq!(terminal.running.await_exit().code(), Some(3));

    for key in [Some("q"), Some("\x03"), None] {
        let mut terminal = start(&temporary);
        match key {
            Some(key) => terminal.press(key),
            None => terminal.running.signal("TERM"),
        }
        terminal.await_restored("to standard error\n");
        let status = terminal.running.await_exit();
        assert!(if key.is_some() { status.success() } else { status.signal() == Some(libc::SIGTERM) }, "{status}");
    }
    assert_eq!(temporary.names(), [""; 0]);
}

#[test]
fn a_stream_has_only_snapshots_and_takes_in_new_processes() {
    let script = r#""$0" service; rm go; "$0" service"#;
    let mut running = top("--format jsonl --interval 20ms -- sh -c").arg(script).arg(hangs()).start();
    for seen in [r#""state":"running""#, r#""state":"exited","memory_bytes":0},{"pid""#] {
        running.await_output(seen);
        running.folder().write("go", "");
    }
    let outcome = running.finish();
    let snapshots: Vec<Value> = outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let last = snapshots.last().unwrap();
    assert!(last["has_ended"] == true && last["processes"].as_array().unwrap().len() == 2, "{last}");
    assert!(last["kernels"][0]["name"] == "quick" && last["kernels"][0]["max_ns"] == 1000, "{last}");
    assert!(outcome.status.code() == Some(3) && outcome.stderr.matches("finished").count() == 2, "{outcome}");
}

#[test]
fn mistakes_are_told_what_to_do() {
    for (words, advice) in [
        ("--once ./app", "put -- before it"),
        ("--once .", "holds no recording"),
        ("--timing .", "only to a program that top starts"),
        ("--interval 0 .", "from 10ms"),
    ] {
        let outcome = top(words).finish();
        assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(advice), "{outcome}");
    }
}
