//! `clshim check`, and the interventions that it needs.

#[path = "../support/mod.rs"]
mod support;

mod argument_info;
