//! Launching on Windows.
#![allow(unsafe_code)]

pub mod streams;
mod wine;

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::Path;
use std::process::{self, Child, Command, ExitCode, ExitStatus};
use std::{env, io, ptr};

use OpenCL::os::output::share_stderr;
use OpenCL::os::wide;
use tempfile::TempDir;
use windows_sys::Win32::Foundation::TRUE;
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::LibraryLoader::SetDllDirectoryW;
use windows_sys::core::BOOL;

use super::lists::{Place, add};
use crate::unpack::LIBRARY_NAME;

pub fn inject_library(program: &mut Command, folder: &Path) {
    // Children inherit this folder, and search it after their own and before the system's.
    // SAFETY: the path is terminated.
    unsafe { SetDllDirectoryW(wide::terminated(folder).as_ptr()) };
    // Setting it removes the working folder from that search, and a program may rely on that folder.
    if let Ok(here) = env::current_dir().map_err(drop).and_then(|here| env::join_paths([here]).map_err(drop)) {
        add(program, "PATH", &here, Place::Last);
    }
    // For programs that have a loader in their own folder, or open the system's by its path.
    add(program, "OPENCL_LAYERS", folder.join(LIBRARY_NAME).as_os_str(), Place::Last);
}

/// A folder for this run. It also tells the program's children how to get our standard error.
pub fn make_run_folder(program: &mut Command) -> Option<TempDir> {
    program.envs(share_stderr());
    tempfile::Builder::new().prefix("clshim-run-").tempdir().ok()
}

pub fn run(program: &mut Command, library_folder: &Path, _keeps_streams: bool) -> io::Result<ExitStatus> {
    // The console sends Ctrl-C to the program too, which decides whether it ends. Children inherit no handler.
    extern "system" fn wait_on(_: u32) -> BOOL {
        TRUE
    }
    // SAFETY: the handler has the right signature, and does nothing.
    unsafe { SetConsoleCtrlHandler(Some(wait_on), TRUE) };
    let mut child = match wine::Wine::detect() {
        Some(wine) => wine.spawn(program, &library_folder.join(LIBRARY_NAME))?,
        None => program.spawn()?,
    };
    let _job = kill_with_command(&child);
    child.wait()
}

/// Asks the program that is running to end, as Ctrl-C does. Its descendants share the console.
pub fn end_program(_descendants: impl Iterator<Item = u32>) {
    // SAFETY: the call takes integers.
    unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) };
}

/// While the job is open, killing the command kills the program too. The program's children are left alone.
fn kill_with_command(program: &Child) -> Option<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the new handle is ours, and `limits` is the structure of that class.
    unsafe {
        let job = OwnedHandle::try_from(HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())));
        job.ok().filter(|job| {
            SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size) != 0
                && AssignProcessToJobObject(job.as_raw_handle(), program.as_raw_handle()) != 0
        })
    }
}

pub fn pass_on(status: ExitStatus) -> ExitCode {
    let code = status.code().unwrap_or(1);
    // A status has 32 bits here, and a crash uses them all.
    u8::try_from(code).map_or_else(|_| process::exit(code), ExitCode::from)
}

/// An access violation, an illegal instruction, a division by zero or a stack overflow.
pub fn is_crash(status: ExitStatus) -> bool {
    matches!(status.code().map(i32::cast_unsigned), Some(0xC000_0005 | 0xC000_001D | 0xC000_0094 | 0xC000_00FD))
}
