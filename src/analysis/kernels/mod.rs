//! The library's half of the checks inside kernels, as far as it needs no driver.
//!
//! The command rewrites a program's source, and sends back its [`Instrumented`] form. For each launch, [`proof`] finds
//! the accesses that may be bad. [`twin`] puts together a kernel that checks those, and [`faults`] reads its report.

pub mod descriptor;
pub mod faults;
mod instrumented;
pub mod ir;
mod launch;
pub mod options;
pub mod proof;
pub mod protocol;
mod range;
mod refusal;
pub mod twin;

pub use instrumented::{Access, Function, Instrumented, Object, Parameter, ParameterKind, Piece, Site, Space};
pub use launch::{Argument, Extent, Launch, WorkSize};
