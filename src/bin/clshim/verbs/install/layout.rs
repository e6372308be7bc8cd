//! The files of an installation. None of them names the prefix, so it can be moved.

use std::{env, fs};

use OpenCL::api::FUNCTIONS;

use super::{completions, manuals};
use crate::Failure;
use crate::unpack::{self, Content, LIBRARY_NAME};

static HEADERS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// Each file by its path below the prefix, with `/` between the parts on every system.
pub type Files = Vec<(String, Content)>;

pub fn files() -> Result<Files, Failure> {
    let command = env::current_exe().and_then(fs::read).map_err(|error| format!("cannot read the command: {error}"))?;
    let mut files = vec![(format!("bin/clshim{}", env::consts::EXE_SUFFIX), Content::Code(command.into()))];
    let libraries = unpack::files()?;
    // Windows links to an import library, which comes last.
    let import_library = libraries.last().filter(|_| cfg!(windows)).map_or(String::new(), |(name, _)| place_of(name));
    files.extend(libraries.into_iter().map(|(name, content)| (place_of(name), content)));
    files.extend(HEADERS.iter().map(|&(name, bytes)| (format!("include/{name}"), Content::Data(bytes.into()))));
    let texts = packages(&import_library).into_iter().chain(manuals::pages()).chain(completions::scripts());
    files.extend(texts.map(|(name, text)| (name, Content::Data(text.into()))));
    Ok(files)
}

fn place_of(library: &str) -> String {
    format!("{}/{library}", if library.ends_with(".dll") { "bin" } else { "lib" })
}

/// The pkg-config and CMake packages: `OpenCL` for builds that accept any OpenCL library, and `clshim` for this one.
fn packages(import_library: &str) -> Vec<(String, Vec<u8>)> {
    let api = FUNCTIONS.iter().map(|function| function.since).max().expect("there are functions");
    let api = format!("{}.{}", api / 100, api / 10 % 10);
    let mut files = Vec::new();
    for (package, version) in [("OpenCL", api.as_str()), ("clshim", env!("CARGO_PKG_VERSION"))] {
        let values = [
            ("@PACKAGE@", package),
            ("@VERSION@", version),
            ("@LIBRARY@", &place_of(LIBRARY_NAME)),
            ("@IMPORT_LIBRARY@", import_library),
            ("@POINTER_SIZE@", &size_of::<usize>().to_string()),
        ];
        let fill = |template: &str| values.iter().fold(template.to_owned(), |text, (key, it)| text.replace(key, it));
        let cmake = format!("lib/cmake/{package}/{package}Config");
        files.extend([
            (format!("lib/pkgconfig/{package}.pc"), fill(include_str!("templates/package.pc")).into()),
            (format!("{cmake}.cmake"), fill(include_str!("templates/config.cmake")).into()),
            (format!("{cmake}Version.cmake"), fill(include_str!("templates/version.cmake")).into()),
        ]);
    }
    files
}
