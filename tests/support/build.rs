//! Compiles C and C++ from `c-tests/`. Results are kept, and made again when a file that went into them changes.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use OpenCL::api::{FUNCTIONS, SLOTS};

use super::places::{cache, libdir, repository, system_loader};
use super::tier::{is_quick, needs_full_tier};

/// The OpenCL library that a program is linked to.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Link {
    /// The system's loader, like a distribution's binary. The quick tier has a minimal one in its place.
    System,
    /// clshim, found again at run time through the program's own search path.
    Clshim,
    /// None: a driver, or a program that opens the library itself.
    Nothing,
}

pub struct Build {
    sources: Vec<PathBuf>,
    shared: bool,
    link: Link,
    flags: Vec<OsString>,
}

impl Build {
    /// A program, linked to the system's loader. `source` is a path under `c-tests/` or an absolute one; a folder
    /// stands for all the C and C++ files in it.
    pub fn program(source: impl AsRef<Path>) -> Self {
        Self { sources: Vec::new(), shared: false, link: Link::System, flags: Vec::new() }.source(source)
    }

    /// A shared library, linked to no OpenCL library.
    pub fn library(source: impl AsRef<Path>) -> Self {
        Self { shared: true, link: Link::Nothing, ..Self::program(source) }
    }

    /// One more source file or folder.
    pub fn source(mut self, source: impl AsRef<Path>) -> Self {
        let path = repository("c-tests").join(source);
        if path.is_dir() {
            self.sources.extend(files(&path).into_iter().filter(|file| has_extension(file, &["c", "cpp"])));
        } else {
            self.sources.push(path);
        }
        self
    }

    pub fn link(mut self, link: Link) -> Self {
        self.link = link;
        self
    }

    /// One more word for the compiler, after the sources.
    pub fn flag(mut self, flag: impl AsRef<OsStr>) -> Self {
        self.flags.push(flag.as_ref().into());
        self
    }

    /// Compiles, unless that was done before, and returns the result's path.
    pub fn finish(self) -> PathBuf {
        let mut compiler = self.compiler();
        let folder = cache(&format!("c/{:016x}", self.fingerprint(&compiler)));
        let stem = self.sources[0].file_stem().unwrap().display();
        let output = folder.join(if self.shared { format!("lib{stem}.so") } else { stem.to_string() });

        let lock = File::create(folder.join("lock")).unwrap();
        lock.lock().unwrap();
        if !output.exists() {
            let partial = folder.join("partial");
            let result = compiler.arg("-o").arg(&partial).output().expect("no C compiler; scripts/test installs one");
            assert!(result.status.success(), "{compiler:?}\n{}", String::from_utf8_lossy(&result.stderr));
            fs::rename(partial, &output).unwrap();
        }
        output
    }

    fn compiler(&self) -> Command {
        let is_cpp = self.sources.iter().any(|source| !has_extension(source, &["c"]));
        if is_cpp {
            needs_full_tier("C++");
        }
        let mut compiler = Command::new(if is_cpp { "c++" } else { "cc" });
        compiler.args(["-g", "-Wall", "-Wextra", "-Werror", "-pthread"]);
        compiler.arg("-I").arg(repository("include")).arg("-I").arg(repository("c-tests"));
        if self.shared {
            // Without -Bsymbolic, a driver's calls of its own `cl*` functions would go to the loader's.
            compiler.args(["-shared", "-fPIC", "-Wl,-Bsymbolic"]);
        }
        compiler.args(&self.sources).args(&self.flags).arg("-ldl");
        match self.link {
            Link::System if is_quick() => {
                let search = ["-Wl,--enable-new-dtags", "-Xlinker", "-rpath", "-Xlinker"];
                compiler.arg(minimal_loader()).args(search).arg(minimal_loader().parent().unwrap())
            }
            Link::System => compiler.arg(system_loader()),
            Link::Clshim => {
                compiler.arg("-L").arg(libdir()).args(["-lOpenCL", "-Xlinker", "-rpath", "-Xlinker"]).arg(libdir())
            }
            Link::Nothing => &mut compiler,
        };
        compiler
    }

    /// Covers the command line, the sources, and every header that they can include from the checkout or beside them.
    fn fingerprint(&self, compiler: &Command) -> u64 {
        let beside = self.sources.iter().map(|source| source.parent().unwrap().to_owned());
        let mut folders: Vec<_> = beside.chain([repository("include"), repository("c-tests")]).collect();
        folders.dedup();
        let headers =
            folders.iter().flat_map(|folder| files(folder)).filter(|file| has_extension(file, &["h", "hpp", "inc"]));

        let mut hasher = DefaultHasher::new();
        format!("{compiler:?}").hash(&mut hasher);
        for file in self.sources.iter().cloned().chain(headers) {
            fs::read(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display())).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// The mock driver of `c-tests/mock/`: an ICD, and also a whole OpenCL library for `CLSHIM_LIBRARY`.
pub fn mock_driver() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| Build::library("mock").finish());
    &PATH
}

/// `c-tests/loader/minimal.c`, under the name of the system's loader.
fn minimal_loader() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let exports = FUNCTIONS.iter().filter(|function| function.exported);
        let list: String = exports.filter_map(|it| Some(format!("EXPORT({}, {}) ", it.name, it.slot?))).collect();
        let build = Build::library("loader/minimal.c").flag("-Wl,-soname,libOpenCL.so.1");
        let built = build.flag(format!("-DEXPORTS={list}")).flag(format!("-DSLOTS={SLOTS}")).finish();
        let path = built.with_file_name("libOpenCL.so.1");
        let linked = fs::hard_link(built, &path);
        assert!(path.exists(), "{linked:?}");
        path
    });
    &PATH
}

/// All files below a folder, sorted.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> = entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    found.sort();
    found
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
}
