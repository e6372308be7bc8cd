//! `clshim export`: traces against Perfetto's schema and each other, and the report in Chromium.
#![cfg(target_os = "linux")]

#[path = "export/browser.rs"]
mod browser;
#[path = "export/memory_access.rs"]
mod memory_access;
mod support;

use std::path::{Path, PathBuf};

use OpenCL::api::{Kind, cl, id, notices};
use OpenCL::trace::{Object, record};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use browser::Page;
use support::made::Made;
use support::{Build, Driver, Link, Outcome, Run, Scratch, command, python_of, repository};

const HOSTILE: &str = "</script><img src=x onerror=\"throw 1\"><!--<script>'\\\n\u{2028}${1}";

fn export(recording: &Path, name: &str, flags: &[&str]) -> Outcome {
    let outcome = Run::clshim(["export", "-o", name]).arg(recording).args(flags).finish();
    assert_eq!(outcome.status.code(), Some(if outcome.stderr.contains("is damaged") { 2 } else { 0 }), "{outcome}");
    outcome
}

fn report(recording: &Path, flags: &[&str]) -> Page {
    Page::open(&export(recording, "report.html", flags).folder.join("report.html"))
}

fn saved(made: &mut Made) -> Scratch {
    let folder = Scratch::new();
    folder.write("made.clrec", made.bytes());
    folder
}

/// What both trace formats hold. Reading it proves them valid and alike.
struct Trace(Value);

impl Trace {
    fn of(recording: &Path, flags: &[&str]) -> Self {
        let exports = ["a.pftrace", "a.json"].map(|name| (export(recording, name, flags), name));
        let files: Vec<PathBuf> = exports.iter().map(|(outcome, name)| outcome.folder.join(name)).collect();
        let reader = Run::new(python_of("perfetto")).arg(repository("tests/export/read_trace.py"));
        Self(serde_json::from_str(&reader.args(files).succeeds().stdout).unwrap())
    }

    /// In the order of time.
    fn with(&self, key: &str, value: &str) -> Vec<&Value> {
        self.0["slices"].as_array().unwrap().iter().filter(|slice| slice[key] == value).collect()
    }

    fn spans(&self, track: &str) -> Vec<(&str, u64, u64)> {
        let slices = self.with("track", track).into_iter();
        slices.map(|slice| (slice["name"].as_str().unwrap(), time(slice, "start"), time(slice, "end"))).collect()
    }

    /// Each level's time and bytes.
    fn memory(&self) -> Vec<[u64; 2]> {
        self.0["memory"].as_array().unwrap().iter().map(|level| [1, 2].map(|at| level[at].as_u64().unwrap())).collect()
    }
}

fn time(slice: &Value, key: &str) -> u64 {
    slice[key].as_u64().unwrap()
}

fn is_inside(inner: &Value, outer: &Value) -> bool {
    time(outer, "start") < time(inner, "start") && time(inner, "end") <= time(outer, "end")
}

fn heat() -> Run {
    let program = Build::program("export/heat.c").link(Link::Clshim).finish();
    Run::clshim(["record", "-o", "run", "--timing", "--"]).arg(program)
}

