//! Text and numbers as people read them.

pub mod printable;
pub mod table;
pub mod units;
