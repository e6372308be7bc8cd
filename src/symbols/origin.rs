//! Tells the user's own frames from those of bindings and of installed software.

use std::path::Path;

use OpenCL::trace::{Frame, file_name};

/// The files of the C++ bindings, and of OpenCL loaders.
const HEADERS: [&str; 3] = ["cl.hpp", "cl2.hpp", "opencl.hpp"];
const LOADERS: [&str; 3] = ["libopencl.", "opencl.dll", "opencl"];
const BINDING_NAMESPACES: [&str; 3] = ["cl::", "std::", "__gnu_cxx::"];

/// How the functions begin that tools generate to join Python and native code.
const GLUE: [&str; 5] = ["pybind11::", "nanobind::", "boost::python::", "__pyx_pw_", "__Pyx_"];
const CYTHON_SOURCES: [&str; 3] = [".pyx", ".pxi", ".py"];

const PACKAGE_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];
/// Packages that only carry a script's calls to OpenCL.
const BINDING_PACKAGES: [&str; 5] = ["pyopencl", "pytools", "numpy", "cv2", "clshim"];
/// How Python names what a user types. It also puts the names of generated code in angle brackets.
const TYPED_CODE: [&str; 5] = ["<stdin>", "<console>", "<python-input-", "<ipython-input-", "<doctest "];

const SYSTEM_FOLDERS: [&str; 8] =
    ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/bin/", "/usr/local/lib/", "/usr/local/lib64/", "/System/"];
/// Vendors install here, but so do users. Their own programs have lines.
const VENDOR_FOLDERS: [&str; 2] = ["/opt/", "/nix/store/"];
/// Installed libraries that are compiled into the program.
const LIBRARY_SOURCES: [&str; 4] = ["/usr/include/", "/usr/local/include/", "/.cargo/registry/", "/rustc/"];

/// A stack begins at its first frame of the highest rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Rank {
    /// Native code that is not the user's.
    Installed,
    /// Python code that a tool has generated.
    Generated,
    /// Python's own library, or a package such as pyopencl.
    Binding,
    /// The user's native code under a script, if it has no line that the user wrote.
    Extension,
    /// Any other installed package. It may be the whole program.
    Package,
    Own,
}

pub fn rank(frame: &Frame, has_script: bool) -> Rank {
    if frame.is_script() {
        rank_of_script(frame.file.as_deref().unwrap_or_default())
    } else if is_binding_or_loader(frame) || is_installed(frame) {
        Rank::Installed
    } else if has_script && (frame.line.is_none() || is_glue(frame)) {
        Rank::Extension
    } else {
        Rank::Own
    }
}

fn rank_of_script(file: &str) -> Rank {
    let parts: Vec<_> = file.split(['/', '\\']).collect();
    let is_standard = |pair: &[&str]| pair[0].starts_with("lib") && pair[1].starts_with("python3.");
    if let Some(folder) = parts.iter().rposition(|part| PACKAGE_FOLDERS.contains(part)) {
        let is_binding = parts.get(folder + 1).is_some_and(|package| BINDING_PACKAGES.contains(package));
        if is_binding { Rank::Binding } else { Rank::Package }
    } else if TYPED_CODE.iter().any(|start| file.starts_with(start)) {
        Rank::Own
    } else if file == "<string>" {
        // This is the code of `python -c`, but also of any `exec` in a package.
        Rank::Package
    } else if file.starts_with('<') {
        Rank::Generated
    } else if parts.windows(2).any(is_standard) || is_standard_on_windows(file) || is_binding_elsewhere(file) {
        Rank::Binding
    } else if matches!(parts[..], [.., "bin", name] if !name.contains('.')) {
        // pip makes such a file to start a package's command.
        Rank::Package
    } else {
        Rank::Own
    }
}

/// Whether `pip install --target` has put such a package there. A user's own may have the same name, but no `.dist-info` beside it.
fn is_binding_elsewhere(file: &str) -> bool {
    let is_named = |folder: &&Path| BINDING_PACKAGES.iter().any(|package| folder.ends_with(package));
    let beside = Path::new(file).ancestors().filter(is_named).filter_map(|folder| folder.parent()?.read_dir().ok());
    beside.flatten().flatten().any(|entry| entry.path().extension().is_some_and(|it| it == "dist-info"))
}

/// Python 3.10 spells the folder in lower case, as a user's project may.
fn is_standard_on_windows(file: &str) -> bool {
    file.contains(r"\Lib\")
        || file.split_once(r"\lib\").is_some_and(|(top, _)| Path::new(top).join("Lib/os.py").is_file())
}

fn is_installed(frame: &Frame) -> bool {
    let (module, file) = (frame.module.as_str(), frame.file.as_deref().unwrap_or_default());
    let is_in = |folders: &[&str]| folders.iter().any(|folder| module.starts_with(folder));
    let is_in_conda = || {
        let folder = Path::new(module).parent().filter(|folder| folder.ends_with("lib"));
        folder.is_some_and(|folder| folder.join("../conda-meta").is_dir())
    };
    is_in(&SYSTEM_FOLDERS)
        || frame.line.is_none() && is_in(&VENDOR_FOLDERS)
        || LIBRARY_SOURCES.iter().any(|folder| file.contains(folder))
        || is_interpreter(frame)
        || rank_of_script(module) == Rank::Binding
        || module.split(['/', '\\']).any(|part| PACKAGE_FOLDERS.contains(&part))
        || module.to_ascii_lowercase().contains(":\\windows\\")
        || is_in_conda()
}

/// Whether the frame is native code of a Python interpreter, such as `python3.9` or `libpypy3.10-c.so`.
pub fn is_interpreter(frame: &Frame) -> bool {
    let name = file_name(&frame.module);
    let name = name.strip_prefix("lib").unwrap_or(name);
    let rest = name.strip_prefix("python").or(name.strip_prefix("pypy"));
    rest.is_some_and(|rest| rest.chars().next().is_none_or(|next| next.is_ascii_digit() || next == '.'))
}

/// The lines of Cython's functions are in generated C, unless it was told to refer to its own source.
fn is_glue(frame: &Frame) -> bool {
    let (name, file) = (own_name(frame), frame.file.as_deref().unwrap_or_default());
    GLUE.iter().any(|start| name.starts_with(start))
        || name.starts_with("__pyx_") && !CYTHON_SOURCES.iter().any(|end| file.ends_with(end))
        || ["/pybind11/", "/nanobind/"].iter().any(|folder| file.contains(folder))
}

pub fn is_binding_or_loader(frame: &Frame) -> bool {
    let module = file_name(&frame.module).to_ascii_lowercase();
    let is_a_loader = LOADERS.iter().any(|&name| module == name || name.ends_with('.') && module.starts_with(name));
    let is_header = |file: &str| HEADERS.contains(&file_name(file)) || file.contains("/include/c++/");
    // The standard library calls the bindings' destructors.
    let name = own_name(frame);
    is_a_loader
        || frame.file.as_deref().is_some_and(is_header)
        || BINDING_NAMESPACES.iter().any(|space| name.starts_with(space))
}

/// The function's name without its parameters. A template's full name also begins with the type that it returns.
fn own_name(frame: &Frame) -> String {
    let name = frame.function.as_deref().and_then(|name| name.split('(').next()).unwrap_or_default();
    let mut depth = 0;
    let outside_brackets = name.chars().filter(|&c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    });
    let outside_brackets: String = outside_brackets.collect();
    outside_brackets.split(" operator").next().and_then(|name| name.rsplit(' ').next()).unwrap_or_default().into()
}
