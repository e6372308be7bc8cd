//! What differs from one operating system to the next.

pub mod backtrace;
pub mod clock;
#[cfg(target_os = "linux")]
mod elf;
pub mod host_memory;
pub mod library;
pub mod lock;
pub mod mapping;
pub mod memory;
pub mod once;
pub mod output;
mod privilege;
pub mod python;
pub mod search;
pub mod stack;
pub mod sys;
pub mod threads;
#[cfg(windows)]
mod token;
#[cfg(windows)]
pub mod wide;

pub use privilege::is_privileged;
