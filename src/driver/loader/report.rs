//! The loader's debug messages.

use std::fmt;

/// Logs what the loader does. It is shown with `CLSHIM_DEBUG`, or with the debug variable of another loader.
pub fn report(message: fmt::Arguments) {
    let is_traced = is_switched_on("OCL_ICD_ENABLE_TRACE")
        || std::env::var("OCL_ICD_DEBUG").is_ok_and(|bits| bits.trim().parse().is_ok_and(|bits: u32| bits != 0));
    log::log!(if is_traced { log::Level::Warn } else { log::Level::Info }, "{message}");
}

/// Reads a boolean variable as the Khronos loader does.
pub fn is_switched_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| ["True", "true", "T", "1"].contains(&value.as_str()))
}
