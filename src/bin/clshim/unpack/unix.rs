//! Which folders may hold the library on Unix.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};

/// The variable that names the preferred cache folder.
pub const VARIABLE: &str = "XDG_CACHE_HOME";

/// Other users may read, because a program may switch user before it starts a child.
const MODE: u32 = 0o755;
const GROUP_MAY_WRITE: u32 = 0o020;
const ALL_MAY_WRITE: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// The cache folders, in order of preference.
pub fn caches() -> Vec<PathBuf> {
    let own = [env::var_os(VARIABLE).map(PathBuf::from), env::home_dir().map(|home| home.join(".cache"))];
    let shared = [env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    let mut caches: Vec<_> = (own.into_iter().flatten().map(|folder| folder.join("clshim")))
        .chain(shared.map(|folder| folder.join(format!("clshim-{}", user_and_group().0))))
        .filter(|folder| folder.is_absolute())
        .collect();
    caches.dedup();
    caches
}

/// Makes `cache/name`, if a library there can be preloaded and no other user can swap it.
pub fn make_folder(cache: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = cache.join(name);
    // Checking first avoids creating folders in another user's home, as could happen under sudo.
    check_name(&folder)?;
    resolve(folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&folder))?;
    for own in [cache, &folder] {
        DirBuilder::new().recursive(true).mode(MODE).create(own)?;
        if !is_writable_only_by_us(own)? {
            return Err(io::Error::other("another user can change it"));
        }
    }
    resolve(&folder)
}

/// Whether this user owns the path, and no other user can write to its target.
pub fn is_writable_only_by_us(path: &Path) -> io::Result<bool> {
    Ok(fs::symlink_metadata(path)?.uid() == user_and_group().0 && !others_may_write(&fs::metadata(path)?))
}

/// Resolves symbolic links, and fails if the folder is unsafe or unable to hold the library.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = fs::canonicalize(path)?;
    check_name(&path)?;
    // In a user namespace, root's files show another owner than 0.
    let trusted = [user_and_group().0, 0, fs::metadata("/")?.uid()];
    for folder in path.ancestors() {
        let metadata = fs::metadata(folder)?;
        if !trusted.contains(&metadata.uid()) || (others_may_write(&metadata) && metadata.mode() & STICKY == 0) {
            return Err(io::Error::other(format!("another user can change {}", folder.display())));
        }
    }
    #[cfg(target_os = "linux")]
    if rustix::fs::statvfs(&path).is_ok_and(|it| it.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC)) {
        return Err(io::Error::other("its file system is mounted noexec"));
    }
    Ok(path)
}

/// The dynamic linker splits its lists at spaces, colons and semicolons, expands `$`, and has no quoting.
fn check_name(path: &Path) -> io::Result<()> {
    if path.as_os_str().as_bytes().iter().any(|byte| b" :;$".contains(byte)) {
        return Err(io::Error::other("a path with a space, a colon, a semicolon or a $ cannot be preloaded"));
    }
    Ok(())
}

/// A writable group is safe if it is the user's private group, whose id equals the user's. On many clusters, all users
/// share one group.
fn others_may_write(metadata: &Metadata) -> bool {
    let (user, group) = user_and_group();
    let is_private_group = metadata.gid() == group && group == user;
    metadata.mode() & ALL_MAY_WRITE != 0 || (metadata.mode() & GROUP_MAY_WRITE != 0 && !is_private_group)
}

fn user_and_group() -> (libc::uid_t, libc::gid_t) {
    // SAFETY: neither call has preconditions.
    unsafe { (libc::geteuid(), libc::getegid()) }
}
