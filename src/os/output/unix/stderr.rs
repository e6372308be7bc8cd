//! Finds the standard error that the program started with. The launcher says which file that is, and sends its own
//! descriptor to a process that no longer has one, because a second `open` would not share its position in a file.
#![allow(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, thread};

use libc::STDERR_FILENO;
use once_cell::race::OnceBox;
use uds::UnixStreamExt;

use super::descriptor::{self, Identity};
use super::signals::with_all_signals_blocked;
use crate::os;

/// Holds `DEVICE:INODE:SOCKET`.
const VARIABLE: &str = "_CLSHIM_STDERR";
/// How long to wait for the launcher, which does not answer while it is stopped.
const TIMEOUT: Duration = Duration::from_secs(5);

struct Original {
    identity: Option<Identity>,
    /// The socket at which the launcher hands out its descriptor.
    launcher: Option<PathBuf>,
}

fn original() -> &'static Original {
    static ORIGINAL: OnceBox<Original> = OnceBox::new();
    ORIGINAL.get_or_init(|| {
        Box::new(from_launcher().unwrap_or_else(|| Original {
            identity: Identity::of(STDERR_FILENO).filter(|_| descriptor::may_be_inherited(STDERR_FILENO)),
            launcher: None,
        }))
    })
}

fn from_launcher() -> Option<Original> {
    let text = env::var_os(VARIABLE).filter(|_| !os::is_privileged())?;
    let mut fields = text.as_bytes().splitn(3, |&byte| byte == b':').map(OsStr::from_bytes);
    let mut number = || fields.next()?.to_str()?.parse().ok();
    let identity = Identity { device: number()?, inode: number()? };
    Some(Original { identity: Some(identity), launcher: Some(fields.next()?.into()) })
}

/// Notes which file standard error is now, so that none that takes its number later is mistaken for it.
pub fn remember_stderr() {
    original();
}

pub(super) fn open() -> io::Result<File> {
    let Original { identity, launcher } = original();
    let is_original = |file: &File| identity.is_some() && Identity::of(file.as_raw_fd()) == *identity;
    (descriptor::duplicate_high(STDERR_FILENO).ok().filter(is_original))
        .or_else(|| receive_stderr(launcher.as_ref()?).filter(is_original))
        .ok_or_else(|| io::Error::other("the program has closed its standard error"))
}

/// Descriptor 2 itself, if it is still the original.
pub(super) fn if_unchanged() -> Option<ManuallyDrop<File>> {
    (Identity::of(STDERR_FILENO)? == original().identity?).then(|| descriptor::borrow(STDERR_FILENO))
}

/// For the launcher: offers its standard error at `socket` from now on. Returns the variable that tells programs so.
pub fn share_stderr(socket: &Path) -> io::Result<(&'static str, OsString)> {
    let Identity { device, inode } = Identity::of(STDERR_FILENO).ok_or_else(io::Error::last_os_error)?;
    let listener = UnixListener::bind(socket)?;
    // A client that has gone needs no answer.
    let send = |client: UnixStream| _ = client.send_fds(&[0], &[STDERR_FILENO]);
    let serve = move || listener.incoming().map_while(Result::ok).for_each(send);
    with_all_signals_blocked(|| thread::Builder::new().spawn(serve))?;
    let mut text = OsString::from(format!("{device}:{inode}:"));
    text.push(socket);
    Ok((VARIABLE, text))
}

fn receive_stderr(socket: &Path) -> Option<File> {
    let (launcher, mut received) = (UnixStream::connect(socket).ok()?, [-1]);
    launcher.set_read_timeout(Some(TIMEOUT)).ok()?;
    while launcher.recv_fds(&mut [0], &mut received).is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
    // SAFETY: a descriptor that has come is new, so nobody else owns it.
    (received[0] >= 0).then(|| unsafe { File::from_raw_fd(received[0]) })
}
