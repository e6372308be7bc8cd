//! The scenes of `c-tests/kernels/commands.c`, and what sampling covers.

use std::path::PathBuf;

use crate::support::{Build, Driver, Run, repository};
use crate::{Checked, GPU_TWINS, check, runner, text_of};

fn program() -> PathBuf {
    Build::program("kernels/commands.c").finish()
}

fn scene(flags: &[&str], name: &str, number: u32) -> Checked {
    Checked::of(check(flags).arg(program()).args([name, &number.to_string()]))
}

/// Each as its type, its kind and its message.
fn found(run: &Checked) -> Vec<String> {
    let line = |it: &serde_json::Value| ["type", "kind", "message"].map(|key| text_of(&it[key])).join(" ");
    run.findings.iter().map(line).collect()
}

#[test]
fn unwritten_bytes_are_followed_through_launches_fills_and_copies() {
    for (name, all, bytes) in
        [("cleared", 1024, "1024..4096"), ("copied", 1024, "1024..4096"), ("cleared_large", 65536, "..262144")]
    {
        let wrong = scene(&[], name, all / 4);
        let [finding] = &wrong.findings[..] else { panic!("{}", wrong.outcome) };
        assert!(
            finding["source"][0]["line"] == 2 && finding.to_string().contains(bytes.trim_start_matches('.')),
            "{finding}"
        );
        let right = scene(&[], name, all);
        right.assert_finds(&[]);
        assert_eq!(right.outcome.stdout, format!("{all}\n"));
    }
    scene(&[], "gated", 1).assert_finds(&[]);
}

#[test]
fn the_host_reads_what_kernels_left_unwritten() {
    let reads = "uninitialized-read clEnqueueReadBuffer reads bytes";
    assert_eq!(
        found(&scene(&[], "tail", 960)),
        [format!("error {reads} 0..4096 of buffer#1, but the kernels have left its bytes 3840..4096 unwritten")]
    );
    assert_eq!(
        found(&scene(&[], "gaps", 2)),
        [format!("note {reads} 0..512 of buffer#1, but the kernels have left its bytes 4..8 unwritten")]
    );
    scene(&[], "gaps", 1).assert_finds(&[]);
}

#[test]
fn what_a_kernel_really_writes_decides_a_race_between_commands() {
    let [race] = &found(&scene(&[], "unordered", 0))[..] else { panic!() };
    assert!(
        race.starts_with("error race clEnqueueReadBuffer reads") && race.contains("\"peek\" writes buffer#1"),
        "{race}"
    );
    scene(&[], "unordered", 1).assert_finds(&[]);
    assert!(found(&scene(&["--bounds-only"], "unordered", 1))[0].starts_with("note race"));
}

#[test]
fn thorough_finds_what_a_sample_leaves_out_and_the_summary_says_which_it_was() {
    let coverage = |run: &Checked| {
        ["logged_launches", "groups", "logged_groups", "cut_groups"].map(|key| run.summary[key].as_u64().unwrap())
    };
    let sampled = scene(&[], "rare", 40_000);
    sampled.assert_finds(&[]);
    let [launches, groups, logged, cut] = coverage(&sampled);
    assert!(launches == 4 && groups == 4096 && (36..200).contains(&logged) && cut == 0, "{}", sampled.outcome);

    let thorough = scene(&["--thorough"], "rare", 40_000);
    thorough.assert_finds(&[(5, "work-item (39999) writes x[39999] on line 5, and work-item (40000) writes it")]);
    thorough.assert_checked(20, 20);
    assert_eq!((coverage(&thorough), &thorough.outcome.stdout), ([20, 20480, 20480, 0], &sampled.outcome.stdout));

    let text = Run::clshim(["check", "--"]).arg(program()).args(["rare", "1"]).succeeds().stderr;
    assert!(text.contains("were checked in 4 of 20 launches") && text.contains("--thorough checks them all"), "{text}");
}

#[test]
fn thorough_runs_each_work_group_once_and_never_waits_behind_a_user_event() {
    for driver in [Driver::Pocl, Driver::Rusticl] {
        for (name, all, sum) in [("cleared_large", "65536", "65536\n"), ("gated", "1", "1024\n")] {
            let run = Checked::of(check(&["--thorough"]).arg(program()).args([name, all]).driver(driver));
            run.assert_finds(&[]);
            assert_eq!(run.outcome.stdout, sum);
        }
    }
}

