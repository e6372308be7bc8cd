//! Keeps track of what the settings have matched, in this process and for the commands that started it.
//!
//! A command makes an empty file for each [`Target`] that it waits for, and any process that matches the target renames
//! the file. A rename needs no descriptor and no disk block, and it survives a crash.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::os::lock::Lock;
use crate::os::once::Once;
use crate::os::{self, sys};
use crate::trace::digest;

/// Lists the folders of those files, written like PATH. There are several if one command runs inside another.
pub const MATCHES_VARIABLE: &str = "_CLSHIM_MATCHES";

static MATCHED_HERE: Lock<BTreeSet<Key>> = Lock::new(BTreeSet::new());

/// Something that has to happen for a setting to take effect.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// A call passes the filter of the injection with this text.
    InjectionFilter(&'a str),
    /// The injection with this text fails or delays a call.
    Injection(&'a str),
    /// The program asks the query of this name.
    Override(&'a str),
    /// This edited file replaces a program's code. An edited `.options` file never does.
    EditedFile(&'a Path),
    /// Any file replaces a program's code.
    Replacement,
    Build,
    /// A program is made from source or IL.
    Source,
    Dump,
}

/// Stands for a [`Target`] in every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u64);

impl Target<'_> {
    pub fn key(self) -> Key {
        Key(digest(format!("{self:?}").as_bytes()))
    }

    pub fn mark_matched(self) {
        let key = self.key();
        if !MATCHED_HERE.with(|matched| matched.insert(key)) {
            return;
        }
        for folder in folders() {
            match sys::uncancelled(|| fs::rename(key.pending(folder), key.matched(folder))) {
                // Another process came first, or that command does not wait for this target.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => log::warn!("cannot report a setting's match in {}: {error}", folder.display()),
                Ok(()) => {}
            }
        }
    }
}

impl Key {
    pub fn is_matched_here(self) -> bool {
        MATCHED_HERE.with(|matched| matched.contains(&self))
    }

    /// Whether a command that started this process will report on the target, for all of its processes.
    pub fn is_judged_by_a_parent(self) -> bool {
        folders().iter().any(|folder| self.pending(folder).exists() || self.matched(folder).exists())
    }

    pub fn wait_in(self, folder: &Path) -> io::Result<()> {
        fs::File::create(self.pending(folder)).map(drop)
    }

    /// `None` if the files have been deleted.
    pub fn is_matched_in(self, folder: &Path) -> Option<bool> {
        let is_pending = self.pending(folder).exists();
        if self.matched(folder).exists() { Some(true) } else { is_pending.then_some(false) }
    }

    fn pending(self, folder: &Path) -> PathBuf {
        folder.join(format!("{:016x}", self.0))
    }

    fn matched(self, folder: &Path) -> PathBuf {
        self.pending(folder).with_extension("matched")
    }
}

/// The folders in [`MATCHES_VARIABLE`] at the first use, since a program may clear its environment later.
pub fn folders() -> &'static [PathBuf] {
    static FOLDERS: Once<Vec<PathBuf>> = Once::new();
    FOLDERS.get_or_make(|| {
        let list = env::var_os(MATCHES_VARIABLE).filter(|_| !(cfg!(unix) && os::is_privileged()));
        list.iter().flat_map(env::split_paths).filter(|folder| folder.is_absolute()).collect()
    })
}
