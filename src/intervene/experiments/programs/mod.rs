//! Names the files of dumped programs, and finds those that the user has edited.

mod code;
pub(super) mod written;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub(super) use code::{ProgramCode, takes_code};

use crate::api::CodeForm;
use crate::config::text;
use crate::os::memory::MAX_READ;
use crate::trace::digest;

const NAME_LENGTH: usize = 16;

const EXTENSIONS: [(CodeForm, &str); 3] = [(CodeForm::Source, "cl"), (CodeForm::Il, "spv"), (CodeForm::Binary, "bin")];

/// A file to use in place of a program's own code.
pub struct Replacement {
    pub path: PathBuf,
    /// A source is in UTF-8 with plain line ends, and has no terminator.
    pub code: Vec<u8>,
}

/// The name is a hash of the code. A source's line endings are ignored, so it is the same on every system.
pub fn name(form: CodeForm, code: &[u8]) -> String {
    let digest = if form == CodeForm::Source { digest(&text::normalize(code)) } else { digest(code) };
    format!("{digest:0NAME_LENGTH$x}")
}

pub fn file_name(form: CodeForm, code: &[u8]) -> String {
    let extension = EXTENSIONS.iter().find(|known| known.0 == form).map_or("", |known| known.1);
    format!("{}.{extension}", name(form, code))
}

/// What the files of one build or compilation of a program begin with.
pub(super) fn build_name(program: &str, options: &[u8], is_compilation: bool) -> String {
    // Compiling gives other results than building does with the same options.
    format!("{program}-{:08x}", (digest(options) >> 32) as u32 ^ u32::from(is_compilation))
}

/// The dumped files of options in `folder` whose contents no longer match the hash in their names.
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
    files(folder).filter(|path| is_edited(path) == Some(true)).collect()
}

/// What `folder` holds in place of `code`. `None` if it has no such file, or one that was not edited. An error names
/// the file.
pub fn replacement(folder: &Path, form: CodeForm, code: &[u8]) -> Result<Option<Replacement>, String> {
    let path = folder.join(file_name(form, code));
    if !path.exists() {
        return Ok(None);
    }
    let edited = read_edited(&path, form).map_err(|error| format!("cannot use {}: {error}", path.display()))?;
    Ok(edited.map(|code| Replacement { path, code }))
}

/// The files in `folder` of a kind that no dump writes, such as `NAME.cl.txt`.
pub(super) fn foreign_files(folder: &Path) -> Vec<PathBuf> {
    let known = || EXTENSIONS.iter().map(|known| known.1).chain(["options", "log"]);
    files(folder).filter(|path| !path.extension().is_some_and(|found| known().any(|it| found == it))).collect()
}

/// The files of code in `folder`. An edited file's contents no longer match the hash in its name.
pub fn edited_and_unedited_files(folder: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let is_edited =
        |path: &PathBuf| form_of_file(path).is_some_and(|form| !matches!(read_edited(path, form), Ok(None)));
    files(folder).filter(|path| form_of_file(path).is_some()).partition(is_edited)
}

/// `None` unless the file is code that a program could pass to the driver. A binary that a build produced is not.
fn form_of_file(path: &Path) -> Option<CodeForm> {
    let is_from_a_build = path.file_name()?.as_encoded_bytes().get(NAME_LENGTH) == Some(&b'-');
    let form = EXTENSIONS.iter().find(|known| path.extension().is_some_and(|it| it == known.1)).map(|known| known.0);
    form.filter(|&form| form != CodeForm::Binary || !is_from_a_build)
}

/// In order of name, and without the hidden ones, which editors and file managers keep for themselves.
fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    BTreeSet::from_iter(visible.map(|entry| entry.path())).into_iter()
}

/// `None` if the file's contents still match the hash in its name.
fn read_edited(path: &Path, form: CodeForm) -> io::Result<Option<Vec<u8>>> {
    let found = fs::metadata(path)?;
    if !found.is_file() || found.len() > MAX_READ as u64 {
        return Err(io::Error::other(format!("expected a file of at most {} MiB", MAX_READ >> 20)));
    }
    let mut bytes = fs::read(path)?;
    let is_edited = |code: &Vec<u8>| !path.ends_with(file_name(form, code));
    // A dumped source need not be plain text.
    if form == CodeForm::Source && is_edited(&bytes) {
        bytes =
            text::decode(&bytes).filter(|text| !text.contains(&0)).ok_or_else(|| io::Error::other(text::NOT_TEXT))?;
    }
    Ok(Some(bytes).filter(is_edited))
}
