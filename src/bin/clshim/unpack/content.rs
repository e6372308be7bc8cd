//! What a file of ours holds, and how it is put in place.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

pub enum Content {
    Data(Cow<'static, [u8]>),
    /// A program or a shared library.
    Code(Cow<'static, [u8]>),
    /// A link to this name in the same folder.
    #[cfg(target_os = "linux")]
    Link(&'static str),
}

impl Content {
    pub fn is_at(&self, path: &Path) -> bool {
        match self {
            Self::Data(bytes) | Self::Code(bytes) => {
                path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == bytes.len() as u64)
                    && fs::read(path).is_ok_and(|found| found == **bytes)
            }
            #[cfg(target_os = "linux")]
            Self::Link(name) => fs::read_link(path).is_ok_and(|target| target == Path::new(name)),
        }
    }

    /// Renames a whole file into place, so that nobody sees a part of it, and a program that has loaded the older one
    /// keeps that.
    pub fn put(&self, path: &Path) -> io::Result<()> {
        // An interrupt waits for this one file, and so leaves no part of it behind.
        #[cfg(unix)]
        return OpenCL::os::output::with_all_signals_blocked(|| self.write_and_rename(path));
        #[cfg(windows)]
        self.write_and_rename(path)
    }

    fn write_and_rename(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().expect("a file lies in a folder");
        let mut builder = tempfile::Builder::new();
        builder.prefix(".clshim-");
        let partial = match self {
            Self::Data(bytes) | Self::Code(bytes) => {
                let mut file = builder.tempfile_in(folder)?;
                file.write_all(bytes)?;
                self.open_to_all(file.as_file())?;
                file.into_temp_path()
            }
            #[cfg(target_os = "linux")]
            Self::Link(name) => {
                builder.make_in(folder, |link| std::os::unix::fs::symlink(name, link))?.into_temp_path()
            }
        };
        // Windows refuses if another command came first, and its program has loaded the file.
        partial.persist(path).or_else(|failed| if self.is_at(path) { Ok(()) } else { Err(failed.error) })
    }

    /// Whatever the umask: an installation is for every user, and a program may change its user.
    #[cfg(unix)]
    fn open_to_all(&self, file: &File) -> io::Result<()> {
        let mode = if matches!(self, Self::Code(_)) { 0o755 } else { 0o644 };
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))
    }

    /// A file has its folder's rights.
    #[cfg(windows)]
    fn open_to_all(&self, _: &File) -> io::Result<()> {
        Ok(())
    }
}
