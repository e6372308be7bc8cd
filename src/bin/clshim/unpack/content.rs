//! The content of a file that clshim installs or unpacks, and how it is written.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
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

    /// Writes the file atomically. No process sees a partial file, and one that has loaded the old file keeps it.
    pub fn put(&self, path: &Path) -> io::Result<()> {
        // Signals are blocked meanwhile, so that an interrupt leaves no temporary file behind.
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
                // The umask is ignored: an installation serves every user, and a program may switch to another user.
                #[cfg(unix)]
                file.as_file().set_permissions(PermissionsExt::from_mode(if matches!(self, Self::Code(_)) {
                    0o755
                } else {
                    0o644
                }))?;
                file.into_temp_path()
            }
            #[cfg(target_os = "linux")]
            Self::Link(name) => {
                builder.make_in(folder, |link| std::os::unix::fs::symlink(name, link))?.into_temp_path()
            }
        };
        // On Windows the rename fails if another command wrote the same file first and its program has loaded it.
        partial.persist(path).or_else(|failed| if self.is_at(path) { Ok(()) } else { Err(failed.error) })
    }
}
