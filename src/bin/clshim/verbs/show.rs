//! `clshim show`: prints a recording as the live log would have.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;

use OpenCL::analysis::Printer;
use clap::{ArgMatches, Command};

use crate::recording::EventKind;
use crate::{Failure, flags, outputs, reading, say};

const EXAMPLES: &str = "\
Examples:
  clshim show
  clshim show run --failures --threads
  clshim show run.clpack -e kernel --times --from 2s --to 2.5s
  clshim show run --format jsonl --rank 0";

pub fn command() -> Command {
    reading::verb("show").about("Print a recording's calls, as text or JSONL").after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let settings = flags::settings(matches)?;
    let mut recording = reading::open(reading::path(matches), reading::selection(matches, &settings)?)?;
    let mut out = io::stdout().lock();
    let printer = Printer(settings.line_options(out.is_terminal()));
    recording.watch_progress.take_if(|_| out.is_terminal());

    let (mut lines, mut has_selected) = (String::new(), false);
    let stopped = recording.read(|event| {
        has_selected |=
            event.selected && !matches!(event.what, EventKind::Stack(_) | EventKind::Observed(_) | EventKind::End);
        match event.what {
            _ if !event.selected => {}
            EventKind::Entered(call) => printer.entered(&mut lines, call),
            EventKind::Returned(call) => printer.returned(&mut lines, call),
            EventKind::Unfinished(call) => printer.unfinished(&mut lines, call),
            EventKind::Command(command) => printer.command(&mut lines, command),
            EventKind::Stack(_) | EventKind::Observed(_) | EventKind::End => {}
        }
        if lines.len() < 1 << 16 {
            return ControlFlow::Continue(());
        }
        out.write_all(lines.drain(..).as_str().as_bytes()).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    outputs::printed(stopped.break_value().map_or_else(|| out.write_all(lines.as_bytes()), Err))?;
    if !has_selected {
        say("no recorded call matches the filter and the time window");
    }
    Ok(reading::conclude(&[recording]))
}
