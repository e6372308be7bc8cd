//! A difference is found where it begins.

use std::fs;

use crate::support::{Build, Driver, Run, Scratch, Way, repository};
use crate::{Capture, says};

/// A folder with the capture's program, in which `root` is a little off.
fn edited(capture: &Capture) -> Scratch {
    let folder = capture.run("replay --dump-programs .").succeeds().folder;
    let name = folder.names().into_iter().find(|name| name.ends_with(".cl")).unwrap();
    fs::write(folder.join(&name), folder.read(&name).replace("= sqrt(", "= 1.0000002f * sqrt(")).unwrap();
    folder
}

#[test]
fn a_changed_kernel_is_found_at_its_launch() {
    let capture = Capture::scene("--results pipeline", Driver::Pocl);
    let folder = edited(&capture);
    let replay = |capture: &Capture, flags| capture.run(flags).arg("--replace-programs").arg(folder.path());
    let found =
        ["launch 3 (root)", "argument 1 (global float *y), buffer#2", "255 of 256 float", "[1] 2.4494898 in the"];
    says(replay(&capture, "replay"), 1, &found);
    says(replay(&capture, "replay --ulps 1"), 1, &["launch 3 (root)"]);
    says(replay(&capture, "replay --relative 1e-6"), 0, &["the outputs of 4 launches"]);
    let timed = says(replay(&capture, "replay --ulps 4 --timing --repeat 2"), 0, &["unchanged  speed-up"]);
    let row = |kernel| timed.stdout.lines().find(|line| line.starts_with(kernel)).unwrap().split_whitespace().collect();
    let [scale, root]: [Vec<_>; 2] = [row("scale"), row("root")];
    assert!(scale[1] == "3" && root[1] == "1" && root[6].ends_with('x'), "{timed}");

    let hashes = Capture::scene("pipeline", Driver::Pocl);
    let read = ["(clEnqueueReadBuffer) returns different bytes from buffer#2", "launch 4 (scale)", "only hashes"];
    says(replay(&hashes, "replay"), 1, &read);
    says(hashes.run("replay --build-options -Dfloat=wrong"), 1, &["returns CL_BUILD_PROGRAM_FAILURE", "  | "]);
}

#[test]
fn a_change_that_matches_nothing_gives_no_agreement() {
    let (capture, folder) = (Capture::scene("pipeline", Driver::Pocl), Scratch::new());
    folder.write("0123456789abcdef.cl", "kernel void other(void) {}");
    for verb in ["replay", "replay --timing", "diff --device 0 --device 0"] {
        let run = capture.run(verb).arg("--replace-programs").arg(folder.path());
        assert_eq!(says(run, 2, &["0123456789abcdef.cl"]).stdout, "");
    }
}

#[test]
fn a_speed_up_needs_the_time_of_every_launch() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let run = || capture.run("replay --timing --repeat 2 --build-options -DX").env("MOCK_KERNEL_NS", "1000");
    let row = |outcome: &super::Outcome, kernel| {
        outcome.stdout.lines().find(|line| line.starts_with(kernel)).unwrap().to_owned()
    };
    let lacking = says(run().env("MOCK_UNTIMED_LAUNCH", "1"), 0, &["Some launches have no device time"]);
    for kernel in ["scale", "all kernels"] {
        assert!(row(&lacking, kernel).contains(">= ") && row(&lacking, kernel).ends_with("unknown"), "{lacking}");
    }
    assert!(row(&lacking, "root").ends_with("1.00x"), "{lacking}");

    let none = says(run().env("MOCK_NO_PROFILING", "1"), 0, &["does not support profiling"]);
    assert!(row(&none, "root").ends_with("unknown") && none.stderr.is_empty(), "{none}");
}

#[test]
fn a_driver_that_corrupts_one_launch_is_found_at_it() {
    let capture = Capture::scene("--results pipeline", Driver::Mock);
    let run = |words, launch| capture.run(words).env("MOCK_PLATFORMS", "2").env("MOCK_CORRUPT_LAUNCH", launch);
    let diff = "diff --device 0 --device 1";
    says(run(diff, "0"), 0, &["the outputs of 4 launches agree", "Mock 0", "Mock 1"]);
    says(run(diff, "2"), 1, &["launch 2 (scale)", "argument 0, buffer#1", "1 of 1024 bytes", "[42] 32 on 0, 33 on 1"]);
    let typed = |more| run(diff, "2").args(["--type", "*=float", "--absolute", more]);
    says(typed("0.06"), 1, &["1 of 256 float elements", "[10] 10.0 on 0, 10.0625 on 1"]);
    says(typed("0.07"), 0, &["agree"]);
    says(run("replay --device 1", "4"), 1, &["launch 4 (scale)", "buffer#2"]);
    says(run("diff --device 0 --device 7", "0"), 2, &["on 7 the replay stops", "matches no device"]);
    says(run("diff --device mock --device 0", "0"), 0, &["both --device values may have chosen the same device"]);
    says(run("diff --device 0", "0"), 2, &["--device twice"]);
}

