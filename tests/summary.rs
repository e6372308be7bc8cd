//! `clshim summary` and `clshim profile`, on real programs.

mod support;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use support::{Build, Driver, Link, Outcome, Run, Scratch, cache};

const HOSTILE_RANGE: &str = "=1+1,\"x\";-2\n\x1b[2J";

fn habits() -> PathBuf {
    Build::program("summary/habits.c").finish()
}

/// `known.c` on PoCL, recorded without device times and with them.
fn known(timed: bool) -> &'static Path {
    static FOLDERS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
        let program = Build::program("summary/known.c").link(Link::Clshim).finish();
        ["no", "yes"].map(|timing| {
            let folder = cache(&format!("summary-timing-{timing}"));
            std::fs::remove_dir_all(&folder).unwrap();
            Run::clshim(["record", &format!("--timing={timing}"), "-o"]).arg(&folder).arg(&program).succeeds();
            folder
        })
    });
    &FOLDERS[usize::from(timed)]
}

fn summary(recording: &Path, flags: &[&str]) -> String {
    Run::clshim(["summary"]).arg(recording).args(flags).succeeds().stdout
}

fn summary_json(recording: &Path, flags: &[&str]) -> Value {
    serde_json::from_str(&summary(recording, &[flags, &["--format", "json"]].concat())).unwrap()
}

fn profile_json(run: Run) -> Value {
    let outcome = run.succeeds();
    serde_json::from_str(&outcome.stderr).unwrap_or_else(|error| panic!("{error}: {outcome}"))
}

fn rows(table: &Value) -> &[Value] {
    table.as_array().unwrap()
}