#[test]
fn a_real_run_as_traces() {
    let run = heat().succeeds();
    let trace = Trace::of(&run.folder.join("run"), &[]);

    let shown = Run::clshim(["show", "-e", "!marker"]).arg(run.folder.join("run")).succeeds().stdout;
    let slices = ["call", "callback", "command"].map(|category| trace.with("category", category)).concat();
    let mut lines: Vec<_> = slices.iter().map(|slice| slice["args"]["call"].as_str().unwrap()).collect();
    let mut shown: Vec<_> = shown.lines().collect();
    lines.sort_unstable();
    shown.sort_unstable();
    assert_eq!(lines, shown);

    let one = |name| trace.with("name", name)[0];
    assert!(one("ready")["process"].as_str().unwrap().starts_with("heat, process "));
    assert!(is_inside(one("clCreateKernel"), one("build_callback")));
    assert!(is_inside(one("build_callback"), one("clBuildProgram")));
    assert!(is_inside(one("clFinish"), one("frame 0")) && is_inside(one("clEnqueueReadBuffer"), one("save")));
    assert_ne!(one("clFinish")["track"], one("clEnqueueReadBuffer")["track"]);

    for (command, enqueue, queue, count) in
        [("diffuse", "clEnqueueNDRangeKernel", "queue#1", 16), ("ReadBuffer", "clEnqueueReadBuffer", "queue#2", 4)]
    {
        let (commands, calls) = (trace.with("name", command), trace.with("name", enqueue));
        assert_eq!([commands.len(), calls.len()], [count; 2]);
        for (command, call) in commands.into_iter().zip(calls) {
            assert_eq!(command["track"], queue);
            assert_eq!(command["enqueue"], json!([call["track"], enqueue, call["start"]]));
        }
    }
    assert_eq!(one("ReadBuffer")["args"]["bytes"], 4 << 20);
    let mebibytes: Vec<_> = trace.memory().iter().map(|[_, bytes]| bytes >> 20).collect();
    assert!(mebibytes.len() == 12 && mebibytes.starts_with(&[4, 8, 12]) && mebibytes.ends_with(&[8, 4, 0]));

    Run::clshim(["pack", "run"]).with(|command| command.current_dir(run.folder.path())).succeeds();
    assert_eq!(Trace::of(&run.folder.join("run.clpack"), &[]).0, trace.0);
}

