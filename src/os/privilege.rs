//! Whether the environment comes from someone with fewer rights than the process.
#![allow(unsafe_code)]

/// The process is set-id or has file capabilities. Being root does not count.
#[cfg(target_os = "linux")]
pub fn is_privileged() -> bool {
    // SAFETY: it only reads the process's auxiliary vector.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// The process is set-id. Being root does not count.
#[cfg(all(unix, not(target_os = "linux")))]
pub fn is_privileged() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::issetugid() != 0 }
}

/// The process is elevated, or may drive the windows of those that are.
#[cfg(windows)]
pub fn is_privileged() -> bool {
    use windows_sys::Win32::Security::{TokenElevation, TokenUIAccess};
    let is_set = |class| super::token::information(class).is_ok_and(|words| words[0] != 0);
    is_set(TokenElevation) || is_set(TokenUIAccess)
}
