//! Where things are.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::tier::needs_full_tier;

/// A path inside the checkout.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The `clshim` command.
pub fn command() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_clshim"))
}

/// The library of this very build. Cargo leaves it beside the test binaries; only `cargo build` copies it further up.
pub fn library() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_exe().unwrap().with_file_name("libOpenCL.so"));
    assert!(PATH.is_file(), "{} was not built", PATH.display());
    &PATH
}

/// A folder that holds the library as `libOpenCL.so` and `libOpenCL.so.1`, and nothing else.
pub fn libdir() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let profile = command().parent().and_then(Path::file_name).unwrap();
        let folder = cache(&format!("lib-{}", profile.display()));
        for name in ["libOpenCL.so", "libOpenCL.so.1"] {
            let link = folder.join(name);
            if fs::read_link(&link).is_ok_and(|target| target != library()) {
                // The build folder was moved or copied. Another test may remove the link first.
                let _ = fs::remove_file(&link);
            }
            if let Err(error) = symlink(library(), &link) {
                assert_eq!(error.kind(), ErrorKind::AlreadyExists, "{}: {error}", link.display());
            }
        }
        folder
    });
    &PATH
}

/// The system's own `libOpenCL.so.1`.
pub fn system_loader() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let answer = Command::new("cc").arg("-print-file-name=libOpenCL.so.1").output().expect("cc is not installed");
        let path = String::from_utf8(answer.stdout).unwrap();
        fs::canonicalize(path.trim()).expect("the system has no OpenCL loader; scripts/test installs one")
    });
    needs_full_tier("the system's loader");
    &PATH
}

/// The interpreter of an environment that `scripts/test` made.
pub fn python_of(environment: &str) -> PathBuf {
    needs_full_tier("Python");
    let python = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("venv").join(environment).join("bin/python");
    assert!(python.exists(), "{} is missing; scripts/test makes it", python.display());
    python
}

/// A folder that all tests share, and that lasts from one run to the next.
pub fn cache(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// An empty folder of one's own, removed when dropped.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in(cache("scratch")).unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file, with the folders above it, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        let path = self.join(name);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// The names in the folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }
}
