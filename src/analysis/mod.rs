//! Whatever only reads calls. It needs no driver, and runs the same live and on a recording.

#![forbid(unsafe_code)]

mod argument;
pub mod check;
pub mod escape;
mod json;
pub mod kernels;
mod line;
pub mod memory;
mod printer;
pub mod recent;
mod render;
pub mod summary;
mod text;
pub mod transfer;

pub use argument::{Scalar, handle_kind, parse as parse_type};
pub use line::LineOptions;
pub use printer::Printer;
pub use render::status as write_status;