#[test]
fn two_real_drivers_are_compared_by_type() {
    let capture = Capture::scene("pipeline", Driver::Pocl);
    let run =
        capture.run("diff --device pocl --device mock").drivers([Driver::Pocl, Driver::Mock].map(Driver::library));
    says(run, 1, &["launch 1 (scale)", "(global float *x)", "255 of 256 float", "[1] 2.0 on pocl, 1.0 on mock"]);
}

#[test]
fn the_first_difference_between_two_runs_is_named() {
    let scene = |words| Capture::scene(words, Driver::Pocl);
    let (first, second) = (scene("--results pipeline"), scene("pipeline"));
    says(first.run("diff").arg(second.path()), 0, &["the runs agree"]);
    says(first.run("diff").arg(scene("pipeline 4").path()), 1, &["(clSetKernelArg)", "value=3.0", "value=4.0"]);

    let folder = edited(&first);
    let changed = Capture::prepare("--results pipeline", Driver::Pocl);
    let changed = Capture::of(changed.env("CLSHIM_REPLACE_PROGRAMS", folder.path()), Driver::Pocl);
    says(first.run("diff").arg(changed.path()), 1, &["launch 3 (root)", "global float *y", "255 of 256 float"]);
    says(first.run("diff --ulps 4").arg(changed.path()), 0, &["the runs agree"]);
    says(second.run("diff").arg(changed.path()), 1, &["(clEnqueueReadBuffer) returns different bytes to the program"]);
}

/// `c-tests/capture/differing.c` tells what the steps are.
fn differing(options: &str, steps: &str) -> Capture {
    let run = Run::clshim(["capture", "--"]).arg(Build::program("capture/differing.c").finish()).args([options, steps]);
    Capture::of(run.driver(Driver::Pocl), Driver::Pocl)
}

#[test]
fn changed_code_agrees_only_if_one_of_its_results_was_compared() {
    let diff = |options, steps, status, texts: &[&str]| {
        let [first, second] = ["-DFACTOR=2", options].map(|options| differing(options, steps));
        says(first.run("diff").arg(second.path()), status, texts);
    };
    let options = "differs:\n  -    1 | -DFACTOR=2\n  +    1 | -DFACTOR=3\n";
    diff("-DFACTOR=3", "lx", 1, &[options, "(clEnqueueReadBuffer) returns different bytes"]);
    diff("-DFACTOR=0x2", "lcy", 0, &["otherwise the runs agree", "the bytes of 1 read"]);
    // The reads are before the launch, of other memory, and of memory that was overwritten since.
    let texts = [options, "may differ", "\"scale\" differs, and no result that it could have", "the bytes of 3 reads"];
    diff("-DFACTOR=3", "xlywx", 1, &texts);
    diff("-DFACTOR=3", "x", 1, &["none of its kernels was launched"]);
    diff("-DFACTOR=2", "l", 0, &["agree in their calls and inputs", "but no result"]);
}

#[test]
fn shared_memory_that_changes_in_only_one_run_is_no_agreement() {
    let [plain, written] = ["Hl-c", "Hlhc"].map(|steps| differing("-DFACTOR=2", steps));
    let texts = ["(clEnqueueCopyBuffer), the host writes different bytes to buffer#1"];
    says(plain.run("diff").arg(written.path()), 1, &texts);
    says(written.run("diff").arg(plain.path()), 1, &texts);
    says(written.run("diff").arg(written.path()), 0, &["the runs agree", "1 result in memory that the host shares"]);
    let idle = differing("-DFACTOR=1", "Hl-c");
    says(idle.run("diff").arg(plain.path()), 1, &["different bytes in the host memory of buffer#1"]);
}

