//! A machine with the mock drivers and layers of `c-tests/loader/`, for the tests of loading and choosing.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::{Build, Outcome, Run, Scratch};

/// The client of `c-tests/loader/ask.c`, linked to the system's loader.
pub static ASK: LazyLock<PathBuf> = LazyLock::new(|| Build::program("loader/ask.c").finish());

static ICD: LazyLock<PathBuf> = LazyLock::new(|| Build::library("loader/icd.c").finish());

pub struct Machine(pub Scratch);

impl Machine {
    /// Each driver is a name and then its traits, and is registered in `vendors/NAME.icd`.
    pub fn with(drivers: &[&str]) -> Self {
        let machine = Self(Scratch::new());
        fs::create_dir(machine.vendors()).unwrap();
        for driver in drivers {
            machine.register(name_in(driver), format!("{}\n", machine.driver(driver).display()));
        }
        machine
    }

    pub fn vendors(&self) -> PathBuf {
        self.0.join("vendors/")
    }

    pub fn register(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.0.write(&format!("vendors/{name}.icd"), content)
    }

    /// A driver that no file names yet.
    pub fn driver(&self, description: &str) -> PathBuf {
        self.copy(&ICD, description)
    }

    /// `style` is `OLD`, `NEW` or `BOTH`.
    pub fn layer(&self, style: &str, description: &str) -> PathBuf {
        self.copy(&Build::library("loader/layer.c").flag(format!("-D{style}")).finish(), description)
    }

    fn copy(&self, mock: &Path, description: &str) -> PathBuf {
        let file = format!("lib{}.so", name_in(description));
        self.0.write(&format!("{file}.traits"), format!("name={description}"));
        self.0.write(&file, fs::read(mock).unwrap())
    }

    pub fn install(&self, run: Run) -> Run {
        run.env("OCL_ICD_VENDORS", self.vendors())
    }

    /// The client, with its actions between spaces, and without clshim so far.
    pub fn ask(&self, actions: &str) -> Run {
        self.install(Run::new(&*ASK).args(actions.split(' ')))
    }
}

fn name_in(description: &str) -> &str {
    description.split(' ').next().unwrap()
}

pub fn lines(outcome: &Outcome) -> Vec<&str> {
    outcome.stdout.lines().collect()
}

/// Runs a client that clshim must be inside, and demands these lines of it and silence of clshim.
#[track_caller]
pub fn expect(run: Run, wanted: &[&str]) {
    let outcome = run.logged().succeeds();
    assert_eq!(lines(&outcome), wanted, "{outcome}");
    assert!(!outcome.log().functions().is_empty() && outcome.stderr.is_empty(), "{outcome}");
}

/// As [`expect`], but clshim must say one thing, with `message` in it.
#[track_caller]
pub fn expect_warning(run: Run, wanted: &[&str], message: &str) {
    let outcome = run.succeeds();
    assert_eq!(lines(&outcome), wanted, "{outcome}");
    assert!(outcome.stderr.lines().count() == 1 && outcome.stderr.contains(message), "{outcome}");
}
