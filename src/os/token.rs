//! Reads the process's access token on Windows.
#![allow(unsafe_code)]

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Win32::Security::{GetTokenInformation, TOKEN_INFORMATION_CLASS, TOKEN_QUERY};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// A number or a user from the process's token. It is on the heap, since a user's structure points into itself.
pub fn information(class: TOKEN_INFORMATION_CLASS) -> io::Result<Box<[usize; 32]>> {
    let (mut token, mut answer) = (ptr::null_mut(), Box::new([0; _]));
    // The system wants a number's exact size, and tells each answer's.
    let mut size = 0;
    // SAFETY: the new handle is ours, and the answer has room for the size that is passed.
    unsafe {
        if OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &raw mut token) == 0 {
            return Err(io::Error::last_os_error());
        }
        let token = OwnedHandle::from_raw_handle(token);
        GetTokenInformation(token.as_raw_handle(), class, ptr::null_mut(), 0, &raw mut size);
        let room = size.clamp(size_of::<u32>() as u32, size_of_val(&*answer) as u32);
        match GetTokenInformation(token.as_raw_handle(), class, answer.as_mut_ptr().cast(), room, &raw mut size) {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(answer),
        }
    }
}
