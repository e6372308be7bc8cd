//! Where a reader's results go.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::Failure;

/// A closed pipe is no failure: its reader has seen all that it wanted.
pub fn printed(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the output: {error}").into()),
        _ => Ok(()),
    }
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Makes a file that only its owner can read. It takes the place of an older one only when it is whole.
pub fn write_file(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<(), Failure> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out).and_then(|()| out.flush())
    };
    // A device, a pipe or a link must stay what it is.
    let written = if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        File::create(path).and_then(|file| fill(&file))
    } else {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        folder.metadata().and_then(|_| tempfile::Builder::new().prefix(".clshim-").tempfile_in(folder)).and_then(
            |file| {
                fill(file.as_file())?;
                file.persist(path).map(drop).map_err(|failed| failed.error)
            },
        )
    };
    written.map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}
