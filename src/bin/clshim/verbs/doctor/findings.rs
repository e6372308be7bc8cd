//! What the doctor finds. The names of the fields are the keys of its JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub struct Report {
    /// Whether programs can use at least one working device.
    pub works: bool,
    pub loaders: Vec<Loader>,
    pub variables: BTreeMap<String, String>,
    pub drivers: Vec<Driver>,
    pub layers: Vec<Registration>,
    /// The platforms that the loader in use lists.
    pub platforms: Vec<Platform>,
    pub clang: Clang,
    pub problems: Vec<Problem>,
}

/// The program that `check` reads kernels with.
#[derive(Serialize)]
pub struct Clang {
    pub path: Option<String>,
    pub version: Option<u32>,
    /// Why there is none, and what to do.
    pub unusable: Option<String>,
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
pub struct Registration {
    pub source: String,
    pub library: Option<String>,
}

#[derive(Serialize)]
pub struct Driver {
    #[serde(flatten)]
    pub registration: Registration,
    pub skipped: bool,
    /// The driver's platforms when it is loaded alone.
    pub platforms: Vec<Platform>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Platform {
    pub name: String,
    pub version: String,
    /// The library that implements it. Known only when it was tested without a loader.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub devices: Vec<Device>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub r#type: String,
    pub vendor_id: u32,
    /// Whether `CLSHIM_PLATFORMS` or `CLSHIM_DEVICES` hides it.
    pub hidden: bool,
    pub works: bool,
    pub fault: Option<Fault>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fault {
    pub kind: Kind,
    /// The rest of a sentence whose subject is the driver or device, such as "crashes when ...".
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
