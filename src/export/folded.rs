//! Folded stacks, as speedscope and inferno read them: a path of calls and its nanoseconds on each line.

use std::io::{self, Write};

use super::timeline::Timeline;
use crate::display::printable;
use crate::report::Summarized;

/// The first frame of every path.
pub const ROOT: &str = "clshim profile";

pub fn write(timeline: &mut Timeline, out: &mut dyn Write) -> io::Result<()> {
    if !timeline.recording.processes.iter().any(|process| process.description.stacks) {
        return Err(io::Error::other(
            "the recording has no stacks; make it with `clshim profile -o` or `clshim record --stacks`",
        ));
    }
    let summary = Summarized::read(&mut timeline.recording);
    for (path, cost) in summary.paths() {
        // The format has no way to escape its separator.
        let frames: Vec<_> = path.iter().map(|frame| printable::plain(frame).replace(';', ",")).collect();
        writeln!(out, "{ROOT};{} {}", frames.join(";"), cost.host_ns.saturating_add(cost.device_ns))?;
    }
    timeline.notes.extend(summary.line_notes());
    Ok(())
}
