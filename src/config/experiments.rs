//! The settings that change what a program does.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use super::{Injection, answer, value};
use crate::api::{Constant, FunctionId, groups, id};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Experiments {
    pub injections: Vec<Injection>,
    /// In bytes.
    pub memory_limit: Option<u64>,
    /// An absolute path.
    pub dump_programs: Option<PathBuf>,
    /// An absolute path.
    pub replace_programs: Option<PathBuf>,
    pub build_options: Option<String>,
    /// There is at most one for each query.
    pub overrides: Vec<Override>,
    pub sync: bool,
    pub in_order: bool,
    pub fill_buffers: Option<u8>,
}

/// The user's answer to a platform or device query.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub function: FunctionId,
    pub query: u64,
    pub name: &'static str,
    /// As the program is to find it in its memory.
    pub answer: Vec<u8>,
}

impl Override {
    /// Reads `QUERY=VALUE` items with commas between. A value may have commas too. A query's last value counts.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        let mut items: Vec<String> = Vec::new();
        for piece in text.trim_end_matches(',').split(',') {
            match items.last_mut() {
                Some(item) if item.matches('"').count() % 2 == 1 || !begins_an_item(piece) => item.extend([",", piece]),
                _ => items.push(piece.to_owned()),
            }
        }
        let mut all: Vec<Self> = Vec::new();
        for item in items {
            let new = Self::parse(&item)?;
            all.retain(|old| (old.function, old.query) != (new.function, new.query));
            all.push(new);
        }
        Ok(all)
    }

    fn parse(item: &str) -> Result<Self, String> {
        let (name, text) = item.split_once('=').ok_or("expected QUERY=VALUE, such as CL_DEVICE_NAME=mine")?;
        let (function, query) = query(name.trim()).ok_or_else(|| {
            let advice = answer::suggestion(name.trim(), queries().map(|(_, query)| query.name));
            let advice = advice.unwrap_or_else(|| "expected one such as CL_DEVICE_NAME".to_owned());
            format!("{:?} is not a platform or device query; {advice}", name.trim())
        })?;
        let of = query.holds.as_ref().ok_or_else(|| format!("the type of {} is unknown", query.name))?;
        let answer = answer::encode(of, text).map_err(|reason| format!("for {}, {reason}", query.name))?;
        Ok(Self { function, query: query.value, name: query.name, answer })
    }
}

fn begins_an_item(piece: &str) -> bool {
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    piece.split_once('=').map_or_else(|| query(piece.trim()).is_some(), |(name, _)| is_word(name.trim()))
}

fn queries() -> impl Iterator<Item = (FunctionId, &'static Constant)> {
    let groups = [(id::clGetDeviceInfo, &groups::cl_device_info), (id::clGetPlatformInfo, &groups::cl_platform_info)];
    groups.into_iter().flat_map(|(function, group)| group.constants.iter().map(move |query| (function, query)))
}

fn query(name: &str) -> Option<(FunctionId, &'static Constant)> {
    queries().find(|(_, query)| answer::is_name_of(query, name))
}

pub(super) fn byte(text: &str) -> Result<u8, String> {
    let byte = answer::integer(text).and_then(|number| number.try_into().ok());
    byte.ok_or_else(|| "expected a byte: 0 to 255, or 0x00 to 0xff".to_owned())
}

pub(super) fn build_options(text: &str) -> Result<String, String> {
    // The flag takes whatever follows it, even the `--` before the program.
    if text == "--" { Err("expected a compiler's options, such as -cl-opt-disable".into()) } else { Ok(text.into()) }
}

pub(super) fn folder_to_read(text: &OsStr) -> Result<PathBuf, String> {
    let folder = value::absolute(text)?;
    fs::read_dir(&folder).map_err(|error| format!("expected a folder, as --dump-programs makes one: {error}"))?;
    Ok(folder)
}

/// It need not exist yet.
pub(super) fn folder_to_write(text: &OsStr) -> Result<PathBuf, String> {
    let folder = value::absolute(text)?;
    match folder.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir()) {
        Some(file) => Err(format!("expected a folder, and {} is a file", file.display())),
        None => Ok(folder),
    }
}