#[track_caller]
fn row<'a>(table: &'a Value, name: &str) -> &'a Value {
    rows(table).iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {table:#}"))
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[test]
fn counts_and_bytes_are_exact() {
    for timed in [false, true] {
        let all = summary_json(known(timed), &[]);
        assert_eq!(all["peak_memory_bytes"], 65536 + 32768 + 2048 + 4096);
        assert_eq!((&all["failed"], &row(&all["functions"], "clEnqueueReadBuffer")["failed"]), (&json!(1), &json!(1)));
        assert_eq!(all["build_ns"], row(&all["functions"], "clBuildProgram")["host"]["total_ns"]);

        let transfers = [
            ("clCreateBuffer", "host_to_device", 65536),
            ("clEnqueueWriteBuffer", "host_to_device", 20000),
            ("clEnqueueReadBufferRect", "device_to_host", 100),
            ("clEnqueueCopyBuffer", "device_to_device", 3000),
            ("clEnqueueFillBuffer", "fill", 400),
            ("clEnqueueWriteImage", "host_to_device", 128),
            ("clEnqueueSVMMemcpy", "device_to_host", 700),
            ("clEnqueueMapBuffer", "map", 512),
            ("clEnqueueUnmapMemObject", "unmap", 512),
        ];
        assert_eq!(rows(&all["transfers"]).len(), transfers.len());
        for (name, direction, bytes) in transfers {
            let row = row(&all["transfers"], name);
            assert!(row["direction"] == direction && row["bytes"] == bytes, "{row}");
            assert_eq!(row["device"].is_object(), timed && name != "clCreateBuffer", "{row}");
        }
        let write = row(&all["transfers"], "clEnqueueWriteBuffer");
        let time = number(&write[if timed { "device" } else { "host" }]["total_ns"]);
        assert!(number(&write["bytes_per_second"]).abs_diff(20_000_000_000_000 / time) <= 1, "{write}");
        assert_eq!(write["bandwidth_is_lower_bound"], !timed);

        let size =
            |size: &Value| json!([size["host"]["count"], size["global"], size["local"], size["device"]["count"]]);
        let mut sizes: Vec<_> = rows(&row(&all["kernels"], "count")["sizes"]).iter().map(size).collect();
        sizes.sort_by_key(Value::to_string);
        assert_eq!(
            sizes,
            [json!([2, [64, 2], [8, 1], timed.then_some(2)]), json!([3, [64], null, timed.then_some(3)])]
        );
        let queue = row(&all["queues"], "queue#1");
        assert!(queue["commands"] == 13 && queue["device"] == "device#1", "{queue}");
        assert_eq!(queue["busy_share"].as_f64().is_some_and(|share| share > 0.0 && share <= 1.0), timed);
    }
}

#[test]
fn times_agree_with_the_calls_that_show_prints() {
    let lines = Run::clshim(["show", "--format", "jsonl", "--times", "-e", "clEnqueueNDRangeKernel"]).arg(known(false));
    let lines = lines.succeeds().stdout;
    let duration = |line| number(&serde_json::from_str::<Value>(line).unwrap()["duration_ns"]);
    let mut durations: Vec<_> = lines.lines().map(duration).collect();
    durations.sort_unstable();
    let all = summary_json(known(false), &[]);
    let host = &row(&all["functions"], "clEnqueueNDRangeKernel")["host"];
    assert_eq!(
        [&host["total_ns"], &host["max_ns"], &host["p99_ns"]].map(number),
        [durations.iter().sum(), durations[4], durations[4]]
    );
    assert!(number(&host["median_ns"]).abs_diff(durations[2]) <= durations[2] / 64);

    let [outer, step] = [HOSTILE_RANGE, "step"].map(|name| &row(&all["ranges"], name)["host"]);
    assert!(outer["count"] == 1 && step["count"] == 5 && row(&all["ranges"], "left open")["unfinished"] == 1);
    assert!([host, step, outer].map(|times| number(&times["total_ns"])).is_sorted());
}

#[test]
fn text_says_what_timing_would_add_and_keeps_names_harmless() {
    let [plain, timed] = [false, true].map(|timed| summary(known(timed), &[]));
    assert!(plain.contains("--timing") && plain.contains("Kernel launches, on the host"), "{plain}");
    assert!(!timed.contains("--timing") && timed.contains("Kernels, on the device"), "{timed}");
    assert!(timed.contains("64x2 / 8x1") && timed.contains(r#"=1+1,"x";-2\n\x1b[2J"#), "{timed}");
    assert!(timed.contains("more rows; --all") && !timed.contains('\x1b'), "{timed}");
    assert!(!summary(known(true), &["--all"]).contains("more row"));
}

#[test]
fn a_timed_queue_has_the_name_of_its_device() {
    let run = |format| {
        let flags = ["profile", "--all", "--format", format, "--"];
        Run::clshim(flags).arg(habits()).args(["tiny_transfers", "good"])
    };
    let all = profile_json(run("json"));
    let name = row(&all["queues"], "queue#1")["device_name"].as_str().unwrap();
    let listed = Run::new("clinfo").arg("--list").succeeds().stdout;
    assert!(listed.trim_end().ends_with(&format!(": {name}")), "{name} is not in {listed}");
    assert_eq!(all["device_names"], serde_json::json!([name]));
    for (format, cells) in [("text", format!("device#1 {name}")), ("csv", format!(",{name},device#1,"))] {
        let outcome = run(format).succeeds();
        assert!(outcome.stderr.contains(&cells), "{outcome}");
    }
    let compared = Run::clshim(["summary"]).arg(known(false)).arg(known(true)).succeeds().stdout;
    let headings: Vec<_> = compared.lines().take(2).map(|line| line.contains(", on ")).collect();
    assert_eq!(headings, [false, true], "{compared}");
    assert_eq!(row(&summary_json(known(false), &[])["queues"], "queue#1")["device_name"], Value::Null);
}

#[test]
fn csv_is_one_table_in_which_no_name_is_a_formula() {
    const READ: &str = "import csv, json, sys; print(json.dumps(list(csv.DictReader(sys.stdin, strict=True))))";
    let csv = summary(known(true), &["--format", "CSV"]);
    let read: Value =
        serde_json::from_str(&Run::new("/usr/bin/python3").args(["-c", READ]).stdin(&csv).succeeds().stdout).unwrap();
    assert!(rows(&read).iter().all(|row| row.as_object().unwrap().values().all(Value::is_string)), "{csv}");
    assert_eq!(row(&read, r#"'=1+1,"x";'-2\n\x1b[2J"#)["table"], "range");
    let is_wide = |row: &&Value| row["global"] == "64x2" && row["local"] == "8x1" && row["count"] == "2";
    assert_eq!(rows(&read).iter().filter(is_wide).map(|row| &row["clock"]).collect::<Vec<_>>(), ["host", "device"]);
}

#[test]
fn filters_windows_and_packs_are_read_like_any_recording() {
    let kernels = summary_json(known(true), &["-e", "clEnqueueNDRangeKernel"]);
    assert!(kernels["calls"] == 5 && kernels["transfers"] == json!([]), "{kernels:#}");
    assert_eq!(kernels["peak_memory_bytes"], 65536 + 32768);
    assert!(summary(known(true), &["--from", "60min"]).contains(": 0 calls in 0 ns\n"));

    let packed = Run::clshim(["pack", "-o", "run.clpack"]).arg(known(true)).succeeds();
    assert_eq!(summary_json(&packed.folder.join("run.clpack"), &[]), summary_json(known(true), &[]));
}

/// The good form lacks the pattern of calls, so no times can give it advice. In the bad form, the mock makes each call
/// take so long that the `count` wasted ones pass the threshold for advice on a machine of any speed.
fn is_advised_only_when_bad(habit: &str, count: u64) {
    let run = |form| Run::clshim(["profile", "--format=json"]).arg(habits()).args([habit, form]);
    // What PoCL has to compile depends on its cache.
    let good = profile_json(run("good"))["advice"].take();
    assert!(rows(&good).iter().all(|advice| advice["kind"].as_str().unwrap().contains("compilation")), "{good:#}");
    let slow = run("bad").driver(Driver::Mock).env("MOCK_CALL_NS", (20_000_000 / count).to_string());
    let bad = profile_json(slow)["advice"].take();
    let found = rows(&bad).iter().find(|advice| advice["kind"] == habit).unwrap_or_else(|| panic!("{bad:#}"));
    assert!(found["count"] == count && number(&found["at_stake_ns"]) >= 1_000_000, "{found:#}");
    let is_named = found["lines"][0]["file"].as_str().is_some_and(|file| file.contains("/c-tests/"));
    let span = ["from_ns", "to_ns"].map(|key| number(&found["timeline"][key]));
    assert!(is_named && !rows(&found["objects"]).is_empty() && span[0] < span[1], "{found:#}");
}

#[test]
fn a_profile_says_what_timing_adds_unless_it_is_sampled() {
    let has_note = |flags: &[&str]| {
        let run = Run::clshim(["profile"]).args(flags).arg(habits()).args(["tiny_transfers", "bad"]);
        run.driver(Driver::Mock).env("MOCK_EVENT_NS", "500000").succeeds().stderr.contains("Timing may have added")
    };
    assert!(has_note(&[]) && !has_note(&["--timing=256"]));
}

#[test]
fn advice_on_repeated_uploads() {
    is_advised_only_when_bad("repeated_uploads", 5);
}

#[test]
fn advice_on_data_that_is_read_and_uploaded_unchanged() {
    is_advised_only_when_bad("round_trips", 3);
}

#[test]
fn advice_on_buffers_that_nothing_reads() {
    is_advised_only_when_bad("unread_buffers", 5);
}

#[test]
fn advice_on_compiling_in_other_calls() {
    let run = Run::clshim(["profile", "--inject", "clCreateKernel:delay=50ms"]).arg(habits());
    let text = run.args(["repeated_builds", "good"]).driver(Driver::Mock).succeeds().stderr;
    assert!(text.contains("mostly in clCreateKernel.") && text.contains("Lines:    build_kernel (client.h:"), "{text}");
}

#[test]
fn advice_on_a_cpu_beside_a_gpu_and_on_a_simulator() {
    let finding = |run: Run| {
        let advice = profile_json(run.arg(habits()).args(["wait_after_launch", "bad"]))["advice"].take();
        rows(&advice).iter().find(|advice| advice["kind"] == "slow_device").map(|advice| advice["finding"].to_string())
    };
    let mock = |flags: &[&str], has_gpu: &str| {
        let run = Run::clshim(["profile", "--format=json"]).args(flags).driver(Driver::Mock);
        let run = run.env("OCL_ICD_PLATFORM_SORT", "none");
        finding(run.envs(&[("MOCK_PLATFORMS", "2"), ("MOCK_GPU", has_gpu), ("MOCK_KERNEL_NS", "100000")]))
    };
    assert_eq!(
        [mock(&[], "0"), mock(&[], "1"), mock(&["--devices=cpu"], "1")].map(|it| it.is_some()),
        [false, true, false]
    );
    let simulated = finding(Run::new("oclgrind").arg(support::command()).args(["profile", "--format=json"])).unwrap();
    assert!(simulated.contains(r#"\"Oclgrind Simulator\", which is a simulator"#), "{simulated}");
}

#[test]
fn lines_are_charged_with_what_they_queue_and_are_never_taken_from_another_build() {
    let run = Run::clshim(["profile", "-o", "run", "./app", "idle_device", "bad"]);
    std::fs::copy(habits(), run.folder().join("app")).unwrap();
    let folder = run.driver(Driver::Mock).env("MOCK_KERNEL_NS", "3000000").succeeds().folder;
    let all = summary_json(&folder.join("run"), &[]);
    let costliest = &all["lines"][0];
    assert!(costliest["name"] == "launch (habits.c:17)" && costliest["mostly"] == "count", "{all:#}");
    assert!(
        costliest["calls"] == 10 && costliest["device_ns"] == 30_000_000 && all["line_notes"] == json!([]),
        "{all:#}"
    );
    let sum = |key| rows(&all["lines"]).iter().map(|line| number(&line[key])).sum::<u64>();
    assert_eq!([sum("calls"), sum("bytes")], [number(&all["calls"]), 8000]);

    let packed = Run::clshim(["pack", "-o", "run.clpack"]).arg(folder.join("run")).succeeds();
    std::fs::copy(Build::program("summary/known.c").link(Link::Clshim).finish(), folder.join("app")).unwrap();
    assert_eq!(summary_json(&packed.folder.join("run.clpack"), &[])["lines"], all["lines"]);
    let text = summary(&folder.join("run"), &[]);
    assert!(text.contains("The lines in app are not known") && !text.contains(".c:"), "{text}");
}

#[test]
fn a_ring_keeps_the_stacks_of_the_calls_that_it_keeps() {
    let run =
        Run::clshim(["profile", "--format=json", "--ring=256K"]).arg(habits()).args(["idle_after_queries", "bad"]);
    let all = profile_json(run.driver(Driver::Mock));
    let calls = |name: &str| {
        rows(&all["lines"]).iter().filter(|it| it["function"] == name).map(|it| number(&it["calls"])).sum::<u64>()
    };
    assert!(calls("main") == 0 && calls("idle_after_queries") + 100 > number(&all["calls"]), "{all:#}");
}

#[test]
fn advice_on_repeated_builds() {
    is_advised_only_when_bad("repeated_builds", 1);
}

#[test]
fn advice_on_tiny_transfers() {
    is_advised_only_when_bad("tiny_transfers", 1999);
}

#[test]
fn advice_on_a_wait_after_each_launch() {
    is_advised_only_when_bad("wait_after_launch", 498);
}

#[test]
fn advice_on_buffers_made_in_a_loop() {
    is_advised_only_when_bad("buffers_in_loop", 499);
}

#[test]
fn advice_on_an_idle_device() {
    is_advised_only_when_bad("idle_device", 1);
}

#[test]
fn a_ring_that_has_dropped_calls_proves_neither_idleness_nor_the_peak() {
    let claims = |ring: &str| {
        let run =
            Run::clshim(["profile", "--format=json", "--ring", ring]).arg(habits()).args(["idle_after_queries", "bad"]);
        let all = profile_json(run.driver(Driver::Mock));
        let is_idle = rows(&all["advice"]).iter().any(|advice| advice["kind"] == "idle_device");
        (is_idle, all["peak_memory_is_lower_bound"] == true)
    };
    assert_eq!(["16M", "256K"].map(claims), [(true, false), (false, true)]);
}

#[test]
fn an_empty_window_is_explained() {
    assert!(summary(known(false), &["--from", "100min"]).contains("matches the filter and the time window"));
}

#[test]
fn a_filtered_recording_proves_nothing_by_its_missing_calls() {
    let run = Run::clshim(["record", "-o", "run", "-e", "!clGetPlatformIDs"])
        .arg(habits())
        .args(["wait_after_launch", "bad"]);
    let recorded = run.succeeds();
    let packed = Run::clshim(["pack", "-o", "run.clpack"]).arg(recorded.folder.join("run")).succeeds();
    for path in [recorded.folder.join("run"), packed.folder.join("run.clpack")] {
        let (all, text) = (summary_json(&path, &[]), summary(&path, &[]));
        assert!(all["advice"] == json!([]) && all["partial"] == true, "{all:#}");
        assert!(text.contains("left calls out of this recording") && text.contains("did not look for"), "{text}");
    }
    assert_eq!(summary_json(known(false), &[])["partial"], false);
}

/// 500 launches of a kernel that takes this long, on the mock.
fn launches(flags: &[&str], kernel_ns: &str) -> Run {
    let run = Run::clshim(["profile"]).args(flags).arg(habits()).args(["wait_after_launch", "bad"]);
    run.driver(Driver::Mock).env("MOCK_KERNEL_NS", kernel_ns)
}

#[test]
fn sampled_figures_are_called_estimates() {
    let all = profile_json(launches(&["--timing=16", "--format=json"], "1000"));
    let kernel = row(&all["kernels"], "count");
    assert!(all["timing"] == "sampled" && kernel["host"]["estimate"] == false && kernel["device"]["estimate"] == true);
    assert!(kernel["device"]["count"] == 500 && number(&kernel["device"]["measured"]) < 50, "{kernel:#}");
    let text = launches(&["--timing=16"], "1000").succeeds().stderr;
    assert!(text.contains("are estimates") && text.lines().any(|line| line.starts_with("count") && line.contains('~')));

    let few = Run::clshim(["profile", "--timing=16", "--format=json"]).arg(habits()).args(["tiny_transfers", "good"]);
    assert_eq!(profile_json(few.driver(Driver::Mock))["timing"], "sampled");
}

#[test]
fn a_comparison_shows_the_kernel_that_got_slower() {
    let folder = Scratch::new();
    let [both, after] = ["both", "after"].map(|name| folder.join(name).display().to_string());
    launches(&["-o", &both, "--run", "quick"], "0").succeeds();
    launches(&["-o", &both, "--run", "slow"], "4000000").succeeds();
    let compared = summary_json(both.as_ref(), &["--before-run", "quick", "--run", "slow"]);
    let kernel = rows(&compared["changes"]).iter().find(|change| change["table"] == "kernel").unwrap();
    assert!(kernel["clock"] == "device" && kernel["notable"] == true, "{kernel:#}");
    assert_eq!(
        number(&kernel["change_ns"]),
        number(&compared["after"]["kernel_ns"]) - number(&compared["before"]["kernel_ns"])
    );

    launches(&["-o", &after, "--run", "quick"], "0").succeeds();
    let text = summary(after.as_ref(), &[&both]);
    let slower = text.split("\n\n").find(|part| part.starts_with("Slower")).unwrap_or_else(|| panic!("{text}"));
    assert!(slower.contains("\nkernel count "), "{text}");
    assert!(summary(after.as_ref(), &[&after]).contains("There is no significant change"));
    assert!(summary(after.as_ref(), &[&both, "--format=csv"]).contains("\nkernel_size,count,64,,,device,"));
}

#[test]
fn a_run_that_crashed_is_not_called_faster() {
    let whole = launches(&["-o", "run"], "1000000").succeeds();
    let crashed = launches(&["-o", "run"], "1000000").env("MOCK_CRASH_IN", "clEnqueueNDRangeKernel").finish();
    let text = summary(&whole.folder.join("run"), &[crashed.folder.join("run").to_str().unwrap()]);
    assert!(!text.contains("\nFaster") && text.contains("Incomplete, so not compared"), "{text}");
}

/// Eleven launches of 1 ms on the mock, of which the program waits for the first.
fn left_behind(flags: &[&str], variables: &[(&str, &str)]) -> Run {
    let run = Run::clshim(["profile"]).args(flags).arg(Build::program("recording/timing.c").finish());
    run.arg("left_behind").driver(Driver::Mock).env("MOCK_KERNEL_NS", "1000000").envs(variables)
}

#[test]
fn a_total_that_lacks_times_is_marked_and_never_called_faster() {
    let runs =
        [&[][..], &[("MOCK_UNTIL_FINISH", "1")]].map(|variables| left_behind(&["-o", "run"], variables).succeeds());
    let [whole, lacking] = runs.each_ref().map(|outcome| outcome.folder.join("run"));
    assert!(!runs[0].stderr.contains(">=") && summary_json(&whole, &[])["timing"] == "full", "{}", runs[0]);

    let is_marked = |text: &str, start| text.lines().any(|line| line.starts_with(start) && line.contains(">= "));
    let text = &runs[1].stderr;
    assert!(["Device in kernels", "often", "queue#1"].iter().all(|start| is_marked(text, start)), "{text}");
    assert!(text.contains("Device times are missing for 10 commands"), "{text}");
    let all = summary_json(&lacking, &[]);
    assert!(
        all["timing"] == "incomplete" && all["kernel_ns_is_lower_bound"] == true && all["untimed"] == 10,
        "{all:#}"
    );
    assert!(all["kernels"][0]["device"]["incomplete"] == true && all["queues"][0]["untimed"] == 10, "{all:#}");
    let csv = summary(&lacking, &["--format=csv"]);
    let marked: Vec<_> =
        csv.lines().filter(|line| line.contains(",true,10,")).filter_map(|line| line.split(',').next()).collect();
    assert_eq!(marked, ["run", "kernel", "kernel_size", "queue", "line"], "{csv}");

    for (before, after) in [(&whole, &lacking), (&lacking, &whole)] {
        let text = summary(before, &[after.to_str().unwrap()]);
        let tables: Vec<_> = text.split("\n\n").filter(|part| part.contains("\nkernel often")).collect();
        assert!(tables.len() == 1 && tables[0].starts_with("Incomplete, so not compared"), "{text}");
        assert!(text.lines().any(|line| line.starts_with("Device in kernels") && line.ends_with("unknown")), "{text}");
        let changes = summary_json(before, &[after.to_str().unwrap()])["changes"].take();
        let kernel = row(&changes, "often");
        assert!(kernel["change_ns"].is_null() && kernel["notable"] == false, "{kernel:#}");
        assert!(
            kernel["before_incomplete"] == (before == &lacking) && kernel["after_incomplete"] == (after == &lacking)
        );
    }
}

#[test]
fn a_device_without_profiling_keeps_its_queue() {
    let variables = [("MOCK_NO_PROFILING", "1")];
    let text = left_behind(&[], &variables).succeeds().stderr;
    assert!(text.matches("does not support profiling").count() == 1 && !text.contains("--timing"), "{text}");
    let all = profile_json(left_behind(&["--format=json"], &variables));
    assert!(all["timing"] == "none" && all["failed"] == 0 && all["kernels"][0]["host"]["count"] == 11, "{all:#}");
}

#[test]
fn a_clock_that_counts_other_ticks_is_converted() {
    let run = left_behind(&["--format=json"], &[("MOCK_TICK_PS", "41667")]);
    let all = profile_json(run);
    assert!(all["timing_notes"][0].as_str().unwrap().contains("counts ticks of 41."), "{all:#}");
    assert!(number(&all["kernels"][0]["device"]["median_ns"]).abs_diff(1_000_000) < 50_000, "{all:#}");
}

#[test]
fn the_costliest_of_very_many_kernels_has_its_own_row() {
    let run = Run::clshim(["profile", "--format=json"]).arg(Build::program("recording/timing.c").finish());
    let all = profile_json(run.arg("many_kernels").driver(Driver::Mock).env("MOCK_KERNEL_NS", "1000"));
    let first = rows(&all["kernels"]).iter().find(|kernel| kernel["name"].is_string()).unwrap();
    assert!(first["name"] == "k2499" && first["device"]["count"] == 100, "{first:#}");
}

#[test]
fn profile_leaves_the_program_its_output_and_status_and_leaves_no_files() {
    let temporary = Scratch::new();
    let profile = |script: &str| -> Outcome {
        let run = Run::clshim(["profile", "sh", "-c", script]).arg(habits()).driver(Driver::Mock);
        run.env("TMPDIR", temporary.path()).finish()
    };
    let twice = profile(r#""$0" wait_after_launch bad; "$0" wait_after_launch bad; echo mine; exit 7"#);
    assert!(twice.status.code() == Some(7) && twice.stdout == "mine\n", "{twice}");
    assert!(twice.stderr.contains("from 2 processes") && twice.stderr.contains("queue#1 of process "), "{twice}");

    let crashed = profile(r#"MOCK_CRASH_IN=clFinish exec "$0" wait_after_launch bad"#);
    assert!(crashed.status.code().is_none() && crashed.stderr.contains("1 more never returned"), "{crashed}");
    assert_eq!([temporary.names(), twice.folder.names()].concat(), [""; 0]);
}

#[test]
fn a_script_gets_its_own_lines_and_advice_on_them() {
    let script = std::fs::read_to_string(support::repository("c-tests/demo/heat.py")).unwrap();
    let run = Run::clshim(["profile", "--format=json", "/usr/bin/python3", "heat.py"]);
    run.folder().write("heat.py", script.replace("1024, 100", "1024, 80"));
    let all = profile_json(run);
    let line_of = |text| script.lines().position(|line| line.contains(text)).unwrap() + 1;
    let launch = rows(&all["lines"]).iter().find(|line| line["mostly"] == "spread").unwrap();
    assert!(launch["line"] == line_of("spread(queue") && launch["device_ns"] == all["kernel_ns"], "{all:#}");
    for (kind, text) in
        [("repeated_builds", ".build()"), ("repeated_uploads", "(queue, rate)"), ("round_trips", "(queue, heat)")]
    {
        let advice =
            rows(&all["advice"]).iter().find(|advice| advice["kind"] == kind).unwrap_or_else(|| panic!("{all:#}"));
        assert!(rows(&advice["lines"]).iter().any(|line| line["line"] == line_of(text)), "{advice:#}");
    }
}

#[test]
fn the_guides_fast_script_computes_the_same_without_the_waste() {
    let [slow, fast] = ["heat.py", "heat_fast.py"].map(|name| {
        let script = std::fs::read_to_string(support::repository("c-tests/demo").join(name)).unwrap();
        let run = Run::clshim(["profile", "--format=json", "/usr/bin/python3", name]);
        run.folder().write(name, script.replace("1024, 100", "1024, 3"));
        run.succeeds()
    });
    assert!(slow.stdout == fast.stdout && slow.stdout.trim().parse::<f64>().unwrap() > 0.0, "{slow}{fast}");
    assert!(slow.stderr.contains("round_trips") && !fast.stderr.contains("round_trips"), "{fast}");
}

#[test]
fn a_kernels_time_is_never_the_hosts_whatever_part_is_looked_at() {
    const SCRIPT: &str = "import numpy, pyopencl as cl
context = cl.create_some_context(False)
queue, x = cl.CommandQueue(context), cl.Buffer(context, 0, 4)
source = 'kernel void k(global volatile int *x) { for (int i = 0; i < 50000000; i++) *x = i; }'
kernel = cl.Program(context, source).build().k
kernel(queue, (1,), (1,), x)
cl.enqueue_copy(queue, numpy.zeros(1, 'i'), x)";
    let record = |flags: &[&str]| {
        Run::clshim(["profile", "-o", "run"]).args(flags).args(["/usr/bin/python3", "-c", SCRIPT]).succeeds().folder
    };
    let line = |folder: &Scratch, flags: &[&str], line: u64| {
        let all = summary_json(&folder.join("run"), flags);
        let found = rows(&all["lines"]).iter().find(|it| it["line"] == line).unwrap_or_else(|| panic!("{all:#}"));
        ["host_ns", "device_ns", "waiting_ns"].map(|key| number(&found[key]))
    };
    let [whole, filtered, synchronous] = [&[][..], &["-e", "transfer"], &["--sync"]].map(record);
    let [host, _, waiting] = line(&whole, &[], 7);
    assert!(line(&whole, &["-e", "transfer"], 7)[0] <= host && waiting > 0);
    assert_eq!(line(&filtered, &[], 7)[0], 0);
    let [_, device, waiting] = line(&synchronous, &[], 6);
    assert!(device > 0 && waiting >= device / 2, "{device} {waiting}");
}
