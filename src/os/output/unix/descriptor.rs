//! clshim's own file descriptors, which the program may close or reuse at any time.
#![allow(unsafe_code)]

use std::fs::{self, File, Metadata};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU64};

use super::lock::ThreadLock;
use super::mark::Mark;

/// Identifies a file, whatever its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    pub device: u64,
    pub inode: u64,
}

impl From<&Metadata> for Identity {
    fn from(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

impl Identity {
    pub fn of(fd: RawFd) -> Option<Self> {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if let Some(identity) = Self::without_times(fd) {
            return Some(identity);
        }
        borrow(fd).metadata().ok().as_ref().map(Self::from)
    }

    /// Since Linux 6.13, reading a file's times makes the next write store new ones, which slows it greatly.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn without_times(fd: RawFd) -> Option<Self> {
        let flags = libc::AT_EMPTY_PATH | libc::AT_STATX_DONT_SYNC;
        // SAFETY: zeros are a valid `statx`; the call reads an empty string and writes only that structure.
        let (result, status) = unsafe {
            let mut status: libc::statx = std::mem::zeroed();
            (libc::syscall(libc::SYS_statx, fd, c"".as_ptr(), flags, libc::STATX_INO, &raw mut status), status)
        };
        (result == 0)
            .then(|| Self { device: libc::makedev(status.stx_dev_major, status.stx_dev_minor), inode: status.stx_ino })
    }
}

/// A descriptor that is used only after a check that it still leads to our file. A thread that sees a
/// half-finished replacement fails that check, and waits for the lock.
pub struct CheckedFd {
    fd: AtomicI32,
    device: AtomicU64,
    inode: AtomicU64,
    mark: Option<Mark>,
}

impl CheckedFd {
    pub fn new(file: File, mark: Option<Mark>) -> io::Result<Self> {
        let held = Self { fd: AtomicI32::new(RawFd::MAX), device: AtomicU64::new(0), inode: AtomicU64::new(0), mark };
        held.store(file)?;
        Ok(held)
    }

    pub fn identity(&self) -> Identity {
        Identity { device: self.device.load(SeqCst), inode: self.inode.load(SeqCst) }
    }

    pub fn get_or_replace(&self, reopen: impl FnOnce() -> io::Result<File>) -> io::Result<ManuallyDrop<File>> {
        if let Some(file) = self.get() {
            return Ok(file);
        }
        let _threads = ThreadLock::take();
        self.get().map_or_else(|| self.store(reopen()?), Ok)
    }

    fn get(&self) -> Option<ManuallyDrop<File>> {
        let fd = self.fd.load(SeqCst);
        let marked = self.mark.as_ref().is_some_and(|mark| mark.is_on(fd));
        (marked || Identity::of(fd) == Some(self.identity())).then(|| borrow(fd))
    }

    /// The old number is the program's by now, so it is not closed.
    fn store(&self, file: File) -> io::Result<ManuallyDrop<File>> {
        let identity = Identity::from(&file.metadata()?);
        let fd = duplicate_high(file.as_raw_fd())?.into_raw_fd();
        self.mark.iter().for_each(|mark| mark.put_on(fd));
        self.device.store(identity.device, SeqCst);
        self.inode.store(identity.inode, SeqCst);
        self.fd.store(fd, SeqCst);
        Ok(borrow(fd))
    }
}

impl Drop for CheckedFd {
    fn drop(&mut self) {
        drop(self.get().map(ManuallyDrop::into_inner));
    }
}

pub fn borrow(fd: RawFd) -> ManuallyDrop<File> {
    // SAFETY: the file is closed only by the descriptor's owner, and calls on a closed descriptor merely fail.
    ManuallyDrop::new(unsafe { File::from_raw_fd(fd) })
}

/// Duplicates `fd` to a high number, so that the program's own files get their usual ones. The copy is close-on-exec.
pub fn duplicate_high(fd: RawFd) -> io::Result<File> {
    // The system's table is as long as the highest number, so stay under the usual limit even where it is raised.
    let top = soft_limit(libc::RLIMIT_NOFILE as _).unwrap_or(u64::MAX).min(1024) as RawFd;
    [top - top / 16, top / 2, libc::STDERR_FILENO + 1]
        .into_iter()
        // SAFETY: this command takes an integer.
        .map(|lowest| unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, lowest) })
        .find(|&copy| copy >= 0)
        // SAFETY: the descriptor is new, so nobody else owns it.
        .map(|copy| unsafe { File::from_raw_fd(copy) })
        .ok_or_else(io::Error::last_os_error)
}

/// The descriptor is open, and not marked close-on-exec as one that the program opened for itself may be.
pub fn may_be_inherited(fd: RawFd) -> bool {
    // SAFETY: this command takes no argument.
    unsafe { libc::fcntl(fd, libc::F_GETFD) == 0 }
}

pub fn path_of(file: &File) -> Option<PathBuf> {
    fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok().filter(|path| path.is_absolute())
}

pub fn wait_until_writable(file: &File) {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: the pointer leads to one request. The next write reports any failure.
    unsafe { libc::poll(&raw mut request, 1, -1) };
}

pub fn file_size_limit() -> Option<u64> {
    soft_limit(libc::RLIMIT_FSIZE as _)
}

fn soft_limit(resource: libc::c_int) -> Option<u64> {
    let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // The C library's function uses a newer system call, which takes three times as long.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    // SAFETY: the call writes only `limits`.
    let result = unsafe { libc::syscall(libc::SYS_getrlimit, resource, &raw mut limits) };
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    // SAFETY: the call writes only `limits`.
    let result = unsafe { libc::getrlimit(resource as _, &raw mut limits) };
    (result == 0 && limits.rlim_cur != libc::RLIM_INFINITY).then_some(limits.rlim_cur as _)
}
