//! What cannot be replayed is named, and what is damaged is refused.

use std::fs;

use OpenCL::trace::record::{chunk, counter, header};

use crate::support::{Driver, Run};
use crate::{Capture, says, scenes};

#[test]
fn a_reader_takes_the_capture_where_there_is_no_recording() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let beside = |words: &[&str]| Run::clshim(words).with(|it| it.current_dir(capture.outcome.folder.path()));
    says(beside(&["pack"]), 0, &["into clshim-capture.clpack"]);
    says(beside(&["show", "--from", "1h"]), 0, &["no recorded call matches the filter"]);
    says(beside(&["show", "clshim-recording"]), 2, &["cannot read clshim-recording"]);
}

#[test]
fn what_cannot_be_replayed_is_named_twice_with_its_call() {
    for (scene, driver, status, text) in [
        ("native", Driver::Pocl, 2, "call 5 (clEnqueueNativeKernel) cannot be replayed: a native kernel"),
        ("system", Driver::Pocl, 2, "call 8 (clSetKernelArgSVMPointer) cannot be replayed: it uses system SVM"),
        ("gl", Driver::Mock, 2, "call 5 (clCreateContext) cannot be replayed: CL_GL_CONTEXT_KHR names something"),
        ("unknown", Driver::Mock, 0, "may not replay faithfully: clshim does not know clWhichPlatformMOCK"),
        ("--build-options=-w pipeline", Driver::Mock, 0, "(clBuildProgram) may not replay faithfully: --build-options"),
    ] {
        let capture = Capture::scene(scene, driver);
        assert!(capture.outcome.stderr.contains(text), "{}", capture.outcome);
        says(capture.run("replay"), status, &[text]);
    }
}

#[test]
fn a_crash_replays_up_to_the_fatal_call_and_into_it() {
    for (function, scene, call) in [
        ("clEnqueueNDRangeKernel", "pipeline", "launch 1 (scale), call 15"),
        ("clEnqueueWriteBuffer", "uploads 1 4096 1", "call 6 (clEnqueueWriteBuffer)"),
    ] {
        let outcome = Capture::prepare(scene, Driver::Mock).env("MOCK_CRASH_IN", function).finish();
        let capture = Capture { outcome, driver: Driver::Mock };
        let crash = ["the replay crashed in", call, "SIGSEGV", "the program itself ended during that call"];
        says(capture.run("replay").env("MOCK_CRASH_IN", function), 1, &crash);
        says(capture.run("replay"), 0, &["the program ended during", call, "but the replay completed that call"]);
    }
}

#[test]
fn another_device_says_what_it_lacks() {
    let on_mock = |scene, status, texts: &[&str]| {
        says(Capture::scene(scene, Driver::Pocl).run("replay").driver(Driver::Mock), status, texts)
    };
    on_mock("svm", 2, &["the only device here", "(clSVMAlloc): the driver of Mock device (Mock 0) does not have"]);
    on_mock("binary", 2, &["the program is a binary for", "Portable Computing Language"]);
    let capture = Capture::scene("pipeline", Driver::Pocl);
    let among_two = |words| capture.run(words).driver(Driver::Mock).env("MOCK_PLATFORMS", "2");
    says(among_two("replay"), 2, &["which is not here; choose one with --device", "Mock 1"]);
    says(among_two("replay --device h100"), 2, &["--device \"h100\" matches no device", "Mock 0"]);
}

#[test]
fn a_word_chooses_a_platform_before_a_device() {
    let capture = Capture::scene("uploads 1 64 1", Driver::Mock);
    // The mock comes first. Its device has an "e" in its name, but its platform has none.
    for (word, platform) in [("e", "(Portable"), ("mock", "(Mock 0)"), ("pthread", "(Portable")] {
        let run = capture.run("replay --device").arg(word).env("CLSHIM_LIBRARY", "builtin");
        says(run.drivers([Driver::Mock, Driver::Pocl].map(Driver::library)), 0, &[platform]);
    }
}

#[test]
fn a_recording_without_data_is_refused() {
    let outcome = Run::clshim(["record", "-o", "clshim-capture", "--"]).arg(scenes()).arg("pipeline");
    let recording = Capture { outcome: outcome.driver(Driver::Mock).succeeds(), driver: Driver::Mock };
    says(recording.run("replay"), 2, &["has calls but no data"]);
    says(recording.run("diff").arg(recording.path()), 0, &["but not their data"]);
}

