//! How the library is linked on each system, and which files the command embeds there.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::description::Api;
use super::{Result, embed, exports, write};

/// The copy that the linker's wrapper leaves in `OUT_DIR`. It is empty until the library has been linked.
const WRAPPERS_COPY: &str = "carried-library";
const INTERPOSER: &str = "libclshim_interposer.dylib";

pub fn configure(api: &Api, out_dir: &Path) -> Result<()> {
    // On every system, since the interposer is tested on Linux.
    write(&out_dir.join("interposed.rs"), &exports::interposed(api)?)?;
    let (library, files) = match target("OS").as_str() {
        "linux" => ("libOpenCL.so.1", linux(api, out_dir)?),
        "macos" => ("libOpenCL.dylib", macos(out_dir)?),
        "windows" => ("OpenCL.dll", windows(api, out_dir)?),
        other => return Err(format!("clshim runs on Linux, macOS and Windows, not on {other}")),
    };
    println!("cargo::rustc-env=LIBRARY_NAME={library}");
    println!("cargo::rustc-env=INTERPOSER_NAME={INTERPOSER}");
    let rows: String = files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
    write(&out_dir.join("carried.rs"), &format!("&[{rows}]"))
}

/// The name that each file is unpacked under, and where it is by the time that the command is compiled.
type Embedded = Vec<(&'static str, PathBuf)>;

fn target(key: &str) -> String {
    env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default()
}

fn link_with(arguments: &[&str]) {
    arguments.iter().for_each(|argument| println!("cargo::rustc-cdylib-link-arg={argument}"));
}

/// Cargo links the library before it compiles the command, so the wrapper's copy is never stale.
fn linux(api: &Api, out_dir: &Path) -> Result<Embedded> {
    write(&out_dir.join("exports.map"), &exports::version_script(api))?;
    let compiler = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".to_owned());
    let script = include_str!("ld-wrapper.sh").replace("@COMPILER@", &compiler.replace('\'', r"'\''"));
    let wrapper = out_dir.join("ld.bfd");
    write(&wrapper, &script.replace("@CARRIED@", WRAPPERS_COPY))?;
    #[cfg(unix)]
    std::fs::set_permissions(&wrapper, std::os::unix::fs::PermissionsExt::from_mode(0o755)).expect("OUT_DIR is ours");
    link_with(&[
        &format!("-B{}", out_dir.display()),
        "-fuse-ld=bfd",
        "-Wl,-soname,libOpenCL.so.1",
        // Drivers and loaders keep pointers to our code after the program closes us.
        "-Wl,-z,nodelete",
        // The address of one of our exports must be ours, even when another OpenCL library was loaded first.
        "-Wl,-Bsymbolic",
    ]);
    // `cargo check` compiles the command without linking the library.
    let copy = out_dir.join(WRAPPERS_COPY);
    if !copy.exists() {
        write(&copy, "")?;
    }
    Ok(vec![("libOpenCL.so.1", copy)])
}

fn macos(out_dir: &Path) -> Result<Embedded> {
    link_with(&["-install_name", "@rpath/libOpenCL.dylib"]);
    let Some(folder) = embed::library_folder(out_dir)? else { return Ok(Vec::new()) };
    let interposer = out_dir.join(INTERPOSER);
    let mut rustc = embed::rustc("src/interposer.rs");
    rustc.args(["--crate-type=cdylib", "-Copt-level=2", "-Cstrip=none", "-o"]).arg(&interposer);
    embed::run(rustc.arg(format!("-Clink-args=-install_name @rpath/{INTERPOSER}")))?;
    Ok(vec![("libOpenCL.dylib", folder.join("libOpenCL.dylib")), (INTERPOSER, interposer)])
}

fn windows(api: &Api, out_dir: &Path) -> Result<Embedded> {
    let Some(folder) = embed::library_folder(out_dir)? else { return Ok(Vec::new()) };
    let imports = match (target("ENV").as_str(), target("ARCH").as_str()) {
        ("msvc", _) => ("OpenCL.lib", folder.join("OpenCL.dll.lib")),
        (_, "x86") => ("libOpenCL.dll.a", stdcall_imports(api, out_dir)?),
        _ => ("libOpenCL.dll.a", folder.join("libOpenCL.dll.a")),
    };
    Ok(vec![("OpenCL.dll", folder.join("OpenCL.dll")), imports])
}

/// The import library that MinGW's linker makes lacks the decorated names that stdcall clients ask for.
fn stdcall_imports(api: &Api, out_dir: &Path) -> Result<PathBuf> {
    write(&out_dir.join("OpenCL.def"), &exports::stdcall_definition(api)?)?;
    let mut dlltool = Command::new(if cfg!(windows) { "dlltool" } else { "i686-w64-mingw32-dlltool" });
    embed::run(dlltool.args(["--kill-at", "-d", "OpenCL.def", "-l", "libOpenCL.dll.a"]).current_dir(out_dir))?;
    Ok(out_dir.join("libOpenCL.dll.a"))
}
