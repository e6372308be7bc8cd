//! Text and numbers as people read them.

pub mod printable;
pub mod units;
