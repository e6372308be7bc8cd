//! Finding and loading drivers, choosing their devices, and diagnosing them.

mod doctor;
mod loader;
mod mocks;
mod selection;
#[path = "../support/mod.rs"]
mod support;
