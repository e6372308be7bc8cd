//! The list of installed files. Their checksums tell them apart from foreign or modified files.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use crate::unpack::Content;

/// The receipt's path, relative to the prefix.
pub const RECEIPT: &str = "share/clshim/installed.json";

/// All paths are relative to the prefix.
#[derive(Serialize, Deserialize, Default, Clone)]
pub struct Receipt {
    /// While an upgrade is under way, a path is here with its old and its new digest.
    pub files: BTreeSet<Entry>,
    /// The folders that the installation created. The empty name is the prefix itself.
    pub folders: BTreeSet<String>,
}

#[derive(Serialize, Deserialize, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub path: String,
    digest: String,
}

impl Receipt {
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let receipt: Self = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => serde_json::from_slice(&text?)?,
        };
        let is_inside = |name: &&String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        match receipt.files.iter().map(|file| &file.path).chain(&receipt.folders).find(|name| !is_inside(name)) {
            Some(name) => Err(io::Error::other(format!("{name} lies outside the installation"))),
            None => Ok(Some(receipt)),
        }
    }

    pub fn content(&self) -> Content {
        Content::Data((serde_json::to_string_pretty(self).expect("it holds only text") + "\n").into_bytes().into())
    }
}

impl Entry {
    pub fn of(name: &str, content: &Content) -> Self {
        let digest = match content {
            Content::Data(bytes) | Content::Code(bytes) => of_bytes(bytes),
            #[cfg(target_os = "linux")]
            Content::Link(target) => of_link(Path::new(target)),
        };
        Self { path: name.into(), digest }
    }

    /// Describes the file that is at `path` now, if there is one.
    pub fn found(name: &str, path: &Path) -> io::Result<Option<Self>> {
        let digest = match path.symlink_metadata() {
            Ok(found) if found.is_symlink() => of_link(&fs::read_link(path)?),
            Ok(found) if found.is_file() => of_bytes(&fs::read(path)?),
            Ok(_) => "no file".into(),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        Ok(Some(Self { path: name.into(), digest }))
    }
}

fn of_bytes(bytes: &[u8]) -> String {
    format!("xxh64:{:016x}", XxHash64::oneshot(0, bytes))
}

fn of_link(target: &Path) -> String {
    format!("link:{}", target.display())
}
