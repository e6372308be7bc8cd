//! clshim's own messages: `clshim: message` lines on standard error, through the `log` crate's macros.

use std::panic;

use log::{LevelFilter, Log, Metadata, Record};

use crate::os::output;

/// Starts printing warnings and errors, and with `debug` all other messages. A later call only changes the level.
pub fn start(debug: bool) {
    log::set_max_level(if debug { LevelFilter::Debug } else { LevelFilter::Warn });
    if log::set_logger(&Stderr).is_ok() {
        #[cfg(unix)]
        output::remember_stderr();
        // The code that catches a panic reports it. The default hook would write to descriptor 2, which may be any
        // file.
        panic::set_hook(Box::new(|panic| log::debug!("{panic}")));
    }
}

/// Whether the process passes this place for the first time. It keeps a message from being repeated.
macro_rules! is_first_time {
    () => {{
        static PASSED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        !PASSED.swap(true, std::sync::atomic::Ordering::Relaxed)
    }};
}
pub(crate) use is_first_time;

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record) {
        // There is nowhere to report a failure.
        let _ = output::write_stderr(line(&record.args().to_string()).as_bytes());
    }

    fn flush(&self) {}
}

/// Formats `message` as one of clshim's lines.
pub fn line(message: &str) -> String {
    format!("clshim: {}\n", escape_controls(message))
}

/// Escapes control characters, so that a name in `text` cannot fake a new line or send commands to the terminal.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
