//! Finds the standard error that the program started with. The launcher says which file that is, and sends its own
//! descriptor to a process that no longer has one, because a second `open` would not share its position in a file.
#![allow(unsafe_code)]

use std::ffi::{OsStr, OsString, c_int};
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, mem, thread};

use libc::STDERR_FILENO;
use once_cell::race::OnceBox;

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
    let serve = move || listener.incoming().map_while(Result::ok).for_each(|client| send_stderr(&client));
    with_all_signals_blocked(|| thread::Builder::new().spawn(serve))?;
    let mut text = OsString::from(format!("{device}:{inode}:"));
    text.push(socket);
    Ok((VARIABLE, text))
}

const DESCRIPTOR_BYTES: u32 = size_of::<c_int>() as u32;

/// Calls `exchange` with a message of one byte that has room for one descriptor.
fn with_message<T>(exchange: impl FnOnce(&mut libc::msghdr) -> T) -> T {
    let (mut byte, mut control) = (0u8, [0u64; 4]);
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: zeros are a valid `msghdr`, and `CMSG_SPACE` is arithmetic.
    let (mut message, space) = unsafe { (mem::zeroed::<libc::msghdr>(), libc::CMSG_SPACE(DESCRIPTOR_BYTES)) };
    message.msg_iov = &raw mut data;
    message.msg_iovlen = 1;
    message.msg_control = control.as_mut_ptr().cast();
    message.msg_controllen = space as _;
    exchange(&mut message)
}

fn send_stderr(client: &UnixStream) {
    // SAFETY: the message has room for the header and one descriptor. A client that has gone needs no answer.
    with_message(|message| unsafe {
        let header = libc::CMSG_FIRSTHDR(message);
        (*header).cmsg_level = libc::SOL_SOCKET;
        (*header).cmsg_type = libc::SCM_RIGHTS;
        (*header).cmsg_len = libc::CMSG_LEN(DESCRIPTOR_BYTES) as _;
        libc::CMSG_DATA(header).cast::<c_int>().write_unaligned(STDERR_FILENO);
        libc::sendmsg(client.as_raw_fd(), message, 0);
    });
}

fn receive_stderr(socket: &Path) -> Option<File> {
    #[cfg(target_os = "linux")]
    const FLAGS: c_int = libc::MSG_CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    const FLAGS: c_int = 0;

    let launcher = UnixStream::connect(socket).ok()?;
    launcher.set_read_timeout(Some(TIMEOUT)).ok()?;
    // SAFETY: the message's buffers are valid, a header is read only if one came, and its descriptor is new.
    with_message(|message| unsafe {
        while libc::recvmsg(launcher.as_raw_fd(), message, FLAGS) < 0 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return None;
            }
        }
        let header = libc::CMSG_FIRSTHDR(message);
        (!header.is_null() && (*header).cmsg_type == libc::SCM_RIGHTS)
            .then(|| File::from_raw_fd(libc::CMSG_DATA(header).cast::<c_int>().read_unaligned()))
    })
}
