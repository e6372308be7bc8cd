//! Prints snapshots as plain text or as JSONL.

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use super::Style;
use crate::live::Monitor;
use crate::{Failure, outputs, reading};

/// How long one read may take before the time is looked at.
const READ_TIME: Duration = Duration::from_millis(100);

/// Prints one for each interval, unless only one is wanted, and a last one when `is_last` says so.
pub fn print(monitor: &mut Monitor, style: Style, is_last: &dyn Fn(&Monitor) -> bool) -> Result<(), Failure> {
    outputs::printed(write_all(monitor, style, is_last))
}

fn write_all(monitor: &mut Monitor, style: Style, is_last: &dyn Fn(&Monitor) -> bool) -> io::Result<()> {
    let mut due = Instant::now();
    while !is_last(monitor) {
        let has_read_all = monitor.update(Instant::now() + READ_TIME);
        // The first is printed at once, unless it would show nothing or be the last.
        let is_news = !monitor.follower.recording.processes.is_empty() && !monitor.follower.is_over();
        if !style.is_once && is_news && Instant::now() >= due {
            write(monitor, style, if style.is_json { "" } else { "\n" })?;
            due = (due + style.interval).max(Instant::now());
        }
        if has_read_all {
            thread::sleep(monitor.follower.pause());
        }
    }
    read_the_rest(monitor);
    write(monitor, style, "")
}

/// Reads all that has been recorded up to now. A long read draws a progress bar.
pub fn read_the_rest(monitor: &mut Monitor) {
    let mut has_read_all = monitor.update(Instant::now() + READ_TIME);
    let (mut read, found) = monitor.follower.progress();
    let progress = reading::progress_bar(found - read);
    while !has_read_all {
        has_read_all = monitor.read(Instant::now() + READ_TIME);
        let before = std::mem::replace(&mut read, monitor.follower.progress().0);
        progress(read - before);
    }
}

fn write(monitor: &Monitor, style: Style, separator: &str) -> io::Result<()> {
    let snapshot = monitor.snapshot(0);
    let text = if style.is_json { serde_json::to_string(&snapshot)? + "\n" } else { snapshot.text(style.order) };
    io::stdout().write_all((text + separator).as_bytes())
}
