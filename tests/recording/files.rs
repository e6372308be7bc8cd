//! Readers take any file: whole, packed, cut short, damaged, foreign or newer.

use std::fs;
use std::path::Path;

use OpenCL::analysis::{LineOptions, Printer};
use OpenCL::api::{FUNCTIONS, Kind, id};
use OpenCL::trace::record::{self, Description, header};
use OpenCL::trace::{Call, DeviceTimes, Enqueue, Exit, Kernel, Object, Process, Values, Writer, mix_bits};
use miniz_oxide::deflate::compress_to_vec_zlib;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::made::{Made, THREAD};
use crate::support::{Outcome, Run, Scratch, command, repository};
use crate::{files_of, numbers, record, show};

/// `STRESS=100` makes the seeded tests run a hundred times as long.
pub fn rounds(usual: u64) -> u64 {
    usual * std::env::var("STRESS").map_or(1, |factor| factor.parse().unwrap())
}

fn pack(recording: &Path, packed: &Path) -> Vec<u8> {
    Run::clshim(["pack", "-o"]).arg(packed).arg(recording).succeeds();
    fs::read(packed).unwrap()
}

/// A recording's one file, and its pack.
pub fn both_forms(outcome: &Outcome) -> [Vec<u8>; 2] {
    let run = outcome.folder.join("run");
    [fs::read(&files_of(&run)[0]).unwrap(), pack(&run, &outcome.folder.join("packed"))]
}

#[track_caller]
pub fn show_bytes(bytes: &[u8]) -> Outcome {
    let run = Run::clshim(["show", "file"]);
    run.folder().write("file", bytes);
    run.finish()
}

#[test]
fn a_pack_reads_as_its_folder_does() {
    let outcome = record(&["--timing"], "threads", 300).succeeds();
    let run = outcome.folder.join("run");
    Run::clshim(["pack", "run/."]).with(|command| command.current_dir(outcome.folder.path())).succeeds();
    let flags = ["--format=jsonl", "--entries"];
    assert!(show(&outcome.folder.join("run.clpack"), &flags).stdout == show(&run, &flags).stdout);

    let file = &files_of(&run)[0];
    let refused = Run::clshim(["pack", "-o"]).arg(file).arg(&run).finish();
    assert!(refused.status.code() == Some(2) && fs::read(file).unwrap().starts_with(&record::MAGIC), "{refused}");
}

#[test]
fn files_of_format_1_open_whole() {
    let expected = fs::read_to_string(repository("tests/recording/format-1/expected.txt")).unwrap();
    for name in ["run.clrec", "run.clpack"] {
        let shown = show(&repository("tests/recording/format-1").join(name), &["--times", "--threads"]);
        assert_eq!((shown.stdout, shown.stderr), (expected.clone(), String::new()));
        let summary = Run::clshim(["summary"]).arg(repository("tests/recording/format-1").join(name)).succeeds();
        assert!(summary.stdout.contains("device#1 pthread-"), "{summary}");
        pack(&repository("tests/recording/format-1").join(name), &summary.folder.join("again"));
        assert!(show(&summary.folder.join("again"), &["--times", "--threads"]).stdout == expected);
    }
}

#[test]
fn a_file_that_is_cut_short_gives_its_start() {
    for bytes in both_forms(&record(&[], "launches", 20_000).succeeds()) {
        let used = bytes.iter().rposition(|&byte| byte != 0).unwrap();
        let counts = [used / 2, used * 9 / 10].map(|len| {
            let shown = show_bytes(&bytes[..len]);
            assert!(
                shown.status.code() == Some(2) && shown.stderr.contains(&format!("cut short at byte {len};")),
                "{}",
                shown.stderr
            );
            let found = numbers(&shown.stdout);
            assert!(found.iter().copied().eq(1..=found.len()));
            found.len()
        });
        assert!(counts[0] > 5000 && counts[1] > 14_000, "{counts:?}");
    }
}

#[test]
fn damage_costs_only_the_calls_around_it_and_is_told_after_packing_too() {
    let outcome = record(&[], "launches", 20_000).succeeds();
    for mut bytes in both_forms(&outcome) {
        let at = if bytes.starts_with(&record::MAGIC) { 150_000 } else { bytes.len() / 3 };
        bytes[at..][..4000].fill(0);
        let packing = Run::clshim(["pack", "-o", "again"]).arg(outcome.folder.write("damaged", &bytes)).finish();
        let repacked = fs::read(packing.folder.join("again")).unwrap();
        for shown in [show_bytes(&bytes), show_bytes(&repacked)] {
            let found = numbers(&shown.stdout);
            assert!(found[0] == 1 && found.last() == Some(&20_000) && (10_000..20_000).contains(&found.len()));
            assert!(shown.status.code() == Some(2) && shown.stderr.contains("from byte "), "{}", shown.stderr);
        }
    }
}

