//! The library's entry points, its initialization, and the path of a call to the driver.

#![allow(unsafe_code)]

mod callbacks;
mod checkers;
mod exports;
mod extensions;
mod fast_path;
mod first_copy;
mod layer;
mod live_check;
mod live_log;
mod markers;
mod observe;
mod pipeline;
mod profile;
mod progress_file;
mod recent_lines;
mod recorder;
mod routes;
mod script_lines;
mod stacks;
mod start;
mod substitutes;
mod thread;
mod tracer;
