//! Turns a live call into the values of `trace`, and names the objects in it.

pub mod details;
mod encoder;
pub mod objects;

pub use encoder::{Encoder, POINTER, fits_a_kernel, length, status};
