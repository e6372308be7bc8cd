//! A recording whose program is still running.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::{Driver, Outcome, Run, Running, Scratch};
use crate::{calls, files_of, numbers, record, show};

/// A scenario of `calls.c` that has come to wait for the file `go`.
struct Waiting {
    running: Running,
    folder: PathBuf,
}

impl Waiting {
    fn start(run: Run) -> Self {
        let folder = run.folder().path().to_owned();
        let mut running = run.start();
        running.await_output("waiting");
        Self { running, folder }
    }

    fn recording(&self) -> PathBuf {
        self.folder.join("run")
    }

    fn finish(self) -> Outcome {
        fs::write(self.folder.join("go"), "").unwrap();
        self.running.finish()
    }
}

fn without_the_command(scenario: &str, count: usize) -> Run {
    Run::new(calls()).arg(scenario).env("COUNT", count.to_string()).env("CLSHIM_RECORD", "run").driver(Driver::Mock)
}

fn mode(recording: &Path) -> u32 {
    files_of(recording)[0].metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn readers_say_that_a_process_is_still_running() {
    let (waiting, out) = (Waiting::start(without_the_command("in_two_halves", 3)), Scratch::new());
    let read =
        |words: &str| Run::clshim(words.split(' ')).arg(waiting.recording()).with(|it| it.current_dir(out.path()));
    for words in ["show", "summary", "export -o out.json", "pack -o packed"] {
        let outcome = read(words).succeeds();
        assert!(outcome.stderr.contains("is still running, so") && !outcome.stderr.contains("crashed"), "{outcome}");
    }
    assert!(read("summary --format json").succeeds().stdout.contains("is still running"));
    let ended = waiting.finish();
    assert_eq!(show(&ended.folder.join("run"), &[]).stderr, "");
    show(&out.join("packed"), &[]).assert_one_message("was still running when it was packed");
}

#[test]
fn a_process_id_that_is_still_in_use_does_not_pass_for_a_running_process() {
    let waiting = Waiting::start(without_the_command("then_exec", 3));
    show(&waiting.recording(), &[])
        .assert_one_message("was killed, or called _exit or exec. The last calls have no checksum");
    assert!(waiting.finish().status.success());
}

#[test]
fn a_file_is_read_only_until_its_process_ends() {
    let waiting = Waiting::start(without_the_command("closes", 20_000));
    assert_eq!(mode(&waiting.recording()), 0o400);
    let ended = waiting.finish();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended}");
    assert_eq!(mode(&ended.folder.join("run")), 0o600);
    assert_eq!(numbers(&show(&ended.folder.join("run"), &[]).stdout).len(), 20_000);
    assert_eq!(mode(&record(&[], "then_kill", 1).finish().folder.join("run")), 0o600);
}

#[test]
fn the_user_is_told_once_that_a_file_was_deleted_and_not_that_it_was_moved() {
    // The file must grow for the larger count, and the smaller one is found out at the exit.
    for count in [1, 20_000] {
        let waiting = Waiting::start(without_the_command("in_two_halves", count));
        fs::remove_dir_all(waiting.recording()).unwrap();
        let ended = waiting.finish();
        assert!(ended.status.success() && ended.stdout.ends_with("finished\n"), "{ended}");
        ended.assert_one_message("was deleted while the program ran");
    }
    let waiting = Waiting::start(without_the_command("in_two_halves", 20_000));
    fs::rename(waiting.recording(), waiting.folder.join("moved")).unwrap();
    let ended = waiting.finish();
    assert_eq!((&*ended.stderr, numbers(&show(&ended.folder.join("moved"), &[]).stdout).len()), ("", 20_001));
}

#[test]
fn the_command_tells_of_a_deletion_that_the_program_did_not_live_to_see() {
    for (deleted, message) in [("run", "run was deleted while the program ran"), ("run/*", "its files were deleted")] {
        let script = format!(r#""$0" then_exit; rm -r {deleted}"#);
        let run = Run::clshim(["record", "-o", "run", "sh", "-c", &script]).arg(calls());
        run.driver(Driver::Mock).succeeds().assert_one_message(message);
    }
}
