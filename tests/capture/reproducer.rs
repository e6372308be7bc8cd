//! What `clshim extract` writes builds, runs without clshim, and tells right from wrong.

use std::fs;
use std::path::Path;

use crate::support::{Driver, Outcome, Run, Way};
use crate::{Capture, says};

/// Extracts into the outcome's `out`, and builds there.
fn extract(run: Run) -> Outcome {
    let outcome = run.args(["-o", "out"]).finish();
    let build = Run::new("sh").args(["-c", "cc -Wall -Wextra -Werror *.c -lOpenCL"]);
    assert!(outcome.folder.join("out/main.c").exists(), "{outcome}");
    build.with(|command| command.current_dir(outcome.folder.join("out"))).succeeds();
    outcome
}

fn reproducer(extracted: &Outcome) -> Run {
    Run::new(extracted.folder.join("out/a.out"))
}

fn edit(path: &Path, from: &str, to: &str) {
    fs::write(path, fs::read_to_string(path).unwrap().replace(from, to)).unwrap();
}

#[test]
fn it_has_the_inputs_of_that_moment_and_notices_a_change() {
    let capture = Capture::scene("pipeline", Driver::Pocl);
    let extracted = extract(capture.run("extract --kernel scale --launch 2 --ulps 4"));
    let out = extracted.folder.join("out");
    assert!(extracted.folder.read("out/main.c").contains("/* float by = 3.0 */"));
    let floats = |factor: f32| (0..256).flat_map(|index| (index as f32 * factor).to_ne_bytes()).collect::<Vec<_>>();
    assert_eq!(
        ["input", "expected"].map(|it| fs::read(out.join("argument_0").with_extension(it)).unwrap()),
        [2.0, 6.0].map(floats)
    );
    says(reproducer(&extracted), 0, &["0 of 256 elements differ"]);
    says(reproducer(&extracted).arg("PoCL"), 0, &["0 of 256 elements differ"]);
    says(reproducer(&extracted).arg("no such device"), 2, &["no device matches", "(Portable Computing Language)"]);
    for device in ["CPU", "0:0"] {
        says(reproducer(&extracted).arg(device), 0, &["0 of 256 elements differ"]);
    }
    says(reproducer(&extracted).arg("gpu"), 2, &["no device matches"]);

    let build = extracted.folder.join("build");
    Run::new("cmake").arg("-S").arg(&out).arg("-B").arg(&build).succeeds();
    Run::new("cmake").arg("--build").arg(&build).succeeds();
    edit(&out.join("kernel.cl"), "*= by", "*= by * 1.0000001f");
    says(Run::new(build.join("reproducer")), 0, &["0 of 256 elements differ"]);
    edit(&out.join("kernel.cl"), "1.0000001f", "2");
    says(reproducer(&extracted), 1, &["[1] is 12, not 6", "255 of 256 elements differ"]);
}

#[test]
fn every_kind_of_argument_and_program() {
    for scene in ["aliases", "images", "svm", "programs", "binary"] {
        let extracted = extract(Capture::scene(scene, Driver::Pocl).run("extract --launch 1"));
        says(reproducer(&extracted), 0, &[": 0 of "]);
    }
}

#[test]
fn global_variables_that_an_earlier_launch_may_have_changed_are_refused() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let run = |flags, bytes| capture.run(&format!("extract --launch {flags}")).env("MOCK_GLOBAL_BYTES", bytes);
    says(run("2", "4"), 2, &["its program has global variables"]);
    for (flags, bytes) in [("1", "4"), ("2", "0"), ("2 --no-verify", "4")] {
        says(run(flags, bytes), 0, &["extracted launch"]);
    }
}

#[test]
fn it_replaces_no_edited_file_without_force() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let first = capture.run("extract --launch 1 -o out").succeeds();
    let again = |words| capture.run(words).arg(first.folder.join("out"));
    says(again("extract --launch 1 -o"), 0, &["extracted launch 1"]);
    first.folder.write("out/kernel.cl", "mine");
    says(again("extract --launch 1 -o"), 2, &["is not empty", "--force"]);
    assert_eq!(first.folder.read("out/kernel.cl"), "mine");
    says(again("extract --launch 1 --force -o"), 0, &["extracted launch 1"]);
    assert!(first.folder.read("out/kernel.cl").contains("kernel void scale"));
}

#[test]
fn a_tolerance_hides_no_integer_beside_the_floats() {
    let extracted = extract(Capture::scene("mixed", Driver::Pocl).run("extract --launch 1 --absolute 0.1"));
    edit(&extracted.folder.join("out/kernel.cl"), "*x = 1", "*x = 1.05f");
    says(reproducer(&extracted), 0, &["(global float *x), buffer#2: 0 of 128"]);
    edit(&extracted.folder.join("out/kernel.cl"), "*y = 5", "*y = 6");
    says(reproducer(&extracted), 1, &["[0] is 6, not 5", "(global int *y), buffer#3: 1 of 128"]);
}

#[test]
fn its_word_chooses_a_platform_before_a_device() {
    let extracted = extract(Capture::scene("pipeline", Driver::Pocl).run("extract --launch 1"));
    let ordered = || reproducer(&extracted).way(Way::Preload).env("CLSHIM_LIBRARY", "builtin");
    let on = |word| ordered().arg(word).drivers([Driver::Mock, Driver::Pocl].map(Driver::library));
    // With clshim's loader the mock comes first. Its device has an "e" in its name, but its platform has none.
    says(on("0"), 1, &["running on Mock device"]);
    says(on("e"), 0, &["0 of 256 elements differ"]);
}

#[test]
fn a_launch_that_crashes_the_replay_is_still_extracted() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let extracted = extract(capture.run("extract --launch 1").env("MOCK_CRASH_IN", "clEnqueueNDRangeKernel"));
    assert!(extracted.status.code() == Some(1) && extracted.stdout.contains("no expected outputs"), "{extracted}");
    let outcome = reproducer(&extracted).driver(Driver::Mock).env("MOCK_CRASH_IN", "clEnqueueNDRangeKernel").finish();
    assert_eq!(outcome.status.code(), None, "{outcome}");
}

#[test]
fn what_cannot_be_extracted_is_named_and_leaves_nothing() {
    let capture = Capture::scene("svm", Driver::Pocl);
    for (words, text) in [
        ("extract --kernel walk", "cannot extract launch 2 (walk), call 21: argument 0"),
        ("extract --kernel wlak", "has 0 launches of \"wlak\"; its kernels are add, walk"),
        ("extract --launch 4", "has 3 launches"),
    ] {
        assert_eq!(says(capture.run(words), 2, &[text]).folder.names(), [""; 0]);
    }
    let run = capture.run("extract --launch 1 -o .");
    run.folder().write("main.c", "mine");
    assert_eq!(says(run, 2, &["is not empty"]).folder.read("main.c"), "mine");
}
