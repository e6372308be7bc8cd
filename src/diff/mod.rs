//! Finds where one capture comes out differently on two devices, or where two runs first differ.

mod coverage;
pub mod devices;
mod elements;
pub mod runs;
mod side;
mod sources;
mod tally;
