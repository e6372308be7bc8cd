//! Leads standard streams away from a console that the command draws on.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle, RawHandle};

use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};

/// The ends to read and to write of a pipe, which has no size.
pub fn terminal_like(_size: (u16, u16)) -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((OwnedHandle::from(reader).into(), OwnedHandle::from(writer).into()))
}

/// Until it is dropped, the command's standard error leads elsewhere. Programs inherit that.
pub struct DivertedStderr {
    original: RawHandle,
    _file: File,
}

impl DivertedStderr {
    pub fn to(file: &File) -> io::Result<Self> {
        let (original, file) = (io::stderr().as_raw_handle(), file.try_clone()?);
        // SAFETY: the handle stays open for as long as it is the standard one.
        match unsafe { SetStdHandle(STD_ERROR_HANDLE, file.as_raw_handle()) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(Self { original, _file: file }),
        }
    }
}

impl Drop for DivertedStderr {
    fn drop(&mut self) {
        // SAFETY: nothing has closed the original.
        unsafe { SetStdHandle(STD_ERROR_HANDLE, self.original) };
    }
}
