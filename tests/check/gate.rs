//! `check` as a gate in CI: what fails it, and how today's findings are accepted.

use crate::support::{Build, Run, Scratch};
use crate::{cases, check, headlines};

#[test]
fn what_is_merely_held_at_exit_is_one_note_unless_notes_are_denied() {
    let outcome = check(&[], &cases(), "kept_until_exit").succeeds();
    assert!(
        matches!(headlines(&outcome.stderr)[..], [note] if note.contains("still held 16 buffers at exit")),
        "{outcome}"
    );
    let denied = check(&["--deny-notes"], &cases(), "kept_until_exit").finish();
    let notes = headlines(&denied.stderr);
    assert!(notes.len() == 2 && notes.iter().all(|note| note.starts_with("note[leak]: 8 buffers")), "{denied}");
    assert!(denied.status.code() == Some(1) && denied.stderr.contains("kept_until_exit (cases.cpp:"), "{denied}");
}

const FAILURE: &str = "clCreateBuffer(s.context, 0, 0, NULL, NULL);\n";

/// Checks a program with a bad access in its kernel, and with this code in its `main`.
fn check_version(flags: &[&str], folder: &Scratch, blank_lines: usize, code: &str) -> crate::support::Outcome {
    let gap = "\n".repeat(blank_lines);
    let kernel = format!("{gap}kernel void k(global int *x) {{ x[4] = 1; }}").replace('\n', "\\n");
    let source = format!(
        "#include \"client.h\"\n{gap}int main(void) {{\nconst session s = open_session(0);\n{code}\
         const cl_kernel k = build_kernel(s, \"{kernel}\", \"k\");\nconst cl_mem x = create_buffer(s, 0, 16, NULL);\n\
         OK(clSetKernelArg(k, 0, sizeof x, &x) | clEnqueueTask(s.queue, k, 0, NULL, NULL) | clFinish(s.queue));\nreturn 0;\n}}\n"
    );
    let program = Build::program(folder.write(&format!("v{blank_lines}-{}.c", code.len()), source))
        .flag("-g")
        .flag("-O0")
        .finish();
    Run::clshim(["check"]).args(flags).arg("--").arg(program).with(|it| it.current_dir(folder.path())).finish()
}

#[test]
fn accepted_findings_stay_accepted_when_lines_move_and_only_new_ones_fail() {
    let (folder, known) = (Scratch::new(), ["--suppressions", "known"]);
    let written = check_version(&["--write-suppressions", "known"], &folder, 0, FAILURE);
    assert!(written.status.success() && written.stderr.contains("known accepts 2 findings"), "{written}");
    let moved = check_version(&known, &folder, 7, FAILURE);
    assert!(moved.status.success() && moved.stderr.ends_with("; 2 suppressed\n"), "{moved}");
    let worse = check_version(&known, &folder, 7, &FAILURE.repeat(2));
    assert!(worse.status.code() == Some(1) && worse.stderr.contains("clshim: 1 finding in"), "{worse}");

    // Writing the file again keeps what it accepts, and never drops a line of someone else's.
    let (before, again) = (folder.read("known"), [&known[..], &["--write-suppressions", "known"]].concat());
    assert!(check_version(&again, &folder, 7, FAILURE).status.success() && folder.read("known") == before);
    folder.write("known", format!("{before}race:vendor\n"));
    check_version(&again, &folder, 7, FAILURE).assert_one_message("--force");
}

#[test]
fn an_incomplete_check_accepts_nothing() {
    let outcome = Run::clshim(["check", "--write-suppressions", "known", "--", "true"]).finish();
    assert!(outcome.status.code() == Some(2) && !outcome.folder.join("known").exists(), "{outcome}");
}
