//! Output on Unix, where the program may close or reuse any descriptor, fork, or cancel a thread at any time.

pub(in crate::os) mod descriptor;
mod lock;
mod mark;
mod ring;
mod signals;
mod stderr;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub use ring::RING_VARIABLE;
pub use signals::with_all_signals_blocked;
pub use stderr::{remember_stderr, share_stderr};

use super::Destination;
use crate::os::sys;
use descriptor::{CheckedFd, Identity};
use lock::{ProcessLock, ThreadLock};
use mark::Mark;
use ring::LineRing;
use signals::without_signals;

pub struct Output {
    fd: CheckedFd,
    origin: Origin,
    /// A pipe, socket or terminal: the system may mix long writes to it, and raises a signal when its reader has gone.
    stream: bool,
    terminal: bool,
    ring: Option<LineRing>,
}

/// How to get the file again when the program has taken our descriptor.
enum Origin {
    /// With its path, if it has one.
    Stderr(Option<PathBuf>),
    File(PathBuf),
    /// A path such as `/dev/fd/63`, which may lead to one of the program's own files by now.
    Alias(PathBuf),
}

impl Output {
    pub fn open(destination: &Destination) -> io::Result<Self> {
        sys::unnoticed(|| Self::open_file(destination))
    }

    fn open_file(destination: &Destination) -> io::Result<Self> {
        let (file, origin) = match destination {
            Destination::Stderr => {
                let file = stderr::open()?;
                let path = descriptor::path_of(&file);
                (file, Origin::Stderr(path))
            }
            Destination::File(path) => {
                (append_to(path, true)?, fs::canonicalize(path).map_or(Origin::Alias(path.clone()), Origin::File))
            }
        };
        let (kind, terminal) = (file.metadata()?.file_type(), file.is_terminal());
        // Standard error's open file is shared with the program, so it is not ours to mark.
        let mark = matches!(origin, Origin::File(_)).then(Mark::claim).flatten();
        let stream = terminal || kind.is_fifo() || kind.is_socket();
        let mut output = Self { fd: CheckedFd::new(file, mark)?, origin, stream, terminal, ring: None };
        output.ring = output.may_be_delayed().then(|| LineRing::attach(output.fd.identity())).flatten();
        Ok(output)
    }

    /// Lines must not be delayed where they mix with the program's own output, because their order would be lost.
    fn may_be_delayed(&self) -> bool {
        let is_the_log = |fd| Identity::of(fd) == Some(self.fd.identity());
        matches!(&self.origin, Origin::File(path) if path.is_file())
            && ![libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().any(is_the_log)
    }

    /// For the launcher: creates a ring for this file's lines. [`RING_VARIABLE`] must lead to the returned file.
    #[cfg(target_os = "linux")]
    pub fn create_ring(&mut self) -> io::Result<File> {
        if !self.may_be_delayed() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let (ring, file) = LineRing::create(self.fd.identity())?;
        self.ring = Some(ring);
        Ok(file)
    }

    /// Writes the lines that are waiting in the ring to the file.
    pub fn drain_ring(&self) -> io::Result<()> {
        let Some(ring) = self.ring.as_ref().filter(|ring| !ring.is_empty()) else { return Ok(()) };
        let _threads = ThreadLock::take();
        let file = self.fd.get_or_replace(|| self.reopen())?;
        let _processes = ProcessLock::take(&file);
        // If they do not all fit on the disk, the first of them may.
        let one_by_one = |lines: &[u8]| lines.split_inclusive(|&it| it == b'\n').try_for_each(|it| self.write_now(it));
        ring.drain(|lines| self.write_now(lines).or_else(|_| one_by_one(lines)))
    }

    /// Drains the ring for the last time. Processes then write their own lines.
    pub fn close_ring(&self) -> io::Result<()> {
        self.ring.iter().for_each(LineRing::close);
        self.drain_ring()
    }

    /// Writes one or more whole lines, in one piece. It leaves `errno` alone and is no cancellation point.
    pub fn write_line(&self, line: &[u8]) -> io::Result<()> {
        sys::unnoticed(|| {
            if let Some(ring) = &self.ring {
                let is_in_ring = ring.push(line);
                // A ring that was closed meanwhile may have been drained before this line arrived.
                if (!is_in_ring || ring.is_closed()) && !ring.wait_for_writer() {
                    self.drain_ring()?;
                }
                if is_in_ring || ring.has_failed() {
                    return Ok(());
                }
            }
            self.write_now(line)
        })
    }

    fn write_now(&self, line: &[u8]) -> io::Result<()> {
        if self.stream {
            let _threads = ThreadLock::take();
            let file = self.fd.get_or_replace(|| self.reopen())?;
            let _processes = ProcessLock::take(&file);
            return without_signals(|| write_all(&file, line));
        }
        let file = self.fd.get_or_replace(|| self.reopen())?;
        // Asking for the limit is one system call; blocking SIGXFSZ would be two.
        match descriptor::file_size_limit() {
            None => self.append(&file, line),
            Some(limit) if file.metadata()?.len() + line.len() as u64 > limit => {
                Err(io::Error::from_raw_os_error(libc::EFBIG))
            }
            Some(_) => without_signals(|| self.append(&file, line)),
        }
    }

    /// A full disk may take only the start of a line. That is cut off again, unless the file is the program's too.
    fn append(&self, file: &File, line: &[u8]) -> io::Result<()> {
        let mut rest = line;
        write_from(file, &mut rest).inspect_err(|_| {
            let written = (line.len() - rest.len()) as u64;
            if written > 0 && matches!(self.origin, Origin::File(_)) {
                _ = file.metadata().map(|now| now.len().checked_sub(written).map(|whole| file.set_len(whole)));
            }
        })
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal
    }

    fn reopen(&self) -> io::Result<File> {
        match &self.origin {
            Origin::Stderr(None) => stderr::open(),
            Origin::Stderr(Some(path)) => stderr::open().or_else(|_| self.reopen_same(path)),
            Origin::File(path) => append_to(path, true),
            Origin::Alias(path) => self.reopen_same(path),
        }
    }

    fn reopen_same(&self, path: &Path) -> io::Result<File> {
        if Identity::from(&fs::metadata(path)?) != self.fd.identity() {
            return Err(io::Error::other("the program has closed it"));
        }
        append_to(path, false)
    }
}

/// For when the program has taken every descriptor. `None` if it has closed its standard error too.
pub(super) fn write_stderr_without_descriptor(line: &[u8]) -> Option<io::Result<()>> {
    sys::unnoticed(|| stderr::if_unchanged().map(|file| without_signals(|| write_all(&file, line))))
}

fn append_to(path: &Path, create: bool) -> io::Result<File> {
    // A named pipe with no reader must not hang the program, nor a terminal become its controlling one.
    File::options().append(true).create(create).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

fn write_all(file: &File, mut bytes: &[u8]) -> io::Result<()> {
    write_from(file, &mut bytes)
}

/// Leaves in `bytes` what could not be written.
fn write_from(mut file: &File, bytes: &mut &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => *bytes = &bytes[written..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => descriptor::wait_until_writable(file),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
