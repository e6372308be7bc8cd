//! What the integration tests share: the library and the command under test, a C compiler, and a clean way to run.
//!
//! ```text
//! let program = Build::program("ways_in/calls.c").finish();
//! let outcome = Run::new(program).driver(Driver::Mock).way(Way::Preload).logged().succeeds();
//! assert_eq!(outcome.log().count("clFinish"), 1);
//! ```

// Each test binary uses only a part of this module.
#![allow(dead_code, unused_imports)]

mod build;
mod headers;
mod log;
pub mod made;
mod places;
mod run;
mod tier;

pub use build::{Build, Link, mock_driver};
pub use headers::{Headers, TARGETS, output};
pub use log::Log;
pub use places::{Scratch, cache, command, libdir, library, python_of, repository, system_loader};
pub use run::{Driver, Outcome, Run, Running, Way, another_group};