#[test]
fn an_end_that_has_become_zeros_does_not_pass_for_a_killed_program() {
    let [mut bytes, _] = both_forms(&record(&[], "launches", 20_000).succeeds());
    let last_chunk = (0..bytes.len()).step_by(4096).rfind(|&at| bytes[at..].starts_with(&record::chunk::MAGIC));
    bytes[last_chunk.unwrap()..].fill(0);
    assert!(show_bytes(&bytes).stderr.contains("overwritten with zeros"));
}

#[test]
fn foreign_and_newer_files_are_refused() {
    let newer = both_forms(&record(&[], "launches", 1).succeeds()).map(|mut bytes| {
        bytes[header::VERSION] = 3;
        bytes
    });
    let cases: [(&[u8], _); 5] = [
        (b"", "file is empty"),
        (b"clFinish(queue#1) = CL_SUCCESS\n", "file is not a clshim recording"),
        (&record::MAGIC, "cut short in its header"),
        (&newer[0], "has format 3, and this clshim reads up to 2"),
        (&newer[1], "has format 3"),
    ];
    for (bytes, reason) in cases {
        let refused = show_bytes(bytes);
        assert!(refused.status.code() == Some(2) && refused.stderr.contains(reason), "{refused}");
    }
    for (path, reason) in [(".", "holds no recording"), ("gone", "cannot read gone"), ("/dev/zero", "a plain file")] {
        let refused = Run::clshim(["show", path]).finish();
        assert!(refused.status.code() == Some(2) && refused.stderr.contains(reason), "{refused}");
    }
}

#[test]
fn a_later_versions_functions_and_records_do_not_stop_the_reader() {
    let mut made =
        Made::of(&Description { functions: vec![(9000, "clFromTheFuture".into())], ..Description::default() });
    made.call(9000, 1, 2).put(record::FIRST_ENTRY - 1, 3, b"unknown").call(id::clFinish, 4, 5);
    let shown = show_bytes(made.bytes());
    assert_eq!(shown.stdout, "clFromTheFuture()\nclFinish(queue#1) = CL_SUCCESS\n");
    shown.assert_one_message("did not exit");
}

/// Overwrites bytes of real recordings, and gives the result to every reader. Format 1 has no checksums to stop them early.
#[test]
fn no_damage_makes_a_reader_panic_or_hang() {
    let folder = repository("tests/recording/format-1");
    let varied = both_forms(&record(&["--timing"], "variety", 10).succeeds());
    let samples = [&fs::read(folder.join("run.clrec")).unwrap(), &varied[0], &varied[1]];
    let readers: [&[&str]; 8] = [
        &["show", "--times"],
        &["show", "--format=jsonl"],
        &["top", "--once"],
        &["pack", "-o", "out"],
        &["summary"],
        &["export", "-o", "out.pftrace"],
        &["export", "-o", "out.json"],
        &["export", "-o", "out.html"],
    ];
    for round in 0..rounds(24) {
        let mut state = round;
        let mut random = |below: usize| {
            state = mix_bits(state + 1).rotate_left(29);
            (state % below as u64) as usize
        };
        let mut bytes = samples[random(3)].clone();
        let mut places: Vec<_> = (0..bytes.len() - 9).filter(|&at| bytes[at] != 0).collect();
        // The table of functions would take most of the damage.
        places.retain(|at| !(400..7000).contains(at) || bytes.len() < 60_000);
        for _ in 0..1 << random(6) {
            let (at, byte) = (places[random(places.len())], [0, 0x7F, 0x87, 0x88, 0xFF, random(256) as u8][random(6)]);
            bytes[at..][..[1, 1, 1, 9][random(4)]].fill(byte);
        }
        let file = Scratch::new();
        for reader in readers {
            let outcome = Run::clshim(reader).arg(file.write("file", &bytes)).finish();
            assert!(matches!(outcome.status.code(), Some(0 | 2)), "round {round}, {reader:?}: {}", outcome.stderr);
        }
    }
}

/// A pack's block. A process's contents, and a thread's records with their times, are compressed.
fn block(kind: u32, parts: &[&[u8]]) -> Vec<u8> {
    let (contents, mark) = (parts.concat(), u32::from_le_bytes(*b"\x8aBLK"));
    let len = contents.len() as u32;
    [[mark, kind, len, !(kind ^ len)].map(u32::to_le_bytes).as_flattened(), &contents].concat()
}

fn process_block(description: &Description) -> Vec<u8> {
    block(1, &[&[0; 4], &compress_to_vec_zlib(&description.encode(), 1)])
}

/// A block of one record. `packed` is from [`packed_record`].
fn record_block(sequence: u64, packed: &[u8]) -> Vec<u8> {
    block(2, &[&[0; 8], &sequence.to_le_bytes(), &[0; 8], packed])
}

fn packed_record(kind: u64, values: &[u8]) -> Vec<u8> {
    let (times, mut record) = (compress_to_vec_zlib(&[1], 1), Writer::default());
    record.number(kind);
    record.bytes(values);
    [&(times.len() as u32).to_le_bytes()[..], &times, &compress_to_vec_zlib(record.since(0), 1)].concat()
}

