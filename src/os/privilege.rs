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
