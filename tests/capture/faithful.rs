//! Programs behave under a capture as without, and their captures replay to the same bytes.

use crate::support::{Build, Driver, Link, Run, Way, repository};
use crate::{Capture, says, scenes};

fn replays(scene: &str, reads: u64) {
    for flags in ["", "--results "] {
        let capture = Capture::scene(&format!("{flags}{scene}"), Driver::Pocl);
        let outcome = capture.run("replay").succeeds();
        assert!(outcome.stdout.contains(&format!("the bytes of {reads} read")), "{outcome}");
    }
}

#[test]
fn sub_buffers_host_pointers_and_long_arguments() {
    replays("aliases", 4);
}

#[test]
fn bytes_that_nothing_wrote() {
    replays("unwritten", 1);
}

#[test]
fn every_type_of_image_with_every_limit_on_the_host() {
    replays("images", 26);
}

#[test]
fn transfers_that_end_in_a_poll_or_a_callback_or_feed_one_another() {
    replays("unblocked", 5);
}

#[test]
fn inputs_that_the_host_fills_while_commands_wait() {
    replays("late", 2);
}

#[test]
fn transfers_through_mapped_memory() {
    assert!(Capture::scene("pinned", Driver::Pocl).replays() >= 200);
}

#[test]
fn sub_devices_clones_and_handles_in_property_lists() {
    replays("objects", 1);
}

#[test]
fn usm_of_each_kind_with_pointers_in_data_and_in_an_argument() {
    let run = Run::clshim(["capture", "--results", "--"]).arg(Build::program("capture/usm.c").finish());
    let capture = Capture::of(run.driver(Driver::Mock).env("MOCK_MORE_USM", "1"), Driver::Mock);
    assert_eq!(capture.outcome.stdout, "63 64 7 | 4 4 | 1\n");
    says(capture.run("replay").env("MOCK_MORE_USM", "1"), 0, &["the outputs of 4 launches and the bytes of 8 reads"]);
    says(capture.run("replay"), 2, &["it needs cl_intel_unified_shared_memory, which Mock device (Mock 0) lacks"]);
}

#[test]
fn intermediate_language() {
    let folder = Capture::scene("il", Driver::Mock).run("replay --dump-programs .").succeeds().folder;
    let name = folder.names().into_iter().find(|name| name.ends_with(".spv")).unwrap();
    assert_eq!(folder.read(&name), "\u{3}\u{2}#\u{7}\0 and so on");
}

#[test]
fn threads_that_block_on_one_anothers_user_events() {
    replays("threads", 152);
}

#[test]
fn threads_that_share_a_queue() {
    assert_eq!(Capture::scene("sharing", Driver::Pocl).replays(), 800);
}

#[test]
fn callbacks_that_run_inside_one_another() {
    assert_eq!(Capture::scene("chain", Driver::Mock).replays(), 40);
}

#[test]
fn svm_with_inner_pointers_and_a_linked_list() {
    replays("svm", 6);
}

#[test]
fn svm_that_is_used_while_its_free_waits() {
    assert_eq!(Capture::scene("queued-free", Driver::Pocl).replays(), 2);
}

#[test]
fn long_sources_included_files_and_linking() {
    replays("programs", 1);
}

#[test]
fn binaries() {
    replays("binary", 1);
    let warns = |scene| Capture::scene(scene, Driver::Pocl).outcome.stderr.contains("replays only on this driver");
    assert_eq!(["binary", "pipeline"].map(warns), [true, false]);
}

#[test]
fn calls_that_fail_keep_their_status_and_sweep_in_no_memory() {
    let capture = Capture::scene("mistakes", Driver::Pocl);
    says(capture.run("replay"), 0, &["the bytes of 1 read", "not checked: 5 calls that had failed"]);
    assert!(capture.file("cldata").metadata().unwrap().len() < 4096);
}

#[test]
fn random_programs() {
    let program = Build::program("capture/random.c").finish();
    for seed in 1..=12 {
        let alone = Run::new(&program).arg(seed.to_string()).succeeds();
        let results = format!("--results={}", seed % 3 == 0);
        let capture = Run::clshim(["capture", &results, "--"]).arg(&program).arg(seed.to_string());
        let capture = Capture::of(capture, Driver::Pocl);
        assert_eq!(capture.outcome.stdout, alone.stdout);
        says(capture.run("replay"), 0, &["the replay matches the capture"]);
    }
}

