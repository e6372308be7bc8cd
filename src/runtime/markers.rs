//! The functions of `clshim.h`.

use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

use super::first_copy::defer;
use super::observe::PAUSED;
use super::start;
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
    // A capture is of no use without every call.
    PAUSED.store(!start::runtime().is_some_and(|runtime| runtime.settings.capture), Relaxed);
}

#[unsafe(no_mangle)]
extern "system" fn clshim_resume() {
    defer!(clshim_resume());
    PAUSED.store(false, Relaxed);
}

#[unsafe(no_mangle)]
extern "system" fn clshim_capture_begin() {
    defer!(clshim_capture_begin());
}

#[unsafe(no_mangle)]
extern "system" fn clshim_capture_end() {
    defer!(clshim_capture_end());
}

fn mark(notice: &'static Function, args: &[u64]) {
    if let Some(observer) = start::observer() {
        observer.notice(Thread::current(), notice, args, |_| (), || ());
    }
}
