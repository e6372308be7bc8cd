//! The process that copies the program's log lines from shared memory to the log file.
//!
//! It has a session of its own and blocks all signals. So it still writes the last lines when the launcher or the
//! program's whole process group is killed.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{self, Command};
use std::ptr;
use std::time::Duration;

use OpenCL::os::output::{Destination, Output, RING_VARIABLE, with_all_signals_blocked};

use super::inheritance;
use crate::say;

const INTERVAL: Duration = Duration::from_millis(4);

/// Dropping it waits until all lines are in the file. Processes that run on then write their own.
pub struct LogWriter {
    pid: libc::pid_t,
    /// The writer ends when this is closed.
    connection: Option<UnixStream>,
    log: Output,
    _ring: File,
}

impl LogWriter {
    /// The command must not have started a thread yet. After an error, the program writes each line itself.
    pub fn start(path: &Path, program: &mut Command) -> io::Result<Self> {
        let mut log = Output::open(&Destination::File(path.to_owned()))?;
        let ring = log.create_ring()?;
        let (ours, theirs) = UnixStream::pair()?;
        theirs.set_read_timeout(Some(INTERVAL))?;
        // SAFETY: there is only one thread, and the child exits without returning.
        let pid = with_all_signals_blocked(|| unsafe {
            let pid = libc::fork();
            if pid == 0 {
                libc::setsid();
                libc::close(ours.as_raw_fd());
                inheritance::close_descriptors();
                copy_lines(&log, path, &theirs);
                libc::_exit(0);
            }
            if pid < 0 { Err(io::Error::last_os_error()) } else { Ok(pid) }
        })?;
        program.env(RING_VARIABLE, format!("/proc/{}/fd/{}", process::id(), ring.as_raw_fd()));
        Ok(Self { pid, connection: Some(ours), log, _ring: ring })
    }
}

fn copy_lines(log: &Output, path: &Path, mut launcher: &UnixStream) {
    loop {
        let has_ended = matches!(launcher.read(&mut [0]), Ok(0));
        if let Err(error) = if has_ended { log.close_ring() } else { log.drain_ring() } {
            say(&format!("the log to {} stops here: {error}", path.display()));
        }
        if has_ended {
            return;
        }
    }
}

impl Drop for LogWriter {
    fn drop(&mut self) {
        self.connection = None;
        // SAFETY: the status may be null.
        while unsafe { libc::waitpid(self.pid, ptr::null_mut(), 0) } < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
        // Lines are left only if the writer itself was killed.
        if let Err(error) = self.log.close_ring() {
            say(&format!("cannot write the end of the log: {error}"));
        }
    }
}
