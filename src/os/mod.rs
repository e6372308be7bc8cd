//! What differs from one operating system to the next.

pub mod output;
mod privilege;

pub use privilege::is_privileged;
