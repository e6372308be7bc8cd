//! Captures of a part of a run: live, and cut from a whole capture.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::support::{Build, Driver, Link, Outcome, Run};
use crate::{Capture, says};

/// `STRESS=100` makes the seeded tests run a hundred times as long.
fn stress() -> u64 {
    std::env::var("STRESS").map_or(1, |factor| factor.parse().unwrap())
}

fn frames() -> PathBuf {
    Build::program("capture/frames.c").link(Link::Clshim).finish()
}

fn capturing(flags: &str, words: &str) -> Run {
    Run::clshim(["capture"]).args(flags.split(' ')).arg("--").arg(frames()).args(words.split(' '))
}

#[track_caller]
fn window(flags: &str, words: &str, launches: &str) -> Capture {
    let capture = Capture::of(capturing(flags, words), Driver::Pocl);
    assert!(capture.outcome.stderr.contains(launches), "no {launches:?} from {}", capture.outcome);
    capture
}

/// What the launches of `state.c` have printed, each with its number first.
fn sums(outcome: &Outcome) -> Vec<&str> {
    outcome.stdout.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit())).collect()
}

/// The first and the last launch of a window, as a message gives them.
fn numbers_in(message: &str) -> (usize, usize) {
    let numbers =
        ["launches (", "launch (number "].iter().find_map(|before| message.split(before).nth(1)?.split(')').next());
    let numbers = numbers.unwrap_or_else(|| panic!("{message}"));
    let (first, last) = numbers.split_once("..").unwrap_or((numbers, numbers));
    (first.parse().unwrap(), last.parse().unwrap())
}

#[test]
fn windows_of_random_programs_replay_to_the_bytes_of_the_whole_run() {
    let program = Build::program("capture/state.c").finish();
    for seed in 1..=4 * stress() {
        let first = (seed * 2_654_435_761 % 1021 % 22 + 1) as usize;
        let (last, results) = (first + seed as usize % 3, format!("--results={}", seed % 2 == 0));
        let (launches, context) = (format!("{first}..{last}"), format!("seed {seed}, launches {first}..{last}"));
        let capture =
            |flags: &[&str]| Run::clshim(["capture", &results]).args(flags).arg(&program).arg(seed.to_string());
        let whole = Capture::of(capture(&[]), Driver::Pocl);
        let all = sums(&whole.outcome);
        assert_eq!(all.len(), 24);
        let has_the_same_bytes = |made: &Outcome, replay: Run| {
            let (from, to) = numbers_in(&made.stderr);
            assert_eq!(sums(&says(replay, 0, &["the replay matches the capture"])), all[from - 1..to], "{context}");
            from..=to
        };

        let packed = whole.run(&format!("pack -o cut --launches {launches}")).succeeds();
        let held = has_the_same_bytes(&packed, Run::clshim(["replay"]).arg(packed.folder.join("cut")));
        assert!(held.contains(&first) && held.contains(&last), "{context}: {packed}");

        // Only a user event can put a live window off, and perhaps until after the last launch.
        let live = Capture { outcome: capture(&["--launches", &launches]).finish(), driver: Driver::Pocl };
        assert_eq!(sums(&live.outcome), all, "{context}: {}", live.outcome);
        let is_late = live.outcome.stderr.contains("could not open because a command was waiting for a user event");
        if !is_late || live.outcome.status.success() {
            let held = has_the_same_bytes(&live.outcome, live.run("replay"));
            assert!(is_late || held.contains(&first) && held.contains(&last), "{context}: {}", live.outcome);
        }
    }
}

#[test]
fn a_window_can_begin_at_any_launch_of_the_scenes() {
    let quick = [("aliases", 2..=2), ("programs", 1..=1), ("svm", 3..=3), ("objects", 1..=1)];
    let scenes = ["aliases", "unwritten", "images", "unblocked", "threads", "svm", "programs", "binary", "late"];
    let others = ["pinned", "objects", "sharing", "mixed", "heap", "conditions", "overtaken", "queued-free"];
    let all = scenes.into_iter().chain(others).map(|scene| (scene, 1..=6));
    for (scene, launches) in if stress() > 1 { all.collect() } else { quick.to_vec() } {
        for launch in launches {
            let outcome = Capture::prepare(&format!("--launches={launch}.. {scene}"), Driver::Pocl).finish();
            let is_past_the_end =
                ["the window never opened", "the window has none"].map(|it| outcome.stderr.contains(it));
            if stress() == 1 || !is_past_the_end.contains(&true) {
                assert!(outcome.status.success(), "{outcome}");
                _ = fs::remove_dir_all(outcome.folder.join("headers"));
                Capture { outcome, driver: Driver::Pocl }.replays();
            }
        }
    }
}

#[test]
fn a_cut_leaves_later_unwritten_memory_as_the_capture_has_it() {
    let whole = Capture::of(capturing("--results", "1 twice"), Driver::Pocl);
    says(whole.run("pack --launches 1"), 0, &["the replay matches the capture", "the outputs of 4 launches"]);
}

#[test]
fn a_window_has_usm_of_each_kind_with_its_pointers() {
    for launch in ["2..", "4.."] {
        let run =
            Run::clshim(["capture", "--results", "--launches", launch]).arg(Build::program("capture/usm.c").finish());
        let capture = Capture::of(run.driver(Driver::Mock).env("MOCK_MORE_USM", "1"), Driver::Mock);
        assert!(capture.replays_with(&[("MOCK_MORE_USM", "1")]) > 0);
    }
}

