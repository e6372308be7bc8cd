//! The names of programs' files, and the finding of edited ones. Both hold for any run, live or replayed.

mod given;
pub(super) mod written;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub(super) use given::{Given, form, makes_a_program};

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

/// What the files of one build or compilation of a program begin with.
pub(super) fn build_name(program: &str, options: &[u8], is_compilation: bool) -> String {
    // Compiling gives other results than building does with the same options.
    format!("{program}-{:08x}", (digest(options) >> 32) as u32 ^ u32::from(is_compilation))
}

/// The dumped files of options in `folder` that no longer hold what their names say.
pub(super) fn edited_options(folder: &Path) -> Vec<PathBuf> {
    let is_edited = |path: &Path| {
        let build = path.file_name()?.to_str()?.strip_suffix(".options")?;
        let program = build.split_once('-').filter(|(program, _)| program.len() == NAME_LENGTH)?.0;
        let saved = fs::read(Some(path).filter(|path| path.is_file())?).ok()?;
        let is_named = |options| [false, true].into_iter().any(|flag| build_name(program, options, flag) == build);
        // An editor ends the line even if nothing was typed.
        let line = saved.strip_suffix(b"\r\n").or(saved.strip_suffix(b"\n"));
        Some(!is_named(&saved) && !line.is_some_and(is_named))
    };
    let mut paths: Vec<_> = files(folder).filter(|path| is_edited(path) == Some(true)).collect();
    paths.sort();
    paths
}

/// What `folder` holds in place of `code`. `None` if it has no such file, or one that was not edited. An error names
/// the file.
pub fn replacement(folder: &Path, form: Form, code: &[u8]) -> Result<Option<Replacement>, String> {
    let wanted = file_name(form, code);
    let exact = Some(folder.join(&wanted)).filter(|path| path.exists());
    // An editor may have saved a copy beside the file, as `NAME.cl.txt`.
    let others = files(folder).filter(|path| plain_name(path) == wanted && Some(path) != exact.as_ref());
    for path in exact.clone().into_iter().chain(others) {
        let edited = read_edited(&path, form).map_err(|error| format!("cannot use {}: {error}", path.display()))?;
        if let Some(code) = edited {
            return Ok(Some(Replacement { path, code }));
        }
    }
    Ok(None)
}

/// The files of code in `folder`. An edited one does not hold what its name says, and so is meant to replace something.
pub fn edited_and_unedited_files(folder: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let mut paths: Vec<_> = files(folder).filter(|path| form_of_file(path).is_some()).collect();
    paths.sort();
    paths
        .into_iter()
        .partition(|path| form_of_file(path).is_some_and(|form| !matches!(read_edited(path, form), Ok(None))))
}

/// `None` unless the name is that of code which a program could give. A build's binary is a result.
fn form_of_file(path: &Path) -> Option<Form> {
    let name = plain_name(path);
    let is_from_a_build = name.as_bytes().get(NAME_LENGTH) == Some(&b'-');
    let has_form = |form: &Form| Path::new(&name).extension().is_some_and(|found| found == form.extension());
    let form = [Form::Source, Form::Il, Form::Binary].into_iter().find(has_form);
    form.filter(|&form| form != Form::Binary || !is_from_a_build)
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

/// `None` if the file holds what its name says.
fn read_edited(path: &Path, form: Form) -> io::Result<Option<Vec<u8>>> {
    let found = fs::metadata(path)?;
    if !found.is_file() || found.len() > MAX_READ as u64 {
        return Err(io::Error::other(format!("expected a file of at most {} MiB", MAX_READ >> 20)));
    }
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    let is_edited = |code: &Vec<u8>| file_name(form, code) != plain_name(path);
    // A dumped source need not be plain text.
    if form == Form::Source && is_edited(&bytes) {
        bytes = text::decode(&bytes).ok_or_else(|| io::Error::other("expected plain text; save it as UTF-8"))?;
    }
    Ok(Some(bytes).filter(is_edited))
}
