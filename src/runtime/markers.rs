//! The functions of `clshim.h`.

use std::ffi::c_char;

use super::first_copy::defer;
use super::observe;
use super::thread::Thread;
use crate::api::{Function, notices};

#[unsafe(no_mangle)]
extern "system" fn clshim_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "system" fn clshim_marker(text: *const c_char) {
    defer!(clshim_marker(text: *const c_char));
    mark(&notices::MARKER, &[text as u64]);
}

#[unsafe(no_mangle)]
extern "system" fn clshim_range_begin(name: *const c_char) {
    defer!(clshim_range_begin(name: *const c_char));
    mark(&notices::RANGE_BEGIN, &[name as u64]);
}

#[unsafe(no_mangle)]
extern "system" fn clshim_range_end() {
    defer!(clshim_range_end());
    mark(&notices::RANGE_END, &[]);
}

#[unsafe(no_mangle)]
extern "system" fn clshim_pause() {
    defer!(clshim_pause());
    observe::set_paused(true);
}

#[unsafe(no_mangle)]
extern "system" fn clshim_resume() {
    defer!(clshim_resume());
    observe::set_paused(false);
}

fn mark(notice: &'static Function, args: &[u64]) {
    if let Some(observer) = observe::observer() {
        observer.notice(Thread::current(), notice, args, || ());
    }
}
