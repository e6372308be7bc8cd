//! Finding and loading drivers, choosing their devices, and diagnosing them.

mod loader;
mod mocks;
#[path = "../support/mod.rs"]
mod support;
