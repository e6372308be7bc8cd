//! Installs and removes the files of a prefix. The receipt is written first and removed last, so an interrupted
//! installation can be completed or undone.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::layout::Files;
use super::receipt::{Entry, RECEIPT, Receipt};
use crate::unpack::Content;
use crate::{Failure, say};

/// Where `--force` backs up the files that it replaces. Next to the originals, `ldconfig` would find the backups.
const BACKUPS: &str = "share/clshim/replaced";

pub struct Prefix<'a> {
    folder: &'a Path,
    receipt: Option<Receipt>,
    _lock: Option<File>,
}

pub struct Plan {
    /// The files to write, each with whether a foreign file is in its place.
    writes: Vec<(Entry, Content, bool)>,
    /// The files of an older installation that this one no longer has.
    obsolete: BTreeSet<String>,
}

enum Found {
    Nothing,
    Ours,
    Foreign,
}

impl Plan {
    pub fn in_the_way(&self) -> impl Iterator<Item = &str> {
        self.writes.iter().filter(|(_, _, is_taken)| *is_taken).map(|(entry, _, _)| entry.path.as_str())
    }
}

impl<'a> Prefix<'a> {
    pub fn open(folder: &'a Path) -> Result<Self, Failure> {
        if let Some(file) = folder.ancestors().find(|above| above.exists()).filter(|above| !above.is_dir()) {
            return Err(format!("{} is not a folder", file.display()).into());
        }
        // Two commands at once could back up files under the same name. A folder that does not exist yet needs no lock.
        let lock = File::open(folder).ok();
        if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
            return Err(format!("another command is changing {}; try again when it has ended", folder.display()).into());
        }
        let path = folder.join(RECEIPT);
        Ok(Self { folder, receipt: Receipt::read(&path).map_err(cannot("read", &path))?, _lock: lock })
    }

    pub fn has_clshim(&self) -> bool {
        self.receipt.is_some()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name).components().collect()
    }

    /// Works out what to write, without changing anything.
    pub fn plan(&self, files: Files) -> Result<Plan, Failure> {
        let mut plan = Plan { writes: Vec::new(), obsolete: self.names() };
        for (name, content) in files {
            plan.obsolete.remove(&name);
            let is_taken = matches!(self.identify(&name)?, Found::Foreign);
            // An identical file, such as the command that Cargo installed, is left alone and not listed in the receipt.
            if !(is_taken && content.is_at(&self.path(&name))) {
                plan.writes.push((Entry::of(&name, &content), content, is_taken));
            }
        }
        Ok(plan)
    }

    pub fn install(&self, plan: &Plan) -> Result<(), Failure> {
        let files: BTreeSet<_> = plan.writes.iter().map(|(entry, _, _)| entry.clone()).collect();
        let mut receipt = self.receipt.clone().unwrap_or_default();
        let names = files.iter().map(|file| file.path.as_str()).chain([RECEIPT]);
        let folders = names.flat_map(|name| name.match_indices('/').map(|(end, _)| &name[..end])).chain([""]);
        receipt.folders.extend(folders.filter(|name| !self.path(name).exists()).map(String::from));
        receipt.files.extend(files.iter().cloned());
        self.write(RECEIPT, &receipt.content())?;

        let replace = || {
            for (Entry { path: name, .. }, content, is_taken) in &plan.writes {
                if *is_taken {
                    self.back_up(name)?;
                }
                self.write(name, content)?;
            }
            plan.obsolete.iter().try_for_each(|name| self.remove_and_restore(name))?;
            self.write(RECEIPT, &Receipt { files, ..receipt }.content())
        };
        replace().map_err(|mut failure| {
            failure.messages.push("the installation is incomplete; run this again, or `clshim uninstall`".into());
            failure
        })
    }

    pub fn uninstall(&self) -> Result<(), Failure> {
        // The command goes last, so that it is still there to try again.
        self.names().iter().rev().try_for_each(|name| self.remove_and_restore(name))?;
        if self.path(BACKUPS).exists() {
            say(&format!(
                "kept {}, because it holds backups of files that --force replaced",
                self.path(BACKUPS).display()
            ));
        }
        fs::remove_file(self.path(RECEIPT)).map_err(cannot("remove", &self.path(RECEIPT)))?;
        for name in self.receipt.iter().flat_map(|receipt| receipt.folders.iter().rev()) {
            // This fails for a folder that now holds other files, which must stay.
            let _ = fs::remove_dir(self.path(name));
        }
        Ok(())
    }

    fn names(&self) -> BTreeSet<String> {
        self.receipt.iter().flat_map(|receipt| &receipt.files).map(|file| file.path.clone()).collect()
    }

    fn identify(&self, name: &str) -> Result<Found, Failure> {
        let path = self.path(name);
        Ok(match Entry::found(name, &path).map_err(cannot("read", &path))? {
            None => Found::Nothing,
            Some(entry) if self.receipt.as_ref().is_some_and(|receipt| receipt.files.contains(&entry)) => Found::Ours,
            Some(_) => Found::Foreign,
        })
    }

    fn write(&self, name: &str, content: &Content) -> Result<(), Failure> {
        let path = self.path(name);
        make_folders_above(&path)?;
        content.put(&path).map_err(cannot("write", &path))
    }

    fn back_up(&self, name: &str) -> Result<(), Failure> {
        let kept = self.path(&format!("{BACKUPS}/{name}"));
        make_folders_above(&kept)?;
        // An earlier backup gets a number. `uninstall` restores the latest.
        if is_there(&kept) {
            let free = (1..).map(|number| kept.with_added_extension(format!("~{number}~"))).find(|it| !is_there(it));
            rename(&kept, &free.expect("numbers do not end"))?;
        }
        rename(&self.path(name), &kept)
    }

    /// Removes an installed file, and restores the file that it replaced.
    fn remove_and_restore(&self, name: &str) -> Result<(), Failure> {
        let (path, kept) = (self.path(name), self.path(&format!("{BACKUPS}/{name}")));
        match self.identify(name)? {
            Found::Nothing => {}
            Found::Ours => remove(&path).map_err(cannot("remove", &path))?,
            Found::Foreign => {
                say(&format!("kept {}, because it was changed after clshim installed it", path.display()));
                return Ok(());
            }
        }
        if is_there(&kept) {
            make_folders_above(&path)?;
            rename(&kept, &path)?;
            let folders = kept.ancestors().skip(1).take_while(|folder| folder.starts_with(self.path(BACKUPS)));
            // Removes the backup's parent folders while they are empty.
            let _ = folders.map(fs::remove_dir).find(Result::is_err);
        }
        Ok(())
    }
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    // The temporary file's name would be noise.
    let cause = |error: io::Error| error.to_string().split(" at path ").next().unwrap_or_default().to_owned();
    move |error| format!("cannot {verb} {}: {}", path.display(), cause(error)).into()
}

/// Unlike `exists`, this is true for a dangling link.
fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn rename(from: &Path, to: &Path) -> Result<(), Failure> {
    fs::rename(from, to).map_err(cannot("move", from))
}

/// Windows cannot delete a running program such as this command, but can move it.
fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| {
        let name = format!("clshim-{}-{}", std::process::id(), path.file_name().unwrap_or_default().display());
        if cfg!(windows) && fs::rename(path, env::temp_dir().join(name)).is_ok() { Ok(()) } else { Err(error) }
    })
}

/// Creates the missing parent folders, readable by every user whatever the umask.
fn make_folders_above(path: &Path) -> Result<(), Failure> {
    let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) else { return Ok(()) };
    make_folders_above(folder)?;
    fs::create_dir_all(folder).map_err(cannot("create", folder))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let open = |made: fs::Metadata| fs::Permissions::from_mode(made.permissions().mode() | 0o755);
        folder.metadata().and_then(|made| fs::set_permissions(folder, open(made))).map_err(cannot("create", folder))?;
    }
    Ok(())
}