#[test]
fn a_window_is_an_ordinary_capture_whose_launches_keep_their_numbers() {
    let capture = window("--launches 2001..2004", "1010", " and 4 launches (2001..2004) in ");
    assert_eq!(capture.path().read_dir().unwrap().count(), 2);
    says(capture.run("replay"), 0, &["4 launches", "the outputs of 1 launch and the bytes of 2 reads"]);
    says(capture.run("replay --check"), 0, &["0 findings", "4 of 4 launches"]);
    says(capture.run("show"), 0, &["launch 2004"]);
    says(capture.run("extract --launch 2002"), 0, &["extracted launch 2002 (twice)"]);
    says(capture.run("extract --launch 2"), 2, &["the capture has 4 launches (2001..2004)"]);
    says(capture.run("diff").arg(capture.path()), 0, &["the runs agree"]);
    let cut = says(capture.run("pack --launches 2003"), 0, &["the window has 1 launch (number 2003)"]);
    let pack = cut.folder.join("clshim-capture.2003-2003.clpack");
    says(Run::clshim(["extract", "--launch", "2003"]).arg(pack), 0, &["extracted launch 2003 (add)"]);
    says(capture.run("pack --launches 7"), 2, &["there is no launch 7: the capture has 4 launches (2001..2004)"]);
}

#[test]
fn a_window_holds_no_unused_buffer_and_no_freed_heap() {
    let holds = |flags, text| {
        let capture = window(flags, "4", "(5..6)");
        String::from_utf8_lossy(&fs::read(capture.file("cldata")).unwrap()).contains(text)
    };
    assert!(!holds("--launches 5..6 --results", "a-freed-password") && !holds("--launches 5..6", "an-unused-buffer"));
    assert!(holds("--launches 5..6 --keep-unwritten", "a-freed-password"));
}

#[test]
fn a_window_is_chosen_by_a_kernel_a_range_or_calls() {
    for (flags, words, launches, reads) in [
        ("--kernel twice --launches 2..3", "5", "3 launches (4..6)", 2),
        ("--range frame --nth 2..3", "5", "4 launches (3..6)", 2),
        ("--on-request", "5 calls", "2 launches (5..6)", 1),
    ] {
        assert_eq!(window(flags, words, launches).replays(), reads);
    }
}

#[test]
fn a_window_opens_late_if_it_must_and_says_why() {
    let capture = window("--launches 2..3", "5 gate", "2 launches (5..6)");
    let delay = "the window was due before launch 2, but could not open because a command was waiting for a user event";
    assert!(capture.outcome.stderr.contains(delay), "{}", capture.outcome);
    assert_eq!(capture.replays(), 1);
}

#[test]
fn a_window_opens_and_closes_among_threads() {
    for round in 0..stress() {
        let launches = format!("{}..{}", 101 + round % 50, 140 + round % 50);
        window(&format!("--launches {launches}"), "40 threads", &format!("40 launches ({launches})")).replays();
    }
}

#[test]
fn a_window_that_never_opens_is_an_error_that_says_how_far_the_run_got() {
    for (flags, words, told) in [
        ("--launches 7..9", "3", "the program made 6 launches, and --launches asks for number 7"),
        ("--kernel ad", "3", "the program made 6 launches, 0 of them of \"ad\""),
        ("--range frame --nth 4", "3", "began 3 ranges named \"frame\", and --nth asks for number 4"),
        ("--launches 2", "1 callback", "could not open because the program was in a callback"),
    ] {
        let outcome = says(capturing(flags, words), 2, &["the window never opened", told]);
        assert_eq!(outcome.folder.names(), [""; 0]);
    }
    let crashed = capturing("--launches 9", "3 crash").finish();
    assert!(!crashed.status.success() && crashed.stderr.contains("the program made 6 launches"), "{crashed}");
    let by_variables = Run::new(frames()).arg("1").env("CLSHIM_RECORD", ".").env("CLSHIM_CAPTURE_LAUNCHES", "3");
    by_variables.succeeds().assert_one_message("the capture's window never opened: the process made 2 launches");
}

#[test]
fn choices_that_make_no_sense_are_refused() {
    for (flags, told) in [
        ("--launches 0..3", "the numbers begin at 1"),
        ("--launches 5..3", "lower than the first"),
        ("--launches 3-5", "as in 2001..2010"),
        ("--range frame --launches 3", "use --nth"),
        ("--nth 3", "--nth needs --range"),
    ] {
        says(capturing(flags, "1"), 2, &[told]);
    }
}

#[test]
fn the_owner_alone_can_open_a_window_from_outside_and_nothing_grows_until_then() {
    let mut service = capturing("--on-request --range frame", "0").start();
    service.await_output("running");
    let folder = service.folder().join("clshim-capture");
    let trigger = |flags: &[&str]| Run::clshim(["trigger"]).arg(&folder).args(flags);
    says(trigger(&["--list"]), 0, &["has made"]);
    let [status] = &folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>()[..] else {
        panic!()
    };
    let metadata = status.metadata().unwrap();
    assert!(metadata.len() < 4096 && metadata.mode() & 0o777 == 0o600);
    // Permissions keep everyone else out but root, who is refused too.
    if metadata.uid() == 0 {
        std::os::unix::fs::chown(status, Some(65534), None).unwrap();
        says(trigger(&[]), 2, &["only a process's owner can open its window"]);
        std::os::unix::fs::chown(status, Some(0), None).unwrap();
    }

    says(trigger(&["--count", "3"]), 0, &[" and 6 launches ("]);
    says(Run::clshim(["replay"]).arg(&folder), 0, &["the bytes of 3 reads"]);
    says(trigger(&[]), 2, &["has had its window"]);
    service.folder().write("stop", "");
    let outcome = service.finish();
    assert!(outcome.status.success() && outcome.stderr.contains(" and 6 launches ("), "{outcome}");
}
