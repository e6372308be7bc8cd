//! The parts that have no interface of their own: the model, the reader of recordings, and the order of the folders.

#[allow(dead_code)]
#[path = "../../src/display/mod.rs"]
mod display;
#[allow(dead_code, unused_imports)]
#[path = "../../src/recording/mod.rs"]
mod recording;
#[path = "../support/mod.rs"]
mod support;
#[allow(dead_code, unused_imports)]
#[path = "../../src/symbols/mod.rs"]
mod symbols;

mod layers;
mod model;
mod reader;