#[test]
fn a_real_run_as_a_report() {
    let run = heat().succeeds();
    let mut page = report(&run.folder.join("run"), &[]);
    assert!(page.text("h1").ends_with("/heat"));
    assert_eq!(page.text("#notices"), "");
    assert!(page.place_of("memory").is_some() && page.place_of("failed").is_none());

    let summary = Run::clshim(["summary", "--format", "json"]).arg(run.folder.join("run")).succeeds().stdout;
    let summary: Value = serde_json::from_str(&summary).unwrap();
    assert!(page.text("#totals").contains(&format!("Calls{}Threads", summary["calls"])));
    let tables = page.text("#summary");
    for cells in
        ["diffuse1024×102416", "clEnqueueReadBufferdevice to host416.0 MiB", "queue#2device#1 pthread", "save4"]
    {
        assert!(tables.contains(cells) && !tables.contains("undefined") && !tables.contains("NaN"), "{tables}");
    }
    page.eval("document.querySelector('#summary > :last-child th:nth-child(2)').click()");
    assert_eq!(page.text("#summary > :last-child td"), "clSetKernelArg");

    assert_eq!(page.strokes("bezierCurveTo"), 25, "an arrow for each command");
    let whole = page.text("#shown");
    let (name, line) = page.find("DIFFUSE");
    assert_eq!(name, "diffuse");
    assert!(line.starts_with(r#"device: clEnqueueNDRangeKernel(queue#1, kernel#1 "diffuse""#), "{line}");
    let found = page.text("#shown");
    assert_ne!(found, whole);

    let (x, y) = page.place_of("range").unwrap();
    page.mouse(x, y, json!({ "type": "mouseMoved" }));
    let range = page.text("#details b");
    assert!(range.starts_with("frame ") || range == "save", "{range}");
    page.mouse(x, y, json!({ "type": "mouseWheel", "deltaX": 0, "deltaY": -500 }));
    page.until(&format!("document.querySelector('#shown').value != {found:?}"));
    let zoomed = page.text("#shown");
    for (step, shift) in [("mousePressed", 0.0), ("mouseMoved", -100.0), ("mouseReleased", -100.0)] {
        page.mouse(600.0 + shift, y, json!({ "type": step, "button": "left" }));
    }
    let moved = page.text("#shown");
    assert!(moved != zoomed && moved.split(" from ").next() == zoomed.split(" from ").next(), "{zoomed}, {moved}");
    page.eval("document.querySelector('#fit').click()");
    assert_eq!(page.text("#shown"), whole);
}

#[test]
fn a_profile_has_a_flame_graph_folded_stacks_and_advice_that_leads_to_the_timeline() {
    let run = Run::clshim(["profile", "-o", "run"]).arg(Build::program("summary/habits.c").finish());
    let run = run.args(["idle_device", "bad"]).driver(Driver::Mock).env("MOCK_KERNEL_NS", "3000000").succeeds();
    let recording = run.folder.join("run");
    let folded = std::fs::read_to_string(export(&recording, "run.folded", &[]).folder.join("run.folded")).unwrap();
    let on_device = folded.lines().find(|line| line.ends_with(" 30000000")).unwrap_or_else(|| panic!("{folded}"));
    assert!(on_device.starts_with("clshim profile;main (habits.c:"), "{folded}");
    assert!(on_device.contains(";launch (habits.c:17);clEnqueueNDRangeKernel;count on the device "), "{folded}");

    let mut page = report(&recording, &[]);
    page.eval(
        "Object.assign(document.querySelector('select'), { value: 'Device time' }).dispatchEvent(new Event('change'))",
    );
    page.eval("document.querySelector('.flame .device').dispatchEvent(new Event('pointerenter'))");
    assert_eq!(page.text(".flame-caption"), "count on the device: 30.0 ms, 100.0%");
    page.eval("document.querySelector('.flame .device').click()");
    assert_eq!(page.text(".flame .above"), "clEnqueueNDRangeKernel");

    let whole = page.text("#shown");
    assert!(page.text(".where").starts_with("launch (habits.c:17)queue#1"));
    page.eval("document.querySelector('.where a').click()");
    page.until(&format!("document.querySelector('#shown').value != {whole:?}"));

    let stackless = saved(Made::new("app").call(id::clFinish, 1, 2));
    let refused = Run::clshim(["export", "-o", "run.folded"]).arg(stackless.path()).finish();
    assert!(refused.status.code() == Some(2) && refused.stderr.contains("has no stacks"), "{refused}");
}

#[test]
fn the_report_says_what_its_figures_leave_out() {
    let program = Build::program("recording/timing.c").finish();
    let run = Run::clshim(["record", "-o", "run", "--timing", "-e", "enqueue", "--"]).arg(program).arg("no_wait");
    let run = run.driver(Driver::Mock).succeeds();
    let mut page = report(&run.folder.join("run"), &[]);
    assert!(page.text("#notices").contains("left calls out of this recording"));
    assert!(page.text("#summary").contains("maxtimedoften110,000"));
}

#[test]
fn the_report_gives_the_advice() {
    let mut made = Made::new("app");
    for time in (1..=100).map(|round| round * 1_000_000) {
        let buffer = Object { kind: Kind::Buffer, serial: time };
        made.buffer(time, 4096).record(record::entry(id::clReleaseMemObject), time, |out| out.object(buffer));
        made.leave(time + 500_000, 0);
    }
    let advice = report(saved(&mut made).path(), &[]).text(".advice");
    assert!(advice.contains(" ms99 allocations") && advice.contains("before the loop"), "{advice}");
}

#[test]
fn a_crash_shows_in_every_format() {
    let run = heat().driver(Driver::Mock).env("MOCK_CRASH_IN", "clFinish").finish();
    assert!(!run.status.success(), "{run}");
    let trace = Trace::of(&run.folder.join("run"), &[]);
    let unfinished = trace.with("category", "unfinished");
    assert!(unfinished.len() == 1 && unfinished[0]["name"] == "clFinish (did not return)", "{unfinished:?}");
    assert!(is_inside(unfinished[0], trace.with("name", "frame 0 (did not end)")[0]));

    let mut page = report(&run.folder.join("run"), &[]);
    assert!(page.text("#notices").starts_with("1 call never returned") && page.place_of("unfinished").is_some());
    assert_eq!(page.find("did not return").1, "clFinish(queue#1) = ? (did not return)");
}

#[test]
fn names_stay_text() {
    let mut made = Made::new(&format!("{HOSTILE}/a{}", HOSTILE.replace(['/', '\\'], "")));
    made.begin(10, format!("range {HOSTILE}").as_bytes()).marker(20, &[b"marker \xff", HOSTILE.as_bytes()].concat());
    made.call(id::clEnqueueTask, 30, 40).ran(90, &format!("kernel {HOSTILE}"), [30, 50, 60]).end(100);
    let folder = saved(&mut made);
    let names = ["range ", "marker \u{FFFD}", "kernel "].map(|start| format!("{start}{HOSTILE}"));

    let trace = Trace::of(folder.path(), &["--keep-arguments"]);
    names.iter().for_each(|name| assert_eq!(trace.with("name", name).len(), 1, "{name}"));
    assert!(trace.with("name", &names[0])[0]["process"].as_str().unwrap().starts_with("a<script><img src=x"));

    let mut page = report(folder.path(), &["--keep-arguments"]);
    assert!(page.text("h1").starts_with(HOSTILE));
    assert_eq!([page.find("marker").0, page.find("kernel").0], names[1..]);
    assert!(page.text("#summary").contains(&names[0]));
    assert_eq!(page.eval("document.images.length"), 0);
}

#[test]
fn commands_may_overlap_come_late_and_lack_their_call() {
    let mut made = Made::new("app");
    made.call(id::clEnqueueTask, 10, 11).call(id::clEnqueueTask, 12, 13).call(id::clEnqueueTask, 14, 15);
    made.ran(100, "second", [12, 30, 60]).ran(100, "first", [10, 20, 40]).ran(100, "third", [14, 60, 70]);
    made.ran(100, "dropped by a ring", [2, 3, 30]);
    let trace = Trace::of(saved(&mut made).path(), &[]);
    let wanted = [("dropped by a ring", 3, 30), ("first", 20, 40), ("second", 30, 60), ("third", 60, 70)];
    assert_eq!(trace.spans("queue#1"), wanted);
    let origins: Vec<_> = trace.with("category", "command").iter().map(|slice| slice["enqueue"][2].as_u64()).collect();
    assert_eq!(origins, [None, Some(10), Some(12), Some(14)]);
}

#[test]
fn ranges_may_be_unbalanced_and_straddle_a_window() {
    let mut made = Made::new("app");
    made.end(5).begin(10, b"outer").buffer(15, 64).begin(20, b"early").end(30);
    // This one begins in a callback, and outlives it.
    made.enter(notices::EVENT_STATUS.id, 35).begin(40, b"across").leave(45, 0).call(id::clFlush, 55, 85).end(90);
    made.begin(92, b"late").buffer(93, 1).end(95).enter(id::clFinish, 96).leave(100, cl::CL_INVALID_VALUE);
    let folder = saved(&mut made);

    let trace = Trace::of(folder.path(), &[]);
    let wanted = [("outer (did not end)", 10, 100), ("early", 20, 30), ("across", 40, 90), ("late", 92, 95)];
    assert_eq!(trace.spans("thread 7 ranges"), wanted);
    assert_eq!(trace.spans("thread 7")[0], ("clshim_range_end", 5, 5));
    assert_eq!(trace.with("category", "failed")[0]["args"]["call"], "clFinish(queue#1) = CL_INVALID_VALUE");
    assert_eq!(trace.memory(), [[15, 64], [93, 65]]);

    let part = Trace::of(folder.path(), &["--from", "50ns", "--to", "80ns"]);
    assert_eq!(part.spans("thread 7 ranges"), [("outer (did not end)", 50, 80), ("across", 51, 80)]);
    assert_eq!((part.spans("thread 7"), part.memory()), (vec![("clFlush", 55, 85)], vec![[50, 64]]));

    let filtered = Trace::of(folder.path(), &["-e", "clFlush"]);
    assert_eq!((filtered.0["slices"].as_array().unwrap().len(), filtered.memory()), (1, trace.memory()));
}

#[test]
fn a_coarse_clock_and_a_shared_process_id_mix_nothing_up() {
    let mut made = Made::new("first");
    made.enter(id::clFinish, 100).call(notices::DESTRUCTOR.id, 100, 200).leave(300, 0);
    let folder = saved(&mut made);
    let mut other = Made::new("second");
    (0..1000).for_each(|time| _ = other.begin(1000 + time, b"never ended"));
    folder.write("other.clrec", other.bytes());

    let trace = Trace::of(folder.path(), &[]);
    assert_eq!(trace.spans("thread 7")[..2], [("clFinish", 100, 300), ("destructor_callback", 101, 200)]);
    assert_eq!(trace.with("process", "first, process 5").len(), 2);
    assert_eq!(trace.with("process", "second, process 5").len(), 1000);
}

#[test]
fn wild_times_and_damage_still_give_valid_exports() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    let folder = Scratch::new();
    for process in 0..40 {
        let mut made = Made::new(&format!("app{process}"));
        for _ in 0..100 {
            let mut number = || {
                [0, u64::MAX, random.next_u64() >> (random.next_u32() % 64)][process % 7 % 3]
                    .wrapping_add(random.next_u64() % 9)
            };
            let (time, other) = (number(), number());
            _ = match random.next_u32() % 8 {
                0 => made.enter(id::clFinish, time),
                1 => made.leave(time, other as i32),
                2 => made.call(id::clFlush, time, other),
                3 => made.begin(time, b"range"),
                4 => made.end(time),
                5 => made.marker(time, b""),
                6 => made.buffer(time, other),
                _ => made.ran(time, "kernel", [0, other.min(time), time]),
            };
        }
        if process == 0 {
            made.put(record::COMMAND, 0, b"\xff");
        }
        folder.write(&format!("{process}.clrec"), made.bytes());
    }
    // Without the queues' calls there are no arrows, whose ends such times would leave undefined.
    let trace = Trace::of(folder.path(), &["-e", "!enqueue"]);
    assert!(trace.with("category", "unfinished").len() > 10 && trace.memory().len() > 100);
    export(folder.path(), "a.pftrace", &[]).stderr.find("damaged").unwrap();
    let json: Value = serde_json::from_str(&export(folder.path(), "a.json", &[]).folder.read("a.json")).unwrap();
    assert_eq!(json["otherData"]["gaps"].as_array().unwrap().len(), 1);

    let mut page = report(folder.path(), &[]);
    assert_eq!(page.text("#notices").matches("is damaged").count(), 1);
    assert_eq!(page.find("kernel").0, "kernel");
}

#[test]
fn an_empty_selection_is_still_a_valid_export() {
    let folder = saved(Made::new("app").call(id::clFlush, 1, 2));
    assert_eq!(Trace::of(folder.path(), &["--from", "1s"]).0, json!({ "slices": [], "memory": [] }));
    let mut page = report(folder.path(), &["--from", "1s"]);
    assert_eq!(page.text("#details"), "There is no call to show.");
    assert!(page.text("#notices").starts_with("This report shows only a part"));
}

/// A call every 100 ns, of which one fails.
fn many_calls(count: u64, failing: u64) -> Scratch {
    let mut made = Made::new("app");
    for call in 0..count {
        if call == failing {
            made.enter(id::clFinish, call * 100).leave(call * 100 + 50, cl::CL_OUT_OF_RESOURCES);
        } else {
            made.put(record::entry(id::clUnloadCompiler), call * 100, &[]).put(record::EXIT, call * 100 + 50, &[0]);
        }
    }
    saved(&mut made)
}

/// Demands that drawing costs by the pixel, and that the failure shows. Gives the notices, and the bar after that.
fn large_report(calls: u64, counted: &str) -> (Outcome, String, String) {
    let outcome = export(many_calls(calls, 777_777).path(), "a.html", &[]);
    let mut page = Page::open(&outcome.folder.join("a.html"));
    assert!(page.text("#totals").contains(&format!("Calls{counted}Failed calls1")));
    assert!((500..2000).contains(&page.strokes("fillRect")));
    assert!(page.place_of("failed").is_some());
    assert_eq!(page.find("clFinish").1, "clFinish(queue#1) = CL_OUT_OF_RESOURCES");
    (outcome, page.text("#notices"), page.find("clUnload").0)
}

#[test]
fn an_export_tells_of_commands_that_lack_times() {
    let run = Run::clshim(["record", "--timing", "-o", "run"]).arg(Build::program("recording/timing.c").finish());
    let recorded = run.arg("left_behind").driver(Driver::Mock).env("MOCK_UNTIL_FINISH", "1").succeeds();
    let trace = export(&recorded.folder.join("run"), "run.pftrace", &[]);
    assert!(trace.stderr.contains("Device times are missing for 10 commands"), "{trace}");
    let mut page = report(&recorded.folder.join("run"), &[]);
    assert!(page.text("#notices").contains("Device times are missing for 10 commands"));
    assert!(page.text("#totals").contains("Device in kernels≥ "));
    assert!(page.text("#summary").contains("often111≥ "), "{}", page.text("#summary"));
}

#[test]
fn a_million_calls_are_all_there() {
    let (outcome, notices, next) = large_report(1_000_000, "1,000,000");
    outcome.assert_one_message("wrote a.html");
    assert_eq!([notices, next], ["", "clUnloadCompiler"]);
}

#[test]
fn a_larger_timeline_is_thinned_and_says_so() {
    let (outcome, notices, next) = large_report(2_000_001, "2,000,001");
    assert!(outcome.stderr.contains("thinned"), "{outcome}");
    assert!(notices.starts_with("The timeline is thinned. The recording has 2,000,001 slices"), "{notices}");
    assert_eq!(next, "clUnloadCompiler and 3 more");
}

#[test]
fn traces_take_less_memory_than_they_fill() {
    let folder = many_calls(300_000, 0);
    for name in ["a.pftrace", "a.json"] {
        let limited = Run::new("sh").args(["-c", r#"ulimit -d 12000 && exec "$@""#, "sh"]).arg(command());
        let outcome = limited.args(["export", "-o", name]).arg(folder.path()).succeeds();
        assert!(outcome.folder.join(name).metadata().unwrap().len() > 2 * 12_000_000);
    }
}

#[test]
fn refusals_name_the_cause_and_leave_files_alone() {
    let folder = saved(Made::new("app").call(id::clFlush, 1, 2));
    folder.write("kept.json", "mine");
    let refused = |args: &[&str], cause: &str| {
        let outcome = Run::clshim(["export"]).args(args).with(|command| command.current_dir(folder.path())).finish();
        assert_eq!(outcome.status.code(), Some(2), "{outcome}");
        outcome.assert_one_message(cause);
    };
    refused(&[".", "-o", "trace.txt"], ".pftrace for a Perfetto trace");
    refused(&["missing", "--force", "-o", "kept.json"], "missing");
    refused(&["kept.json", "-o", "./kept.json"], "the recording itself");
    refused(&[".", "-o", "no/such.html"], "cannot write no/such.html");
    assert_eq!((folder.names().len(), folder.read("kept.json").as_str()), (2, "mine"));
    assert!(export(folder.path(), "A.JSON", &[]).folder.read("A.JSON").contains("clFlush"));
}
