//! Asks the compiler about a set of OpenCL headers.

use std::process::Command;

use super::places::repository;
use super::tier::needs_full_tier;

/// Every value of `CL_TARGET_OPENCL_VERSION`.
pub const TARGETS: [u32; 8] = [100, 110, 120, 200, 210, 220, 300, 310];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Headers {
    Ours,
    /// Khronos's, as the system has them. `CPATH` puts another copy in their place.
    System,
}

impl Headers {
    /// `cc` or `c++`, able to find these headers and those of `c-tests/headers`.
    pub fn compiler(self, name: &str) -> Command {
        if self == Headers::System || name != "cc" {
            needs_full_tier((self, name));
        }
        let mut compiler = Command::new(name);
        if self == Headers::Ours {
            compiler.arg("-I").arg(repository("include"));
        }
        compiler.arg("-I").arg(repository("c-tests/headers")).arg("-I").arg(repository("c-tests/headers/foreign"));
        compiler.env("LC_ALL", "C");
        compiler
    }

    /// All the headers after the preprocessor.
    pub fn preprocessed(self, flags: &[&str]) -> String {
        output(self.compiler("cc").args(["-E", "-P"]).args(flags).arg(repository("c-tests/headers/everything.h")))
    }
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let result = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(result.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&result.stderr));
    String::from_utf8(result.stdout).unwrap()
}
