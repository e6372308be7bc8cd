//! Where the library goes: unpacked by the command, and laid out by `clshim install`.
#![cfg(target_os = "linux")]

mod builds;
mod prefix;
#[path = "../support/mod.rs"]
mod support;
mod unpack;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use support::{Driver, Run, Scratch, cache, command, library};

fn install(prefix: impl AsRef<Path>) -> Run {
    Run::clshim(["install", "--prefix"]).arg(prefix.as_ref())
}

fn uninstall(prefix: impl AsRef<Path>) -> Run {
    Run::clshim(["uninstall", "--prefix"]).arg(prefix.as_ref())
}

/// Stands for another version: a copy of the command whose library differs in a byte that is never run.
fn other_build() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let position = |all: &[u8], part: &[u8]| all.windows(part.len()).position(|window| window == part).unwrap();
        let (mut bytes, library) = (fs::read(command()).unwrap(), fs::read(library()).unwrap());
        // The library ends with its table of sections, which only tools read.
        let last = position(&bytes, &library[..64]) + library.len() - 1;
        bytes[last] ^= 1;
        let path = cache("other-build").join("clshim");
        // Written by another process: a file that this one has open as it forks cannot be run.
        Run::new("install").arg(Scratch::new().write("bytes", bytes)).arg(&path).succeeds();
        path
    });
    &PATH
}

/// Runs a client on the mock, and demands that clshim saw its calls.
#[track_caller]
fn assert_traced(run: Run) {
    let outcome = run.driver(Driver::Mock).logged().succeeds();
    assert_eq!(outcome.log().count("clCreateBuffer") + outcome.log().count("clFlush"), 1, "{outcome}");
}
