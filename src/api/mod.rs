//! The OpenCL API as data: the tables generated from `src/spec`, and the types that they are made of.

mod model;

pub use model::*;