/// `run` is `check` without its flags. Gives the program's output.
fn assert_reported_while_it_hangs(run: Run, scene: &str, others: &str) -> String {
    let script = format!(
        "{} {scene} 36 & until grep -q divergent out.txt; do sleep 0.1; done; kill -KILL $!; wait",
        program().display()
    );
    let outcome = run.args(["-o", "out.txt", "--", "sh", "-c", &script]).finish();
    let text = std::fs::read_to_string(outcome.folder.join("out.txt")).unwrap();
    let ways = format!("is true for 36 work-items, such as (0), and false for {others}");
    assert!(text.contains(&ways) && text.contains(&format!("{scene} (commands.c:")), "{text}");
    outcome.stdout
}

#[test]
fn a_divergent_barrier_is_reported_while_its_kernel_hangs() {
    assert_reported_while_it_hangs(Run::clshim(["check"]), "hang", "28");
    // PoCL never starts those after the first that spins.
    assert_reported_while_it_hangs(Run::clshim(["check"]), "skip", "1 work-item");
}

/// The launch that hangs gets the log and the mirror of a correct one before it.
#[test]
fn a_gpu_that_hangs_reports_through_the_mirror_of_its_log() {
    let layer = Build::library("kernels/host_buffers.c").finish();
    let output = assert_reported_while_it_hangs(
        Run::clshim(["check"]).envs(&[GPU_TWINS]).env("OPENCL_LAYERS", layer),
        "hang",
        "28",
    );
    assert_eq!(output.matches("made a buffer on the host").count(), 1, "{output}");
}

/// On PoCL the twin runs on copies, where another work-item may win than in the launch itself.
#[test]
fn what_atomics_decide_in_a_twin_on_copies_is_not_taken_for_the_launchs_own() {
    scene(&[], "claim", 100).assert_finds(&[]);
    assert!(found(&scene(&[], "claim", 500))[0].contains("uninitialized-read"));
}

#[test]
fn a_launch_can_be_cancelled_through_its_user_event() {
    assert_eq!(scene(&[], "cancelled", 1).outcome.stdout, "cancelled\n");
}

#[test]
fn a_ring_of_events_is_no_leak() {
    let status = |kept: &str| Run::clshim(["check", "--"]).arg(program()).args(["ring", kept]).finish().status.code();
    assert_eq!(["8", "150"].map(status), [Some(0), Some(1)]);
}

#[test]
fn a_replay_finds_unwritten_bytes_and_races() {
    for (scene, text) in [(["cleared", "256"], "reads bytes 1024..4096 of x"), (["rare", "5"], "kernel-race")] {
        let captured = Run::clshim(["capture", "--"]).arg(program()).args(scene).succeeds();
        let replayed =
            Run::clshim(["replay", "--check", "--thorough"]).arg(captured.folder.join("clshim-capture")).finish();
        assert!(replayed.stdout.contains(text) && replayed.stderr.contains("1 finding in"), "{replayed}");
    }
}

#[test]
fn code_that_needs_lockstep_or_atomics_is_a_note() {
    let run = |run: Run| Checked::of(run.arg(runner()).arg(repository("c-tests/kernels/cases/notes.cl")));
    let [pair, last, rounds, at_once] = [
        "pair\" has a race between work-items on tile in local memory",
        "last\" has a race between work-groups on parts in global memory",
        "rounds\" has a race between work-items on x in global memory",
        "at_once\" has a race between work-items on x in global memory",
    ]
    .map(|text| format!("kernel-race kernel \"{text}"));
    let (ordered, at_once) = (format!("note {last}, unless its atomics order them"), format!("error {at_once}"));
    let on_a_cpu = [format!("error {pair}"), ordered.clone(), format!("error {rounds}"), at_once.clone()];
    assert_eq!(found(&run(check(&[]))), on_a_cpu);
    let lockstep = "run in lockstep as they do on this device";
    let in_turn = format!("note {rounds}, unless they get there at different times and {lockstep}");
    let on_a_gpu = [format!("note {pair}, unless they {lockstep}"), ordered, in_turn, at_once];
    assert_eq!(found(&run(check(&[]).envs(&[GPU_TWINS]))), on_a_gpu);
}
