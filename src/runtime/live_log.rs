//! Writes a line for each call, as it happens.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::recent_lines::RecentLines;
use crate::analysis::{LineOptions, Printer};
use crate::config::{Destination, Format, Settings};
use crate::os::clock;
use crate::os::output::Output;
use crate::trace::{Call, Command, Kernels, Process, Values};

pub struct LiveLog {
    destination: Destination,
    output: Output,
    printer: Printer,
    clock_offset: u64,
    stopped: AtomicBool,
}

impl Settings {
    /// The options for formatting lines. Colour depends on whether they go to a `terminal`.
    pub fn line_options(&self, terminal: bool) -> LineOptions {
        let Self { failures, times, threads, entries, .. } = *self;
        let json = self.format == Format::Jsonl;
        LineOptions { json, failures, times, threads, entries, color: self.color.is_on(terminal), launch: None }
    }
}

impl LiveLog {
    pub fn open(settings: &Settings) -> Option<Self> {
        let destination = settings.log.clone()?;
        let report = |error: &_| log::error!("cannot write the log to {}: {error}", destination.as_ref().display());
        let output = Output::open(&destination).inspect_err(report).ok()?;
        let printer = Printer(settings.line_options(output.is_terminal()));
        Some(Self { destination, output, printer, clock_offset: clock::offset(), stopped: false.into() })
    }

    /// `kernel_count` is the number of kernels whose names the call knows.
    pub fn write(&self, lines: &mut RecentLines, call: &Call<'_>, kernel_count: usize) {
        if self.stopped.load(Relaxed) {
            return;
        }
        let LineOptions { json, threads, times, .. } = self.printer.0;
        let id = if json || threads { std::process::id() } else { 0 };
        let call = Call { process: Process { id, clock_offset: self.clock_offset }, ..*call };
        let Some(exit) = call.exit else {
            return self.write_line(lines.uncached(|line| self.printer.entered(line, &call)));
        };
        let render = |line: &mut String| self.printer.returned(line, &call);
        // A function has a fixed number of inputs, so no two calls run together into one key.
        let key = |key: &mut Vec<u8>| {
            key.extend([call.function.id, kernel_count as u16].map(u16::to_le_bytes).as_flattened());
            key.extend_from_slice(call.inputs.as_bytes());
            key.extend_from_slice(exit.values.as_bytes());
        };
        self.write_line(if json || threads || times { lines.uncached(render) } else { lines.cached(key, render) });
    }

    /// `values` are those of a command's record that was made at `now`.
    pub fn write_command(&self, lines: &mut RecentLines, now: u64, values: &[u8], kernels: &dyn Kernels) {
        let process = Process { id: std::process::id(), clock_offset: self.clock_offset };
        if let Some(command) = Command::decode(Values::new(values), now, process, kernels) {
            self.write_line(lines.uncached(|line| self.printer.command(line, &command)));
        }
    }

    fn write_line(&self, line: &str) {
        if !line.is_empty()
            && !self.stopped.load(Relaxed)
            && let Err(error) = self.output.write_line(line.as_bytes())
            && !self.stopped.swap(true, Relaxed)
        {
            log::error!("the log to {} stops here: {error}", self.destination.as_ref().display());
        }
    }
}
