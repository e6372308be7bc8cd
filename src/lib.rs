//! clshim: an OpenCL library that forwards every call to the real one, and can watch what passes.
//!
//! The stable interfaces are the C exports and the `clshim` command. These modules are public for the command alone.

// The crate's name is the library's file name, which programs expect to be `OpenCL`.
#![allow(non_snake_case)]

pub mod analysis;
pub mod api;
pub mod config;
pub mod diagnostics;
pub mod driver;
mod encode;
pub mod intervene;
pub mod model;
pub mod os;
mod runtime;
pub mod trace;
