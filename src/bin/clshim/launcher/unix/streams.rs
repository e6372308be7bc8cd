//! Leads standard streams away from a terminal that the command draws on.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::{io, ptr};

/// The ends to read and to write of a new terminal of this width and height. A program would buffer its lines for a
/// pipe, and lose them in a crash.
pub fn terminal_like((columns, rows): (u16, u16)) -> io::Result<(File, File)> {
    let (mut reader, mut writer) = (-1, -1);
    let mut size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid or may be null, and the two new descriptors are ours.
    let ends = unsafe {
        if libc::openpty(&raw mut reader, &raw mut writer, ptr::null_mut(), ptr::null_mut(), &raw mut size) != 0 {
            return Err(io::Error::last_os_error());
        }
        [reader, writer].map(|end| File::from_raw_fd(end))
    };
    // Unlike the originals, the copies are not inherited.
    Ok((ends[0].try_clone()?, ends[1].try_clone()?))
}

/// Until it is dropped, the command's standard error leads elsewhere. Programs inherit that.
pub struct DivertedStderr(OwnedFd);

impl DivertedStderr {
    pub fn to(file: &File) -> io::Result<Self> {
        let original = io::stderr().as_fd().try_clone_to_owned()?;
        set_stderr(file).map(|()| Self(original))
    }
}

impl Drop for DivertedStderr {
    fn drop(&mut self) {
        _ = set_stderr(&self.0);
    }
}

fn set_stderr(file: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: the standard stream stays open, as Rust expects.
    match unsafe { libc::dup2(file.as_raw_fd(), libc::STDERR_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
