//! Chooses the library that calls are forwarded to.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use super::foreign::Foreign;
use super::{Table, loader};
use crate::config::{BUILTIN, Settings};
use crate::os::search;

/// No OpenCL library lacks this function.
const ESSENTIAL: &str = "clGetPlatformIDs";

pub enum RealLibrary {
    Library { path: PathBuf, table: Box<Table> },
    Builtin,
}

/// Why a file cannot be the real library.
#[derive(Debug)]
pub enum Unusable {
    Unloadable(String),
    Clshim,
    NotOpenCl,
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unloadable(reason) => write!(f, "cannot be loaded ({reason})"),
            Self::Clshim => write!(f, "is clshim itself"),
            Self::NotOpenCl => write!(f, "has no {ESSENTIAL} (to choose a driver, use OCL_ICD_VENDORS)"),
        }
    }
}

/// The functions of the real library. This calls none of them and starts no driver.
pub fn open(settings: &Settings) -> Table {
    match choose(settings) {
        RealLibrary::Library { path, table } => {
            log::info!("forwarding to {path:?}");
            *table
        }
        RealLibrary::Builtin => {
            log::info!("using the built-in loader");
            loader::table(settings)
        }
    }
}

/// The library that the settings name, else the one that the program would have used without clshim.
pub fn choose(settings: &Settings) -> RealLibrary {
    let named = settings.library.as_deref();
    let wants_builtin = named.is_some_and(|name| name.eq_ignore_ascii_case(BUILTIN));
    if let Some(name) = named.filter(|_| !wants_builtin) {
        match try_library(name) {
            Ok(real) => {
                if !settings.skip_drivers.is_empty() {
                    log::warn!("CLSHIM_SKIP_DRIVERS has no effect, because CLSHIM_LIBRARY names another loader");
                }
                return real;
            }
            Err(reason) => log::warn!("CLSHIM_LIBRARY={name:?} {reason}; the setting is ignored"),
        }
    }

    let search::InProcess { behind, ahead } = search::in_process();
    // Only the built-in loader can leave a driver out.
    if !wants_builtin && settings.skip_drivers.is_empty() {
        let candidates = behind.into_iter().chain(std::iter::once_with(search::on_disk).flatten());
        return first_usable(candidates).or_else(|| active_loader(ahead)).unwrap_or(RealLibrary::Builtin);
    }
    let other = active_loader([behind, ahead].concat());
    if let Some(RealLibrary::Library { path, .. }) = &other {
        log::warn!("{path:?} has already started the drivers, so it is used in place of the built-in loader");
    }
    other.unwrap_or(RealLibrary::Builtin)
}

/// The first usable loader, if drivers are already loaded. A second loader would overwrite its dispatch data.
fn active_loader(loaders: Vec<PathBuf>) -> Option<RealLibrary> {
    first_usable(loaders).filter(|_| loader::any_driver_is_loaded())
}

fn first_usable(candidates: impl IntoIterator<Item = PathBuf>) -> Option<RealLibrary> {
    let attempt = |path: &Path| try_library(path.as_os_str()).inspect_err(|why| log::debug!("{path:?} {why}")).ok();
    candidates.into_iter().find_map(|path| attempt(&path))
}

/// Opens an OpenCL library. Its functions are looked up by name, because it may have no dispatch tables.
pub fn try_library(name: &OsStr) -> Result<RealLibrary, Unusable> {
    // SAFETY: the program or its user asked for this library, and without clshim its initialisers would run too.
    let library = unsafe { Foreign::open(name) }.map_err(Unusable::Unloadable)?;
    if library.function(ESSENTIAL).is_none() {
        let reason = if library.leads_to_clshim(ESSENTIAL) { Unusable::Clshim } else { Unusable::NotOpenCl };
        library.close();
        return Err(reason);
    }
    let table = Box::new(Table::of(|function| function.exported.then(|| library.function(function.name))?));
    Ok(RealLibrary::Library { path: name.into(), table })
}
