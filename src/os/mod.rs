//! What differs from one operating system to the next.

pub mod library;
pub mod output;
mod privilege;
pub mod search;

pub use privilege::is_privileged;
