//! Launching on Unix.

mod environment;
mod inheritance;
#[cfg(target_os = "linux")]
pub mod log_writer;
mod signals;
pub mod streams;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, io};

use OpenCL::os::output::share_stderr;
use tempfile::TempDir;

pub use environment::inject_library;
pub use signals::{die_of, end_program, handler_of};

use crate::private;

/// A private folder for this run, with the socket at which the program's children can get our standard error.
pub fn make_run_folder(program: &mut Command) -> Option<TempDir> {
    // A socket's path has room for about 100 bytes, which TMPDIR may not leave.
    let folder = private::in_temp_dir(|parent| {
        let folder = private::folder_in(parent, "clshim-run-")?;
        program.envs([share_stderr(&folder.path().join("stderr"))?]);
        Ok(folder)
    });
    folder.ok()
}

/// Returns the error that `execvp` would give if the program is missing. Without PATH, the check is skipped.
pub fn find(program: &OsStr) -> io::Result<()> {
    let candidates = match env::var_os("PATH") {
        _ if program.as_encoded_bytes().contains(&b'/') => vec![PathBuf::from(program)],
        Some(folders) => env::split_paths(&folders).map(|folder| folder.join(program)).collect(),
        None => return Ok(()),
    };
    let mut code = libc::ENOENT;
    for found in candidates.iter().map(fs::metadata) {
        match found {
            Ok(file) if file.is_file() && file.permissions().mode() & 0o111 != 0 => return Ok(()),
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => {}
            _ => code = libc::EACCES,
        }
    }
    Err(io::Error::from_raw_os_error(code))
}

pub fn run(program: &mut Command, _library_folder: &Path, keeps_streams: bool) -> io::Result<ExitStatus> {
    let relay = signals::Relay::prepare();
    inheritance::restore_in_child(program, relay.original_mask());
    let child = program.spawn()?;
    inheritance::close_descriptors();
    if !keeps_streams {
        inheritance::close_streams();
    }
    relay.wait_for(child)
}

pub fn pass_on(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        signals::die_of(signal);
        // PID 1 of a container cannot be killed this way, so it exits with the status that a shell would report.
        return ExitCode::from(128 + signal as u8);
    }
    status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}

pub fn is_crash(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE))
}
