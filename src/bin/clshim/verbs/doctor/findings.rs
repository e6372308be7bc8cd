//! What the doctor finds. The names of the fields are the keys of its JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub struct Report {
    /// Whether programs get a device that works.
    pub works: bool,
    pub loaders: Vec<Loader>,
    pub variables: BTreeMap<String, String>,
    pub drivers: Vec<Driver>,
    pub layers: Vec<Mention>,
    /// As programs get them, through the loader in use.
    pub platforms: Vec<Platform>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Loader {
    /// `builtin` for clshim's own.
    pub path: String,
    pub used: bool,
    /// Why it cannot be used.
    pub unusable: Option<String>,
}

/// A file, registry key or variable, and the library that it names.
#[derive(Serialize)]
pub struct Mention {
    pub source: String,
    pub library: Option<String>,
}

#[derive(Serialize)]
pub struct Driver {
    #[serde(flatten)]
    pub mention: Mention,
    pub skipped: bool,
    /// As it has them when it is alone in a process.
    pub platforms: Vec<Platform>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Platform {
    pub name: String,
    pub version: String,
    /// The file that its code is in, where it was probed without a loader.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub devices: Vec<Device>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub r#type: String,
    pub vendor_id: u32,
    /// By `CLSHIM_PLATFORMS` or `CLSHIM_DEVICES`.
    pub hidden: bool,
    pub works: bool,
    pub fault: Option<Fault>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fault {
    pub kind: Kind,
    /// Goes on from the name of what has the fault: "crashes with ...".
    pub message: String,
}

#[derive(Serialize)]
pub struct Problem {
    pub kind: Kind,
    pub subject: String,
    pub message: String,
    pub advice: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NoLoader,
    NoDriver,
    Unregistered,
    BadEntry,
    MissingFile,
    MissingDependency,
    WrongArchitecture,
    Unloadable,
    NotADriver,
    Twin,
    NoPlatform,
    NoDevice,
    Crash,
    Hang,
    KernelFailed,
    Conflict,
    NotSeen,
    Setting,
    IdleGpu,
}

impl Fault {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

pub fn devices(platforms: &[Platform]) -> impl Iterator<Item = &Device> {
    platforms.iter().flat_map(|platform| &platform.devices)
}
