//! What a run has done in its last seconds, and what it waits for.

pub mod hang;
mod monitor;
mod snapshot;
mod tables;
mod usage;
mod window;

pub use monitor::Monitor;
pub use snapshot::Snapshot;
pub use tables::{Order, Section};
