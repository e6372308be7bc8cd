//! The functions of `clshim.h`.

use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

use super::first_copy::defer;
use super::observe::PAUSED;
use super::start;
use super::thread::Thread;
use crate::api::{Function, notices};
use crate::intervene::capture::Capture;
use crate::os::memory::Memory;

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
    tell_capture(|capture, memory| capture.begin_range(|| memory.string(name as u64)));
    mark(&notices::RANGE_BEGIN, &[name as u64]);
}

#[unsafe(no_mangle)]
extern "system" fn clshim_range_end() {
    defer!(clshim_range_end());
    mark(&notices::RANGE_END, &[]);
    tell_capture(Capture::end_range);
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
    tell_capture(|capture, memory| capture.follow_request(true, memory));
}

#[unsafe(no_mangle)]
extern "system" fn clshim_capture_end() {
    defer!(clshim_capture_end());
    tell_capture(|capture, memory| capture.follow_request(false, memory));
}

/// A signal handler may have interrupted a call, which holds what the capture would wait for.
fn tell_capture(work: impl FnOnce(&Capture, &Memory)) {
    if let Some(capture) = start::runtime().and_then(|runtime| runtime.capture.as_ref())
        && !Thread::current().is_inside()
    {
        Thread::current().in_callback(|memory| work(capture, memory));
    }
}

fn mark(notice: &'static Function, args: &[u64]) {
    if let Some(observer) = start::observer() {
        observer.notice(Thread::current(), notice, args, |_| (), || ());
    }
}
