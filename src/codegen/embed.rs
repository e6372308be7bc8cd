//! Builds the library a second time for the command to embed, because Cargo does not tell a binary where it is.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Result;

/// Skips the second build. It names the folder that will hold the library when the command is compiled. If it is empty,
/// no library is embedded, which is enough for `cargo check`.
const BUILT_ELSEWHERE: &str = "OPENCL_BUILT_LIBRARY_DIR";

fn from_cargo(name: &str) -> OsString {
    env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"))
}

/// The folder that holds the built library, or `None` if no library is to be embedded.
pub fn library_folder(out_dir: &Path) -> Result<Option<PathBuf>> {
    if env::var_os("CARGO_FEATURE_CLI").is_none() {
        return Ok(None);
    }
    println!("cargo::rerun-if-env-changed={BUILT_ELSEWHERE}");
    match env::var_os(BUILT_ELSEWHERE) {
        Some(folder) => Ok(std::path::absolute(folder).ok()),
        // `cargo install` would hide the warning, and leave a command that cannot work.
        None if from_cargo("PROFILE") == "release" => build(&out_dir.join("lib")).map(Some),
        // `cargo check` for another system has no linker. A real build without one fails later, when it links the
        // command.
        None => Ok(build(&out_dir.join("lib")).inspect_err(|error| warn(error)).ok()),
    }
}

fn warn(error: &str) {
    println!("cargo::warning=the command will have no embedded library, because building one failed:");
    error.lines().for_each(|line| println!("cargo::warning={line}"));
}

fn build(folder: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-changed=src\ncargo::rerun-if-changed=Cargo.toml\ncargo::rerun-if-changed=Cargo.lock");
    let (target, profile) = (from_cargo("TARGET"), from_cargo("PROFILE"));
    let mut cargo = Command::new(from_cargo("CARGO"));
    cargo.args(["build", "--quiet", "--lib", "--no-default-features", "--target"]).arg(&target);
    cargo.args((profile == "release").then_some("--release"));
    // A folder of its own, since the outer build holds the lock on the usual one.
    cargo.arg("--target-dir").arg(folder).env("CARGO_BUILD_BUILD_DIR", folder);
    run(cargo.env_remove("CARGO_FEATURE_CLI").env_remove("RUSTC_WORKSPACE_WRAPPER"))?;
    Ok(folder.join(target).join(profile))
}

/// The compiler, set up as Cargo has it for the target.
pub fn rustc(source: &str) -> Command {
    println!("cargo::rerun-if-changed={source}");
    let mut rustc = Command::new(from_cargo("RUSTC"));
    rustc.args([source, "--edition=2024", "--target"]).arg(from_cargo("TARGET"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split_terminator('\x1f'));
    rustc
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(format!("{program}: {}\n{errors}", output.status)) }
}