#[test]
fn a_full_disk_stops_the_capture_and_not_the_program() {
    let limited = Run::new("sh").args(["-c", r#"ulimit -f 1024 && exec "$0" uploads 9 400000 1"#]).arg(scenes());
    let run = limited.driver(Driver::Mock).way(crate::support::Way::Preload).env("CLSHIM_CAPTURE", "1");
    let outcome = run.env("CLSHIM_RECORD", "clshim-capture").succeeds();
    outcome.assert_one_message("the capture is incomplete, because its data cannot be written");
    says(Capture { outcome, driver: Driver::Mock }.run("replay"), 2, &["it has no data from call"]);
}

#[test]
fn damaged_data_is_refused() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let (path, mut bytes) = (capture.file("cldata"), fs::read(capture.file("cldata")).unwrap());
    bytes[100] ^= 1;
    fs::write(&path, &bytes).unwrap();
    says(capture.run("replay"), 2, &["cannot replay call 5 (clCreateBuffer)", "is damaged at byte 8"]);
    let packed = capture.run("pack -o packed").finish();
    assert!(packed.status.code() == Some(2) && packed.stderr.contains("is damaged at byte 8"), "{packed}");
    says(Run::clshim(["replay"]).arg(packed.folder.join("packed")), 2, &["is damaged at byte 8"]);
    fs::write(&path, &bytes[..500]).unwrap();
    says(capture.run("replay"), 2, &["is cut short at byte 8"]);
    says(capture.run("pack"), 2, &["is cut short at byte 8"]);
}

#[test]
fn calls_that_became_zeros_are_missed() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let (path, mut bytes) = (capture.file("clrec"), fs::read(capture.file("clrec")).unwrap());
    let first = u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
    bytes[first..].fill(0);
    fs::write(&path, &bytes).unwrap();
    says(capture.run("replay"), 2, &["some of its calls were overwritten with zeros"]);
    bytes[header::CHUNKS..][..8].fill(0);
    fs::write(path, bytes).unwrap();
    says(capture.run("replay"), 2, &["damaged or incomplete: it has no call"]);
    says(capture.run("diff").arg(capture.path()), 2, &["it has no call"]);
}

#[test]
fn no_damaged_record_crashes_a_replay_or_changes_what_the_driver_gets() {
    let capture = Capture::scene("pipeline", Driver::Mock);
    let calls = |outcome: &crate::support::Outcome| {
        let log = if outcome.has_log() { outcome.log().text } else { String::new() };
        let without_addresses = |line: &str| line.split(", ").filter(|part| !part.contains("=0x")).collect::<String>();
        log.lines()
            .filter(|line| line.starts_with("clEnqueueNDRange") || line.starts_with("clSetKernelArg"))
            .map(without_addresses)
            .collect::<Vec<_>>()
    };
    let whole = calls(&capture.run("replay").logged().succeeds());
    let (path, bytes) = (capture.file("clrec"), fs::read(capture.file("clrec")).unwrap());
    let first = u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
    let used = u64::from_le_bytes(bytes[first + chunk::USED..][..8].try_into().unwrap());
    let used = counter::decode(used).unwrap() as usize;
    let mut refused = 0;
    for at in (first + chunk::RECORDS..first + used).step_by(13) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        // As a crash leaves a chunk: its checksum covers no record, so the notes' own must find the damage.
        let word = |offset| u64::from_le_bytes(bytes[first + offset..][..8].try_into().unwrap());
        let checksum = chunk::Checksum::new((word(0) >> 32) as u32, word(chunk::SEQUENCE), word(chunk::TIME));
        damaged[first + chunk::CHECKSUM..][..8].copy_from_slice(&checksum.encode().to_le_bytes());
        fs::write(&path, damaged).unwrap();
        let outcome = capture.run("replay").logged().finish();
        let has_crashed = outcome.stdout.contains("crashed") || outcome.stderr.contains("panicked");
        assert!(!has_crashed && whole.starts_with(&calls(&outcome)), "byte {at}: {outcome}");
        refused += usize::from(outcome.status.code() == Some(2));
    }
    assert!(whole.len() == 12 && refused > used / 13 / 2, "{refused}");
}
