//! The reader of recordings, on files that are made up.

use std::convert::Infallible;
use std::ops::ControlFlow;

use OpenCL::api::id;
use OpenCL::trace::record::Description;

use crate::recording::{EventKind, ProcessChoice, Recording, Selection, State};
use crate::support::Scratch;
use crate::support::made::Made;

/// Each event, as in `0 +clFlush@10`: the process, whether it enters, returns or is unfinished, and its start.
fn events(recording: &mut Recording) -> Vec<String> {
    let mut lines = Vec::new();
    _ = recording.read(|event| -> ControlFlow<Infallible> {
        let text = match event.what {
            EventKind::Entered(call) => format!("+{}@{}", call.function.name, call.start),
            EventKind::Returned(call) => format!("-{}@{}", call.function.name, call.start),
            EventKind::Unfinished(call) => format!("?{}@{}", call.function.name, call.start),
            EventKind::Command(_) | EventKind::Status(_) => "command".into(),
            EventKind::Stack(_) | EventKind::Observed(_) => "profile".into(),
            EventKind::End => "end".into(),
        };
        lines.extend(event.selected.then(|| format!("{} {text}", event.process)));
        ControlFlow::Continue(())
    });
    lines
}

fn process(run: &str, pid: u32, start: u64) -> Made {
    Made::of(&Description { run: run.into(), pid, start, host: "elsewhere".into(), ..Description::default() })
}

fn two_processes() -> Scratch {
    let folder = Scratch::new();
    folder.write("a.clrec", process("run", 1, 0).call(id::clFinish, 10, 40).enter(id::clFlush, 50).bytes());
    folder.write("b.clrec", process("run", 2, 1).call(id::clFlush, 20, 30).bytes());
    folder
}

const MERGED: [&str; 8] = [
    "0 +clFinish@10",
    "1 +clFlush@20",
    "1 -clFlush@20",
    "1 end",
    "0 -clFinish@10",
    "0 +clFlush@50",
    "0 ?clFlush@50",
    "0 end",
];

#[test]
fn processes_are_merged_by_time_and_a_pack_gives_the_same() {
    let folder = two_processes();
    let mut recording = Recording::open(folder.path(), Selection::default()).unwrap();
    assert_eq!(events(&mut recording), MERGED);
    assert!(recording.is_intact() && recording.processes.iter().all(|process| process.state == State::Unknown));
    let mut pack = Vec::new();
    recording.pack(&mut pack).unwrap();
    assert_eq!(events(&mut Recording::open(&folder.write("all.clpack", pack), Selection::default()).unwrap()), MERGED);
}

#[test]
fn a_selection_picks_processes_and_times() {
    let folder = two_processes();
    let open = |selection| Recording::open(folder.path(), selection);
    let only = |pid| Selection { processes: vec![ProcessChoice::Id(pid)], ..Selection::default() };
    assert_eq!(events(&mut open(only(2)).unwrap()), ["0 +clFlush@20", "0 -clFlush@20", "0 end"]);
    assert!(open(only(3)).err().unwrap().contains("no process 3"));
    let window = Selection { window: Some(15..50), ..Selection::default() };
    assert_eq!(events(&mut open(window).unwrap()), ["1 +clFlush@20", "1 -clFlush@20", "1 end", "0 end"]);
}

#[test]
fn the_latest_run_is_taken_and_the_others_are_named() {
    let folder = two_processes();
    folder.write("c.clrec", process("later", 3, 100).call(id::clFlush, 110, 120).bytes());
    let latest = Recording::open(folder.path(), Selection::default()).unwrap();
    assert!(latest.processes.len() == 1 && latest.choice_of_run.unwrap().contains("reading later"));
    let named = Recording::open(folder.path(), Selection { run: Some("run".into()), ..Selection::default() }).unwrap();
    assert!(named.processes.len() == 2 && named.choice_of_run.is_none());
}

#[test]
fn a_changed_byte_is_a_gap_and_gives_no_call() {
    let mut bytes = process("run", 1, 0).call(id::clFinish, 10, 40).bytes().to_vec();
    let last = bytes.iter().rposition(|&byte| byte != 0).unwrap();
    bytes[last] ^= 2;
    let folder = Scratch::new();
    let mut recording = Recording::open(&folder.write("a.clrec", bytes), Selection::default()).unwrap();
    assert_eq!(events(&mut recording), ["0 end"]);
    assert!(!recording.is_intact() && recording.all_gaps().any(|gap| gap.contains("checksum")));
}
