//! The drivers and loaders inside the active Python or conda environment, where the system's loader does not look.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use OpenCL::driver::loader::discover::{self, Entry};

pub struct Environment {
    pub prefix: PathBuf,
    /// Where packages put drivers and loaders.
    folders: BTreeSet<PathBuf>,
}

/// The active environments. Others are left alone, because testing runs their code. Windows has no `.icd` files.
pub fn active() -> Vec<Environment> {
    let values = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter(|_| cfg!(unix)).filter_map(std::env::var_os);
    let prefixes: BTreeSet<_> = values.filter_map(|prefix| fs::canonicalize(prefix).ok()).collect();
    prefixes.into_iter().map(Environment::at).collect()
}

impl Environment {
    fn at(prefix: PathBuf) -> Self {
        let lib = prefix.join("lib");
        let pythons = children(&lib).chain([lib.clone()]);
        let packages = pythons.flat_map(|python| children(&python.join("site-packages")));
        let in_packages = packages.flat_map(|package| [package.join(".libs"), package]);
        let folders = in_packages.chain([prefix.join("etc/OpenCL/vendors"), lib.clone()]);
        let folders =
            folders.filter(|folder| folder.is_dir()).filter_map(|folder| folder.canonicalize().ok()).collect();
        Self { prefix, folders }
    }

    pub fn drivers(&self) -> impl Iterator<Item = Entry> {
        self.folders.iter().flat_map(|folder| discover::drivers_in(folder))
    }

    /// A wheel's loader has a name such as `libOpenCL-1a2b3c.so.1.0.0`.
    pub fn loaders(&self) -> BTreeSet<PathBuf> {
        let is_loader =
            |name: &str| name.starts_with("libOpenCL") && (name.contains(".so") || name.ends_with(".dylib"));
        let files = self.folders.iter().flat_map(|folder| children(folder));
        let loaders = files.filter(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(is_loader));
        loaders.filter_map(|file| file.canonicalize().ok()).collect()
    }

    /// Finds the library that an `.icd` file of this environment names. A wheel's file holds either a bare name, which
    /// only the wheel's own loader can find, or a path from the machine that built the wheel.
    pub fn locate(&self, file: &Path, library: &OsString) -> OsString {
        let named = Path::new(library);
        let nearby = named.file_name().map(|name| [file.with_file_name(name), self.prefix.join("lib").join(name)]);
        let found = nearby.into_iter().flatten().find(|path| path.is_file());
        found.filter(|_| !(named.is_absolute() && named.exists())).map_or_else(|| library.clone(), Into::into)
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
