//! Where a verb's results go.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use OpenCL::trace::{note, record};
use clap::ArgMatches;

use crate::{Failure, launcher, recording};

/// How the files begin that no log should replace: ELF, Mach-O, PE, scripts, and clshim's own.
const PRECIOUS: [(&[u8], &str); 8] = [
    (b"\x7fELF", "a program"),
    (b"\xcf\xfa\xed\xfe", "a program"),
    (b"\xca\xfe\xba\xbe", "a program"),
    (b"MZ", "a program"),
    (b"#!", "a program"),
    (&record::MAGIC, "a recording"),
    (&note::DATA_MAGIC, "a recording"),
    (&recording::PACK_MAGIC, "a recording"),
];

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

/// Opens the log or the findings at `path`, which `variable` or its flag has named. The flag empties the file.
pub fn open_lines(matches: &ArgMatches, variable: &str, path: &Path) -> io::Result<File> {
    let is_a_descriptor = launcher::names_a_descriptor(path);
    if !is_a_descriptor && let Some(what) = precious(matches, path) {
        return Err(io::Error::other(format!("it is {what}; name another file")));
    }
    let empty = matches.contains_id(variable) && !is_a_descriptor;
    let file = File::options().write(true).create(true).truncate(empty).append(!empty).open(path)?;
    launcher::share_with_streams(&file);
    Ok(file)
}

/// What would be lost with this file. `-o ./app size` lacks the log's name.
fn precious(matches: &ArgMatches, path: &Path) -> Option<&'static str> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
    let mut start = Vec::new();
    _ = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    let words = [launcher::PROGRAM, "suppressions"].map(|name| matches.try_get_raw(name).ok().flatten());
    let is_input = words.into_iter().flatten().flatten().any(|word| same_file(word.as_ref(), path));
    let kind = PRECIOUS.iter().find(|(magic, _)| start.starts_with(magic));
    kind.map(|&(_, what)| what).or(is_input.then_some("an input of this command too"))
}

/// Whether the flag of `variable` names a `.jsonl` file, and nothing chooses a format.
pub fn implies_jsonl(matches: &ArgMatches, variable: &str) -> bool {
    let mut names = matches.get_raw(variable).into_iter().flatten().map(Path::new);
    names.next_back().and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"))
        && !matches.contains_id("CLSHIM_FORMAT")
        && std::env::var_os("CLSHIM_FORMAT").is_none_or(|format| format.is_empty())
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
