//! How the library is linked, and how it gets into the command.

use std::path::Path;
use std::{env, fs};

/// The file in `OUT_DIR` that the command includes. It is empty until the library has been linked.
const CARRIED: &str = "carried-library";

/// `out_dir` must hold the version script, `exports.map`, by the time the library is linked.
pub fn configure(out_dir: &Path) {
    // `cargo check` compiles the command without linking the library.
    let carried = out_dir.join(CARRIED);
    if !carried.exists() {
        fs::write(carried, []).expect("OUT_DIR is writable");
    }
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        link_through_wrapper(out_dir);
    }
}

/// Cargo links the library before it compiles the command, so the wrapper's copy is never stale.
fn link_through_wrapper(out_dir: &Path) {
    let compiler = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".to_owned());
    let script = include_str!("ld-wrapper.sh").replace("@COMPILER@", &compiler.replace('\'', r"'\''"));
    let wrapper = out_dir.join("ld.bfd");
    fs::write(&wrapper, script.replace("@CARRIED@", CARRIED)).expect("OUT_DIR is writable");
    #[cfg(unix)]
    fs::set_permissions(&wrapper, std::os::unix::fs::PermissionsExt::from_mode(0o755)).expect("OUT_DIR is ours");

    for argument in [
        &format!("-B{}", out_dir.display()),
        "-fuse-ld=bfd",
        "-Wl,-soname,libOpenCL.so.1",
        // Drivers and loaders keep pointers to our code after the program closes us.
        "-Wl,-z,nodelete",
        // The address of one of our exports must be ours, even when another OpenCL library was loaded first.
        "-Wl,-Bsymbolic",
    ] {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
}
