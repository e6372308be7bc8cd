//! No reader gives an answer from changed bytes, or passes over them in silence.

use std::fs;
use std::ops::Range;

use OpenCL::trace::record::{chunk, counter, header};

use crate::files::{both_forms, rounds, show_bytes};
use crate::support::{Driver, Run, Scratch};
use crate::{calls, files_of, record, show};

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..][..8].try_into().unwrap())
}

/// The head and the records of each chunk that has records.
fn chunks(bytes: &[u8]) -> Vec<Range<usize>> {
    let starts = (0..bytes.len()).step_by(8).filter(|&at| bytes[at..].starts_with(&chunk::MAGIC));
    let used = |at| counter::decode(word(bytes, at + chunk::USED)).unwrap() as usize;
    starts.map(|at| at..at + used(at)).filter(|chunk| chunk.len() > chunk::RECORDS).collect()
}

#[track_caller]
fn assert_each_flip_is_told(bytes: &[u8], places: impl IntoIterator<Item = usize>) {
    let whole = show_bytes(bytes);
    assert!(whole.status.success(), "{whole}");
    for at in places {
        let mut changed = bytes.to_vec();
        changed[at] ^= 1 << (at % 7);
        let shown = show_bytes(&changed);
        assert!(shown.status.code() == Some(2) && shown.stderr != whole.stderr, "byte {at}: {shown}");
        // A call whose return is lost still shows how it began.
        let is_known = |line: &str| whole.stdout.contains(line.trim_end_matches("? (did not return)"));
        assert!(shown.stdout.lines().all(is_known), "byte {at}: {shown}");
    }
}

#[test]
fn a_flipped_bit_in_any_field_or_any_threads_last_calls_is_told() {
    let run = Run::new(calls()).arg("idle_threads").env("CLSHIM_RECORD", "run").driver(Driver::Mock).succeeds();
    let [plain, packed] = both_forms(&run);
    let chunks = chunks(&plain);
    assert_eq!(chunks.len(), 4);
    let step = if rounds(1) > 1 { 1 } else { 4 };
    let fields = (0..header::DESCRIPTION + 8).chain(chunks[1].start..chunks[1].start + chunk::RECORDS);
    assert_each_flip_is_told(&plain, fields.step_by(step).chain(chunks.iter().map(|chunk| chunk.end - 3)));

    let last_records = (0..packed.len()).rfind(|&at| packed[at..].starts_with(b"\x8aBLK\x02")).unwrap();
    assert_each_flip_is_told(&packed, (0..40).chain(last_records..packed.len()).step_by(step));
}

#[test]
fn the_last_calls_of_a_crash_and_of_a_ring_have_checksums_too() {
    for (flags, scenario, count) in [(&[][..], "then_kill", 3), (&["--ring", "256K"], "launches", 20_000)] {
        let [bytes, _] = both_forms(&record(flags, scenario, count).finish());
        let last = chunks(&bytes).into_iter().max_by_key(|chunk| word(&bytes, chunk.start + chunk::SEQUENCE));
        assert_each_flip_is_told(&bytes, last.map(|chunk| chunk.end - 3));
    }
}

#[test]
fn a_rings_slot_that_has_become_zeros_does_not_pass_for_dropped_calls() {
    let [mut bytes, _] = both_forms(&record(&["--ring", "256K"], "launches", 20_000).succeeds());
    let chunk = chunks(&bytes).swap_remove(3);
    bytes[chunk].fill(0);
    let shown = show_bytes(&bytes);
    assert!(shown.status.code() == Some(2) && shown.stderr.contains("overwritten with zeros"), "{}", shown.stderr);
}

#[test]
fn an_exit_among_busy_threads_leaves_no_damage() {
    for round in 0..rounds(6) {
        let run = Run::new(calls()).arg("busy_threads").env("COUNT", (round % 6 * 10_000).to_string());
        let run = run.env("CLSHIM_RECORD", "run").env("CLSHIM_RING", if round % 2 == 0 { "" } else { "256K" });
        let shown = show(&run.driver(Driver::Mock).succeeds().folder.join("run"), &["-e", "clBuildProgram"]);
        assert!(!shown.stderr.contains("missing") && !shown.stderr.contains("did not exit"), "{shown}");
    }
}

#[test]
fn every_reader_fails_on_a_damaged_or_cut_file_and_its_results_say_why() {
    let recorded = record(&[], "launches", 5000).succeeds();
    let whole = fs::read(&files_of(&recorded.folder.join("run"))[0]).unwrap();
    let at = chunks(&whole)[1].start + 1000;
    let mut flipped = whole.clone();
    flipped[at] ^= 1;
    for (bytes, state) in [(&flipped[..], "no longer match their checksum"), (&whole[..at], "is cut short at byte")] {
        let folder = Scratch::new();
        folder.write("file", bytes);
        folder.write("whole", &whole);
        let run = |words: &str| {
            let outcome = Run::clshim(words.split(' ')).with(|it| it.current_dir(folder.path())).finish();
            assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(state), "{words}: {}", outcome.stderr);
            outcome.stdout
        };
        for words in ["show file", "summary whole file", "diff whole file", "pack file -o packed", "summary packed"] {
            run(words);
        }
        assert!(run("summary file --format json").contains(state));
        for name in ["out.html", "out.json", "out.pftrace"] {
            run(&format!("export file -o {name}"));
            assert!(String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap()).contains(state), "{name}");
        }
    }
}

#[test]
fn a_process_that_was_killed_before_it_wrote_its_header_is_missed_but_is_no_damage() {
    let outcome = record(&[], "launches", 1).succeeds();
    outcome.folder.write("run/early.clrec", [0; 4096]);
    assert!(show(&outcome.folder.join("run"), &[]).stderr.contains("early.clrec is empty, so its process is missing"));
}
