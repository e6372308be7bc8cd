//! The verb's flags, stacks and exit status.

use std::os::unix::process::ExitStatusExt;

use OpenCL::config::glob_matches;

use crate::cases::assert_as_announced;
use crate::support::{Build, Run, Scratch};
use crate::{cases, check, headlines, records};

#[test]
fn findings_and_their_counts_survive_a_kill() {
    let outcome = check(&[], &cases(), "crash").finish();
    assert_as_announced(&outcome);
    assert!(
        outcome.status.signal() == Some(9) && outcome.stderr.contains("\n7 times: error[out-of-bounds]"),
        "{outcome}"
    );
}

#[test]
fn processes_share_a_finding_and_a_failed_program_keeps_its_status() {
    let run =
        Run::clshim(["check", "--format", "jsonl", "--", "sh", "-c", r#""$0" racing_on; "$0" racing_on; exit 3"#]);
    let outcome = run.arg(cases()).finish();
    let [finding, repeat, summary] = &records(&outcome.stderr)[..] else { panic!("{outcome}") };
    assert!(repeat["id"] == finding["id"] && repeat["count"] == 2 && outcome.status.code() == Some(3), "{outcome}");
    assert!(
        summary["type"] == "summary" && summary["findings"] == 1 && summary["calls"].as_u64() > Some(0),
        "{outcome}"
    );
}

#[test]
fn a_stack_begins_outside_the_bindings() {
    let build = || Build::program("check/bindings.cpp");
    for program in [build().finish(), build().flag("-O2").finish()] {
        let outcome = check(&[], &program, "").finish();
        let lines: Vec<_> =
            outcome.stderr.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        assert_eq!(lines[1], "called at solver::read_past_the_end(cl::Buffer const&) (bindings.cpp:10)", "{outcome}");
        assert_eq!(lines[2..4], ["main (bindings.cpp:14)", "created at main (bindings.cpp:14)"], "{outcome}");
        assert_eq!(headlines(&outcome.stderr).len(), 1, "{outcome}");
    }
}

#[test]
fn a_missing_name_may_have_been_a_recordings() {
    let outcome = Run::clshim(["check", "clshim-recordnig"]).finish();
    assert!(outcome.status.code() == Some(127) && outcome.stderr.contains("no recording of that name"), "{outcome}");
}

#[test]
fn a_stripped_program_gives_offsets() {
    let outcome = check(&[], &Build::program("check/bindings.cpp").flag("-s").finish(), "").finish();
    assert!(outcome.stderr.contains("called at   bindings+0x"), "{outcome}");
    assert!(outcome.stderr.contains("build the program with -g"), "{outcome}");
}

#[test]
fn break_traps_at_the_call_unless_the_kind_is_ignored() {
    let outcome = check(&["--break", "--ignore", "Use_After_Release"], &cases(), "dead_objects").finish();
    assert!(outcome.status.signal() == Some(5) && outcome.stdout.ends_with("after its last release\n"), "{outcome}");
    assert_eq!(headlines(&outcome.stderr).len(), 1, "{outcome}");
    check(&["--ignore", "laek"], &cases(), "leaks").finish().assert_one_message("did you mean leak?");
}

#[test]
fn suppressions_match_stacks() {
    for (rule, status) in [("leak:leaks", 0), ("leak:check/cases.cpp", 0), ("race:cases.cpp", 1), ("leak:crash", 1)] {
        let run = check(&["--suppressions", "known"], &cases(), "leaks");
        run.folder().write("known", rule);
        let outcome = run.finish();
        let last_line =
            ["*clshim: 0 findings in *; 2 suppressed\n", "*clshim: 2 findings in * checked inside\n"][status as usize];
        assert!(outcome.status.code() == Some(status) && glob_matches(last_line, &outcome.stderr), "{outcome}");
    }
}

#[test]
fn suppressions_are_read_as_people_save_them() {
    let recorded = Run::clshim(["record", "-o", "run", "--"]).arg(cases()).arg("leaks").succeeds();
    let folder = Scratch::new();
    let check = |contents: &[u8]| {
        let run = Run::clshim(["check", "--suppressions"]).arg(folder.write("known", contents));
        run.arg(recorded.folder.join("run")).finish()
    };
    let windows = "\u{feff}# Ours\r\n\r\n  LEAK : \"buffer#3\"  # pooled\r\nleaks,\u{a0}race:clSVM*";
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [windows.as_bytes(), &utf16, b"# old Mac\rleak\r", b"*:never released"] {
        let outcome = check(contents);
        assert!(outcome.status.success() && outcome.stderr.ends_with("; 2 suppressed\n"), "{outcome}");
    }
    assert_eq!(check(b"").status.code(), Some(1));
    check(b"leak:x\nlek:y\n").assert_one_message("line 2: \"lek\" is not a kind of finding; did you mean leak?");
    check(b"# caf\xe9\n").assert_one_message("known: it is not UTF-8");
    check(b"leak:\n").assert_one_message("line 1: a pattern");
    check(&[b'#'; 2 << 20]).assert_one_message("more than 1 MiB");
}

#[test]
fn a_recording_tells_of_a_hang() {
    let recorded = Run::clshim(["record", "-o", "run", "--"]).arg(cases()).arg("hang").finish();
    let outcome = Run::clshim(["check"]).arg(recorded.folder.join("run")).finish();
    assert!(matches!(headlines(&outcome.stdout)[..], [line] if line.starts_with("error[endless-wait]")), "{outcome}");
}

#[test]
fn only_a_process_that_has_exited_leaks_in_a_recording_or_its_pack() {
    for (scene, kind, count) in [("crash", "error[out-of-bounds]", 1), ("leaks", "error[leak]", 2)] {
        let recorded = Run::clshim(["record", "-o", "run", "--"]).arg(cases()).arg(scene).finish();
        let (run, pack) = (recorded.folder.join("run"), recorded.folder.join("run.clpack"));
        Run::clshim(["pack"]).arg(&run).arg("-o").arg(&pack).succeeds();
        for path in [run, pack] {
            let outcome = Run::clshim(["check"]).arg(path).finish();
            let found = headlines(&outcome.stdout);
            assert!(found.len() == count && found.iter().all(|line| line.starts_with(kind)), "{outcome}");
        }
    }
}

#[test]
fn a_cache_of_binaries_hides_no_argument_types() {
    let script = "import pyopencl as cl
context = cl.create_some_context(False)
kernel = cl.Program(context, 'kernel void look(global const int *x) { (void)(*x + 1); }').build().look
kernel(cl.CommandQueue(context), (1,), None, cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)).wait()";
    let twice = r#"/usr/bin/python3 -c "$0" && /usr/bin/python3 -c "$0""#;
    let outcome = Run::clshim(["check", "--bounds-only", "--", "sh", "-c", twice, script]).succeeds();
    let repeated =
        r#"2 times: note[uninitialized-read]: kernel "look" reads buffer#1 as argument 0 (global const int *x)"#;
    assert!(outcome.stderr.contains(repeated), "{outcome}");
}
