//! Finds and calls the real OpenCL library, or replaces it with the built-in ICD loader.
#![allow(unsafe_code)]

mod call;
pub mod client;
mod foreign;
pub mod loader;
mod real;
pub mod storage;
mod table;

pub use crate::config::BUILTIN;
pub use call::{
    ListRequest, Word, address, answer_query, context_platform, invoke, invoke_or_refuse, pad, refuse, write_optional,
};
pub use real::{RealLibrary, Unusable, choose, open, try_library};
pub use table::Table;
