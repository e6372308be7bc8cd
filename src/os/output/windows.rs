//! Output on Windows, where a program cannot close or reuse a handle that it does not know.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, HandleOrNull, OwnedHandle};
use std::{env, mem, process, ptr};

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle, FALSE, FILETIME, HANDLE};
use windows_sys::Win32::System::Console::{ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, WriteConsoleW};
use windows_sys::Win32::System::Threading::{
    CreateMutexW, GetCurrentProcess, GetProcessTimes, INFINITE, OpenProcess, PROCESS_DUP_HANDLE,
    PROCESS_QUERY_LIMITED_INFORMATION, ReleaseMutex, WaitForSingleObject,
};
use windows_sys::core::w;

use super::Destination;
use crate::os::library;

/// Holds `PROCESS:START:HANDLE`. The start time tells the launcher from a later process with its id.
const VARIABLE: &str = "_CLSHIM_STDERR";

pub struct Output {
    file: File,
    /// The mode, if the file is a console.
    console: Option<u32>,
    /// All processes share it under Wine, which appends in two steps, so that writers would overwrite each other.
    mutex: Option<OwnedHandle>,
}

impl Output {
    pub fn open(destination: &Destination) -> io::Result<Self> {
        let file = match destination {
            Destination::Stderr => launchers_stderr().map_or_else(own_stderr, Ok)?.into(),
            Destination::File(path) => File::options().append(true).create(true).open(path)?,
        };
        let mut mode = 0;
        // SAFETY: the handle is open, and `mode` is writable.
        let is_console = unsafe { GetConsoleMode(file.as_raw_handle(), &raw mut mode) } != 0;
        let mutex = (library::is_wine() && matches!(destination, Destination::File(_))).then(shared_mutex).flatten();
        Ok(Self { file, console: is_console.then_some(mode), mutex })
    }

    /// Writes one or more whole lines, in one piece. Windows itself does one write at a time.
    pub fn write_line(&self, line: &[u8]) -> io::Result<()> {
        let Some(mutex) = self.mutex.as_ref().map(AsRawHandle::as_raw_handle) else { return self.write(line) };
        // SAFETY: the mutex is open. It passes on when its holder dies.
        unsafe { WaitForSingleObject(mutex, INFINITE) };
        let result = self.write(line);
        // SAFETY: as above.
        unsafe { ReleaseMutex(mutex) };
        result
    }

    fn write(&self, line: &[u8]) -> io::Result<()> {
        if self.console.is_none() {
            return (&self.file).write_all(line);
        }
        // A console would take bytes to be in its own code page.
        let units: Vec<u16> = String::from_utf8_lossy(line).encode_utf16().collect();
        let (console, len) = (self.file.as_raw_handle(), units.len() as u32);
        // SAFETY: the text has that length.
        match unsafe { WriteConsoleW(console, units.as_ptr(), len, &mut 0, ptr::null()) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    /// A console shows colours only in a mode that is the program's to choose.
    pub fn is_terminal(&self) -> bool {
        self.console.is_some_and(|mode| mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0)
    }
}

fn shared_mutex() -> Option<OwnedHandle> {
    // SAFETY: the name is terminated, and the new handle is ours.
    unsafe { HandleOrNull::from_raw_handle(CreateMutexW(ptr::null(), FALSE, w!("clshim-log"))) }.try_into().ok()
}

fn own_stderr() -> io::Result<OwnedHandle> {
    io::stderr().as_handle().try_clone_to_owned()
}

/// For the launcher: the variable that lets programs copy its standard error, when theirs leads elsewhere.
pub fn share_stderr() -> Option<(&'static str, String)> {
    // SAFETY: no preconditions.
    let start = start_of(unsafe { GetCurrentProcess() })?;
    Some((VARIABLE, format!("{}:{start}:{}", process::id(), io::stderr().as_raw_handle().addr())))
}

fn launchers_stderr() -> Option<OwnedHandle> {
    let numbers: Option<Vec<u64>> = env::var(VARIABLE).ok()?.split(':').map(|field| field.parse().ok()).collect();
    let [id, start, theirs] = numbers?[..] else { return None };
    let (access, mut ours) = (PROCESS_DUP_HANDLE | PROCESS_QUERY_LIMITED_INFORMATION, ptr::null_mut());
    // SAFETY: the system checks the id and the other process's handle, and both new handles are ours.
    unsafe {
        let launcher =
            OwnedHandle::try_from(HandleOrNull::from_raw_handle(OpenProcess(access, FALSE, id as u32))).ok()?;
        let (from, to) = (launcher.as_raw_handle(), GetCurrentProcess());
        let copied = start_of(from) == Some(start)
            && DuplicateHandle(from, theirs as HANDLE, to, &raw mut ours, 0, FALSE, DUPLICATE_SAME_ACCESS) != 0;
        copied.then(|| OwnedHandle::from_raw_handle(ours))
    }
}

fn start_of(process: HANDLE) -> Option<u64> {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: all four are writable, and a `FILETIME` is 64 bits of a number.
    unsafe {
        let known = GetProcessTimes(process, &raw mut start, &raw mut end, &raw mut kernel, &raw mut user) != 0;
        known.then(|| mem::transmute::<FILETIME, u64>(start))
    }
}