fn packed_kernel(serial: u64, name_len: usize) -> Vec<u8> {
    let (kernel, mut out) = (Kernel { serial, name: "k".repeat(name_len), arguments: Vec::new() }, Writer::default());
    kernel.encode(&mut out);
    packed_record(record::KERNEL, out.since(0))
}

#[test]
fn a_small_pack_cannot_take_much_memory_or_time() {
    let plain = process_block(&Description::default());
    let wordy = process_block(&Description { command: vec![String::new(); 400_000], ..Description::default() });
    let open_call = |len| record_block(0, &packed_record(record::entry(id::clFinish), &vec![0; len]));
    let short_kernel = packed_kernel(1, 1);
    let kernel_in_each_chunk: Vec<_> = (1..5000).flat_map(|chunk| record_block(chunk, &short_kernel)).collect();
    let long_kernels: Vec<_> = (0..256).flat_map(|serial| record_block(0, &packed_kernel(serial, 1 << 20))).collect();
    for (blocks, message) in [
        (wordy.repeat(100), "more processes than can be read"),
        ([plain.clone(), open_call(4 << 20).repeat(64)].concat(), ""),
        ([plain.clone(), open_call(4 << 20), kernel_in_each_chunk].concat(), ""),
        ([plain.clone(), long_kernels].concat(), ""),
        ([plain, record_block(0, &packed_kernel(1, 3 << 20))].concat(), "a record there is damaged"),
    ] {
        let run =
            Run::new("sh").args(["-c", r#"ulimit -d 220000 && ulimit -t 60 && exec "$0" summary file"#]).arg(command());
        run.folder().write("file", [&b"\x89CLPACK\n\x01\0\0\0"[..], &blocks, &block(0, &[])].concat());
        let (outcome, status) = (run.finish(), if message.is_empty() { 0 } else { 2 });
        assert!(
            outcome.status.code() == Some(status) && outcome.stderr.contains(message),
            "{message}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn an_export_has_a_limit_on_queues() {
    let mut made = Made::new("made");
    for serial in 1..5000 {
        let (queue, inputs) = (Object { kind: Kind::Queue, serial }, [].as_slice().into());
        let enqueue = Enqueue { function: id::clEnqueueMarker, thread: THREAD, start: 0, queue, inputs, kernel: None };
        let times = DeviceTimes { queued: 0, submitted: 0, start: 2 * serial, end: 2 * serial + 1 };
        made.record(record::COMMAND, 10_000, |out| enqueue.encode(out, 10_000, times, 1));
    }
    let run = Run::clshim(["export", "file", "-o", "out.json"]);
    run.folder().write("file", made.bytes());
    let trace = run.succeeds().folder.read("out.json");
    let counts =
        [r#""queue#4096""#, r#""queue#4097""#, "other queues", r#""command""#].map(|it| trace.matches(it).count());
    assert_eq!(counts, [1, 0, 1, 4999]);
}

/// Any function with any numbers, a text of any length among them, and the time to the next record.
fn made_up_calls() -> impl Strategy<Value = Vec<(usize, Vec<u64>, usize, u64)>> {
    let number = || (any::<u64>(), 0..64).prop_map(|(bits, shift)| bits >> shift);
    let text_len = prop_oneof![30 => 0..40usize, 1 => 60_000..140_000usize];
    let call = (0..FUNCTIONS.len(), prop::collection::vec(number(), 0..16), text_len, number().prop_map(|n| n >> 20));
    prop::collection::vec(call, 1..60)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: rounds(12) as u32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn calls_come_back_as_written_from_both_forms(calls in made_up_calls()) {
        let (mut made, mut expected, mut start) = (Made::new("made"), String::new(), 0);
        for (function, numbers, text_len, span) in calls {
            let (function, mut inputs) = (&FUNCTIONS[function], Writer::default());
            inputs.text(&vec![b'x'; text_len]);
            numbers.iter().for_each(|&number| inputs.number(number));
            made.put(record::entry(function.id), start, inputs.since(0)).leave(start + span, 0);
            let (process, exit) = (Process { id: 5, clock_offset: 0 }, Some(Exit { end: start + span, values: Values::new(&[0]) }));
            let kernels = &Vec::<std::sync::Arc<Kernel>>::new();
            let call = Call { function, process, thread: THREAD, start, inputs: Values::new(inputs.since(0)), exit, kernels };
            Printer(LineOptions { json: true, ..LineOptions::default() }).returned(&mut expected, &call);
            start += 2 * span;
        }
        let folder = Scratch::new();
        pack(&folder.write("plain", made.bytes()), &folder.join("packed"));
        for name in ["plain", "packed"] {
            prop_assert!(show(&folder.join(name), &["--format=jsonl"]).stdout == expected, "{name}");
        }
    }
}
