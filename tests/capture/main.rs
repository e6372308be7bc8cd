//! `clshim capture`, and the verbs that use a capture: `replay`, `diff` and `extract`.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod compare;
mod faithful;
mod limits;
mod orders;
mod private;
mod reproducer;
mod window_edges;
mod windows;

use std::ffi::OsStr;
use std::path::PathBuf;

use support::{Build, Driver, Outcome, Run};

/// A program that has run under `clshim capture`.
struct Capture {
    outcome: Outcome,
    driver: Driver,
}

impl Capture {
    /// Of `c-tests/capture/scenes.c`. Words that start with a dash, up to the scene's name, are flags of the capture.
    fn scene(words: &str, driver: Driver) -> Self {
        Self::of(Self::prepare(words, driver), driver)
    }

    fn prepare(words: &str, driver: Driver) -> Run {
        let words: Vec<_> = words.split(' ').collect();
        let (flags, scene) = words.split_at(words.iter().take_while(|word| word.starts_with('-')).count());
        let run = Run::clshim(["capture"]).args(flags).arg("--").arg(scenes()).args(scene).driver(driver);
        run.folder().write("headers/outer.h", "\u{FEFF}#include \"deep er/inner.h\"\r\n");
        run.folder().write("headers/deep er/inner.h", "#  include \"../../seven.h\"");
        run.folder().write("headers/private.h", "// a private header");
        run.folder().write("headers/later/outer.h", "// a private header");
        run.folder().write("seven.h", "#define SEVEN 7\n");
        run
    }

    #[track_caller]
    fn of(run: Run, driver: Driver) -> Self {
        let outcome = run.succeeds();
        assert!(outcome.stderr.contains("clshim: captured "), "{outcome}");
        // Replay must do without the program's files.
        _ = std::fs::remove_dir_all(outcome.folder.join("headers"));
        Self { outcome, driver }
    }

    fn path(&self) -> PathBuf {
        self.outcome.folder.join("clshim-capture")
    }

    fn file(&self, extension: &str) -> PathBuf {
        let mut files = self.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
        files.find(|file| file.extension() == Some(extension.as_ref())).unwrap()
    }

    /// A verb and its flags, on this capture.
    fn run(&self, words: &str) -> Run {
        let mut words = words.split(' ');
        Run::clshim([OsStr::new(words.next().unwrap()), self.path().as_ref()]).args(words).driver(self.driver)
    }

    /// Gives how many reads were compared.
    #[track_caller]
    fn replays(&self) -> u64 {
        self.replays_with(&[])
    }

    #[track_caller]
    fn replays_with(&self, variables: &[(&str, &str)]) -> u64 {
        let outcome = self.run("replay").envs(variables).succeeds();
        assert_eq!(outcome.stderr, "", "{outcome}");
        let count = outcome.stdout.split("the bytes of ").nth(1).unwrap_or_else(|| panic!("{outcome}"));
        count.split(' ').next().unwrap().replace(',', "").parse().unwrap()
    }
}

fn scenes() -> PathBuf {
    Build::program("capture/scenes.c").finish()
}

/// Demands the status, and each of the texts in the output.
#[track_caller]
fn says(run: Run, status: i32, texts: &[&str]) -> Outcome {
    let outcome = run.finish();
    let output = [outcome.stdout.as_str(), &outcome.stderr].concat();
    assert_eq!(outcome.status.code(), Some(status), "{outcome}");
    texts.iter().for_each(|text| assert!(output.contains(text), "no {text:?} from {outcome}"));
    outcome
}
