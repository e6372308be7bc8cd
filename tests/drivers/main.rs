//! Finding and loading drivers, choosing their devices, and diagnosing them.

mod loader;
mod mocks;
mod selection;
#[path = "../support/mod.rs"]
mod support;
