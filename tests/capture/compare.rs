//! A difference is found where it begins.

use std::fs;

use crate::support::{Driver, Scratch};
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
    let read = ["(clEnqueueReadBuffer) gives other bytes from buffer#2", "launch 4 (scale)", "only hashes"];
    says(replay(&hashes, "replay"), 1, &read);
    says(hashes.run("replay --build-options -Dfloat=wrong"), 1, &["gives CL_BUILD_PROGRAM_FAILURE", "  | "]);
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
    says(run("diff --device 0 --device 7", "0"), 2, &["on 7 the replay ends so", "matches no device"]);
    says(run("diff --device mock --device 0", "0"), 0, &["both words may have chosen one device"]);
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
fn two_runs_part_where_they_first_differ() {
    let scene = |words| Capture::scene(words, Driver::Pocl);
    let (first, second) = (scene("--results --fill-buffers=0 pipeline"), scene("--fill-buffers=0 pipeline"));
    says(first.run("diff").arg(second.path()), 0, &["the runs agree"]);
    says(first.run("diff").arg(scene("pipeline 4").path()), 1, &["(clSetKernelArg)", "value=3.0", "value=4.0"]);

    let folder = edited(&first);
    let changed = Capture::prepare("--results --fill-buffers=0 pipeline", Driver::Pocl);
    let changed = Capture::of(changed.env("CLSHIM_REPLACE_PROGRAMS", folder.path()), Driver::Pocl);
    says(first.run("diff").arg(changed.path()), 1, &["launch 3 (root)", "global float *y", "255 of 256 float"]);
    says(first.run("diff --ulps 4").arg(changed.path()), 0, &["the runs agree"]);
    says(second.run("diff").arg(changed.path()), 1, &["(clEnqueueReadBuffer): it gives the program other bytes"]);
}

#[test]
fn two_runs_agree_though_their_pointers_differ() {
    let [first, second] = [0; 2].map(|_| Capture::scene("--results --fill-buffers=0 svm", Driver::Pocl));
    let [here, there] = [&first, &second].map(|it| it.run("show -e clSVMAlloc").succeeds().stdout);
    assert_ne!(here, there);
    says(first.run("diff").arg(second.path()), 0, &["the runs agree"]);
    let hashes = Capture::scene("--fill-buffers=0 svm", Driver::Pocl);
    says(first.run("diff").arg(hashes.path()), 1, &["pointers into SVM or USM, which may be all that differs"]);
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
    find("pipeline nan", 0, &["3 launches had one among the inputs already, first launch 2 (scale)"]);
    find("threads", 2, &["waited for a user event"]);

    // The mock tells no types.
    let untyped = Capture::scene("pipeline", Driver::Mock);
    says(untyped.run("replay --find-nan"), 2, &["not looked at: outputs of unknown types", "--type '*=float'"]);
    says(untyped.run("replay --find-nan --type *=float"), 0, &["in 4 launches"]);
}
