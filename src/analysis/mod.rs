//! Whatever only reads calls. It needs no driver, and runs the same live and on a recording.

#![forbid(unsafe_code)]

mod argument;
pub mod escape;
mod json;
mod printer;
mod render;
mod text;

pub use printer::{LineOptions, Printer};
