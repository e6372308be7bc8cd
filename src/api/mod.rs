//! The OpenCL API as data: the tables generated from `src/spec`, and the types that they are made of.

mod kind;
mod layout;
mod lookup;
pub mod notices;
mod types;

#[allow(non_upper_case_globals, unused_macros, unused_imports, clippy::unnecessary_cast)]
mod generated {
    use super::Kind;
    use super::types::*;

    include!(concat!(env!("OUT_DIR"), "/api.rs"));
}

pub use generated::*;
pub use kind::Kind;
pub use layout::pixel_bytes;
pub use lookup::by_name;
pub use types::*;