/// Without the command, pyopencl keeps its cache, and adds a random name to each source that it does not find there.
#[test]
fn two_pyopencl_runs_are_compared_past_their_sources() {
    let [good, bad] = ["2", "3"].map(|factor| {
        let run = Run::new("/usr/bin/python3").arg(repository("c-tests/capture/generated.py")).arg(factor);
        let cache = run.folder().join("cache");
        let run = run.env("XDG_CACHE_HOME", &cache).env("POCL_CACHE_DIR", cache).way(Way::Preload);
        run.envs(&[("CLSHIM_RECORD", "run"), ("CLSHIM_RESULTS", "1"), ("CLSHIM_ARGUMENT_INFO", "1")]).start()
    });
    let [good, bad] = [good, bad].map(|running| running.finish());
    let texts = [
        "differs only in the random name that pyopencl adds:\n  -    3 | __constant int pyopencl_defeat_cache_",
        "differs:\n  -    3 |     v[i] *= 2;\n  +    3 |     v[i] *= 3;\n",
        "first difference: launch 2 (scale)",
        "[0] 2.0 in the first, 3.0 in the second",
    ];
    says(Run::clshim(["diff"]).args([good.folder.join("run"), bad.folder.join("run")]), 1, &texts);
}

#[test]
fn show_gives_the_numbers_that_extract_takes() {
    let capture = Capture::scene("pipeline", Driver::Pocl);
    says(
        capture.run("show -e clEnqueueNDRangeKernel"),
        0,
        &["\nlaunch 3: clEnqueueNDRangeKernel(queue#1, kernel#2 \"root\""],
    );
    says(
        capture.run("show --format jsonl --last 1h"),
        0,
        &[r#","launch":3,"args":{"command_queue":"queue#1","kernel":"kernel#2""#],
    );
    says(capture.run("extract --launch 3"), 0, &["launch 3 (root)"]);
}

#[test]
fn two_runs_agree_though_their_pointers_differ() {
    let [first, second] = [0; 2].map(|_| Capture::scene("--results svm", Driver::Pocl));
    let [here, there] = [&first, &second].map(|it| it.run("show -e clSVMAlloc").succeeds().stdout);
    assert_ne!(here, there);
    says(first.run("diff").arg(second.path()), 0, &["the runs agree"]);
    let hashes = Capture::scene("svm", Driver::Pocl);
    says(first.run("diff").arg(hashes.path()), 1, &["only pointers into SVM or USM may differ here"]);
}

#[test]
fn the_first_nan_is_found_where_it_is_made() {
    let find = |scene, status, texts: &[&str]| {
        says(Capture::scene(scene, Driver::Pocl).run("replay --find-nan"), status, texts)
    };
    find("pipeline -3", 1, &["launch 3 (root)", "argument 1 (global float *y)", "255 of 256", "[1] NaN"]);
    find("pipeline 1e37", 1, &["launch 2 (scale)", "[18] inf"]);
    // The output starts full of NaNs that nothing wrote, and they hide nothing.
    find("--fill-buffers=0xff pipeline -3", 1, &["launch 3 (root)"]);
    find("--fill-buffers=0xff pipeline", 0, &["in 4 launches"]);
    find("pipeline nan", 1, &["launch 2 (scale), call 18 spreads a NaN that no launch produced, from argument 1"]);
    find("scaled 0 -inf", 1, &["produces a NaN from an infinity in argument 0", "128 of 256"]);
    find("scaled 2 -inf", 0, &["1 launch already had a NaN or an infinity as input"]);
    find("--fill-buffers=0xff scaled 2", 1, &["returns a NaN", "uninitialized memory"]);
    find("scaled 2", 0, &["in 1 launch on", "matches the capture in every status and the bytes of 1 read"]);
    find("threads", 2, &["waiting for a user event"]);

    // The mock tells no types.
    let untyped = Capture::scene("pipeline", Driver::Mock);
    says(untyped.run("replay --find-nan"), 2, &["not inspected: outputs of unknown types", "--type '*=float'"]);
    says(untyped.run("replay --find-nan --type *=float"), 0, &["in 4 launches"]);
}

#[test]
fn writes_behind_a_host_pointer_are_in_the_capture() {
    let [good, bad] = ["host-writes 9", "host-writes -9"].map(|scene| Capture::scene(scene, Driver::Pocl));
    assert_eq!([good.replays(), bad.replays()], [2, 2]);
    says(good.run("replay --find-nan"), 0, &["in 2 launches"]);
    says(bad.run("replay --find-nan"), 1, &["launch 1 (root)", "256 of 256"]);
    says(
        good.run("diff").arg(bad.path()),
        1,
        &["before launch 1 (root)", "the host writes different bytes", "9.0", "-9.0"],
    );
    for (launch, value) in [(1, -9f32), (2, 16.0)] {
        let folder = bad.run(&format!("extract -o out --launch {launch}")).succeeds().folder;
        assert_eq!(fs::read(folder.join("out/argument_0.input")).unwrap(), value.to_ne_bytes().repeat(256));
    }
}

#[test]
fn a_host_write_that_the_capture_cannot_place_gives_no_answer() {
    let [same, other, never] =
        ["16", "-9", "-9 never"].map(|it| Capture::scene(&format!("unwaited {it}"), Driver::Pocl));
    says(same.run("replay --find-nan"), 0, &["in 2 launches"]);
    for words in ["replay --find-nan", "diff --device 0 --device 0", "extract --launch 2"] {
        for capture in [&other, &never] {
            says(capture.run(words), 2, &["buffer#1 differs from the capture", "the program may have written there"]);
        }
    }
    says(same.run("diff").arg(other.path()), 1, &["(root)", "different bytes"]);
}

#[test]
fn a_nan_has_no_origin_while_a_launch_or_an_output_was_not_inspected() {
    let blocked = Capture::scene("hidden-nan blocked", Driver::Pocl);
    let outcome = says(blocked.run("replay --find-nan"), 2, &["returns a NaN", "1 launch could not be inspected"]);
    assert!(!outcome.stderr.contains("no launch produced"), "{outcome}");

    let bytes = Capture::scene("hidden-nan bytes", Driver::Pocl);
    assert!(!says(bytes.run("replay --find-nan"), 2, &["--type 'char=float'"]).stderr.contains("no NaN"));
    says(bytes.run("replay --find-nan --type char=float"), 1, &["launch 1 (root)", "produces a NaN"]);
    says(bytes.run("replay --find-nan --type char=char"), 0, &["no NaN"]);
}

#[test]
fn unedited_files_are_no_change() {
    let capture = Capture::scene("pipeline", Driver::Pocl);
    let folder = capture.run("replay --dump-programs .").succeeds().folder;
    let replay = |words| capture.run(words).arg("--replace-programs").arg(folder.path());
    let timed = says(replay("replay --timing"), 0, &["device time", "has no edited file"]);
    assert!(!timed.stdout.contains("speed-up"), "{timed}");
    says(replay("replay --find-nan"), 0, &["the replay matches the capture in every status"]);
}

#[test]
fn a_replay_that_differs_from_its_capture_gives_no_answer() {
    let capture = Capture::scene("unrepeatable", Driver::Pocl);
    let differs =
        ["the replay differs from the capture", "(clEnqueueReadBuffer) returns different bytes", "--no-verify"];
    for words in ["replay --find-nan", "diff --device 0 --device 0", "extract --launch 1"] {
        assert_eq!(says(capture.run(words), 2, &differs).folder.names(), [""; 0]);
    }
    says(capture.run("replay --find-nan --no-verify"), 0, &["not compared with the capture, because of --no-verify"]);
    says(capture.run("replay --find-nan --build-options -w"), 0, &["because its programs were changed"]);

    let capture = Capture::scene("pipeline", Driver::Mock);
    for words in ["replay --find-nan", "diff --device 0 --device 0"] {
        says(capture.run(words).env("MOCK_CRASH_IN", "clEnqueueReadBuffer"), 2, &["the program did not crash there"]);
    }

    // Only the side on the captured device can be compared with the capture.
    let run = Capture::prepare("pipeline", Driver::Mock).env("MOCK_PLATFORMS", "2").env("MOCK_CORRUPT_LAUNCH", "0");
    let capture = Capture::of(run, Driver::Mock);
    let run = capture.run("diff --device 0 --device 1").env("MOCK_PLATFORMS", "2").env("MOCK_CORRUPT_LAUNCH", "2");
    says(run, 1, &["launch 2 (scale)", "matches the capture in every status", "which is from another device"]);
}

#[test]
fn a_type_that_no_kernel_has_is_refused() {
    let capture = Capture::scene("pipeline", Driver::Pocl);
    let texts = ["--type \"rael\" matches no argument", "have the types float"];
    for words in ["replay", "replay --find-nan", "diff --device 0 --device 0", "extract --launch 1"] {
        says(capture.run(words).args(["--type", "rael=float"]), 2, &texts);
    }
    says(capture.run("diff --type rael=float").arg(capture.path()), 2, &texts);
    says(capture.run("replay --type float=int,*=float"), 0, &["the replay matches the capture"]);
}
