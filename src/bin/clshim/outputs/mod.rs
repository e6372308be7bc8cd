//! Where a verb's results go. Without `--force`, a verb replaces only an empty file or its own earlier output.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

mod lines;
mod temporary;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, value_parser};

pub use lines::{implies_jsonl, open_lines};
pub use temporary::{TemporaryFolder, at_interrupt};

use crate::{Failure, flags};

const FORCE: &str = "force";
const ADVICE: &str = "name another file, or add --force to write to it anyway";
/// How many bytes of a file are read to recognize its type.
const START: u64 = 64 << 10;

/// The `-o` flag, for a verb that writes one file.
pub fn file_flag() -> Arg {
    flags::option("output", "FILE").short('o').value_parser(value_parser!(PathBuf))
}

/// The `--force` flag, for each verb that can replace a file.
pub fn force() -> Arg {
    let help = "Overwrite the output file even if this verb did not write it";
    Arg::new(FORCE).long(FORCE).action(ArgAction::SetTrue).help(help)
}

pub fn is_forced(matches: &ArgMatches) -> bool {
    matches!(matches.try_get_one(FORCE), Ok(Some(true)))
}

/// Refuses to overwrite a file unless `is_own` accepts its first bytes. `own` describes such a file, as in "a log".
pub fn check_replaceable(
    matches: &ArgMatches,
    path: &Path,
    own: &str,
    is_own: impl FnOnce(&[u8]) -> bool,
) -> Result<(), String> {
    if is_forced(matches) || start_of(path).is_none_or(|start| is_own(&start)) {
        return Ok(());
    }
    Err(format!("{} exists and is not {own}; {ADVICE}", path.display()))
}

/// A file's first bytes. `None` if no data can be lost: the file is missing or empty, or is a device, pipe or
/// descriptor.
fn start_of(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() > 0 && !names_a_descriptor(path))?;
    let mut start = Vec::new();
    // A file that cannot be read gives no bytes, and so is not recognized as clshim's.
    _ = File::open(path).and_then(|file| file.take(START).read_to_end(&mut start));
    Some(start)
}

/// Checks the result of printing. A closed pipe is not a failure: its reader has all that it wants.
pub fn printed(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the output: {error}").into()),
        _ => Ok(()),
    }
}

pub fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    printed(io::stdout().write_all(text.as_ref()))
}

/// Whether the path names a descriptor, such as `/dev/stdout`, or the `/dev/fd/63` that a shell makes of `>(command)`.
pub fn names_a_descriptor(path: &Path) -> bool {
    cfg!(unix) && ["/dev/stdout", "/dev/fd", "/proc/self"].iter().any(|start| path.starts_with(start))
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Writes a file that only its owner can read. An existing file is replaced only when the new one is complete.
pub fn write_file(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<(), Failure> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out).and_then(|()| out.flush())
    };
    // A link, a device or a pipe is written to, not replaced.
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let written = if names_a_descriptor(path) || target.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        File::options().append(true).create(true).open(path).and_then(|file| fill(&file))
    } else {
        replace(&target, fill)
    };
    written.map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

/// The new file has no name while it is written, so not even SIGKILL leaves a partial file behind.
fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut unnamed = folder.metadata().and_then(|_| tempfile::tempfile_in(folder))?;
    fill(&unnamed)?;
    let staging = TemporaryFolder::new_in(folder, "clshim-partial-")?;
    let named = staging.path().join("file");
    if !link(&unnamed, &named) {
        unnamed.rewind()?;
        io::copy(&mut unnamed, &mut File::create_new(&named)?)?;
    }
    // Some file systems have no permissions. On Windows a file inherits its folder's.
    #[cfg(unix)]
    let _ = fs::set_permissions(&named, std::os::unix::fs::PermissionsExt::from_mode(0o600));
    fs::rename(named, path)
}

/// Gives an unnamed file a name, and returns whether that worked. Only Linux can do it, and not on every file system.
#[cfg(target_os = "linux")]
fn link(unnamed: &File, path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, linkat};
    let from = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(unnamed));
    linkat(CWD, from, CWD, path, AtFlags::SYMLINK_FOLLOW).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> bool {
    false
}
