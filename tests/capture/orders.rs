//! The scenes of c-tests/capture/orders.c.

use crate::support::{Build, Driver, Run};
use crate::{Capture, says};

const A_LITTLE_OFF: &str = "-DOFF=1.0000002f";

fn run(scene: &str, driver: Driver) -> Run {
    let program = Build::program("capture/orders.c").finish();
    Run::clshim(["capture", "--results", "--"]).arg(program).arg(scene).driver(driver)
}

fn capture(scene: &str) -> Capture {
    Capture::of(run(scene, Driver::Pocl), Driver::Pocl)
}

#[test]
fn a_map_may_end_before_an_earlier_read_of_its_queue() {
    let run = run("map_after_a_read", Driver::Mock).env("MOCK_READS_LAG", "1");
    assert_eq!(Capture::of(run, Driver::Mock).replays(), 1);
}

#[test]
fn a_read_may_be_queued_into_a_map_that_has_not_finished() {
    // With --results, the capture would wait for the kernel that holds the map back.
    let program = Build::program("capture/orders.c").finish();
    let run = Run::clshim(["capture", "--"]).arg(program).arg("read_into_an_unfinished_map");
    assert!(Capture::of(run, Driver::Pocl).replays() >= 1);
}

#[test]
fn a_comparison_names_the_writes_that_it_cannot_see() {
    let [first, second] = [0; 2].map(|_| capture("write_from_an_unfinished_read"));
    says(first.run("diff").arg(second.path()), 0, &["not compared: the data of 1 write "]);
}

#[test]
fn a_launch_that_cannot_be_waited_for_is_not_inspected() {
    let capture = capture("launch_beside_a_held_command");
    says(capture.run("replay --find-nan"), 2, &["1 launch could not be inspected"]);
    says(capture.run("extract --launch 1"), 2, &["could not extract that launch", "waiting for a user event"]);
}

#[test]
fn tolerances_follow_floats_through_views_copies_maps_and_images() {
    let first = capture("detours");
    let replay = |flags| first.run(flags).env("CLSHIM_BUILD_OPTIONS", A_LITTLE_OFF);
    says(replay("replay"), 1, &["launch 1 (both)"]);
    says(replay("replay --ulps 4"), 0, &["the outputs of 2 launches and the bytes of 3 reads"]);

    let second = Capture::of(run("detours", Driver::Pocl).env("CLSHIM_BUILD_OPTIONS", A_LITTLE_OFF), Driver::Pocl);
    says(first.run("diff").arg(second.path()), 1, &["launch 1 (both)"]);
    says(first.run("diff --ulps 4").arg(second.path()), 0, &["the runs agree"]);
}

#[test]
fn a_reproducer_expects_what_its_own_code_gives() {
    let extracted =
        capture("detours").run("extract --launch 1 -o out").env("CLSHIM_BUILD_OPTIONS", "-DOFF=2").succeeds();
    let read = |name| std::fs::read(extracted.folder.join("out").join(name)).unwrap();
    assert_eq!(read("argument_0.input")[..1024], read("part_0.expected"));
}

#[test]
fn a_replay_finds_the_same_operands_behind_a_long_list_and_a_pointer_to_the_end() {
    let capture = capture("many_pointers");
    says(capture.run("replay"), 0, &["the outputs of 1 launch"]);
    let main = capture.run("extract --launch 1 -o out").succeeds().folder.read("out/main.c");
    assert!(main.contains("clSetKernelArgSVMPointer(kernel, 1, argument_0 + 16384)"), "{main}");
}

#[test]
fn a_launch_with_freed_memory_is_not_replayed() {
    says(capture("freed_argument").run("replay"), 2, &["the memory in its argument 0 was released before the launch"]);
}

#[test]
fn a_comparison_names_the_line_where_sources_differ() {
    let of = |line| Capture::of(run("long_source", Driver::Mock).env("LAST_LINE", line), Driver::Mock);
    let texts =
        ["(clCreateProgramWithSource) differs:", "- 2000001 | // one\n  + 2000001 | // two\nthe results may differ"];
    says(of("// one").run("diff").arg(of("// two").path()), 1, &texts);
}