#[test]
fn the_c_and_cpp_programs() {
    let programs = repository("c-tests/programs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let others = ["demo/saxpy.c", "log/objects.c", "log/options.c"].map(|source| repository("c-tests").join(source));
    let mut reads = 0;
    for source in programs.chain(others) {
        let driver = if source.parent().unwrap().ends_with("log") { Driver::Mock } else { Driver::Pocl };
        let link = if source.ends_with("markers.c") { Link::Clshim } else { Link::System };
        let run = Run::clshim(["capture", "--"]).arg(Build::program(source).link(link).finish()).driver(driver);
        let capture = Capture::of(run.env("EXPECT_NOTHING", "1").logged(), driver);
        reads += capture.replays();
    }
    assert!(reads >= 4);
}

fn python(script: &str) -> Capture {
    let words = ["/usr/bin/python3".into(), repository("c-tests/capture").join(script)];
    let prepare = |run: Run| run.env("OPENCV_OPENCL_DEVICE", ":CPU:0").env("OPENCV_OPENCL_CACHE_ENABLE", "0");
    let capture = Capture::of(prepare(Run::clshim(["capture", "--"]).args(&words)), Driver::Pocl);
    assert_eq!(capture.outcome.stdout, prepare(Run::new(&words[0]).arg(&words[1])).succeeds().stdout);
    capture
}

#[test]
fn pyopencl_with_images() {
    assert_eq!(python("images.py").replays(), 1);
}

#[test]
fn an_opencv_pipeline() {
    let capture = python("umat.py");
    assert!(capture.outcome.stderr.contains(" launches in") && !capture.outcome.stderr.contains(" 0 launches"));
    assert!(capture.replays() > 0);
}

fn clblast(routine: &str) {
    let run = Run::clshim(["capture", "--", &format!("clblast_test_{routine}"), "-q"]);
    // PoCL would otherwise compile each kernel again for every work-group size, which takes most of the time.
    let compile_once = [("POCL_WORK_GROUP_SPECIALIZATION", "0")];
    assert!(Capture::of(run.envs(&compile_once), Driver::Pocl).replays_with(&compile_once) > 100);
}

#[test]
fn clblast_xaxpy() {
    clblast("xaxpy");
}

#[test]
fn clblast_xgemv() {
    clblast("xgemv");
}

#[test]
fn a_layer_captures_too_and_no_setting_leaves_calls_out() {
    let run = Run::new(scenes()).arg("unwritten").way(Way::Layer).env("CLSHIM_RECORD", "clshim-capture");
    let outcome = run.env("CLSHIM_CAPTURE", "yes").env("CLSHIM_FILTER", "kernel").succeeds();
    outcome.assert_one_message("a capture needs every call");
    assert_eq!(Capture { outcome, driver: Driver::Pocl }.replays(), 1);
}

#[test]
fn captures_of_format_1_replay() {
    for name in ["folder", "steps.clpack"] {
        let capture = crate::support::repository("tests/capture/format-1").join(name);
        let replay = Run::clshim(["replay", "--device", "0"]).arg(capture);
        says(replay, 0, &["the replay matches the capture: 39 calls and 20 launches", "the outputs of 20 launches"]);
    }
    for (name, calls) in [("svm", 30), ("images", 165)] {
        let pack = crate::support::repository(&format!("tests/capture/format-1/{name}.clpack"));
        says(
            Run::clshim(["replay", "--device", "0"]).arg(pack),
            0,
            &[&format!("the replay matches the capture: {calls} calls")],
        );
    }
}

#[test]
fn a_pack_replays_and_every_reader_takes_a_capture() {
    let capture = Capture::scene("--results uploads 3 700000 1", Driver::Mock);
    let packed = capture.run("pack -o first").succeeds();
    let again = Run::clshim(["pack", "-o", "second"]).arg(packed.folder.join("first")).succeeds();
    let pack = again.folder.join("second");
    assert!(pack.metadata().unwrap().len() < capture.file("cldata").metadata().unwrap().len() / 10);
    says(Run::clshim(["replay"]).arg(&pack).driver(Driver::Mock), 0, &["the replay matches the capture: 16 calls"]);
    says(capture.run("diff").arg(&pack), 0, &["the runs agree"]);
    assert_eq!(capture.run("show").succeeds().stdout.lines().count(), 16);
    says(capture.run("summary"), 0, &["clEnqueueWriteBuffer"]);
    says(capture.run("export -o report.html"), 0, &[]);
}

#[test]
fn equal_content_is_stored_once() {
    let size = |scene| Capture::scene(scene, Driver::Mock).file("cldata").metadata().unwrap().len();
    assert_eq!([size("uploads 1000 40000 0"), size("uploads 3 40000 1")], [8 + 40_000, 8 + 120_000]);
}
