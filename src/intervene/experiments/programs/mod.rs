//! The names of programs' files, and the finding of edited ones. Both hold for any run, live or replayed.

mod given;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub(super) use given::{Given, makes_a_program};

use crate::config::text;
use crate::os::memory::MAX_READ;
use crate::trace::digest;

const NAME_LENGTH: usize = 16;

/// What a program is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Source,
    Il,
    Binary,
}

/// A file to use in place of a program's own code.
pub struct Replacement {
    pub path: PathBuf,
    /// A source is in UTF-8 with plain line ends, and has no terminator.
    pub code: Vec<u8>,
}

impl Form {
    fn extension(self) -> &'static str {
        match self {
            Self::Source => "cl",
            Self::Il => "spv",
            Self::Binary => "bin",
        }
    }
}

/// The one text that the strings of `clCreateProgramWithSource` make. Some programs count a terminator in a length.
pub fn source<'a>(strings: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let unterminated = |string: &'a [u8]| &string[..string.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1)];
    strings.into_iter().flat_map(unterminated).copied().collect()
}

/// It depends on the code alone. Line ends do not count in a source, so it is the same on every system.
pub fn name(form: Form, code: &[u8]) -> String {
    let digest = if form == Form::Source { digest(&text::tidy(code)) } else { digest(code) };
    format!("{digest:0NAME_LENGTH$x}")
}

pub fn file_name(form: Form, code: &[u8]) -> String {
    format!("{}.{}", name(form, code), form.extension())
}

/// What `folder` holds in place of `code`. `None` if it has no such file, or one that was not edited. An error names
/// the file.
pub fn replacement(folder: &Path, form: Form, code: &[u8]) -> Result<Option<Replacement>, String> {
    let wanted = file_name(form, code);
    let exact = Some(folder.join(&wanted)).filter(|path| path.exists());
    // An editor may have saved a copy beside the file, as `NAME.cl.txt`.
    let others = files(folder).filter(|path| plain_name(path) == wanted && Some(path) != exact.as_ref());
    for path in exact.clone().into_iter().chain(others) {
        let edited = read(&path, form).map_err(|error| format!("cannot use {}: {error}", path.display()))?;
        if file_name(form, &edited) != wanted {
            return Ok(Some(Replacement { path, code: edited }));
        }
    }
    Ok(None)
}

/// The files in `folder` that are meant to replace something: those that do not hold what their names say.
pub fn edited_files(folder: &Path) -> Vec<PathBuf> {
    let is_edited = |path: &PathBuf| {
        let name = plain_name(path);
        let is_from_a_build = name.as_bytes().get(NAME_LENGTH) == Some(&b'-');
        let has_form = |form: &Form| Path::new(&name).extension().is_some_and(|found| found == form.extension());
        let form = [Form::Source, Form::Il, Form::Binary].into_iter().find(has_form);
        form.filter(|&form| form != Form::Binary || !is_from_a_build)
            .is_some_and(|form| !read(path, form).is_ok_and(|code| file_name(form, &code) == name))
    };
    let mut edited: Vec<_> = files(folder).filter(is_edited).collect();
    edited.sort();
    edited
}

/// Without the hidden ones, which editors and file managers keep for themselves.
fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path())
}

fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.strip_suffix(".txt").unwrap_or(&name).to_owned()
}

fn read(path: &Path, form: Form) -> io::Result<Vec<u8>> {
    let found = fs::metadata(path)?;
    if !found.is_file() || found.len() > MAX_READ as u64 {
        return Err(io::Error::other(format!("expected a file of at most {} MiB", MAX_READ >> 20)));
    }
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    if form != Form::Source {
        return Ok(bytes);
    }
    text::decode(&bytes).ok_or_else(|| io::Error::other("expected plain text; save it as UTF-8"))
}
