//! Drivers and layers that Windows knows of, from the same places and in the same order as in the Khronos loader.

mod adapters;
mod devices;
mod package;
mod registry;

use std::ffi::OsString;

use windows_sys::Win32::Foundation::FALSE;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, IsWow64Process};

use super::Entry;
use registry::Key;

/// A 32-bit process on 64-bit Windows gets keys of its own under these names.
pub const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
const LAYERS: &str = r"SOFTWARE\Khronos\OpenCL\Layers";

pub fn drivers() -> Vec<Entry> {
    let registered = numbered(VENDORS, |library, number| match number {
        0 => Ok(library),
        _ => Err(format!("is switched off: its value is {number}, not 0")),
    });
    let mut entries: Vec<Entry> = Vec::new();
    for entry in [adapters::drivers(), devices::drivers(), package::driver().into_iter().collect(), registered].concat()
    {
        // Most drivers are known both as an adapter's and as a device's.
        let is_known = |library: &OsString| {
            entries.iter().any(|known| known.library.as_ref().is_ok_and(|known| known.eq_ignore_ascii_case(library)))
        };
        if !entry.library.as_ref().is_ok_and(is_known) {
            entries.push(entry);
        }
    }
    entries
}

/// Windows has no `.icd` files.
pub fn drivers_in(_: &std::path::Path) -> Vec<Entry> {
    Vec::new()
}

/// No variable replaces the registry.
pub fn hidden_by_variable() -> Option<(&'static str, Vec<Entry>)> {
    None
}

pub fn layers() -> Vec<Entry> {
    numbered(LAYERS, |library, _| Ok(library))
}

/// The values of a key, each named after a library and holding a number. The lowest numbers come first.
fn numbered(key: &str, judge: fn(OsString, u32) -> Result<OsString, String>) -> Vec<Entry> {
    let mut values = Key::of_machine(key).map(|key| key.numbers()).unwrap_or_default();
    values.sort_by_key(|&(_, number)| number.unwrap_or(u32::MAX));
    let entry = |(name, number): (OsString, Option<u32>)| Entry {
        source: format!(r"HKLM\{key}\{}", name.display()).into(),
        library: match number {
            Some(number) => judge(name.to_string_lossy().trim().trim_matches('"').into(), number),
            None => Err("has a value that is not a DWORD".to_owned()),
        },
    };
    values.into_iter().map(entry).collect()
}

/// The registry value in which a display driver names its OpenCL library for this kind of process.
fn value_name() -> &'static str {
    let mut is_wow64 = FALSE;
    // SAFETY: the answer is writable.
    unsafe { IsWow64Process(GetCurrentProcess(), &raw mut is_wow64) };
    if is_wow64 == FALSE { "OpenCLDriverName" } else { "OpenCLDriverNameWow" }
}

/// A function of one of the system's libraries, which only a program that uses the built-in loader has to load.
///
/// # Safety
/// `F` is the function's type.
unsafe fn system_function<F: Copy>(library: &str, name: &str) -> Option<F> {
    // SAFETY: the library is the system's.
    let address = unsafe { crate::os::library::Library::open(library.as_ref()) }.ok()?.symbol(name)?;
    // SAFETY: the caller guarantees this; the library stays loaded.
    Some(unsafe { std::mem::transmute_copy(&address) })
}
