//! clshim's own messages: `clshim: message` lines on standard error, through the `log` crate's macros.

use std::panic;

use log::{LevelFilter, Log, Metadata, Record};

use crate::os::output;

/// Shows warnings and errors from now on, and with `debug` all else too. A later call changes only that.
pub fn start(debug: bool) {
    log::set_max_level(if debug { LevelFilter::Debug } else { LevelFilter::Warn });
    if log::set_logger(&Stderr).is_ok() {
        #[cfg(unix)]
        output::remember_stderr();
        // Whoever catches a panic says what it cost. The usual hook would write to whatever descriptor 2 is by then.
        panic::set_hook(Box::new(|panic| log::debug!("{panic}")));
    }
}

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record) {
        // A failure has nowhere to be told.
        let _ = output::tell(line(&record.args().to_string()).as_bytes());
    }

    fn flush(&self) {}
}

/// `message` as one of clshim's lines. Control characters are escaped, so that no name in it can forge another.
pub fn line(message: &str) -> String {
    let mut line = String::from("clshim: ");
    for character in message.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line + "\n"
}
