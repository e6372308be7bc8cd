use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::ops::Deref;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::os::output::descriptor::{self, CheckedFd, Identity};

/// A file that is reopened if the program closes its descriptor.
pub struct KeptFile {
    fd: CheckedFd,
    path: PathBuf,
}

impl KeptFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
        Ok(Self { fd: CheckedFd::new(file, None)?, path: path.into() })
    }

    pub fn get(&self) -> io::Result<impl Deref<Target = File>> {
        self.fd.get_or_replace(|| {
            let readable = self.open(false)?;
            if readable.metadata()?.mode() & 0o200 != 0 {
                return self.open(true);
            }
            set_read_only(&readable, false)?;
            let writable = self.open(true);
            _ = set_read_only(&readable, true);
            writable
        })
    }

    fn open(&self, to_write: bool) -> io::Result<File> {
        let file = File::options().read(true).write(to_write).open(&self.path)?;
        let is_ours = Identity::from(&file.metadata()?) == self.fd.identity();
        if is_ours { Ok(file) } else { Err(io::Error::other("it was replaced by another file")) }
    }
}

/// Clears or sets the owner's write permission. The other permission bits stay as they are.
pub fn set_read_only(file: &File, is_read_only: bool) -> io::Result<()> {
    let mode = file.metadata()?.mode();
    file.set_permissions(Permissions::from_mode(if is_read_only { mode & !0o200 } else { mode | 0o200 }))
}

pub fn name_count(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.nlink())
}

/// Makes a folder, and those above it, that only the owner can enter.
pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn allocate(file: &File, offset: u64, len: usize) -> io::Result<()> {
    check_limit(offset, len)?;
    // Without this, a network file system would report a full disk only some time after the write.
    #[cfg(target_os = "linux")]
    loop {
        // SAFETY: the call takes only integers.
        match unsafe { libc::posix_fallocate64(std::os::fd::AsRawFd::as_raw_fd(file), offset as i64, len as i64) } {
            0 => break,
            libc::EINTR => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
    super::write_zeros(offset, len, |zeros, at| file.write_all_at(zeros, at))
}

pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    check_limit(offset, bytes.len())?;
    file.write_all_at(bytes, offset)
}

/// Past the limit, the system would send the program a signal.
fn check_limit(offset: u64, len: usize) -> io::Result<()> {
    if descriptor::file_size_limit().is_some_and(|limit| offset + len as u64 > limit) {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    Ok(())
}

/// Faults all pages in at once. That is faster, and turns a later SIGBUS into an error now.
#[cfg(target_os = "linux")]
pub fn populate(map: &memmap2::MmapRaw) -> io::Result<()> {
    match map.advise(memmap2::Advice::PopulateWrite) {
        Err(error) if error.raw_os_error() == Some(libc::EFAULT) => Err(io::Error::from_raw_os_error(libc::ENOSPC)),
        // Older kernels do not know the advice.
        _ => Ok(()),
    }
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes no more than the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}
