//! Launching on Unix.

mod environment;
mod inheritance;
#[cfg(target_os = "linux")]
pub mod log_writer;
mod signals;

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode, ExitStatus};
use std::{env, io};

use OpenCL::os::output::share_stderr;
use tempfile::TempDir;

pub use environment::inject_library;
pub use inheritance::share_with_streams;

/// A private folder for this run, with the socket at which the program's children can get our standard error.
pub fn make_run_folder(program: &mut Command) -> Option<TempDir> {
    // A socket's path has room for about 100 bytes, which TMPDIR may not leave.
    [env::temp_dir(), "/tmp".into()].into_iter().find_map(|parent| {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("clshim-run-").permissions(private).tempdir_in(parent).ok()?;
        program.envs([share_stderr(&folder.path().join("stderr")).ok()?]);
        Some(folder)
    })
}

/// Whether the path names a descriptor, such as `/dev/stdout`, or the `/dev/fd/63` that a shell makes of `>(command)`.
pub fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/fd", "/proc/self"].iter().any(|start| path.starts_with(start))
}

/// A path that leads to `file` from every process, for as long as the command keeps it open.
pub fn path_for_children(path: &Path, file: &File) -> PathBuf {
    let ours = PathBuf::from(format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()));
    if names_a_descriptor(path) && ours.exists() { ours } else { path.to_owned() }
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

pub fn run(program: &mut Command, _library_folder: &Path) -> io::Result<ExitStatus> {
    let relay = signals::Relay::prepare();
    inheritance::restore_in_child(program, relay.original_mask());
    let child = program.spawn()?;
    inheritance::close_descriptors();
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
