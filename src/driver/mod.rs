//! What lies behind clshim: finding the real library, calling it, and standing in for it as an ICD loader.
#![allow(unsafe_code)]

mod call;
mod foreign;
pub mod loader;
pub mod query;
mod real;
mod table;

pub use call::{Word, context_platform, invoke, pad, refuse, write_list};
pub use real::{Real, Unusable, choose, open, try_library};
pub use table::Table;
