//! Turns the description in `src/spec` into everything that is generated. Only `build.rs` compiles this.

mod attributes;
mod description;
mod embed;
mod exports;
mod functions;
mod headers;
mod link;
mod parse;
mod tables;
mod types;

use std::path::{Path, PathBuf};
use std::{env, fs, process};

/// A mistake in the description, or a file that cannot be read or written.
type Result<T> = std::result::Result<T, String>;

pub fn run() {
    println!("cargo::rerun-if-changed=src/spec");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    if let Err(message) = generate(&out_dir) {
        eprintln!("error: {message}");
        process::exit(1);
    }
}

fn generate(out_dir: &Path) -> Result<()> {
    let api = parse::description()?;
    write(&out_dir.join("api.rs"), &(tables::emit(&api)? + &functions::emit(&api)?))?;
    headers::emit(&api, out_dir)?;
    link::configure(&api, out_dir)
}

fn write(path: &Path, text: &str) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .map_err(|error| format!("{}: {error}", path.display()))
}
