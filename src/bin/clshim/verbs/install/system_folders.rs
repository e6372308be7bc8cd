//! The folders that the dynamic linker searches by default.

use std::fs;
use std::path::{Component, Path, PathBuf};

const USUAL: [&str; 3] = ["/lib", "/usr/lib", "/usr/local/lib"];
const CONFIGURATION: &str = "etc/ld.so.conf";

/// Whether `folder` is searched by default, either on this system or in a system image that contains it.
pub fn contains(folder: &Path) -> bool {
    let folder = resolve(folder);
    let mut roots = folder.ancestors().filter(|root| root.parent().is_none() || root.join(CONFIGURATION).exists());
    roots.any(|root| {
        let parts = fs::read_dir(root.join(CONFIGURATION).with_extension("conf.d")).into_iter().flatten().flatten();
        let files = parts.map(|entry| entry.path()).chain([root.join(CONFIGURATION)]);
        let texts: Vec<_> = files.filter_map(|file| fs::read(file).ok()).collect();
        let text = String::from_utf8_lossy(&texts.join(&b'\n')).into_owned();
        let listed = text.lines().filter_map(|line| line.split('#').next()).map(str::trim).chain(USUAL);
        listed.filter_map(|line| line.strip_prefix('/')).any(|line| resolve(&root.join(line)) == folder)
    })
}

/// Without links and `..`, even if the path's end does not exist yet.
fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |above, part| match part {
        Component::ParentDir => above.parent().unwrap_or(&above).into(),
        _ => fs::canonicalize(above.join(part)).unwrap_or_else(|_| above.join(part)),
    })
}
